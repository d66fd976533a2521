"""Text that must have a named format."""

from __future__ import annotations

from typing import Annotated

from levada.errors import located
from levada.plan.lowering import Context
from levada.plan.nodes import Item, Node
from levada.quality import formats, measures
from levada.quality.base import Check, rule
from levada.quality.row_rule import NULLS, Nulls, RowRule, is_not_true, treating_nulls
from levada.spec import Text
from levada.sql import types
from levada.sql.binding.coercion import cast
from levada.sql.expressions import Expr, literal
from levada.sql.registry import call


@rule("format")
class Format(RowRule, kw_only=True):
    """Every value has a named format, check digits and calendar included. Nulls pass, and so does an empty table."""

    format: Annotated[Text, f"One of {', '.join(formats.FORMATS)}."]
    pattern: Annotated[Text | None, "For `date` and `timestamp`, a Spark pattern such as `dd/MM/yyyy`."] = None
    nulls: Annotated[Nulls, NULLS] = "pass"

    def validate(self) -> None:
        super().validate()
        self.require_columns(1, 1)
        formats.check_name(self.format)
        if self.pattern is not None and self.format.lower() not in ("date", "timestamp"):
            raise self.refuse(f'"pattern" has no effect on the format {self.format}', "For a regex, use a regex rule.")

    def check(self, rows: Node, context: Context) -> Check:
        text = cast(self.values(rows, context)[0], types.STRING)
        added: list[Item] = []
        if self.pattern is not None:
            with located(self.pattern.location):
                parsed = context.sql.call("try_to_timestamp", [text, literal(str(self.pattern))], rows)
            matches: Expr = call("isnotnull", parsed)
        else:
            added, matches = formats.has_format(text, self.format)
            if kind := {"date": types.DATE, "timestamp": types.TIMESTAMP}.get(self.format.lower()):
                matches = call("and", matches, call("isnotnull", measures.tried_as(text, kind)))
        judged = treating_nulls(self.nulls, call("isnull", text), is_not_true(matches), added)
        message = f"<count> value(s) of {self.names[0]} are not a valid {self.pattern or self.format}"
        return self.rejecting(judged, message, self.names, [self.format])
