"""What a service is asked, through any front end. This module loads no numerical code."""

from typing import Annotated, Any, Self

from pydantic import Field, WithJsonSchema, model_validator

from denshare.errors import InvalidInput
from denshare.formats.document import Document, Label, Typed, Version
from denshare.formats.options import SourceInput, TargetData, TargetInput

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

    def fingerprint(self) -> dict[str, Any]:
        """What tells one fit from another, short of its data. Even a hash of the rows could confirm a guess at them."""
        options = self.model_dump(mode="json", exclude={"x", "y", "person"}, exclude_defaults=True)
        return {**options, "by_person": self.person is not None}


class LimitRequest(Document):
    limit_epsilon: float = Field(kw_only=False, ge=0, le=1000, description="The most that all fits together may cost.")
    dataset: Dataset = Field(default="default", kw_only=False)


class CenterChoice(Document):
    center: Annotated[Any, WithJsonSchema({"type": ["object", "null"]}), Typed()] = Field(
        default=None, description="A center, as `GET /source/center` returns it."
    )
    source: Label | None = Field(default=None, description="Without `center`: the configured source to fetch it from.")
    source_name: Label | None = Field(default=None, description="Its name at the source; `default` if left out.")
    source_version: Version | None = Field(default=None, description="Its version; the newest if left out.")

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if self.center is not None and (self.source or self.source_name or self.source_version):
            raise InvalidInput("two_origins")
        return self


class AdaptRequest(CenterChoice, TargetInput):
    name: Label = Field(default="default", description="The model's name.")


class ObserveRequest(WhichDocument, TargetData):
    pass
