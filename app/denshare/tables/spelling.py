"""How people write numbers, missing values and labels. Python and Arrow read these patterns alike."""

import re

GROUPING_MARKS = " \u00a0\u202f\u2009'\u2019"
MINUS = "\u2212"
MISSING = frozenset(
    {"", "-", "--", "---", "\u2013", "\u2014", ".", "?", "na", "n/a", "n.a.", "n.a", "<na>", "nan", "-nan", "null"}
    | {"none", "nil", "missing", "unknown", "\\n", "#n/a", "#na", "#div/0!", "#value!", "#num!", "#null!"}
)
TOTALS = r"^((grand |sub-?)?totals?|sum|summe|gesamt|average|mean|median|.*:)$"
UNIT = r"^([(\[][^0-9].*[)\]]|[%$€£]|°[CF]|[mµμnpk]?(g|mol|eq|i?u)/[dmµμ]?l|[mck]m|[mk]g|ms|min|mmhg)$"


def _number(decimal: str, thousands: str) -> str:
    grouped = f"[1-9][0-9]{{0,2}}([{thousands}{GROUPING_MARKS}][0-9]{{3}})+"
    digits = f"({grouped}|[0-9]+)([{decimal}][0-9]*)?|[{decimal}][0-9]+"
    return f"^[-+{MINUS}]?({digits})([eE][-+]?[0-9]+)?$"


NUMBER_WITH = {".": _number(".", ","), ",": _number(",", ".")}
NUMBER = "|".join(NUMBER_WITH.values())
NEAR_NUMBER = r"^[-<>=~($€£ ]*[0-9][0-9., ]*[^0-9]*$"  # such as <5 and 5 mg
# As a number it would lose its leading zeros, its last digits, a telephone number's plus or a well's letter.
CODE = r"^([-+]?(0[0-9]+|[0-9]{16,})|\+[0-9]{7,}|[0-9]{2,}[eE][0-9]+)$"


def is_number(cell: str) -> bool:
    return bool(re.match(NUMBER, cell))


def is_name(cell: str) -> bool:
    """Whether a cell could head a column.

    >>> [is_name(cell) for cell in ("glucose", "25-OH D", "Na", "NA", "1e3", "<5", "2024-01-31T08:00")]
    [True, True, True, False, False, False, False]
    """
    if cell.casefold() in MISSING:
        return cell == "Na"  # sodium
    is_value = is_number(cell) or re.match(r"\d{4}-\d\d-\d\d|[-+]?inf(inity)?$", cell, re.IGNORECASE)
    return any(map(str.isalpha, cell)) and not is_value
