"""The options of a fit and of an adaptation, stated once for Python callers and for the routes."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints, ValidationError, model_validator

from denshare.errors import InvalidInput
from denshare.limits import MAX_COLUMNS, MAX_MAGNITUDE, MIN_SPREAD

Method = Literal["auto", "paper"]
Unit = Literal["row", "person"]

Number = Annotated[float, Field(ge=-MAX_MAGNITUDE, le=MAX_MAGNITUDE)]
Positive = Annotated[float, Field(ge=MIN_SPREAD, le=MAX_MAGNITUDE)]
Label = Annotated[str, StringConstraints(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]*$")]
_PER_COLUMN = Field(min_length=1, max_length=MAX_COLUMNS)


def _distinct(names: list[str]) -> list[str]:
    if len({name.casefold() for name in names}) < len(names):
        raise InvalidInput("same_names")
    return names


def _ordered(ends: tuple[float | None, float | None]) -> tuple[float | None, float | None]:
    low, high = ends
    if low is not None and high is not None and high - low < MIN_SPREAD:
        raise InvalidInput("bounds_reversed")
    return ends


Columns = Annotated[list[Label], _PER_COLUMN, AfterValidator(_distinct)]
Bounds = Annotated[list[Annotated[tuple[Number | None, Number | None], AfterValidator(_ordered)]], _PER_COLUMN]
Resolution = Annotated[list[Positive | None], _PER_COLUMN]


class Document(BaseModel):
    """Immutable, and refuses unknown fields and numbers that are not finite."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, hide_input_in_errors=True, validate_by_name=True
    )

    @classmethod
    def checked(cls, fields: Any, within: str = "") -> Self:
        """Validates `fields`, and raises `InvalidInput` with a message that quotes none of them."""
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            raise InvalidInput.from_faults(error.errors(include_input=False), within) from None


class Metadata(Document):
    """Text that is published with a center."""

    issuer: Label | None = None
    population: Annotated[str, StringConstraints(max_length=2000)] | None = None
    units: Annotated[list[Annotated[str, StringConstraints(max_length=200)]], _PER_COLUMN] | None = None


class _SharedOptions(Document):
    columns: Columns | None = Field(None, description="Column names.")
    bounds: Bounds | None = Field(None, description="[low, high] per column, null for an open end.")
    resolution: Resolution | None = Field(None, description="The recording step of each column.")
    method: Method | None = Field(None, description="`auto`, or `paper` for the published method.")
    bandwidth: Positive | None = Field(None, description="The paper's h, in the data's units.")
    lambda_: float | None = Field(None, alias="lambda", ge=1e-3, le=1e3, description="The paper's lambda.")
    nu: float | None = Field(None, gt=0, le=1, description="The paper's nu.")

    @property
    def chosen_method(self) -> Method:
        tuned = (self.bandwidth, self.lambda_, self.nu) != (None, None, None)
        return "paper" if tuned or self.method == "paper" else "auto"

    @model_validator(mode="after")
    def _one_method(self) -> Self:
        if self.method == "auto" and self.chosen_method == "paper":
            raise InvalidInput("paper_options")
        return self


class SourceOptions(_SharedOptions):
    epsilon: float = Field(1.0, ge=0.01, le=20, description="The cost of this release.")
    max_rows_per_person: int | None = Field(None, ge=1, le=1000, description="With `person`: rows kept of each.")
    publish_curve: bool = Field(False, description="Consent to publish (x, y) pairs with no privacy guarantee.")
    metadata: Metadata = Field(Metadata(), description="Text published with the center.")


class TargetOptions(_SharedOptions):
    convert: Annotated[list[Positive], _PER_COLUMN] | None = Field(
        None, description="A factor per column from the center's units to the target's."
    )
    mu: float | None = Field(None, ge=0, le=1e9, description="Trust in the source. 0 ignores its shape.")
    align: bool = Field(True, description="False leaves the center where it is.")
