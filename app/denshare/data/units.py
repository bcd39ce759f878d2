"""Units as laboratories write them: in a heading, and how one converts to another."""

import re
from functools import cache
from typing import Any

# Pint's own definitions read `U` as an atomic mass and `%` as a plain number, and a laboratory means neither.
_PREFIXES = {"k": 1e3, "d": 1e-1, "c": 1e-2, "m": 1e-3, "mc": 1e-6, "µ": 1e-6, "n": 1e-9, "p": 1e-12, "f": 1e-15}
_UNITS = {
    **{symbol: f"[{symbol}_like]" for symbol in ("g", "m", "s", "mol", "eq", "osm", "u", "pa")},
    **{"l": "1e-3 * m ** 3", "iu": "u", "kat": "6e7 * u", "mmhg": "133.322387415 * pa", "lb": "453.59237 * g"},
    **{"sec": "s", "min": "60 * s", "h": "60 * min", "hr": "h", "day": "24 * h", "year": "365.25 * day"},
}
_SYMBOL = rf"(?:{'|'.join(_PREFIXES)})?(?:{'|'.join(_UNITS)})"
_PART = re.compile(rf"(?:10\^(?P<power>\d\d?)|(?P<symbol>{_SYMBOL})s?(?P<exponent>[23])?|1?)")
# In brackets, `U` may be urine and `pm` the afternoon, so a unit with none of a unit's signs must be one of these.
_IS_UNIT = re.compile(r".*[/%‰°].*|f[Ll]|[mµ]?[Ll]|[kmµnp]?g|[kcm]?m|m?s|sec|min|h|days?|y|years?|mmHg|kPa|lbs?|bpm")
_HEADING = re.compile(r"(.*?\S)\s*(?:\(([^()]+)\)|\[([^][]+)\]|,\s*([^,]+))|(.*\S)\s+(\S*/\S+)")
_PER_VOLUME_OR_TIME = re.compile(r"\w/([dmµ\u03bcun]?l|min|mmol|24 ?h)\b|^m?g/g\b", re.IGNORECASE)
_WIDE_BRACKETS = str.maketrans("\uff08\uff09", "()")
_LONGEST_HEADING = 200


def split_unit(heading: str) -> tuple[str, str | None]:
    """A column's name, and its unit if the heading gives one.

    >>> [split_unit(heading) for heading in ("AST (U/L)", "Potassium, mmol/L", "Albumin g/dL")]
    [('AST', 'U/L'), ('Potassium', 'mmol/L'), ('Albumin', 'g/dL')]
    >>> [split_unit(heading) for heading in ("Glucose (fasting)", "Ratio AST/ALT")]
    [('Glucose (fasting)', None), ('Ratio AST/ALT', None)]
    """
    if found := len(heading) <= _LONGEST_HEADING and _HEADING.fullmatch(heading.translate(_WIDE_BRACKETS)):
        name, unit = (part.strip() for part in found.groups() if part)
        if _IS_UNIT.fullmatch(unit) and (found[1] or is_known(unit)):
            return name, unit
    return heading, None


def is_known(unit: str) -> bool:
    return any(parts := _parts(unit)) and all(map(_PART.fullmatch, parts))


def is_surely_a_unit(label: str) -> bool:
    """As opposed to a ward's name.

    >>> [is_surely_a_unit(label) for label in ("U/L", "fL", "%", "ng/mL FEU", "CU", "L", "Med/Surg")]
    [True, True, True, True, False, False, False]
    """
    is_plain = len(label) > 1 and _IS_UNIT.fullmatch(label) and is_known(label)
    return bool(label == "%" or is_plain or _PER_VOLUME_OR_TIME.search(label))


def factor_between(given: str, wanted: str) -> float | None:
    """By what a value is multiplied from one unit to the other. None if the units alone do not tell.

    What stands above and below the stroke must each agree, since mg/g is not a multiple of mmol/mol.

    >>> factor_between("g/dL", "g/L"), factor_between("x10E3/uL", "10^9/l"), factor_between("mg/dL", "mmol/L")
    (10.0, 1.0, None)
    """
    old, new, factor = _parts(given), _parts(wanted), 1.0
    if len(old) != len(new):
        return None
    for position, pair in enumerate(zip(old, new, strict=True)):
        if pair[0] != pair[1]:
            before, after = map(_quantity, pair)
            if before is None or after is None or before.dimensionality != after.dimensionality:
                return None
            factor *= (before / after).m_as("") ** (-1 if position else 1)
    return float(f"{factor:.12g}")


def _parts(unit: str) -> list[str]:
    """Above and below each stroke, in one spelling."""
    text = unit.lower().translate(str.maketrans("\u03bc⁰¹²³⁴⁵⁶⁷⁸⁹", "µ0123456789"))
    text = re.sub(r"^[x\xd7*]? ?10(?:\*\*|[\^*e ])?(?=[1-9])|^1e", "10^", text).replace(" ", "").replace("100ml", "dl")
    text = re.sub(r"^k(?=/)", "10^3", re.sub(r"\bu(?=[a-z])", "µ", text))
    return re.sub(r"(?<=[a-z])\^", "", text).split("/")


def _quantity(part: str) -> Any:
    if not (found := _PART.fullmatch(part)):
        return None
    unit = _registry().Unit(found["symbol"] or "") ** int(found["exponent"] or 1)
    return 10.0 ** int(found["power"] or 0) * unit


@cache
def _registry() -> Any:
    import pint  # slow to import, and seldom needed

    registry: Any = pint.UnitRegistry(None)
    registry.load_definitions([f"{prefix}- = {size}" for prefix, size in _PREFIXES.items()])
    registry.load_definitions([f"{symbol} = {meaning}" for symbol, meaning in _UNITS.items()])
    return registry
