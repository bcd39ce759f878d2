"""Rows that sum up the records, told by their labels, their place and their arithmetic, in no one language.

All of that rests on other rows, so at a source it can only refuse. At a target it leaves out what it can prove.
"""

from collections import Counter
from dataclasses import replace
from enum import IntEnum
from string import digits

import numpy as np
import pyarrow.compute as pc

from denshare.density import Floats, Indices
from denshare.errors import InvalidInput
from denshare.notices import about_rows
from denshare.tables.cells import matching
from denshare.tables.layout import stem
from denshare.tables.numbers import loosely
from denshare.tables.spelling import MISSING, is_name, is_number
from denshare.tables.table import Table

_FOOT_ROWS = 15
_NEAR_ROWS = 2000
_MOST_COLUMNS = 12
_MOST_BREAKS = 100
_MOST_DECIMALS = 9
_PAST_CHANCE = 6  # rows plus digits: 1, 2, 3 and then 6 is chance


class _Fit(IntEnum):
    """How well a row's numbers are statistics of other rows."""

    NONE = 0
    RANK = 1
    """A minimum, median or maximum, which records often equal."""
    COMPUTED = 2
    UNLIKE = 3
    """Computed, and with a size or with decimals that no record has."""


def without_summaries(table: Table, *, from_the_top: bool) -> Table:
    """`from_the_top` is false if the first row is known to be a record."""
    rows = _Rows(table)
    foot, is_proven = rows.foot()
    among = rows.among(foot[0] if len(foot) else len(table), from_the_top)
    if len(among) or (len(foot) and (table.private or not is_proven)):
        found = table.row_numbers[np.append(among, foot)]
        records = np.setdiff1d(table.row_numbers, found, assume_unique=True)
        if ((found > records[0]) & (found < records[-1])).any():
            raise InvalidInput("summaries_among_records", rows=found)
        raise InvalidInput("summaries_suspected", rows=found, first=int(records[0]), last=int(records[-1]))
    if not len(foot):
        return table
    kept = table.take(np.arange(len(table)) < foot[0])
    return replace(kept, notices=table.notices + about_rows("summaries", table.row_numbers[foot]))


class _Rows:
    def __init__(self, table: Table) -> None:
        self.table, self.start = table, max(len(table) - _NEAR_ROWS, 0)
        """The foot is compared with the rows from `start` on, and with all only if that shows a need."""
        self.labels: list[str] = table.cells[0][self.start :].trimmed().to_pylist()
        self.stems = ["0" if is_number(label) else stem(label) for label in self.labels]
        stems, lengths = Counter(self.stems[:-1]), Counter(map(len, self.labels))
        is_random = _are_coded(stems) and sum("0" in own for own in stems) > 1
        self._id_length = lengths.most_common(1)[0][0] if is_random else None
        near = [loosely(cells[self.start :]) for cells in table.cells[: 4 * _MOST_COLUMNS]]
        is_numeric = [4 * np.count_nonzero(~np.isnan(own)) > len(own) for own in near]
        serials = near[0][~np.isnan(near[0])]
        is_id = len(near) > 1 and (serials % 1 == 0).all() and len(set(serials)) == len(serials)
        self.has_labels = bool(is_id or sum(map(is_number, self.labels)) * 2 < len(self.labels))
        self.positions = [at for at in range(len(near)) if is_numeric[at] and (at or not self.has_labels)]
        self.positions = self.positions[:_MOST_COLUMNS]
        self.near = np.array([near[at] for at in self.positions]).reshape(-1, len(self.labels)).T
        self._whole = None if self.start else self.near

    @property
    def whole(self) -> Floats:
        if self._whole is None:
            self._whole = np.column_stack([loosely(self.table.cells[at]) for at in self.positions])
        return self._whole

    def foot(self) -> tuple[Indices, bool]:
        """The last rows, if they are suspect, and whether arithmetic leaves no doubt of them."""
        count, holds = len(self.labels), ~np.isnan(self.near).all(axis=1)
        best, most = np.arange(0), 0
        for at in range(max(count - _FOOT_ROWS, 2), count):
            if not holds[at]:
                continue
            known, own = Counter(self.stems[:at]), self.stems[at:]
            is_new = not any(label in known for label in own)
            is_worded = self._is_word(self.labels[at]) or (not self.labels[at] and self._has_word(self.start + at))
            ends_series = len(known) == 1 and len(set(own)) == len(own) and is_name(self.labels[at])  # as `2SD` does
            is_odd = is_new and (is_worded or ends_series) and self.has_labels and _are_coded(known)
            steps = np.diff(self.table.row_numbers[self.start : self.start + at + 1])
            is_apart = steps[-1] > 1 and 4 * np.count_nonzero(steps[:-1] > 1) < at and at > 2
            is_set_off = is_new and len(set(own)) == len(own) and min(known.values()) > 1
            if not (is_odd or is_apart or is_set_off or self._may_be_unlike(at)):
                continue
            run = np.arange(self.start + at, len(self.table))
            fits = _fits(self.whole[: run[0]], self.near[at:][holds[at:]])
            is_led = fits[0] and fits.astype(bool).mean() >= 0.5 if is_worded else fits[0] > _Fit.RANK and fits.all()
            is_marked = is_set_off or (is_apart and (is_new or not self.has_labels or not self.labels[at]))
            if is_odd or (is_led and (is_marked or (fits[0] == _Fit.UNLIKE and (is_new or fits.all()))) and not most):
                is_sure = is_odd or fits[0] == _Fit.UNLIKE or (is_apart and _Fit.UNLIKE in fits)
                return run, bool(is_sure and is_new and is_worded and fits.all() and holds[at:].all())
            if fits.all() and _Fit.UNLIKE in fits and (is_new or not self.has_labels) and fits.sum() > most:
                best, most = run, fits.sum()
        return best, False

    def among(self, end: int, from_the_top: bool) -> Indices:
        """Above `end`: words in place of the first ids, and rows that sum up those since the last of their kind."""
        if not self.positions:
            return np.arange(0)
        breaks, found = self._words(end), []
        if not len(breaks) and not self.start:
            sizes = np.nan_to_num(np.abs(self.near[:end, -1]))
            breaks = np.flatnonzero(sizes > 2.5 * np.median(sizes))
        if not 0 < len(breaks) <= min(_MOST_BREAKS, end / 2):
            return np.arange(0)
        start, block, fits = 0, self.whole[:0], []
        for at in breaks:
            block, start = self.whole[start:at] if at > start else block, at + 1
            fits.append(_fits(block, self.whole[at : at + 1])[0])
        labels = np.array(self.table.cells[0].trimmed().take(breaks).to_pylist())
        for label in set(labels):
            rows, own = breaks[labels == label], np.array(fits)[labels == label]
            is_odd = self._is_coded(end) and self._is_word(label)
            is_first = from_the_top and len(rows) == 1 and rows[0] == breaks.searchsorted(rows[0])
            is_unlike = (own == _Fit.UNLIKE).all() and 2 * fits.count(_Fit.UNLIKE) >= len(fits)
            if is_unlike or (is_odd and (is_first or (own.all() and own.sum() >= _Fit.COMPUTED))):
                found += [row for row in rows if not np.isnan(self.whole[row]).all()]
        return np.array(sorted(found), dtype=np.intp)

    def _is_word(self, label: str) -> bool:
        """Among random ids of one length, such as `3f9a`, some have no digit."""
        is_id = self._id_length == len(label) and " " not in label
        return is_name(label) and not is_id and (" " in label or not any(map(str.isdigit, label)))

    def _is_coded(self, end: int) -> bool:
        return self.has_labels and _are_coded(Counter(self.stems[: end - self.start]))

    def _words(self, end: int) -> Indices:
        if not self._is_coded(end):
            return np.arange(0)
        text = self.table.cells[0][:end].text()
        # Patterns are slow, and most ids end with a digit.
        is_open = pc.equal(pc.binary_length(pc.ascii_rtrim(text, digits)), pc.binary_length(text))
        return np.flatnonzero(is_open)[matching(text.filter(is_open), r"^[^0-9]*\pL[^0-9]*$")]

    def _has_word(self, row: int) -> bool:
        """Whether the first cell that a row fills holds words."""
        cells = (cells[row : row + 1].trimmed()[0].as_py() for cells in self.table.cells[: self.positions[0]])
        return self._is_word(next(filter(None, cells), ""))

    def _may_be_unlike(self, at: int) -> bool:
        """Spares a large file from being read twice. There, a sum or a count dwarfs every record."""
        sizes = np.nan_to_num(np.abs(self.near))
        return not self.start or bool((sizes[at:].max(axis=0) > 10 * sizes[:at].max(axis=0)).any())


