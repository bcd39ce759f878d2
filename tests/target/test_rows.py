"""Adaptation to rows, against laws whose densities are known."""

import json

import numpy as np
import pytest
from scipy import integrate, stats

from denshare import adapt
from denshare.density import Box, Density, Part, Terms, Warp
from denshare.target.joint.adaptation import adapt_to_rows
from denshare.target.joint.borrowed import borrowed_candidates
from denshare.target.joint.frame import Frame
from denshare.target.joint.sample import Sample
from denshare.target.joint.updates import aligned, tilted, with_marginal
from denshare.target.problem import Problem
from tests.laws import center_of, evenly, normal_mixture, random_terms

NORMAL = normal_mixture((1, 0, 1))
PEAKS = normal_mixture((0.5, -2, 0.3), (0.3, 0, 0.15), (0.2, 2, 0.6))


def problem_of(center, rows, box=None, mu=None):
    width = rows.shape[1]
    return Problem(center, box or Box.unbounded(width), np.zeros(width), rows, mu, True)


def losses(source, target, count, repeats=6):
    """The mean Kullback-Leibler divergence from `target`, in nats, of the adapted density and of the rows' own."""
    rng = np.random.default_rng(count)
    unseen = target.sample(2000, rng)
    fits = [adapt(center_of(source), target.sample(count, rng)) for _ in range(repeats)]
    logs = [[fit.density.logpdf(unseen), fit.alone.logpdf(unseen)] for fit in fits]
    return np.mean(target.logpdf(unseen) - logs, axis=(0, 2))


def sample_of(center, rows, box=None):
    return Sample.of(problem_of(center, rows, box))


def test_a_related_source_beats_ten_times_the_rows_in_scipy():
    target, rng = PEAKS.moved(0.1, 1.05), np.random.default_rng(0)
    unseen = target.sample(2000, rng)
    scipy_loss = np.mean(target.logpdf(unseen) - stats.gaussian_kde(target.sample(300, rng).T).logpdf(unseen.T))
    adapted, alone = losses(PEAKS, target, 30)
    assert adapted < min(scipy_loss, alone) / 2


@pytest.mark.parametrize("width", [2, 8])
def test_the_source_helps_in_several_columns(width):
    source = random_terms(np.random.default_rng(width), 3, width)
    target = source.moved(0.15, 1.1)
    adapted, alone = losses(source, target, 30, repeats=3)
    assert adapted < alone / 2


def test_an_unrelated_source_costs_little():
    adapted, alone = losses(PEAKS, NORMAL, 30, repeats=12)
    assert adapted < alone + 0.05


def test_more_rows_overcome_a_wrong_source():
    adapted = [losses(NORMAL, PEAKS, count, repeats=1)[0] for count in (10, 100, 1000, 10_000)]
    assert adapted == sorted(adapted, reverse=True)
    assert adapted[-1] < 0.005


@pytest.mark.parametrize("rows", [[0.3], [0.3, 0.3], [0.3, 0.301]])
def test_a_row_or_two_lean_on_the_source(rows):
    model = adapt(center_of(NORMAL), rows)
    np.testing.assert_allclose(model.pdf([-1, 0, 0.3, 1]), stats.norm.pdf([-1, 0, 0.3, 1]), atol=0.1)
    assert model.report.verdict == "too_few_rows"


@pytest.mark.parametrize(("shift", "scale"), [(0, 1e-20), (5e4, 2e4), (1.7e9, 3600), (-1e25, 1e20)])
def test_any_scale_and_offset_give_the_same_density(shift, scale):
    rows, x = PEAKS.sample(30, np.random.default_rng(0)), np.linspace(-3, 3, 25)
    moved = adapt(center_of(PEAKS.moved(shift, scale)), rows * scale + shift)
    np.testing.assert_allclose(moved.pdf(x * scale + shift) * scale, adapt(center_of(PEAKS), rows).pdf(x), atol=1e-3)


@pytest.mark.parametrize(("shift", "scale"), [(6, 1), (1e9, 1), (0, 1000), (0, 1e-6)])
def test_a_distant_target_is_followed_as_well_as_without_the_source(shift, scale):
    adapted, alone = losses(PEAKS, PEAKS.moved(shift, scale), 50, repeats=4)
    assert adapted < min(0.15, alone)


