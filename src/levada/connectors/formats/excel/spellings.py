"""Numbers that a spreadsheet kept as text because of the way they were typed."""

from __future__ import annotations

from levada.connectors.text.spellings import Spelling
from levada.portable.quoting import backticked, spark_literal
from levada.sql import types
from levada.sql.expressions import Expr
from levada.sql.forms import native

_TYPED, _PLAIN = "０１２３４５６７８９．－\u2212\u00a0", "0123456789.-- "


class _Typed(Spelling, frozen=True):
    """The pattern matches a negative number, with its digits in one of two groups."""

    def standard(self, text: Expr) -> Expr:
        template = r"regexp_replace(trim(translate($0, $1, $2)), $3, '-\1\2')"
        return native(template, types.STRING, text, _TYPED, _PLAIN, self.pattern)

    def on_spark(self, name: str) -> str:
        plain = f"trim(translate({backticked(name)}, {spark_literal(_TYPED)}, {spark_literal(_PLAIN)}))"
        return f"regexp_replace({plain}, {spark_literal(self.pattern)}, '-$1$2')"


TYPED_NUMBERS = _Typed("numbers typed as text, such as (12.5) or 12.5-", r"^(?:\(([\d.]+)\)|([\d.]+)-)$")
