"""Where a target gets a center: from the request, from a configured source, or from its own source role."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from denshare.errors import InvalidInput
from denshare.formats.center import Center
from denshare.formats.panel import Panel, any_center
from denshare.formats.records import Provenance
from denshare.formats.requests import CenterChoice
from denshare.service.access import Caller

if TYPE_CHECKING:
    from denshare.client import Source
    from denshare.service.source import SourceService


@dataclass(frozen=True)
class Origins:
    """`sources` come from the operator, so no request can point the service anywhere."""

    sources: Mapping[str, "Source"]
    own: "SourceService | None" = None
    trusted: Mapping[str, str] = field(default_factory=dict)
    """The name of each signer's key. With any, no other signer will do, however a center comes."""

    def obtain(self, caller: Caller, choice: CenterChoice) -> tuple[list[Center | Panel], Provenance]:
        """With the provenance of the first."""
        centers, provenance = self._obtained(caller, choice)
        for center in centers:
            center.check_signer(self.trusted)
        keys = {signature.key for center in centers if (signature := center.metadata.signature)}
        return centers, provenance.replaced(signers={key: name for key, name in self.trusted.items() if key in keys})

    def _obtained(self, caller: Caller, choice: CenterChoice) -> tuple[list[Center | Panel], Provenance]:
        if centers := list(map(any_center, choice.given)):
            return centers, Provenance.of(centers[0], "inline")
        name = choice.source_name or "default"
        if self.own and not self.sources and not choice.source:
            center = any_center(self.own.export(caller, name, choice.source_version))
            return [center], Provenance.of(center, "own")
        from denshare.client import fetch_center

        named = [choice.source] if isinstance(choice.source, str) else choice.source or ()
        sources = list(map(self._configured, named)) or [self._configured(None)]
        centers = [fetch_center(self.sources[source], name, choice.source_version) for source in sources]
        return centers, Provenance.of(centers[0], "fetched", sources[0])

    def _configured(self, source: str | None) -> str:
        if not self.sources:
            raise InvalidInput("no_source_configured", field="source")
        if source is None and len(self.sources) == 1:
            return next(iter(self.sources))
        if source is None or source not in self.sources:
            raise InvalidInput("unknown_source", field="source", sources=list(self.sources))
        return source
