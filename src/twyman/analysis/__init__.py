"""Runs the queries, builds the scorecard and gives the verdict."""
