"""Awkward inputs, each beside the plain scripts that an engineer would write for it."""

from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass
class Trial:
    """What runs in a workload's folder. Every contender writes its rows under `outputs`."""

    plain: dict[str, str]
    """Each plain script's source, by its library's name."""
    document: dict | str
    """The pipeline, or the name of a file that holds it."""
    outputs: tuple[str, ...] = ("out",)
    params: dict[str, str] = field(default_factory=dict)


@dataclass
class Workload:
    name: str
    size: int
    unit: str
    prepare: Callable


WORKLOADS: dict[str, Workload] = {}


def workload(size, unit="rows"):
    """Registers `prepare(folder, size, is_new) -> Trial`, which writes its seeded data when `is_new`."""

    def register(prepare):
        name = prepare.__name__.replace("_", "-")
        WORKLOADS[name] = Workload(name, size, unit, prepare)
        return prepare

    return register
