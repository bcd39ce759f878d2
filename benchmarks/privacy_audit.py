"""A membership test with a planted outlier: the epsilon that an attacker can prove, beside the one claimed.

    python -m benchmarks.privacy_audit [--trials 200] [--columns 1]

The attacker knows every other row, and must tell releases made with the outlier from those made without it.
An audit can show that a claim is false, never that it is true, so two broken releases are attacked too.
"""

import argparse
from functools import partial

import numpy as np
from scipy import stats

from denshare import fit_source
from denshare.data.columns import Column
from denshare.density import Box
from denshare.formats.options import SourceInput
from denshare.formats.release import Privacy
from denshare.privacy.accounting import DELTA, rho_for
from denshare.privacy.curator import Curator
from denshare.privacy.noise import add_discrete_gaussian
from denshare.solver.svr import Kernel, fit_svr
from denshare.source.release import released
from denshare.source.tallier import Tallier

EPSILON = 1.0
CONFIDENCE = 0.95


class WatchedCurator(Curator):
    """Keeps each question with its noisy answer: all that a center can depend on."""

    def __init__(self, rows, noise, width=None):
        self.width = width or rows.shape[1]
        super().__init__([rows], self.width, rho_for(EPSILON), noise=noise)
        self.transcript = []

    def measure(self, tally, share, sampling=1.0):
        answer = super().measure(tally, share, sampling)
        self.transcript.append((tally, share, answer))
        return answer


def whole_fit(curator, **options):
    """The center of a curator's rows. With `by`, each of them starts with its group."""
    is_grouped = "by" in options
    tallier = Tallier(curator, [Column(f"x{column}") for column in range(is_grouped, curator.width)], is_grouped)
    return released(tallier, Privacy(mechanism="discrete_gaussian", epsilon=EPSILON), SourceInput(x=None, **options))


whole_panel = partial(whole_fit, by={"sex": ["F", "M"]})


def weakened(noise, factor):
    return lambda totals, scale: noise(totals, scale * factor)


def attack_on_tallies(others, outlier, noise, ask=whole_fit):
    """The log likelihood ratio of the noisy tallies, which is the best attack on them or on anything made of them."""

    def score(rows):
        curator = WatchedCurator(rows, noise)
        ask(curator)
        return sum(
            (answer.values - tally(others) - tally(outlier) / 2) @ tally(outlier) / answer.deviation**2
            for tally, _, answer in curator.transcript
        )

    return score


def attack_on_center(outlier):
    return lambda rows: fit_source(rows, epsilon=EPSILON).density.logpdf(outlier)[0]


def attack_on_core_set(outlier):
    """The paper's release: the core set of a nu-SVR on the rows' kernel estimate. Is the outlier in it?"""

    def score(rows):
        kernel = Kernel(np.full(rows.shape[1], 0.5), Box.unbounded(rows.shape[1]))
        core = fit_svr(rows, stats.gaussian_kde(rows.T)(rows.T), kernel, lambda_=2).points
        return -np.linalg.norm(core - outlier, axis=1).min()

    return score


def proven_epsilon(score, others, outlier, trials):
    """A lower bound on epsilon that holds with `CONFIDENCE`. The threshold is chosen on trials of its own."""

    def scores(count):
        return [np.array([score(rows) for _ in range(count)]) for rows in (others, np.r_[others, outlier])]

    practice = scores(trials // 3)
    threshold = max(np.concatenate(practice), key=partial(_bound, *practice))
    return max(0.0, _bound(*scores(trials), threshold))


def _bound(without, with_outlier, threshold):
    """log((true positives - delta) / false positives), each at the cautious end of its Clopper-Pearson interval."""
    trials, risk = len(without), (1 - CONFIDENCE) / 2
    hits, false_alarms = np.sum(with_outlier >= threshold), np.sum(without >= threshold)
    if hits == 0 or false_alarms == trials:
        return -np.inf
    least_hits = stats.beta.ppf(risk, hits, trials - hits + 1)
    most_alarms = stats.beta.ppf(1 - risk, false_alarms + 1, trials - false_alarms)
    return float(np.log(max(least_hits - DELTA, 1e-300) / most_alarms))


def planted(columns, rows=500):
    """Ordinary rows, and one far from them all."""
    return np.random.default_rng(0).normal(size=(round(rows * columns**0.5), columns)), np.full((1, columns), 5.5)


def planted_panel(columns, rows=6000):
    """Ordinary rows in two groups, and one that is extreme in every column."""
    values = np.random.default_rng(0).normal(size=(rows, columns))
    return np.column_stack([np.arange(rows) % 2, values]), np.array([[0.0] + [5.5] * columns])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--trials", type=int, default=200, help="releases with the outlier, and as many without")
    parser.add_argument("--columns", type=int, default=1)
    options = parser.parse_args()
    others, outlier = planted(options.columns)
    attacks = {
        "The center": attack_on_center(outlier),
        "Every noisy tally": attack_on_tallies(others, outlier, add_discrete_gaussian),
        "Every tally, with a tenth of the noise": attack_on_tallies(
            others, outlier, weakened(add_discrete_gaussian, 0.1)
        ),
        "The paper's raw core set": attack_on_core_set(outlier),
    }
    print(f"| The attacker sees | Proven epsilon (claimed: {EPSILON:g}) |\n|---|---|")
    for label, score in attacks.items():
        print(f"| {label} | {proven_epsilon(score, others, outlier, options.trials):.2f} |", flush=True)
    others, outlier = planted_panel(10)
    for label, factor in (("Every noisy tally of a panel", 1), ("The same, with a tenth of the noise", 0.1)):
        score = attack_on_tallies(others, outlier, weakened(add_discrete_gaussian, factor), whole_panel)
        print(f"| {label} | {proven_epsilon(score, others, outlier, options.trials):.2f} |", flush=True)


if __name__ == "__main__":
    main()
