"""A scorecard as text, HTML, JSON or a table. Nothing is imported here, so each format loads only its own libraries."""
