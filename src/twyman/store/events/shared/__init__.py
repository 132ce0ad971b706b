"""The log of several servers: its queue and catalogue in PostgreSQL, its files in a folder or an S3 bucket."""
