"""The data and the options of a fit and of an adaptation. This module loads no numerical code."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self, TypeVar, cast

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Discriminator,
    Field,
    StringConstraints,
    Tag,
    WithJsonSchema,
    model_validator,
)

from denshare.data.groups import Groups
from denshare.data.headings import names_a_sex
from denshare.errors import InvalidInput
from denshare.formats import typed
from denshare.formats.document import Document, Label, Many, Number, Positive, Typed
from denshare.formats.signing import PublicKey
from denshare.limits import (
    MAX_COLUMNS,
    MAX_EPSILON,
    MAX_ROUTINE_ROWS,
    MAX_SOURCE_ROWS,
    MAX_TABLE_COLUMNS,
    MAX_TARGET_ROWS,
    MIN_EPSILON,
    MIN_SPREAD,
)

T = TypeVar("T")
Method = Literal["auto", "paper"]
PrivacyUnit = Literal["row", "person"]
DecimalMark = Literal[".", ","]
DateOrder = Literal["dmy", "mdy"]


def _ordered(ends: Sequence[float | None]) -> Sequence[float | None]:
    low, high = ends
    if low is not None and high is not None and high - low < MIN_SPREAD:
        raise InvalidInput("bounds_reversed")
    return ends


def _declares_groups(by: T) -> T:
    Groups.of(cast(Any, by))
    return by


def per_column_option(form: str, read: Callable[[str], Any] = float) -> Typed:
    return Typed(f"[COLUMN=]{form}", partial(typed.by_column, read))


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
Names = Annotated[Many[Label], ONE_PER_COLUMN, AfterValidator(typed.distinct)]
ONE_PER_PANEL_COLUMN = Field(min_length=1, max_length=MAX_TABLE_COLUMNS)
ManyNames = Annotated[Many[Label], ONE_PER_PANEL_COLUMN, AfterValidator(typed.distinct)]
_Smooth = Mapping[Literal["smooth", "edges"], Many[Number]]
By = Annotated[
    Mapping[Label, Many[Label] | Many[Number] | _Smooth], Field(max_length=8), AfterValidator(_declares_groups)
]
Unit = Annotated[str, StringConstraints(max_length=200)]
_NUMBER = {"type": "number"}
_CELL = {"type": ["number", "string", "null"]}
Rows = Annotated[Any, _list_of(_CELL, {"type": "array", "items": _CELL})]
RowNumbers = Many[Annotated[int, Field(ge=1, lt=2**31)]]
_Text = Annotated[str, StringConstraints(max_length=200)] | float
_Values = Many[_Text] | _Text
_Conditions = Mapping[Literal["=", "!=", "<", "<=", ">", ">="], _Values]
_Densities = Annotated[Any, _list_of(_NUMBER), Typed("COLUMN")]
_Ids = Annotated[Any, _list_of({"type": ["string", "integer"]}), Typed("COLUMN")]


class ReadOptions(Document):
    """What a file may leave in doubt."""

    sheet: Label | None = Field(default=None, description="The sheet of a workbook, if several hold numbers.")
    decimal: DecimalMark | None = Field(default=None, description="The decimal mark, if the file leaves doubt.")
    encoding: Label | None = Field(default=None, description="Of a text file that is not in UTF-8, such as cp1252.")
    header_row: int | None = Field(default=None, ge=0, lt=2**31, description="The header's row, or 0 for none.")
    rows: Annotated[tuple[int | None, int | None] | None, BeforeValidator(typed.row_range), Typed("FIRST:LAST")] = (
        Field(default=None, description="The rows that hold the records, as a spreadsheet numbers them.")
    )


class Long(Document):
    """Which columns of a long table, with a row for each result, hold what."""

    name: Label = Field(description="The test's name.")
    value: Label
    id: Label | None = Field(default=None, description="What the results of one record share. One test needs none.")
    unit: Label | None = None
    tests: ManyNames | None = Field(
        default=None, description="For a list, whose `columns` are its own: the tests to use."
    )


class Age(Document):
    """Two columns of dates."""

    born: Label
    on: Label


class Data(Document):
    """Rows, and which of their columns to use."""

    most_rows: ClassVar[int] = MAX_TARGET_ROWS
    """In one request."""

    x: Annotated[Rows, Typed()] = Field(
        kw_only=False, repr=False, description="A list of numbers (one column), or of rows."
    )
    columns: Annotated[ManyNames | None, Typed("NAME[=HEADING]", list, ("--column", "-c"))] = Field(
        default=None, description="The columns of a list in their order, or those of a table to use."
    )
    missing: Annotated[Many[_Text], Field(max_length=100), Typed("TEXT", list)] = Field(
        default=[], description="Text or a code that stands for no result, such as haemolysed or -999."
    )
    where: Annotated[Mapping[Label, _Values | _Conditions], Typed("COLUMN=VALUE,...", typed.conditions)] = Field(
        default={}, description="Use only the rows that have one of these values. It also takes !=, <, <=, > and >=."
    )
    age: Annotated[Age | None, BeforeValidator(typed.two_dates), Typed("BORN,ON")] = Field(
        default=None, description="Make a column `age`, in years, from these two columns of dates."
    )
    date_order: DateOrder | None = Field(default=None, description="For dates such as 03/04/2026: which comes first.")
    long: Annotated[Long | None, Typed("name=COLUMN,value=COLUMN,id=COLUMN[,unit=COLUMN]", typed.roles)] = Field(
        default=None, description="For a table with a row for each result: which columns hold what."
    )
    labels: Annotated[Mapping[Label, Mapping[Label, Label]], Typed("COLUMN=YOURS:CATEGORY,...", typed.spellings)] = (
        Field(default={}, description="For a panel: other spellings of its categories, such as sex=w:F.")
    )

    def check_count(self, rows: int, field: str | None = None) -> None:
        if rows > self.most_rows:
            raise InvalidInput("too_many_rows", field=field, limit=self.most_rows)

    @property
    def is_private(self) -> bool:
        """Whether they are read with the care that a source's need."""
        return not isinstance(self, TargetData)

    @property
    def typed_units(self) -> Any:
        """The option `units`, wherever it stands."""
        return getattr(getattr(self, "metadata", self), "units", None)


