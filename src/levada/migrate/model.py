"""A DataStage job as a graph, the same whichever kind of export it came from."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

from msgspec import Struct, field

from levada.migrate.settings import Settings

if TYPE_CHECKING:
    from levada.migrate.databases.configuration import TableConfiguration

JobKind = Literal["parallel", "server", "sequence", "mainframe", "container"]
LinkKind = Literal["stream", "reference", "reject", "loop"]
TypeKind = Literal["text", "integer", "decimal", "float", "date", "time", "timestamp", "binary", "unknown"]
ParameterKind = Literal["string", "encrypted", "integer", "float", "path", "list", "date", "time", "set"]


class Type(Struct, frozen=True):
    kind: TypeKind
    size: int = 0
    """Characters or bytes (0 for unbounded), a decimal's digits, or the bits of an integer or float."""
    scale: int = 0
    """Digits after the point, of a decimal or of seconds."""
    fixed: bool = False
    """Char and Binary, as opposed to VarChar and VarBinary."""
    unsigned: bool = False
    unicode: bool = False
    name: str = ""
    """As DataStage shows it: `VarChar`, `Decimal`, `Bit`."""


class Column(Struct, kw_only=True):
    name: str
    type: Type
    nullable: bool = True
    is_key: bool = False
    derivation: str = ""
    """How the stage that writes the link computes it: `link.column`, or an expression. Empty means by name."""
    key_expression: str = ""
    """On a reference link: the value that this column is matched with."""
    description: str = ""
    format: Settings = field(default_factory=Settings)
    """The column's own file format or generator recipe (`APTFieldProp`), with quotes and escapes resolved."""
    settings: Settings = field(default_factory=Settings)
    """Anything else, such as `scdpurpose`, `keytype` or a range lookup's bounds."""


class Variable(Struct, kw_only=True):
    """A transformer's stage or loop variable."""

    name: str
    type: Type
    expression: str = ""
    initial: str = ""


class Link(Struct, kw_only=True, eq=False):
    name: str
    source: Stage
    target: Stage
    kind: LinkKind = "stream"
    columns: list[Column] = []
    output_pin: Settings = field(default_factory=Settings)
    """What the source stage says about this link."""
    input_pin: Settings = field(default_factory=Settings)
    """What the target stage says about it."""
    propagates: bool = False
    """Runtime column propagation: the source stage also passes on the columns that the link does not declare."""

    @property
    def passes_all(self) -> bool:
        """Whether columns that the link does not declare flow along it."""
        return self.propagates or not self.columns

    def __repr__(self) -> str:
        return f"Link({self.name})"


class Stage(Struct, kw_only=True, eq=False):
    name: str
    type: str
    """The classic name where there is one, such as `PxJoin` or `CJobActivity`; otherwise Cloud Pak's."""
    settings: Settings = field(default_factory=Settings)
    inputs: list[Link] = []
    outputs: list[Link] = []
    """Both in link order."""
    variables: list[Variable] = []
    loop_variables: list[Variable] = []
    loop_condition: str = ""
    description: str = ""
    position: tuple[int, int] | None = None
    container: Job | None = None
    """The inside of a local container. A shared one is found in the `Library` by its setting `containername`.

    Inside, each of this stage's links continues from a `ContainerInput` stage, or ends at a `ContainerOutput` stage.
    """

    def output_and_rejects(self) -> tuple[Link, Link | None]:
        """For a stage that has one output, and perhaps a reject link."""
        output, *others = sorted(self.outputs, key=lambda each: each.kind == "reject")
        return output, next(iter(others), None)

    def __repr__(self) -> str:
        return f"Stage({self.name})"


class Parameter(Struct, kw_only=True):
    name: str
    """As jobs refer to it: `Name`, `$ENV_NAME`, or a set's own name."""
    kind: ParameterKind = "string"
    default: str | None = None
    """None for a secret, whose value is never read."""
    prompt: str = ""
    choices: list[str] = []


class Note(Struct):
    text: str
    position: tuple[int, int] | None = None


class Job(Struct, kw_only=True, eq=False):
    name: str
    kind: JobKind
    source: str = ""
    """The export's path, and the member's within an archive."""
    category: str = ""
    description: str = ""
    parameters: list[Parameter] = []
    stages: list[Stage] = []
    notes: list[Note] = []
    settings: Settings = field(default_factory=Settings)
    version: str = ""
    """The server's, such as `11.7`, or `cloud` for Cloud Pak. ISX does not say."""
    is_server: bool = False
    """A server job or a server container, whose expressions are BASIC."""


class ParameterSet(Struct, kw_only=True):
    name: str
    parameters: list[Parameter] = []
    value_sets: dict[str, dict[str, str]] = {}


class Routine(Struct, kw_only=True):
    name: str
    arguments: list[str] = []
    source: str = ""
    """Its BASIC; empty for a parallel routine, which is compiled C."""
    translation: Callable[..., Any] | None = None
    """A person's or model's, for one that cannot be inlined. It is given the arguments' values and their scope."""


class Connection(Struct, kw_only=True):
    """A data connection that stages refer to by name or id."""

    name: str
    id: str = ""
    settings: Settings = field(default_factory=Settings)


class Unreadable(Struct, kw_only=True):
    """A job, or a whole export, that could not be read."""

    name: str
    source: str
    reason: str


class Library(Struct, kw_only=True):
    """What jobs share, by lower-case name. It is gathered from all the exports before any job is converted."""

    parameter_sets: dict[str, ParameterSet] = {}
    routines: dict[str, Routine] = {}
    containers: dict[str, Job] = {}
    connections: dict[str, Connection] = {}
    tables: TableConfiguration | None = None
    beside: dict[str, bytes] | None = None
    """The schema and SQL files that came with the exports, by path. If given, the disk is never looked at."""
