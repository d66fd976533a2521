"""Runs an exported script in the tests' Spark session."""

import runpy
import sys
from unittest import mock

from tests.pipelines import write
from tests.spark_session import local_spark


def run_script(text, *arguments):
    """Its exit message, or None. The session's settings are put back."""
    spark, before = local_spark(), {}
    real_set = type(spark.conf).set

    def noting_set(conf, key, value):
        before.setdefault(key, conf.get(key, None))
        real_set(conf, key, value)

    try:
        with (
            mock.patch.object(sys, "argv", ["job.py", *arguments]),
            mock.patch.object(type(spark.conf), "set", noting_set),
        ):
            runpy.run_path(write("job.py", text), run_name="__main__")
    except SystemExit as stop:
        return str(stop.code)
    finally:
        spark.catalog.clearCache()
        for key, value in before.items():
            spark.conf.unset(key) if value is None else spark.conf.set(key, value)
    return None
