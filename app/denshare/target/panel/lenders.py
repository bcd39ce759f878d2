"""Several panels as one: all of their columns, each with the laws of every panel that has it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import softmax

from denshare.data.columns import Column, conversions, matches_of
from denshare.data.groups import Groups, category_key
from denshare.density import Floats
from denshare.errors import InvalidInput
from denshare.formats.panel import Panel, all_columns
from denshare.target import priors
from denshare.target.estimate import Estimate
from denshare.target.panel.column import ColumnLaws


@dataclass(frozen=True, eq=False)
class Lenders:
    """The first panel that has a column gives its name, unit and bounds."""

    panels: Sequence[Panel]

    def __post_init__(self) -> None:
        if any(not _are_alike(panel.groups, self.panels[0].groups) for panel in self.panels[1:]):
            raise InvalidInput("panels_differ_in_groups", field="centers")

    @cached_property
    def columns(self) -> list[str]:
        return all_columns(self.panels)

    def holders(self, position: int) -> dict[int, int]:
        """For each panel that has a column, where it has it."""
        name = self.columns[position]
        found = {at: matches_of(name, panel.columns) for at, panel in enumerate(self.panels)}
        return {at: own[0] for at, own in found.items() if own}

    def column(self, position: int) -> Column:
        at, place = next(iter(self.holders(position).items()))
        return self.panels[at].column(place)

    def laws(self, position: int) -> dict[int, ColumnLaws]:
        """By panel, in one unit and for the same groups. A group that one of them withheld is lent by another."""
        column, found = self.column(position), {}
        for at, place in self.holders(position).items():
            if (own := ColumnLaws.of(self.panels[at], place)).places:
                [factor] = conversions([own.column], [column], None)
                found[at] = replace(own, column=column, estimate=own.estimate.scaled(factor))
        groups = sorted({group for own in found.values() for group in own.places})
        return {at: _filled(own, list(found.values()), groups) for at, own in found.items()}


def chances_of(evidence: Floats) -> Floats:
    """Of each panel in each column, by the other columns' log `evidence`. That is NaN where a panel lacks one."""
    leads = np.nan_to_num(evidence - np.nanmean(evidence, axis=1, keepdims=True)).clip(*priors.MOST_LEADS)
    return np.asarray(
        softmax(np.where(np.isnan(evidence), -np.inf, priors.ALIKE * (leads.sum(axis=0) - leads)), axis=1)
    )


def _filled(laws: ColumnLaws, others: Sequence[ColumnLaws], groups: list[int]) -> ColumnLaws:
    if len(laws.places) == len(groups):
        return laws
    lent = [next((own.estimate, own.places[at]) for own in [laws, *others] if at in own.places) for at in groups]
    quantiles, scores = [own.quantiles[at] for own, at in lent], [own.scores[at] for own, at in lent]
    estimate = Estimate(quantiles, scores, laws.estimate.warp, np.array([own.standard_errors[at] for own, at in lent]))
    return replace(laws, places={group: at for at, group in enumerate(groups)}, estimate=estimate)


def _are_alike(one: Groups, other: Groups) -> bool:
    return len(one.axes) == len(other.axes) and all(
        matches_of(own.name, [its.name])
        and (own.edges, own.unit, *map(category_key, own.categories))
        == (its.edges, its.unit, *map(category_key, its.categories))
        for own, its in zip(one.axes, other.axes, strict=True)
    )
