"""A model's answers: what the routes send, the client reads and the command line prints."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date, datetime
from functools import cache, partial
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from denshare.formats.limits import CellLimits, Limits, Side, Status
from denshare.formats.reading import FromRows, SentNotice

Flag = Literal["L", "", "H", "?"]
NOT_JUDGED: Flag = "?"


class Answer(BaseModel):
    name: str
    version: int
    columns: list[str] = Field(description="The columns that the answer is about.")
    units: list[str | None] = Field(default=[], description="Of each of those, where it is known.")
    notices: list[SentNotice] = Field(default=[], description="What to know before relying on the answer.")


class Pointwise(FromRows, Answer):
    """Each further field has a value for each point."""

    x: list[float] | list[list[Any]] = Field(description="In a table's scores, a cell may be null or censored.")
    row_numbers: list[int] | None = Field(
        default=None, exclude_if=lambda numbers: numbers is None, description="Where each point stands in its table."
    )

    def per_point(self) -> dict[str, list[Any]]:
        return {field: values for field, values in self if field not in Pointwise.model_fields and values is not None}


class Densities(Pointwise):
    density: list[float]
    log_density: list[float | None] = Field(description="Null where the density is truly zero.")


class Shares(Pointwise):
    cdf: list[float]
    recorded: list[float] | None = Field(
        default=None,
        exclude_if=lambda shares: shares is None,
        description="With a known resolution: the chance that a recorded value is at most x.",
    )


class Scores(Pointwise):
    p_value: list[float | None] = Field(
        description="The share of the population at a lower density. Null for a row that cannot be scored."
    )
    top_column: list[str] = Field(description="The column whose value is the most surprising, given the others.")
    percentile: list[float] | None = Field(description="From 0 to 100. Null for several columns.")
    flags: dict[str, list[Flag | None]] = Field(
        default={},
        description="For each column: L below its 95% interval, H above it, empty inside, ? if the result was not "
        "judged, and null for no result.",
    )
    not_judged: dict[str, list[str | None]] = Field(
        default={}, description="For each column that has the flag ?: the reason at each such point, and else null."
    )
    status: dict[str, list[Status | None]] = Field(
        default={}, description="For each column and point: that of the limits which gave the flag."
    )

    def reasons_of(self, column: str) -> list[str | None]:
        return self.not_judged.get(column) or [None] * len(self.p_value)

    def figures(self) -> dict[str, list[Any]]:
        """What it says of each point as a whole."""
        return {field: values for field, values in super().per_point().items() if not isinstance(values, dict)}

    def per_point(self) -> dict[str, list[Any]]:
        flags: dict[str, list[Any]] = {f"{column}_flag": flags for column, flags in self.flags.items()}
        reasons, status = _by_point(self.not_judged, _joined), _by_point(self.status, _one_or_joined)
        blank = [""] * len(self.p_value)
        return self.figures() | flags | {"not_judged": reasons or blank, "limits_status": status or blank}


_Words = Sequence[str | None]


def _by_point(columns: Mapping[str, _Words], join: Callable[[Iterable[str], _Words], str]) -> list[str]:
    return list(map(cache(partial(join, columns)), zip(*columns.values(), strict=True)))


def _joined(columns: Iterable[str], words: _Words) -> str:
    """
    >>> _joined(["K", "Na", "ALT"], ["withheld", None, "withheld"])
    'K, ALT: withheld'
    """
    alike: dict[str, list[str]] = {}
    for column, word in zip(columns, words, strict=True):
        if word:
            alike.setdefault(word, []).append(column)
    return "; ".join(f"{', '.join(names)}: {word}" for word, names in alike.items())


def _one_or_joined(columns: Iterable[str], words: _Words) -> str:
    return "".join(distinct) if len(distinct := set(filter(None, words))) < 2 else _joined(columns, words)


class Insides(Pointwise):
    inside: list[bool] = Field(description="Whether the point lies in the region that the model knows.")


class Draws(Pointwise):
    pass


class Quantiles(Answer):
    p: list[float]
    quantile: list[float | None] = Field(description="Null for p of 0 or 1 where there is no bound.")


class CentralInterval(Limits, Answer):
    coverage: float
    confidence: float
    resolution: float | None = Field(
        default=None, description="The recording step, to which people are shown the limits."
    )


class Signed(BaseModel):
    """Who approved a table, and from when it is in force."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    number: int = Field(description="Among the approvals of its model's name, from 1.")
    by: str
    from_: date = Field(alias="from")
    created_at: datetime


class IntervalTable(Answer):
    coverage: float
    confidence: float
    side: Side | None
    intervals: list[CellLimits]
    created_at: datetime | None = Field(default=None, description="Of a stored model's version.")
    approval: Signed | None = Field(default=None, description="If this is an approved table.")


class DriftStatus(BaseModel):
    drifted: bool = Field(description="Whether it is time to adapt again. Once true, it stays true.")
    observed_rows: int
    alarm_row: int | None = Field(description="Which of the observed rows raised the alarm, counted from 1.")
    moved: list[str] = Field(description="The columns that have drifted even when taken alone.")
    p_value: float = Field(description="Valid however often it is read. The alarm is raised at 0.05.")


class DriftAnswer(FromRows, DriftStatus, Answer):
    pass
