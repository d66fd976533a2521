"""Follows a page as its reader would, in the current folder and in this process."""

import contextlib
import io
import json
import os
import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import yaml

from levada.cli import main
from levada.cli.arguments import parse
from levada.document.load import load, tree_of
from levada.document.params import Bindings
from tests.docs.pages import ROOT, blocks

GIVEN = Path(__file__).parent / "given"
_ALTERNATIVES = {"input": "inputs", "inputs": "input", "output": "outputs", "outputs": "output"}
_DURATION = re.compile(r"\d+(\.\d+)? m?s\b")


def follow(page, on_spark=False):
    """The folder starts with `examples/`, the project of `levada init`, and the page's own files from `given/`."""
    shutil.copytree(ROOT / "examples", "examples", ignore=shutil.ignore_patterns(".levada", "out", "converted"))
    shutil.copytree(ROOT / "src/levada/cli/sample_project", ".", dirs_exist_ok=True)
    if (GIVEN / page.stem).exists():
        shutil.copytree(GIVEN / page.stem, ".", dirs_exist_ok=True)
    names = {"__name__": "__main__"}
    for block in blocks(page):
        runs = "check" not in block.words and ("spark" in block.words) == on_spark
        try:
            _try(block, runs, names)
        except BaseException as error:
            error.add_note(f"in the block at {page.relative_to(ROOT)}:{block.line}")
            raise


def _try(block, runs, names):
    if "exempt" in block.words:
        return
    if block.language == "python":
        code = compile(block.text, block.file or "<manual>", "exec")
    if block.file:
        Path(block.file).parent.mkdir(parents=True, exist_ok=True)
        Path(block.file).write_text(block.text, encoding="utf-8")
    elif block.language == "python":
        if runs:
            exec(code, names)
    elif block.language == "sh":
        for line in block.text.replace("\\\n", "").splitlines():
            status, printed = _shell(line, runs)
            assert status == 0, f"{line}\n{printed}"
    elif block.language == "console":
        for line, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block.text, re.MULTILINE):
            _, printed = _shell(line, runs)
            assert not runs or _matches(shown, printed), f"$ {line}\n{printed}"
    else:
        assert block.language == "yaml", "this block needs a file name, or the word exempt"
        _document(block, runs)


def _matches(shown, printed):
    """`...` stands for any text, and times may differ."""
    shown, printed = (_DURATION.sub("TIME", re.sub(r" +", " ", each)).strip() for each in (shown, printed))
    return re.fullmatch(".*".join(map(re.escape, shown.split("..."))), printed, re.DOTALL)


def _shell(line, runs):
    """The exit status and the output of one line."""
    words = shlex.split(line, comments=True)
    if words[:1] == ["./dev"] or not runs:
        if "levada" in words:
            arguments = words[words.index("levada") + 1 :]
            parse(arguments[: next((at for at, each in enumerate(arguments) if each in (">", ">>")), None)])
        return 0, ""
    match words:
        case [*command, ">", file]:
            status, printed = _shell(shlex.join(command), runs)
            Path(file).write_text(printed, encoding="utf-8")
            return status, printed * status
        case ["levada", *arguments]:
            return _captured(main, arguments)
        case ["python", file]:
            return _captured(lambda: runpy.run_path(file, run_name="__main__") and 0)
        case ["cat", file]:
            return 0, Path(file).read_text(encoding="utf-8")
        case ["cd", folder]:
            os.chdir(folder)
        case ["export", setting]:
            os.environ.update([setting.split("=", 1)])
        case _:
            assert words[:2] in ([], ["pip", "install"]), f"this line cannot run here: {line}"
    return 0, ""


def _captured(function, *arguments):
    with contextlib.redirect_stdout(io.StringIO()) as printed, contextlib.redirect_stderr(printed):
        return function(*arguments), printed.getvalue()


def _document(block, runs):
    part = yaml.compose(block.text)
    for key in reversed(block.setting("at").split(".") if block.setting("at") else []):
        part = yaml.MappingNode("tag:yaml.org,2002:map", [(yaml.compose(key), part)])
    base = Path(block.setting("in", "pipeline.yaml"))
    whole = part if "name" in _entries(part) else _over(part, yaml.compose(base.read_text(encoding="utf-8")))
    example = str(base.with_name("example.yaml"))
    Path(example).write_text(yaml.serialize(whole), encoding="utf-8")
    if "check" in block.words:
        # Not `levada check`, which would ask the servers for their columns.
        os.environ.update(dict.fromkeys(re.findall(r"\$\{env:(\w+)", block.text), "postgresql://127.0.0.1/db"))
        problems = load(tree_of(example), Bindings({})).problems
        assert not problems, problems
    elif not runs:
        return
    elif "tables" in _entries(whole):
        command = ["quality", "run", example, "--period", "2026-01", "--engine", "embedded", "--json"]
        result = json.loads(_captured(main, command)[1])
        assert "error" not in result and all(each["status"] in ("passed", "failed") for each in result["rules"]), result
    else:
        status, printed = _captured(main, ["run", example])
        assert status == 0, printed


def _entries(mapping):
    return {key.value: (key, value) for key, value in mapping.value}


def _over(part, base):
    """Nodes are merged rather than values, since PyYAML reads `on` and dates otherwise than Levada does."""
    if not (isinstance(part, yaml.MappingNode) and isinstance(base, yaml.MappingNode)) or "format" in _entries(part):
        return part
    merged = _entries(base)
    for name, (key, value) in _entries(part).items():
        merged.pop(_ALTERNATIVES.get(name), None)
        merged[name] = key, _over(value, merged[name][1]) if name in merged else value
    return yaml.MappingNode(base.tag, list(merged.values()))


if __name__ == "__main__":
    follow(Path(sys.argv[1]))
