"""Rows that sum up the records. They are told by three signs, in no one language.

1. A word stands where the records have ids, dates or numbers.
2. The row is a statistic of those above, and is set apart by an empty row or by a label that none of them has.
3. The row is a statistic of those above, with a size or with decimals that no record has.

The signs rest on other rows, so at a source they can only refuse. A target leaves out last rows that are all labelled,
are all statistics, and start with a sure sign.
"""

from collections import Counter
from dataclasses import replace
from enum import IntEnum
from functools import cached_property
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
_MOST_SUBTOTALS = 100
_MOST_DECIMALS = 9
_PAST_CHANCE = 6  # rows plus digits: 1, 2, 3 and then 6 is chance


class _Match(IntEnum):
    """What a row's numbers are to the rows above."""

    NONE = 0
    RANK = 1
    """Their minima, or their medians, or their maxima, as a record's often are."""
    COMPUTED = 2
    """Each a sum, a count, a mean or a deviation."""
    NO_RECORD = 3
    """The same, with a size or with decimals that no record has."""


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
    """The labels and numbers of the rows from `start` on. All rows are read only if those show a need."""

    def __init__(self, table: Table) -> None:
        self.table, self.start = table, max(len(table) - _NEAR_ROWS, 0)
        self.labels: list[str] = table.cells[0][self.start :].trimmed().to_pylist()
        numbers = set(filter(is_number, set(self.labels)))
        self.stems = ["0" if label in numbers else stem(label) for label in self.labels]
        stems, lengths = Counter(self.stems[:-1]), Counter(map(len, self.labels))
        is_random = _are_coded(stems) and sum("0" in own for own in stems) > 1
        self._id_length = lengths.most_common(1)[0][0] if is_random else None
        near = [loosely(cells[self.start :]) for cells in table.cells[: 4 * _MOST_COLUMNS]]
        is_numeric = [4 * np.count_nonzero(~np.isnan(own)) > len(own) for own in near]
        serials = near[0][~np.isnan(near[0])]
        is_id = len(near) > 1 and (serials % 1 == 0).all() and len(set(serials)) == len(serials)
        self.has_labels = bool(is_id or sum(label in numbers for label in self.labels) * 2 < len(self.labels))
        self.positions = [at for at in range(len(near)) if is_numeric[at] and (at or not self.has_labels)]
        self.positions = self.positions[:_MOST_COLUMNS]
        self.near = np.array([near[at] for at in self.positions]).reshape(-1, len(self.labels)).T

    @cached_property
    def whole(self) -> Floats:
        return np.column_stack([loosely(self.table.cells[at]) for at in self.positions]) if self.start else self.near

    def foot(self) -> tuple[Indices, bool]:
        """The last rows from the first that shows a sign, and whether they are surely no records."""
        count, has_numbers = len(self.labels), ~np.isnan(self.near).all(axis=1)
        for at in range(max(count - _FOOT_ROWS, 2), count):
            if not has_numbers[at]:
                continue
            above = Counter(self.stems[:at])
            is_new = not any(own in above for own in self.stems[at:])
            is_named = is_new and self._has_word(at)
            ends_series = is_new and len(above) == 1 and is_name(self.labels[at])  # as `2SD` does
            are_distinct = len(set(self.stems[at:])) == count - at
            is_word_for_id = self._is_coded(at) and (is_named or (ends_series and are_distinct))
            follows_gap = self._follows_gap(at) and (is_new or not self.has_labels)
            has_new_label = is_new and are_distinct and min(above.values()) > 1 and len(self.labels[at]) != 1
            if not (is_word_for_id or follows_gap or has_new_label or self._may_be_no_record(at)):
                continue
            run = np.arange(self.start + at, len(self.table))
            matches = _matches(self.whole[: run[0]], self.near[at:][has_numbers[at:]])
            first, are_all = matches[0], bool(matches.all())
            is_apart = (follows_gap and first and is_named) or ((follows_gap or has_new_label) and first > _Match.RANK)
            is_no_record = (first == _Match.NO_RECORD and (is_new or are_all)) or (
                are_all and first > _Match.RANK and _Match.NO_RECORD in matches and (is_new or not self.has_labels)
            )
            if is_word_for_id or (is_apart and matches.astype(bool).mean() >= 0.5) or is_no_record:
                is_sure = is_word_for_id or first == _Match.NO_RECORD or (follows_gap and is_no_record)
                return run, bool(is_sure and is_named and are_all and has_numbers[at:].all())
        return np.arange(0), False

    def among(self, end: int, from_the_top: bool) -> Indices:
        """Above `end`: a word in place of the first id, and rows that sum up those since the last of their kind."""
        if not self.positions:
            return np.arange(0)
        breaks, found = self._words_for_ids(end), []
        if not len(breaks) and not self.start:
            sizes = np.nan_to_num(np.abs(self.near[:end, -1]))
            breaks = np.flatnonzero(sizes > 2.5 * np.median(sizes))
        if not 0 < len(breaks) <= min(_MOST_SUBTOTALS, end / 2):
            return np.arange(0)
        start, block, matches = 0, self.whole[:0], []
        for at in breaks:
            block, start = self.whole[start:at] if at > start else block, at + 1
            matches.append(_matches(block, self.whole[at : at + 1])[0])
        labels = np.array(self.table.cells[0].trimmed().take(breaks).to_pylist())
        for label in set(labels):
            rows, own = breaks[labels == label], np.array(matches)[labels == label]
            is_word_for_id = self._is_coded(end - self.start) and self._is_word(label)
            is_first = from_the_top and len(rows) == 1 and rows[0] == breaks.searchsorted(rows[0])
            is_no_record = (own == _Match.NO_RECORD).all() and 2 * matches.count(_Match.NO_RECORD) >= len(matches)
            if is_no_record or (is_word_for_id and (is_first or (own.all() and own.sum() >= _Match.COMPUTED))):
                found += [row for row in rows if not np.isnan(self.whole[row]).all()]
        return np.array(sorted(found), dtype=np.intp)

    def _is_word(self, label: str) -> bool:
        """Among random ids of one length, such as `3f9a`, some have no digit."""
        is_id = self._id_length == len(label) and " " not in label
        return is_name(label) and not is_id and (" " in label or not any(map(str.isdigit, label)))

    def _has_word(self, at: int) -> bool:
        """Whether the first cell that a row fills, before its numbers, holds words."""
        row = slice(self.start + at, self.start + at + 1)
        cells = (cells[row].trimmed()[0].as_py() for cells in self.table.cells[: self.positions[0]])
        return self._is_word(self.labels[at] or next(filter(None, cells), ""))

    def _is_coded(self, count: int) -> bool:
        return self.has_labels and _are_coded(Counter(self.stems[:count]))

    def _follows_gap(self, at: int) -> bool:
        """An empty row, in a table that has few."""
        steps = np.diff(self.table.row_numbers[self.start : self.start + at + 1])
        return bool(steps[-1] > 1 and 4 * np.count_nonzero(steps[:-1] > 1) < at)

    def _words_for_ids(self, end: int) -> Indices:
        if not self._is_coded(end - self.start):
            return np.arange(0)
        text = self.table.cells[0][:end].text()
        # Patterns are slow, and most ids end with a digit.
        is_open = pc.equal(pc.binary_length(pc.ascii_rtrim(text, digits)), pc.binary_length(text))
        return np.flatnonzero(is_open)[matching(text.filter(is_open), r"^[^0-9]*\pL[^0-9]*$")]

    def _may_be_no_record(self, at: int) -> bool:
        """Spares a large file from being read twice. There, a sum or a count dwarfs every record."""
        sizes = np.nan_to_num(np.abs(self.near))
        return not self.start or bool((sizes[at:].max(axis=0) > 10 * sizes[:at].max(axis=0)).any())


