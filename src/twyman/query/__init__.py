"""Turns a spec into SQL trees. Runs nothing."""
