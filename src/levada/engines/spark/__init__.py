"""The Spark engine: plan nodes as PySpark calls, which it runs and `levada export` prints."""
