"""A line for the shell as a task. The author's text is the script, and each value is an environment variable."""

from __future__ import annotations

import re

from levada.document.tree import plain_text
from levada.migrate.assumptions import sequences as assumed
from levada.migrate.gaps import GapError
from levada.migrate.sequences.draft import UNWRITABLE, Draft, Keys
from levada.migrate.sequences.pieces import Pieces, Slot, stripped
from levada.migrate.translation.parameters import FROM_PROJECT, identifier
from levada.migrate.translation.rows import free_name

# What the shell would have acted on, had a value been pasted in at such a place.
_ACTIVE = {"": r"""[;&|<>()$`\\"'\n]|^~""", '"': r"""[$`"]""", "'": "'", "<<": "[$`]"}
_EVALUATES = re.compile(r"(?:^|[\s(`/])(?:eval\s|(?:ba|da|k|z|c)?sh\s+-\w*c\s)")
_COMMAND_START = re.compile(r"""\s*(?:(?:then|do|else|if|nohup|exec|!|\{)\s+)*["']?""")
_HERE_DOCUMENT = re.compile(r"""<<-?[ \t]*(["'\\]?)(\w+)["']?""")


class _Script:
    """Follows the quoting of the text so far."""

    def __init__(self) -> None:
        self.text = ""
        self.command = ""
        """The simple command that is being read."""
        self._open: list[str] = []
        self._ending: tuple[str, bool] | None = None
        self._is_escaped = False

    @property
    def quoting(self) -> str:
        return self._open[-1] if self._open and self._open[-1] in ("'", '"', "<<", "#") else ""

    @property
    def expands_nothing(self) -> bool:
        is_literal = self.quoting == "<<" and bool(self._ending and self._ending[1])
        return is_literal or self._is_escaped or (self.text.endswith("$") and self.quoting != "'")

    def add(self, text: str) -> None:
        for at, character in enumerate(text):
            self.command += character
            if not self.quoting and (here := _HERE_DOCUMENT.match(text, at)) and text[at - 1 : at] != "<":
                self._ending = here[2], bool(here[1])
            self._follow(character, text[at - 1] if at else self.text[-1:])
        self.text += text

    def _follow(self, character: str, before: str) -> None:
        quoting = self.quoting
        if self._is_escaped:
            self._is_escaped = False
        elif quoting == "<<":
            if character == "\n" and self._ending and self.command.split("\n")[-2].strip() == self._ending[0]:
                self._open.pop()
                self._ending, self.command = None, ""
        elif quoting in ("'", "#"):
            if character == ("'" if quoting == "'" else "\n"):
                self._open.pop()
        elif character == "\\":
            self._is_escaped = True
        elif self._open and character == {"(": ")"}.get(self._open[-1], self._open[-1]):
            self._open.pop()
        elif character in '"`' or (character == "(" and (before == "$" or not quoting)):
            self._open.append(character)
        elif quoting:
            return
        elif character == "'" or (character == "#" and not before.strip()):
            self._open.append(character)
        elif character == "\n" and self._ending:
            self._open.append("<<")
        elif character in ";|\n" or (character == "&" and before not in "<>"):
            self.command = ""


def is_code(name: str, why: str) -> GapError:
    return GapError("command", "value as shell code", f"{name} is used as shell code: {why}. Write that in the command")


def _check(slot: Slot, script: _Script, following: Pieces) -> None:
    if script.expands_nothing:
        raise is_code(slot.name, "it stands where a shell variable cannot")
    if _EVALUATES.search(script.command):
        raise is_code(slot.name, "it is handed to eval or another shell")
    default = "" if slot.default in (None, *FROM_PROJECT) else str(slot.default)
    if re.search(_ACTIVE.get(script.quoting, "$^"), default):
        raise is_code(slot.name, "its default has characters that the shell acts on")
    # A value may name the program, but a whole command line is code.
    is_alone = not following or (isinstance(following[0], str) and re.match(r"""["']?\s*($|[;|&\n])""", following[0]))
    if _COMMAND_START.fullmatch(script.command) and is_alone and not re.fullmatch(r"\S+", default):
        raise is_code(slot.name, "it is the whole command")


def _variable(slot: Slot, env: dict[str, str], draft: Draft) -> str:
    value = draft.template([slot], slot.name)
    name = next((name for name, each in env.items() if each == value), None)
    name = name or free_name("DS_" + re.sub(r"[^A-Za-z0-9_]", "_", identifier(slot.name)), env)
    env[name] = value
    draft.assume(assumed.SHELL_VALUES)
    return name


def written(script: str) -> str:
    if UNWRITABLE.search(script):
        raise GapError("command", "braces in a command", "the command has text that would be read as a placeholder")
    # Only a name in braces is a placeholder, so ${name} is written as ${!name}.
    return plain_text(script)


def shell_command(line: Pieces, draft: Draft) -> Keys:
    line, script, env = stripped(line), _Script(), dict[str, str]()
    if not line:
        raise GapError("command", "empty command", "there is no command")
    for at, each in enumerate(line):
        if isinstance(each, str):
            script.add(each.replace("\r\n", "\n"))
            continue
        following = line[at + 1 :]
        _check(each, script, following)
        name = _variable(each, env, draft)
        is_joined = following and isinstance(following[0], str) and re.match(r"\w", following[0])
        script.add(f"""'"${name}"'""" if script.quoting == "'" else f"${{{name}}}" if is_joined else f"${name}")
    draft.assume(assumed.COMMANDS)
    env = environment_of(script.text, draft) | env
    return {"type": "command", "command": ["sh", "-c", written(script.text)], **({"env": env} if env else {})}


def dos_command(line: Pieces, draft: Draft) -> Keys:
    """With delayed expansion, cmd.exe reads a value only after it has parsed the line."""
    env: dict[str, str] = {}
    if any(isinstance(each, str) and "!" in each for each in line) and any(isinstance(each, Slot) for each in line):
        raise GapError("command", "DOS command", "a DOS command with values in it cannot also have a !")
    script = "".join(each if isinstance(each, str) else f"!{_variable(each, env, draft)}!" for each in line)
    draft.assume(assumed.DOS)
    keys: Keys = {"type": "command", "command": ["cmd.exe", f"/V:{'ON' if env else 'OFF'}", "/C", written(script)]}
    return keys | ({"env": env | {"WSLENV": ":".join(env)}} if env else {})


def environment_of(script: str, draft: Draft) -> dict[str, str]:
    """A job's `$NAME` parameters are in the environment of its commands. A secret is there already."""
    found = {}
    for each in draft.job.parameters:
        name = each.name[1:]
        if not re.fullmatch(r"\$(?!APT_)\w+", each.name) or each.kind == "encrypted":
            continue
        if draft.parameters.default(each.name) is not None or re.search(rf"\$\{{?{name}\b", script):
            found[name] = draft.parameters.placeholder(each.name)
    return found
