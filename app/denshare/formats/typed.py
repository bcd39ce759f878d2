"""From the text of a flag or a query to an option's value. A text that is mistyped raises `ValueError`."""

import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from denshare.data.columns import OTHER_COLUMNS
from denshare.data.headings import names_a_sex
from denshare.errors import InvalidInput


def by_column(read: Callable[[str], Any], texts: list[str]) -> list[Any] | dict[str, Any]:
    """Bare values follow the columns' order. A lone one is for every column that is not named.

    >>> by_column(ends, ["0:", "change=-1:1"]), by_column(float, ["1", ""])
    ({'*': [0.0, None], 'change': [-1.0, 1.0]}, [1.0, None])
    """
    parts = [text.rpartition("=") for text in texts]
    names, values = (
        [name or OTHER_COLUMNS for name, _, _ in parts],
        [read(text) if text else None for *_, text in parts],
    )
    if len(texts) > 1 and set(names) == {OTHER_COLUMNS}:
        return values
    return dict(zip(distinct(names), values, strict=True))


def ends(text: str) -> list[float | None]:
    low, high = (float(end) if end.strip() else None for end in text.split(":"))
    return [low, high]


def limits(texts: list[str]) -> list[dict[str, Any]]:
    """
    >>> limits(["1,25-D,sex:F,age:20:50=:35"])
    [{'column': '1,25-D', 'group': {'sex': 'F', 'age': [20.0, 50.0]}, 'lower': None, 'upper': 35.0}]
    """
    found = []
    for cell, _, interval in (text.rpartition("=") for text in texts):
        column, *levels = re.split(r",(?=[^,]*:)", cell)
        group = {name.strip(): _level(level) for name, level in (own.split(":", 1) for own in levels)}
        lower, upper = ends(interval)
        found.append({"column": column or None, "group": group, "lower": lower, "upper": upper})
    return found


def overrides(texts: list[str]) -> list[dict[str, Any]]:
    """
    >>> overrides(["ALT,sex:F=:35 as the guideline says: 35"])[0]["reason"]
    'as the guideline says: 35'
    """
    parts = [re.fullmatch(r"(.*?=\S*:\S*)\s*(.*)", text) for text in texts]
    if not all(parts):
        raise ValueError
    return [limits([own[1]])[0] | {"reason": own[2] or None} for own in parts if own]


def _level(text: str) -> Any:
    with suppress(ValueError):
        return ends(text) if ":" in text else float(text)
    return text


def row_range(rows: Any) -> Any:
    """
    >>> row_range("3:22"), row_range("3-")
    (['3', '22'], ['3', None])
    """
    if isinstance(rows, str) and len(rows := [end.strip() or None for end in re.split("[-:]", rows)]) != 2:
        raise InvalidInput("mistyped_option", form="FIRST:LAST")
    return rows


def choices(texts: list[str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for column, value in (text.split("=", 1) for text in texts):
        found.setdefault(column, []).append(value)
    return found


def conditions(texts: list[str]) -> dict[str, Any]:
    """A comma may belong to a value, so a list also stands for its whole text. A decimal comma makes no list.

    >>> conditions(["ward!=ITU,ED", "taken>=2026-03-01", "taken<2026-04-01", "dose=1,5"])["ward"]
    {'!=': ['ITU', 'ED', 'ITU,ED']}
    """
    found: dict[str, dict[str, list[str]]] = {}
    for text in texts:
        if not (parts := re.fullmatch(r"([^=]+?)([!<>]?=)(.*)", text) or re.fullmatch(r"(.+?)([<>])(.+)", text)):
            raise ValueError
        column, sign, value = parts.groups()
        is_list = sign in ("=", "!=") and not re.fullmatch(r"[^,]*|-?\d+,\d+|.*, .*", value)
        found.setdefault(column, {}).setdefault(sign, []).extend([*value.split(",") * is_list, value])
    return {column: own["="] if list(own) == ["="] else own for column, own in found.items()}


def two_dates(age: Any) -> Any:
    if isinstance(age, str) and len(age := [heading.strip() for heading in age.split(",")]) != 2:
        raise InvalidInput("mistyped_option", form="BORN,ON")
    return dict(zip(("born", "on"), age, strict=False)) if isinstance(age, list | tuple) else age


def pairs(texts: list[str]) -> dict[str, str]:
    return dict(text.rsplit("=", 1) for text in texts)


def roles(texts: list[str]) -> dict[str, str]:
    """
    >>> roles(["name=Test,value=Result, final", "id=MRN"])
    {'name': 'Test', 'value': 'Result, final', 'id': 'MRN'}
    """
    return dict(role.split("=", 1) for text in texts for role in re.split(r",\s*(?=\w+=)", text))


def axes(texts: list[str]) -> dict[str, Any]:
    """Numbers are the edges of bands, unless they are quoted or stand for a sex. An empty text declares one group.

    >>> axes(["sex=1,2", "age=12,20,50", "ward='1','2'"])
    {'sex': ['1', '2'], 'age': [12.0, 20.0, 50.0], 'ward': ['1', '2']}
    """
    by: dict[str, Any] = {}
    for name, lists in choices(list(filter(None, texts))).items():
        values = [value.strip() for own in lists for value in own.split(",")]
        by[name] = [value.strip("'\"") for value in values]
        if ".." in values[0] and len(values) == 1:
            by[name] = {"smooth": list(map(float, values[0].split("..")))}
        elif not names_a_sex(name):
            with suppress(ValueError):
                by[name] = list(map(float, values))
    return by


def closed_bands(by: Any) -> Any:
    for name, values in by.items() if isinstance(by, dict) else ():
        if isinstance(values, list | tuple) and any(isinstance(edge, float) and math.isinf(edge) for edge in values):
            raise InvalidInput("open_band", column=name)
    return by


def spellings(texts: list[str]) -> dict[str, dict[str, str]]:
    """
    >>> spellings(["sex=w:F,m:M"])
    {'sex': {'w': 'F', 'm': 'M'}}
    """
    lists = choices(texts)
    return {name: dict(pair.rsplit(":", 1) for own in lists[name] for pair in own.split(",")) for name in lists}


def distinct(names: Sequence[str]) -> Sequence[str]:
    if len({name.casefold() for name in names}) < len(names):
        raise InvalidInput("same_names")
    return names
