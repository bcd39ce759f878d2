"""Units as laboratories write them: in a heading, in UCUM, and how one converts to another."""

import re
import unicodedata
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from denshare.data.unit_symbols import COUNT, ONLY_ABOVE, ONLY_BELOW, QUALIFIERS, TERMS, VOLUME, Term

_LONGEST = 200
_MOST_TERMS = 4
_QUALIFIER = re.compile(rf"[({{]?\b({'|'.join(QUALIFIERS)})\b\.?[)}}]?|(?<=[gl])(feu|ddu)\b", re.IGNORECASE)
_POWER = r"(?:[x\xd7*] ?)?(?:10(?:\*\*|[\^*eE ]|[eE]\+)?|1[eE]\+?)0?(?=[1-9])"
_MOLAR = re.compile(r"([munp])M(?:/[lL])?")

# In brackets, `U` may be urine, `Cl` chloride and `pm` the afternoon, so a unit with no sign must be one of these.
_SYMBOL = re.compile(
    r"f[Ll]|FL|[mµμ]?[Ll]|[kmµμunp]?g|[kcmµμ]?m|[mµμunp]M|[mµμu]?IU|m?s|sec|min|h|d|y|hrs?|wks?|mos?|yrs?|day|kPa|lbs?|bpm"
)
_SIGN = re.compile(r"[/%‰°]|10[\^*]")
_BRACKETED = r"\(((?:[^()]|\([^()]*\))+)\)|\[((?:[^][]|\[[^][]*\])+)\]"
_ENDS_WITH_UNIT = re.compile(rf"(.*?\S)\s*(?:{_BRACKETED}|,\s*(?!\d+ ?m)((?:[^,]|(?<=1),(?=73))+))")
_HOLDS_UNIT = re.compile(rf"(.*?\S)\s*(?:{_BRACKETED})\s+(\S.*)")
_ENDS_WITH_POWER = re.compile(r"(.*?\S)\s*[(\[]?((?:[x\xd7*] ?)?(?<!\d)10(?:(?:\*\*|[\^*eE])\d\d?|[²³⁰-⁹¹]+))[)\]]?")
_PER_VOLUME_OR_TIME = re.compile(r"[\w\]}]/([dmµ\u03bcun]?l|min|mmol|24 ?h)\b|^m?g/g\b", re.IGNORECASE)
_WIDE_BRACKETS = str.maketrans("\uff08\uff09", "()")


class _Reading(NamedTuple):
    terms: tuple[Term, ...]
    """Above the first stroke, and then below each."""
    qualifiers: tuple[tuple[int, str], ...] = ()
    """Each with the place of its term."""


def split_unit(heading: str) -> tuple[str, str | None]:
    """A column's name, and its unit if the heading gives one.

    >>> [split_unit(heading) for heading in ("AST (U/L)", "Potassium, mmol/L", "PLT 10^3 /uL")]
    [('AST', 'U/L'), ('Potassium', 'mmol/L'), ('PLT', '10^3/uL')]
    >>> [split_unit(heading) for heading in ("Glucose (fasting)", "Ratio AST/ALT")]
    [('Glucose (fasting)', None), ('Ratio AST/ALT', None)]
    """
    if not (found := len(heading) <= _LONGEST and _split(heading.translate(_WIDE_BRACKETS))):
        return heading, None
    name, unit = found
    if (power := _ENDS_WITH_POWER.fullmatch(name)) and _readings(unit)[0].terms[0].code == "1":
        name, unit = power[1], f"{power[2]} {unit}"
    return name, re.sub(r"\s*/\s*", "/", unit)


@lru_cache(4096)
def _split(heading: str) -> tuple[str, str] | None:
    tails = [(heading[: gap.start()], heading[gap.end() :]) for gap in re.finditer(r"(?<=\S)\s+(?=[^\s(\[])", heading)]
    for name, tail in tails[-2 * _MOST_TERMS :]:
        if (_SIGN.search(tail) or tail.lower().endswith(("hg", "hg]"))) and is_known(tail):
            return name.rstrip(",") or name, tail
    if found := _ENDS_WITH_UNIT.fullmatch(heading):
        name, unit = (part.strip() for part in found.groups() if part)
        if _SIGN.search(unit) or _SYMBOL.fullmatch(unit) or (len(unit) > 3 and is_known(unit)):
            return name, unit
    if found := _HOLDS_UNIT.fullmatch(heading):
        name, unit, rest = (part.strip() for part in found.groups() if part)
        if _SIGN.search(unit) and is_known(unit):
            return (name, f"{unit} {rest}") if _QUALIFIER.fullmatch(rest) else (f"{name} {rest}", unit)
    return tails[-1] if tails and _PER_VOLUME_OR_TIME.search(tails[-1][1]) and heading[-1].isalnum() else None


def is_known(unit: str) -> bool:
    """Whether it is made of nothing but the closed list in `unit_symbols`, and so holds no free text.

    >>> [is_known(text) for text in ("µmol/L", "ng/mL FEU", "%", "n/d", "mg/dL (on dialysis)", "5 mg", "")]
    [True, True, True, False, False, False, False]
    """
    terms = _readings(unit)[0].terms
    return all(term.code for term in terms) and (terms[0].kind != COUNT or len(terms) > 1)


