"""Every question that a model answers. The routes, the commands and the client's methods are made from this module.

A question's docstring is its help, its fields are its options, and its `answer` names the document that comes back.
This module loads no numerical code until a question is answered.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Concatenate, Protocol, TypeVar, cast

from pydantic import BeforeValidator, Field, WithJsonSchema

from denshare.data.columns import matches_of, positions_of, with_units
from denshare.errors import InvalidInput
from denshare.formats import answers
from denshare.formats.document import Label, Many, P, Typed, takes
from denshare.formats.options import Rows, TargetData
from denshare.formats.requests import WhichDocument
from denshare.limits import MAX_BATCH_POINTS
from denshare.notices import about_rows

if TYPE_CHECKING:
    from denshare.data.observations import Observations
    from denshare.density import Floats
    from denshare.formats.report import Report
    from denshare.target.distribution import Distribution
    from denshare.target.model import Model

A = TypeVar("A", bound=answers.Answer, covariant=True)


def _given_values(given: Any) -> Any:
    """
    >>> _given_values(["age:50", "ratio a:b:0.5"])
    {'age': 50.0, 'ratio a:b': 0.5}
    """
    if not isinstance(given, list):
        return given
    pairs = [str(pair).rpartition(":") for pair in given]
    try:
        values = {column: float(text if column else "") for column, _, text in pairs}
    except ValueError:
        raise InvalidInput("bad_given") from None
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
    given: Annotated[Mapping[str, float], BeforeValidator(_given_values), Typed("COLUMN:VALUE", list)] = Field(
        default={}, description="Hold these columns at these values."
    )

    @abstractmethod
    def answer(self, about: "Distribution", **heading: Any) -> answers.Answer: ...

    @classmethod
    def answer_type(cls) -> type[answers.Answer]:
        return cast(type[answers.Answer], cls.answer.__annotations__["return"])

    def columns_among(self, known: Sequence[str]) -> list[str]:
        """The columns that it is about, in order and as the model spells them."""
        given = positions_of(list(self.given), known, "given")
        # NAME=HEADING also says where a table has that column, which is no concern of the model's.
        names = [entry if matches_of(entry, known) else entry.partition("=")[0] for entry in self._entries]
        asked = positions_of(names, known, "column") or [at for at in range(len(known)) if at not in given]
        if not asked:
            raise InvalidInput("all_given", field="given")
        if set(asked) & set(given):
            raise InvalidInput("asked_and_given")
        return [known[position] for position in asked]

    def put_to(self, model: "Model", name: str, version: int) -> answers.Answer:
        about: Distribution = model
        if self.column or self.given:
            columns = self.columns_among(model.columns)
            about = (model.given(self.given) if self.given else model).marginal(*columns)
        units = dict(zip(model.columns, model.report.units, strict=False))
        heading = {"columns": about.columns, "units": list(map(units.get, about.columns))}
        return self._answer_about(about, name=name, version=version, notices=model.report.notices, **heading)

    def _answer_about(self, about: "Distribution", **heading: Any) -> answers.Answer:
        return self.answer(about, **heading)

    @property
    def _entries(self) -> Sequence[str]:
        return [self.column] if isinstance(self.column, str) else self.column


class AtPoints(Question, TargetData):
    """It has an answer for each point, so it also takes a batch or a table, which comes back with more columns."""

    most_rows: ClassVar[int] = MAX_BATCH_POINTS

    x: Annotated[Rows, Typed("X[,X...]", _points, ())] = Field(
        kw_only=False, repr=False, description="The points.", examples=[["95"]]
    )

    def put_to(self, model: "Model", name: str, version: int) -> answers.Answer:
        from denshare.intake import is_plain, told_of

        if is_plain(self):
            return super().put_to(model, name, version)
        at_rows, rows = self.at_rows(model.report)
        return told_of(at_rows.put_to(model, name, version), rows)

    def _answer_about(self, about: "Distribution", **heading: Any) -> answers.Answer:
        """By the time of `answer`, `x` is an array (n, d)."""
        from denshare.intake import as_points, as_sent

        points = as_points(self.x, about.columns, self.columns, heading["units"])
        return self.replaced(x=points).answer(about, x=as_sent(points), **heading)

    def at_rows(self, model: "Report") -> tuple["AtPoints", "Observations"]:
        """The same question at a table's complete rows, and about those of the model's columns that it has."""
        import numpy as np

        from denshare.intake import observed_like

        asked = self.columns_among(model.columns)
        known = {column.name: column for column in with_units(model.columns, model.units)}
        rows = observed_like(
            self.replaced(columns=self.columns or self._entries or None), [known[name] for name in asked]
        )
        if len(rows) > self.most_rows:
            raise InvalidInput("too_many_rows", limit=self.most_rows)
        censored = about_rows("answered_at_limit", rows.row_numbers[(rows.low < rows.high).any(axis=1)])
        fields = {field: value for field, value in self if field not in TargetData.model_fields}
        fields |= {"x": np.where(np.isinf(rows.low), rows.high, rows.low), "column": rows.names}
        return self.model_construct(**fields), rows.noting(*censored)


class Density(AtPoints):
    """Find the density at points."""

    def answer(self, about: "Distribution", **heading: Any) -> answers.Densities:
        logs = about.density.logpdf(self.x)
        return answers.Densities(**heading, density=(math.e**logs).tolist(), log_density=_finite(logs))


class Cdf(AtPoints):
    """Find the share of the population at or below values."""

    def answer(self, about: "Distribution", **heading: Any) -> answers.Shares:
        return answers.Shares(**heading, cdf=about.cdf(self.x).tolist())


class Score(AtPoints):
    """Find how unusual rows or values are."""

    def answer(self, about: "Distribution", **heading: Any) -> answers.Scores:
        p_value, top_column, percentile = about.score(self.x)
        percentiles = None if percentile is None else percentile.tolist()
        return answers.Scores(**heading, p_value=p_value.tolist(), top_column=top_column, percentile=percentiles)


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


class Interval(Question):
    """Find the central interval, such as a reference interval, with a range for each end."""

    coverage: float = Field(default=0.95, kw_only=False, description="The share of the population inside the interval.")
    confidence: float = Field(default=0.9, kw_only=False, description="How often an end's range holds the true end.")

    def answer(self, about: "Distribution", **heading: Any) -> answers.CentralInterval:
        limits = about.interval(self.coverage, self.confidence)
        fields: dict[str, Any] = heading | dict(limits) | {"notices": [*heading["notices"], *limits.notices]}
        return answers.CentralInterval(**fields, coverage=self.coverage, confidence=self.confidence)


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
    sample = _method(Sample)
