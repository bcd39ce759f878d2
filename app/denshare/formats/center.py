"""The center c0: the one document that leaves a source, and untrusted input at a target."""

import hashlib
import json
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import AwareDatetime, ConfigDict, Field, field_validator, model_validator
from pydantic_core import to_json

from denshare import saving
from denshare.data.columns import Column, per_column
from denshare.density import Box, Density, Part, Terms, Warp
from denshare.density.masses import as_peaks, by_pattern, from_peaks, places_among
from denshare.density.warp import unwarped, warped
from denshare.errors import InvalidInput
from denshare.formats.document import Document, Label, Number, Positive
from denshare.formats.options import ONE_PER_COLUMN, Ends, Names, PrivacyUnit, Publisher, Unit
from denshare.limits import MAX_CENTER_TERMS, MAX_MAGNITUDE, MIN_SPREAD

_PER_TERM = Field(min_length=1, max_length=MAX_CENTER_TERMS)
_ONLY_IN_MODELS = {"model_format", "center_id"}  # a saved model, and the description of one
_IF_KNOWN = Field(exclude_if=lambda value: value is None)  # so that an older center is written as it was read
_NEVER_REACHED = 9  # deviations, past which a term has no mass in floating point
_FLATTEST = 1e-12  # the least eigenvalue of a term's correlation matrix that can still be factorised


class Asinh(Document):
    """A column's terms live on u = origin + scale * asinh((x - origin) / scale)."""

    type: Literal["asinh"] = "asinh"
    origin: Number
    scale: Positive


class StoredKernel(Document):
    type: Literal["gaussian"] = "gaussian"
    covariances: Annotated[list[list[list[float]]], _PER_TERM]
    transforms: list[Asinh | None] | None = None


class Privacy(Document):
    """The guarantee that a center carries. A published curve carries none."""

    mechanism: Literal["discrete_gaussian", "none"]
    epsilon: Annotated[float, Field(gt=0)] | None = None
    delta: Annotated[float, Field(gt=0, lt=1)] | None = None
    unit: PrivacyUnit | None = None
    max_rows_per_person: Annotated[int, Field(ge=1)] | None = None
    noisy_rows: Annotated[int, Field(ge=1, le=10**15)] | None = None


class Metadata(Publisher):
    """What is published beside a center's terms. A reader that ignores it still has a sound density."""

    model_config = ConfigDict(extra="ignore")  # a later release may publish more

    units: Annotated[list[Unit], ONE_PER_COLUMN] | None = None
    masses: Annotated[list[Annotated[list[Number], Field(max_length=MAX_CENTER_TERMS)]] | None, _IF_KNOWN] = None
    """For each column, the values that many rows share. A term whose point has such a value is a mass there."""
    nonnegative: Annotated[list[bool] | None, _IF_KNOWN] = None
    """For each column, whether the noisy tallies showed no negative value."""


