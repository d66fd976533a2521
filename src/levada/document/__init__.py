"""Files to checked documents: JSON, YAML and HOCON, params, includes and source positions."""
