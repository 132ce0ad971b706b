"""The parts of `service.watch`. All but `plans` and `feed` run in the watch's own process."""
