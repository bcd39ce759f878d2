"""Exact discrete Gaussian noise, from OpenDP's sampler and a cryptographic generator. It cannot be seeded."""

from collections.abc import Callable

import numpy as np
from opendp.domains import atom_domain, vector_domain
from opendp.measurements import make_gaussian
from opendp.metrics import l2_distance
from opendp.mod import enable_features

from denshare.privacy.tallies import Integers

Noise = Callable[[Integers, float], Integers]
"""Takes exact totals and a scale, and returns the totals with noise."""


def add_discrete_gaussian(totals: Integers, scale: float) -> Integers:
    enable_features("contrib")
    mechanism = make_gaussian(vector_domain(atom_domain(T="i64")), l2_distance(T="f64"), scale)
    return np.array(mechanism(np.array(totals, dtype=np.int64)), dtype=np.int64)
