"""What an adaptation says about itself."""

from dataclasses import replace
from typing import Literal, Self

from pydantic import Field

from denshare.data.columns import Column, with_units
from denshare.data.groups import Groups
from denshare.formats.document import Document
from denshare.formats.limits import Limits
from denshare.formats.options import By, Method
from denshare.formats.reading import SentNotice
from denshare.formats.release import HealthyPart, Privacy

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


class SetAside(Document):
    """A cell that was judged to be a gross error. In a panel it is left out alone, and otherwise with its row."""

    row: int
    column: str
    value: float
    limits_if_kept: Limits = Field(description="The column's 95% interval as `keep_all` would give it.")


class RoutineUsed(HealthyPart):
    """The routine results of one column, and their healthy part."""

    results: int
    volunteers: int = Field(description="How many results of healthy people stand beside them.")

    @classmethod
    def of(cls, healthy: HealthyPart, routine: int, in_all: int) -> Self:
        return cls(**dict(healthy), results=routine, volunteers=in_all - routine)


class SourceShare(Document):
    center_id: str
    name: str
    share: float = Field(description="Of the model. The centers' shares add up to `source_share`.")


class Report(Document):
    columns: list[str]
    by: By | None = Field(default=None, exclude_if=lambda by: by is None, description="A panel's groups.")
    method: Method
    input: Literal["rows", "pairs"]
    rows: int = Field(description="How many rows or pairs the model was fitted to.")
    routine: dict[str, RoutineUsed] = Field(
        default={}, exclude_if=lambda routine: not routine, description="For each column that had routine results."
    )
    units: list[str | None] = Field(default=[], description="Of each column, where it is known.")
    resolution: list[float | None] = Field(description="The recording step that was declared for each column.")
    center_id: str
    center_privacy: Privacy
    mu: float = Field(description="The trust in the source that was used. Giving it as `mu` gives the same model.")
    source_share: float
    sources: list[SourceShare] = Field(default=[], description="Each center, in the order given.")
    alignment: list[Alignment]
    differences: list[Difference]
    outside_share: float | None = Field(description="Of the rows, beyond the source's 95% boundary. Null for pairs.")
    verdict: Verdict
    gain: Gain | None = Field(description="Null when there are too few rows to cross-validate.")
    narrowing: float | None = Field(
        default=None, description="The share by which the source narrowed the ranges of the 95% limits."
    )
    set_aside: list[SetAside] = Field(default=[], description="The cells that were left out as gross errors.")
    notices: list[SentNotice] = Field(default=[], description="What to know before relying on the model.")
    warnings: list[str] = Field(description="The same as sentences.")

    @property
    def described(self) -> list[Column]:
        return [
            replace(column, step=step)
            for column, step in zip(with_units(self.columns, self.units), self.resolution, strict=True)
        ]

    @property
    def groups(self) -> Groups | None:
        return None if self.by is None else Groups.of(self.by)
