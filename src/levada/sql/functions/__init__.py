"""The function table. Every entry is compared with real Spark in `tests/fidelity`.

Each module below defines a family of functions, and those whose names start with `_` hold what families share.
"""

_FAMILIES = {
    "casting.casts": """bigint binary boolean cast date decimal double float int smallint string timestamp tinyint
        try_cast""",
    "conditionals": """assert_true case coalesce greatest if ifnull least nanvl nullif nullifzero nvl nvl2
        raise_error typeof when zeroifnull""",
    "documents.csv": "from_csv to_csv",
    "documents.json": "from_json get_json_object json_array_length json_object_keys json_tuple schema_of_json to_json",
    "formatting.number_formats": "format_number",
    "formatting.number_pictures": "to_char to_number to_varchar try_to_number",
    "formatting.printf": "format_string printf",
    "grouped.aggregates": """any any_value array_agg bit_and bit_or bit_xor bool_and bool_or collect_list collect_set
        collect_union count count_if every first first_value grouping grouping_id last last_value listagg max max_by
        min min_by some string_agg""",
    "grouped.percentiles": "median mode percentile percentile_cont percentile_disc",
    "grouped.statistics": """corr covar_pop covar_samp kurtosis regr_avgx regr_avgy regr_count regr_intercept regr_r2
        regr_slope regr_sxx regr_sxy regr_syy skewness std stddev stddev_pop stddev_samp var_pop var_samp
        variance""",
    "grouped.sums": "avg mean sum try_avg try_sum",
    "grouped.windows": "cume_dist dense_rank lag lead nth_value ntile percent_rank rank row_number",
    "hashing.digests": "crc32 hmac md5 sha sha1 sha2",
    "hashing.hashes": "hash xxhash64",
    "nested.array_sets": "array_distinct array_except array_intersect array_union arrays_overlap",
    "nested.arrays": """array_append array_compact array_contains array_insert array_join array_max array_min
        array_position array_prepend array_remove array_repeat array_size arrays_zip cardinality flatten shuffle size
        slice sort_array""",
    "nested.generators": "explode explode_outer inline inline_outer posexplode posexplode_outer stack",
    "nested.lambdas": """aggregate array_sort exists filter forall map_filter map_zip_with reduce transform
        transform_keys transform_values zip_with""",
    "nested.maps": """map_concat map_contains_key map_entries map_from_arrays map_from_entries map_keys map_values
        str_to_map""",
    "nested.sequences": "sequence",
    "nested.structs": ". [] array element_at get map named_struct try_element_at",
    "numbers.arithmetic": """% * + - / abs div mod negative pmod positive try_add try_divide try_mod try_multiply
        try_subtract""",
    "numbers.bitwise": """& << >> >>> ^ bin bit_count bit_get conv getbit hex shiftleft shiftright shiftrightunsigned
        unhex | ~""",
    "numbers.maths": """acos acosh asin asinh atan atan2 atanh cbrt cos cosh cot csc degrees e exp expm1 factorial
        hypot ln log log10 log1p log2 pi pow power radians rand randn random sec sign signum sin sinh sqrt tan tanh
        uuid width_bucket""",
    "numbers.rounding": "bround ceil ceiling floor rint round",
    "predicates": "! != < <= <=> = == > >= and between equal_null in isnan isnotnull isnull not or",
    "regex.regular_expressions": """regexp regexp_count regexp_extract regexp_extract_all regexp_instr regexp_like
        regexp_replace regexp_substr rlike split""",
    "temporal.date_arithmetic": """add_months date_add date_diff date_sub date_trunc dateadd datediff last_day
        months_between next_day time_bucket timediff timestampadd timestampdiff trunc""",
    "temporal.date_constructors": """make_date make_dt_interval make_interval make_timestamp make_timestamp_ltz
        make_timestamp_ntz make_ym_interval try_make_interval try_make_timestamp try_make_timestamp_ltz
        try_make_timestamp_ntz""",
    "temporal.date_conversions": """convert_timezone date_format date_from_unix_date from_unixtime from_utc_timestamp
        timestamp_micros timestamp_millis timestamp_seconds to_date to_timestamp to_timestamp_ltz to_timestamp_ntz
        to_unix_timestamp to_utc_timestamp try_to_date try_to_timestamp unix_date unix_micros unix_millis
        unix_seconds unix_timestamp""",
    "temporal.dates": """curdate current_date current_timestamp current_timezone date_part datepart day dayname
        dayofmonth dayofweek dayofyear extract hour localtimestamp minute month monthname now quarter second weekday
        weekofyear year""",
    "text.encodings": """base64 decode encode from_base32 is_valid_utf8 make_valid_utf8 to_base32 to_binary
        try_to_binary try_validate_utf8 unbase64 validate_utf8""",
    "text.letter_case": "initcap lcase lower ucase upper",
    "text.string_codes": "jaro_winkler_similarity levenshtein luhn_check mask soundex",
    "text.string_search": """contains endswith find_in_set ilike instr like locate position replace split_part
        startswith substring_index translate""",
    "text.strings": """ascii bit_length btrim char char_length character_length chr concat concat_ws elt left len
        length lpad ltrim octet_length overlay quote repeat reverse right rpad rtrim space substr substring trim""",
    "text.urls": "parse_url try_parse_url try_url_decode url_decode url_encode",
}
MODULE_OF = {name: module for module, names in _FAMILIES.items() for name in names.split()}
"""A run imports only the families that it calls."""
