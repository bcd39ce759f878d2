"""Values that many rows share."""

from collections.abc import Callable, Sequence

from denshare.formats.model import UsedCenter
from denshare.target.problem import Adaptation, Problem


def with_masses(problem: Problem, centers: Sequence[UsedCenter], adapt: Callable[[Problem], Adaptation]) -> Adaptation:
    return adapt(problem)
