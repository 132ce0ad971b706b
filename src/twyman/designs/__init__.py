"""Pure decisions about designs: which cells to run, and which units get which."""
