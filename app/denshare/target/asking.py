"""What every question shares: which columns it is about, and how one that is asked at points reads them.

This module loads no numerical code until a question is answered.
"""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Protocol, cast

from pydantic import BeforeValidator, Field

from denshare.data.columns import Column, matches_of, positions_of
from denshare.data.groups import Groups
from denshare.errors import InvalidInput
from denshare.formats import answers
from denshare.formats.document import Document, Label, Many, Typed
from denshare.formats.options import Rows, TargetData
from denshare.formats.requests import WhichDocument
from denshare.limits import MAX_BATCH_POINTS
from denshare.notices import Notice, about_rows

if TYPE_CHECKING:
    from denshare.data.observations import Observations
    from denshare.target.subjects import Subject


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


def typed_points(texts: list[str]) -> list[list[float]]:
    return [[float(coordinate) for coordinate in text.split(",")] for text in texts]


class Question(WhichDocument):
    """It is about one version of a model, narrowed to some columns and given the values of others."""

    has_status: ClassVar[bool] = False
    """Whether its answer shows how the limits stand."""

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
        names = [entry if matches_of(entry, known) else entry.partition("=")[0] for entry in self.entries]
        asked = positions_of(names, known, "column") or [at for at in range(len(known)) if at not in given]
        if not asked:
            raise InvalidInput("all_given", field="given")
        if set(asked) & set(given):
            raise InvalidInput("asked_and_given")
        return [model.described[position] for position in asked]

    def put_to(self, model: "Subject", name: str, version: int) -> answers.Answer:
        columns = self.columns_among(model)
        about = self._narrowed(model, [column.name for column in columns])
        return self.answer(about, **heading_of(model, name, version, columns))

    def _narrowed(self, model: "Subject", columns: list[str]) -> Any:
        return model.narrowed(columns, self.given)

    @property
    def entries(self) -> Sequence[str]:
        return [self.column] if isinstance(self.column, str) else self.column


def heading_of(model: "Subject", name: str, version: int, columns: Sequence[Column]) -> dict[str, Any]:
    """An answer ignores the `steps`, which are for its question."""
    named = {"columns": [column.name for column in columns], "units": [column.unit for column in columns]}
    return {"name": name, "version": version, "notices": model.notices, "steps": [own.step for own in columns], **named}


def at_limits(rows: "Observations") -> list[Notice]:
    return about_rows("answered_at_limit", rows.row_numbers[(rows.low < rows.high).any(axis=1)])


class MayBeApproved(Document):
    approved: bool = Field(default=False, description="Use the approved table that is in force.")
    on: Annotated[date | None, Typed("YYYY-MM-DD")] = Field(
        default=None, description="In force on this day, not today."
    )

    @property
    def is_of_approved(self) -> bool:
        return self.approved or self.on is not None


class AtPoints(Question, TargetData):
    """It has an answer for each point, so it also takes a batch or a table, which comes back with more columns."""

    most_rows: ClassVar[int] = MAX_BATCH_POINTS

    x: Annotated[Rows, Typed("X[,X...]", typed_points, ())] = Field(
        kw_only=False, repr=False, description="The points.", examples=[["95"]]
    )

    def put_to(self, model: "Subject", name: str, version: int) -> answers.Answer:
        """By the time of `answer`, `x` is an array (n, d)."""
        from denshare.intake import as_points, as_sent, is_plain, told_of

        if not is_plain(self):
            at_rows, rows = self.at_rows(model)
            return told_of(at_rows.put_to(model, name, version), rows)
        heading = heading_of(model, name, version, self.columns_among(model))
        about = self._narrowed(model, heading["columns"])
        points = as_points(self.x, heading["columns"], self.columns, heading["units"])
        return self.replaced(x=points).answer(about, x=as_sent(points), **heading)

    def at_rows(self, model: Outline) -> tuple["AtPoints", "Observations"]:
        """The same question at a table's complete rows, and about those of the model's columns that it has."""
        from denshare.intake import observed_like

        rows = observed_like(self._as_data, self.columns_among(model))
        self.check_count(len(rows))
        return self._bare(x=rows.values, column=rows.names), rows.noting(*at_limits(rows))

    @property
    def _as_data(self) -> TargetData:
        return self.replaced(columns=self.columns or self.entries or None)

    def _bare(self, **data: Any) -> "AtPoints":
        """With none of the options for reading."""
        return self.model_construct(
            **{field: value for field, value in self if field not in TargetData.model_fields} | data
        )
