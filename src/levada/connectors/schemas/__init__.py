"""Spark's types, to and from those of Arrow and Parquet."""
