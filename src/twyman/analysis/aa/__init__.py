"""The A/A harness: the real estimators on random re-splits of real units, where no effect can exist."""
