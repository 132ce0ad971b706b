"""The use cases of the platform. They own the clock and the transactions."""
