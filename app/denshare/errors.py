"""Every exception that denshare raises on purpose. No message quotes a submitted value."""

from pydantic import ValidationError


class DenshareError(Exception):
    """The root of the tree."""


class InvalidInput(DenshareError, ValueError):
    """The input is malformed or past a limit. Nothing was stored or spent."""

    @classmethod
    def from_validation(cls, error: ValidationError, within: str = "") -> "InvalidInput":
        """Names the fields at fault. Pydantic's own text would quote their values."""
        faults = []
        for fault in error.errors(include_input=False)[:3]:
            field = ".".join(str(step) for step in (within, *fault["loc"]) if step != "")
            cause = fault["msg"].removeprefix("Value error, ")
            faults.append(f"{field}: {cause}" if field else cause)
        return cls("; ".join(faults))


class UnusableRows(DenshareError):
    """The noisy tallies show rows that make no center. The budget that measured them stays spent."""


class SolverError(DenshareError):
    """The quadratic program was not solved to its tolerance."""
