"""One small local Spark for the suites that need it."""

import functools
import os
import sys
import tempfile

JDBC_JARS = ("/usr/share/java/postgresql.jar", "/usr/share/java/mariadb-java-client.jar")
"""Where Debian puts them."""
# Thousands of tiny queries spend most of their time loading and compiling code, and describing themselves.
_QUICK_JVM = (
    *(
        "-XX:TieredStopAtLevel=1",
        "-XX:ReservedCodeCacheSize=512m",
        "-XX:+UnlockDiagnosticVMOptions",
        "-XX:-BytecodeVerificationRemote",
    ),
    *("-XX:+UseSerialGC", "-Xms1g", "-XX:MetaspaceSize=512m", "-Djdk.lang.Process.launchMechanism=vfork"),
)
_QUICK_SPARK = {
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.cache.maxEntries": "5000",
    "spark.sql.artifact.isolation.enabled": "false",
    "spark.sql.ui.explainMode": "simple",
    "spark.sql.ui.retainedExecutions": "10",
    "spark.ui.retainedJobs": "10",
    "spark.ui.retainedStages": "10",
    "spark.broadcast.compress": "false",
    "spark.broadcast.checksum": "false",
    "spark.hadoop.mapreduce.fileoutputcommitter.algorithm.version": "2",
}


@functools.cache
def local_spark():
    from pyspark.sql import SparkSession

    os.environ["PYSPARK_PYTHON"] = sys.executable
    spark = (
        SparkSession.builder.master("local[1]")
        .config("spark.ui.enabled", "false")
        .config("spark.ui.showConsoleProgress", "false")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.driver.bindAddress", "127.0.0.1")
        .config("spark.driver.memory", "3g")
        .config("spark.driver.extraJavaOptions", " ".join(_QUICK_JVM))
        .config(map=_QUICK_SPARK)
        .config("spark.driver.extraClassPath", os.pathsep.join(filter(os.path.exists, JDBC_JARS)))
        .config("spark.sql.shuffle.partitions", "1")
        .config("spark.sql.session.timeZone", "UTC")
        .config("spark.sql.warehouse.dir", tempfile.mkdtemp())
        .config("spark.python.sql.dataFrameDebugging.enabled", "false")
        .getOrCreate()
    )
    spark.sparkContext.setLogLevel("OFF")
    return spark
