"""How a center learns the way that its columns go together, and the parts to which it owes that."""

import numpy as np
import pytest
from scipy import stats

from denshare import fit_source
from denshare.data.columns import Column
from denshare.density import Warp
from denshare.density.warp import warped
from denshare.privacy.curator import Curator
from denshare.source.joint import mixtures
from denshare.source.joint.cloud import Cloud
from denshare.source.joint.evidence import _from_rounds
from denshare.source.joint.rounds import measured
from denshare.source.tallier import Tallier
from tests.privacy.seeded import seeded_noise


def loss(law, rows, fits=1, **options):
    """In nats, on unseen rows. `law` draws rows, and gives their true log density."""
    unseen, truth = law(np.random.default_rng(99), 4000)
    centers = (fit_source(law(np.random.default_rng(seed), rows)[0], **options) for seed in range(fits))
    return np.mean([truth - center.density.logpdf(unseen) for center in centers])


def wave(rng, size):
    x, off = rng.normal(size=size), rng.normal(0, 0.1, size)
    return np.c_[x, np.sin(3 * x) + off], stats.norm.logpdf(x) + stats.norm.logpdf(off, 0, 0.1)


def saddle(rng, size):
    deviations = [1, 1, 0.3, 0.3]
    x, y, first, second = (parts := rng.normal(0, deviations, (size, 4))).T
    return np.c_[x, y, x * y + first, np.cos(2 * x) + second], stats.norm.logpdf(parts, 0, deviations).sum(axis=1)


def shared_peak(rng, size):
    """A tenth of the rows are near one value in two columns at once, as wind's speed and direction are in a calm."""
    peak = stats.multivariate_normal([0, 0, 0, -1.5, 1.5], np.square([1, 1, 1, 0.04, 0.04]))
    rest = stats.multivariate_normal(np.zeros(5))
    rows = np.where(rng.random((size, 1)) < 0.1, peak.rvs(size, rng), rest.rvs(size, rng))
    return rows, np.log(0.1 * peak.pdf(rows) + 0.9 * rest.pdf(rows))


@pytest.mark.parametrize(("law", "rows", "most"), [(wave, 8000, 0.13), (saddle, 5000, 0.5), (shared_peak, 4000, 0.14)])
def test_rounds_find_structure_that_no_correlation_shows(law, rows, most):
    assert loss(law, rows) < most


def test_an_average_of_mixtures_is_truer_than_one(monkeypatch):
    averaged = loss(saddle, 5000, fits=8)
    monkeypatch.setattr(mixtures, "_SIZES", mixtures._SIZES[-1:])
    assert averaged < loss(saddle, 5000, fits=8) - 0.04


def test_made_up_rows_are_judged_by_just_what_the_tally_counts():
    rng = np.random.default_rng(0)
    rows, warps = rng.standard_t(4, (2000, 3)) * [1, 5, 0.01] + [0, 2, 1000], (Warp(), Warp(1.0, 2.0), Warp())
    cloud = Cloud(warped(warps, rows), np.full(2000, 1 / 2000))
    tallier = Tallier(Curator([rows], 3, rho=1e9, noise=seeded_noise(0)), list(map(Column, "abc")), is_grouped=False)
    found = _from_rounds([measured(tallier, len(rows), warps, cloud.mixture(size, rng), 0.4) for size in (1, 4)], cloud)
    assert found.features @ cloud.weights == pytest.approx(found.means, abs=5e-4)
    multipliers = rng.normal(size=len(found.means))
    assert (found.features.T @ multipliers) @ cloud.weights == pytest.approx(multipliers @ found.means, abs=3e-3)


def clumps(rng, size):
    """Forty of them, and a last column that is often zero."""
    middles = np.random.default_rng(0).uniform(0, 10, (40, 4))
    rows = middles[rng.integers(40, size=size)] + rng.normal(0, 0.6, (size, 4))
    return np.c_[rows, rng.lognormal(size=size) * (rng.random(size) > 0.1)]


def test_light_terms_outlast_the_cut_by_masses(monkeypatch):
    rng = np.random.default_rng(0)
    rows, unseen = clumps(rng, 6000), clumps(rng, 4000)[:, :4]

    def score():
        return fit_source(rows, epsilon=10).density.marginal([0, 1, 2, 3]).logpdf(unseen).mean()

    with_them = score()
    monkeypatch.setattr("denshare.source.joint.patterns._LEAST_TERM", 0.02)
    assert with_them > score() + 0.05
