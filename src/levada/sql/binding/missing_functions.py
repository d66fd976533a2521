"""Tells a function that only Spark can run from a misspelt one, which is no reason to start Spark."""

from __future__ import annotations

from collections.abc import Collection

from levada.errors import LevadaError, UnsupportedError, near_match, suggestion

SPARK_ONLY = {
    "Approximations and sketches": """approx_* percentile_approx histogram_numeric count_min_sketch bitmap_* hll_* kll_*
        theta_* tuple_*""",
    "The TIME type and nanoseconds": """time time_diff time_from_* time_to_* time_trunc to_time try_to_time make_time
        current_time localtime timestamp_nanos unix_nanos""",
    "Variants": """variant_* try_variant_* parse_json try_parse_json is_valid_variant is_variant_null to_variant_object
        schema_of_variant*""",
    "Other formats": "from_avro to_avro schema_of_avro from_protobuf to_protobuf from_xml to_xml schema_of_xml xpath*",
    "The session and its files": """current_catalog current_database current_path current_schema current_user
        session_user user version input_file_* monotonically_increasing_id spark_partition_id python_worker_logs
        sql_keywords""",
    "Time windows": "window session_window window_time",
    "Encryption": "aes_* try_aes_decrypt",
    "Collation": "collate collation collations",
    "Geometry and vectors": "st_* vector_*",
    "Calls into Java": "java_method reflect try_reflect",
    "Others": "counter_diff measure randstr schema_of_csv sentences uniform",
}
"""Spark's built-in functions that the table lacks. A final `*` stands for any ending."""

_SHORTEST_TYPO = 3


def is_spark_only(name: str) -> bool:
    listed = " ".join(SPARK_ONLY.values()).split()
    return any(name.startswith(each[:-1]) if each.endswith("*") else name == each for each in listed)


def missing_function(name: str, known: Collection[str]) -> LevadaError:
    """Any name that is not a slip of one key may be a function registered with the user's Spark."""
    message = f"the embedded engine has no function {name}"
    if is_spark_only(name):
        return UnsupportedError(message)
    slips = _with_a_letter_dropped(name[:100])
    close = [each for each in (*known, "struct") if slips & _with_a_letter_dropped(each)]
    if len(name) >= _SHORTEST_TYPO and (match := near_match(name, close, cutoff=0)):
        return LevadaError(f"there is no function {name}", hint=f'Did you mean "{match}"?')
    return UnsupportedError(message, hint=suggestion(name, known))


def _with_a_letter_dropped(name: str) -> set[str]:
    return {name[:at] + name[at + 1 :] for at in range(len(name) + 1)}
