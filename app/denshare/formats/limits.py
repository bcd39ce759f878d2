"""The ends of an interval."""

from typing import Literal

from pydantic import BaseModel, Field

from denshare.formats.document import Document
from denshare.formats.reading import SentNotice

Side = Literal["lower", "upper"]


class End(Document):
    """One end of an interval, and the range in which the population's own end lies."""

    estimate: float
    low: float
    high: float
    censored: bool = Field(
        default=False, exclude_if=lambda censored: not censored, description="Whether it lies past a detection limit."
    )
    detection_limit: float | None = Field(
        default=None, exclude_if=lambda limit: limit is None, description="The limit that it lies past."
    )


class Limits(BaseModel):
    lower: End | None = Field(description="Null for an upper limit alone.")
    upper: End | None = Field(description="Null for a lower limit alone.")
    notices: list[SentNotice] = Field(default=[], description="What to know before relying on the limits.")

    @property
    def ends(self) -> list[End]:
        """Those that were asked for, the lower first."""
        return [end for end in (self.lower, self.upper) if end]