def ucum_code(unit: str) -> str | None:
    """None if it is not known, or if only its other side could tell what it means.

    >>> [ucum_code(unit) for unit in ("µIU/ml", "x10E3/uL", "mg/L FEU", "mmHg", "G/L", "scoops")]
    ['u[IU]/mL', '10*3/uL', 'mg{FEU}/L', 'mm[Hg]', None, None]
    """
    reading, *others = _readings(unit)
    if others or not is_known(unit):
        return None
    braces = {at: f"{{{word}}}" for at, word in reading.qualifiers}
    return re.sub("^1/", "/", "/".join(term.code + braces.get(at, "") for at, term in enumerate(reading.terms)))


def is_surely_a_unit(label: str) -> bool:
    """As opposed to a ward's name.

    >>> [is_surely_a_unit(label) for label in ("U/L", "fL", "%", "ng/mL FEU", "CU", "L", "Med/Surg")]
    [True, True, True, True, False, False, False]
    """
    is_plain = _SIGN.search(label) or (len(label) > 1 and _SYMBOL.fullmatch(label)) or len(label) > 3
    return bool((is_plain and is_known(label)) or _PER_VOLUME_OR_TIME.search(label))


def factor_between(given: str, wanted: str) -> float | None:
    """By what a value is multiplied from one unit to the other. None if the units alone do not tell.

    What stands above and below the stroke must each agree, since mg/g is not a multiple of mmol/mol. What is not known
    agrees only with the same letters.

    >>> factor_between("g/dL", "g/L"), factor_between("x10E3/uL", "10^9/l"), factor_between("mg/dL", "mmol/L")
    (10.0, 1.0, None)
    """
    factors = (_factor(old, new) for old, new in product(_readings(given), _readings(wanted)))
    return next((float(f"{factor:.12g}") for factor in factors if factor), None)


def _factor(old: _Reading, new: _Reading) -> float | None:
    if len(old.terms) != len(new.terms):
        old, new = _as_share(old), _as_share(new)
    if [term.kind for term in old.terms] != [term.kind for term in new.terms] or old.qualifiers != new.qualifiers:
        return None
    factor = old.terms[0].size / new.terms[0].size
    for before, after in zip(old.terms[1:], new.terms[1:], strict=True):
        factor *= after.size / before.size
    return factor


def _as_share(reading: _Reading) -> _Reading:
    """A haematocrit in L/L is one in %. No other ratio is: HbA1c in mmol/mol is on another scale."""
    if [term.kind for term in reading.terms] != [VOLUME, VOLUME]:
        return reading
    above, below = reading.terms
    return reading._replace(terms=(TERMS["fraction"]._replace(size=above.size / below.size),))


@lru_cache(4096)
def _readings(unit: str) -> list[_Reading]:
    """The likeliest first. Capitals leave doubt: `G/L` is grams, or else 10^9 cells, in a litre."""
    if len(unit) > _LONGEST or unit.count("/") >= _MOST_TERMS:
        return [_Reading((Term("", unit),))]
    text = " ".join(unicodedata.normalize("NFKC", unit).replace("\u03bc", "u").replace("\u039c", "U").split())
    text = re.sub(r" ?/ ?|(?:^| )per ", "/", text)
    if molar := _MOLAR.fullmatch(text):
        return [_reading(f"{molar[1]}mol/l")]
    if re.fullmatch(r"[MUNP]M(/L)?", text):
        return [_reading(f"{text[0]}mol/l"), _reading(text)]
    return [_reading(text), _reading("10*9/l")] if text in ("G/L", "G/l") else [_reading(text)]


def _reading(text: str) -> _Reading:
    text = re.sub(r"(?<=g) ?%|(?<=gm) ?%|(?<=gms) ?%", "/dl", text.lower())
    text = re.sub(r"^(m|mil)(?=/([um]l|mcl|mm\^?3|cu?\.? ?mm)$)", "10*6", re.sub("^bpm$", "/min", text))
    parts, qualifiers = text.split("/"), set()
    for at, part in enumerate(parts):
        if found := _QUALIFIER.search(part):
            word = QUALIFIERS[found[1] or found[2]]
            qualifiers.add((0 if word in ("FEU", "DDU") else at, word))  # these are written on either side
            parts[at] = part[: found.start()] + part[found.end() :]
    return _Reading(tuple(_term(part.strip(), at) for at, part in enumerate(parts)), tuple(sorted(qualifiers)))


def _term(text: str, position: int) -> Term:
    if not position:
        text = re.sub(r" ?\{?(\b|(?<=\d))(cells?|beats)\}?$|^\{?#\}?$", "", text)
        text = re.sub(rf"^{_POWER}(?=\d\d?$)", "10*", re.sub(r"^[x\xd7*] ?(?=1000$)", "", text))
    text = re.sub(r"(?<=[a-z])\^|(?<=\d) |(?<=\b[cm]m) (?=h)|(?<=\bcu)\.? ?", "", text)
    return TERMS.get(text) or (ONLY_BELOW if position else ONLY_ABOVE).get(text) or Term("", text.replace(" ", ""))
