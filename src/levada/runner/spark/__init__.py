"""What a run does differently on Spark."""
