"""The ends of an analyser's range: which atoms are the source's floor and ceiling, and which are the target's."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from denshare.density import Floats
from denshare.density.laws import scores_of
from denshare.target import priors
from denshare.target.estimate import Estimate
from denshare.target.observations import Results

_PAST_AN_END = 0.005  # the most that a center may have beyond an atom that is its floor or its ceiling


class End(NamedTuple):
    """Each is infinite where there is none."""

    sent: float
    """The center's."""
    clip: float
    """The target's."""
    start: float
    """The value from which the center's smooth part is carried on outward."""


@dataclass(frozen=True, eq=False)
class Side:
    """The low side of a center, with a `sign` of -1, or its high side."""

    center: Estimate
    sign: int
    bound: float

    def shares_past(self, value: float, *, inclusive: bool = False) -> Floats:
        """In each group."""
        side: Literal["left", "right"] = "right" if inclusive == (self.sign < 0) else "left"
        below = np.array([self.center.shares_below(np.array([value]), at, side) for at in range(len(self.center))])
        return below if self.sign < 0 else 1 - below

    def ends_at(self, atom: float) -> bool:
        return bool(atom == self.bound or self.shares_past(atom).max() < _PAST_AN_END)

    def end(self, results: Results, own: Floats, new: Floats) -> End:
        """Among the center's `own` atoms and the results' `new` ones. The innermost that the results allow holds."""
        sent = clip = start = self.sign * np.inf
        if len(own) and self.ends_at(outermost := float(own[:: -self.sign][0])):
            sent, start = outermost, self._past_the_gap(outermost)
            there = results.holding(np.array([sent]))[:, 0]
            beyond, in_gap = (results.counts @ (self._are_past(results, at) & ~there) for at in (sent, start))
            if max(beyond, in_gap - 2 * priors.BESIDE_AN_END * results.total) <= results.counts @ there:
                clip = start = sent
        is_code = ~np.isnan(results.ties) & ~results.holding(np.append(own, new)).any(axis=1)
        shown = [atom for atom in new if not results.counts @ (self._are_past(results, atom) & ~is_code)]
        return End(sent, min([clip, *shown], key=lambda atom: self.sign * atom), start)

    def _past_the_gap(self, atom: float) -> float:
        """A substitute for undetected results lies well apart from the rest, and a private center blurs that edge."""
        shares = self.shares_past(atom, inclusive=True)
        values = self.center.values_at(-self.sign * scores_of(shares + priors.BESIDE_AN_END * (1 - shares)))
        return float(self.sign * np.max(self.sign * values))

    def _are_past(self, results: Results, value: float) -> NDArray[np.bool_]:
        return results.high < value if self.sign < 0 else results.low > value
