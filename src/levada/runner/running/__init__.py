"""From a plan to published outputs."""
