"""How people write numbers, missing values and units. Python and Arrow read these patterns alike."""

import re

GROUPING_MARKS = " \u00a0\u202f\u2009'\u2019"
MINUS = "\u2212"
MISSING = frozenset(
    {"", "-", "--", "---", "\u2013", "\u2014", ".", "?", "na", "n/a", "n.a.", "n.a", "<na>", "nan", "-nan", "null"}
    | {"none", "nil", "missing", "unknown", "\\n", "#n/a", "#na", "#div/0!", "#value!", "#num!", "#null!"}
)
UNCALCULATED = "#UNCALCULATED!"
"""Stands in for a formula whose value was never saved."""


def _number(decimal: str, thousands: str) -> str:
    grouped = f"[1-9][0-9]{{0,2}}([{thousands}{GROUPING_MARKS}][0-9]{{3}})+"
    digits = f"({grouped}|[0-9]+)([{decimal}][0-9]*)?|[{decimal}][0-9]+"
    return f"^[-+{MINUS}]?({digits})([eE][-+]?[0-9]+)?$"


NUMBER_WITH = {".": _number(".", ","), ",": _number(",", ".")}
NUMBER = "|".join(NUMBER_WITH.values())
BELOW, ABOVE = "<≤\uff1c", ">≥\uff1e"
CENSORED = rf"^[{BELOW}{ABOVE}]=?\s*([^<>]+)$"  # the limit may be no number, as in <LOD
RESULT = rf"{NUMBER}|^[{BELOW}{ABOVE}]=?\s*[-+{MINUS}]?[.,]?[0-9]"  # it must match whatever is read as a result
DATE = "|".join(["^[0-9]+:[0-9]{2}", *(f"^[0-9]{{1,4}}[{mark}][0-9]{{1,2}}[{mark}][0-9]" for mark in "-/.")])
NEAR_NUMBER = rf"^[-<>≤≥=~($€£ .,]*[0-9][0-9., ]*[^0-9]*$|^{UNCALCULATED}$"  # such as <5 and 5 mg
# As a number it would lose its leading zeros, its last digits, a telephone number's plus or a well's letter.
CODE = r"^([-+]?(0[0-9]+|[0-9]{16,})|\+[0-9]{7,}|[0-9]{2,}[eE][0-9]+)$"
_POWER = r"1(0\d*)?( \d+)? ?([\^*²³⁰-⁹]|[eE]\d|/ ?\D)"  # as 10^9/L and 1/min start


def is_number(cell: str) -> bool:
    return bool(re.match(NUMBER, cell))


def is_result(cell: str) -> bool:
    return is_number(cell) or (bool(re.match(CENSORED, cell)) and cell.casefold() not in MISSING)


def is_name(cell: str) -> bool:
    """Whether a cell could head a column.

    >>> [is_name(cell) for cell in ("glucose", "25-OH D", "Na", "NA", "1e3", "<5 mg", "2024-01-31T08:00")]
    [True, True, True, False, False, False, False]
    """
    if cell.casefold() in MISSING:
        return cell == "Na"  # sodium
    is_value = is_result(cell) or re.match(rf"{DATE}|[-+]?inf(inity)?$|{UNCALCULATED}", cell, re.IGNORECASE)
    return any(map(str.isalpha, cell)) and not is_value


def could_be_unit(cell: str) -> bool:
    """Any text does that is no result, with or without a unit of its own."""
    return not is_result(cell) and bool(re.match(rf"{_POWER}|(?![-+~]?[.,]?\d|{UNCALCULATED})", cell))


def looks_like_unit(cell: str) -> bool:
    """By its signs alone, so `fL` does not.

    >>> [looks_like_unit(cell) for cell in ("10^9/L", "x10 9/L", "(sec)", "%", "fL", "5 g/L", "Neut%", "K (mmol/L)")]
    [True, True, True, True, False, False, False, False]
    """
    return could_be_unit(cell) and bool(re.match(rf"[(\[].*[)\]]$|[%‰°µμ$€£]|[x\xd7]? ?{_POWER}|[^ _(\[,]* ?/", cell))
