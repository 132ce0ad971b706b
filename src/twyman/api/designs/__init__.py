"""`twyman design`: the plans of experiments beyond A/B."""
