"""Units as laboratories spell them: where one stands in a heading, and what it converts to."""

from itertools import permutations

import pytest

from denshare.data.units import factor_between, is_known, split_unit, ucum_code


@pytest.mark.parametrize(
    ("heading", "name", "unit"),
    [
        ("PLT 10^3 /uL", "PLT", "10^3/uL"),
        ("PLT x 10^3 / uL", "PLT", "x 10^3/uL"),
        ("PLT 10^3 (/uL)", "PLT", "10^3/uL"),
        ("PLT (x10³) /µL", "PLT", "x10³/µL"),
        ("WBC 10^3 cells/uL", "WBC", "10^3 cells/uL"),
        ("CD4 cells/uL", "CD4", "cells/uL"),
        ("RBC T/L", "RBC", "T/L"),
        ("Glucose mg%", "Glucose", "mg%"),
        ("Hct %", "Hct", "%"),
        ("TSH (m[IU]/L)", "TSH", "m[IU]/L"),
        ("TSH [m[IU]/L]", "TSH", "m[IU]/L"),
        ("TSH m[IU]/L", "TSH", "m[IU]/L"),
        ("pCO2 mm[Hg]", "pCO2", "mm[Hg]"),
        ("pCO2 (mm[Hg])", "pCO2", "mm[Hg]"),
        ("pCO2 (mm Hg)", "pCO2", "mm Hg"),
        ("Creatinine (µM)", "Creatinine", "µM"),
        ("Protein (mg/(24.h))", "Protein", "mg/(24.h)"),
        ("D-dimer ng/mL FEU", "D-dimer", "ng/mL FEU"),
        ("D-dimer (ng/mL) FEU", "D-dimer", "ng/mL FEU"),
        ("D-dimer (ng/mL (DDU))", "D-dimer", "ng/mL (DDU)"),
        ("Glucose (mg/dL) fasting", "Glucose fasting", "mg/dL"),
        ("eGFR, mL/min/1,73 m²", "eGFR", "mL/min/1,73 m²"),
        ("Anti-CCP RU/mL", "Anti-CCP", "RU/mL"),
        ("Age (Weeks)", "Age", "Weeks"),
        ("Vitamin K U/L", "Vitamin K", "U/L"),
        ("S 100 g/L", "S 100", "g/L"),
        ("Interleukin 10 pg/mL", "Interleukin 10", "pg/mL"),
        *((own, own, None) for own in ("Lp(a)", "Chloride (Cl)", "Magnesium (Mg)", "Sodium (U)", "Cortisol (pm)")),
    ],
)
def test_a_heading_is_split_where_its_unit_starts(heading, name, unit):
    assert split_unit(heading) == (name, unit)


@pytest.mark.parametrize(
    ("given", "wanted", "factor"),
    [
        ("mcU/mL", "mU/L", 1),
        ("ng/mL FEU", "mg{FEU}/L", 0.001),
        ("ug FEU/mL", "ng/ml (FEU)", 1000),
        ("T/L", "10^6/uL", 1),
        ("mg%", "g/L", 0.01),
        ("gm %", "g/L", 10),
        ("m[IU]/L", "uIU/mL", 1),
        ("mm Hg", "mm[Hg]", 1),
        ("µM", "mmol/L", 0.001),
        ("mM/L", "mmol/L", 1),
        ("ΜMOL/L", "umol/L", 1),  # noqa: RUF001 (what upper case makes of a micro sign)
        ("G/L", "10^9/L", 1),
        ("G/l", "/uL", 1000),
        ("G/L", "g/dL", 0.1),
        ("g/dL", "G/DL", 1),
        ("M/uL", "10^12/L", 1),
        ("thou/uL", "10^9/L", 1),
        ("Gpt/l", "K/uL", 1),
        ("cells/uL", "10^9/L", 0.001),
        ("K/cumm", "10^9/L", 1),
        ("lakhs/cu mm", "10^9/L", 100),
        ("x1000/µL", "1E9/L", 1),
        ("UI/L", "U/L", 1),
        ("IE/L", "mIU/mL", 1),
        ("gm/dL", "g/L", 10),
        ("%", "L/L", 0.01),
        ("mg/24 h", "g/day", 0.001),
        ("weeks", "d", 7),
        ("RU/mL", "ru/L", 1000),
    ],
)
def test_spellings_convert_both_ways(given, wanted, factor):
    assert (factor_between(given, wanted), 1 / factor_between(wanted, given)) == pytest.approx((factor, factor))


@pytest.mark.parametrize(
    "units",
    [
        ("ng/mL FEU", "ng/mL DDU", "ng/mL", "ng/mL XYZ"),
        ("CU/mL", "RU/mL", "AU/mL", "U/mL", "GPL/mL", "MPL/mL"),
        ("mEq/L", "mmol/L", "mOsm/L", "g/L", "10^9/L", "M/L"),
        ("%", "mmol/mol", "mg/g", "mg/g creat", "mg%"),
        ("mM", "mm"),
        ("°C", "°F"),
        ("mL/min", "mL/min/1.73m2", "mL/min/m2"),
    ],
)
def test_units_of_other_kinds_are_never_the_same(units):
    assert [pair for pair in permutations(units, 2) if factor_between(*pair) is not None] == []


def test_no_conversion_rests_on_an_earlier_one():
    assert factor_between("CU/mL", "U/mL") is None
    assert factor_between("mcU/mL", "mU/L") == 1


@pytest.mark.parametrize(
    "text",
    [
        "n/d",
        "n/a",
        "y/n",
        "/",
        "1",
        "103",
        "K",
        "cells",
        "FEU",
        "140 mmol/L",
        "mg/dL HIV",
        "g{HIV}/L",
        "mg/37 h",
        "g/g/g/g/g/g",
    ],
)
def test_free_text_is_no_known_unit(text):
    assert (is_known(text), ucum_code(text)) == (False, None)
