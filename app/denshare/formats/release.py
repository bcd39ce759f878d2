"""What a center and a panel share. Either is all that leaves a source, and is untrusted input at a target."""

import hashlib
import json
import re
from abc import abstractmethod
from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np
from pydantic import AwareDatetime, BeforeValidator, ConfigDict, Field, field_validator, model_validator
from pydantic_core import to_json

from denshare import saving
from denshare.data.columns import Column, per_column, with_units
from denshare.data.groups import Groups
from denshare.density import Floats, Warp
from denshare.density.laws import KNOTS, LIMITS
from denshare.errors import InvalidInput
from denshare.formats.document import Document, Label, Number, Positive
from denshare.formats.options import ONE_PER_PANEL_COLUMN, Ends, ManyNames, PrivacyUnit, Publisher, Unit
from denshare.formats.signing import Signature
from denshare.limits import MAX_CENTER_TERMS, MIN_SPREAD
from denshare.notices import Notice

if TYPE_CHECKING:
    from denshare.formats.verification import Verification

_ONLY_IN_MODELS = {"model_format", "center_id"}  # a saved model, and the description of one
_SCORES = np.linspace(KNOTS[LIMITS[0]], KNOTS[LIMITS[1]], 17)
_FAR_SPREADS = 5  # from the median, where a normal law has its limits at 2
_IF_KNOWN = Field(exclude_if=lambda value: value is None)  # so that an older center is written as it was read
# The metadata are checked once they are parsed, when a pair has already become a list.
_FROM_A_LIST = BeforeValidator(lambda ends: tuple(ends) if isinstance(ends, list) else ends)


class Asinh(Document):
    """A column's terms live on u = origin + scale * asinh((x - origin) / scale)."""

    type: Literal["asinh"] = "asinh"
    origin: Number
    scale: Positive

    @classmethod
    def of(cls, warp: Warp) -> Self | None:
        return None if warp.scale is None else cls(origin=warp.origin, scale=warp.scale)


def warp_of(transform: Asinh | None) -> Warp:
    return Warp(transform.origin, transform.scale) if transform else Warp()


class Privacy(Document):
    """The guarantee that a center carries. A published curve carries none."""

    mechanism: Literal["discrete_gaussian", "none"]
    epsilon: Annotated[float, Field(gt=0)] | None = None
    delta: Annotated[float, Field(gt=0, lt=1)] | None = None
    unit: PrivacyUnit | None = None
    max_rows_per_person: Annotated[int, Field(ge=1)] | None = None
    noisy_rows: Annotated[int, Field(ge=1, le=10**15)] | None = None


class HealthyPart(Document):
    """What a fit to routine results found in one column."""

    share: float = Field(ge=0, le=1, description="Of the rows, as estimated.")
    distinct: bool = Field(description="Whether it could be told from the ill. If not, its limits are a rough guess.")
    doubt: float = Field(ge=0, le=1000, description="The standard error of its 95% limits, in its own deviations.")


def indistinct(parts: Mapping[str, HealthyPart | None]) -> list[Notice]:
    columns = [name for name, part in parts.items() if part and not part.distinct]
    return [Notice.of("no_healthy_part", columns=columns)] if columns else []


