"""The bodies that /docs offers. Run from the top of the page down, each works on a new service."""

from statistics import NormalDist
from typing import Any

_GLUCOSE = NormalDist(90, 12)
_LEVELS = range(50, 131, 10)
_TARGET_ROWS = [88, 104, 97, 79, 112, 93, 101, 85, 95, 108]
_SOURCE_ROWS = 1000

FIT: dict[str, Any] = {
    "columns": ["glucose"],
    "x": list(_LEVELS),
    "y": [round(_GLUCOSE.pdf(level), 5) for level in _LEVELS],
    "publish_curve": True,
}
LIMIT = {"limit_epsilon": 8}
ADAPTATION = {"x": _TARGET_ROWS}
NEW_ROWS = {"x": [99, 91, 117]}
POINTS = {"x": [95, 140]}

SOURCE_FILE = "glucose\n" + "".join(f"{level:.1f}\n" for level in _GLUCOSE.samples(_SOURCE_ROWS, seed=0))
TARGET_FILE = "patient,glucose\n" + "".join(f"P{number},{level}\n" for number, level in enumerate(_TARGET_ROWS, 1))
