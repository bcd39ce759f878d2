"""The center c0: the one document that leaves a source, and untrusted input at a target."""

import hashlib
import json
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import AwareDatetime, Field, field_validator, model_validator

from denshare import saving
from denshare.data.arrays import check_one_per_column
from denshare.density import Box, Density, Part, Terms, Warp
from denshare.density.warp import unwarped, warped
from denshare.errors import InvalidInput
from denshare.formats.options import Bounds, Columns, Document, Label, Metadata, Number, Positive, Resolution, Unit
from denshare.limits import MAX_CENTER_TERMS, MAX_MAGNITUDE, MIN_SPREAD

_PER_TERM = Field(min_length=1, max_length=MAX_CENTER_TERMS)
_FLATTEST = 1e-12  # the least eigenvalue of a term's correlation matrix that can still be factorised


class Asinh(Document):
    """A column's terms live on u = origin + scale * asinh((x - origin) / scale)."""

    type: Literal["asinh"] = "asinh"
    origin: Number
    scale: Positive


class Kernel(Document):
    type: Literal["gaussian"] = "gaussian"
    covariances: Annotated[list[list[list[float]]], _PER_TERM]
    transforms: list[Asinh | None] | None = None


class Privacy(Document):
    """The guarantee that a center carries. A published curve carries none."""

    mechanism: Literal["discrete_gaussian", "none"]
    epsilon: Annotated[float, Field(gt=0)] | None = None
    delta: Annotated[float, Field(gt=0, lt=1)] | None = None
    unit: Unit | None = None
    max_rows_per_person: Annotated[int, Field(ge=1)] | None = None
    noisy_rows: Annotated[int, Field(ge=1, le=10**15)] | None = None


class Center(Document):
    """Gaussian terms at `points`, which are in the data's units. Covariances are in transformed units."""

    format: Literal[1] = 1
    id: Label
    name: Label = "default"
    version: Annotated[int, Field(ge=1)] = 1
    created_at: AwareDatetime
    columns: Columns
    bounds: Bounds | None = None
    resolution: Resolution | None = None
    points: Annotated[list[list[Number]], _PER_TERM]
    weights: Annotated[list[Annotated[float, Field(ge=0, le=1)]], _PER_TERM]
    kernel: Kernel
    privacy: Privacy
    metadata: Metadata = Metadata()

    @classmethod
    def of(
        cls,
        part: Part,
        columns: Sequence[str],
        privacy: Privacy,
        bounds: Bounds | None = None,
        resolution: Resolution | None = None,
        metadata: Metadata | None = None,
    ) -> Self:
        terms = part.terms.with_mass(1)
        transforms = [
            None if warp.scale is None else Asinh(origin=warp.origin, scale=warp.scale) for warp in part.warps
        ]
        covariances = (terms.covariances + terms.covariances.mT) / 2
        center = cls(
            id="pending",
            created_at=datetime.now(UTC).replace(microsecond=0),
            columns=list(columns),
            bounds=bounds,
            resolution=resolution,
            points=unwarped(part.warps, terms.means).tolist(),
            weights=np.minimum(terms.weights, 1).tolist(),
            kernel=Kernel(covariances=covariances.tolist(), transforms=transforms),
            privacy=privacy,
            metadata=metadata or Metadata(),
        )
        return center.model_copy(update={"id": center.content_hash()})

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        try:
            fields = json.loads(text)
        except (ValueError, RecursionError):
            raise InvalidInput("center_not_json", field="center") from None
        return cls.checked(fields, within="center")

    def to_json(self) -> str:
        return self.model_dump_json()

    @classmethod
    def load(cls, path: saving.FilePath) -> Self:
        content = Path(path).read_bytes()
        if content.startswith(b'{"model_format"'):
            raise InvalidInput("model_for_center", field="center")
        return cls.from_json(content)

    def save(self, path: saving.FilePath) -> None:
        """Writes the JSON file that is given to a target."""
        saving.save(path, self.to_json().encode())

    def published_as(self, name: str, version: int) -> Self:
        return self.model_copy(update={"name": name, "version": version})

    def content_hash(self) -> str:
        """Identifies the density and its guarantee, under whatever name and whenever they were published."""
        labels = {"id", "name", "version", "created_at", "metadata"}
        content = self.model_dump(mode="json", exclude=labels, exclude_none=True)
        return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:32]

    @property
    def box(self) -> Box:
        return Box.from_ends(self.bounds) if self.bounds else Box.unbounded(len(self.columns))

    @property
    def part(self) -> Part:
        transforms = self.kernel.transforms or [None] * len(self.columns)
        warps = tuple(Warp(transform.origin, transform.scale) if transform else Warp() for transform in transforms)
        terms = Terms(np.array(self.weights), warped(warps, np.array(self.points)), np.array(self.kernel.covariances))
        return Part(warps, terms.take(terms.weights > 0).with_mass(1))

    @property
    def density(self) -> Density:
        return Density((self.part,), self.box)

    @field_validator("metadata", mode="before")
    @classmethod
    def _ignore_unknown_metadata(cls, metadata: Any) -> Any:
        if isinstance(metadata, dict):
            return {key: value for key, value in metadata.items() if key in Metadata.model_fields}
        return {} if metadata is None else metadata

    @model_validator(mode="after")
    def _is_a_density(self) -> Self:
        width, count = len(self.columns), len(self.weights)
        check_one_per_column(width, bounds=self.bounds, resolution=self.resolution, transforms=self.kernel.transforms)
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
