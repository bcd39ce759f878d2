"""The questions that a model answers, also for some of its columns or given the values of others."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from denshare.companions.boundary import Boundary
from denshare.data.arrays import as_rows, column_names, column_positions, picked
from denshare.density import Density, Floats
from denshare.density.scoring import Scorer
from denshare.errors import InvalidInput
from denshare.formats.options import Document
from denshare.target.precision import Precision


class End(Document):
    """One end of an interval, and the range in which the population's own end lies."""

    estimate: float
    low: float
    high: float


class Interval(Document):
    lower: End
    upper: End


class Scores(NamedTuple):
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

    def __init__(self, density: Density, columns: Sequence[str], precision: Precision) -> None:
        self.density, self.columns, self._precision = density, list(columns), precision
        self._last_boundary: dict[float, Boundary] = {}

    def marginal(self, *columns: str) -> "Distribution":
        """The distribution of these columns alone, in this order."""
        positions = self._positions(columns, "column")
        if positions == list(range(len(self.columns))):
            return self
        return Distribution(self.density.marginal(positions), [self.columns[at] for at in positions], self._precision)

    def given(self, values: Mapping[str, float]) -> "Distribution":
        """The distribution of the other columns where these have the given values."""
        positions, point = self._positions(list(values), "given"), as_rows(list(values.values()), "given")
        if len(positions) == len(self.columns):
            raise InvalidInput("given: it fixes every column; leave one to ask about")
        shares = np.empty(len(positions))
        for place, (position, value) in enumerate(zip(positions, point, strict=True)):
            marginal = self.density.marginal([position])
            if not marginal.box.contains(value):
                raise InvalidInput(f"given: the value of {self.columns[position]!r} lies outside its bounds")
            (shares[place],) = marginal.cdf(value)
        left = [name for position, name in enumerate(self.columns) if position not in positions]
        return Distribution(self.density.conditional(positions, point[:, 0]), left, self._precision.given(shares))

    def pdf(self, x: ArrayLike) -> Floats:
        """The density at each of n points, (n,)."""
        return _shaped_as(x, self.density.pdf(self.points(x)))

    def logpdf(self, x: ArrayLike) -> Floats:
        """The log of `pdf`, which stays finite far out in the tails. It is -inf outside the bounds."""
        return _shaped_as(x, self.density.logpdf(self.points(x)))

    def cdf(self, x: ArrayLike) -> Floats:
        """The share of the population at or below each value. For one column."""
        self._require_one_column("cdf")
        return _shaped_as(x, self.density.cdf(self.points(x)[:, 0]))

    def ppf(self, p: ArrayLike) -> Floats:
        """The value below which each share `p` of the population lies. For one column."""
        self._require_one_column("a quantile")
        shares = as_rows(p, "p")
        if shares.shape[1] > 1 or shares.min() < 0 or shares.max() > 1:
            raise InvalidInput("p must be a list of numbers from 0 to 1")
        return _shaped_as(p, self.density.ppf(shares[:, 0]))

    def interval(self, coverage: float = 0.95, confidence: float = 0.9) -> Interval:
        """The central interval that holds `coverage` of the population. For one column.

        Each end comes with a range that holds the population's true end with probability `confidence`.
        """
        self._require_one_column("an interval")
        for field, share in (("coverage", coverage), ("confidence", confidence)):
            if not 0 < share <= 0.999999:
                raise InvalidInput(f"{field} must be above 0 and at most 0.999999; give 0.95 for 95%")
        shares = np.array([1 - coverage, 1 + coverage]) / 2
        levels = np.vstack([shares, self._precision.range_of(shares, confidence)])
        values = self.density.ppf(levels.ravel()).reshape(levels.shape)
        lower, upper = (End(estimate=estimate, low=low, high=high) for estimate, low, high in values.T)
        return Interval(lower=lower, upper=upper)

    def score(self, x: ArrayLike) -> Scores:
        """How unusual each point is."""
        points = self.points(x)
        return Scores(
            p_value=self._scorer.p_values(points),
            top_column=[self.columns[column] for column in self._scorer.culprits(points)],
            percentile=100 * self.density.cdf(points[:, 0]) if len(self.columns) == 1 else None,
        )

    def inside(self, x: ArrayLike, outliers: float = 0.05) -> NDArray[np.bool_]:
        """Whether each point lies in the region that the model knows, which leaves out a share `outliers` of it."""
        points = self.points(x)
        if (boundary := self._last_boundary.get(outliers)) is None:
            boundary = Boundary.of_density(self.density, outliers)
            self._last_boundary = {outliers: boundary}
        return boundary.inside(points)

    def rvs(self, size: int = 1, random_state: int | np.random.Generator | None = None) -> Floats:
        """Draws: (size,) for one column, else (size, d)."""
        if size < 0:
            raise InvalidInput("size must not be negative")
        draws = self.density.sample(size, np.random.default_rng(random_state))
        return draws[:, 0] if len(self.columns) == 1 else draws

    def points(self, x: Any) -> Floats:
        """`x` as it is read by every question, (n, d). A flat list as long as the columns are many is one point."""
        width = len(self.columns)
        if width > 1 and hasattr(x, "to_frame") and all(isinstance(label, str) for label in getattr(x, "index", [0])):
            x = x.to_frame().T  # one row of a pandas data frame
        if (names := column_names(x)) and (width > 1 or len(names) > 1):
            x = picked(x, self.columns)
        points = as_rows(x)
        if len(points) == width > 1 and np.ndim(x) == 1:
            return points.T
        if points.shape[1] != width:
            raise InvalidInput(f"x has {points.shape[1]} column(s); the model has {width}: {', '.join(self.columns)}")
        return points

    @cached_property
    def _scorer(self) -> Scorer:
        return Scorer(self.density)

    def _positions(self, columns: Sequence[str], field: str) -> list[int]:
        positions = column_positions(columns, self.columns, "model")
        if not positions or len(set(positions)) < len(positions):
            raise InvalidInput(f"{field}: name one or more of the model's columns, each once")
        return positions

    def _require_one_column(self, question: str) -> None:
        if len(self.columns) > 1:
            raise InvalidInput(f"{question} is for one column; choose a column from {', '.join(self.columns)}")


def _shaped_as(question: ArrayLike, answers: Floats) -> Floats:
    """A lone number gets a lone answer, as in scipy."""
    return answers.squeeze()[()] if np.isscalar(question) else answers
