"""Logic that runs both inside Levada and, inlined, in exported PySpark scripts.

Modules here run on Python 3.9 and import only the standard library, PySpark and each other.
"""

SPARK_MODULES = ("connectors", "csv", "documents", "formats", "frames", "reading", "writing", "xml")
"""The modules of `spark` whose names the Spark engine's calls may use."""
