"""Spark SQL text to trees."""
