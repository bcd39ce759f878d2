import numpy as np
import pytest

from denshare.density import Part, Terms
from denshare.density.merging import merged


@pytest.mark.parametrize("width", [1, 2])
def test_merging_keeps_mass_and_moments_and_loses_little(width):
    rng = np.random.default_rng(width)
    kernels = Terms.kernels(rng.normal(size=(150, width)), 0.8 * np.eye(width))
    parts = merged([Part.straight(kernels.with_mass(mass)) for mass in (0.9, 0.1)], limit=70, budget=0.03)
    assert sum(len(part.terms) for part in parts) == 70
    assert [part.terms.mass for part in parts] == pytest.approx([0.9, 0.1])
    for before, after in zip(kernels.moments(), parts[0].terms.moments(), strict=True):
        np.testing.assert_allclose(after, before)
    draws, whole = kernels.sample(20_000, rng), Terms.joined([part.terms for part in parts])
    assert abs(np.mean(kernels.logpdf(draws) - whole.logpdf(draws))) < 0.001


def test_terms_that_lie_apart_stay_apart_whatever_the_limit():
    peaks = Terms.kernels(20.0 * np.arange(10)[:, None], np.eye(1))
    assert len(merged([Part.straight(peaks)], limit=3, budget=0.03)[0].terms) == 10
