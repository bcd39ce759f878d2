"""An adapted density with its report: what a target serves and stores."""

import hashlib
import json
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, ValidationError

from denshare import saving
from denshare.density import Box, Density, Part, Terms, Warp
from denshare.errors import InvalidInput
from denshare.formats.options import Bounds, Document
from denshare.formats.report import Report
from denshare.target.distribution import Distribution
from denshare.target.precision import Precision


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
    checksum: str | None = Field(None, exclude=True)
    """Only a file has one."""


class Model(Distribution):
    """The target's distribution, and the report on how it was made. It holds rows, so it is not private."""

    def __init__(self, density: Density, report: Report) -> None:
        super().__init__(density, report.columns, Precision.of(report))
        self.report = report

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
            raise InvalidInput.from_faults(error.errors(include_input=False), within="model") from None
        parts = [
            Part(tuple(part.warps), Terms(np.array(part.weights), np.array(part.means), np.array(part.covariances)))
            for part in stored.parts
        ]
        return cls(Density(tuple(parts), Box.from_ends(stored.bounds)), stored.report)

    def save(self, path: saving.FilePath) -> None:
        """Writes a JSON file that only its owner can read, since it holds the target's rows."""
        fields = json.loads(self.to_json())
        saving.save(path, json.dumps({**fields, "checksum": _checksum(fields)}).encode(), private=True)

    @classmethod
    def load(cls, path: saving.FilePath) -> Self:
        """Reads a file that `save` wrote. A changed number would give wrong answers in silence, so it is refused."""
        try:
            fields = json.loads(Path(path).read_bytes())
        except (ValueError, RecursionError):
            fields = None  # raising in here would chain an error that holds the file's text
        if not isinstance(fields, dict):
            raise InvalidInput("model_file_damaged", field="model")
        if "model_format" not in fields:
            raise InvalidInput("not_a_model", field="model")
        if fields.pop("checksum", None) != _checksum(fields):
            raise InvalidInput("model_file_changed", field="model")
        return cls.from_json(json.dumps(fields))


def _checksum(fields: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(fields, sort_keys=True).encode()).hexdigest()
