"""A first spec, guessed from the files."""