@pytest.mark.parametrize("outlier", [30, 1e6, -1e29])
@pytest.mark.parametrize("mu", [None, 0])
def test_an_outlier_takes_only_its_own_share(outlier, mu):
    rows, x = stats.norm.ppf((np.arange(50) + 0.5) / 50), np.array([-1.0, 0.0, 1.0])
    np.testing.assert_allclose(adapt(center_of(NORMAL), [*rows, outlier], mu=mu).pdf(x), stats.norm.pdf(x), rtol=0.15)


@pytest.mark.parametrize("resolution", [[10], None])
def test_rounded_rows_earn_no_spikes(resolution):
    rows = np.round(np.random.default_rng(0).normal(40, 10, 2000), -1)
    model = adapt(center_of(NORMAL.moved(40, 10)), rows, resolution=resolution)
    np.testing.assert_allclose(model.pdf([40, 45]), [0.0383, 0.0341], rtol=0.1)


def test_an_edge_at_a_bound_keeps_its_height():
    rows = stats.expon.ppf((np.arange(400) + 0.5) / 400)
    model = adapt(center_of(NORMAL, bounds=[(0, None)]), rows)
    np.testing.assert_allclose(model.pdf([-0.01, 0.1, 1, 3]), stats.expon.pdf([-0.01, 0.1, 1, 3]), rtol=0.12)


def test_the_order_of_rows_does_not_matter():
    rng = np.random.default_rng(0)
    source = random_terms(rng, 2, 2)
    rows, center = np.round(source.sample(40, rng), 1), center_of(source)
    one, other = (json.loads(adapt(center, own).to_json()) for own in (rows, rng.permutation(rows)))
    assert one | {"sample": None} == other | {"sample": None}  # which remembers the rows as they came


@pytest.mark.parametrize(("width", "count", "mu"), [(1, 2, None), (1, 30, 3), (2, 200, None)])
def test_the_fit_alone_is_what_mu_zero_gives(width, count, mu):
    rng = np.random.default_rng(count)
    source, box = random_terms(rng, 2, width), Box.from_ends([(-1, None)] * width)
    rows, center = box.fold(source.sample(count, rng)), center_of(source, bounds=box.ends())
    leaning, ignoring = (adapt(center, rows, mu=each) for each in (mu, 0))
    np.testing.assert_allclose(ignoring.alone.pdf(rows), ignoring.density.pdf(rows))
    np.testing.assert_allclose(leaning.alone.pdf(rows), ignoring.density.pdf(rows))
    assert not np.allclose(leaning.alone.pdf(rows), leaning.density.pdf(rows), rtol=0.01)


@pytest.mark.parametrize(("mu", "share"), [(0.25, 0.2), (3, 0.75)])
def test_mu_sets_the_mass_that_stays_with_the_source(mu, share):
    model = adapt(center_of(PEAKS), evenly(NORMAL, 30) + 100, mu=mu, align=False)
    assert model.cdf([50]) == pytest.approx([share], abs=1e-3)
    assert model.report.source_share == pytest.approx(share)


def test_mu_zero_ignores_the_source_and_a_huge_one_the_rows():
    rows, x = np.random.default_rng(0).normal(1, 1, 30), np.linspace(-3, 3, 13)
    np.testing.assert_allclose(*(adapt(center_of(source), rows, mu=0).pdf(x) for source in (PEAKS, NORMAL)))
    untouched = adapt(center_of(PEAKS), rows, mu=1e9, align=False)
    np.testing.assert_allclose(untouched.pdf(x), np.exp(PEAKS.logpdf(x[:, None])), atol=1e-7)


@pytest.mark.parametrize("seed", range(15))
def test_every_model_is_a_density(seed):
    rng = np.random.default_rng(seed)
    rows = np.round(rng.standard_t(3, rng.choice([1, 3, 8, 40, 200])) * rng.lognormal(), rng.choice([0, 6]))
    low, high = rows.min() - rng.choice([0, 1]), rows.max() + rng.uniform(0.1, 3)
    center = center_of(Part((Warp(rng.normal(), 1.0),), random_terms(rng, 3, 1)))
    model, x = adapt(center, rows, bounds=[[low, high]], mu=rng.choice([None, 0, 2])), np.linspace(low, high, 200_001)
    assert integrate.trapezoid(model.pdf(x), x) == pytest.approx(1, abs=1e-3)
    assert model.pdf(rows).min() > 0
    assert model.pdf([low - 1e-6, high + 1e-6]).tolist() == [0, 0]


