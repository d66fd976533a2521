"""A whole Kirby or Shifu document as a native one."""

from __future__ import annotations

import os
import re

from levada.document.kirby import joins
from levada.document.kirby.blocks import AlreadyNotedError, Block, Native, Translation, as_tree
from levada.document.kirby.ends import add_input, output_schema, outputs_for
from levada.document.kirby.flow import Flow
from levada.document.kirby.steps import STEPS, selection
from levada.document.params import Bindings
from levada.document.tree import DIALECTS, Tree, plain_text
from levada.errors import LevadaError, Problem
from levada.spec import Text, Unreadable

_MAIN = "main"
_COPY = {"type": "select", "columns": ["*"]}
_NATIVE_ROOT_KEYS = ("name", "params", "spark")
_OTHER_STEPS = {
    "preserveorder": (),
    "kirby-join": ("joins", "select"),
    "join": ("joinType", "joinColumns"),
    "union": (),
    "pipe": ("pipeline",),
    "pipeline": ("pipeline",),
}
_JOIN_KEYS = ("input", "alias", "joinType", "joinColumns", "transformations")


def translated(tree: Tree, bindings: Bindings, values_needed: bool) -> tuple[Tree, list[Problem]]:
    """Parts with mistakes are `Unreadable`, so that the rest can still be checked."""
    translation = Translation(bindings, values_needed)
    root = Block(tree, "", translation, [*DIALECTS, *_NATIVE_ROOT_KEYS])
    with root.checking():
        if len(dialects := [each for each in DIALECTS if root.get(each)]) > 1:
            raise LevadaError('a document has either "kirby" or "shifu"')
        if not dialects and translation.problems:
            raise AlreadyNotedError
        job = _Job(root.block(dialects[0] if dialects else "kirby"), is_shifu=dialects == ["shifu"])
        name = os.path.splitext(os.path.basename(tree.location.file))[0] or dialects[0]
        stated = {key: tree.value[key] for key in _NATIVE_ROOT_KEYS if key in tree.value}
        return as_tree({"name": plain_text(name), **stated, **job.native()}, tree.location), translation.problems
    raise LevadaError.of(translation.problems)


