"""The bodies that /docs offers. Run from the top of the page down, each works on a new service."""

from statistics import NormalDist
from typing import Any

NAME = "api-example"
"""Of their center, model and dataset."""

_NAMING = ("name", "source_name", "dataset")
_GLUCOSE = NormalDist(90, 12)
_LEVELS = range(50, 131, 10)
_TARGET_ROWS = [88, 104, 97, 79, 112, 93, 101, 85, 95, 108]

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

SOURCE_FILE = "glucose\n" + "".join(f"{level:.1f}\n" for level in _GLUCOSE.samples(5, seed=0))
TARGET_FILE = "patient,glucose\n" + "".join(f"P{number},{level}\n" for number, level in enumerate(_TARGET_ROWS, 1))


def kept_apart(openapi: dict[str, Any]) -> dict[str, Any]:
    """Points every example at `NAME`, so that trying one never touches a real center, model or budget."""
    for path in openapi["paths"].values():
        for operation in (path[method] for method in path if method != "delete"):
            content = operation.get("requestBody", {}).get("content", {})
            naming = [each for each in operation.get("parameters", []) if each["name"] in _NAMING]
            if body := content.get("application/json"):
                body["example"] |= {field: NAME for field in _NAMING if field in body["schema"]["properties"]}
            if naming and (file := content.get("text/csv")):
                # A file's name goes in the query, which would spoil the JSON example. So the file is only shown.
                file["schema"]["description"] = f"For example:\n\n```\n{file.pop('example')}```"
                continue
            for parameter in naming:
                parameter.pop("examples", None)
                parameter["schema"]["example"] = NAME
    return openapi
