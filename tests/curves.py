"""Known curves, and how far a fitted density lies from one."""

import numpy as np

from denshare.density import Box

LINE = Box.unbounded(1)
HALF_LINE = Box.from_ends([(0, None)])


class Independent:
    """Independent columns, each a frozen scipy law."""

    def __init__(self, *laws):
        self.laws = laws

    def pdf(self, x):
        return np.prod([law.pdf(column) for law, column in zip(self.laws, x.T, strict=True)], axis=0)

    def rows(self, count, seed=0):
        rng = np.random.default_rng(seed)
        return np.column_stack([law.rvs(count, random_state=rng) for law in self.laws])


class Mixture:
    def __init__(self, terms):
        self.terms = terms

    def pdf(self, x):
        return np.exp(self.terms.logpdf(x))

    def rows(self, count, seed=0):
        return self.terms.sample(count, np.random.default_rng(seed))


def distance(density, law):
    """The total variation between the two: the share of the mass that is misplaced."""
    x = law.rows(3000, seed=99)
    return np.maximum(0, 1 - np.exp(density.logpdf(x)) / law.pdf(x)).mean()


def assert_is_a_density(density):
    assert abs(sum(part.terms.mass for part in density.parts) - 1) < 1e-9
    for part in density.parts:
        assert part.terms.weights.min() > 0
        np.linalg.cholesky(part.terms.covariances)