class _Job:
    def __init__(self, block: Block, is_shifu: bool) -> None:
        self._block, self._is_shifu = block, is_shifu
        self._flow = Flow()
        block.allow(*(("inputs", "outputs") if is_shifu else ("input", "output")), "transformations")

    def _ends(self, noun: str) -> list[tuple[Text, Block]]:
        """The inputs or outputs, each with the name of its data set."""
        block = self._block
        if not self._is_shifu:
            return [(Text(_MAIN), Block(block.need(noun), noun, block.translation))]
        found = []
        for number, each in enumerate(block.blocks(f"{noun}s"), start=1):
            each.name_part(f"{noun} {number}")
            each.name_part(f"{noun} {number} ({_name(each, each.text('name'))})")
            found.append((_name(each, each.text("name")), each))
        return found

    def native(self) -> Native:
        flow, more_keys = self._flow, ("name",) * self._is_shifu
        inputs, outputs = self._ends("input"), self._ends("output")
        flow.reserve([name for name, _ in (*inputs, *outputs)])
        for name, block in inputs:
            if name.lower() in map(str.lower, flow.inputs):
                raise LevadaError(f'two inputs are named "{name}"', name.location)
            flow.define(name)
            add_input(block, name, flow, more_keys)
        schemas = [output_schema(block) for _, block in outputs]
        flow.output_schemas = {name.lower(): fields for (name, _), fields in zip(outputs, schemas, strict=True)}
        self._steps(self._block, "transformations", [name for name, _ in inputs])
        named = self._is_shifu or len(flow.inputs) > 1
        written: list[Tree] = []
        for (name, block), fields in zip(outputs, schemas, strict=True):
            trees = [Tree(Unreadable(""), block.location)]
            with block.checking():
                source = {"from": flow.known(name)} if named else {}
                natives = outputs_for(block, fields or [], more_keys)
                trees = trees if fields is None else [as_tree(source | each, block.location) for each in natives]
            written += trees
        if not named and isinstance((only := flow.inputs[_MAIN]).value, dict):
            only.value["ingestion_ts"] = Tree(False, only.location)
        return {
            **({"inputs": flow.inputs} if named else {"input": flow.inputs[_MAIN]}),
            "transformations": flow.steps(named) or None,
            **({"outputs": written} if len(written) > 1 else {"output": written[0]}),
        }

    def _steps(self, owner: Block, key: str, current: list[Text], within: str = "") -> None:
        """`current` is what a step without `inputs` works on: the result of the step before."""
        is_top = owner is self._block
        for number, tree in enumerate(owner.items(key), start=1):
            part = f"{within}step {number}"
            block, result = Block(Tree({}, tree.location), part, owner.translation), None
            with block.checking():
                block = Block(tree, part, owner.translation)
                kind = block.choice("type", [*STEPS, *_OTHER_STEPS])
                block.name_part(f"{part} ({kind})")
                with block.checking():
                    result = self._step(kind, block, current, may_name=is_top and self._is_shifu)
            if result is None:
                self._flow.add_unreadable(block)
                if (output := block.get("output")) and isinstance(output.value, str):
                    self._flow.define(output.value)
                result = current[:1]
            current = result

    def _step(self, kind: str, block: Block, current: list[Text], may_name: bool) -> list[Text]:
        flow = self._flow
        if kind == "join" and not may_name:
            kind = "kirby-join"
        if kind == "join" and block.get("joins"):
            raise block.refuse("joins", 'in a Shifu document, Kirby\'s join is called "kirby-join"')
        if kind == "union" and not may_name:
            raise block.refuse("type", "union is one of the transformations of a Shifu document")
        keys = STEPS[kind].keys if kind in STEPS else _OTHER_STEPS[kind]
        block.allow("type", *keys, *("inputs", "output") * may_name)
        if may_name and (block.get("inputs") or kind in ("join", "union") or len(current) > 1):
            current = [flow.known(_name(block, each)) for each in block.texts("inputs")]
        if kind in ("join", "union"):
            steps = (joins.shifu_join if kind == "join" else joins.shifu_union)(block, current)
            target = _name(block, block.text("output"))
            # The output may replace one of the inputs, which the later joins still have to read.
            partial = flow.fresh("partial") if target.lower() in map(str.lower, current[1:]) else target
            flow.add(block, steps[:-1], current[0], partial)
            flow.add(block, steps[-1:], partial if steps[:-1] else current[0], target)
            flow.define(target)
            return [target]
        if may_name and block.get("output"):
            if len(current) > 1:
                raise block.refuse("output", 'this step changes each of its inputs, so "output" needs a single one')
            flow.add(block, [_COPY], current[0], target := _name(block, block.text("output")))
            flow.define(target)
            current = [target]
        for name in {each.lower(): each for each in current}.values():
            self._apply(kind, block, name)
        return current

    def _apply(self, kind: str, block: Block, name: Text) -> None:
        if kind in STEPS:
            self._flow.add(block, STEPS[kind].translate(block), name)
        elif kind == "kirby-join":
            sides = [self._side(each, number) for number, each in enumerate(block.blocks("joins", _JOIN_KEYS), start=1)]
            self._flow.add(block, joins.kirby_join(block, sides, self._flow.fresh("_self")), name)
        elif kind == "preserveorder":
            self._flow.add(block, [selection([each.name for each in self._flow.schema_for(name)])], name)
        else:
            block.need("pipeline")
            self._steps(block, "pipeline", [name], f"{block.part}, ")

    def _side(self, block: Block, number: int) -> joins.Side:
        flow = self._flow
        block.name_part(f"{block.part}, join {number}")
        alias = _name(block, block.text("alias"))
        name = Text(flow.fresh("joined_" + re.sub(r"\W", "_", alias)))
        if isinstance(block.need("input").value, dict):
            add_input(block.block("input"), name, flow)
        else:
            flow.add(block, [_COPY], flow.known(_name(block, block.text("input"))), name)
        self._steps(block, "transformations", [name], f"{block.part}, ")
        kind = joins.join_type(block)
        pairs = block.blocks("joinColumns", ["self", "other"], required=kind != "cross")
        return joins.Side(name, alias, kind, [(each.text("self"), each.text("other")) for each in pairs])


def _name(block: Block, written: Text) -> Text:
    if not re.fullmatch(r"[^{}`\s]+", name := block.filled(written)):
        raise LevadaError(f'"{name}" cannot be the name of a data set', written.location)
    name.template = None
    return name
