"""The target's priors, and every other figure of its model that was tuned.

A spread is a law's central 95% over 3.92, on its warped scale. benchmarks/panels.py and benchmarks/limits.py set the
bias and the usual change of shape, on NHANES. benchmarks/accuracy set the larger changes. The rest are judgements,
which tests/panels/test_odd_values.py and test_verdicts.py hold.
"""

from typing import NamedTuple

# The laboratory's bias. Its shift and its stretch follow Student's law with three degrees of freedom.
SHIFT = 0.3
"""In spreads, for a column of `USUAL_VARIATION`."""
STRETCH = 0.03
"""A logarithm."""
SIZE_DEVIATION = 2.0
"""Of the logarithm of a factor on either, until the other columns show it."""
SAME_SIZE = 0.8
"""The chance that the two factors are the same, as where another analyser makes both."""
USUAL_VARIATION, VARIATIONS, BY_VARIATION = 0.15, (0.02, 0.7), -0.85
"""Analysers differ by some per cent, so `SHIFT` goes as this power of a column's spread over its median."""
OFFSET = 0.05
"""The size of an analyser's offset, over the lowest group's median, if the results show no shift."""
OF_A_GROUP = ((0.94, 0.05, 0.03), (0.055, 0.3, 0.1), (0.005, 2.5, 0.3))
"""A group's own bias about its column's: a chance, and the deviations of its shift and its stretch."""
UNBIASED = 0.3
"""The chance that a column has no bias at all."""
BLUR = 0.15
"""Of the bias's posterior deviation, what blurs a law. All of it would predict best, and put the limits too far out."""
ANY_BIAS = 0.01
"""The chance that the center says nothing of where the results lie, as when its units are others."""
VAGUE_SHIFT, VAGUE_STRETCH = 3.0, 1.0
"""The deviations of the bias in that case and without a center, about what the results show."""
OUTLIERS, OUTLIER_REACH = 0.02, 3.0
"""While the bias is fitted, one Cauchy law stands for all errors and far parts: its share, and its scale in spreads."""

# Gross errors, and parts of the population that the center lacks.
ERROR_RATES = ((1e-4, 0.2), (1e-3, 0.25), (0.01, 0.45), (0.05, 0.1))
"""Of a column's results, each with its chance."""
ERROR_REACH = 10.0
"""In spreads. Half of all errors follow a Cauchy law of this scale, and half are slipped decimal points."""
TIE_AS_CODE = 30
"""How much likelier an error is than a true result to be shared by many rows, as a code is."""
SURE_ERROR = 0.7
"""The posterior chance from which a result is named. One in more doubt stays, and has little say."""
FAR_PART = 0.015
"""The chance, on each side, of a mode or a tail that the center lacks."""
NEAREST_PART = 2.5
"""In spreads from the median. A part is less likely as the square of its distance, and as its share nears a half."""
UNFORESEEN = 0.05
"""In rows: the weight of a broad bell under every law, which leaves no gap empty."""
HEAP = 0.2
"""The share of a group up to which a center's atom amid rounded values is spread out, and moves with the bias."""
CUT_OFF = 0.01
"""For each score, the chance that an analyser's range ends there."""
BESIDE_AN_END = 0.04
"""The share of a center, next to its floor or its ceiling, that may only be the blur of a gap."""
IN_A_GAP = 7.0
"""The results that a gap above a floor must lack, for the floor to be a substitute for all that is under the gap."""
NEW_ATOM = 6.0
"""In nats: the price of an atom that the center lacks."""

# Routine results: benchmarks/clinic.py.
ILL = ((2, 1.1), (3, 1.2), (4.5, 1.6), (7, 3))
"""Where the ill may lie on each side: the middle and the deviation of each bell, in spreads."""
ILL_SHARE, ILL_STRENGTH = 0.2, 10.0
"""Their usual share, and in results how firmly it is expected."""
BY_ILLNESS = 1.15
"""How much the usual ill widen the quartiles of the results."""
ROUTINE_WORTH = 600.0
"""The most results that a lone group's routine results count as, since the bells are never quite right."""
OF_THE_FLOOR = 0.75
"""Of the errors that a source cannot see in routine results, what is left when a center gives the healthy shape."""
MOSTLY_ROUTINE = 0.5
"""The share of routine results from which they allow only the usual change of shape."""
MOST_STRETCH = 1.5
"""Of the healthy part over the center, past which it is more likely to be of patients than of another analyser."""
PLAINLY_ROUTINE, BY_ANY_CHANGE, FEWEST_AS_ROUTINE = 6.0, 0.01, 50
"""In nats: the evidence that refuses undeclared results, and what each may give by a healthy change of shape."""

# The shape.
SHARED_CHANGE, OWN_CHANGE = 0.12, 0.07
"""In scores: how far a 95% limit lies from the center's once the bias is known, in all groups and in one."""
UNSEEN_CHANGE, SHOW_A_CHANGE = 0.11, 100
"""The same for what a smooth tilt misses in a lone column, and the results that halve its variance."""
CHANGE_AT_MEDIAN = 0.3
"""Of that at a limit."""
SHARED_BY_ROUTINE = 0.85
"""Of the least standard error of a routine center's groups, what they have in common: one fit of the ill."""


class Tilt(NamedTuple):
    """A chance, and the deviations in nats of the log density's change over three widths, and of an atom or a mode."""

    chance: float
    wide: float
    medium: float
    narrow: float
    part: float


TILTS = (
    Tilt(0.9, 0, 0, 0, 0.2),
    Tilt(0.06, 0.4, 0.15, 0.03, 1),
    Tilt(0.03, 1.5, 0.5, 0.1, 3),
    Tilt(0.01, 4, 1.5, 0.3, 6),
)
TILTS_WITHOUT_BIAS = (
    Tilt(0.5, 0, 0, 0, 0.2),
    Tilt(0.15, 0.5, 0.15, 0.03, 1),
    Tilt(0.2, 1.5, 0.5, 0.1, 6),
    Tilt(0.15, 6, 1, 0.3, 8),
)
"""The target may then be a subpopulation."""
TILTS_OF_A_BELL = (
    Tilt(0.5, 0.15, 0, 0, 0.3),
    Tilt(0.25, 0.5, 0.15, 0.03, 1),
    Tilt(0.15, 1.5, 0.5, 0.1, 2),
    Tilt(0.1, 3, 1.5, 0.3, 4),
)
FAR_TILT = 2.0
"""In nats, the same within a far part."""
OWN_TILT = 0.5
"""A group's own, as a share of that which the groups share."""

# Several panels.
ALIKE, MOST_LEADS = 1.0, (-6.0, 6.0)
"""How far a panel's lead in one column speaks for its others; and in nats, the most that one column says."""

# The verdict.
RELATED = 3.5
"""The log odds that a center's shape is the target's, before any result is seen."""
RELATED_BY_ROUTINE = 4.5
"""What routine results add to that, since a bell can gain among them by taking in some of the ill."""
FEWEST_TO_JUDGE = 5
"""Results."""
RELIED_ON = 0.6
"""The share of a model from which its source cannot be incompatible."""
LEAST_GAIN, GROSS_MISFIT = 0.01, 0.25
"""In nats a result. The second is what a shift of 0.7 deviations costs."""
