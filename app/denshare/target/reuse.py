"""Which rows were sent before. They have no ids, and rounded results agree by chance, so it takes more than that."""

import math
import zlib
from base64 import b64decode, b64encode
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.special import bdtrc

from denshare.data.observations import Observations
from denshare.density import Floats, Indices
from denshare.formats.model import Sample
from denshare.formats.verification import UsedRows

_MOST_LISTED, _MOST_CELLS = 200_000, 2_000_000
_BLOCKS = 4  # of columns, each of which is left out in turn
_NEARLY_ALL = 0.75
_BY_CHANCE = 1e-4
_SHARED_SURPRISE = 1.0  # of each column's, since columns go together
_SHOWS_A_SET = 10  # rows


def sample_of(rows: Observations, names: Sequence[str], groups: int = 1) -> Sample | None:
    if rows.y is not None:
        return None
    sizes = np.bincount(_groups(rows), minlength=groups).tolist()
    return Sample(rows=remembered(rows, names), group_sizes=sizes, left_out=rows.left_out)


def remembered(rows: Observations, names: Sequence[str]) -> UsedRows:
    """Every row, in as many columns as it takes to know one."""
    columns = dict(zip(names[: max(_MOST_CELLS // len(rows), 1)], rows.values.T, strict=False))
    if rows.values.size <= _MOST_LISTED:
        values = {name: np.where(np.isnan(own), np.array(None), own).tolist() for name, own in columns.items()}
    else:
        values = {name: b64encode(zlib.compress(_short(own).tobytes(), 1)).decode() for name, own in columns.items()}
    return UsedRows(groups=_groups(rows).tolist(), values=values)


def is_reused(rows: Observations, used: UsedRows | None) -> NDArray[np.bool_]:
    """Even if one of its columns was changed since."""
    shared = [at for at, name in enumerate(rows.names or ()) if used and name in used.values]
    if not (used and shared):
        return np.zeros(len(rows), dtype=bool)
    before = np.transpose([_unpacked(used.values[(rows.names or [])[at]]) for at in shared])
    cells, groups = np.vstack([_short(rows.values[:, shared]), before]), np.r_[_groups(rows), used.groups]
    surprises, blocks = _surprises(cells, len(rows)), np.arange(len(shared)) % _BLOCKS
    parts = [blocks >= 0] + [blocks != block for block in range(min(len(shared), _BLOCKS)) if len(shared) > 1]
    found = [_is_among(groups, cells[:, part], surprises[:, part], len(rows)) for part in parts]
    return np.asarray(np.any(found, axis=0))


def is_repeated(rows: Observations) -> NDArray[np.bool_]:
    """Whether a row is a copy of one above it."""
    cells = _short(rows.values)
    numbers = _numbered(_groups(rows), cells)
    _, firsts, counts = np.unique(numbers, return_index=True, return_counts=True)
    if not (is_later := ~np.isin(np.arange(len(rows)), firsts)).any():
        return is_later
    if len(counts) >= _SHOWS_A_SET and np.gcd.reduce(counts) > 1:
        return np.asarray(_ranks(numbers) >= (counts // np.gcd.reduce(counts))[numbers])
    surprise = _of_rows(_surprises(cells[np.sort(firsts)], len(firsts)))[firsts.argsort().argsort()[numbers]]
    is_rare = surprise > math.log(len(rows) ** 2 / _BY_CHANCE)
    is_in_a_run = _in_runs(numbers, None, np.full(len(rows), _surprise(numbers.astype(float))))
    return np.asarray(is_later & (is_rare | is_in_a_run))


def _is_among(groups: Indices, cells: Floats, surprises: Floats, count: int) -> NDArray[np.bool_]:
    """Whether each of the first `count` rows is one of the others."""
    new, old = np.split(_numbered(groups, cells), [count])
    is_matched = _ranks(new) < np.bincount(old, minlength=new.max() + 1)[new]
    # One set that holds nearly all of the other, as when some were dropped or added, however coarse they are.
    if is_matched.sum() == min(len(new), len(old)) >= max(_SHOWS_A_SET, _NEARLY_ALL * max(len(new), len(old))):
        return np.asarray(is_matched)
    surprise = _of_rows(surprises)
    if len(np.unique(new)) + len(np.unique(old)) < len(cells):  # whole rows tie, so columns may just repeat each other
        surprise = np.minimum(surprise, _surprise(new.astype(float), old.astype(float)))
    return _in_runs(new, old, surprise) | _too_often(np.isin(new, old), len(old) * np.exp(-surprise))


def _in_runs(new: Indices, old: Indices | None, surprise: Floats) -> NDArray[np.bool_]:
    """The rows that repeat a run of old ones, or of those above them, which is too long to be chance."""
    size = len(new if old is None else old)
    needed = math.log(len(new) * size / _BY_CHANCE)
    if (length := math.ceil(needed / max(float(np.median(surprise)), 1e-3))) > min(len(new), size, 100):
        return np.zeros(len(new), dtype=bool)
    runs = sliding_window_view(new, length)
    if old is None:
        firsts: dict[bytes, int] = {}
        is_run = np.array([firsts.setdefault(bytes(run), at) + length <= at for at, run in enumerate(runs)])
    else:
        known = set(map(bytes, sliding_window_view(old, length)))
        is_run = np.array([bytes(run) in known for run in runs])
    is_run &= sliding_window_view(surprise, length).sum(1) >= needed
    if length > 2:  # any two sorted lists share long runs
        steps = np.diff(runs)
        is_run &= (steps > 0).any(axis=1) & (steps < 0).any(axis=1)
    return np.convolve(is_run, np.ones(length)) > 0


def _too_often(has_match: NDArray[np.bool_], chances: Floats) -> NDArray[np.bool_]:
    """In any order: the rows with a match, if matches are rare by chance and many."""
    chance = float(np.mean(-np.expm1(-chances)))
    return has_match & (chance < 0.25 and bdtrc(has_match.sum() - 1, len(has_match), chance) < _BY_CHANCE / 100)


def _surprise(*samples: Floats) -> float:
    """Of two values of one sample that are equal. Few values can show only that this is rare, so one tie is added."""
    counts = [np.unique(values[~np.isnan(values)], return_counts=True)[1] for values in samples]
    ties, pairs = sum(own @ (own - 1) for own in counts), sum(own.sum() * (own.sum() - 1) for own in counts)
    return -math.log((ties + 2) / (pairs + 2))


def _surprises(cells: Floats, count: int) -> Floats:
    """For the first `count` rows, in nats: how unlikely it is that another person has just that value."""
    return np.where(np.isnan(cells[:count]), 0, [_surprise(*np.split(own, [count])) for own in cells.T])


def _of_rows(surprises: Floats) -> Floats:
    return np.asarray(np.maximum(surprises.max(axis=1), np.maximum(surprises - _SHARED_SURPRISE, 0).sum(axis=1)))


def _numbered(groups: Indices, cells: Floats) -> Indices:
    """The same number for rows that are equal, in rising order."""
    numbers = groups
    for column in cells.T:
        distinct, places = np.unique(column, return_inverse=True)
        numbers = np.unique(numbers * len(distinct) + places, return_inverse=True)[1]
    return numbers


def _ranks(numbers: Indices) -> Indices:
    """How many equal ones come before each."""
    order = np.argsort(numbers, kind="stable")
    return np.asarray((np.arange(len(order)) - np.searchsorted(numbers[order], numbers[order]))[order.argsort()])


def _short(values: Floats) -> Any:
    """32 bits tell results apart, and forgive the rounding of a change of units."""
    return values.astype("<f4")


def _unpacked(values: list[float | None] | str) -> Floats:
    if isinstance(values, str):
        return np.frombuffer(zlib.decompress(b64decode(values)), "<f4")
    return np.asarray(_short(np.array(values, dtype=float)))


def _groups(rows: Observations) -> Indices:
    return np.zeros(len(rows), np.intp) if rows.groups is None else rows.groups
