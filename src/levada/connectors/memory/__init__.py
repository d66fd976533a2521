"""Data that comes from the process itself: DataFrames, views, generated rows and earlier results."""
