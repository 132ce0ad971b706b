"""How large and how long an experiment must be, from a baseline or from past events."""
