"""From names and patterns to files, each once, and whether each is still as it was found."""

import glob
import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from denshare.errors import Conflict, InvalidInput
from denshare.tables.reading import is_parquet

_SNIFFED_BYTES = 2**16


@dataclass(frozen=True)
class FoundFile:
    name: str
    """As the user would write it."""
    path: Path
    is_parquet: bool
    stamp: tuple[int, ...]

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Puts the file's name in errors, and disowns what the block read if the file is not as it was found."""
        try:
            yield
        except (InvalidInput, OSError) as error:
            self._check_unchanged()
            if isinstance(error, OSError):
                raise InvalidInput("unreadable_file", name=self.name, cause=error.strerror) from None
            raise InvalidInput.of(replace(notice, file=self.name) for notice in error.notices) from None
        self._check_unchanged()

    def _check_unchanged(self) -> None:
        with suppress(OSError):
            if _stamp(self.path.stat()) == self.stamp:
                return
        raise Conflict("file_changed", name=self.name)


def is_pattern(name: str, folder: Path) -> bool:
    """A file that is really called `rows[1].csv` is not one."""
    return glob.has_magic(name) and not os.path.lexists(folder / name)


def expanded(names: Sequence[str], folder: Path) -> Iterator[str]:
    """Each name, or the files that it matches as a pattern, which `**` carries into subfolders."""
    for name in map(os.path.expanduser, names):
        if not is_pattern(name, folder):
            yield name
            continue
        matches = glob.glob(name, root_dir=folder, recursive=True)  # noqa: PTH207 (Path.glob takes hidden files too)
        if not (files := sorted(match for match in matches if not (folder / match).is_dir())):
            raise InvalidInput("no_file_matches", name=name)
        yield from files


def find_files(names: Sequence[str], folder: Path) -> list[FoundFile]:
    """A file that is named twice, or through a link, is listed once: its rows would otherwise have less privacy."""
    found: dict[object, FoundFile] = {}
    for name in expanded(names, folder):
        path = folder / name
        try:
            status = path.stat()
            if not stat.S_ISREG(status.st_mode):
                raise InvalidInput("not_a_plain_file", name=name)
            with path.open("rb") as file:
                start = file.read(_SNIFFED_BYTES)
        except OSError as error:
            raise InvalidInput("unreadable_file", name=name, cause=error.strerror) from None
        # Some network drives number every file 0.
        identity = (status.st_dev, status.st_ino) if status.st_ino else path.resolve()
        found.setdefault(identity, FoundFile(name, path, is_parquet(start), _stamp(status)))
    return list(found.values())


def _stamp(status: os.stat_result) -> tuple[int, ...]:
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns
