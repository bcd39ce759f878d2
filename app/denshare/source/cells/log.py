"""Every noisy measurement of a column. Each is linear in its cells' laws, with Gaussian noise of a known size."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from denshare.density import Floats
from denshare.source.cells.bins import Bins
from denshare.source.tallier import Counts


class Measurements(NamedTuple):
    queries: NDArray[np.floating]
    """What a row in each bin adds to each answer, (..., answers, bins)."""
    answers: Floats
    variances: Floats

    def condensed(self) -> "Measurements":
        """No more answers than bins, which tell just as much. The survey's rounds count the same bins many times."""
        if len(self.answers) <= self.queries.shape[1]:
            return self
        deviations = np.sqrt(self.variances)
        turn, queries = np.linalg.qr(self.queries / deviations[:, None])
        return Measurements(queries, self.answers / deviations @ turn, np.ones(len(queries)))


@dataclass(frozen=True, eq=False)
class Log:
    bins: Bins
    rows: Floats
    """In each group, as estimated."""
    row_variances: Floats
    pooled: Measurements
    """Of all groups together."""
    by_group: Measurements

    @classmethod
    def of_survey(cls, bins: Bins, rows: Floats, row_variances: Floats) -> Self:
        rounds = zip(*(_of_counts(bins, counts) for counts in bins.survey.histogram.rounds), strict=True)
        none = np.empty((len(rows), 0))
        by_group = Measurements(np.empty((len(rows), 0, len(bins)), np.float32), none, none)
        return cls(bins, rows, row_variances, Measurements(*map(np.concatenate, rounds)).condensed(), by_group)

    def with_sums(self, features: Floats, censored: list[Floats], sums: Floats, variances: Floats) -> Self:
        """`features` (groups, k, bins) are those of exact rows, and `censored` (groups, k) those at each limit."""
        queries = features * _detected(self.bins)
        for limit, own in zip(self.bins.limits, censored, strict=True):
            queries += limit.share * own[..., None] * limit.hidden
        new = Measurements(queries.astype(np.float32), sums, np.broadcast_to(variances, sums.shape))
        return replace(self, by_group=Measurements._make(map(np.hstack, zip(self.by_group, new, strict=True))))

    def on(self, bins: Bins) -> Self:
        """The same measurements, on `bins` that are pieces of its own."""
        wider = bins.within(self.bins)
        pooled, by_group = (own._replace(queries=own.queries[..., wider]) for own in (self.pooled, self.by_group))
        return replace(self, bins=bins, pooled=pooled, by_group=by_group)

    @property
    def groups(self) -> int:
        return len(self.rows)


def _detected(bins: Bins) -> Floats:
    """The chance that a value in each bin is recorded exactly."""
    return np.asarray(np.clip(1 - sum((own.share * own.hidden for own in bins.limits), np.zeros(len(bins))), 0, 1))


def _of_counts(bins: Bins, counts: Counts) -> Measurements:
    """A round of the survey. Its bins that hold a code say nothing, and nor do those past the outermost edges."""
    edges = np.union1d(np.intersect1d(counts.edges, bins.edges), bins.edges[[0, -1]])
    is_inside = (counts.edges[1:] > edges[0]) & (counts.edges[:-1] < edges[-1])
    wider = (edges.searchsorted(counts.edges[1:][is_inside]) - 1).clip(max=len(edges) - 2)
    answers, merged = (np.bincount(wider, own, len(edges) - 1) for own in (counts.rows[0, is_inside], None))
    queries = (edges.searchsorted(bins.edges[1:]) - 1 == np.arange(len(answers))[:, None]) * _detected(bins)
    is_used = (merged > 0) & (np.diff(bins.survey.seen_codes.searchsorted(edges, "right")) == 0)
    queries, answers, merged = queries[is_used], answers[is_used], merged[is_used]

    # Limits that shared a bin in this round were counted together.
    places = np.array([(own.kind, counts.edges.searchsorted(own.ends[1]) - 1) for own in bins.limits], int).reshape(
        -1, 2
    )
    distinct, which = np.unique(places, axis=0, return_inverse=True)
    hidden = np.zeros((len(distinct), len(bins)))
    for limit, place in zip(bins.limits, which.ravel(), strict=True):
        hidden[place] += limit.share * limit.hidden
    variances = counts.deviation**2 * np.r_[merged, np.ones(len(distinct))]
    return Measurements(np.vstack([queries, hidden]), np.r_[answers, counts.rows[*distinct.T]], variances)
