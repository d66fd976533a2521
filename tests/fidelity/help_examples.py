"""The examples in Spark's function help, read from the installed PySpark."""

import re

from tests.fidelity.case_files import Case

# Their answers change from run to run, or describe the Spark installation.
_VARYING = re.compile(
    r"(?i)\b(rand|randn|random|randstr|uniform|uuid|shuffle|now|localtimestamp|curdate|user|version"
    r"|current_(date|time|timestamp|user|database|schema|catalog|path)|session_user|monotonically_increasing_id"
    r"|spark_partition_id|input_file_\w+|reflect|java_method|try_reflect|aes_encrypt)\b|unix_timestamp\(\)"
)


def help_examples(spark):
    """Pairs of a function's name and a deterministic example of it."""
    examples = {}
    for info in spark._jvm.org.apache.spark.sql.api.python.PythonSQLUtils.listBuiltinFunctionInfos():
        text = info.getExamples().replace("_FUNC_", info.getName())
        for statement in re.findall(r"(?ms)^\s*> (.*?);[ \t]*$", text):
            if Case(statement).is_query and not _VARYING.search(statement):
                examples.setdefault(statement, info.getName())
    return [(name, Case(statement)) for statement, name in examples.items()]
