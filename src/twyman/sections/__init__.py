"""The parts of a scorecard that only some designs have, as plain data."""
