"""What a service says of its budgets, centers and models: the routes send these, and the client reads them."""

from datetime import datetime
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from denshare.transfer.center import Center, Privacy
from denshare.transfer.options import Document, Metadata, Method
from denshare.transfer.report import Report

Origin = Literal["inline", "fetched", "own"]


class Listed(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    name: str
    version: int = Field(description="The newest.")
    columns: list[str]
    created_at: datetime


class Deleted(BaseModel):
    name: str
    versions: list[int]


class BudgetSummary(BaseModel):
    dataset: str
    spent_epsilon: float
    limit_epsilon: float
    delta: float
    unit: str | None = Field(description="`row` or `person`; null before the first private release.")
    releases_left: int = Field(description="At the default epsilon.")


class ReleaseAnswer(BaseModel):
    name: str
    version: int | None = Field(description="Null if the fit is still running, or made no center.")
    epsilon: float | None
    protected: bool = Field(description="False for a published curve, which no budget covers.")
    created_at: datetime


class BudgetAnswer(BudgetSummary):
    releases: list[ReleaseAnswer]


class FitAnswer(BaseModel):
    name: str
    version: int
    id: str
    columns: list[str]
    method: Method
    input: Literal["rows", "pairs"]
    terms: int
    privacy: Privacy
    budget: BudgetSummary


class CentersAnswer(BaseModel):
    centers: list[Listed]


class Provenance(Document):
    """Which center a model was adapted from, and how it came."""

    origin: Origin
    source: str | None = Field(description="The configured source, if the center was fetched.")
    center_name: str
    center_version: int
    center_metadata: Metadata

    @classmethod
    def of(cls, center: Center, origin: Origin, source: str | None = None) -> Self:
        return cls(
            origin=origin,
            source=source,
            center_name=center.name,
            center_version=center.version,
            center_metadata=center.metadata,
        )


class ModelAnswer(Report):
    """A model's report and provenance. Its terms hold the target's rows, so they are left out."""

    name: str
    version: int
    created_at: datetime
    provenance: Provenance


class ModelsAnswer(BaseModel):
    models: list[Listed]
