"""Every exception that denshare raises on purpose. No message quotes a submitted value."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Self

from denshare.limits import MAX_MAGNITUDE, MIN_SPREAD
from denshare.notices import API, Notice, Vocabulary

_FAULT_CODES = {"extra_forbidden": "unknown_field", "missing": "required_field"}
# pydantic would write these limits out, with thirty zeros.
_LIMIT_CODES = {MIN_SPREAD: "not_positive", MAX_MAGNITUDE: "too_far_from_zero", -MAX_MAGNITUDE: "too_far_from_zero"}


class DenshareError(Exception):
    """The root of the tree. It is made as a `Notice` is, and `notices` tell programs what its text tells people."""

    def __init__(self, code: str, /, *, for_operator: str | None = None, **details: Any) -> None:
        super().__init__(code)
        self.notices = [Notice.of(code, **details)]
        self.for_operator = for_operator
        """The cause, which may name hosts and accounts and so is not for callers."""

    @classmethod
    def of(cls, notices: Iterable[Notice]) -> Self:
        first, *others = notices
        error = cls(first.code)
        error.notices = [first, *others]
        return error

    def __str__(self) -> str:
        return self.worded(API)

    def worded(self, vocabulary: Vocabulary) -> str:
        return ". ".join(notice.worded(vocabulary) for notice in self.notices)


@contextmanager
def adding(code: str, /, **details: Any) -> Iterator[None]:
    """Whatever goes wrong in the block says this too."""
    try:
        yield
    except DenshareError as error:
        error.notices.append(Notice.of(code, **details))
        raise


class InvalidInput(DenshareError, ValueError):
    """The input is malformed or past a limit. Nothing was stored or spent."""

    @classmethod
    def from_faults(cls, faults: Sequence[Mapping[str, Any]], within: str = "") -> Self:
        """The first few of pydantic's faults. Its own text would quote their values."""
        return cls.of(notice for fault in faults[:3] for notice in _notices_of(fault, within))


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


class CutOff(Unavailable):
    """The service's work ended midway. Asking again may end the same way, and a fit may have been paid for."""


class Unauthenticated(DenshareError):
    """The service needs a key, and none was given that it knows."""


class Forbidden(DenshareError):
    """The caller is not allowed to do this."""


def _notices_of(fault: Mapping[str, Any], within: str) -> list[Notice]:
    # A step in brackets is the member of a union that was tried.
    steps = [step for step in (within, *fault["loc"]) if step != "" and not str(step).startswith("[")]
    field = ".".join(step for step in steps if isinstance(step, str)) or None
    entry = ".".join(str(step + 1) for step in steps if isinstance(step, int)) or None
    context = fault.get("ctx", {})
    if isinstance(cause := context.get("error"), DenshareError):
        notices = cause.notices
    elif code := _LIMIT_CODES.get(context.get("ge", context.get("le"))):
        notices = [Notice.of(code)]
    else:
        notices = [Notice.of(_FAULT_CODES.get(fault["type"], "malformed"), cause=fault["msg"])]
    return [replace(notice, field=notice.field or field, entry=entry) for notice in notices]