class TargetData(Data):
    """Rows that meet a center or a model, and may be in other units than it."""

    units: Annotated[PerColumn[Unit | None] | None, per_column_option("UNIT", str)] = Field(
        default=None, description="The unit of each of your columns, if the table does not say."
    )
    convert: Annotated[PerColumn[Positive] | None, per_column_option("FACTOR")] = Field(
        default=None, description="For each column, the factor from the center's or the model's units to yours."
    )
    exclude: Annotated[RowNumbers, Typed("ROW", list)] = Field(default=[], description="Leave out this row.")
    row_numbers: Annotated[RowNumbers | None, Typed()] = Field(
        default=None, description="Where each row of a list stands in the sender's file, for notices to name it by."
    )


class OfPeople(TargetData):
    """Rows that are to show how healthy people's results lie."""

    routine: Annotated[bool | None, Typed("", flags=("--routine/--healthy",))] = Field(
        default=None, description="Whether the rows are routine results, which include ill people, or all healthy."
    )
    person: _Ids = Field(default=None, repr=False, description="Each row's id. A person gives one result of each test.")

    def check_count(self, rows: int, field: str | None = None) -> None:
        if not self.routine:
            super().check_count(rows, field)
        elif rows > MAX_ROUTINE_ROWS:
            raise InvalidInput("too_many_rows", field=field, limit=MAX_ROUTINE_ROWS)


class Publisher(Document):
    issuer: Label | None = Field(default=None, description="Who made the center. It is published.")
    population: Annotated[str, StringConstraints(max_length=2000)] | None = Field(
        default=None, description="Whom the rows describe. It is published."
    )


class GivenMetadata(Publisher):
    units: Annotated[PerColumn[Unit | None] | None, per_column_option("UNIT", str)] = Field(
        default=None, description="The unit of each column. It is published."
    )


