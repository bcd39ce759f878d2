"""Values of any Arrow type as text that loses nothing.

Times never pass through Python's own types, which stop at microseconds and at the year 9999.
"""

import json
from contextlib import suppress
from itertools import islice
from typing import Any
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from denshare.data.ids import is_text

TICKS_A_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_CALENDAR = np.array(["0001-01-02", "9999-12-31"], "datetime64[D]")


def as_text(values: pa.Array) -> pa.Array:
    """Null stays null. Lists and structs become JSON, and bytes that spell no text become hexadecimal digits."""
    kind = values.type
    if pa.types.is_dictionary(kind):
        return as_text(values.dictionary_decode())
    if kind == pa.uuid():
        return _strings([cell and str(UUID(bytes=cell)) for cell in values.storage.to_pylist()])
    if isinstance(kind, pa.BaseExtensionType):
        return as_text(values.storage)
    if pa.types.is_nested(kind):
        return _strings([None if cell is None else json.dumps(cell, ensure_ascii=False) for cell in _plain(values)])
    if pa.types.is_duration(kind):
        return _strings([_duration(ticks, kind.unit) for ticks in values.cast(pa.int64()).to_pylist()])
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return _moments(values)
    if "binary" in str(kind):
        content = values.cast(pa.binary())
        is_raw = pc.invert(is_text(content)).fill_null(False)
        digits = pa.array([cell.hex() for cell in content.filter(is_raw).to_pylist()], pa.binary())
        values = pc.replace_with_mask(content, is_raw, digits)
    return values.cast(pa.string())


def _strings(cells: list[Any]) -> pa.Array:
    return pa.array(cells, pa.string())


def _plain(values: pa.Array) -> list[Any]:
    """What JSON can hold."""
    kind = values.type
    if pa.types.is_struct(kind):
        fields = [(field.name, _plain(column)) for field, column in zip(kind, values.flatten(), strict=True)]
        present = enumerate(values.is_valid().to_pylist())
        return [{name: cells[row] for name, cells in fields} if is_valid else None for row, is_valid in present]
    if pa.types.is_map(kind):
        return _plain(values.cast(pa.list_(pa.struct([kind.key_field, kind.item_field]))))
    if pa.types.is_nested(kind):
        items, lengths = iter(_plain(values.flatten())), pc.list_value_length(values).to_pylist()
        return [None if length is None else list(islice(items, length)) for length in lengths]
    is_plain = pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind)
    return list((values if is_plain else as_text(values)).to_pylist())


def _duration(ticks: int | None, unit: str) -> str | None:
    if ticks is None:
        return None
    seconds, rest = divmod(abs(ticks), TICKS_A_SECOND[unit])
    fraction = f".{rest * 10**9 // TICKS_A_SECOND[unit]:09}".rstrip("0") if rest else ""
    return f"{'-' * (ticks < 0)}{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}{fraction}"


def _moments(values: pa.Array) -> pa.Array:
    """Arrow misprints far years, and may not know a zone. numpy writes those, in UTC."""
    zone = getattr(values.type, "tz", None)
    moments = (values.cast(pa.timestamp(values.type.unit)) if zone else values).to_numpy(zero_copy_only=False)
    days = moments.astype("datetime64[D]")
    is_near = (days >= _CALENDAR[0]) & (days < _CALENDAR[1])
    text = pa.nulls(len(values), pa.string())
    with suppress(pa.ArrowInvalid):
        text = pc.if_else(is_near, values, None).cast(pa.string())
    is_left = pc.and_(text.is_null(), values.is_valid())
    left = np.datetime_as_string(moments[np.asarray(is_left)], timezone="UTC" if zone else "naive")
    return pc.replace_with_mask(text, is_left, _strings([cell.replace("T", " ") for cell in left.tolist()]))
