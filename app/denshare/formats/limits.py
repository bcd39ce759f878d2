"""The ends of an interval."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field

from denshare.data.columns import Ends
from denshare.errors import InvalidInput
from denshare.formats.document import Document, Typed
from denshare.formats.reading import SentNotice

Side = Literal["lower", "upper"]
Status = Literal["unverified", "repeat", "accepted", "rejected", "approved"]
Levels = dict[str, str | float | tuple[float, float]]
"""For each key, a category, a band or a given value. A key that is left out covers all of its values."""


class MayBeMerged(Document):
    merged: Annotated[bool | None, Typed("", flags=("--merged/--no-merged",))] = Field(
        default=None, description="Use the fewest lines for each column. It is the default for a smooth age."
    )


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

    @classmethod
    def of(cls, estimate: float, low: float, high: float, detection_limits: Ends) -> Self:
        below, above = detection_limits
        past = (
            below
            if below is not None and estimate < below
            else above
            if above is not None and estimate > above
            else None
        )
        low, high = min(low, estimate), max(high, estimate)
        return cls(estimate=estimate, low=low, high=high, censored=past is not None, detection_limit=past)


class Limits(BaseModel):
    lower: End | None = Field(description="Null for an upper limit alone.")
    upper: End | None = Field(description="Null for a lower limit alone.")
    status: Status = Field(default="unverified", description="Of the 95% limits, by their verification and approval.")
    notices: list[SentNotice] = Field(default=[], description="What to know before relying on the limits.")

    @property
    def ends(self) -> list[End]:
        """Those that were asked for, the lower first."""
        return [end for end in (self.lower, self.upper) if end]


class CellLimits(Limits):
    """One line of a table of intervals."""

    column: str
    unit: str | None
    resolution: float | None = Field(description="The recording step, to which people are shown the limits.")
    group: Levels = Field(description="A category, a band or a given value.")
    rows: int = Field(description="The target's, or for a center its noisy count.")
    carried_over: bool = Field(default=False, description="The group has no rows, so the others' speak for it.")
    withheld: bool = Field(default=False, description="The source had too few rows, so there are no limits.")
    beyond: tuple[float, float] | None = Field(
        default=None,
        exclude_if=lambda shares: shares is None,
        description="If groups were merged: the least and the most that any of them has past one of the 95% limits.",
    )
    reason: str | None = Field(
        default=None,
        exclude_if=lambda reason: reason is None,
        description="Why an approved line was changed, or was approved without being accepted.",
    )


def shares_for(coverage: float, confidence: float, side: Side | None) -> dict[str, float]:
    """The share of the population below each end that is asked for."""
    for field, share in (("coverage", coverage), ("confidence", confidence)):
        if not 0 < share <= 0.999999:
            raise InvalidInput("share_range", field=field)
    if side not in (None, "lower", "upper"):
        raise InvalidInput("bad_side", field="side")
    tail = 1 - coverage if side else (1 - coverage) / 2
    return {name: share for name, share in (("lower", tail), ("upper", 1 - tail)) if side in (None, name)}
