"""Reading and writing on Spark."""