def test_the_batched_scores_match_the_density_itself():
    rng = np.random.default_rng(0)
    center, box = Part((Warp(0.3, 1.5), Warp()), random_terms(rng, 3, 2).moved(0, 0.5)), Box.from_ends([(0, None)] * 2)
    sample = sample_of(center, Density((center,), box).sample(50, rng), box)
    (as_sent,), _ = borrowed_candidates(sample, center, align=False)
    np.testing.assert_allclose(
        as_sent.held_out, Density((center,), box).logpdf(sample.x), atol=0.1
    )  # far images are left out


def test_alignment_recovers_a_known_shift_and_scale():
    rng = np.random.default_rng(0)
    source = random_terms(rng, 3, 2)
    target, center = source.moved([0.5, -0.2], [1.3, 0.8]), Part.straight(source)
    frame = Frame(sample_of(center, target.sample(20_000, rng)), center.warps)
    found = frame.candidate(aligned(frame, frame.start_from(source), 1, 0.3, from_moments=True)).part.terms
    np.testing.assert_allclose(found.means, target.means, atol=0.04)
    np.testing.assert_allclose(found.covariances, target.covariances, atol=0.08)


def test_a_tilt_reweights_modes_and_leaves_them_in_place():
    source = normal_mixture((0.5, -2, 0.2), (0.5, 2, 0.2))
    target, center = Terms(np.array([0.2, 0.8]), source.means, source.covariances), Part.straight(source)
    frame = Frame(sample_of(center, target.sample(5000, np.random.default_rng(0))), center.warps)
    found = frame.candidate(tilted(frame, frame.start_from(source), 10, 30)).part.terms
    np.testing.assert_allclose(found.weights, target.weights, atol=0.03)
    np.testing.assert_allclose(found.means, source.means, atol=0.05)


def test_a_new_marginal_keeps_the_other_columns_given_it():
    source = Terms(np.ones(1), np.zeros((1, 2)), np.array([[[1, 0.8], [0.8, 1]]]))
    center, points = Part.straight(source), np.random.default_rng(0).normal(size=(30, 2))
    sample = sample_of(center, points)
    frame, marginal = Frame(sample, center.warps), Frame(sample.column(0), center.warps[:1]).start_from(PEAKS)
    found = frame.candidate(with_marginal(frame, frame.start_from(source), 0, marginal)).part.terms
    first, second = points.T
    expected = PEAKS.logpdf(first[:, None]) + stats.norm(0.8 * first, 0.6).logpdf(second)
    np.testing.assert_allclose(found.logpdf(points), expected, atol=1e-4)


def test_a_tilt_is_not_captured_by_a_term_thinner_than_the_recording_step():
    source = normal_mixture((0.98, 0, 1), (0.02, 1.5, 0.01))
    center, rows = Part.straight(source), np.round(source.sample(500, np.random.default_rng(0)), 1)
    frame = Frame(sample_of(center, rows), center.warps)
    found = frame.candidate(tilted(frame, frame.start_from(source), 10, 30)).part.terms
    np.testing.assert_allclose(found.weights, source.weights, atol=0.01)


def test_many_rows_are_fitted_in_batches_and_come_close_to_the_truth():
    rng, box = np.random.default_rng(0), Box.from_ends([(-1, None), (None, None)])
    truth = Density((Part.straight(random_terms(rng, 4, 2)),), box)
    rows, unseen = truth.sample(30_000, rng), truth.sample(20_000, rng)
    fit = adapt_to_rows(problem_of(Part.straight(random_terms(rng, 2, 2)), rows, box))
    assert np.mean(truth.logpdf(unseen) - fit.density.logpdf(unseen)) < 0.005


def test_many_rows_tell_the_limits_that_their_gross_errors_would_give():
    rows = np.r_[np.random.default_rng(0).normal(size=30_000), [999] * 200]
    model = adapt(center_of(NORMAL), rows)
    assert model.interval().upper.estimate == pytest.approx(1.96, abs=0.03)
    kept = model.report.set_aside[0].limits_if_kept.upper
    assert kept.low < stats.norm.ppf(0.975 * 30_200 / 30_000) < kept.high < 2.15


def test_a_center_of_many_equally_light_terms_is_adapted():
    center = Terms.kernels(np.r_[evenly(NORMAL, 150), evenly(NORMAL, 150) + 30].reshape(-1, 1), np.array([[0.1]]))
    model = adapt(center_of(center), evenly(NORMAL, 30))
    assert [end.estimate for end in model.interval().ends] == pytest.approx([-2, 2], abs=0.3)
