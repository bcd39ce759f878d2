"""A panel's laws as something to ask: each cell as a distribution, the table of limits, and flags for rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from denshare.data.columns import Ends, positions_of
from denshare.data.groups import Group, group_in_words
from denshare.density import Floats
from denshare.errors import InvalidInput
from denshare.formats.limits import CellLimits, Limits, Side, shares_for
from denshare.formats.model import StoredPanelModel
from denshare.formats.options import TargetData
from denshare.formats.panel import Panel
from denshare.notices import Notice
from denshare.target.adapted import Adapted
from denshare.target.distribution import Distribution
from denshare.target.flags import Flags, flags_by
from denshare.target.panel.column import ColumnLaws
from denshare.target.panel.curve import Curve
from denshare.target.panel.partition import partition, shares_beyond
from denshare.target.posterior import Posterior
from denshare.target.subjects import Given, notices_on


class CellDistribution(Distribution):
    """Its shares and limits come straight from the curve, so they are those of the table."""

    def __init__(self, laws: ColumnLaws, place: int) -> None:
        super().__init__(laws.density(place), [laws.column.name], Posterior(np.empty(0)), [laws.column.unit])
        self._laws, self._place = laws, place

    def cdf(self, x: ArrayLike) -> Floats:
        return self._at_each(x, lambda points: self._laws.shares_below(points[:, 0], self._place))

    def ppf(self, p: ArrayLike) -> Floats:
        from_terms = super().ppf(p)  # for its checks, and its ends at 0 and 1
        shares = np.ravel(p).astype(float)
        values = self._laws.values_at(ndtri(shares))[self._place].reshape(np.shape(from_terms))
        return np.where((shares % 1 == 0).reshape(values.shape), from_terms, values)[()]

    def interval(self, coverage: float = 0.95, confidence: float = 0.9, side: Side | None = None) -> Limits:
        shares = shares_for(coverage, confidence, side)
        ends = {name: self._laws.ends(share, confidence)[self._place] for name, share in shares.items()}
        return Limits(lower=ends.get("lower"), upper=ends.get("upper"))


class PanelLaws:
    """A law for each column in each group."""

    def __init__(self, panel: Panel, detection_limits: Sequence[Ends], notices: Sequence[Notice]) -> None:
        self.laws = [ColumnLaws.of(panel, at, limits) for at, limits in enumerate(detection_limits)]
        self.columns, self.groups, self.notices = list(panel.columns), panel.groups, list(notices)
        self.described = [laws.column for laws in self.laws]
        self._curves, self._partitions = dict[str, Curve](), dict[int, list[Group]]()

    @staticmethod
    def of_panel(panel: Panel) -> "PanelLaws":
        return PanelLaws(panel, [(None, None)] * len(panel.columns), panel.notices)

    def cell(self, column: str, **group: str | float) -> Distribution:
        """For example `cell("alt", sex="F", age=34)`."""
        return self.narrowed([column], group)

    def narrowed(self, columns: Sequence[str], given: Given) -> Distribution:
        if len(columns := columns or self.columns) > 1:
            raise InvalidInput("needs_one_cell", field="column", columns=list(columns)[:8])
        laws, group = self.laws[positions_of(columns, self.columns, "column")[0]], self.groups.number_of(given)
        if group not in laws.places:
            raise InvalidInput(
                "cell_withheld", column=laws.column.name, group=group_in_words(self.groups.listed[group])
            )
        if (age := self.groups.age_among(given)) is not None:
            laws = self._at_age(self.columns.index(laws.column.name), group, age)
        return CellDistribution(laws, laws.places[group])

    def intervals(
        self,
        coverage: float = 0.95,
        confidence: float = 0.9,
        side: Side | None = None,
        columns: Sequence[str] = (),
        given: Given | None = None,
        merged: bool | None = None,
    ) -> list[CellLimits]:
        """A line for each column and group, or for those that `columns` and `given` pick.

        With `merged`, each column has its fewest lines. So it has for a smooth age, unless one exact age is given.
        """
        shares, groups, lines = shares_for(coverage, confidence, side), self.groups, []
        picked, age = groups.matching(given or {}), None if merged else groups.age_among(given or {})
        for at in positions_of(columns or self.columns, self.columns, "column"):
            laws = self.laws[at]
            if age is not None and groups.smooth:
                for group in picked:
                    levels, own = groups.listed[group] | {groups.smooth.name: age}, self._at_age(at, group, age)
                    lines += self._lines(own, [(levels, [group])], shares, confidence)
            elif merged or (merged is None and groups.smooth):
                found = ((levels, groups.within(levels)) for levels in self._partition(at))
                lines += self._lines(laws, [own for own in found if set(own[1]) & set(picked)], shares, confidence)
            else:
                lines += self._lines(laws, [(groups.listed[group], [group]) for group in picked], shares, confidence)
        return lines

    def _lines(
        self,
        laws: ColumnLaws,
        wanted: Sequence[tuple[Mapping[str, Any], list[int]]],
        shares: dict[str, float],
        confidence: float,
    ) -> list[CellLimits]:
        """For the levels of each line, and the groups in it."""
        members = [[laws.places[group] for group in own if group in laws.places] for _, own in wanted]
        released, told = list(filter(None, members)), notices_on(laws.column.name, self.notices)
        ends = {name: iter(laws.ends(share, confidence, released)) for name, share in shares.items() if released}
        return [
            CellLimits(
                column=laws.column.name,
                unit=laws.column.unit,
                resolution=laws.column.step,
                group=dict(levels),
                rows=(rows := sum(laws.rows[place] for place in places)),
                carried_over=bool(places and not rows),
                withheld=not places,
                lower=next(ends["lower"]) if places and "lower" in ends else None,
                upper=next(ends["upper"]) if places and "upper" in ends else None,
                beyond=shares_beyond(laws, places) if len(places) > 1 else None,
                notices=told,
            )
            for (levels, _), places in zip(wanted, members, strict=True)
        ]

    def _at_age(self, position: int, group: int, age: float) -> ColumnLaws:
        """With that group alone."""
        laws = self.laws[position]
        if group not in laws.places:
            return laws
        estimate = self.curve(self.columns[position]).estimate_at(group, age)
        return replace(laws, places={group: 0}, estimate=estimate, rows=[laws.rows[laws.places[group]]])

    def curve(self, column: str) -> Curve:
        if column not in self._curves:
            self._curves[column] = Curve.of(self.laws[self.columns.index(column)], self.groups)
        return self._curves[column]

    def _partition(self, position: int) -> list[Group]:
        if position not in self._partitions:
            self._partitions[position] = partition(self.laws[position], self.groups)
        return self._partitions[position]

    def quantiles(self, column: str, shares: Floats) -> Floats:
        laws = self.laws[positions_of([column], self.columns, "column")[0]]
        values = np.full((len(self.groups), len(shares)), np.nan)
        if laws.places:
            values[list(laws.places)] = laws.values_at(ndtri(shares))[list(laws.places.values())]
        return values

    def flags(self, x: Any, **options: Any) -> Flags:
        """For each column that the rows `x` have, each row's flag by its own group's 95% interval."""
        return flags_by(self, TargetData.checked({"x": x, **options}))

    def tails(self, column: str, group: int, low: Floats, high: Floats) -> Floats:
        """The share of a group beyond each result from `low` to `high`, on its nearer side."""
        laws = self.laws[self.columns.index(column)]
        if (place := laws.places.get(group)) is None:
            return np.full(len(low), np.nan)
        half = (laws.column.step or 0) / 2
        above = 1 - laws.shares_below(np.nextafter(low - half, -np.inf), place)
        return np.minimum(laws.shares_below(high + half, place), above)


class PanelModel(PanelLaws, Adapted[StoredPanelModel]):
    """The target's own panel, and the report on how it was made. It is not private."""

    _format = StoredPanelModel

    def __init__(self, stored: StoredPanelModel) -> None:
        super().__init__(stored.panel, stored.detection_limits, stored.report.notices)
        Adapted.__init__(self, stored)
        self.centers = [stored.center, *stored.other_centers] if stored.center else []

    @property
    def subject(self) -> PanelLaws:
        return self
