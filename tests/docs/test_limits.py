"""Each figure on the page of limits is that of a constant in the source."""

import pkgutil
import re

from tests.docs.pages import ROOT

CONSTANTS = {
    "A document file": "document.tree:MAX_BYTES",
    "Levels of nesting in a document": "document.tree:MAX_DEPTH",
    "Values in a document": "document.tree:MAX_VALUES",
    "Includes within includes": "document.includes:MAX_NESTING",
    "Includes in all": "document.includes:MAX_INCLUDES",
    "HOCON substitutions": "document.hocon_syntax:_MAX_REFERENCE_CHAIN",
    "Problems reported": "document.reader:MAX_PROBLEMS",
    "Values in a `rows` source": "connectors.memory.generated:MAX_VALUES",
    "Values in a table of a pipeline test": "runner.pipeline_tests.literals:MAX_VALUES",
    "Parentheses": "sql.syntax.lexer:MAX_NESTING",
    "Levels of an expression": "sql.syntax.parse:MAX_DEPTH",
    "Keys of a `CUBE`": "plan.query.grouping:_MAX_CUBE_KEYS",
    "Brackets within brackets": "sql.functions.regex._syntax:_MAX_DEPTH",
    "Different anchors": "sql.functions.regex._annotation:_MAX_ASSERTIONS",
    "Characters in a `char(n)`": "steps.records:_LONGEST_CHAR",
    "Values that a `pivot` finds": "steps.group:MAX_PIVOT_VALUES",
    "Rows that tie": "runner.planning.incremental:MAX_TIED_ROWS",
    "Columns in a CSV file": "connectors.formats.csv.table:MAX_COLUMNS",
    "Characters in one CSV": "connectors.text.records:MAX_RECORD_CHARACTERS",
    "`skipFooter`": "connectors.text.table:MOST_FOOTER_LINES",
    "Characters in a fixed-width line": "connectors.formats.fixed:MAX_LINE_CHARACTERS",
    "Bytes in the name": "engines.embedded.writing:_MAX_NAME_BYTES",
    "Bytes in a partition's value": "engines.embedded.writing:_LONGEST_PACKED",
    "Levels in an XML row": "connectors.formats.xml.shapes:MOST_DEPTH",
    "Repeated levels": "connectors.formats.xml.table:_MOST_NESTED_ARRAYS",
    "Distinct fields": "connectors.formats.xml.shapes:MOST_PATHS",
    "A block of an Avro file": "portable.formats.avro_container:AVRO_MAX_BLOCK_BYTES",
    "Fields in an Avro schema": "portable.formats.avro_reading:AVRO_MAX_FIELDS",
    "Bytes in a file": "connectors.formats.binary:MOST_BYTES",
    "An Excel workbook": "portable.formats.workbooks:MOST_UNPACKED_BYTES",
    "How many times its size a workbook": "portable.formats.workbooks:MOST_PACKING",
    "Cells in the rectangle": "portable.formats.workbooks:MOST_SHEET_CELLS",
    "Rows in a sheet": "portable.formats.workbooks:SHEET_ROWS",
    "Columns in a sheet": "portable.formats.workbooks:SHEET_COLUMNS",
    "Characters in a cell": "portable.formats.workbook_writing:MOST_CELL_CHARACTERS",
    "Tasks in a document": "runner.workflows.loading:MAX_TASKS",
    "Rounds of a loop": "runner.workflows.nesting:MAX_ROUNDS",
    "Workflows within workflows": "runner.workflows.context:MAX_NESTING",
    "`max_parallel`": "runner.workflows.model:MAX_PARALLEL",
    "A command's output": "runner.workflows.processes:MAX_OUTPUT",
    "Values in a level column": "runner.quality.queries:MOST_LEVELS",
    "A script file": "quality.scripts.source_text:_LARGEST_BYTES",
    "Seconds in a script's": "quality.scripts.rules:_LONGEST_SECONDS",
    "Periods of each plan": "runner.quality.report.facts:MOST_PERIODS",
    "`--rows` of the HTML report": "cli.flags.quality.report:_MOST_ROWS",
    "One job or archive member": "migrate.readers.limits:MAX_JOB_BYTES",
    "Members of an archive": "migrate.readers.limits:MAX_MEMBERS",
    "Archives within archives": "migrate.readers.limits:MAX_ARCHIVE_DEPTH",
    "How many times its size an archive": "migrate.readers.limits:MAX_EXPANSION",
    "Settings within settings": "migrate.readers.limits:MAX_DEPTH",
    "Containers within containers": "migrate.translation.containers:DEEPEST",
    "Stages in a job's containers": "migrate.translation.containers:MOST_STAGES",
    "Characters in an expression": "migrate.expressions.syntax:MAX_LENGTH",
    "Levels of nesting in one": "migrate.expressions.syntax:MAX_DEPTH",
    "Operators in a sum": "migrate.expressions.compiler:MAX_TERMS",
    "Operators in a Cloud Pak": "migrate.sequences.cel:_MAX_OPERATORS",
    "Routines that call routines": "migrate.expressions.routines:MAX_NESTING",
    "Calls of routines": "migrate.expressions.routines:MAX_CALLS",
    "Rounds of a Transformer's loop": "migrate.transformer.loop:MAX_ITERATIONS",
    "Characters of SQL": "migrate.databases.syntax:MAX_PARSED",
    "`--rows` of `levada verify`": "migrate.verify:MOST_ROWS",
    "Characters in an answer": "migrate.agents.guards:MOST_CHARACTERS",
    "Steps in an answer": "migrate.agents.guards:MOST_STEPS",
    "Characters in a gap": "migrate.agents.context:MOST_CHARACTERS",
    "A request's body, locally": "migrate.service.limits:LOCAL_BODY_BYTES",
    "A request's body, on AWS": "migrate.service.limits:AWS_BODY_BYTES",
    "An upload": "migrate.service.limits:UPLOAD_BYTES",
    "The client's zip": "migrate.service.limits:UNPACKED_BYTES",
    "The SQL and schema files": "migrate.service.limits:BESIDE_BYTES",
    "Jobs in one conversion": "migrate.service.limits:JOBS",
    "A file that is edited": "studio.files:MOST_BYTES",
    "Files of each kind": "studio.listing:MOST_FILES",
    "Names that are looked at": "studio.listing:_MOST_SEEN",
    "Characters in a document and a request": "studio.assistant:MOST_CHARACTERS",
}
IN_THE_AWS_TEMPLATE = {
    "Seconds for one task": r"(?s)\n  Worker:.*? Timeout: (\d+)",
    "Requests a second": r"ThrottlingRateLimit: (\d+)",
    "Requests in a burst": r"ThrottlingBurstLimit: (\d+)",
}
UNITS = {"": 1, "MB": 2**20, "GB": 2**30}


def test_every_stated_limit_is_the_sources():
    template = (ROOT / "src/levada/migrate/service/aws/template.yaml").read_text(encoding="utf-8")
    held = {start: pkgutil.resolve_name(f"levada.{name}") for start, name in CONSTANTS.items()}
    held |= {start: int(re.search(pattern, template)[1]) for start, pattern in IN_THE_AWS_TEMPLATE.items()}
    page = (ROOT / "docs/limits.md").read_text(encoding="utf-8")
    stated = {
        next((start for start in held if what.startswith(start)), what): int(number.replace(",", "")) * UNITS[unit]
        for what, number, unit in re.findall(r"^\| ([^|]+) \| ([\d,]+) ?(MB|GB|) \|$", page, re.MULTILINE)
    }
    assert stated == held
