"""Solving, fitting, adapting and evaluating, each beside its peer."""

from functools import partial

import numpy as np
from KDEpy import FFTKDE
from scipy import stats
from sklearn.mixture import GaussianMixture
from sklearn.svm import NuSVR

import denshare
from benchmarks.speed.timing import peak_megabytes, report, report_beside, seconds, shown
from denshare.demo.flights import departure_delays

BANDWIDTH = 0.71
CURVES = [
    ("normal pairs", stats.norm, BANDWIDTH, {}),
    ("normal pairs, `lambda_=1`", stats.norm, BANDWIDTH, {"lambda_": 1}),
    ("gamma pairs", stats.gamma(5), 0.8, {}),
    ("Student pairs", stats.t(5), 0.6, {}),
]


def panel(count, seed):
    """Six skewed, correlated columns from two groups, like a clinical panel."""
    rng = np.random.default_rng(seed)
    shared = rng.normal(size=(count, 1)) + 1.5 * rng.integers(2, size=(count, 1))
    return np.exp(0.15 * shared * [1, 1, 0.5, -0.5, 0.3, 0] + 0.2 * rng.normal(size=(count, 6)))


def pairs(law, count):
    x = law.rvs(size=(count, 1), random_state=np.random.default_rng(0))
    return x, law.pdf(x[:, 0])


def svr():
    def solver(count):
        return partial(denshare.fit_source, *pairs(stats.norm, count), publish_curve=True, bandwidth=BANDWIDTH)

    for label, law, bandwidth, options in CURVES:
        x, y = pairs(law, 10_000)
        ours = partial(denshare.fit_source, x, y, publish_curve=True, bandwidth=bandwidth, **options)
        peer, grid = partial(NuSVR(gamma=0.5 / bandwidth**2).fit, x, y), np.linspace(*law.ppf([3e-5, 1 - 3e-5]), 500)
        time, peer_time, center, fitted = seconds(ours, 20), seconds(peer, 3), ours(), peer()
        error, peer_error = (
            np.mean((curve(grid[:, None]) - law.pdf(grid)) ** 2) for curve in (center.distribution.pdf, fitted.predict)
        )
        report(
            f"The paper's nu-SVR through `fit_source`, 10,000 {label}",
            f"{shown(time)}, {len(center.points)} points, error {error:.0e}",
            f"`NuSVR`: {shown(peer_time)}, {len(fitted.support_)} points, error {peer_error:.0e}",
            f"{peer_time / time:.0f} times faster",
        )
    (small, small_memory), (large, large_memory) = (
        (seconds(work, 3), peak_megabytes(work)) for work in map(solver, (100_000, 1_000_000))
    )
    report(
        "The same, 1,000,000 normal pairs",
        f"{shown(large)}, {large_memory:.0f} MB",
        f"100,000 pairs: {shown(small)}, {small_memory:.0f} MB",
        f"{large / small:.1f} times the time, {large_memory / small_memory:.1f} times the memory",
    )


def fits():
    column = np.random.default_rng(0).lognormal(0, 0.5, 10_000_000)
    ours, peer = partial(denshare.fit_source, column), lambda: FFTKDE(bw=0.05).fit(column).evaluate(1024)
    report_beside("Private fit, 10,000,000 rows, one column", ours, "`FFTKDE`", peer)
    rows = panel(1_000_000, 0)
    time = seconds(lambda: denshare.fit_source(rows), 3)
    peer = seconds(lambda: GaussianMixture(10, random_state=0).fit(rows), 1)
    report(
        "Private fit, 1,000,000 rows, six columns",
        shown(time),
        f"`GaussianMixture`: {shown(peer)}",
        f"{peer / time:.1f} times faster",
    )


def adaptations():
    for label, source, target in [
        ("one column", departure_delays("united"), departure_delays("virgin_america")),
        ("six columns", panel(20_000, 0), 1.05 * panel(300, 1)),
    ]:
        center = denshare.fit_source(source, resolution=[1] if source.ndim == 1 else None)
        model = denshare.adapt(center, target[:300])
        x = model.rvs(5, 0)
        report(f"Adapt to 5 pairs, {label}", shown(seconds(partial(denshare.adapt, center, x, model.pdf(x)))))


def evaluation():
    target = departure_delays("virgin_america")
    model = denshare.adapt(denshare.fit_source(departure_delays("united"), resolution=[1]), target[:30])
    points = model.rvs(1_000_000, 0)
    time, peer = seconds(lambda: model.pdf(points)), seconds(lambda: stats.gaussian_kde(target[:300])(points), 1)
    work = f"`pdf` at 1,000,000 points, {model.density.term_count} terms"
    report(work, shown(time), f"`gaussian_kde` on 300 rows: {shown(peer)}", f"{peer / time:.0f} times faster")
