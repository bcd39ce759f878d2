"""Every question that a model answers. The routes, the commands and the client's methods are made from this module.

A question's docstring is its help, its fields are its options, and its `answer` names the document that comes back.
This module loads no numerical code until a question is answered.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Concatenate, Protocol, TypeVar, cast

from pydantic import BeforeValidator, Field, WithJsonSchema

from denshare.data.columns import Column, matches_of, positions_of
from denshare.data.groups import Groups
from denshare.errors import InvalidInput
from denshare.formats import answers
from denshare.formats.document import Label, Many, P, Typed, takes
from denshare.formats.limits import CellLimits, Side
from denshare.formats.options import Rows, TargetData
from denshare.formats.requests import WhichDocument
from denshare.limits import MAX_BATCH_POINTS
from denshare.notices import about_rows

if TYPE_CHECKING:
    from denshare.data.observations import Observations
    from denshare.density import Floats
    from denshare.target.distribution import Distribution
    from denshare.target.panel.model import PanelLaws
    from denshare.target.subjects import Subject

A = TypeVar("A", bound=answers.Answer, covariant=True)


_MOST_STEPS = 500


class Outline(Protocol):
    """As much of a model as it takes to read a table for it."""

    @property
    def described(self) -> list[Column]: ...
    @property
    def groups(self) -> Groups | None: ...


def _given_values(given: Any) -> Any:
    """
    >>> _given_values(["age:50", "ratio a:b:0.5", "sex:F"])
    {'age': 50.0, 'ratio a:b': 0.5, 'sex': 'F'}
    """
    if not isinstance(given, list):
        return given
    pairs = [str(pair).rpartition(":") for pair in given]
    if not all(column and text for column, _, text in pairs):
        raise InvalidInput("bad_given")
    values: dict[str, float | str] = {column: text for column, _, text in pairs}
    for column, text in values.items():
        with suppress(ValueError):
            values[column] = float(text)
    if len(values) < len(pairs):
        raise InvalidInput("two_given_values")
    return values


def _points(texts: list[str]) -> list[list[float]]:
    return [[float(coordinate) for coordinate in text.split(",")] for text in texts]


class Question(WhichDocument):
    """It is about one version of a model, narrowed to some columns and given the values of others."""

    column: Annotated[Many[Label] | Label, Typed("NAME", list, ("--column", "-c"))] = Field(
        default=[], description="Ask about these columns alone."
    )
    given: Annotated[Mapping[str, float | str], BeforeValidator(_given_values), Typed("COLUMN:VALUE", list)] = Field(
        default={}, description="Hold these columns at these values, or pick a panel's group."
    )

    @abstractmethod
    def answer(self, about: Any, **heading: Any) -> answers.Answer:
        """`about` is what `_narrowed` gives."""

    @classmethod
    def answer_type(cls) -> type[answers.Answer]:
        return cast(type[answers.Answer], cls.answer.__annotations__["return"])

    def columns_among(self, model: Outline) -> list[Column]:
        """The columns that it is about, in order and as the model spells them."""
        known = [column.name for column in model.described]
        given = [] if model.groups else positions_of(list(self.given), known, "given")
        # NAME=HEADING also says where a table has that column, which is no concern of the model's.
        names = [entry if matches_of(entry, known) else entry.partition("=")[0] for entry in self._entries]
        asked = positions_of(names, known, "column") or [at for at in range(len(known)) if at not in given]
        if not asked:
            raise InvalidInput("all_given", field="given")
        if set(asked) & set(given):
            raise InvalidInput("asked_and_given")
        return [model.described[position] for position in asked]

    def put_to(self, model: "Subject", name: str, version: int) -> answers.Answer:
        columns = self.columns_among(model)
        about = self._narrowed(model, [column.name for column in columns])
        return self.answer(about, **_heading(model, name, version, columns))

    def _narrowed(self, model: "Subject", columns: list[str]) -> Any:
        return model.narrowed(columns, self.given)

    @property
    def _entries(self) -> Sequence[str]:
        return [self.column] if isinstance(self.column, str) else self.column


def _heading(model: "Subject", name: str, version: int, columns: Sequence[Column]) -> dict[str, Any]:
    """An answer ignores the `steps`, which are for its question."""
    named = {"columns": [column.name for column in columns], "units": [column.unit for column in columns]}
    return {"name": name, "version": version, "notices": model.notices, "steps": [own.step for own in columns], **named}


class AtPoints(Question, TargetData):
    """It has an answer for each point, so it also takes a batch or a table, which comes back with more columns."""

    most_rows: ClassVar[int] = MAX_BATCH_POINTS

    x: Annotated[Rows, Typed("X[,X...]", _points, ())] = Field(
        kw_only=False, repr=False, description="The points.", examples=[["95"]]
    )

    def put_to(self, model: "Subject", name: str, version: int) -> answers.Answer:
        """By the time of `answer`, `x` is an array (n, d)."""
        from denshare.intake import as_points, as_sent, is_plain, told_of

        if not is_plain(self):
            at_rows, rows = self.at_rows(model)
            return told_of(at_rows.put_to(model, name, version), rows)
        heading = _heading(model, name, version, self.columns_among(model))
        about = self._narrowed(model, heading["columns"])
        points = as_points(self.x, heading["columns"], self.columns, heading["units"])
        return self.replaced(x=points).answer(about, x=as_sent(points), **heading)

    def at_rows(self, model: Outline) -> tuple["AtPoints", "Observations"]:
        """The same question at a table's complete rows, and about those of the model's columns that it has."""
        import numpy as np

        rows = self._rows(model)
        censored = about_rows("answered_at_limit", rows.row_numbers[(rows.low < rows.high).any(axis=1)])
        points = np.where(np.isinf(rows.low), rows.high, rows.low)
        return self._bare(x=points, column=rows.names), rows.noting(*censored)

    def _rows(self, model: Outline, groups: Groups | None = None) -> "Observations":
        from denshare.intake import observed_like

        data = self.replaced(columns=self.columns or self._entries or None)
        if len(rows := observed_like(data, self.columns_among(model), groups)) > self.most_rows:
            raise InvalidInput("too_many_rows", limit=self.most_rows)
        return rows

    def _bare(self, **data: Any) -> "AtPoints":
        """With none of the options for reading."""
        return self.model_construct(
            **{field: value for field, value in self if field not in TargetData.model_fields} | data
        )


class Density(AtPoints):
    """Find the density at points."""

    def answer(self, about: "Distribution", **heading: Any) -> answers.Densities:
        logs = about.density.logpdf(self.x)
        return answers.Densities(**heading, density=(math.e**logs).tolist(), log_density=_finite(logs))


class Cdf(AtPoints):
    """Find the share of the population at or below values."""

    def answer(self, about: "Distribution", **heading: Any) -> answers.Shares:
        from denshare.target.flags import recorded_cdf

        below, step = about.cdf(self.x), heading["steps"][0]
        recorded = recorded_cdf(about, self.x, step).tolist() if step else None
        return answers.Shares(**heading, cdf=below.tolist(), recorded=recorded)


class Score(AtPoints):
    """Find whether values lie below, inside or above the interval, and how unusual they are."""

    def answer(self, about: "Distribution", **heading: Any) -> answers.Scores:
        from denshare.target.flags import flags_in

        p_value, top_column, percentile = about.score(self.x)
        figures = {"p_value": p_value.tolist(), "percentile": None if percentile is None else percentile.tolist()}
        flags = flags_in(about, self.x, heading["steps"])
        return answers.Scores(**heading | figures, top_column=top_column, flags=flags)

    def put_to(self, model: "Subject", name: str, version: int) -> answers.Answer:
        from denshare.intake import told_of
        from denshare.target.flags import scored_by_group

        if not self._reads_groups(model):
            return super().put_to(model, name, version)
        rows = self._rows(model, model.groups)
        heading = _heading(model, name, version, rows.columns or [])
        return told_of(answers.Scores(**heading, **scored_by_group(cast("PanelLaws", model), rows)), rows)

    def at_rows(self, model: Outline) -> tuple["AtPoints", "Observations"]:
        from denshare.intake import with_groups

        if not (model.groups and self._reads_groups(model)):
            return super().at_rows(model)
        rows = self._rows(model, model.groups)
        return self._bare(**with_groups(rows, model.groups), column=[]), rows

    def _reads_groups(self, model: Outline) -> bool:
        """Unless it picks one cell of a panel, each row says which group it is in."""
        from denshare.intake import is_plain

        return bool(model.groups and not self.given and (self.columns or not is_plain(self)))


class Inside(AtPoints):
    """Find whether rows lie in the region that the model knows."""

    outliers: float = Field(
        default=0.05, kw_only=False, description="The share of the population that the boundary leaves outside."
    )

    def answer(self, about: "Distribution", **heading: Any) -> answers.Insides:
        return answers.Insides(**heading, inside=about.inside(self.x, self.outliers).tolist())


class Quantile(Question):
    """Find the values below which shares of the population lie."""

    p: Annotated[Any, WithJsonSchema({"type": "array"}), Typed("P", _points, ())] = Field(
        kw_only=False, description="Shares of the population, from 0 to 1.", examples=[["0.5"]]
    )

    def answer(self, about: "Distribution", **heading: Any) -> answers.Quantiles:
        from denshare.data.arrays import as_rows

        shares = as_rows(self.p, "p").ravel()
        return answers.Quantiles(**heading, p=shares.tolist(), quantile=_finite(about.ppf(shares)))


class _OfLimits(Question):
    coverage: float = Field(default=0.95, kw_only=False, description="The share of the population inside the interval.")
    confidence: float = Field(default=0.9, kw_only=False, description="How often an end's range holds the true end.")
    side: Side | None = Field(default=None, description="Find this limit alone, with all the rest beyond it.")


class Interval(_OfLimits):
    """Find the central interval, such as a reference interval, with a range for each end."""

    def answer(self, about: "Distribution", **heading: Any) -> answers.CentralInterval:
        limits = about.interval(self.coverage, self.confidence, self.side)
        fields: dict[str, Any] = heading | dict(limits) | {"notices": [*heading["notices"], *limits.notices]}
        return answers.CentralInterval(
            **fields, coverage=self.coverage, confidence=self.confidence, resolution=heading["steps"][0]
        )


class Intervals(_OfLimits):
    """Find the table of intervals: one for each column, and in a panel for each group."""

    over: Annotated[Label | None, Typed("COLUMN:FROM:TO:STEP")] = Field(
        default=None, description="Give a row for each of these values of a column, such as age:2:18:1."
    )

    def answer(self, about: "list[CellLimits]", **heading: Any) -> answers.IntervalTable:
        asked = self.model_dump(include={"coverage", "confidence", "side"})
        return answers.IntervalTable(**heading, **asked, intervals=about)

    def columns_among(self, model: Outline) -> list[Column]:
        if self.over and model.groups:
            raise InvalidInput("over_of_panel", field="over")
        return Question.columns_among(self.replaced(given=self._conditions[0]), model)

    def _narrowed(self, model: "Subject", columns: list[str]) -> "list[CellLimits]":
        asked = self.coverage, self.confidence, self.side
        lines = [line for given in self._conditions for line in model.intervals(*asked, columns, given)]
        return sorted(lines, key=lambda line: columns.index(line.column))

    @property
    def _conditions(self) -> list[Mapping[str, float | str]]:
        if not self.over:
            return [self.given]
        with suppress(ValueError, ArithmeticError):
            name, *numbers = self.over.rsplit(":", 3)
            start, end, step = map(float, numbers)
            if step > 0 and 0 <= (steps := math.floor((end - start) / step + 1e-9)) <= _MOST_STEPS:
                return [{**self.given, name: float(f"{start + at * step:.12g}")} for at in range(steps + 1)]
        raise InvalidInput("bad_over", field="over", limit=_MOST_STEPS)


class Sample(Question):
    """Draw random rows from the model."""

    n: Annotated[int, Typed("N", flags=("--n", "-n"))] = Field(
        default=1, kw_only=False, ge=1, description="How many rows."
    )
    seed: int | None = Field(
        default=None, kw_only=False, ge=0, lt=2**63, description="The same seed gives the same rows."
    )

    def answer(self, about: "Distribution", **heading: Any) -> answers.Draws:
        return answers.Draws(**heading, x=about.rvs(self.n, self.seed).tolist())


def _finite(values: "Floats") -> list[float | None]:
    return [value if math.isfinite(value) else None for value in values.tolist()]


QUESTIONS: dict[str, type[Question]] = {}
"""By the name of their route, command and method."""


class _Answers(Protocol[A]):
    def answer(self, about: Any, **heading: Any) -> A: ...


def _method(kind: Callable[P, _Answers[A]]) -> Callable[Concatenate["Answerer", P], A]:
    def ask(answerer: "Answerer", question: Any) -> Any:
        return answerer.ask(question)

    question = cast(type[Question], kind)
    ask.__name__, ask.__doc__ = question.__name__.lower(), question.__doc__
    QUESTIONS[ask.__name__] = question
    return takes(kind)(ask)


class Answerer(ABC):
    """Whatever has models to ask: a service over HTTP, the same in this process, or a model's file."""

    @abstractmethod
    def ask(self, question: Question) -> answers.Answer: ...

    density = _method(Density)
    cdf = _method(Cdf)
    score = _method(Score)
    inside = _method(Inside)
    quantile = _method(Quantile)
    interval = _method(Interval)
    intervals = _method(Intervals)
    sample = _method(Sample)
