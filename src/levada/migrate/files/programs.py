"""An External Source's or Target's program runs as a task, and meets the flow's rows in a file."""

from __future__ import annotations

from msgspec import Struct

from levada.migrate.files import commands
from levada.migrate.gaps import GapError
from levada.migrate.model import Job, Parameter, Stage
from levada.migrate.translation.parameters import identifier

_FOLDER = "program_folder"


class Program(Struct):
    command: str
    file: str
    is_source: bool

    @property
    def script(self) -> str:
        opening = f'mkdir -p "#{_FOLDER}#"; exec >' if self.is_source else "exec <"
        return f'{opening} "{self.file}"\n{self.command}'


def program_of(stage: Stage) -> Program | None:
    """None unless the stage runs one program, which does more than read or write a file."""
    is_source = stage.type == "PxExternalSource"
    if is_source:
        pins = [each.output_pin for each in stage.outputs if each.kind != "reject"]
    else:
        pins = [each.input_pin for each in stage.inputs if stage.type == "PxExternalTarget"]
    if not pins or pins[0].get("selection", default="program").lower() != "program" or pins[0].get("sourcenamefield"):
        return None
    stated = [
        each.value.strip() for each in pins[0].all("source" if is_source else "destination") if each.value.strip()
    ]
    if len(stated) != 1:
        return None
    try:
        (commands.files_read_by if is_source else commands.file_written_by)(stated[0])
    except GapError:
        # DataStage runs a job twice at once only under two invocation ids.
        return Program(
            stated[0], f"#{_FOLDER}#/{identifier(stage.name).lstrip('_')}#DSJobInvocationId#.rows", is_source
        )
    return None


def declare_folder(job: Job) -> None:
    if all(each.name != _FOLDER for each in job.parameters):
        prompt = "Where the rows of External Source and Target programs are kept"
        folder = Parameter(name=_FOLDER, default=f".levada/programs/{identifier(job.name)}", prompt=prompt)
        job.parameters = [*job.parameters, folder]