class Metadata(Publisher):
    """What is published beside a center's terms. A reader that ignores it still has a sound density."""

    model_config = ConfigDict(extra="ignore")  # a later release may publish more

    units: Annotated[list[Unit], ONE_PER_PANEL_COLUMN] | None = None
    masses: Annotated[list[Annotated[list[Number], Field(max_length=MAX_CENTER_TERMS)]] | None, _IF_KNOWN] = None
    """For each column, the values that many rows share. A term whose point has such a value is a mass there."""
    nonnegative: Annotated[list[bool] | None, _IF_KNOWN] = None
    """For each column, whether the noisy tallies showed no negative value."""
    routine: Annotated[list[HealthyPart | None] | None, _IF_KNOWN] = None
    """For each column, if the rows included ill people. The center is then of the healthy ones."""
    left_out: Annotated[list[Annotated[float, Field(ge=0, le=1)]] | None, _IF_KNOWN] = None
    """For each column, the noisy share of its values that were taken for codes."""
    codes: Annotated[list[Annotated[list[Number], Field(max_length=MAX_CENTER_TERMS)]] | None, _IF_KNOWN] = None
    """For each column, those of them that enough rows had for the noisy tallies to show."""
    detection_limits: Annotated[list[Annotated[Ends, _FROM_A_LIST]] | None, _IF_KNOWN] = None
    """For each column, low and high. Past one, the law is extrapolated and only its total is known."""
    signature: Annotated[Signature | None, _IF_KNOWN] = None
    """Of all the rest of the document. It stands here so that earlier readers pass over it."""


