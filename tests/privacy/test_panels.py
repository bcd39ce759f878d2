"""One grant pays for a whole panel: each tally keeps to its bound, and the audit sees it when one does not."""

from functools import cache

import numpy as np
import pytest

import denshare
from benchmarks.privacy_audit import (
    EPSILON,
    WatchedCurator,
    attack_on_tallies,
    planted_panel,
    proven_epsilon,
    whole_panel,
)
from denshare.privacy.accounting import rho_for
from denshare.privacy.cells import FULL_WEIGHT, CellSums
from tests.privacy.seeded import seeded_noise
from tests.privacy.test_audit import Remembered

WIDTH = 12


@cache
def watched(width, routine=False):
    curator = WatchedCurator(planted_panel(width)[0], seeded_noise(0))
    return whole_panel(curator, routine=routine), curator.transcript


either_kind = pytest.mark.parametrize("routine", [False, True])


@either_kind
def test_a_panel_spends_its_grant_and_no_more(routine):
    spent = sum(tally.sensitivity**2 / (2 * answer.deviation**2) for tally, _, answer in watched(WIDTH, routine)[1])
    assert 0.999 * rho_for(EPSILON) < spent <= rho_for(EPSILON)


@either_kind
def test_no_row_moves_a_tally_by_more_than_its_sensitivity(routine):
    rng = np.random.default_rng(0)
    odd = [5.5, -5.5, 2.0, 0.0, np.nan, 999.0, 1e30, -1e30, 5e-324]
    values = np.vstack([np.outer(odd, np.ones(WIDTH)), rng.choice(odd, (25, WIDTH)), rng.normal(size=(5, WIDTH))])
    rows = np.column_stack([np.arange(len(values)) % 2, values])
    censored = np.column_stack([rows, rng.integers(-1, 2, values.shape)])
    for tally, _, _ in watched(WIDTH, routine)[1]:
        for block in (rows, censored):
            each = np.array([tally(row[None]) for row in block])
            assert np.square(each).sum(axis=1).max() <= tally.sensitivity**2 * (1 + 1e-12)
            assert each.sum(axis=0).tolist() == tally(block).tolist()
        assert tally(np.column_stack([rows, np.zeros_like(values)])).tolist() == tally(rows).tolist()


@either_kind
def test_a_panel_depends_on_the_rows_only_through_the_noisy_tallies(routine):
    found, transcript = watched(WIDTH, routine)
    answers = (answer.values for _, _, answer in transcript)
    without_rows = WatchedCurator(np.empty((0, 1 + WIDTH)), lambda totals, scale: next(answers))
    replayed = whole_panel(without_rows, routine=routine)
    assert (replayed.id, replayed.metadata) == (found.id, found.metadata)


@pytest.mark.parametrize("is_shortened", [True, False])
def test_the_audit_catches_a_row_that_is_not_shortened(monkeypatch, is_shortened):
    """With the tight bound of a table that has few values a row, and a row that is extreme in every column."""
    others, outlier = planted_panel(WIDTH)
    tally = CellSums(watched(WIDTH)[1][-1][0].tally.features, bound=40, worth=2.0)
    if not is_shortened:
        monkeypatch.setattr(CellSums, "weights", lambda _, squares: (0 * squares + FULL_WEIGHT, 0 * squares))
    remembered = Remembered(tally)
    score = attack_on_tallies(others, outlier, seeded_noise(1), lambda curator: curator.measure(remembered, 1))
    assert (proven_epsilon(score, others, outlier, trials=300) <= EPSILON) == is_shortened


def test_a_person_in_two_bands_is_one_person(monkeypatch):
    seen = []
    monkeypatch.setattr(
        "denshare.privacy.curator.add_discrete_gaussian",
        lambda totals, scale: seen.append((totals, scale)) or seeded_noise(len(seen))(totals, scale),
    )
    rng, people = np.random.default_rng(0), np.arange(9000) % 3000
    rows = np.column_stack([np.repeat([15, 25, 35], 3000), rng.normal(size=9000)])
    first = {}
    for most in (1, 2):
        seen.clear()
        options = {"by": {"age": [10, 20, 30, 40]}, "person": people, "max_rows_per_person": most}
        assert denshare.fit_source(rows, columns=["age", "level"], **options).privacy.unit == "person"
        first[most] = seen[0]
    assert [first[most][0].sum() for most in (1, 2)] == [3000, 6000]
    assert first[2][1] == pytest.approx(2 * first[1][1])