class Center(Document):
    """Gaussian terms at `points`, which are in the data's units. Covariances are in transformed units."""

    format: Literal[1] = 1
    id: Label
    name: Label = "default"
    version: Annotated[int, Field(ge=1)] = 1
    created_at: AwareDatetime
    columns: Names
    bounds: Annotated[list[Ends], ONE_PER_COLUMN] | None = None
    resolution: Annotated[list[Positive | None], ONE_PER_COLUMN] | None = None
    points: Annotated[list[list[Number]], _PER_TERM]
    weights: Annotated[list[Annotated[float, Field(ge=0, le=1)]], _PER_TERM]
    kernel: StoredKernel
    privacy: Privacy
    metadata: Metadata = Metadata()

    @classmethod
    def of(
        cls,
        part: Part,
        columns: Sequence[Column],
        privacy: Privacy,
        by: Publisher | None = None,
        masses: Sequence[Part] = (),
        nonnegative: list[bool] | None = None,
    ) -> Self:
        """`masses` keep their shares, and `part` has the rest. A fit to rows gives them, with `nonnegative`."""
        parts = [part.with_mass(1 - sum(each.terms.mass for each in masses)), *masses]
        terms = Terms.joined([as_peaks(each, part.warps) for each in parts])
        shared = [list(own) for own in Density(tuple(parts), Box.unbounded(len(columns))).masses]
        transforms = [
            None if warp.scale is None else Asinh(origin=warp.origin, scale=warp.scale) for warp in part.warps
        ]
        covariances = (terms.covariances + terms.covariances.mT) / 2
        bounds, steps = [column.bounds for column in columns], [column.step for column in columns]
        units, by = [column.unit or "" for column in columns], by or Publisher()
        center = cls(
            id="pending",
            created_at=datetime.now(UTC).replace(microsecond=0),
            columns=[column.name for column in columns],
            bounds=None if set(bounds) == {(None, None)} else list(bounds),
            resolution=steps if any(steps) else None,
            points=np.vstack([unwarped(each.warps, each.terms.means) for each in parts]).tolist(),
            weights=np.minimum(terms.weights, 1).tolist(),
            kernel=StoredKernel(covariances=covariances.tolist(), transforms=transforms),
            privacy=privacy,
            metadata=Metadata(
                issuer=by.issuer,
                population=by.population,
                units=units if any(units) else None,
                masses=shared if masses or nonnegative else None,
                nonnegative=nonnegative,
            ),
        )
        return center.replaced(id=center.content_hash())

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        try:
            fields = json.loads(text)
        except (ValueError, RecursionError):
            raise InvalidInput("center_not_json", field="center") from None
        return cls.given(fields)

    @classmethod
    def given(cls, center: Any) -> Self:
        """A center, or its document as a caller has parsed it."""
        if isinstance(center, cls):
            return center
        if isinstance(center, dict) and _ONLY_IN_MODELS & center.keys():
            raise InvalidInput("model_for_center", field="center")
        return cls.parsed(to_json(center, serialize_unknown=True), within="center")

    def to_json(self) -> str:
        return self.model_dump_json()

    @classmethod
    def load(cls, path: saving.FilePath) -> Self:
        return cls.from_json(Path(path).read_bytes())

    def save(self, path: saving.FilePath) -> None:
        """Writes the JSON file that is given to a target."""
        saving.save(path, self.to_json().encode())

    def content_hash(self) -> str:
        """Identifies the density and its guarantee, under whatever name and whenever they were published."""
        labels = {"id", "name", "version", "created_at", "metadata"}
        content = self.model_dump(mode="json", exclude=labels, exclude_none=True)
        return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:32]

    def column(self, position: int) -> Column:
        low, high = self.bounds[position] if self.bounds else (None, None)
        unit = dict(enumerate(self.metadata.units or [])).get(position) or None
        return Column(self.columns[position], unit, (low, high), self.resolution[position] if self.resolution else None)

    @property
    def box(self) -> Box:
        return Box.from_ends([self.column(position).bounds for position in range(len(self.columns))])

    @property
    def part(self) -> Part:
        """All of its terms under one set of warps, with each mass as a narrow peak."""
        transforms = self.kernel.transforms or [None] * len(self.columns)
        warps = tuple(Warp(transform.origin, transform.scale) if transform else Warp() for transform in transforms)
        terms = Terms(np.array(self.weights), warped(warps, np.array(self.points)), np.array(self.kernel.covariances))
        return Part(warps, terms.take(terms.weights > 0).with_mass(1))

    @property
    def density(self) -> Density:
        """With its masses exact, and folded at zero in each column that showed no negative value."""
        part, box, shared = self.part, self.box, self.metadata.masses
        if self.metadata.nonnegative:
            lowest = unwarped(part.warps, part.terms.means - _NEVER_REACHED * part.terms.deviations).min(axis=0)
            is_floored = np.array(self.metadata.nonnegative) & (lowest < 0) & (box.high > 0)
            box = Box(np.where(is_floored, box.low.clip(0), box.low), box.high)
        if not shared or not any(shared):
            return Density((part,), box)
        patterns = by_pattern(places_among(np.array(self.points)[np.array(self.weights) > 0], shared))
        parts = (from_peaks(Part(part.warps, part.terms.take(mine)), pattern) for pattern, mine in patterns.items())
        return Density(tuple(parts), box)

    @field_validator("metadata", mode="before")
    @classmethod
    def _metadata_may_be_null(cls, metadata: Any) -> Any:
        return {} if metadata is None else metadata

    @model_validator(mode="after")
    def _is_a_density(self) -> Self:
        width, count = len(self.columns), len(self.weights)
        per_column(self.bounds, self.columns, "bounds")
        per_column(self.resolution, self.columns, "resolution")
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
