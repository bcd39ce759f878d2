"""Every prior and threshold of the survey and of the fit that a benchmark set.

A share is of the whole grant unless it says otherwise. A deviation is the noise's standard deviation on a count.
"""

import math
from dataclasses import dataclass

# The survey: benchmarks/panels.py and benchmarks/center_loss.py.
CLEAR = 4.2
"""Deviations, past which a count is not noise."""
ROUGH_COST, HISTOGRAM_COST, GRID_COST = (1 / 40, 0.002, 0.09), (1 / 130, 0.03, 0.06), (1 / 30, 0.001, 0.015)
"""The noise wanted, as a share of the rows; and the least and the most that all columns together may pay for it."""
OFF_GRID_COST = 1 / 150, 0.0005, 0.015
"""The same for the count of the rows that a guessed step misses."""
LEFT_AFTER_SURVEY, LEFT_AT_LEAST = 0.62, 0.4
PEAK_HEIGHT = 2.5
"""Times the bins beside it: from here a bin may hide a narrow mode, and a single value is an atom."""
CODE_SPREADS = 5.0
"""From the middle of its column, past which a lone value is a code."""

# The prior of a column's log density: benchmarks/panels.py and benchmarks/fidelity.py.
TAIL_FREEDOM, FAR_SHARE, FAR_FREEDOM = 20, 0.004, 2
"""Its mean is a Student law with so many degrees of freedom, and this share of a wide one with so many."""
MOST_HEAVINESS = 2.0
"""In nats, of the basis function for heavy tails. With more, the rows that noise seems to add would lie far out."""
SHARED_VARIANCES = {
    "line": 1.0,
    "square": 0.1,
    "tails": 0.1,
    "modes": 2.0,
    "regions": 2.0,
    "slow": 0.3,
    "medium": 0.03,
    "fast": 0.003,
}
"""In squared nats, of each kind of basis function in what all groups share."""
GROUP_VARIANCES = {"shift": 0.5, "stretch": 0.02, "modes": 3.0, "regions": 3.0, "slow": 0.15, "medium": 0.015}
"""The same for how groups differ, along each axis and by themselves. A shift is in spreads, a stretch a logarithm."""
STEP_VARIANCES = {"shift": 0.5, "stretch": 0.015, "modes": 3.0, "regions": 3.0, "slow": 0.02, "medium": 0.003}
"""A band mixes many ages. The steps of a curve move far and keep their shape: benchmarks/ages.py."""
HEAPING_VARIANCE = 0.001
"""The same for each bin alone, where a center is to show the detail of its rows."""
VARIANCE_LOG_SPREAD = 2.5
"""Of the log-normal law about those from which each column has its own."""
GROUP_FREEDOM = 2.0, 4.0
"""The degrees of freedom with which each group is like the others: in its place, and in its shape."""
ODD_PLACE = 10
"""The factor on the variance of a group's place, from which it lies apart."""
FAR_SHIFT = 1.5
"""In spreads, from which a group gets a second start: benchmarks/apart.py. A portion of one must lie twice as far."""
MODE_PRICE, PORTION_PRICE = 14.0, 4.0
"""As a deviance: for a further mode, whose place was fitted too, and for a group that is shifted only in part."""
STRAIGHT, TREND_REACH = 2.0, 3.0
"""In spreads: up to which the basis function that tilts a bell is straight, and past which it is flat."""
ROOM = 0.7
"""Positions for each score by which a further mode or the survey's histogram rises."""
TAIL_GROWTH = 0.8
"""For each spread from the middle: tails are less regular than a bulk."""
BAND_REACH = 0.45
"""Of an axis's span, over which bands are alike."""
CURVE_REACH = 2.5
"""The same in steps, for the bends of a smooth curve: benchmarks/ages.py."""

# The rounds: benchmarks/panels.py, benchmarks/fidelity.py and benchmarks/routine.py.
SIZES_SHARE, CELL_SIZES_SHARE = 0.01, 0.02
COUNT_PORTION = 0.25
"""Of the rounds of a panel whose rows are never shortened, for counting each cell's rows."""
GIVEN = 0.2, 0.2
"""Of its weight, what a row in a tail gives to the shared sum: the mean and the deviation, before that is seen."""
BY_RARITY, RAREST = 1 / 3, 8
"""A column's weight is this power of the commonest one's rows over its own, up to that ratio."""
NOISE_AT_BOUND, LEAST_SLACK = 0.012, 0.65
"""A column's noise over a group's rows, below which a bound grows; and the least factor on its square above that."""
SMALL_GROUP, LIMITS_IF_SMALL, REACH_IF_SMALL = 36, 0.05, 0.5
"""In a column's deviations, the rows that cannot show their own tails. If apart, they are asked about their bulk."""


@dataclass(frozen=True)
class Bound:
    """On the length of a row's features."""

    tightness: float
    """Over their root mean square."""
    for_a_tail: float = 0.0
    """Added to the least slack, over the number of columns: in few, one tail makes a row long."""


BOUND_AT_TAILS, BOUND_IN_BULK, NO_BOUND = Bound(1.15, 6.0), Bound(1.0), Bound(math.inf)


@dataclass(frozen=True)
class Round:
    portion: float
    """Of what the rounds may spend."""
    waves: int
    """The features of each cell. With 0, as many as the noise allows, and one for each bin."""
    limits: float = 0.0
    """How much the 95% limits matter, beside the rest of the law."""
    reach: float = 0.22
    """In scores, about each limit: it is known only so well."""
    bound: Bound = BOUND_AT_TAILS
    """A first round has none. Until a group has been placed, all of its rows may be long."""


FOR_LIMITS = (
    Round(0.08, 3, 0.3, bound=NO_BOUND),
    Round(0.12, 4, 0.7),
    Round(0.20, 3, 0.95, 0.2),
    Round(0.25, 3, 0.98, 0.15),
    Round(0.35, 2, 0.99, 0.12),
)
FOR_CURVES = (
    Round(0.08, 3, 0.2, bound=NO_BOUND),
    Round(0.12, 3, 0.2, bound=BOUND_IN_BULK),
    Round(0.30, 3, 0.5, 0.5, BOUND_IN_BULK),
    Round(0.50, 2, 0.5, 0.5, BOUND_IN_BULK),
)
"""A step has too few rows to show its own tails."""
FOR_DENSITY = (Round(1.0, 0),)
BIN_PORTION = 0.65
"""Of such a round, for the bins themselves."""
FOR_FRAMES = (Round(0.4, 3, bound=NO_BOUND), Round(0.6, 4))
ROUGH_PORTION, MIXTURE_PORTION, FRAME_PORTIONS = 0.22, 0.58, (0.4, 1.0)
"""For routine results in groups, each of what is then left: those rounds, the histogram, and the rounds after it."""
