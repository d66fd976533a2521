"""Trees to typed expressions: names, conversions, and the rewrites of Spark's that show."""
