"""What a service says of its budgets, centers and models: the routes send these, and the client reads them."""

from datetime import datetime
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from denshare.formats.document import Document
from denshare.formats.options import By, Method
from denshare.formats.reading import FromRows, SentNotice
from denshare.formats.release import HealthyPart, Metadata, Privacy, Release
from denshare.formats.report import Report

Origin = Literal["inline", "fetched", "own"]


class Listed(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    name: str
    version: int = Field(description="The newest.")
    columns: list[str]
    created_at: datetime


class Dated(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    version: int
    created_at: datetime


class Versioned(Listed):
    versions: list[Dated] = Field(description="The newest first.")


class VersionsAnswer(BaseModel):
    documents: list[Versioned]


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
    approval: bool = Field(default=False, exclude_if=lambda own: not own, description="Whether its fits are drafts.")


class ReleaseAnswer(BaseModel):
    name: str
    version: int | None = Field(description="Null if the fit is still running, or made no center.")
    epsilon: float | None
    protected: bool = Field(description="False for a published curve, which no budget covers.")
    created_at: datetime


class BudgetAnswer(BudgetSummary):
    releases: list[ReleaseAnswer]


class BudgetsAnswer(BaseModel):
    budgets: list[BudgetAnswer]


class FitAnswer(FromRows):
    name: str
    version: int
    id: str
    columns: list[str]
    method: Method
    input: Literal["rows", "pairs"]
    terms: int = Field(description="For a panel, the cells that were released.")
    withheld: int | None = Field(
        default=None, exclude_if=lambda count: count is None, description="Of a panel's cells."
    )
    routine: list[HealthyPart | None] | None = Field(
        default=None, exclude_if=lambda parts: parts is None, description="For each column of routine results."
    )
    notices: list[SentNotice] = Field(
        default=[],
        description="Of what was withheld and why, of bounds, and of codes.",
    )
    draft: bool = Field(default=False, exclude_if=lambda own: not own, description="Whether it awaits its release.")
    privacy: Privacy
    budget: BudgetSummary


class CentersAnswer(BaseModel):
    centers: list[Listed]


class CenterSummary(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    name: str
    version: int
    columns: list[str]
    by: By | None = Field(default=None, exclude_if=lambda by: by is None)
    privacy: Privacy
    metadata: Metadata


class Provenance(Document):
    """Which center a model was adapted from, and how it came."""

    origin: Origin
    source: str | None = Field(description="The configured source, if the center was fetched.")
    center_name: str
    center_version: int
    center_metadata: Metadata
    signers: dict[str, str] = Field(
        default={}, exclude_if=lambda own: not own, description="The name under which each signer's key is trusted."
    )

    @classmethod
    def of(cls, center: Release, origin: Origin, source: str | None = None) -> Self:
        return cls(
            origin=origin,
            source=source,
            center_name=center.name,
            center_version=center.version,
            center_metadata=center.metadata,
        )


class ModelAnswer(FromRows, Report):
    """A model's report and provenance. Its terms hold the target's rows, so they are left out."""

    name: str
    version: int
    created_at: datetime
    provenance: Provenance = Field(description="Of the first center. `sources` lists them all.")
    headline: str = Field(default="", description="The verdict in a few words.")
    explanation: str = Field(default="", description="The verdict in a sentence or two.")


class ModelsAnswer(BaseModel):
    models: list[Listed]


class AuditedEvent(BaseModel):
    id: int
    at: datetime
    actor: str
    actor_label: str | None
    action: str
    details: dict[str, Any]


class Audit(BaseModel):
    events: list[AuditedEvent]


class Quote(BaseModel):
    """What a fit would cost, before anything is spent."""

    new_dataset: bool = Field(description="An admin's fit would create it, with the default limit.")
    limit_epsilon: float
    spent_epsilon: float
    spent_epsilon_after: float = Field(description="Less than the sum of the epsilons, since costs add in rho.")
    releases_left: int = Field(description="At this epsilon, and counting this fit.")
    unit: str | None = Field(default=None, description="The dataset's unit of privacy, once a fit has settled it.")
    largest_epsilon: float | None = Field(default=None, description="What one more fit may cost; null if none may.")
