"""CSV files, read and written without pandas."""
