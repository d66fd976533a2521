"""Java date patterns, for the functions, readers and writers that take one."""

from levada.sql.functions._pattern_format import format_timestamp
from levada.sql.functions._pattern_parse import parse_timestamp

__all__ = ["format_timestamp", "parse_timestamp"]
