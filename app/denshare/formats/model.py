"""A model as it is stored. It holds the target's rows."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field

from denshare.data.columns import Ends
from denshare.density import Box, Density, Part, Terms, Warp
from denshare.errors import InvalidInput
from denshare.formats.center import Center
from denshare.formats.document import Document
from denshare.formats.panel import Panel
from denshare.formats.reading import SentNotice
from denshare.formats.records import CenterSummary
from denshare.formats.report import Report
from denshare.formats.verification import UsedRows


class StoredPart(Document):
    warps: list[Warp]
    weights: list[float]
    means: list[list[float]]
    covariances: list[list[list[float]]]

    @classmethod
    def of(cls, part: Part) -> Self:
        terms = part.terms
        weights, means, covariances = (array.tolist() for array in (terms.weights, terms.means, terms.covariances))
        return cls(warps=list(part.warps), weights=weights, means=means, covariances=covariances)

    @property
    def part(self) -> Part:
        return Part(tuple(self.warps), Terms(*map(np.array, (self.weights, self.means, self.covariances))))


class UsedCenter(Document):
    """A center, with the place in it of each of the model's columns, and the factor to the model's units."""

    center: Center
    positions: list[int]
    factors: list[float]

    @property
    def part(self) -> Part:
        return self.center.part.marginal(self.positions).moved(0, self.factors)


class Sample(Document):
    """The rows that a model was adapted to, for its verification and its report."""

    rows: UsedRows
    group_sizes: list[int]
    left_out: list[SentNotice]


class ModelFile(Document):
    model_format: Literal[1, 2] = 2
    report: Report
    sample: Sample | None = Field(default=None, exclude_if=lambda sample: sample is None)
    """Pairs have none, and nor has format 1."""
    checksum: str | None = Field(default=None, exclude=True)
    """Only a file has one."""

    def as_file(self) -> bytes:
        fields = self.model_dump(mode="json")
        return json.dumps({**fields, "checksum": _checksum(fields)}).encode()

    @classmethod
    def from_file(cls, content: bytes) -> Self:
        """A changed number would give wrong answers in silence, so it is refused."""
        try:
            fields = json.loads(content)
        except (ValueError, RecursionError):
            fields = None  # raising in here would chain an error that holds the file's text
        if not isinstance(fields, dict):
            raise InvalidInput("model_file_damaged", field="model")
        if "model_format" not in fields:
            raise InvalidInput("not_a_model", field="model")
        if fields.pop("checksum", None) != _checksum(fields):
            raise InvalidInput("model_file_changed", field="model")
        if ("panel" in fields) != ("panel" in cls.model_fields):
            raise InvalidInput("other_kind_of_model", field="model")
        return cls.checked(fields, within="model")


class StoredModel(ModelFile):
    bounds: list[Ends]
    parts: list[StoredPart]
    centers: list[UsedCenter] = Field(default=[])
    alone: list[StoredPart] = Field(default=[])
    """The fit without the centers. Format 1 has neither."""
    bands: list[list[list[float]]] = Field(default=[])
    """The posterior, as `target.posterior` lays it out. Format 1 and the published method have none."""
    covered: list[tuple[float, float]] = Field(default=[])
    """For each of several columns, the values that the data reach."""
    detection_limits: Ends = (None, None)
    """For one column: the highest value that a cell was reported to be below, and the lowest to be above."""

    def density_of(self, parts: Sequence[StoredPart | UsedCenter]) -> Density:
        return Density(tuple(stored.part for stored in parts), Box.from_ends(self.bounds))


class StoredPanelModel(ModelFile):
    panel: Panel
    """The target's own cells, in the form of the center that they came from."""
    detection_limits: list[Ends]
    center: CenterSummary | None = None
    other_centers: list[CenterSummary] = Field(default=[], exclude_if=lambda centers: not centers)


def _checksum(fields: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(fields, sort_keys=True).encode()).hexdigest()
