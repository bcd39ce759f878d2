"""Every exception that denshare raises on purpose. No message quotes a submitted value."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pydantic import ValidationError

_PLAINER = {
    "extra_forbidden": "unknown field; remove it or correct its spelling",
    "missing": "this field is required",
}


class DenshareError(Exception):
    """The root of the tree."""


class InvalidInput(DenshareError, ValueError):
    """The input is malformed or past a limit. Nothing was stored or spent."""

    @classmethod
    def from_validation(cls, error: "ValidationError", within: str = "") -> "InvalidInput":
        """Names the fields at fault. Pydantic's own text would quote their values."""
        return cls.from_faults(error.errors(include_input=False), within)

    @classmethod
    def from_faults(cls, faults: Sequence[Mapping[str, Any]], within: str = "") -> "InvalidInput":
        """The first few of pydantic's faults as one message, with places in lists counted from 1."""
        return cls("; ".join(_described(fault, within) for fault in faults[:3]))


class UnusableRows(DenshareError):
    """The noisy tallies show rows that make no center. The budget that measured them stays spent."""


class SolverError(DenshareError):
    """The quadratic program was not solved to its tolerance."""


class TimeLimit(SolverError):
    """The service ended the work at its time limit."""


class NotFound(DenshareError, LookupError):
    """Nothing is stored under that name or version."""


class Conflict(DenshareError):
    """The request is well formed, but clashes with what is stored."""


class BudgetExceeded(Conflict):
    """The release would pass its dataset's limit. Nothing was stored or spent."""


class SourceFailure(DenshareError):
    """A configured source is down, or answered with something other than the center that was asked for."""


class Unavailable(DenshareError):
    """The database, a port or a service is out of reach, or the service has no room for more work."""

    def __init__(self, message: str, for_operator: str | None = None) -> None:
        super().__init__(message)
        self.for_operator = for_operator
        """The cause, which may name hosts and accounts and so is not for callers."""


class CutOff(Unavailable):
    """The service's work ended midway. Asking again may end the same way, and a fit may have been paid for."""


class Unauthenticated(DenshareError):
    """The service needs a key, and none was given that it knows."""


class Forbidden(DenshareError):
    """The caller is not allowed to do this."""


def _described(fault: Mapping[str, Any], within: str) -> str:
    steps = (within, *fault["loc"])
    place = ".".join(step for step in steps if isinstance(step, str) and step)
    if entry := ".".join(str(step + 1) for step in steps if isinstance(step, int)):
        place += f", entry {entry}"
    cause = _PLAINER.get(fault["type"]) or fault["msg"].removeprefix("Value error, ")
    return f"{place}: {cause}" if place else cause
