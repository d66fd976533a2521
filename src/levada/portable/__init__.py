"""Logic that runs both inside Levada and, inlined, in exported PySpark scripts.

Modules here run on Python 3.9 and import only the standard library, PySpark and each other.
"""
