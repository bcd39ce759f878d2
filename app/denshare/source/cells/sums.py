"""One round: every cell's features summed under one bound on a row's length, and entered in its column's log."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from denshare.density import Floats
from denshare.privacy.cells import FULL_WEIGHT, CellSums, Features
from denshare.source import tuning
from denshare.source.cells.bins import Bins, DetectionLimit
from denshare.source.cells.log import Log
from denshare.source.cells.sizes import least_rows
from denshare.source.tallier import Tallier

_LARGEST_FEATURE, _USUAL_LENGTH = 127, 28
_FEWEST_TO_SHORTEN = 4  # columns; with fewer, a row's length varies too much to gain by a bound below the longest
_MOST_SLACK = 2
_TAIL, _MOST_GIVEN = 0.04, 0.7  # of a cell's rows, on each side; and of their weight
_ROWS_A_GROUP, _ROWS_IN_ALL = 100_000, 2_000_000  # over all rounds; more would cost time, and add little

Table = NDArray[np.int8]


class Asked(NamedTuple):
    log: Log
    features: Floats
    """(groups, k, bins), of a length near 1."""
    shares: Floats
    """(groups, bins), as now believed."""


def with_sums(
    tallier: Tallier, sizes: Floats, asked: Mapping[int, Asked], share: float, bound: tuning.Bound
) -> dict[int, Log]:
    """Few rows lie in the tails of many columns at once, so a bound near the usual length saves much noise.

    The less noise there is, the less that gains, and the more the bias of shortening the longer rows shows.
    """
    groups, deviation = len(sizes), tallier.curator.deviation
    wanted = tuning.NOISE_AT_BOUND * np.median(sizes) / deviation / math.sqrt(len(asked))
    slack = math.sqrt(max(wanted, tuning.LEAST_SLACK + bound.for_a_tail / len(asked)))
    gains_by_a_bound = len(asked) >= _FEWEST_TO_SHORTEN and slack < _MOST_SLACK
    is_shortened = groups > 1 and gains_by_a_bound and bound is not tuning.NO_BOUND
    evenness, weights = 1 / math.sqrt(len(asked)) if is_shortened else 1, _weights(asked)
    counting = tuning.COUNT_PORTION if groups > 1 and not gains_by_a_bound else 0
    tables = {at: _table(own, evenness, counting, weights[at]) for at, own in asked.items()}
    squares = {at: np.square(table, dtype=np.int32).sum(axis=2) for at, table in tables.items()}
    usual = sum(own.log.rows @ np.vecdot(squares[at][:, : len(own.log.bins)], own.shares) for at, own in asked.items())
    longest = math.sqrt(sum(own.max() for own in squares.values()))
    if is_shortened:
        longest = min(longest, bound.tightness * slack * math.sqrt(usual / sizes.sum()))

    worth = math.sqrt(max(groups, 3))  # the shared sum then has about as much noise as all the groups' together
    smallest = sizes[sizes >= min(least_rows(1, deviation), sizes.max())].min()
    sampling = min(1, share * max(_ROWS_A_GROUP / smallest, _ROWS_IN_ALL / sizes.sum()))
    features = Features(tallier.width, {at: own.log.bins.edges[1:-1] for at, own in asked.items()}, tables)
    noisy = tallier.of_cells(CellSums(features, max(math.ceil(longest), 1), worth), share, sampling)

    ends, logs = np.cumsum([(groups + 1) * table.shape[2] for table in tables.values()]), {}
    found = [own.reshape(groups + 1, -1) for own in np.split(noisy.values / FULL_WEIGHT, ends[:-1])]
    in_tails = np.concatenate([_of_tails(own, tables[at]) for at, own in asked.items()]) / worth
    kept = _kept(np.concatenate([own[-1] for own in found]), in_tails, noisy.deviation / FULL_WEIGHT)
    for (at, (log, _, shares)), own in zip(asked.items(), found, strict=True):
        sums, shared = np.split(own, [groups])
        rows, variance = log.rows[:, None], (noisy.deviation / FULL_WEIGHT) ** 2
        if is_shortened:  # what long rows gave to the shared sum goes back to the groups, as their own sums suggest
            together = sums.sum(axis=0)
            sums = (sums - rows / rows.sum() * together) / kept + rows / rows.sum() * (together + worth * shared)
            variance *= (1 + worth**2 / groups / 4) / kept**2
        exact = tables[at][:, : len(log.bins)].mT.astype(float)
        of_sampling = rows * (exact**2 @ shares[..., None])[..., 0] * (1 / sampling - 1)
        censored = [_at_limit(tables[at], log.bins, limit) for limit in log.bins.limits]
        logs[at] = log.with_sums(exact, censored, sums, variance + of_sampling)
    return logs


def _of_tails(asked: Asked, table: Table) -> Floats:
    """The features that the rows in the tails of all groups are expected to add up to."""
    log, _, shares = asked
    is_tail = np.abs(shares.cumsum(axis=1) - shares / 2 - 0.5) > 0.5 - _TAIL
    return np.asarray(log.rows @ np.vecmat(shares * is_tail, table[:, : len(log.bins)]))


def _kept(shared: Floats, if_all_given: Floats, noise: float) -> float:
    """Of its weight, what a row in a tail kept in its group: a regression of the `shared` sums through zero."""
    usual, deviation = tuning.GIVEN
    prior = (noise / deviation) ** 2
    given = (shared @ if_all_given + prior * usual) / (if_all_given @ if_all_given + prior)
    return float(1 - np.clip(given, 0, _MOST_GIVEN))


def _weights(asked: Mapping[int, Asked]) -> dict[int, float]:
    """A test that few people have needs more of a row's length to stand out of the same noise."""
    rows = np.array([own.log.rows.sum() for own in asked.values()])
    weights = np.minimum(rows.max() / rows, tuning.RAREST) ** tuning.BY_RARITY
    return dict(zip(asked, (weights / weights.max()).tolist(), strict=True))


