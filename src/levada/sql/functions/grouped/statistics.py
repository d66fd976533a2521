"""Variances, moments, correlation and regression."""

from __future__ import annotations

from levada.errors import UnsupportedError
from levada.sql.binding.coercion import expect, expect_number
from levada.sql.expressions import Expr, Modifiers
from levada.sql.forms import aggregate, is_present, lambda_of, let, native, when
from levada.sql.functions.grouped.aggregates import count
from levada.sql.functions.grouped.sums import average
from levada.sql.registry import function
from levada.sql.types import BIGINT, BOOLEAN, DOUBLE, ArrayType, DataType

# Each name's DuckDB covariance. Unlike DuckDB's variances, these give NaN for NaN or infinity, as Spark does.
_VARIANCES = {"variance": "covar_samp", "var_samp": "covar_samp", "var_pop": "covar_pop"}
_DEVIATIONS = {"std": "covar_samp", "stddev": "covar_samp", "stddev_samp": "covar_samp", "stddev_pop": "covar_pop"}

# Over the count ($0), the second central moment ($1) and a higher one ($2), both as sums.
_SHAPES = {"skewness": (3, "sqrt($0) * $2 / sqrt($1 * $1 * $1)"), "kurtosis": (4, "$0 * $2 / ($1 * $1) - 3.0")}

# Over the count, the means, and the variances and covariance, of the pairs without a null.
_PAIR_FORMS = {
    "corr": "CASE WHEN {count} > 1 THEN {xy} / nullif(sqrt({xx} * {yy}), 0) END",
    "regr_sxx": "{xx} * {count}",
    "regr_syy": "{yy} * {count}",
    "regr_sxy": "{xy} * {count}",
    "regr_slope": "{xy} / nullif({xx}, 0)",
    "regr_intercept": "{y} - {xy} / nullif({xx}, 0) * {x}",
    "regr_r2": "CASE WHEN {xx} = 0 THEN NULL WHEN {yy} = 0 THEN 1 ELSE {xy} * {xy} / ({xx} * {yy}) END",
}


def _define_spread(name: str, form: str) -> None:
    @function(name, kind="aggregate")
    def spread(value: Expr) -> Expr:
        value = expect(value, DOUBLE)
        variance = aggregate(form, DOUBLE, value, value)
        return native("sqrt($0)", DOUBLE, variance) if name in _DEVIATIONS else variance


def _define_shape(name: str, power: int, template: str) -> None:
    def of_list(values: Expr) -> Expr:
        def around(mean: Expr) -> Expr:
            def moment(order: int) -> Expr:
                term = lambda_of(lambda each: native(f"pow($0 - $1, {order})", DOUBLE, each, mean), DOUBLE)
                return native("list_sum(list_transform($0, $1))", DOUBLE, values, term)

            return native(template, DOUBLE, native("len($0)", BIGINT, values), moment(2), moment(power))

        varies = native("list_min($0) <> list_max($0) OR NOT isfinite($0[1])", BOOLEAN, values)
        return when(varies, let(native("list_avg($0)", DOUBLE, values), around))

    # DuckDB's own forms sum raw powers, which loses every digit when the mean is large.
    @function(name, kind="aggregate")
    def shape(value: Expr) -> Expr:
        value = expect(value, DOUBLE)
        return let(aggregate("list", ArrayType(DOUBLE), value, where=is_present(value)), of_list)


def _pair(y: Expr, x: Expr, modifiers: Modifiers, kind: DataType | None = DOUBLE) -> tuple[Expr, Expr]:
    """The two values, each null where the other is."""
    if modifiers.distinct:
        raise UnsupportedError("the embedded engine has no DISTINCT in a correlation or regression")
    y, x = (expect(each, kind) if kind else expect_number(each) for each in (y, x))
    return when(is_present(x), y), when(is_present(y), x)


def _define_pair(name: str, template: str) -> None:
    @function(name, kind="aggregate")
    def of_pairs(y: Expr, x: Expr, *, modifiers: Modifiers) -> Expr:
        y, x = _pair(y, x, modifiers)
        parts = {
            "count": aggregate("count", BIGINT, y),
            "x": aggregate("avg", DOUBLE, x),
            "y": aggregate("avg", DOUBLE, y),
            "xx": aggregate("covar_pop", DOUBLE, x, x),
            "yy": aggregate("covar_pop", DOUBLE, y, y),
            "xy": aggregate("covar_pop", DOUBLE, y, x),
        }
        return native(template.format(**{part: f"${at}" for at, part in enumerate(parts)}), DOUBLE, *parts.values())


def _define_covariance(name: str) -> None:
    @function(name, kind="aggregate")
    def covariance(y: Expr, x: Expr) -> Expr:
        return aggregate(name, DOUBLE, expect(y, DOUBLE), expect(x, DOUBLE))


@function("regr_count", kind="aggregate")
def regr_count(y: Expr, x: Expr) -> Expr:
    return count(expect_number(y), expect_number(x))


def _define_mean(name: str, side: int) -> None:
    @function(name, kind="aggregate")
    def mean(y: Expr, x: Expr, *, modifiers: Modifiers) -> Expr:
        return average(_pair(y, x, modifiers, kind=None)[side])


_define_covariance("covar_pop")
_define_covariance("covar_samp")
_define_mean("regr_avgy", 0)
_define_mean("regr_avgx", 1)
for _name, _form in (_VARIANCES | _DEVIATIONS).items():
    _define_spread(_name, _form)
for _name, (_power, _form) in _SHAPES.items():
    _define_shape(_name, _power, _form)
for _name, _form in _PAIR_FORMS.items():
    _define_pair(_name, _form)
