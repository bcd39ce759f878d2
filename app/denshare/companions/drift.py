"""A sequential test of whether rows still come from the population that some draws came from.

A discriminator learns to tell the latest rows from the draws. Each row is scored before it is learned from, so if
nothing has changed, the rank of its score among the draws' scores is uniform. The test bets on high ranks. Its wealth
is then a supermartingale, which by Ville's inequality ever reaches 1 / p with a probability of at most p.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.linalg import solve
from scipy.special import ndtr, ndtri

from denshare.companions.discriminator import Dictionary, novel
from denshare.companions.kernel import Scaling, gaussian
from denshare.density import Floats
from denshare.density.terms import blocks

FALSE_ALARMS = 0.05

# Tuned; benchmarks/drift.py measures a change.
_WIDTH = 2.0  # in spreads: wide, so that a few rows are enough to learn from
_RIDGE = 0.02
_MOST_POINTS = 100
_FADING = 0.96  # a discriminator that remembered every row would be slow to learn a late change
_FORGOTTEN_AFTER = 1000  # rows, by when a weight has faded below the rounding of floats
_SOUGHT = 0.6  # the bet suits a shift of this many standard deviations past the tolerance
_HALF_STAKED_BY = 1000  # rows
_TIED_WITHIN = 1e-9


@dataclass(frozen=True, eq=False)
class Evidence:
    """All that is kept of the rows. One detector watches each column; if there are several, a last watches all."""

    rows: int
    alarm_row: int | None
    gaps: list[Floats]
    """For each detector, the fading mean of the rows' features less the draws'."""
    log_wealth: Floats
    log_peak: Floats

    @property
    def p_values(self) -> Floats:
        """For each detector. They hold together, however often they are looked at."""
        return np.exp(-np.maximum(self.log_peak, 0))

    def to_fields(self) -> dict[str, Any]:
        arrays = {"log_wealth": self.log_wealth.tolist(), "log_peak": self.log_peak.tolist()}
        return {"rows": self.rows, "alarm_row": self.alarm_row, "gaps": [gap.tolist() for gap in self.gaps], **arrays}

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> Self:
        gaps, log_wealth, log_peak = map(np.array, fields["gaps"]), fields["log_wealth"], fields["log_peak"]
        return cls(fields["rows"], fields["alarm_row"], list(gaps), np.array(log_wealth), np.array(log_peak))


@dataclass(frozen=True, eq=False)
class PreparedRows:
    """Rows, with all the work done on them that does not depend on the rows before."""

    head: Floats
    """The first rows, whose scores still depend on them."""
    tail_log_payoffs: Floats
    final_gaps: list[Floats] | None


class _Detector:
    """The fixed-dictionary discriminator on some columns, with the draws as class 1 and the rows as class 2.

    The draws' products stand in for the rows', which they equal until there is drift. So one solve serves every row.
    """

    def __init__(self, draws: Floats, columns: list[int]) -> None:
        kernel = partial(gaussian, width=_WIDTH * len(columns) ** 0.25)
        self._columns = columns
        self.dictionary = Dictionary(kernel, novel(kernel, draws[:, columns], _MOST_POINTS))
        features = self.dictionary.features(draws[:, columns])
        self._mean = features.mean(axis=0)
        products = features.T @ features / len(draws) + _RIDGE * np.eye(len(self.dictionary))
        self._inverse: Floats = solve(products, np.eye(len(products)), assume_a="pos")
        self._of_draws = np.ascontiguousarray((features - self._mean).T)

    def ranks(self, rows: Floats, gap: Floats) -> tuple[Floats, Floats]:
        """The span of levels (2, n) that each row shares with the draws that tie with it, and the gap after the last.

        A row and the draws are scored by what the rows before it have taught.
        """
        from scipy.signal import lfilter  # it would add a fifth to the start of every process

        ranks, draws = np.empty((2, len(rows))), self._of_draws.shape[1]
        for block in blocks(len(rows), draws, at_least=64):
            features = self.dictionary.features(rows[block, self._columns]) - self._mean
            gaps, _ = lfilter([1 - _FADING], [1, -_FADING], features, axis=0, zi=_FADING * gap[None])
            weights = np.vstack([gap, gaps[:-1]]) @ self._inverse
            scores = np.sum(weights * features, axis=1, keepdims=True)
            of_draws, margin = weights @ self._of_draws, _TIED_WITHIN * np.abs(weights).sum(axis=1, keepdims=True)
            ranks[0, block] = np.sum(of_draws < scores - margin, axis=1, dtype=np.int32)
            ranks[1, block] = np.sum(of_draws <= scores + margin, axis=1, dtype=np.int32) + 1
            gap = gaps[-1]
        return ranks / (draws + 1), gap


class DriftTest:
    """Tests rows against `draws` (n, d). It never changes: the caller keeps the `Evidence`.

    A population counts as unchanged if no score tells it from the draws better than one tells a normal from the same
    normal shifted by `tolerance` standard deviations.
    """

    def __init__(self, draws: Floats, tolerance: float) -> None:
        self._scaling, self._tolerance = Scaling.of(draws), tolerance
        scaled, columns = self._scaling(draws), list(range(draws.shape[1]))
        self._detectors = [_Detector(scaled, [column]) for column in columns]
        if len(columns) > 1:
            self._detectors.append(_Detector(scaled, columns))

    def start(self) -> Evidence:
        nothing = np.full(len(self._detectors), -np.inf)
        return Evidence(0, None, [np.zeros(len(detector.dictionary)) for detector in self._detectors], nothing, nothing)

    def prepared(self, rows: Floats) -> PreparedRows:
        """Nearly all the work on many rows, so that whoever shares the evidence need hold it only for `after`."""
        if len(rows) <= _FORGOTTEN_AFTER:
            return PreparedRows(rows, np.empty((0, len(self._detectors))), None)
        log_payoffs, gaps = self._bets(rows, self.start().gaps)
        return PreparedRows(rows[:_FORGOTTEN_AFTER], log_payoffs[_FORGOTTEN_AFTER:], gaps)

    def after(self, before: Evidence, batch: PreparedRows) -> Evidence:
        log_payoffs, gaps = self._bets(batch.head, before.gaps)
        log_wealth = _compounded(before, np.vstack([log_payoffs, batch.tail_log_payoffs]))
        alarms = before.rows + 1 + np.flatnonzero(log_wealth.max(axis=1) >= -np.log(FALSE_ALARMS))
        return Evidence(
            rows=before.rows + len(log_wealth),
            alarm_row=before.alarm_row or (int(alarms[0]) if len(alarms) else None),
            gaps=batch.final_gaps or gaps,
            log_wealth=log_wealth[-1].copy(),
            log_peak=np.maximum(before.log_peak, log_wealth.max(axis=0)),
        )

    def _bets(self, rows: Floats, gaps: list[Floats]) -> tuple[Floats, list[Floats]]:
        scaled = self._scaling(rows)
        ranked = [detector.ranks(scaled, gap) for detector, gap in zip(self._detectors, gaps, strict=True)]
        # A rank pays its probability under the shift that is sought, over that under the shift that is tolerated.
        low, high = ndtri(np.stack([levels for levels, _ in ranked], axis=-1)) - self._tolerance
        payoffs = (ndtr(high - _SOUGHT) - ndtr(low - _SOUGHT)) / (ndtr(high) - ndtr(low))
        return np.log(payoffs), [gap for _, gap in ranked]


def _compounded(before: Evidence, log_payoffs: Floats) -> Floats:
    """The log of each detector's wealth after each row: wealth = (wealth + stake) * payoff.

    A change can come at any row, so each row adds a new stake. Over all detectors and all time the stakes sum to 1.
    """
    count, detectors = log_payoffs.shape
    age = _HALF_STAKED_BY + before.rows + np.arange(count, dtype=float)[:, None]
    log_stakes = np.log(_HALF_STAKED_BY / (age * (age + 1) * detectors))
    growth = np.cumsum(log_payoffs, axis=0)
    discounted = np.vstack([before.log_wealth, log_stakes - (growth - log_payoffs)])
    return np.asarray(growth + np.logaddexp.accumulate(discounted, axis=0)[1:])
