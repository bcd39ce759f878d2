"""What both kinds of model share: they are stored, opened and verified alike."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeVar, cast

from denshare import saving
from denshare.formats.approval import Approval, ApproveInput
from denshare.formats.limits import CellLimits
from denshare.formats.model import ModelFile
from denshare.formats.verification import Verification, VerifyInput
from denshare.target.approval import approved
from denshare.target.in_force import Standing
from denshare.target.subjects import Subject
from denshare.target.verification import study
from denshare.target.verification.standing import states_after

Stored = TypeVar("Stored", bound=ModelFile)


class Adapted(ABC, Generic[Stored]):
    _format: ClassVar[type[ModelFile]]

    def __init__(self, stored: Stored) -> None:
        self._stored, self.report, self.sample = stored, stored.report, stored.sample

    @property
    @abstractmethod
    def subject(self) -> Subject:
        """What questions are put to."""

    def verify(self, x: Any, *, earlier: Sequence[Verification] = (), **options: Any) -> Verification:
        """Tests its limits, or the given `limits`, on new healthy rows. A second round needs the `earlier` ones."""
        data = VerifyInput.checked({"x": x, **options})
        return study.of_model(self.subject, self.sample.rows if self.sample else None, data, earlier)

    def standing(self, verifications: Sequence[Verification]) -> list[CellLimits]:
        """Its 95% intervals, each with the status that these rounds give it."""
        standing = Standing(self.subject, states_after(verifications))
        return standing.intervals(0.95, 0.9, None, self.report.columns, {})

    def approve(self, verifications: Sequence[Verification], **options: Any) -> Approval:
        """Freezes its table, for `denshare.export`. `options` are the fields of `ApproveInput`, such as `by`."""
        standing = Standing(self.subject, states_after(verifications))
        return approved(standing, "default", 1, ApproveInput.checked(options), None)

    def to_json(self) -> str:
        return self._stored.model_dump_json()

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        return cls(cast(Stored, cls._format.parsed(text, within="model")))

    def as_file(self) -> bytes:
        return self._stored.as_file()

    def save(self, path: saving.FilePath) -> None:
        """Writes a JSON file that only its owner can read, since it holds the target's rows."""
        saving.save(path, self.as_file(), private=True)

    @classmethod
    def load(cls, path: saving.FilePath) -> Self:
        """Reads a file that `save` wrote, and refuses one that was changed since."""
        return cls(cast(Stored, cls._format.from_file(Path(path).read_bytes())))
