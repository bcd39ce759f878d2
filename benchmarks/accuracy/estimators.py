"""Each estimator takes a scenario, a center and target rows, and returns a function from points to densities."""

import numpy as np
from KDEpy import NaiveKDE
from KDEpy.bw_selection import silvermans_rule
from scipy.stats import gaussian_kde
from statsmodels.nonparametric.kernel_density import KDEMultivariate

import denshare


def adapted(**options):
    return lambda scenario, center, rows: denshare.adapt(center, rows, **options).pdf


def source_only(scenario, center, rows):
    return lambda x: np.exp(center.density.logpdf(x))


def scipy_kde(scenario, center, rows):
    return lambda x: gaussian_kde(rows.T)(x.T)


def pooled(scenario, center, rows):
    return scipy_kde(scenario, center, np.r_[scenario.source, rows])


def statsmodels_kde(scenario, center, rows):
    return KDEMultivariate(rows, "c" * rows.shape[1], bw="normal_reference", rng=0).pdf


def kdepy(scenario, center, rows):
    """It takes one bandwidth for all columns, so each is first divided by its own."""
    widths = np.array([silvermans_rule(column[:, None]) for column in rows.T])
    return lambda x: NaiveKDE(bw=1).fit(rows / widths).evaluate(x / widths) / widths.prod()


OURS = "denshare"
ALONE = "denshare, target rows alone (`mu: 0`)"
SOURCE = "The private center alone"
SCIPY = "scipy `gaussian_kde`, target rows"
ESTIMATORS = {
    OURS: adapted(),
    ALONE: adapted(mu=0),
    SOURCE: source_only,
    "The paper's method, self-tuned, on our center": adapted(method="paper"),
    "scipy on pooled rows (not private)": pooled,
    SCIPY: scipy_kde,
    "statsmodels `KDEMultivariate`, target rows": statsmodels_kde,
    "KDEpy, target rows": kdepy,
}
