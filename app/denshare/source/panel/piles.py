"""A floor or a ceiling that was recorded as a plain number, such as 5 for all that is below 5.

No smooth curve has such a mass. Once its value is known it serves as a bound, and the curve passes through it.
"""

from collections.abc import Callable, Mapping

import numpy as np

from denshare.density import Floats
from denshare.density.masses import roundest
from denshare.source.panel.strays import CLEAR
from denshare.source.panel.view import Sight, View, on_the_grid

_OVER_ITS_NEIGHBOUR = 1.2
_BINS, _MOST_ZOOMS = 32, 3
_KEPT = 0.5  # of a bin's count, by its fullest part
_ALONE = 2  # times the next fullest part
_FAINT = 3  # deviations

Suspect = tuple[float, float, float]
"""A bin's two edges, and its count."""


def suspected(sight: Sight, end: int) -> Suspect | None:
    """The last clear bin at an `end`, 0 or -1, if it stands above the next and holds several recorded values."""
    view, counts, noise = sight.view, sight.by_kind.sum(axis=0), sight.noise
    if sight.by_kind[1 if end == 0 else 2].any():  # a detection limit is known already
        return None
    if len(clear := np.flatnonzero(counts > CLEAR * noise)) < 2 or not 0 < (at := clear[end]) < len(view.edges):
        return None
    (low, high), beside = view.edges[at - 1 : at + 1], counts[at + (1 if end == 0 else -1)]
    is_wide = high - low > 1.5 * (view.column.step or 0)
    return (low, high, counts[at]) if is_wide and counts[at] > _OVER_ITS_NEIGHBOUR * beside + _FAINT * noise else None


def located(
    suspects: Mapping[int, Suspect],
    views: Mapping[int, View],
    end: int,
    counted: Callable[[Mapping[int, Floats]], tuple[dict[int, Floats], float]],
) -> dict[int, float]:
    """The value of each pile that keeps its count as its bin narrows, and has nothing beyond it."""
    found = {}
    for zooms_left in range(_MOST_ZOOMS)[::-1]:
        edges = {at: _parts(low, high, views[at]) for at, (low, high, _) in suspects.items()}
        if not edges:
            break
        (counts, noise), before, suspects = counted(edges), suspects, {}
        for at, own in counts.items():
            top, step = int(own[1:-1].argmax()), views[at].column.step
            (low, high), count = edges[at][top : top + 2], own[1 + top]
            rival = np.delete(own[1:-1], top).max(initial=0)
            if count < max(_KEPT * before[at][2], CLEAR * noise, _ALONE * rival) or own[end] > _FAINT * noise:
                continue
            if step and high - low < 1.5 * step:
                found[at] = (low + high) / 2
            elif zooms_left:
                suspects[at] = low, high, count
            else:
                found[at] = roundest(low, high)
    return found


def _parts(low: float, high: float, view: View) -> Floats:
    return np.unique(on_the_grid(np.linspace(low, high, _BINS + 1), view.column.step, view.inside))
