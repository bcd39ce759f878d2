"""The table, the flags, a verification and the report all go by the same limits."""

import numpy as np
import pandas as pd
import pytest
from markupsafe import escape

import denshare
from denshare.formats.limits import End, Limits
from denshare.present.intervals import as_columns
from denshare.target.questions import Intervals
from denshare.target.shown import figures, flags_of, shown_limits


def people(count, seed, scale):
    return pd.DataFrame({"level": scale * np.random.default_rng(seed).normal(100, 10, count)})


@pytest.mark.parametrize("options", [{}, {"by": {}}], ids=["joint", "panel"])
@pytest.mark.parametrize(("scale", "step"), [(1, None), (1e-11, None), (1, 0.5)])
def test_a_result_at_a_limit_of_the_table_is_inside_and_one_just_past_it_is_outside(options, scale, step):
    center = denshare.fit_source(people(9000, 0, scale), resolution=[step], **options)
    model = denshare.adapt(center, people(40, 1, scale))
    table = as_columns(Intervals().put_to(model.subject, "default", 1))
    [text], hair = table["interval"], scale * 1e-6
    lower, upper = map(float, text.split(" to "))
    results = pd.DataFrame({"level": [lower - hair, lower, upper, upper + hair]})
    assert (table["lower"], table["upper"]) == ([lower], [upper])
    assert model.flags(results) == {"level": ["L", "", "", "H"]}
    [found] = (done := model.verify(results)).results
    assert (found.interval, found.lower, found.upper, found.below, found.outside) == (text, lower, upper, 1, 2)
    assert escape(text) in denshare.html_report(model, [done])


def test_a_limit_past_a_detection_limit_is_not_rounded_onto_it():
    """Or each result of "<5" would be below a limit that is shown as "<5"."""
    limits = Limits(lower=End.of(4.7, 3.2, 5.6, (5, 90)), upper=End.of(90.2, 85.1, 97, (5, 90)))
    assert [figures(limits, end, 1) for end in limits.ends] == [["<5", "<5", "6"], [">90", "85", ">90"]]
    censored = np.array([[-np.inf, 90], [5, np.inf]])
    assert flags_of(*censored, np.array([shown_limits(limits, 1)])).tolist() == ["", ""]


def test_a_converted_result_at_a_limit_is_inside():
    for steps in range(60, 90):
        end, result = End.of(*[(steps + 0.2) / 18] * 3, (None, None)), np.array([steps / 18])
        assert flags_of(result, result, np.array([shown_limits(Limits(lower=end, upper=end), 1 / 18)])) == ""


def test_a_limit_that_is_shown_as_below_detection_has_no_number_in_a_file():
    rows = people(60, 1, 1).level.round().astype(object)
    model = denshare.adapt(denshare.fit_source(people(9000, 0, 1).round()), rows.mask(rows < 90, "<90").to_frame())
    table = as_columns(Intervals().put_to(model.subject, "default", 1))
    assert (table["interval"][0][:6], np.isnan(table["lower"][0]), table["upper"][0] > 110) == ("<90 to", True, True)
