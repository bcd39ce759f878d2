"""Every question that a model answers. The routes, the commands and the client's methods are made from this module.

A question's docstring is its help, its fields are its options, and its `answer` names the document that comes back.
This module loads no numerical code until a question is answered.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Concatenate, Protocol, TypeVar, cast

from pydantic import Field, WithJsonSchema

from denshare.data.columns import Column
from denshare.errors import InvalidInput
from denshare.formats import answers
from denshare.formats.document import Label, P, Typed, takes
from denshare.formats.limits import CellLimits, MayBeMerged, Side
from denshare.notices import about_rows
from denshare.target.asking import AtPoints, MayBeApproved, Outline, Question, at_limits, heading_of, typed_points

if TYPE_CHECKING:
    from denshare.data.observations import Observations
    from denshare.density import Floats
    from denshare.target.distribution import Distribution
    from denshare.target.panel.model import PanelLaws
    from denshare.target.subjects import Subject

A = TypeVar("A", bound=answers.Answer, covariant=True)


_MOST_STEPS = 500


class Density(AtPoints):
    """Find the density at points."""

    def answer(self, about: "Distribution", **heading: Any) -> answers.Densities:
        logs = about.density.logpdf(self.x)
        return answers.Densities.model_construct(**heading, density=(math.e**logs).tolist(), log_density=_finite(logs))


class Cdf(AtPoints):
    """Find the share of the population at or below values."""

    def answer(self, about: "Distribution", **heading: Any) -> answers.Shares:
        from denshare.target.flags import recorded_cdf

        below, step = about.cdf(self.x), heading["steps"][0]
        recorded = recorded_cdf(about, self.x, step).tolist() if step else None
        return answers.Shares(**heading, cdf=below.tolist(), recorded=recorded)


class Score(MayBeApproved, AtPoints):
    """Find whether values lie below, inside or above the interval, and how unusual they are."""

    has_status: ClassVar[bool] = True

    def answer(self, about: dict[str, Any], **heading: Any) -> answers.Scores:
        return answers.Scores.model_construct(**heading | about)

    def put_to(self, model: "Subject", name: str, version: int) -> answers.Answer:
        import numpy as np

        from denshare.data.observations import Observations
        from denshare.intake import as_points, is_plain, told_of
        from denshare.target.flags import judged, scored_by_group, scored_together
        from denshare.target.scale import check_scale

        if is_plain(self) and not self._reads_groups(model):
            columns = self.columns_among(model)
            points = as_points(self.x, [own.name for own in columns], self.columns, [own.unit for own in columns])
            read = Observations(points, points, [Column(own.name) for own in columns])
            rows = replace(read, columns=columns)
        else:
            as_read, rows = self.at_rows(model)
            read = as_read.x
        heading = heading_of(model, name, version, rows.columns or [])
        if rows.groups is not None:
            check_scale(model, read, self.convert, are_healthy=False)
            found = judged(model, rows, {})
            figures = scored_by_group(cast("PanelLaws", getattr(model, "model", model)), rows, found["flags"])
            return told_of(self.answer(found | figures, **heading), rows)
        about = self._narrowed(model, heading["columns"])
        groups = np.full(len(read), model.groups.number_of(self.given)) if model.groups else None
        check_scale(model, replace(read, groups=groups), self.convert, are_healthy=False)
        return told_of(self.answer(judged(model, rows, self.given) | scored_together(about, rows), **heading), rows)

    def at_rows(self, model: Outline) -> tuple["AtPoints", "Observations"]:
        """Every row that has a result. The question keeps them in their own units, for the model to check."""
        import numpy as np

        from denshare.intake import converted, observed

        known, groups = self.columns_among(model), model.groups if self._reads_groups(model) else None
        read = observed(self._as_data, [column.name for column in known], groups, partial=True)
        self.check_count(len(read))
        rows = converted(read, known, self.convert)
        question = self._bare(x=read, columns=rows.names, column=[] if groups else rows.names, convert=self.convert)
        if groups:
            return question, rows
        lacking = about_rows("rows_only_flagged", rows.row_numbers[np.isnan(rows.low).any(axis=1)])
        return question, rows.noting(*lacking, *at_limits(rows))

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

    p: Annotated[Any, WithJsonSchema({"type": "array"}), Typed("P", typed_points, ())] = Field(
        kw_only=False, description="Shares of the population, from 0 to 1.", examples=[["0.5"]]
    )

    def answer(self, about: "Distribution", **heading: Any) -> answers.Quantiles:
        from denshare.data.arrays import as_rows

        shares = as_rows(self.p, "p").ravel()
        return answers.Quantiles(**heading, p=shares.tolist(), quantile=_finite(about.ppf(shares)))


class _OfLimits(Question):
    has_status: ClassVar[bool] = True

    coverage: float = Field(default=0.95, kw_only=False, description="The share of the population inside the interval.")
    confidence: float = Field(default=0.9, kw_only=False, description="How often an end's range holds the true end.")
    side: Side | None = Field(default=None, description="Find this limit alone, with all the rest beyond it.")


class Interval(_OfLimits):
    """Find the central interval, such as a reference interval, with a range for each end."""

    def answer(self, about: CellLimits, **heading: Any) -> answers.CentralInterval:
        notices = heading["notices"] + [own for own in about.notices if own not in heading["notices"]]
        fields: dict[str, Any] = heading | dict(about) | {"notices": notices}
        return answers.CentralInterval(**fields, coverage=self.coverage, confidence=self.confidence)

    def _narrowed(self, model: "Subject", columns: list[str]) -> CellLimits:
        if len(columns) > 1 or model.groups:
            model.narrowed(columns, self.given).interval()  # it says why these are not one law
        return model.intervals(self.coverage, self.confidence, self.side, columns, self.given)[0]


class Intervals(MayBeApproved, MayBeMerged, _OfLimits):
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
        lines = [line for given in self._conditions for line in model.intervals(*asked, columns, given, self.merged)]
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
    finite: list[float | None] = values.tolist()
    for at in (~(abs(values) < math.inf)).nonzero()[0].tolist():
        finite[at] = None
    return finite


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
