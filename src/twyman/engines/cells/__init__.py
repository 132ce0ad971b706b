"""Text cells as numbers, truth values and times. Each spelling is one pattern, shared by Python and SQL."""