def _are_coded(stems: Counter[str]) -> bool:
    """Whether most labels have digits, as ids and dates do."""
    coded = sum(count for label, count in stems.items() if "0" in label)
    return coded >= max(2, 2 * sum(count for label, count in stems.items() if label.casefold() not in MISSING) / 3)


def _matches(records: Floats, rows: Floats) -> Indices:
    """For each of `rows`. Every number in it must match."""
    counts = np.zeros((6, len(rows)), dtype=np.intp)
    for column, shown in zip(records.T, rows.T, strict=True):
        if len(own := column[~np.isnan(column)]) >= 2:
            counts += _signs(own, shown)
    numbers, computed, unlike, *ranks = counts
    kinds = [numbers == 0, (computed == numbers) & (unlike > 0), computed == numbers, np.max(ranks, axis=0) == numbers]
    return np.select(kinds, [_Match.NONE, _Match.NO_RECORD, _Match.COMPUTED, _Match.RANK])


def _signs(records: Floats, shown: Floats) -> Indices:
    """Whether each of `shown` is a number; is computed; is so unlike a record; is the minimum, median, maximum."""
    with np.errstate(all="ignore"):
        low, high, mean, deviation = records.min(), records.max(), records.mean(), records.std(ddof=1)
        decimals, usual = _decimals(shown), _decimals(records[-_NEAR_ROWS:]).max()
        slack = 0.5001 * 10.0 ** -np.where(decimals, decimals, min(usual, 1)) + 1e-9 * np.abs(shown)
        computed = [records.sum(), len(records), mean, deviation, records.std(), 100 * deviation / mean]
        equals = np.abs(shown - np.array([*computed, low, np.median(records), high])[:, None]) <= slack
        beyond = np.maximum(low - shown, shown - high)
        length = np.log10(np.abs(shown) * 10.0**decimals) + 1
    is_unlike = (equals[0] & (beyond > 0)) | (equals[1:5].any(axis=0) & ((beyond > high - low) | (decimals > usual)))
    is_unlike &= np.count_nonzero(records) + length >= _PAST_CHANCE
    return np.array([~np.isnan(shown), equals[:6].any(axis=0), is_unlike, *equals[6:]], dtype=np.intp)


def _decimals(values: Floats) -> Indices:
    return np.asarray(sum(values.round(places) != values for places in range(_MOST_DECIMALS)), dtype=np.intp)
