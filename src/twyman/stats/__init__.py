"""Pure NumPy and SciPy over summaries, vectorised across metrics and segments."""
