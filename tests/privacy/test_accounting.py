import opendp.prelude as dp
import pytest

from denshare.privacy.accounting import DELTA, epsilon_for, rho_for


@pytest.mark.parametrize("epsilon", [0.01, 0.1, 1, 4, 20])
def test_a_round_trip_is_tight_and_never_passes_epsilon(epsilon):
    assert epsilon * (1 - 1e-8) < epsilon_for(rho_for(epsilon)) <= epsilon


@pytest.mark.parametrize("scale", [0.5, 4.53, 300.0])
def test_agrees_with_opendp(scale):
    dp.enable_features("contrib")
    gaussian = dp.m.make_gaussian(dp.atom_domain(T=int), dp.absolute_distance(T=int), scale)
    expected = dp.c.make_zCDP_to_approxDP(gaussian).map(1).epsilon(DELTA)
    assert epsilon_for(gaussian.map(1)) == pytest.approx(expected, rel=1e-6)


def test_a_limit_of_four_allows_twelve_default_fits():
    assert epsilon_for(0) == 0
    assert epsilon_for(12 * rho_for(1)) < 4 < epsilon_for(13 * rho_for(1))
