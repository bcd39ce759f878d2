"""How `denshare fit` gets at its rows: one file in memory, or many a pass at a time, here or on a cluster."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from denshare.cli import files
from denshare.cli.local import Local
from denshare.cli.options import Reading
from denshare.cli.terminal import progress, progress_bar
from denshare.cli.wording import counted
from denshare.client import Client
from denshare.density import Floats
from denshare.errors import InvalidInput
from denshare.formats.records import FitAnswer
from denshare.limits import MAX_FIT_BYTES, MAX_SOURCE_ROWS
from denshare.privacy.partitions import Map, R, T, in_threads
from denshare.privacy.rows import RowsInParts
from denshare.service import parts
from denshare.service.cluster import cluster_map
from denshare.service.files import source_selection
from denshare.tables.finding import expanded, find_files, is_pattern
from denshare.tables.parquet import can_be_read_whole
from denshare.tables.reading import guarded

OptionsFor = Callable[[list[str]], dict[str, Any]]
"""The options of a fit, once its columns are known."""

_HELD_BYTES = 128 * 2**20  # rows that take less are kept in memory between passes
_ROWS_TO_JUDGE_SIZE = 10_000


@dataclass(frozen=True)
class SourceFiles:
    names: list[str]
    reading: Reading
    columns: list[str] | None
    person: str | None
    y: str | None
    cluster: str | None

    def local_paths(self) -> list[Path]:
        """The files that this machine sees, which with a cluster may be none."""
        try:
            return [Path(name) for name in expanded(self.names, Path.cwd())]
        except InvalidInput:
            if self.cluster:
                return []
            raise

    def fit(self, backend: Client | Local, options_for: OptionsFor) -> tuple[FitAnswer, int]:
        """The answer, and how many rows were skipped."""
        if self._is_one_small_file():
            return self._fit_whole(backend, options_for)
        if self.y:
            raise InvalidInput("curve_from_many_files")
        if self.cluster and isinstance(backend, Client):
            raise InvalidInput("cluster_and_url", field="cluster")
        with ExitStack() as stack:
            remote = stack.enter_context(cluster_map(self.cluster)) if self.cluster else None
            return self._fit_parts(backend, options_for, remote)

    def _is_one_small_file(self) -> bool:
        if self.cluster or len(self.names) > 1 or is_pattern(self.names[0], Path.cwd()):
            return False
        if not Path(self.names[0]).is_file():
            return True  # a pipe can be read only once
        [file] = find_files(self.names, Path.cwd())
        return not file.is_parquet or guarded(lambda: can_be_read_whole(file.path))

    def _fit_whole(self, backend: Client | Local, options_for: OptionsFor) -> tuple[FitAnswer, int]:
        rows = source_selection(files.read(Path(self.names[0]), self.reading), self.columns, self.person, self.y)
        files.mention_skipped(rows)
        with progress(f"Fitting {len(rows.x):,} rows"), rows.naming_file_rows():
            return backend.fit(rows.x, rows.y, person=rows.person, **options_for(rows.columns)), rows.skipped

    def _fit_parts(self, backend: Client | Local, options_for: OptionsFor, remote: Map | None) -> tuple[FitAnswer, int]:
        wanted = parts.Wanted(
            self.names, Path.cwd(), self.columns, self.person, self.reading.sheet, self.reading.decimal
        )
        with progress("Finding the files"):
            [found] = (remote or in_threads)(parts.find, [wanted])
        options, map = options_for(found.columns), remote or found.local_map
        with progress_bar() as show:
            checked = parts.check(found, _Shown(map, show, f"Checking {counted(len(found.files), 'file')}"))
            if not remote and checked.bytes_if_held <= _HELD_BYTES:
                checked, map = checked.held(_Shown(map, show, "Reading")), in_threads
        files.mention_skipped(checked)

        work = f"Fitting {checked.rows:,} rows"
        if isinstance(backend, Client):
            with progress(work):
                x, person = _for_one_request(checked)
                return backend.fit(x, person=person, **options), checked.skipped
        with progress_bar() as show:
            shown = _Shown(map, show, work + ", pass {}")
            rows = RowsInParts(checked.parts, checked.sizes, self.person is not None, shown)
            return backend.fit(rows, **options), checked.skipped


def _for_one_request(checked: parts.CheckedParts) -> tuple[Floats, NDArray[np.object_] | None]:
    if checked.rows <= MAX_SOURCE_ROWS and checked.bytes_if_held <= MAX_FIT_BYTES:
        arrays = checked.gathered()
        step = 1 + checked.rows // _ROWS_TO_JUDGE_SIZE
        sample = json.dumps([array[::step].tolist() for array in arrays if array is not None], separators=(",", ":"))
        if step * len(sample) <= MAX_FIT_BYTES:
            return arrays
    raise InvalidInput("too_many_to_send", count=checked.rows)


@dataclass
class _Shown:
    """A map whose passes each fill the bar. How many there will be depends on the noisy answers."""

    map: Map
    show: Callable[[str, int, int], None]
    work: str
    passes: int = 0

    def __call__(self, function: Callable[[T], R], items: Sequence[T], /) -> Iterator[R]:
        self.passes += 1
        work = self.work.format(self.passes)
        self.show(work, 0, len(items))
        for done, result in enumerate(self.map(function, items), start=1):
            self.show(work, done, len(items))
            yield result