class _FitOrAdaptation(Data):
    y: _Densities = Field(
        default=None, kw_only=False, repr=False, description="The density at each row, which makes the rows pairs."
    )
    bounds: Annotated[PerColumn[Ends] | None, per_column_option("LOW:HIGH", typed.ends)] = Field(
        default=None, description="Where each column's values can lie. An end may be left open."
    )
    resolution: Annotated[PerColumn[Positive | None] | None, per_column_option("STEP")] = Field(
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
        default=1.0,
        ge=MIN_EPSILON,
        le=MAX_EPSILON,
        description="What this fit costs. Less is more private, and needs more rows.",
    )
    person: _Ids = Field(default=None, repr=False, description="Each row's id, to protect people rather than rows.")
    max_rows_per_person: int | None = Field(
        default=None, ge=1, le=1000, description="With ids: how many rows of each person are used. By default 1."
    )
    publish_curve: bool = Field(default=False, description="Consent to publish pairs, with no privacy guarantee.")
    metadata: GivenMetadata = GivenMetadata()
    by: Annotated[By | None, BeforeValidator(typed.closed_bands), Typed("COLUMN=A,B,...", typed.axes)] = Field(
        default=None,
        description="Makes a panel: categories (codes in quotes), edges of bands, or LOW..HIGH for a curve.",
    )
    all_columns: bool = Field(default=False, description="Makes a panel of every column of a table that holds results.")
    routine: bool = Field(default=False, description="The rows include ill people. The center is of the healthy part.")
    keep_all: bool = Field(default=False, description="Keep the lone far values that would be left out as codes.")

    @property
    def groups(self) -> Groups | None:
        """None unless it asks for a panel."""
        return Groups.of(self.by or {}) if self.by is not None or self.all_columns else None

    @property
    def takes_one_result_each(self) -> bool:
        """Of each test from each person, and not whole rows."""
        return bool(self.groups) and self.person is not None and (self.max_rows_per_person or 1) == 1

    @property
    def column_units(self) -> Any:
        return self.groups.units_apart(self.metadata.units)[1] if self.groups else self.metadata.units

    def with_axes(self, names: Sequence[str] | None) -> Self:
        """With the groups' axes as they were read, and so are to be published."""
        return self.replaced(by=dict(zip(names, self.by.values(), strict=True))) if names and self.by else self

    @model_validator(mode="after")
    def _panel_of_rows(self) -> Self:
        if self.groups and (self.y is not None or self.chosen_method == "paper"):
            raise InvalidInput("not_for_panels", field="y" if self.y is not None else "method")
        if self.routine and (self.y is not None or self.chosen_method == "paper"):
            raise InvalidInput("not_for_routine", field="y" if self.y is not None else "method")
        for axis in self.groups.axes if self.groups else ():
            if axis.edges and names_a_sex(axis.name):
                raise axis.mistaken_for_bands()
        return self


class TargetInput(_FitOrAdaptation, OfPeople):
    volunteers: Annotated[Rows, Typed()] = Field(
        default=None, repr=False, description="With routine results: more rows, of healthy people."
    )
    trust: Annotated[Many[PublicKey], Field(max_length=100), Typed("KEY", list)] = Field(
        default=[], description="Refuse a center that none of these public keys has signed."
    )
    mu: float | None = Field(
        default=None, ge=0, le=1e9, description="Trust in the source. 0 ignores it. By default the data decide."
    )
    align: bool = Field(default=True, description="Whether the center may be moved and stretched.")
    keep_all: bool = Field(default=False, description="Keep the cells that would be set aside as gross errors.")

    @model_validator(mode="after")
    def _routine_rows(self) -> Self:
        if self.routine and (self.y is not None or self.chosen_method == "paper"):
            raise InvalidInput("not_for_routine", field="y" if self.y is not None else "method")
        if self.volunteers is not None and not self.routine:
            raise InvalidInput("volunteers_need_routine", field="volunteers")
        return self
