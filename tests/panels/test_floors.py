"""A target's analyser has a floor or a ceiling of its own."""

import numpy as np

from denshare.target.observations import atoms_among


def test_a_floor_is_seen_among_values_with_all_their_digits():
    for rng in map(np.random.default_rng, range(40)):
        floor = round(rng.uniform(1, 100), 1)
        assert atoms_among((floor * rng.lognormal(0.5, 0.5, 200)).clip(floor), None).tolist() == [floor]
