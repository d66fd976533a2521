"""The part of a script that stages its outputs and publishes them."""

from __future__ import annotations

from collections.abc import Callable, Hashable

from msgspec import structs

from levada.connectors.files.folder import FolderDestination
from levada.connectors.memory.view import ViewDestination
from levada.connectors.systems import SystemDestination
from levada.engines.spark.program import Program
from levada.errors import located
from levada.plan.nodes import Node
from levada.pycode import Code, invoke
from levada.runner.export.printing import INDENT, Body, open_label, printed
from levada.runner.export.undeclared import unpacked
from levada.runner.job import Job
from levada.runner.planning.plan import Plan, Write, scans_under
from levada.runner.running.targets import mode_of


class Outputs:
    def __init__(self, job: Job, plan: Plan, body: Body, program: Program, frame: Callable[[Node], Code]) -> None:
        self._job, self._plan, self._body, self._program, self._frame = job, plan, body, program, frame
        self.deliveries: dict[Hashable, Code] = {}
        self._staged: set[tuple[Hashable, str]] = set()

    def delivery(self, destination: SystemDestination) -> Code:
        """The variable that holds it. Each output is announced, so that a failure can name it."""
        system = destination.system()
        if system in self.deliveries:
            variable = self.deliveries[system]
            self._body.add(invoke("deliveries.also", variable, open_label(destination)))
            return variable
        self.deliveries[system] = variable = self._program.reserve(f"to {destination.tag}")
        with located(destination.location):
            self._body.add(destination.spark_delivery(), variable)
        self._body.add(invoke("deliveries.add", variable, open_label(destination)))
        return variable

    def stage(self, write: Write) -> None:
        destination, frame = write.destination, unpacked(self._frame(write.rows), write.rows)
        if isinstance(destination, ViewDestination):
            scope, _, name = destination.name.rpartition(".")
            self._body.add(invoke(f"{frame}.createOrReplace{'Global' * bool(scope)}TempView", name))
        elif isinstance(destination, FolderDestination):
            self._stage_folder(write, destination, frame)
        else:
            assert isinstance(destination, SystemDestination)
            self._stage_system(write, destination, frame)

    def _stage_folder(self, write: Write, destination: FolderDestination, frame: Code) -> None:
        details: dict[str, object] = {
            "mode": mode_of(destination, self._job),
            "partition_by": list(destination.partition_by),
            "options": destination.options.as_written(),
            "replace_partitions": destination.replace_partitions,
            "only_with_rows": write.role == "failed_rows",
            "combine": destination.combine and Code(destination.combine.__name__),
        }
        if destination.mode == "append" and self._plan.increments:
            details["mode"] = invoke("states.append_mode", destination.path, *[True] * destination.options.single_file)
        if write.emptied:
            details["replace_partitions"] = Code(f"[row[0] for row in {self._frame(write.emptied)}.collect()]")
        writer = destination.spark_call(Code("rows"), Code("folder"))
        if writer.function != "write_files":
            details["write"] = Code(f"lambda rows, folder: {printed(writer, INDENT + 4)}")
        stated = {key: value for key, value in details.items() if value}
        self._body.add(invoke("stage", Code("commit"), frame, destination.path, destination.tag, **stated))

    def _stage_system(self, write: Write, destination: SystemDestination, frame: Code) -> None:
        delivery, target = self.delivery(destination), (destination.system(), str(destination.path))
        may_refresh = destination.mode == "append" and bool(self._plan.increments) and target not in self._staged
        self._staged.add(target)
        with located(destination.location):
            if may_refresh:
                replacing = structs.replace(destination, mode="overwrite")
                self._body.add("if states.is_refresh:")
                self._body.add(invoke(f"{delivery}.stage", frame, **replacing.spark_staging()), depth=1)
                self._body.add("else:")
            self._body.add(invoke(f"{delivery}.stage", frame, **destination.spark_staging()), depth=may_refresh)
        readers = [each.rows for each in self._plan.writes if each.is_of_refused]
        for scan in {scan for rows in readers for scan in scans_under(rows) if scan.source is write.refused}:
            self._program.variables[scan] = variable = self._program.reserve("refused")
            self._body.add(invoke(f"{delivery}.rejected().toDF", *(each.name for each in scan.columns)), variable)

    def publish(self) -> None:
        if not self.deliveries:
            self._body.add("commit.publish()")
            return
        folders = [each.destination for each in self._plan.writes if isinstance(each.destination, FolderDestination)]
        self._body.add(invoke("deliveries.publish_or_explain", Code("commit"), list(map(open_label, folders))))
