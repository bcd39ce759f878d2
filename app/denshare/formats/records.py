"""What a service says of its budgets, centers and models: the routes send these, and the client reads them."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, Self, TypedDict

from pydantic import BaseModel, ConfigDict, Field

from denshare.data.arrays import column_positions
from denshare.errors import InvalidInput
from denshare.formats.center import Center, Privacy
from denshare.formats.options import Document, Metadata, Method
from denshare.formats.report import Report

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


class AuditedEvent(BaseModel):
    id: int
    at: datetime
    actor: str
    actor_label: str | None
    action: str
    details: dict[str, Any]


class About(TypedDict, total=False):
    """What a question is about: one version of a model, narrowed to some columns and given the values of others."""

    name: str
    version: int | None
    column: str | Sequence[str]
    given: Mapping[str, float]


def columns_asked(model_columns: Sequence[str], about: About) -> list[str]:
    """The columns that a point of this question has, in order and as the model spells them.

    >>> columns_asked(["age", "glucose"], {"given": {"Age": 50}})
    ['glucose']
    """
    if named := about.get("column"):
        positions = column_positions([named] if isinstance(named, str) else named, model_columns, "model")
        return [model_columns[at] for at in positions]
    given = column_positions(list(about.get("given", {})), model_columns, "model")
    if len(set(given)) == len(model_columns):
        raise InvalidInput("given: it fixes every column; leave one to ask about")
    return [column for at, column in enumerate(model_columns) if at not in given]
