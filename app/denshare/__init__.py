"""Share a differentially private density, and adapt it to a related population from a few measurements."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from denshare.errors import DenshareError, InvalidInput, SolverError, UnusableRows
    from denshare.transfer.center import Center
    from denshare.transfer.model import Model
    from denshare.transfer.source import fit_source
    from denshare.transfer.target import adapt

__all__ = ["Center", "DenshareError", "InvalidInput", "Model", "SolverError", "UnusableRows", "adapt", "fit_source"]

# Loaded on first use, so that `import denshare` and `denshare --help` pay for nothing that they do not need.
_HOMES = {
    "Center": "transfer.center",
    "Model": "transfer.model",
    "adapt": "transfer.target",
    "fit_source": "transfer.source",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'denshare' has no attribute {name!r}")
    return getattr(import_module(f"denshare.{_HOMES.get(name, 'errors')}"), name)
