"""An adapted density with its report: what a target serves and stores."""

from typing import Literal, Self

import numpy as np
from pydantic import ValidationError

from denshare.density import Box, Density, Part, Terms, Warp
from denshare.errors import InvalidInput
from denshare.transfer.distribution import Distribution
from denshare.transfer.options import Bounds, Document
from denshare.transfer.precision import Precision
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
            raise InvalidInput.from_validation(error, within="model") from None
        parts = [
            Part(tuple(part.warps), Terms(np.array(part.weights), np.array(part.means), np.array(part.covariances)))
            for part in stored.parts
        ]
        return cls(Density(tuple(parts), Box.from_ends(stored.bounds)), stored.report)
