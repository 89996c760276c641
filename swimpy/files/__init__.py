"""CSV and Parquet files, read and written as streams."""