def _table(asked: Asked, evenness: float, counting: float, weight: float) -> Table:
    """Whole features for each slot of a tally, (groups, slots, k): exact, below, above and missing.

    With an `evenness` of 1 a row is as long in every bin, and none wastes its allowance. An error in the number of
    rows would pass for heavy tails, so a portion is for `counting` them, or else the features are centred.
    """
    _, features, shares = asked
    features = features / (np.linalg.norm(features, axis=1, keepdims=True) + 0.01) ** evenness
    if counting:
        features = np.hstack([math.sqrt(1 - counting) * features, np.full_like(features[:, :1], math.sqrt(counting))])
    if evenness < 1:
        features -= features @ shares[..., None]
        features *= _USUAL_LENGTH / _LARGEST_FEATURE / np.sqrt(np.mean((features**2 @ shares[..., None]).sum(1)) + 1e-9)
    slots = [features, *(_of_censored(features, shares, side) for side in (1, -1)), 0 * features[..., :1]]
    whole = np.rint(_LARGEST_FEATURE * (weight * np.concatenate(slots, axis=2)).clip(-1, 1))
    return np.ascontiguousarray(whole.mT, np.int8)


def _of_censored(features: Floats, shares: Floats, side: int) -> Floats:
    """For a row that lies below each bin, or for a `side` of -1 above it: the features' mean where it may lie."""
    weights = shares[:, None, ::side] + 1e-300
    up_to = (features[..., ::side] * weights).cumsum(axis=2) / weights.cumsum(axis=2)
    return np.concatenate([up_to[..., :1], up_to[..., :-1]], axis=2)[..., ::side]


def _at_limit(table: Table, bins: Bins, limit: DetectionLimit) -> Floats:
    """The features (groups, k) of a row that it censors."""
    first, last = bins.edges[1:-1].searchsorted([np.nextafter(limit.ends[0], np.inf), limit.ends[1]])
    return np.asarray(table[:, limit.kind * len(bins) :][:, first : last + 1].mean(axis=1))
