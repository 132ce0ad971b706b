"""Designs whose cells combine factors: their structure, and the linear models that are fitted to the cells' means."""
