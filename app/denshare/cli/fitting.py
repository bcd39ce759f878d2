"""How `denshare fit` gets at its rows: one file in memory, or many a pass at a time, here or on a cluster."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from denshare.cli import files
from denshare.cli.terminal import progress, progress_bar, remark
from denshare.cli.vocabulary import FLAGS
from denshare.data.observations import Observations
from denshare.errors import InvalidInput
from denshare.formats.options import ReadOptions, SourceInput
from denshare.formats.reading import FromRows
from denshare.formats.records import FitAnswer
from denshare.formats.requests import FitRequest
from denshare.intake import alone, observed
from denshare.limits import MAX_FIT_BYTES, MAX_SOURCE_ROWS
from denshare.notices import Notice
from denshare.present.digits import counted
from denshare.privacy.partitions import Map, R, T, in_threads
from denshare.privacy.rows import RowsInParts
from denshare.service.backend import Backend
from denshare.service.cluster import cluster_map
from denshare.tables import streaming
from denshare.tables.finding import expanded, find_files, is_pattern
from denshare.tables.parquet import can_be_read_whole
from denshare.tables.reading import guarded

if TYPE_CHECKING:
    from denshare.source.plan import Plan

A = TypeVar("A", bound=FromRows)

_HELD_BYTES = 128 * 2**20  # rows that take less are kept in memory between passes
_ROWS_TO_JUDGE_SIZE = 10_000
_ROWS_THAT_NEED_NO_COUNT = 500_000  # so many are hardly ever too few, and a count would cost a pass


@dataclass(frozen=True)
class SourceFiles:
    names: list[str]
    reading: dict[str, Any]
    cluster: str | None
    are_sent: bool
    """To a service, which takes only what fits in one request."""

    def local_paths(self) -> list[Path]:
        """The files that this machine sees, which with a cluster may be none."""
        try:
            return [Path(name) for name in expanded(self.names, Path.cwd())]
        except InvalidInput:
            if self.cluster:
                return []
            raise

    def fit(self, backend: Backend, options: dict[str, Any], *, anyway: bool) -> FitAnswer:
        return self._given_to(partial(_counted_and_fitted, backend, anyway), options)

    def plan(self, options: dict[str, Any]) -> "Plan":
        from denshare.source.plan import plan

        return self._given_to(
            plan,
            {name: value for name, value in options.items() if name in SourceInput.model_fields or name == "lambda"},
        )

    def _given_to(self, work: Callable[..., A], options: dict[str, Any]) -> A:
        request = FitRequest.checked({"x": None, **options})
        if self._is_one_small_file():
            rows = alone(request, lambda: files.read(Path(self.names[0]), self.reading, private=True))
            with progress(f"Fitting {len(rows):,} rows"):
                return work(rows, **options)
        if request.y:
            raise InvalidInput("curve_from_many_files")
        if self.cluster and self.are_sent:
            raise InvalidInput("cluster_and_url", field="cluster")
        with cluster_map(self.cluster) if self.cluster else nullcontext() as remote:
            return self._in_parts(work, request, options, remote)

    def _is_one_small_file(self) -> bool:
        if self.cluster or len(self.names) > 1 or is_pattern(self.names[0], Path.cwd()):
            return False
        if not Path(self.names[0]).is_file():
            return True  # a pipe can be read only once
        [file] = find_files(self.names, Path.cwd())
        return not file.is_parquet or guarded(lambda: can_be_read_whole(file.path))

    def _in_parts(self, work: Callable[..., A], request: FitRequest, options: dict[str, Any], remote: Map | None) -> A:
        with progress("Finding the files"):
            find = partial(streaming.find, request, ReadOptions.checked(self.reading), Path.cwd())
            [found] = (remote or in_threads)(find, [self.names])
        # Files that are read whole take turns, so that memory holds only one.
        map = remote or (in_threads if all(file.is_parquet for file in found.files) else _in_turn)
        with progress_bar() as show:
            checked = streaming.check(found, _Shown(map, show, f"Checking {counted(len(found.files), 'file')}"))
            if not remote and checked.bytes_if_held <= _HELD_BYTES:
                checked, map = checked.held(_Shown(map, show, "Reading")), in_threads
            task = f"Fitting {len(checked):,} rows"
            show(task, 0, 1)
            shown = _Shown(map, show, task + ", pass {}")
            rows = RowsInParts(checked.parts, checked.columns, checked.sizes, request.person is not None, shown)
            answer = work(_for_one_request(checked) if self.are_sent else rows, **options)
        return answer.model_copy(update={"skipped_rows": checked.skipped, "reading": checked.reading})


def warn_of_shortfall(notices: Sequence[Notice]) -> None:
    if notices:
        remark(f"Warning: {'. '.join(notice.worded(FLAGS) for notice in notices)}.")


def _counted_and_fitted(backend: Backend, anyway: bool, x: Any, /, **options: Any) -> FitAnswer:
    """A fit judges its rows through the noise, after payment. Their owner can count them first, for nothing."""
    from denshare.source.fit import PreparedFit
    from denshare.source.plan import planned

    request = FitRequest.checked({"x": x, **options})
    rows = x if isinstance(x, RowsInParts) else observed(request)
    cost = backend.cost(request.dataset, request.epsilon)
    count = sum(rows.sizes) if isinstance(rows, RowsInParts) else len(rows)
    if (count < _ROWS_THAT_NEED_NO_COUNT or request.bounds) and cost.releases_left:
        plan = planned(PreparedFit.of(request.replaced(x=rows)))
        shortfall = plan.shortfall(cost.largest_epsilon)
        if plan.hopeless and not anyway:
            raise InvalidInput.of([*shortfall, Notice.of("stopped_for_free")])
        warn_of_shortfall([notice for notice in shortfall if notice.code != "bounds_cut_tails"])  # the answer has it
    fitted = backend.fit(rows, **options)
    if cost.new_dataset and request.dataset != "default":
        remark(f"This opened the new dataset {request.dataset}. Charge every fit of these people to it.")
    return fitted


def _for_one_request(checked: streaming.CheckedParts) -> Observations:
    if len(checked) <= MAX_SOURCE_ROWS and checked.bytes_if_held <= MAX_FIT_BYTES:
        rows, step = checked.gathered(), 1 + len(checked) // _ROWS_TO_JUDGE_SIZE
        sample = [array[::step].tolist() for array in (rows.low, rows.people) if array is not None]
        if step * len(json.dumps(sample, separators=(",", ":"))) <= MAX_FIT_BYTES:
            return rows
    raise InvalidInput("too_many_to_send", count=len(checked))


def _in_turn(function: Callable[[T], R], items: Sequence[T], /) -> Iterable[R]:
    return map(function, items)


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
