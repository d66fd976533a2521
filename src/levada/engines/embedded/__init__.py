"""The embedded engine: plan nodes on DuckDB, with no JVM."""
