"""Answers as documents: what the routes send, the client reads and the command line prints."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel, Field

from denshare.density import Floats
from denshare.errors import InvalidInput
from denshare.target.distribution import Distribution, End


class Answer(BaseModel):
    name: str
    version: int
    columns: list[str] = Field(description="The columns that the answer is about.")


class AtPoints(Answer):
    x: list[float] | list[list[float]]


class Densities(AtPoints):
    density: list[float]
    log_density: list[float | None] = Field(description="Null where the density is truly zero.")


class Shares(AtPoints):
    cdf: list[float]


class Scores(AtPoints):
    p_value: list[float] = Field(description="The share of the population at a lower density.")
    top_column: list[str] = Field(description="The column whose value is the most surprising, given the others.")
    percentile: list[float] | None = Field(description="From 0 to 100. Null for several columns.")


class Insides(AtPoints):
    inside: list[bool] = Field(description="Whether the point lies in the region that the model knows.")


class Draws(AtPoints):
    pass


class Quantiles(Answer):
    p: list[float]
    quantile: list[float | None] = Field(description="Null for p of 0 or 1 where there is no bound.")


class CentralInterval(Answer):
    coverage: float
    confidence: float
    lower: End
    upper: End


@dataclass(frozen=True)
class Subject:
    """What a question is about: one version of a model, narrowed to some columns and given others."""

    name: str
    version: int
    distribution: Distribution

    @classmethod
    def of(
        cls, name: str, version: int, model: Distribution, columns: Sequence[str], given: Mapping[str, float]
    ) -> Self:
        if {column.casefold() for column in columns} & {column.casefold() for column in given}:
            raise InvalidInput("a column cannot be both asked about and given; drop it from `column` or from `given`")
        conditioned = model.given(given) if given else model
        return cls(name, version, conditioned.marginal(*columns) if columns else conditioned)

    def density(self, x: ArrayLike) -> Densities:
        points = self.distribution.points(x)
        logs = self.distribution.density.logpdf(points)
        return Densities(**self._at(points), density=np.exp(logs).tolist(), log_density=_finite(logs))

    def cdf(self, x: ArrayLike) -> Shares:
        shares = self.distribution.cdf(x)
        return Shares(**self._at(self.distribution.points(x)), cdf=np.ravel(shares).tolist())

    def score(self, x: ArrayLike) -> Scores:
        points = self.distribution.points(x)
        p_value, top_column, percentile = self.distribution.score(points)
        percentiles = None if percentile is None else percentile.tolist()
        return Scores(**self._at(points), p_value=p_value.tolist(), top_column=top_column, percentile=percentiles)

    def inside(self, x: ArrayLike, outliers: float = 0.05) -> Insides:
        points = self.distribution.points(x)
        return Insides(**self._at(points), inside=self.distribution.inside(points, outliers).tolist())

    def quantile(self, p: Sequence[float]) -> Quantiles:
        return Quantiles(**self._heading, p=list(p), quantile=_finite(self.distribution.ppf(p)))

    def interval(self, coverage: float, confidence: float) -> CentralInterval:
        ends = self.distribution.interval(coverage, confidence)
        return CentralInterval(**self._heading, coverage=coverage, confidence=confidence, **dict(ends))

    def sample(self, count: int, seed: int | None) -> Draws:
        return Draws(**self._heading, x=self.distribution.rvs(count, seed).tolist())

    @property
    def _heading(self) -> dict[str, Any]:
        return {"name": self.name, "version": self.version, "columns": self.distribution.columns}

    def _at(self, points: Floats) -> dict[str, Any]:
        return {**self._heading, "x": (points[:, 0] if points.shape[1] == 1 else points).tolist()}


def given_values(pairs: Iterable[str]) -> dict[str, float]:
    """
    >>> given_values(["age:50", "ratio a:b:0.5"])
    {'age': 50.0, 'ratio a:b': 0.5}
    """
    values = {}
    for pair in pairs:
        column, _, text = pair.rpartition(":")
        if column in values:
            raise InvalidInput("given: a column has two values; give it one")
        try:
            values[column] = float(text if column else "")
        except ValueError:
            raise InvalidInput("given takes COLUMN:VALUE with a number for the value, such as age:50") from None
    return values


def _finite(values: Floats) -> list[float | None]:
    return [value if math.isfinite(value) else None for value in values.tolist()]
