"""What the engines outside this process share: DuckDB's meaning in another dialect, their inputs and their stages."""
