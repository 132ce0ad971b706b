"""Twyman beside its peers, as whole processes. Run `make bench`."""
