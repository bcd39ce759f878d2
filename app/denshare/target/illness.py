"""What a target is told about ill people among the source's rows and its own."""

from collections.abc import Mapping

import numpy as np
from scipy.special import bdtr, ndtri

from denshare.density import Floats, Indices
from denshare.formats.release import HealthyPart, indistinct
from denshare.formats.report import RoutineUsed
from denshare.notices import Notice

TAIL_SHARES = np.array([0.1, 0.15, 0.25, 0.5, 0.75, 0.85, 0.9])
"""The source's quantiles by which its tails are judged."""

_FAR = 1.9  # spreads of the other side, within which a normal law has 97% and not 90%
_BY_CHANCE = 0.02


def notices_of(healthy: Mapping[str, HealthyPart | None], lacking: list[str]) -> list[Notice]:
    """From each column's healthy part, if one was sought, and the columns that lack a tail of the source's."""
    lacking = [name for name in lacking if not healthy[name]]
    return indistinct(healthy) + [Notice.of("source_has_a_tail", columns=lacking)] * bool(lacking)


def without_a_healthy_part(routine: Mapping[str, RoutineUsed]) -> list[Notice]:
    names = [name for name, own in routine.items() if not own.distinct]
    return [Notice.of("no_healthy_part_here", columns=names)] * bool(names)


def lacks_a_tail(quantiles: Floats, values: Floats, groups: Indices) -> bool:
    """Whether a source has a far tail in which the target has too few `values`.

    `quantiles` (groups, 7) are the source's, at `TAIL_SHARES`. Only what is positive can be a laboratory's result.
    """
    if quantiles.min() <= 0 or not len(values) or values.min() <= 0:
        return False
    for side in (1, -1):
        near, _, quartile, middle, _, threshold, far = (side * np.log(quantiles[groups, ::side])).T
        own = side * np.log(values)
        is_far = np.mean(far - middle) > _FAR * np.mean(middle - near) / ndtri(0.9) > 0
        beyond = np.count_nonzero(own - np.quantile(own - quartile, 0.25) > threshold)
        if is_far and bdtr(beyond, len(own), TAIL_SHARES[1]) < _BY_CHANCE:
            return True
    return False
