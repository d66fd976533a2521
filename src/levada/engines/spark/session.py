"""Finds or starts the Spark session, and applies a run's settings to it for the length of the run."""

from __future__ import annotations

import os
import sys
import threading
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from levada.errors import LevadaError, install_hint

_started: list[Any] = []
_one_run_at_a_time = threading.RLock()


def is_installed() -> bool:
    import importlib.util

    return importlib.util.find_spec("pyspark") is not None


def active_session() -> Any:
    """The session that this process has already, without loading PySpark to find out."""
    if "pyspark.sql" not in sys.modules:
        return None
    from pyspark.sql import SparkSession

    # PySpark notes the active session per thread, and the default one for all.
    found = SparkSession.getActiveSession() or getattr(SparkSession, "_instantiatedSession", None)
    connect = sys.modules.get("pyspark.sql.connect.session")
    return found or (connect and (connect.SparkSession.getActiveSession() or connect.SparkSession._default_session))


def session(block: Mapping[str, Any]) -> Any:
    """`block` has a document's `spark` keys. They start a session only if there is none."""
    if not is_installed():
        raise LevadaError("the Spark engine needs PySpark and Java", hint=install_hint("spark"))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)
        from pyspark.sql import SparkSession

        if found := active_session():
            return found
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        builder = SparkSession.builder.appName(block.get("app_name") or "Levada")
        if block.get("remote") or "SPARK_REMOTE" in os.environ:
            builder = builder.remote(block.get("remote") or os.environ["SPARK_REMOTE"])
        else:
            builder = builder.config("spark.ui.showConsoleProgress", "false").config("spark.log.level", "FATAL")
            builder = builder.master(block["master"]) if block.get("master") else builder
        for key, value in block.get("configs", {}).items():
            builder = builder.config(key, _spelled(value))
        try:
            _started.append(builder.getOrCreate())
        except Exception as error:
            hint = "Spark needs Java 17 or later, on the PATH or in JAVA_HOME."
            raise LevadaError(f"Spark did not start: {str(error).strip().partition(chr(10))[0]}", hint=hint) from error
    return _started[-1]


def stop() -> None:
    """Only a session that Levada started is stopped."""
    while _started:
        _started.pop().stop()


def _spelled(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


@contextmanager
def configured(spark: Any, configs: Mapping[str, object]) -> Iterator[None]:
    with _one_run_at_a_time:
        before = {}
        for key, value in configs.items():
            # A setting that is fixed at start-up, or that the platform locks, stays as it is.
            with suppress(Exception):
                old = spark.conf.get(key, None)
                spark.conf.set(key, _spelled(value))
                before[key] = old
        try:
            yield
        finally:
            for key, old in before.items():
                with suppress(Exception):
                    spark.conf.unset(key) if old is None else spark.conf.set(key, old)