class Release(Document):
    format: int
    id: Label
    name: Label = "default"
    version: Annotated[int, Field(ge=1)] = 1
    created_at: AwareDatetime
    columns: ManyNames
    bounds: list[Ends] | None = None
    resolution: list[Positive | None] | None = None
    privacy: Privacy
    metadata: Metadata = Metadata()

    @classmethod
    def made(
        cls, of: Sequence[Column], publisher: Publisher | None, found: Mapping[str, Any], /, **fields: Any
    ) -> Self:
        """Of these columns, with what was `found` about them as further metadata."""
        bounds, steps = [column.bounds for column in of], [column.step for column in of]
        units, told = [column.unit or "" for column in of], publisher or Publisher()
        release = cls(
            id="pending",
            created_at=datetime.now(UTC).replace(microsecond=0),
            columns=[column.name for column in of],
            bounds=None if set(bounds) == {(None, None)} else list(bounds),
            resolution=steps if any(steps) else None,
            metadata=Metadata(
                issuer=told.issuer, population=told.population, units=units if any(units) else None, **found
            ),
            **fields,
        )
        return release.replaced(id=release.content_hash())

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        return cls.given(fields_in(text))

    @classmethod
    def given(cls, center: Any) -> Self:
        """A center, or its document as a caller has parsed it."""
        if isinstance(center, cls):
            return center
        if isinstance(center, dict) and _ONLY_IN_MODELS & center.keys():
            raise InvalidInput("model_for_center", field="center")
        if isinstance(center, dict) and ("by" in center) != ("by" in cls.model_fields):
            raise InvalidInput("other_kind_of_center", field="center", kind=cls.__name__.lower())
        release = cls.parsed(to_json(center, serialize_unknown=True), within="center")
        if re.fullmatch("[0-9a-f]{32}", release.id) and release.id != release.content_hash():
            raise InvalidInput("center_was_edited", field="center")
        if (signature := release.metadata.signature) and not signature.holds_for(release._as_signed()):
            raise InvalidInput("signature_fails", field="center")
        return release

    def to_json(self) -> str:
        return self.model_dump_json()

    @classmethod
    def load(cls, path: saving.FilePath) -> Self:
        return cls.from_json(Path(path).read_bytes())

    def save(self, path: saving.FilePath) -> None:
        """Writes the JSON file that is given to a target."""
        saving.save(path, self.to_json().encode())

    def verify(self, x: Any, **options: Any) -> "Verification":
        """Tests its own limits on a target's rows, as a model's `verify` does."""
        from denshare.target.models import verified

        return verified(self, x, options)

    def content_hash(self) -> str:
        """Identifies the density, its guarantee and whom it is of, whatever its name and its time."""
        labels = {"id", "name", "version", "created_at", "metadata"}
        content = self.model_dump(mode="json", exclude=labels, exclude_none=True)
        told = self.metadata.model_dump(mode="json", include={"issuer", "population", "units"}, exclude_none=True)
        bare, whole = (hashlib.sha256(_canonical(own)).hexdigest()[:32] for own in (content, content | told))
        return bare if bare == self.id else whole  # the ids of formats 1 and 2 left the metadata out

    def signed(self, secret: bytes) -> Self:
        return self.replaced(metadata=self.metadata.replaced(signature=Signature.of(self._as_signed(), secret)))

    def check_signer(self, trusted: Collection[str]) -> None:
        """With no `trusted` key, any center will do."""
        signature = self.metadata.signature
        if trusted and not signature:
            raise InvalidInput("center_unsigned", name=self.name)
        if trusted and signature and not (signature.key in trusted and signature.holds_for(self._as_signed())):
            raise InvalidInput("signer_not_trusted", name=self.name, key=signature.key)

    def _as_signed(self) -> bytes:
        return _canonical(self.model_dump(mode="json", exclude={"metadata": {"signature"}}, exclude_none=True))

    def column(self, position: int) -> Column:
        low, high = self.bounds[position] if self.bounds else (None, None)
        [unit] = [
            column.unit for column in with_units([self.columns[position]], (self.metadata.units or [])[position:])
        ]
        return Column(self.columns[position], unit, (low, high), self.resolution[position] if self.resolution else None)

    def healthy_part(self, position: int) -> HealthyPart | None:
        return self.metadata.routine[position] if self.metadata.routine else None

    @property
    def notices(self) -> list[Notice]:
        return indistinct({name: self.healthy_part(at) for at, name in enumerate(self.columns)}) + self.odd_values

    @property
    def odd_values(self) -> list[Notice]:
        """The codes that were left out, and the far values that were kept and set a limit."""
        notices, metadata = [], self.metadata
        for at, name in enumerate(self.columns):
            if metadata.left_out and (share := metadata.left_out[at]):
                codes = metadata.codes[at] if metadata.codes else []
                which = f" ({', '.join(f'{code:g}' for code in codes[:8])})" if codes else ""
                notices.append(Notice.of("codes_left_out", column=name, share=share, codes=codes, which=which))
            if self.privacy.epsilon and _has_a_far_limit(self.quantiles_of(at, _SCORES)):
                notices.append(Notice.of("limit_among_far_values", column=name))
        return notices

    @abstractmethod
    def quantiles_of(self, position: int, scores: Floats) -> Floats:
        """A column's values at these normal `scores`, for each of its laws."""

    @property
    def groups(self) -> Groups | None:
        """Only a panel has them."""
        return None

    @field_validator("metadata", mode="before")
    @classmethod
    def _metadata_may_be_null(cls, metadata: Any) -> Any:
        return {} if metadata is None else metadata

    @model_validator(mode="after")
    def _one_for_each_column(self) -> Self:
        per_column(self.bounds, self.columns, "bounds")
        per_column(self.resolution, self.columns, "resolution")
        per_column(self.metadata.routine, self.columns, "routine")
        per_column(self.metadata.left_out, self.columns, "left_out")
        per_column(self.metadata.codes, self.columns, "codes")
        per_column(self.metadata.detection_limits, self.columns, "detection_limits")
        return self


def _has_a_far_limit(quantiles: Floats) -> bool:
    """From each law's values at `_SCORES`. A skewed tail is near on the log scale, and a second mode on neither."""
    if not len(quantiles):
        return False
    is_far = True
    for values in [quantiles] + [np.log(quantiles.clip(MIN_SPREAD))] * bool((quantiles[:, 4] > 0).all()):
        slopes = np.diff(values) / np.diff(_SCORES)  # an atom's is 0, which is no spread to judge by
        spreads = np.array([[np.median(own[own > 0]) if (own > 0).any() else np.inf] for own in slopes])
        is_far &= np.abs(values[:, [0, -1]] - values[:, [len(_SCORES) // 2]]) > _FAR_SPREADS * spreads
    return bool(np.any(is_far))


def fields_in(text: str | bytes) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise InvalidInput("center_not_json", field="center") from None


def _canonical(content: Mapping[str, Any]) -> bytes:
    return json.dumps(content, sort_keys=True).encode()
