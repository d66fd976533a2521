"""Lays a plan out as a PySpark script: a function per chain of DataFrame calls, and a `run` that joins them."""

from __future__ import annotations

import builtins
import dataclasses
import re
from typing import Any

from levada import pycode
from levada.connectors.folder import FolderDestination
from levada.connectors.view import ViewDestination
from levada.engines import sharing
from levada.engines.spark.calls import RUN_TIME, below
from levada.engines.spark.program import Chain, Program
from levada.errors import LevadaError
from levada.plan import lowering, nodes
from levada.plan.graph import inputs_first
from levada.plan.lowering import Action
from levada.plan.nodes import Node
from levada.portable.verdicts import Expectation
from levada.pycode import Code, invoke
from levada.quality.validations import Validations
from levada.runner.export import inlining
from levada.runner.job import Job
from levada.runner.plan import Plan, Write
from levada.runner.targets import mode_of
from levada.spec import Sql, Text

_INDENT = 8
_OWN_NAMES = (
    "run",
    "main",
    "rules",
    "spark",
    "params",
    "commit",
    "results",
    "result",
    "rows_read",
    "count",
    "expected",
)
_DEBUG = {
    "print_schema": "{0}.printSchema()",
    "count": "print({0}.count())",
    "columns": "print({0}.columns)",
    "dtypes": "print({0}.dtypes)",
}
_HEADING = '''"""The pipeline {name}, exported by Levada. It needs only PySpark 3.3 or later.

Pass each of PARAMS as --NAME VALUE.
"""'''
_RUN = '''def run(spark, params):
    """Every output is staged first. Nothing is published unless all of them are complete."""
    targets = {targets}
    with Commit(SparkFiles(spark), targets) as commit:
'''
_MAIN = """def main():
    params = Params(PARAMS)
    spark = {builder}.getOrCreate()
    for key, value in {{**SETTINGS, **{configs}}}.items():
        if spark.conf.isModifiable(key):
            spark.conf.set(key, value)
    try:
        run(spark, params)
    except Exception as error:
        raise SystemExit(params.redact(f"[FAIL] {{error}}")) from None"""


def _with_params(value: Any) -> Any:
    if isinstance(value, Text) and value.template:
        return invoke("params.sql" if isinstance(value, Sql) else "params.text", value.template)
    return value


def _open_run_time(text: str) -> str:
    result = Sql(text)
    result.template = text if RUN_TIME in text else None
    return result


def _source(value: Any, indent: int, used: int = 0) -> str:
    return pycode.source(value, indent, used, _with_params)


