"""Which rows were sent before. They have no ids, and rounded results agree by chance, so it takes more than that."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.special import bdtrc

from denshare.data.observations import Observations
from denshare.density import Floats, Indices
from denshare.formats.model import Sample
from denshare.formats.verification import UsedRows

_MOST_CELLS = 200_000
_BY_CHANCE = 1e-4
_SHARED_SURPRISE = 1.0  # of each column's, since columns go together
_SHOWS_A_SET = 10  # rows


def sample_of(rows: Observations, names: Sequence[str], groups: int = 1) -> Sample | None:
    if rows.y is not None:
        return None
    sizes = np.bincount(_groups(rows), minlength=groups).tolist()
    return Sample(rows=remembered(rows, names), group_sizes=sizes, left_out=rows.left_out)


def remembered(rows: Observations, names: Sequence[str]) -> UsedRows:
    first = slice(_MOST_CELLS // len(names))
    values = np.where(np.isnan(rows.low[first]), np.array(None), _values(rows)[first])
    return UsedRows(groups=_groups(rows)[first].tolist(), values=dict(zip(names, values.T.tolist(), strict=True)))


def is_reused(rows: Observations, used: UsedRows | None) -> NDArray[np.bool_]:
    shared = [at for at, name in enumerate(rows.names or ()) if used and name in used.values]
    if not (used and shared):
        return np.zeros(len(rows), dtype=bool)
    before = np.array([used.values[(rows.names or [])[at]] for at in shared], dtype=float).T
    cells = np.vstack([_values(rows)[:, shared], before])
    table = np.column_stack([np.r_[_groups(rows), used.groups], np.nan_to_num(cells, nan=np.inf)])
    new, old = np.split(np.unique(table, axis=0, return_inverse=True)[1].ravel(), [len(rows)])
    if len(new) >= _SHOWS_A_SET and np.array_equal(np.sort(new), np.sort(old)):
        return np.ones(len(rows), dtype=bool)
    # In nats: how unlikely it is that another person has just this row.
    surprises = np.where(np.isnan(cells[: len(rows)]), 0, [_surprise(*np.split(own, [len(rows)])) for own in cells.T])
    surprise = np.maximum(surprises.max(axis=1), np.maximum(surprises - _SHARED_SURPRISE, 0).sum(axis=1))
    if len(np.unique(new)) + len(np.unique(old)) < len(table):  # whole rows tie, so columns may just repeat each other
        surprise = np.minimum(surprise, _surprise(new.astype(float), old.astype(float)))
    return _in_runs(new, old, surprise) | _too_often(np.isin(new, old), len(old) * np.exp(-surprise))


def _in_runs(new: Indices, old: Indices, surprise: Floats) -> NDArray[np.bool_]:
    """The rows that repeat a run of old ones, in its order, which is too long to be chance."""
    needed, found = math.log(len(new) * len(old) / _BY_CHANCE), np.zeros(len(new), dtype=bool)
    if (length := math.ceil(needed / max(float(np.median(surprise)), 1e-3))) > min(len(new), len(old), 100):
        return found
    runs, known = sliding_window_view(new, length), set(map(bytes, sliding_window_view(old, length)))
    is_run = np.array([bytes(run) in known for run in runs]) & (sliding_window_view(surprise, length).sum(1) >= needed)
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


def _values(rows: Observations) -> Floats:
    return np.where(np.isinf(rows.low), rows.high, rows.low)


def _groups(rows: Observations) -> Indices:
    return np.zeros(len(rows), np.intp) if rows.groups is None else rows.groups
