"""Starting another job, with the values of its parameters."""

from __future__ import annotations

from collections.abc import Iterable

from levada.document.tree import plain_text
from levada.migrate.assumptions import sequences as assumed
from levada.migrate.expressions import text_literal
from levada.migrate.folders import folder_of
from levada.migrate.gaps import GapError
from levada.migrate.model import Job, Library, Parameter, ParameterSet
from levada.migrate.sequences.draft import Draft, Keys
from levada.migrate.sequences.pieces import Pieces, Slot, as_value, fixed_text
from levada.migrate.translation.parameters import FROM_PROJECT, Parameters, identifier

_HOW_IT_RUNS = ("$APT_CONFIG_FILE", "$APT_DUMP_SCORE")
_AS_DEFINED = "(As pre-defined)"


class Call:
    def __init__(self, job_name: str, draft: Draft, names: Iterable[str] = ()) -> None:
        """`names` are its parameters in their order, from which `$Dir` and `Dir` get different params."""
        if not job_name.strip():
            raise GapError("setting", "job to run", "the export does not say which job it runs")
        self._draft, self._job_name = draft, job_name.strip()
        self._params: dict[str, str] = {}
        self._forward: list[str] = []
        self._callee = Parameters(Job(name=job_name, kind="parallel"), Library())
        for name in names:
            self._callee.param_name(name)

    def keys(self) -> Keys:
        self._draft.assume(assumed.CALLEES)
        if self._job_name not in self._draft.runs:
            self._draft.runs.append(self._job_name)
        # The params for databases' addresses are new, so no activity passes them.
        has_own = any(each.name.lower().endswith("_url") for each in self._draft.job.parameters)
        keys = {
            "path": f"../{folder_of(self._job_name)}/pipeline.yaml",
            "params": self._params,
            "forward": self._forward + ["*_url"] * (not has_own),
        }
        return {"type": "run"} | {key: each for key, each in keys.items() if each}

    def give(self, name: str, value: Pieces) -> None:
        param = self._callee.param_name(name)
        if self.is_for_the_engine(name) or fixed_text(value) in FROM_PROJECT:
            return
        if known := self._draft.library.parameter_sets.get(name.lower()):
            self._choose(name, known, value)
            return
        text = self._draft.template(value, param)
        if "${env:" in text and text != f"${{env:{param.upper()}}}":
            self._draft.assume(assumed.CALLEE_SECRETS)
        if text != f"${{env:{param.upper()}}}":
            self._params[param] = text

    def is_for_the_engine(self, name: str) -> bool:
        member = name.rpartition(".")[2]
        if member.startswith("$APT_") and member not in _HOW_IT_RUNS:
            self._draft.assume(assumed.ENGINE_SETTINGS)
        return member.startswith("$APT_")

    def own_set(self, name: str) -> Parameter | None:
        parameters = self._draft.job.parameters
        return next((each for each in parameters if each.kind == "set" and each.name.lower() == name.lower()), None)

    def hand_on(self, own: Parameter) -> None:
        """The callee gets this job's values of a whole set."""
        known = self._draft.library.parameter_sets.get(own.name.lower())
        if known is None and own.default not in (None, "", _AS_DEFINED):
            raise _absent(own.name)
        for member in known.parameters if known else ():
            full_name = f"{own.name}.{member.name}"
            found = self._draft.parameters.find(full_name)
            is_plain = member.kind != "encrypted" and not member.name.startswith("$APT_")
            if found and is_plain and found[1].default not in (None, "", *FROM_PROJECT):
                self._params.setdefault(identifier(full_name), self._draft.parameters.placeholder(full_name))
        self._forward.append(f"{identifier(own.name)}_*")

    def give_set(self, name: str, value_set: Pieces) -> None:
        if name.lower() in self._draft.library.parameter_sets:
            self.give(name, value_set)
        elif fixed_text(value_set) not in ("", _AS_DEFINED):
            raise _absent(name)

    def _choose(self, name: str, known: ParameterSet, value_set: Pieces) -> None:
        """The values of the value set that is named."""
        chosen = fixed_text(value_set)
        choices: dict[str, dict[str, str]] = {"": {}, _AS_DEFINED: {}} | known.value_sets
        if chosen is not None and chosen not in choices:
            raise GapError("parameter", "value set", f'the export of {name} has no value set "{chosen}"')
        for member in known.parameters:
            param = identifier(f"{name}.{member.name}")
            values = {title: each.get(member.name, member.default) for title, each in choices.items()}
            values = values if chosen is None else {chosen: values[chosen]}
            usable = {title: each for title, each in values.items() if each is not None and each not in FROM_PROJECT}
            if member.kind == "encrypted":
                self._draft.assume(assumed.CALLEE_SECRETS)
            elif member.name.startswith("$APT_") or not any(usable.values()):
                continue
            elif chosen is not None:
                self._params.setdefault(param, plain_text(usable[chosen]))
            else:
                arms = " ".join(f"WHEN {text_literal(title)} THEN {text_literal(e)}" for title, e in usable.items())
                subject = as_value(value_set, self._draft)
                failure = (
                    f"raise_error(concat({text_literal(f'{name}.{member.name} is not in the value set ')}, {subject}))"
                )
                self._params.setdefault(param, self._draft.computed(param, f"CASE {subject} {arms} ELSE {failure} END"))

    def give_secret(self) -> None:
        """A password that was typed into the activity."""
        self._draft.assume(assumed.CALLEE_SECRETS)

    def give_invocation(self, value: Pieces) -> None:
        if any(isinstance(each, Slot) or each.strip() for each in value):
            self.give("DSJobInvocationId", value)


def _absent(name: str) -> GapError:
    return GapError("parameter", "parameter set", f"a value set of {name} is used, but {name} is not in the exports")
