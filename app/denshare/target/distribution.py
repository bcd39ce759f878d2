"""The questions that a model answers, also for some of its columns or given the values of others."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from denshare.companions.boundary import Boundary
from denshare.data.arrays import as_rows
from denshare.data.columns import positions_of
from denshare.density import Density, Floats
from denshare.density.scoring import Scorer
from denshare.errors import InvalidInput
from denshare.formats.center import Center
from denshare.formats.limits import End, Limits, Side, shares_for
from denshare.intake import as_points
from denshare.notices import Notice
from denshare.target.posterior import REFERENCE_LIMITS, Posterior
from denshare.target.reach import Reach, covered_by

T = TypeVar("T", bound=np.generic)

_USUAL_RANGE = 0.9  # by which a limit's support is judged, whatever was asked
_FEWEST_BEYOND = 0.5  # rows that are expected past a limit, the source's included


class Unusualness(NamedTuple):
    p_value: Floats
    """The share of the population at a lower density than each point."""
    top_column: list[str]
    """The column whose value is the most surprising, given the point's other values."""
    percentile: Floats | None
    """From 0 to 100. For one column only."""


class Distribution:
    """A density over named columns, with the methods of a frozen `scipy.stats` distribution and a few more.

    Points are numbers for one column, else rows (n, d). A data frame's columns are found by name.
    """

    def __init__(
        self,
        density: Density,
        columns: Sequence[str],
        posterior: Posterior,
        units: Sequence[str | None] = (),
        reach: Reach = Reach(),  # noqa: B008 (it is immutable)
    ) -> None:
        self.density, self.columns, self.units = density, list(columns), list(units) or [None] * len(columns)
        self._posterior, self._reach = posterior, reach
        self._last_boundary: dict[float, Boundary] = {}

    @staticmethod
    def of_center(center: Center) -> "Distribution":
        """The source's own population. Its ranges carry the center's sampling error and its noise."""
        width, density = len(center.columns), center.density
        units = [center.column(position).unit for position in range(width)]
        reach = Reach(center.privacy.noisy_rows or np.inf, tuple(covered_by([density])) if width > 1 else ())
        return Distribution(density, center.columns, Posterior.of_center(center), units, reach)

    def marginal(self, *columns: str) -> "Distribution":
        """The distribution of these columns alone, in this order."""
        positions = self._positions(columns, "column")
        if positions == list(range(len(self.columns))):
            return self
        return self._over(positions, self.density.marginal(positions), self._posterior.marginal(positions))

    def given(self, values: Mapping[str, float]) -> "Distribution":
        """The distribution of the other columns where these have the given values."""
        positions, point = self._positions(list(values), "given"), as_rows(list(values.values()), "given")
        if len(positions) == len(self.columns):
            raise InvalidInput("all_given", field="given")
        shares = np.empty(len(positions))
        for place, (position, value) in enumerate(zip(positions, point, strict=True)):
            marginal = self.density.marginal([position])
            if not marginal.box.contains(value):
                raise InvalidInput("given_outside_bounds", field="given", column=self.columns[position])
            self._reach.require(float(value[0]), position, self.columns[position])
            (shares[place],) = marginal.cdf(value)
        left = [position for position in range(len(self.columns)) if position not in positions]
        return self._over(left, self.density.conditional(positions, point[:, 0]), self._posterior.given(left, shares))

    def pdf(self, x: ArrayLike) -> Floats:
        """The density at each of n points, (n,)."""
        return self._at_each(x, self.density.pdf)

    def logpdf(self, x: ArrayLike) -> Floats:
        """The log of `pdf`, which stays finite far out in the tails. It is -inf outside the bounds."""
        return self._at_each(x, self.density.logpdf)

    def cdf(self, x: ArrayLike) -> Floats:
        """The share of the population at or below each value. For one column."""
        self._require_one_column()
        return self._at_each(x, lambda points: self.density.cdf(points[:, 0]))

    def ppf(self, p: ArrayLike) -> Floats:
        """The value below which each share `p` of the population lies. For one column."""
        self._require_one_column()
        shares = as_rows(p, "p")
        if shares.shape[1] > 1 or shares.min() < 0 or shares.max() > 1:
            raise InvalidInput("not_shares", field="p")
        return _shaped_as(p, self.density.ppf(shares[:, 0]))

    def interval(self, coverage: float = 0.95, confidence: float = 0.9, side: Side | None = None) -> Limits:
        """The central interval that holds `coverage` of the population. For one column.

        Each end comes with a range that holds the population's true end with probability `confidence`. With a
        `side`, only that limit is found, and all of the rest of the population lies beyond it.
        """
        self._require_one_column()
        sides = shares_for(coverage, confidence, side)
        shares = np.array(list(sides.values()))
        levels = np.vstack([shares, *(self._posterior.range_of(shares, each) for each in (confidence, _USUAL_RANGE))])
        values = self.density.ppf(np.r_[REFERENCE_LIMITS, levels.ravel()])
        usual_width, ends, notices = values[1] - values[0], {}, []
        for (name, share), found in zip(sides.items(), values[2:].reshape(len(levels), -1).T, strict=True):
            estimate, low, high, usual_low, usual_high = found
            ends[name] = End.of(estimate, low, high, self._reach.detection_limits)
            too_wide = usual_high - usual_low > usual_width > 0
            if not ends[name].censored and (too_wide or min(share, 1 - share) * self._reach.rows < _FEWEST_BEYOND):
                code = "unsupported_limit" if too_wide else "limit_beyond_data"
                notices.append(Notice.of(code, column=self.columns[0], side=name, percentile=100 * share))
        return Limits(lower=ends.get("lower"), upper=ends.get("upper"), notices=notices)

    def score(self, x: ArrayLike) -> Unusualness:
        """How unusual each point is."""
        x, names = [x] if np.isscalar(x) else x, np.array(self.columns)  # type: ignore[assignment]
        return Unusualness(
            p_value=self._at_each(x, self._scorer.p_values),
            top_column=self._at_each(x, lambda points: names[self._scorer.culprits(points)], missing="").tolist(),
            percentile=100 * self.cdf(x) if len(self.columns) == 1 else None,
        )

    def inside(self, x: ArrayLike, outliers: float = 0.05) -> NDArray[np.bool_]:
        """Whether each point lies in the region that the model knows, which leaves out a share `outliers` of it."""
        if (boundary := self._last_boundary.get(outliers)) is None:
            boundary = Boundary.of_density(self.density, outliers)
            self._last_boundary = {outliers: boundary}
        return np.atleast_1d(self._at_each(x, boundary.inside, missing=False))

    def rvs(self, size: int = 1, random_state: int | np.random.Generator | None = None) -> Floats:
        """Draws: (size,) for one column, else (size, d)."""
        if size < 0:
            raise InvalidInput("negative_size", field="size")
        draws = self.density.sample(size, np.random.default_rng(random_state))
        return draws[:, 0] if len(self.columns) == 1 else draws

    def _over(self, positions: list[int], density: Density, posterior: Posterior) -> "Distribution":
        names, units = [self.columns[at] for at in positions], [self.units[at] for at in positions]
        return Distribution(density, names, posterior, units, self._reach.marginal(positions))

    def _at_each(self, x: ArrayLike, answer: Callable[[Floats], NDArray[T]], missing: Any = np.nan) -> NDArray[T]:
        """A lone number gets a lone answer, as in scipy. A data frame's row that lacks a value gets `missing`."""
        points = as_points(x, self.columns, units=self.units)
        if isinstance(x, np.ndarray | list) or (complete := ~np.isnan(points).any(axis=1)).all():
            return _shaped_as(x, answer(points))
        found = answer(points[complete])
        answers = np.full(len(points), missing, dtype=found.dtype)
        answers[complete] = found
        return answers

    @cached_property
    def _scorer(self) -> Scorer:
        return Scorer(self.density)

    def _positions(self, columns: Sequence[str], field: str) -> list[int]:
        if not columns:
            raise InvalidInput("no_column_named", field=field)
        return positions_of(columns, self.columns, field)

    def _require_one_column(self) -> None:
        if len(self.columns) > 1:
            raise InvalidInput("needs_one_column", columns=self.columns)


def _shaped_as(question: ArrayLike, answers: NDArray[T]) -> NDArray[T]:
    return answers.squeeze()[()] if np.isscalar(question) else answers
