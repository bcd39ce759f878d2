"""The refusal of rows that were not said to be routine results, and plainly are."""

from collections.abc import Mapping

import numpy as np
from scipy.special import bdtrc

from denshare.errors import InvalidInput
from denshare.target.fit import Measured

_FEWEST = 50
# The share of far results that healthy people may have, and the chance past which there are too many.
_OF_ONE, _OF_ALL = (0.025, 1e-5), (0.012, 1e-5)


def refuse_routine(columns: Mapping[str, Measured]) -> None:
    """Illness may show in one column alone, or a little in many."""
    counts = {name: (own.far_count, len(own.low)) for name, own in columns.items() if len(own.low) >= _FEWEST}

    def has_too_many(far: int, count: int, share: float, chance: float) -> bool:
        return far > 0 and bool(bdtrc(far - 1, count, share) < chance)

    far, count = np.sum([(0, 0), *counts.values()], axis=0).tolist()
    if any(has_too_many(*own, *_OF_ONE) for own in counts.values()) or has_too_many(far, count, *_OF_ALL):
        name = max(counts, key=lambda name: counts[name][0] / counts[name][1])
        raise InvalidInput("seem_routine", column=name, share=counts[name][0] / counts[name][1])
