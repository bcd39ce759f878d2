"""Where a target gets a center: from the request, from a configured source, or from its own source role."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Self

from pydantic import Field, ValidationError, model_validator

from denshare.client import Source, fetch_center
from denshare.errors import InvalidInput
from denshare.formats.center import Center
from denshare.formats.options import Document, Label
from denshare.formats.records import Provenance
from denshare.limits import MAX_VERSION
from denshare.service.access import Caller
from denshare.service.source import SourceService

Version = Annotated[int, Field(ge=1, le=MAX_VERSION)]

_ONLY_IN_MODELS = {"model_format", "center_id"}  # a saved model, and the description of one


class CenterChoice(Document):
    center: dict[str, Any] | None = Field(None, description="A center, as `GET /source/center` returns it.")
    source: Label | None = Field(None, description="Without `center`: the configured source to fetch it from.")
    source_name: Label | None = Field(None, description="The center's name at the source; `default` if left out.")
    source_version: Version | None = Field(None, description="Its version; the newest if left out.")

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if self.center is not None and (self.source or self.source_name or self.source_version):
            raise InvalidInput("two_origins")
        return self


@dataclass(frozen=True)
class Origins:
    """`sources` come from the operator, so no request can point the service anywhere."""

    sources: Mapping[str, Source]
    own: SourceService | None = None

    def obtain(self, caller: Caller, choice: CenterChoice) -> tuple[Center, Provenance]:
        if choice.center is not None:
            center = _inline_center(choice.center)
            return center, Provenance.of(center, "inline")
        name = choice.source_name or "default"
        if self.own and not self.sources and not choice.source:
            center = Center.from_json(self.own.export(caller, name, choice.source_version))
            return center, Provenance.of(center, "own")
        source = self._configured(choice.source)
        center = fetch_center(self.sources[source], name, choice.source_version)
        return center, Provenance.of(center, "fetched", source)

    def _configured(self, source: str | None) -> str:
        if not self.sources:
            raise InvalidInput("no_source_configured", field="source")
        if source is None and len(self.sources) == 1:
            return next(iter(self.sources))
        if source is None or source not in self.sources:
            raise InvalidInput("unknown_source", field="source", sources=list(self.sources))
        return source


def _inline_center(fields: dict[str, Any]) -> Center:
    if _ONLY_IN_MODELS & fields.keys():
        raise InvalidInput("model_for_center", field="center")
    try:
        # Only as JSON can it be checked strictly, so that `true` or "1" is not taken for a number.
        return Center.model_validate_json(json.dumps(fields), strict=True)
    except ValidationError as error:
        raise InvalidInput.from_faults(error.errors(include_input=False), within="center") from None
