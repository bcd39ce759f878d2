"""A center, a planned one or a model as labelled facts, for someone who has never heard of epsilon."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from denshare.data.columns import Column
from denshare.data.groups import Groups
from denshare.formats.center import Center
from denshare.formats.options import Publisher
from denshare.formats.panel import Panel
from denshare.formats.records import ModelAnswer, Quote
from denshare.formats.requests import FitRequest
from denshare.present.digits import counted
from denshare.present.lines import healthy_parts, with_units

if TYPE_CHECKING:
    from denshare.source.plan import Plan

Fact = tuple[str, str]

_STRONG_EPSILON = 2


def of_center(center: Center | Panel) -> Iterator[Fact]:
    privacy = center.privacy
    yield "Tests", _tests([replace(center.column(at), step=None) for at in range(len(center.columns))])
    yield from _groups(center.groups)
    yield from _publisher(center.metadata)
    if signature := center.metadata.signature:
        yield "Signed by", signature.key
    if parts := " ".join(healthy_parts(center.columns, center.metadata.routine)):
        yield "Routine results", parts
    if odd := center.odd_values:
        yield "Odd values", " ".join(f"In {notice}." for notice in odd)
    if privacy.noisy_rows:
        yield "Made from", f"About {int(float(f'{privacy.noisy_rows:.3g}')):,} rows"
    yield "Privacy", _guarantee(privacy.epsilon, privacy.unit)


def of_plan(plan: "Plan", request: FitRequest, cost: Quote) -> Iterator[Fact]:
    yield "Tests", _tests(list(map(Column, plan.columns, plan.units, plan.bounds, plan.resolution)))
    yield from _groups(request.groups)
    yield from _publisher(request.metadata)
    yield "Describes", "The healthy part of routine results" if request.routine else "All of the rows, as they are"
    yield "Privacy", _guarantee(plan.epsilon, plan.unit)
    if plan.unit and not cost.unit:
        other = "person" if plan.unit == "row" else "row"
        yield "First fit", f"Every later fit of this dataset must then protect each {plan.unit}, not each {other}."


def of_cost(cost: Quote, epsilon: float) -> Iterator[Fact]:
    """Costs add up to less than their sum, so what is left is told in fits."""
    yield "Spent so far", f"{cost.spent_epsilon:.3g} of {cost.limit_epsilon:g}"
    yield "This fit", f"Epsilon {epsilon:g}, which takes the total to {cost.spent_epsilon_after:.3g}"
    if cost.releases_left:
        yield "Left afterwards", f"Room for {counted(cost.releases_left - 1, 'more fit')} like it"


def of_model(model: ModelAnswer) -> Iterator[Fact]:
    origin = model.provenance
    yield "Your data", counted(model.rows, model.input.removesuffix("s"))
    yield from _groups(model.groups)
    yield "Center", f"{origin.center_name}, version {origin.center_version}"
    yield from _publisher(origin.center_metadata)


def _tests(columns: Sequence[Column]) -> str:
    def told(column: Column) -> str:
        declared = zip(("from", "up to", "in steps of"), (*column.bounds, column.step), strict=True)
        words = [f"{word} {value:g}" for word, value in declared if value is not None]
        return " ".join([with_units([column.name], [column.unit]), *words])

    return ", ".join(map(told, columns))


def _groups(groups: Groups | None) -> Iterator[Fact]:
    if groups and groups.axes:
        levels = (
            f"a smooth curve {axis.in_words}"
            if axis.is_smooth
            else ", ".join(axis.categories or (f"{low:g} to <{high:g}" for low, high in axis.levels))
            for axis in groups.axes
        )
        yield "Groups", "; ".join(map("{}: {}".format, groups.names, levels))


def _publisher(by: Publisher) -> Iterator[Fact]:
    yield from ((label, text) for label, text in (("Issuer", by.issuer), ("Population", by.population)) if text)


def _guarantee(epsilon: float | None, unit: str | None) -> str:
    if epsilon is None:
        return "None. This is a curve that its owner chose to publish."
    factor = f"{math.exp(epsilon):,.{2 * (epsilon < 4)}f}"
    return (
        f"Protects each {unit}: adding or removing any one {unit} makes no outcome more than about {factor} times as "
        f"likely (epsilon {epsilon:g})."
        + " That is a weak guarantee." * (epsilon > _STRONG_EPSILON)
        + " A person with several rows is protected less." * (unit == "row")
    )
