"""What a server keeps: the database and the event log."""
