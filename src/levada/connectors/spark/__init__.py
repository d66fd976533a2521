"""Sources and destinations that only Spark can open."""
