"""Spark SQL expressions: parsed, resolved and typed, each with its exact DuckDB form."""
