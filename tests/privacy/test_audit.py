"""The claim as a whole. `benchmarks/privacy_audit.py` is the longer form, with the real noise."""

from functools import cache

import numpy as np
import pytest

from benchmarks.privacy_audit import (
    EPSILON,
    WatchedCurator,
    attack_on_core_set,
    attack_on_tallies,
    planted,
    proven_epsilon,
    weakened,
    whole_fit,
)
from denshare.privacy.accounting import rho_for
from denshare.privacy.censoring import with_sides
from tests.privacy.seeded import seeded_noise


@cache
def watched_fit(columns):
    curator = WatchedCurator(planted(columns, rows=2000)[0], seeded_noise(0))
    return whole_fit(curator), curator.transcript


@pytest.mark.parametrize("columns", [1, 3])
def test_a_fit_spends_its_grant_and_no_more(columns):
    spent = sum(tally.sensitivity**2 / (2 * answer.deviation**2) for tally, _, answer in watched_fit(columns)[1])
    assert 0.999 * rho_for(EPSILON) < spent <= rho_for(EPSILON)


@pytest.mark.parametrize("columns", [1, 3])
def test_the_center_depends_on_the_rows_only_through_the_noisy_tallies(columns):
    center, transcript = watched_fit(columns)
    answers = (answer.values for _, _, answer in transcript)
    replayed = whole_fit(WatchedCurator(np.empty((0, columns)), lambda totals, scale: next(answers)))
    assert (replayed.id, replayed.metadata) == (center.id, center.metadata)


@pytest.mark.parametrize("share_censored", [0, 0.3])
def test_shared_values_and_censored_rows_steer_a_fit_only_through_the_noisy_tallies(share_censored):
    values = np.random.default_rng(0).normal(size=(3000, 1)).clip(max=2 / 3)
    low = np.where(np.arange(3000)[:, None] < share_censored * 3000, -np.inf, values)
    first = WatchedCurator(with_sides(low, values), seeded_noise(0), width=1)
    center, answers = whole_fit(first), (answer.values for _, _, answer in first.transcript)
    without_rows = WatchedCurator(np.empty((0, 1)), lambda totals, scale: next(answers))
    assert whole_fit(without_rows).metadata == center.metadata
    assert center.metadata.masses == [[2 / 3]]
    asked, replayed = (
        [(share, tally(values).tolist()) for tally, share, _ in each.transcript] for each in (first, without_rows)
    )
    assert asked == replayed
    assert sum(share for share, _ in asked) == pytest.approx(1)


class Remembered:
    """A tally that is computed once for each table. The audit's tables differ in length."""

    def __init__(self, tally):
        self.tally, self.sensitivity, self.totals = tally, tally.sensitivity, {}

    def __call__(self, rows):
        if len(rows) not in self.totals:
            self.totals[len(rows)] = self.tally(rows)
        return self.totals[len(rows)]


@pytest.mark.parametrize("columns", [1, 2])
@pytest.mark.parametrize(("noise_factor", "caught"), [(1, False), (0.1, True)])
def test_the_membership_test_passes_the_real_noise_and_catches_a_tenth_of_it(columns, noise_factor, caught):
    others, outlier = planted(columns)
    first = WatchedCurator(others, seeded_noise(0))
    whole_fit(first)
    questions = [(Remembered(tally), share) for tally, share, _ in first.transcript]

    def ask_the_same(curator):  # far quicker than a whole fit each trial
        for tally, share in questions:
            curator.measure(tally, share)

    score = attack_on_tallies(others, outlier, weakened(seeded_noise(1), noise_factor), ask_the_same)
    assert (proven_epsilon(score, others, outlier, trials=210) > EPSILON) == caught


def test_the_membership_test_catches_the_papers_core_set():
    others, outlier = planted(1, rows=100)
    assert proven_epsilon(attack_on_core_set(outlier), others, outlier, trials=21) > EPSILON
