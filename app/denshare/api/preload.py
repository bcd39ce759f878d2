"""Loads the code into the process from which workers are forked. Only that process imports this module."""

import gc
from contextlib import suppress
from importlib import import_module

_MODULES = (
    "denshare.api.app",
    "denshare.cli",
    "denshare.present.record",
    "denshare.tables.selection",
    "denshare.target.adapting",
    "loky",
    "opendp._data",
    "pandas",  # by Arrow, if it is installed
    "scipy.interpolate",
    "scipy.stats.qmc",
)


def _load() -> None:
    """Imports make many objects and no garbage, so the collector would walk them in vain: now, and in each worker."""
    gc.disable()
    for name in _MODULES:
        with suppress(ImportError):
            import_module(name)
    gc.freeze()
    gc.enable()


_load()
