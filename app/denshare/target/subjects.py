"""What a question can be put to: a model or a center, of some columns together or of a panel."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from denshare.data.columns import Column
from denshare.data.groups import Groups
from denshare.density import Floats
from denshare.errors import InvalidInput
from denshare.formats.limits import CellLimits, Side
from denshare.notices import Notice
from denshare.target.distribution import Distribution

Given = Mapping[str, float | str]


class Subject(Protocol):
    @property
    def described(self) -> list[Column]: ...
    @property
    def groups(self) -> Groups | None: ...
    @property
    def notices(self) -> list[Notice]: ...

    def narrowed(self, columns: Sequence[str], given: Given) -> Distribution: ...

    def intervals(
        self,
        coverage: float,
        confidence: float,
        side: Side | None,
        columns: Sequence[str],
        given: Given,
        merged: bool | None = None,
    ) -> list[CellLimits]: ...

    def quantiles(self, column: str, shares: Floats) -> Floats:
        """(groups, shares), with NaN for a group that has no law."""


def law_of(model: Subject, column: str, group: int) -> Distribution:
    """Of one column in the group with that number. A model with no groups has only 0."""
    return model.narrowed([column], model.groups.given_for(group) if model.groups else {})


def notices_on(column: str, notices: Sequence[Notice]) -> list[Notice]:
    """Those of a model's that bear on one column's limits, as opposed to some rows or all columns."""
    return [own for own in notices if not own.rows and column in (own.column, *own.values.get("columns", ()))]


@dataclass(frozen=True, eq=False)
class Joint:
    """One density over all of its columns."""

    whole: Distribution
    described: list[Column]
    notices: list[Notice]
    rows: int
    groups = None

    def narrowed(self, columns: Sequence[str], given: Given) -> Distribution:
        numbers = {name: value for name, value in given.items() if not isinstance(value, str)}
        if len(numbers) < len(given):
            raise InvalidInput("bad_given", field="given")
        return (self.whole.given(numbers) if given else self.whole).marginal(*columns)

    def quantiles(self, column: str, shares: Floats) -> Floats:
        return self.whole.marginal(column).ppf(shares)[None]

    def intervals(
        self,
        coverage: float,
        confidence: float,
        side: Side | None,
        columns: Sequence[str],
        given: Given,
        merged: bool | None = None,
    ) -> list[CellLimits]:
        about, known = self.narrowed(columns, given), {column.name: column for column in self.described}
        found = {name: about.marginal(name).interval(coverage, confidence, side) for name in about.columns}
        return [
            CellLimits(
                lower=limits.lower,
                upper=limits.upper,
                notices=limits.notices + notices_on(name, self.notices),
                column=name,
                unit=known[name].unit,
                resolution=known[name].step,
                group=dict(given),
                rows=self.rows,
            )
            for name, limits in found.items()
        ]
