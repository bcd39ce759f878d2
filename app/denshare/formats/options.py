"""The data and the options of a fit and of an adaptation. This module loads no numerical code."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self, TypeVar

from pydantic import AfterValidator, Discriminator, Field, StringConstraints, Tag, WithJsonSchema, model_validator

from denshare.data.columns import OTHER_COLUMNS
from denshare.errors import InvalidInput
from denshare.formats.document import Document, Label, Many, Number, Positive, Typed
from denshare.limits import MAX_COLUMNS, MAX_SOURCE_ROWS, MAX_TARGET_ROWS, MIN_SPREAD

T = TypeVar("T")
Method = Literal["auto", "paper"]
PrivacyUnit = Literal["row", "person"]
DecimalMark = Literal[".", ","]


def _distinct(names: Sequence[str]) -> Sequence[str]:
    if len({name.casefold() for name in names}) < len(names):
        raise InvalidInput("same_names")
    return names


def _ordered(ends: Sequence[float | None]) -> Sequence[float | None]:
    low, high = ends
    if low is not None and high is not None and high - low < MIN_SPREAD:
        raise InvalidInput("bounds_reversed")
    return ends


def _by_column(read: Callable[[str], Any], texts: list[str]) -> list[Any] | dict[str, Any]:
    """Bare values follow the columns' order. A lone one is for every column that is not named.

    >>> _by_column(_ends, ["0:", "change=-1:1"]), _by_column(float, ["1", ""])
    ({'*': [0.0, None], 'change': [-1.0, 1.0]}, [1.0, None])
    """
    parts = [text.rpartition("=") for text in texts]
    names, values = (
        [name or OTHER_COLUMNS for name, _, _ in parts],
        [read(text) if text else None for *_, text in parts],
    )
    if len(texts) > 1 and set(names) == {OTHER_COLUMNS}:
        return values
    return dict(zip(_distinct(names), values, strict=True))


def _ends(text: str) -> list[float | None]:
    low, high = (float(end) if end.strip() else None for end in text.split(":"))
    return [low, high]


def _per_column(form: str, read: Callable[[str], Any] = float) -> Typed:
    return Typed(f"[COLUMN=]{form}", partial(_by_column, read))


def _list_of(*items: dict[str, Any]) -> WithJsonSchema:
    return WithJsonSchema({"anyOf": [{"type": "array", "items": item} for item in items]})


if TYPE_CHECKING:
    Ends = Sequence[float | None]
    PerColumn = Sequence[T] | Mapping[str, T]
else:
    Ends = Annotated[tuple[Number | None, Number | None], AfterValidator(_ordered)]
    PerColumn = Annotated[
        Annotated[list[T], Tag("[list]")] | Annotated[dict[str, T], Tag("[mapping]")],
        Discriminator(lambda value: "[mapping]" if isinstance(value, Mapping) else "[list]"),
    ]

ONE_PER_COLUMN = Field(min_length=1, max_length=MAX_COLUMNS)
Names = Annotated[Many[Label], ONE_PER_COLUMN, AfterValidator(_distinct)]
Unit = Annotated[str, StringConstraints(max_length=200)]
_NUMBER = {"type": "number"}
Rows = Annotated[Any, _list_of(_NUMBER, {"type": "array", "items": _NUMBER})]
_Densities = Annotated[Any, _list_of(_NUMBER), Typed("COLUMN")]
_Ids = Annotated[Any, _list_of({"type": ["string", "integer"]}), Typed("COLUMN")]


class ReadOptions(Document):
    """What a file may leave in doubt."""

    sheet: Label | None = Field(default=None, description="The sheet of a workbook, if several hold numbers.")
    decimal: DecimalMark | None = Field(default=None, description="The decimal mark, if the file leaves doubt.")


class Data(Document):
    """Rows, and which of their columns to use."""

    most_rows: ClassVar[int] = MAX_TARGET_ROWS
    """In one request."""

    x: Annotated[Rows, Typed()] = Field(
        kw_only=False, repr=False, description="A list of numbers (one column), or of rows."
    )
    columns: Annotated[Names | None, Typed("NAME[=HEADING]", list, ("--column", "-c"))] = Field(
        default=None, description="The columns of a list in their order, or those of a table to use."
    )


class Publisher(Document):
    issuer: Label | None = Field(default=None, description="Who made the center. It is published.")
    population: Annotated[str, StringConstraints(max_length=2000)] | None = Field(
        default=None, description="Whom the rows describe. It is published."
    )


class GivenMetadata(Publisher):
    units: Annotated[PerColumn[Unit | None] | None, _per_column("UNIT", str)] = Field(
        default=None, description="The unit of each column. It is published."
    )


class _FitOrAdaptation(Data):
    y: _Densities = Field(
        default=None, kw_only=False, repr=False, description="The density at each row, which makes the rows pairs."
    )
    bounds: Annotated[PerColumn[Ends] | None, _per_column("LOW:HIGH", _ends)] = Field(
        default=None, description="Where each column's values can lie. An end may be left open."
    )
    resolution: Annotated[PerColumn[Positive | None] | None, _per_column("STEP")] = Field(
        default=None, description="The recording step of each column, such as 1 for whole minutes."
    )
    method: Method | None = Field(default=None, description="`paper` runs the method as it was published.")
    bandwidth: Positive | None = Field(default=None, description="The paper's h, in the data's units.")
    lambda_: float | None = Field(default=None, ge=1e-3, le=1e3, description="The paper's lambda.")
    nu: float | None = Field(default=None, gt=0, le=1, description="The paper's nu.")

    @property
    def chosen_method(self) -> Method:
        tuned = (self.bandwidth, self.lambda_, self.nu) != (None, None, None)
        return "paper" if tuned or self.method == "paper" else "auto"

    @model_validator(mode="after")
    def _one_method(self) -> Self:
        if self.method == "auto" and self.chosen_method == "paper":
            raise InvalidInput("paper_options")
        return self


class SourceInput(_FitOrAdaptation):
    most_rows: ClassVar[int] = MAX_SOURCE_ROWS

    epsilon: float = Field(
        default=1.0, ge=0.01, le=20, description="What this fit costs. Less is more private, and needs more rows."
    )
    person: _Ids = Field(default=None, repr=False, description="Each row's id, to protect people rather than rows.")
    max_rows_per_person: int | None = Field(
        default=None, ge=1, le=1000, description="With ids: how many rows of each person are used. By default 1."
    )
    publish_curve: bool = Field(default=False, description="Consent to publish pairs, with no privacy guarantee.")
    metadata: GivenMetadata = GivenMetadata()


class TargetInput(_FitOrAdaptation):
    convert: Annotated[PerColumn[Positive] | None, _per_column("FACTOR")] = Field(
        default=None, description="For each column, the factor from the center's units to the target's."
    )
    mu: float | None = Field(
        default=None, ge=0, le=1e9, description="Trust in the source. 0 ignores it. By default the data decide."
    )
    align: bool = Field(default=True, description="Whether the center may be moved and stretched.")
    keep_all: bool = Field(default=False, description="Keep the cells that would be set aside as gross errors.")
