"""Share a differentially private density, and adapt it to a related population from a few measurements."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from denshare.client import Client
    from denshare.companions.boundary import Boundary
    from denshare.errors import (
        BudgetExceeded,
        Conflict,
        CutOff,
        DenshareError,
        Forbidden,
        InvalidInput,
        NotFound,
        SolverError,
        SourceFailure,
        Unauthenticated,
        Unavailable,
        UnusableRows,
    )
    from denshare.estimator import AdaptedDensity as AdaptedDensity
    from denshare.projection import KCCA as KCCA
    from denshare.projection import KECA as KECA
    from denshare.transfer.center import Center
    from denshare.transfer.drift import DriftMonitor
    from denshare.transfer.model import Model
    from denshare.transfer.source import fit_source
    from denshare.transfer.target import adapt

# `AdaptedDensity`, `KECA` and `KCCA` are left out, so that `import *` works without scikit-learn.
__all__ = [
    "Boundary",
    "BudgetExceeded",
    "Center",
    "Client",
    "Conflict",
    "CutOff",
    "DenshareError",
    "DriftMonitor",
    "Forbidden",
    "InvalidInput",
    "Model",
    "NotFound",
    "SolverError",
    "SourceFailure",
    "Unauthenticated",
    "Unavailable",
    "UnusableRows",
    "adapt",
    "fit_source",
]

# Loaded on first use, so that `import denshare` and `denshare --help` pay for nothing that they do not need.
_HOMES = {
    "AdaptedDensity": "estimator",
    "Boundary": "companions.boundary",
    "Center": "transfer.center",
    "Client": "client",
    "DriftMonitor": "transfer.drift",
    "KCCA": "projection",
    "KECA": "projection",
    "Model": "transfer.model",
    "adapt": "transfer.target",
    "fit_source": "transfer.source",
}


def __getattr__(name: str) -> Any:
    if name not in __all__ and name not in _HOMES:
        raise AttributeError(f"module 'denshare' has no attribute {name!r}")
    return getattr(import_module(f"denshare.{_HOMES.get(name, 'errors')}"), name)
