"""The examples in Spark's function help, read from the installed PySpark."""

import re

from tests.fidelity.case_files import Case

# Their answers change from run to run, or describe the Spark installation. Spark leaves a tie in `mode` open.
_VARYING = re.compile(
    r"(?i)\b(rand|randn|random|uuid|now|curdate|user|session_user|version|unix_timestamp|spark_partition_id"
    r"|monotonically_increasing_id|input_file_\w+)\((\)|9\)|null\))"
    r"|\b(current_(date|time|timestamp|user|database|schema|catalog|path)|localtime|localtimestamp|shuffle)\b"
    r"|randomUUID|aes_encrypt\((?!.*(ECB|unhex))|\bmode\(col, false\)"
)


def help_examples(spark):
    """Pairs of a function's name and a deterministic example of it."""
    examples = {}
    for info in spark._jvm.org.apache.spark.sql.api.python.PythonSQLUtils.listBuiltinFunctionInfos():
        name = info.getName()
        text = info.getExamples().replace("_FUNC_", name)
        if info.getGroup() == "generator_funcs":
            # The list has a generator's help as a table only.
            text += "\n".join(row[0] for row in spark.sql(f"DESCRIBE FUNCTION EXTENDED {name}").collect())
        for statement in re.findall(r"(?ms)^\s*> (.*?);[ \t]*$", text):
            if Case(statement).is_query and not _VARYING.search(statement):
                examples.setdefault(statement, name)
    return [(name, Case(statement)) for statement, name in examples.items()]
