"""What a service is asked, through any front end. This module loads no numerical code."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import Field, WithJsonSchema, model_validator

from denshare.errors import InvalidInput
from denshare.formats.document import Document, Label, Many, Typed, Version
from denshare.formats.options import SourceInput, TargetData, TargetInput
from denshare.limits import MAX_CENTERS

Dataset = Annotated[Label, Field(description="The budget that pays. Use separate ones only for separate people.")]


class WhichDocument(Document):
    name: Label = Field(default="default", description="The name that it is stored under.")
    version: Version | None = Field(default=None, description="By default the newest.")


class FitRequest(SourceInput):
    name: Label = Field(default="default", description="The center's name.")
    dataset: Dataset = "default"
    idempotency_key: Label | None = Field(
        default=None, exclude=True, description="Repeating a fit with the same one pays only once."
    )

    filters: Annotated[Many[Label], Field(max_length=100), Typed()] = Field(
        default=[], description="For the record: the conditions that the sender applied itself, without their values."
    )

    @property
    def all_filters(self) -> list[str]:
        """With those of `where`, whose values may be people's ids."""
        signs = ((name, own if isinstance(own, Mapping) else ["="]) for name, own in self.where.items())
        return [*self.filters, *(f"{name[:190]} {sign} …" for name, own in signs for sign in own)]

    def fingerprint(self) -> dict[str, Any]:
        """What tells one fit from another, short of its data. Even a hash of the rows could confirm a guess at them."""
        options = self.model_dump(mode="json", exclude={"x", "y", "person"}, exclude_defaults=True)
        if self.where:  # its values are cells of the rows, and may be people's ids
            options["where"] = sorted(self.where)
        return {**options, "by_person": self.person is not None}


class LimitRequest(Document):
    limit_epsilon: float | None = Field(
        default=None, kw_only=False, ge=0, le=1000, description="The most that all fits together may cost."
    )
    dataset: Dataset = Field(default="default", kw_only=False)
    approval: bool | None = Field(
        default=None, description="Whether each fit is a draft, until another key releases it."
    )

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if self.limit_epsilon is None and self.approval is None:
            raise InvalidInput("nothing_to_set", field="limit_epsilon")
        return self


class CenterChoice(Document):
    center: Annotated[Any, WithJsonSchema({"type": ["object", "null"]}), Typed()] = Field(
        default=None, description="A center, as `GET /source/center` returns it."
    )
    centers: Annotated[Any, WithJsonSchema({"type": "array", "items": {"type": "object"}}), Typed()] = Field(
        default=None, description="Up to 10 centers, which the data then weigh."
    )
    source: Annotated[Label | Annotated[Many[Label], Field(max_length=MAX_CENTERS)] | None, Typed("NAME", list)] = (
        Field(default=None, description="Without a center: the configured source to fetch it from, or several.")
    )
    source_name: Label | None = Field(default=None, description="Its name at the source; `default` if left out.")
    source_version: Version | None = Field(default=None, description="Its version; the newest if left out.")

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        is_fetched = bool(self.source or self.source_name or self.source_version)
        if (self.center is not None) + (self.centers is not None) + is_fetched > 1:
            raise InvalidInput("two_origins")
        if self.centers is not None and not (
            isinstance(self.centers, list | tuple) and 0 < len(self.centers) <= MAX_CENTERS
        ):
            raise InvalidInput("center_count", field="centers", limit=MAX_CENTERS)
        return self

    @property
    def given(self) -> list[Any]:
        return list(self.centers or [self.center] * (self.center is not None))


class AdaptRequest(CenterChoice, TargetInput):
    name: Label = Field(default="default", description="The model's name.")


class ObserveRequest(WhichDocument, TargetData):
    pass


class WhichDraft(Document):
    name: Label = Field(default="default", description="The center's name.")
    version: Version = Field(description="As the fit gave it.")


class ReleaseRequest(WhichDraft):
    decline: bool = Field(default=False, description="Discard it instead. It stays paid for.")
    reason: Label | None = Field(default=None, description="For the record.")
