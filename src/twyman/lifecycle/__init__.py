"""Pure decisions about what is served, and when."""
