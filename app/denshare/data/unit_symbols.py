"""The closed list of what may stand above or below a unit's stroke, with its UCUM code and its size.

UCUM's own algebra takes an equivalent for a mole and ignores what is in braces. Here each is a kind of its own.
"""

from typing import NamedTuple


class Term(NamedTuple):
    code: str
    """In UCUM. Empty for a term that is not in the list."""
    kind: str
    """Only terms of one kind convert."""
    size: float = 1.0


COUNT, VOLUME = "count", "volume"

_PREFIXES = {"k": 1e3, "": 1.0, "d": 1e-1, "c": 1e-2, "m": 1e-3, "u": 1e-6, "n": 1e-9, "p": 1e-12, "f": 1e-15}
_PREFIX_SPELLINGS = {"k": "kilo", "d": "deci", "c": "centi", "m": "milli", "u": "mc micro", "n": "nano", "p": "pico"}
_DAY = 86_400.0

# Each with the prefixes that it takes, and its spellings in lower case.
_SYMBOLS = [
    (Term("g", "mass"), "kmunpf", "g gm gms gram grams"),
    (Term("[lb_av]", "mass", 453.59237), "", "lb lbs"),
    (Term("[oz_av]", "mass", 28.349523125), "", "oz"),
    (Term("L", VOLUME), "dcmunpf", "l liter litre liters litres"),
    (Term("m3", VOLUME, 1e3), "", ""),
    (Term("cm3", VOLUME, 1e-3), "", "cc"),
    (Term("mm3", VOLUME, 1e-6), "", "cumm cmm"),
    (Term("um3", VOLUME, 1e-15), "", ""),
    (Term("m", "length"), "kcmun", ""),
    (Term("[in_i]", "length", 0.0254), "", "inch inches"),
    (Term("m2", "area"), "", ""),
    (Term("cm2", "area", 1e-4), "", ""),
    (Term("mm2", "area", 1e-6), "", ""),
    (Term("mol", "amount"), "munpf", "mols mole moles"),
    (Term("eq", "equivalents"), "mu", "val"),
    (Term("osm", "osmoles"), "m", "osmol"),
    # Laboratories write U and IU for one another, though UCUM keeps them apart.
    (Term("U", "activity"), "kmun", "unit units"),
    (Term("[IU]", "activity"), "kmu", "iu ui ie"),
    (Term("kat", "activity", 6e7), "munp", ""),
    (Term("[arb'U]", "arbitrary units"), "", "au"),
    (Term("[GPL'U]", "GPL units"), "", "gpl"),
    (Term("[MPL'U]", "MPL units"), "", "mpl"),
    (Term("[CFU]", "colonies"), "", "cfu"),
    (Term("{copies}", "copies"), "", "copies"),
    (Term("Pa", "pressure"), "k", ""),
    (Term("mm[Hg]", "pressure", 133.322387415), "", "mmhg torr"),
    (Term("cm[H2O]", "pressure", 98.0665), "", "cmh2o"),
    (Term("s", "time"), "m", "sec secs sek second seconds"),
    (Term("min", "time", 60), "", "mins minute minutes"),
    (Term("h", "time", 3600), "", "hr hrs hour hours std stunden"),
    (Term("d", "time", _DAY), "", "day days tag tage jours dias días giorni dagen"),
    (Term("wk", "time", 7 * _DAY), "", "wks week weeks wochen semaines semanas settimane weken"),
    (Term("mo", "time", 30.4375 * _DAY), "", "mos mth mths month months monate mois meses mesi maanden"),
    (Term("a", "time", 365.25 * _DAY), "", "y yr yrs year years jahre ans anos años anni jaar"),
    (Term("Cel", "degrees Celsius"), "", "°c degc"),
    (Term("[degF]", "degrees Fahrenheit"), "", "°f degf"),
    (Term("%", "share", 1e-2), "", "percent"),
    (Term("[ppth]", "share", 1e-3), "", "‰"),
    (Term("{fraction}", "share"), "", "fraction"),
    (Term("[HPF]", "high-power fields"), "", "hpf"),
    (Term("[LPF]", "low-power fields"), "", "lpf"),
]
_MULTIPLES = [
    (Term("dL", VOLUME, 0.1), "100ml 100.ml"),
    (Term("(100.g)", "mass", 100), "100g 100.g"),
    (Term("{1.73_m2}", "standard body surfaces"), "1.73m2 1,73m2 1.73 1,73"),
    (Term("100{WBCs}", "hundreds of leukocytes"), "100wbc 100wbcs"),
    *((Term(f"({n}.h)", "time", n * 3600), f"{n}h {n}.h {n}hr {n}hrs {n}hours") for n in (2, 4, 6, 8, 12, 24, 48, 72)),
]
_POWERS = {3: "k thou thous thousand thousands tsd 1000", 5: "lakh lakhs", 6: "mill million millions mio mpt"}
_POWERS |= {9: "gpt giga", 12: "t tpt tera"}

TERMS = {
    before + spelling: Term(prefix + term.code, term.kind, _PREFIXES[prefix] * term.size)
    for term, prefixes, spellings in _SYMBOLS
    for prefix in ("", *prefixes)
    for before in (prefix, *_PREFIX_SPELLINGS.get(prefix, "").split())
    for spelling in (term.code.lower(), *spellings.split())
}
ONLY_BELOW = {spelling: term for term, spellings in _MULTIPLES for spelling in (term.code.lower(), *spellings.split())}
ONLY_ABOVE = {
    **dict.fromkeys(("", "1"), Term("1", COUNT)),
    **{
        spelling: Term(f"10*{power}", COUNT, 10.0**power)
        for power in range(1, 16)
        for spelling in (f"10*{power}", *_POWERS.get(power, "").split())
    },
}

QUALIFIERS = {
    "feu": "FEU",
    "ddu": "DDU",
    "hb": "Hb",
    **dict.fromkeys(("creat", "creatinine", "crea", "krea", "cr"), "creat"),
    **dict.fromkeys(("prot", "protein"), "prot"),
}
"""What was measured, where that changes the number: a D-dimer in FEU is about twice what it is in DDU."""
