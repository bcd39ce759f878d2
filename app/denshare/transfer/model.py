"""An adapted density with its report: what a target serves and stores."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import ValidationError

from denshare.density import Box, Density, Floats, Part, Terms, Warp
from denshare.errors import InvalidInput
from denshare.transfer.inputs import as_rows, column_names, column_positions
from denshare.transfer.options import Bounds, Document
from denshare.transfer.report import Report


class _StoredPart(Document):
    warps: list[Warp]
    weights: list[float]
    means: list[list[float]]
    covariances: list[list[list[float]]]


class _StoredModel(Document):
    model_format: Literal[1]
    bounds: Bounds
    parts: list[_StoredPart]
    report: Report


@dataclass(frozen=True, eq=False)
class Model:
    """The target's density, with the methods of a frozen `scipy.stats` distribution.

    It holds the target's own rows, so it is not private.
    """

    density: Density
    report: Report

    @property
    def columns(self) -> list[str]:
        return self.report.columns

    def pdf(self, x: ArrayLike) -> Floats:
        """The density at each of n points: numbers for one column, else rows (n, d). Returns (n,)."""
        return np.exp(self.logpdf(x))

    def logpdf(self, x: ArrayLike) -> Floats:
        """The log of `pdf`, which stays finite far out in the tails. It is -inf outside the bounds."""
        return _shaped_as(x, self.density.logpdf(self._points(x)))

    def cdf(self, x: ArrayLike) -> Floats:
        """The share of the population at or below each value. For one column."""
        self._require_one_column("cdf")
        return _shaped_as(x, self.density.cdf(self._points(x)[:, 0]))

    def ppf(self, p: ArrayLike) -> Floats:
        """The value below which each share `p` of the population lies. For one column."""
        self._require_one_column("ppf")
        shares = as_rows(p, "p")
        if shares.shape[1] > 1 or shares.min() < 0 or shares.max() > 1:
            raise InvalidInput("p must be a list of numbers from 0 to 1")
        return _shaped_as(p, self.density.ppf(shares[:, 0]))

    def rvs(self, size: int = 1, random_state: int | np.random.Generator | None = None) -> Floats:
        """Draws: (size,) for one column, else (size, d)."""
        if size < 0:
            raise InvalidInput("size must not be negative")
        draws = self.density.sample(size, np.random.default_rng(random_state))
        return draws[:, 0] if self.density.width == 1 else draws

    def to_json(self) -> str:
        parts = [
            _StoredPart(
                warps=list(part.warps),
                weights=part.terms.weights.tolist(),
                means=part.terms.means.tolist(),
                covariances=part.terms.covariances.tolist(),
            )
            for part in self.density.parts
        ]
        stored = _StoredModel(model_format=1, bounds=self.density.box.ends(), parts=parts, report=self.report)
        return stored.model_dump_json()

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        try:
            stored = _StoredModel.model_validate_json(text)
        except ValidationError as error:
            raise InvalidInput.from_validation(error, within="model") from None
        parts = [
            Part(tuple(part.warps), Terms(np.array(part.weights), np.array(part.means), np.array(part.covariances)))
            for part in stored.parts
        ]
        return cls(Density(tuple(parts), Box.from_ends(stored.bounds)), stored.report)

    def _points(self, x: Any) -> Floats:
        points, width = as_rows(x), self.density.width
        if np.ndim(x) == 1 and len(points) == width:
            return points.T
        if points.shape[1] != width:
            raise InvalidInput(f"x has {points.shape[1]} column(s); the model has {width}: {', '.join(self.columns)}")
        if width > 1 and (names := column_names(x)):
            return points[:, column_positions(self.columns, names, "data frame")]
        return points

    def _require_one_column(self, question: str) -> None:
        if self.density.width > 1:
            raise InvalidInput(f"{question} needs a model of one column; this one has {self.density.width}")


def _shaped_as(question: ArrayLike, answers: Floats) -> Floats:
    """A lone number gets a lone answer, as in scipy."""
    return answers.squeeze()[()] if np.isscalar(question) else answers
