"""Spark as an engine, in this process's session or through Spark Connect."""
