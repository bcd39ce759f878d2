"""A table's units are read, converted where they can be, and asked about where they cannot."""

import numpy as np
import pandas as pd
import pytest

import denshare
from denshare.data.units import factor_between
from denshare.errors import InvalidInput
from denshare.tables import read_table
from denshare.target.models import subject_of
from denshare.target.questions import Cdf

ALBUMIN = np.random.default_rng(0).normal(42, 3, 3000).round(1)


def table(heading, values, private=False):
    return read_table(
        "\n".join([heading, *(f"P{at}\t{value}" for at, value in enumerate(values))]).encode(), private=private
    )


@pytest.fixture(scope="module")
def center():
    return denshare.fit_source(table("id\tAlbumin (g/L)", ALBUMIN, private=True))


@pytest.mark.parametrize(
    ("given", "wanted", "factor"),
    [
        ("mg/dL", "g/L", 0.01),
        ("umol/L", "mmol/l", 0.001),
        ("\u03bcg/mL", "mg/L", 1),
        ("µkat/L", "U/L", 60),
        ("mIU/L", "uIU/mL", 1),
        ("K/uL", "x10⁹/L", 1),
        ("/mm3", "10*9/L", 0.001),
        ("ng/100 mL", "pg/mL", 10),
        ("kPa", "mmHg", 7.50061575846),
        ("mL/min/1.73m2", "mL/s/1.73 m²", 0.0166666666667),
        ("min", "h", 0.0166666666667),
        ("mg/dL", "mmol/L", None),
        ("mEq/L", "mmol/L", None),
        ("%", "mmol/mol", None),
        ("mg/g", "mmol/mol", None),
        ("g/L", "10^9/L", None),
        ("9**9**9/L", "g/L", None),
    ],
)
def test_factors(given, wanted, factor):
    assert factor_between(given, wanted) == factor


def test_a_heading_gives_a_center_its_name_and_unit(center):
    assert (center.columns, center.metadata.units) == (["Albumin"], ["g/L"])


@pytest.mark.parametrize(
    "heading",
    [
        "id\talbumin [g/dL]",
        "id\tALBUMIN, g/dL",
        "id\tAlbumin\uff08g/dL\uff09",
        "id\tAlbumin g/dL",
        "id\tAlbumin\n\tg/dL",
    ],
)
def test_a_model_is_in_the_targets_units(center, heading):
    model = denshare.adapt(center, table(heading, ALBUMIN[:30] / 10))
    by_hand = denshare.adapt(center, ALBUMIN[:30] / 10, convert=[0.1])
    assert (model.report.units, by_hand.report.units) == (["g/dL"], [None])
    assert model.ppf([0.025, 0.975]) == pytest.approx(by_hand.ppf([0.025, 0.975]))


def test_the_refusal_says_which_way_the_factor_goes(center):
    rows = table("id\tAlbumin (µmol/L)", ALBUMIN[:30] * 15)
    with pytest.raises(InvalidInput, match="a value in g/L times FACTOR is that value in µmol/L"):
        denshare.adapt(center, rows)
    assert denshare.adapt(center, rows, convert={"albumin": 15}).report.units == ["µmol/L"]


def test_questions_convert_to_the_models_units(center):
    model = denshare.adapt(center, ALBUMIN[:30])
    expected = pytest.approx(model.cdf([40, 45]))
    for given in ({"x": table("id\tAlbumin (g/dL)", [4, 4.5])}, {"x": [4, 4.5], "units": ["g/dL"]}):
        answer = Cdf(**given).put_to(subject_of(model), "model", 1)
        assert (answer.cdf, answer.x, answer.units) == (expected, pytest.approx([40, 45]), ["g/L"])
        assert "from g/dL to g/L, by a factor of 10" in str(answer.reading.notices[0])
    assert model.cdf(pd.DataFrame({"albumin (g/dL)": [4, 4.5]})) == expected
