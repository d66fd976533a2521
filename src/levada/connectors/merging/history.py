"""What a target holds once the earlier outputs of the same run are applied to it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from levada.connectors.merging.assignment import null_of, stored
from levada.connectors.preparing import Prepared
from levada.errors import LevadaError
from levada.plan import build
from levada.plan.nodes import Node
from levada.sql.binding.coercion import cast
from levada.sql.expressions import Column
from levada.sql.registry import call
from levada.sql.types import STRING


def contents_after(
    held: Node | None, earlier: Sequence[tuple[Prepared, str | None]], keys: Sequence[str], is_refresh: bool
) -> Node | None:
    """Each output comes with its mode in effect. `keys` are the partition columns, and None is a missing target."""
    if is_refresh and earlier and earlier[0][0].destination.mode == "append":
        held = None
    for output, mode in earlier:
        if output.contents:
            held = output.contents
        elif held is None or mode in (None, "overwrite") or (mode == "overwrite_partitions" and not keys):
            held = output.rows
        elif getattr(output.destination, "replace_partitions", None):
            raise LevadaError("a merge cannot follow an output with replace_partitions to the same target")
        elif mode == "overwrite_partitions":
            held = build.set_operation("union", by_name(_outside(held, output.rows, keys), output.rows))
        elif mode == "append":
            held = build.set_operation("union", by_name(held, output.rows))
    return held


def by_name(held: Node, added: Node) -> list[Node]:
    """Both with the columns of either, in the types of `held`."""
    wanted = {each.name.lower(): each for each in held.columns}
    wanted |= {each.name.lower(): each for each in added.columns if each.name.lower() not in wanted}

    def shaped(rows: Node) -> Node:
        own = _columns(rows)
        values = [
            stored(own[name], each.type, each.name, exactly=True) if name in own else null_of(each.type)
            for name, each in wanted.items()
        ]
        return build.project(rows, [build.named(v, each.name) for v, each in zip(values, wanted.values(), strict=True)])

    return [shaped(held), shaped(added)]


def _columns(rows: Node) -> dict[str, Column]:
    return {each.name.lower(): each for each in rows.columns}


def _outside(held: Node, added: Node, keys: Sequence[str]) -> Node:
    held, added = build.alias(held, "held"), build.alias(added, "added")
    sides = _columns(held), _columns(added)
    if not all(name.lower() in side for name in keys for side in sides):
        raise LevadaError("a merge cannot follow an overwrite of these partitions in the same run")
    tests = [call("<=>", *(cast(side[name.lower()], STRING) for side in sides)) for name in keys]
    return build.join(held, added, "anti", reduce(lambda first, second: call("and", first, second), tests))
