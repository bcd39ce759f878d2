"""What an adaptation says about itself."""

from typing import Literal

from pydantic import Field

from denshare.formats.center import Privacy
from denshare.formats.document import Document
from denshare.formats.options import Method
from denshare.formats.reading import SentNotice

Verdict = Literal["helps", "no_gain", "incompatible", "too_few_rows"]


class Alignment(Document):
    """How one column was moved: target = scale * source + shift, after `convert`."""

    column: str
    shift: float
    scale: float


class Difference(Document):
    """One column in the center and in the model. A spread is the interquartile range over 1.349: a normal's sd."""

    column: str
    source_median: float
    target_median: float
    source_spread: float
    target_spread: float


class Gain(Document):
    """By how much the source improved the prediction of held-out target data, per row or pair."""

    estimate: float
    standard_error: float
    unit: Literal["nats"] = "nats"


class Report(Document):
    columns: list[str]
    units: list[str | None] = Field(default=[], description="Of each column, where it is known.")
    method: Method
    input: Literal["rows", "pairs"]
    rows: int = Field(description="How many rows or pairs the target gave.")
    resolution: list[float | None] = Field(description="The recording step that was declared for each column.")
    center_id: str
    center_privacy: Privacy
    mu: float = Field(description="The effective trust in the source: share / (1 - share).")
    source_share: float
    alignment: list[Alignment]
    differences: list[Difference]
    outside_share: float | None = Field(description="Of the rows, beyond the source's 95% boundary. Null for pairs.")
    verdict: Verdict
    gain: Gain | None = Field(description="Null when there are too few rows to cross-validate.")
    notices: list[SentNotice] = Field(default=[], description="What to know before relying on the model.")
    warnings: list[str] = Field(description="The same as sentences.")
