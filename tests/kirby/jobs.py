"""Small Kirby and Shifu documents for tests."""

import json

from levada.document.params import Bindings
from levada.document.rewrite import rewritten
from tests.pipelines import write

OUTPUT = "type = parquet, path = out, mode = overwrite, force = true"


def csv_input(text, name="in.csv", options=""):
    return f'type = csv, paths = ["{write(name, text)}"], options {{ header = true, {options} }}'


def kirby(given, steps="", output=OUTPUT):
    """`given` is an input's keys, or else CSV text. The steps start on line 5."""
    keys = given if given.startswith("type") else csv_input(given)
    return write(
        "job.conf", f"kirby {{\n  input {{ {keys} }}\n  output {{ {output} }}\n  transformations = [\n{steps}\n]\n}}"
    )


def shifu(inputs, steps, result):
    listed = "\n".join(f"{{ name = {name}, {csv_input(text, f'{name}.csv')} }}" for name, text in inputs.items())
    outputs = f"[{{ name = {result}, {OUTPUT} }}]"
    return write("job.conf", f"shifu {{\ninputs = [{listed}]\ntransformations = [{steps}]\noutputs = {outputs}\n}}")


def field(name, kind, logical=None, **more):
    return {"name": name, "type": kind, **({"logicalFormat": logical} if logical else {}), **more}


def schema(*fields, name="t.schema"):
    return f'schema.path = "{write(name, json.dumps({"name": "t", "fields": fields}, indent=1))}"'


def in_syntax(path, syntax, params=None):
    """The document itself for `conf`, and otherwise its rewriting."""
    return path if syntax == "conf" else write(f"native.{syntax}", rewritten(path, Bindings(params or {}), syntax))
