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
    from denshare.formats.center import Center
    from denshare.formats.panel import Panel
    from denshare.present.export import export
    from denshare.present.record import html_report
    from denshare.sklearn.density import AdaptedDensity as AdaptedDensity
    from denshare.sklearn.projection import KCCA as KCCA
    from denshare.sklearn.projection import KECA as KECA
    from denshare.source.fit import fit_source
    from denshare.source.plan import plan
    from denshare.target.adapting import adapt
    from denshare.target.drift import DriftMonitor
    from denshare.target.model import Model
    from denshare.target.panel.model import PanelModel
    from denshare.target.verification.study import verify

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
    "Panel",
    "PanelModel",
    "SolverError",
    "SourceFailure",
    "Unauthenticated",
    "Unavailable",
    "UnusableRows",
    "adapt",
    "export",
    "fit_source",
    "html_report",
    "plan",
    "verify",
]

# Loaded on first use, so that `import denshare` and `denshare --help` pay for nothing that they do not need.
_HOMES = {
    "AdaptedDensity": "sklearn.density",
    "Boundary": "companions.boundary",
    "Center": "formats.center",
    "Client": "client",
    "DriftMonitor": "target.drift",
    "KCCA": "sklearn.projection",
    "KECA": "sklearn.projection",
    "Model": "target.model",
    "Panel": "formats.panel",
    "PanelModel": "target.panel.model",
    "adapt": "target.adapting",
    "export": "present.export",
    "fit_source": "source.fit",
    "html_report": "present.record",
    "plan": "source.plan",
    "verify": "target.verification.study",
}


def __getattr__(name: str) -> Any:
    if name not in __all__ and name not in _HOMES:
        raise AttributeError(f"module 'denshare' has no attribute {name!r}")
    return getattr(import_module(f"denshare.{_HOMES.get(name, 'errors')}"), name)