class Script:
    def __init__(self, job: Job, plan: Plan, arguments: dict[str, dict[str, Any]]) -> None:
        self._job, self._plan, self._arguments = job, plan, arguments
        self._program = Program(_open_run_time)
        self._functions: list[str] = []
        self._body: list[str] = []
        for name in (*_OWN_NAMES, *inlining.taken_names(), *dir(builtins)):
            self._program.exclude(name)

    def text(self) -> str:
        plan, program = self._plan, self._program
        actions = [each for each in plan.actions if not isinstance(each, lowering.Distinct) or each.variable]
        roots = [
            *(each.query for each in actions),
            *(node for node, _ in plan.measurements),
            *(each.rows for each in plan.writes),
        ]
        roots += plan.inputs * any(each.role == "report" for each in plan.writes)
        program.expect(roots)
        program.kept = sharing.worth_keeping(roots, lambda _: False, below)
        program.wanted_names = {node: "measured" for node, _ in plan.measurements}
        program.wanted_names |= {each.rows: f"{each.role} rows" for each in plan.writes} | {plan.result: "transformed"}
        program.wanted_names |= {rows: name for name, rows in plan.named.items()}
        for action in actions:
            self._action(action)
        self._rules()
        for write in plan.writes:
            self._write(write)
        self._line("commit.publish()")
        self._line(invoke("print", f"[OK] {self._job.document.name}"))
        return self._assembled()

    def _assembled(self) -> str:
        document, block = self._job.document, self._job.spark_block
        targets = [
            each.destination.path for each in self._plan.writes if isinstance(each.destination, FolderDestination)
        ]
        run = _RUN.format(targets=_source(list(dict.fromkeys(targets)), 4, 10))
        builder = f"SparkSession.builder.appName({_source(block.get('app_name') or document.name, 4)})"
        builder += "".join(
            f".config({_source(str(key), 4)}, {_source(value, 4)})" for key, value in block["configs"].items()
        )
        main = _MAIN.format(builder=builder, configs=_source(block["configs"], 4, 32)).replace(
            "{**SETTINGS, **{}}", "SETTINGS"
        )
        parts = [
            f"PARAMS = {_source(self._arguments, 0, 9)}",
            *self._functions,
            run + "\n".join(self._body),
            main,
        ]
        imports, support = inlining.support_for("\n\n\n".join(parts))
        name = re.sub(r'[\\"\s]+', " ", document.name).strip()
        heading = _HEADING.format(name=name)
        divider = "# Support code from here on: reading without loss, rule thresholds, and the all-or-nothing commit."
        ending = 'if __name__ == "__main__":\n    main()\n'
        return f"{heading}\n\n{imports}\n\n" + "\n\n\n".join([*parts, divider, support, ending])

    def _line(self, statement: Any, target: str = "", depth: int = 0) -> None:
        indent, start = _INDENT + 4 * depth, f"{target} = " * bool(target)
        self._body.append(
            " " * indent + start + (statement if isinstance(statement, str) else _source(statement, indent, len(start)))
        )

    def _frame(self, node: Node) -> Code:
        for chain in self._program.chains(node):
            self._refuse_frozen_pivot(chain)
            code = chain.source(4, len("return "), _with_params)
            if "\n" not in code and len(code) + len(chain.variable) < 100:
                self._line(code, chain.variable)
                continue
            verb = "read" if isinstance(chain.node, nodes.Scan) else "build"
            function = self._program.reserve(
                {"transformed": "transform", "measured": "measure_rules"}.get(
                    chain.variable, f"{verb}_{chain.variable}"
                )
            )
            shared = [
                name
                for name, pattern in (("spark", r"[( ]spark[.,]|^spark\."), ("params", r"\bparams\."))
                if re.search(pattern, code)
            ]
            signature = f"{function}({', '.join([*shared, *chain.reads])})"
            self._functions.append(f"def {signature}:\n    return {code}")
            self._line(signature, chain.variable)
        return self._program.variables[node]

    def _refuse_frozen_pivot(self, chain: Chain) -> None:
        """A list of today's pivot columns would silently drop tomorrow's."""
        listed = [each for each in chain.parts if getattr(each, "function", "") in (".select", ".selectExpr", ".toDF")]
        for node in inputs_first([chain.node], below) if listed else ():
            if isinstance(node, nodes.Aggregate) and node.pivot and not node.pivot.values:
                names = [each.name for each in node.columns[len(node.keys) :]]
                if any(all(any(name in str(text) for text in each.arguments) for name in names) for each in listed):
                    raise LevadaError(
                        "later steps list this pivot's columns, which depend on the data",
                        node.origin,
                        'State its "values".',
                    )

    def _action(self, action: Action) -> None:
        frame = self._frame(action.query)
        if isinstance(action, lowering.Distinct):
            self._line(
                invoke("collect_values", frame, action.limit, action.too_many),
                f'params.values["{{{{{action.variable}}}}}"]',
            )
        elif isinstance(action, lowering.StopIfEmpty):
            self._line(f"if not {frame}.first()[0]:")
            self._line(invoke("print", "[SKIP]", action.message), depth=1)
            self._line("return", depth=1)
        elif isinstance(action, lowering.Show):
            for name in action.actions:
                shown = (
                    f"{{0}}.show({action.count}, {action.width}, {action.vertical})"
                    if name == "show"
                    else "{0}.explain()"
                )
                self._line(_DEBUG.get(name, shown).format(frame))

    def _rules(self) -> None:
        plan, block = self._plan, self._job.document.validations
        if not plan.checks:
            self._line("expected, results = [], []") if any(each.role == "report" for each in plan.writes) else None
            return
        stated = [invoke("Expectation", **_non_default(each.expectation)) for each in plan.checks]
        self._functions.append(f"def rules():\n    return {_source(stated, 4, 7)}")
        self._line("expected, results = rules(), {}")
        for node, positions in plan.measurements:
            self._line(invoke("results.update", invoke("measure", self._frame(node), Code("expected"), positions)))
        self._line("results = [results[at] for at in sorted(results)]")
        self._line("for result in results:")
        self._line("print(result.severity, result.code, result.message)", depth=1)
        if isinstance(block, Validations) and block.on_failure == "fail":
            self._line("if not all(result.passed for result in results):")
            self._line('raise RefusalError("a rule failed, so nothing was written")', depth=1)

    def _write(self, write: Write) -> None:
        destination = write.destination
        if write.role == "report":
            self._line(" + ".join(f"{self._frame(each)}.count()" for each in self._plan.inputs) or "0", "rows_read")
            self._program.variables[inputs_first([write.rows])[0]] = variable = self._program.reserve("report")
            self._line(
                invoke(
                    "report_frame",
                    Code("spark"),
                    self._job.document.name,
                    *map(Code, ("rows_read", "expected", "results")),
                ),
                variable,
            )
        frame = self._frame(write.rows)
        if isinstance(destination, ViewDestination):
            scope, _, name = destination.name.rpartition(".")
            self._line(invoke(f"{frame}.createOrReplace{'Global' * bool(scope)}TempView", name))
            return
        assert isinstance(destination, FolderDestination)
        details = {
            "mode": mode_of(destination, self._job),
            "partition_by": list(destination.partition_by),
            "options": destination.options.as_written(),
            "replace_partitions": destination.replace_partitions,
            "only_with_rows": write.role == "failed_rows",
        }
        writer = destination.spark_call(Code("rows"), Code("folder"))
        if writer.function != "write_files":
            details["write"] = Code(f"lambda rows, folder: {_source(writer, _INDENT + 4)}")
        self._line(
            invoke(
                "stage",
                Code("commit"),
                frame,
                destination.path,
                destination.tag,
                **{k: v for k, v in details.items() if v},
            )
        )


def _non_default(expectation: Expectation) -> dict[str, Any]:
    values = {each: getattr(expectation, each.name) for each in dataclasses.fields(expectation)}
    return {each.name: value for each, value in values.items() if value != each.default}
