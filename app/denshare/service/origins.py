"""Where a target gets a center: from the request, from a configured source, or from its own source role."""

from collections.abc import Mapping
from dataclasses import dataclass

from denshare.client import Source, fetch_center
from denshare.errors import InvalidInput
from denshare.formats.center import Center
from denshare.formats.records import Provenance
from denshare.formats.requests import CenterChoice
from denshare.service.access import Caller
from denshare.service.source import SourceService


@dataclass(frozen=True)
class Origins:
    """`sources` come from the operator, so no request can point the service anywhere."""

    sources: Mapping[str, Source]
    own: SourceService | None = None

    def obtain(self, caller: Caller, choice: CenterChoice) -> tuple[Center, Provenance]:
        if choice.center is not None:
            center = Center.given(choice.center)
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
