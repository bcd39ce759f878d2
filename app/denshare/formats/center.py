"""The center c0: the one document that leaves a source, and untrusted input at a target."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator
from scipy.special import ndtr

from denshare.data.columns import Column, per_column
from denshare.density import Box, Density, Floats, Part, Terms
from denshare.density.masses import as_peaks, by_pattern, from_peaks, places_among
from denshare.density.warp import unwarped, warped
from denshare.errors import InvalidInput
from denshare.formats.document import Document, Number
from denshare.formats.options import Names, Publisher
from denshare.formats.release import Asinh, Privacy, Release, warp_of
from denshare.limits import MAX_CENTER_TERMS, MAX_MAGNITUDE, MIN_SPREAD

if TYPE_CHECKING:
    from denshare.formats.limits import Limits, Side
    from denshare.target.distribution import Distribution

_PER_TERM = Field(min_length=1, max_length=MAX_CENTER_TERMS)
_NEVER_REACHED = 9  # deviations, past which a term has no mass in floating point
_FLATTEST = 1e-12  # the least eigenvalue of a term's correlation matrix that can still be factorised


class StoredKernel(Document):
    type: Literal["gaussian"] = "gaussian"
    covariances: Annotated[list[list[list[float]]], _PER_TERM]
    transforms: list[Asinh | None] | None = None


class Center(Release):
    """Gaussian terms at `points`, which are in the data's units. Covariances are in transformed units."""

    format: Literal[1] = 1
    columns: Names
    points: Annotated[list[list[Number]], _PER_TERM]
    weights: Annotated[list[Annotated[float, Field(ge=0, le=1)]], _PER_TERM]
    kernel: StoredKernel

    @classmethod
    def of(
        cls,
        part: Part,
        columns: Sequence[Column],
        privacy: Privacy,
        by: Publisher | None = None,
        masses: Sequence[Part] = (),
        **found: Any,
    ) -> Self:
        """`masses` keep their shares, and `part` has the rest. What else a fit to rows has `found` is metadata."""
        parts = [part.with_mass(1 - sum(each.terms.mass for each in masses)), *masses]
        terms = Terms.joined([as_peaks(each, part.warps) for each in parts])
        shared = [list(own) for own in Density(tuple(parts), Box.unbounded(len(columns))).masses]
        covariances = (terms.covariances + terms.covariances.mT) / 2
        return cls.made(
            columns,
            by,
            {"masses": shared if masses or found else None, **found},
            points=np.vstack([unwarped(each.warps, each.terms.means) for each in parts]).tolist(),
            weights=np.minimum(terms.weights, 1).tolist(),
            kernel=StoredKernel(covariances=covariances.tolist(), transforms=list(map(Asinh.of, part.warps))),
            privacy=privacy,
        )

    @property
    def box(self) -> Box:
        return Box.from_ends([self.column(position).bounds for position in range(len(self.columns))])

    @property
    def part(self) -> Part:
        """All of its terms under one set of warps, with each mass as a narrow peak."""
        transforms = self.kernel.transforms or [None] * len(self.columns)
        warps = tuple(map(warp_of, transforms))
        terms = Terms(np.array(self.weights), warped(warps, np.array(self.points)), np.array(self.kernel.covariances))
        return Part(warps, terms.take(terms.weights > 0).with_mass(1))

    @property
    def density(self) -> Density:
        """With its masses exact, and folded at zero in each column that has no low bound and no negative value."""
        part, box, shared = self.part, self.box, self.metadata.masses
        if self.metadata.nonnegative:
            lowest = unwarped(part.warps, part.terms.means - _NEVER_REACHED * part.terms.deviations).min(axis=0)
            is_floored = np.array(self.metadata.nonnegative) & np.isneginf(box.low) & (lowest < 0) & (box.high > 0)
            box = Box(np.where(is_floored, 0, box.low), box.high)
        if not shared or not any(shared):
            return Density((part,), box)
        patterns = by_pattern(places_among(np.array(self.points)[np.array(self.weights) > 0], shared))
        parts = (from_peaks(Part(part.warps, part.terms.take(mine)), pattern) for pattern, mine in patterns.items())
        return Density(tuple(parts), box)

    def quantiles_of(self, position: int, scores: Floats) -> Floats:
        return self.density.marginal([position]).ppf(ndtr(scores))[None]

    def interval(self, coverage: float = 0.95, confidence: float = 0.9, side: "Side | None" = None) -> "Limits":
        """The source's own limits. `distribution` answers every other question."""
        return self.distribution.interval(coverage, confidence, side)

    @property
    def distribution(self) -> "Distribution":
        from denshare.target.distribution import Distribution

        return Distribution.of_center(self)

    @model_validator(mode="after")
    def _is_a_density(self) -> Self:
        width, count = len(self.columns), len(self.weights)
        per_column(self.kernel.transforms, self.columns, "transforms")
        per_column(self.metadata.masses, self.columns, "masses")
        per_column(self.metadata.nonnegative, self.columns, "nonnegative")
        if len(self.points) != count or len(self.kernel.covariances) != count:
            raise InvalidInput("term_counts")
        if abs(sum(self.weights) - 1) > 1e-6:
            raise InvalidInput("weights_sum")
        for number, (point, covariance) in enumerate(zip(self.points, self.kernel.covariances, strict=True), start=1):
            if {len(point), len(covariance), *map(len, covariance)} != {width}:
                raise InvalidInput("term_width", term=number, width=width)
            _check_covariance(covariance, number)
        return self


def _check_covariance(rows: list[list[float]], number: int) -> None:
    covariance = np.array(rows)
    variances = np.diag(covariance)
    if variances.min() > 0:
        if variances.min() < MIN_SPREAD**2 or np.abs(covariance).max() > (10 * MAX_MAGNITUDE) ** 2:
            raise InvalidInput("term_size", term=number)
        correlation = covariance / np.sqrt(np.outer(variances, variances))
        if np.abs(correlation - correlation.T).max() < 1e-9 and np.linalg.eigvalsh(correlation)[0] > _FLATTEST:
            return
    raise InvalidInput("term_not_definite", term=number)
