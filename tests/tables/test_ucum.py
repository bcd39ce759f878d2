"""The closed list of units against UCUM's own table, as ucumvert reads it."""

from itertools import combinations

import pytest

from denshare.data.unit_symbols import ONLY_ABOVE, ONLY_BELOW, TERMS
from denshare.data.units import factor_between, ucum_code

LISTED = sorted({*TERMS.values(), *ONLY_ABOVE.values(), *ONLY_BELOW.values()} - {ONLY_ABOVE["1"]})


@pytest.fixture(scope="module")
def in_ucum():
    from ucumvert import PintUcumRegistry

    registry = PintUcumRegistry()
    return {term.code: registry.from_ucum(f"/{term.code}") for term in LISTED if term.code not in ("Cel", "[degF]")}


def test_every_size_is_ucums(in_ucum):
    pairs = [pair for pair in combinations(LISTED, 2) if pair[0].kind == pair[1].kind]
    pairs = [pair for pair in pairs if ("[IU]" in pair[0].code) == ("[IU]" in pair[1].code)]  # UCUM keeps IU from U
    found = {(one.code, other.code): one.size / other.size for one, other in pairs}
    expected = {(one, other): (in_ucum[other] / in_ucum[one]).m_as("") for one, other in found}
    assert len(found) > 400
    assert found == pytest.approx(expected, rel=1e-5, abs=0)  # UCUM rounds the millimetre of mercury to six digits


def test_a_code_is_read_as_the_unit_that_it_stands_for():
    units = [f"{above}/L" for above in (*TERMS, *ONLY_ABOVE)] + [f"mg/{below}" for below in (*TERMS, *ONLY_BELOW)]
    assert [unit for unit in units if factor_between(unit, ucum_code(unit)) != 1] == []
