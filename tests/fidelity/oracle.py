"""Asks real Spark for the answer to a case.

An answer is `{"error": ...}` if Spark refuses the case or a query fails. Otherwise it has `type` and, per row, the
value cast to string (binary in hex), null, or FAILS. A query's answer has `columns` and `rows`.
"""

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException

from tests.fidelity.compare import FAILS

_ERRORS = (PySparkException, Py4JJavaError)


def _shown(reference, type_name):
    return f"hex({reference})" if type_name == "binary" else f"CAST({reference} AS STRING)"


def _reason(error):
    text = str(error.java_exception.getMessage() if isinstance(error, Py4JJavaError) else error)
    return text.strip().split("\n")[0][:120]


class Oracle:
    def __init__(self, spark):
        self._spark = spark
        self._sessions = {}
        self._inputs = {}

    def answer(self, case):
        session = self._session(case.settings)
        try:
            return self._query(session, case) if case.is_query else self._expression(session, case)
        except _ERRORS as error:
            return {"error": _reason(error)}

    def _session(self, settings):
        if settings not in self._sessions:
            self._sessions[settings] = session = self._spark.newSession()
            for key, value in settings:
                session.conf.set(key, value)
        session = self._sessions[settings]
        session._jvm.org.apache.spark.sql.SparkSession.setActiveSession(session._jsparkSession)
        return session

    def _query(self, session, case):
        for name, query in case.tables:
            session.sql(query).createOrReplaceTempView(name)
        frame = session.sql(case.text)
        columns = [list(each) for each in frame.dtypes]
        names = [f"c{at}" for at in range(len(columns))]
        shown = frame.toDF(*names).selectExpr(
            *(_shown(name, each[1]) for name, each in zip(names, columns, strict=True))
        )
        return {"columns": columns, "rows": [list(row) for row in shown.collect()]}

    def _input(self, session, case):
        """A frame that the optimizer cannot see into, and its rows in Spark's internal form."""
        key = (case.settings, case.pools)
        if key not in self._inputs:
            rows = [[pool.values[at] for pool, at in zip(case.pools, row, strict=True)] for row in case.rows]
            casts = [
                [f"CAST({value} AS {pool.type})" for pool, value in zip(case.pools, row, strict=True)] for row in rows
            ]
            listed = ", ".join(f"({', '.join(['0', *row])})" for row in casts)
            local = session.sql(f"VALUES {listed} AS given({', '.join(['unused', *(p.name for p in case.pools)])})")
            data = local._jdf.queryExecution().optimizedPlan().data()
            nullable = ", ".join(["unused int", *(f"{pool.name} {pool.type}" for pool in case.pools)])
            opaque = session.createDataFrame(session.sparkContext.emptyRDD(), nullable)
            self._inputs[key] = opaque, [data.apply(at) for at in range(len(rows))]
        return self._inputs[key]

    def _expression(self, session, case):
        """Evaluates the optimized expression in the driver, since a job per failing row would take minutes."""
        given, rows = self._input(session, case)
        frame = given.selectExpr(f"{case.text}\n AS result")
        type_name = frame._jdf.schema().head().dataType().catalogString()
        plan = frame.selectExpr(_shown("result", type_name))._jdf.queryExecution().optimizedPlan()
        projections = []
        while plan.nodeName() == "Project":
            interpreted = session._jvm.org.apache.spark.sql.catalyst.expressions.InterpretedProjection
            projections.insert(0, interpreted(plan.projectList(), plan.child().output()))
            projections[0].initialize(0)
            plan = plan.child()
        assert plan.nodeName() == "LogicalRDD", "write aggregates, windows and generators as queries"
        return {"type": type_name, "values": [self._evaluate(projections, row) for row in rows]}

    @staticmethod
    def _evaluate(projections, row):
        try:
            for projection in projections:
                row = projection.apply(row)
        except _ERRORS:
            return FAILS
        return None if row.isNullAt(0) else row.getString(0)
