"""What a fit would disclose, and the decision to release it or not."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from denshare.formats.release import Privacy


class Decision(BaseModel):
    actor: str
    at: datetime
    reason: str | None = None


class Disclosure(BaseModel):
    """The record of one fit. Like its center, it holds nothing of the rows that has no noise."""

    name: str
    version: int
    id: str
    state: Literal["draft", "released", "declined", "deleted"]
    dataset: str
    columns: list[str]
    groups: list[str] = Field(description="The keys of a panel's groups.")
    filters: list[str] = Field(description="The conditions that chose its rows, without their values.")
    privacy: Privacy
    spent_epsilon: float = Field(description="By its dataset, with this fit.")
    limit_epsilon: float
    fitted: Decision
    decided: Decision | None = Field(default=None, description="Null for a draft, and if no approval was needed.")


class Drafts(BaseModel):
    drafts: list[Disclosure] = Field(description="The oldest first.")