def _are_coded(stems: Counter[str]) -> bool:
    """Whether most labels have digits, as ids and dates do."""
    coded = sum(count for label, count in stems.items() if "0" in label)
    return coded >= max(2, 2 * sum(count for label, count in stems.items() if label.casefold() not in MISSING) / 3)


def _fits(records: Floats, rows: Floats) -> Indices:
    """A row fits as well as its worst number, unless all fit and one is unlike a record."""
    fits = np.full(rows.shape, np.nan)
    for position, (column, shown) in enumerate(zip(records.T, rows.T, strict=True)):
        if len(own := column[~np.isnan(column)]) < 2:
            continue
        with np.errstate(all="ignore"):
            low, high, mean, deviation = own.min(), own.max(), own.mean(), own.std(ddof=1)
            decimals, usual = _decimals(shown), _decimals(own[-_NEAR_ROWS:]).max()
            slack = 0.5001 * 10.0 ** -np.where(decimals, decimals, min(usual, 1)) + 1e-9 * np.abs(shown)
            figures = [
                own.sum(),
                len(own),
                mean,
                deviation,
                own.std(),
                100 * deviation / mean,
                low,
                np.median(own),
                high,
            ]
            equals = np.abs(shown - np.array(figures)[:, None]) <= slack
            beyond = np.maximum(low - shown, shown - high)
            length = np.log10(np.abs(shown) * 10.0**decimals) + 1
        is_unlike = (equals[0] & (beyond > 0)) | (
            equals[1:5].any(axis=0) & ((beyond > high - low) | (decimals > usual))
        )
        is_unlike &= np.count_nonzero(own) + length >= _PAST_CHANCE
        kinds = [np.isnan(shown), is_unlike, equals[:6].any(axis=0) & (high > low), equals.any(axis=0)]
        fits[:, position] = np.select(kinds, [np.nan, _Fit.UNLIKE, _Fit.COMPUTED, _Fit.RANK])
    worst, top = (pick.reduce(fits, axis=1) for pick in (np.fmin, np.fmax))
    return np.asarray(np.nan_to_num(np.where((worst > 0) & (top == _Fit.UNLIKE), top, worst)), dtype=np.intp)


def _decimals(values: Floats) -> Indices:
    return np.asarray(sum(values.round(places) != values for places in range(_MOST_DECIMALS)), dtype=np.intp)
