"""A column and a panel get the same verdict from the same rows."""

import numpy as np
import pandas as pd
import pytest

import denshare
from denshare.present.verdicts import in_words

BY = {"sex": ["F", "M"]}


def two_modes(rng, count):
    return np.where(rng.random(count) < 0.4, rng.lognormal(3, 0.1, count), rng.lognormal(4, 0.2, count))


def bell(rng, count):
    return rng.normal(50, 5, count)


def people(law, count, seed):
    return pd.DataFrame({"sex": np.resize(BY["sex"], count), "x": law(np.random.default_rng(seed), count)})


@pytest.mark.parametrize(
    ("source", "target", "count", "verdict"),
    [
        (two_modes, two_modes, 40, "helps"),
        (bell, bell, 5000, "no_gain"),
        (bell, two_modes, 100, "incompatible"),
        (two_modes, two_modes, 1, "too_few_rows"),
        (two_modes, two_modes, 4, "too_few_rows"),
    ],
)
def test_the_verdict_follows_the_evidence(source, target, count, verdict):
    rows = people(source, 10_000, 0)
    panel, center = denshare.fit_source(rows, by=BY), denshare.fit_source(rows[["x"]])
    for seed in (1, 2, 3):
        own = people(target, count, seed)
        models = denshare.adapt(panel, own, routine=False), denshare.adapt(center, own[["x"]])
        assert [model.report.verdict for model in models] == [verdict] * 2


def test_a_column_that_is_unlike_its_source_is_named_among_those_that_fit():
    def table(count, law):
        return people(law, count, 0).assign(**{f"x{at}": people(two_modes, count, at).x for at in range(1, 5)})

    report = denshare.adapt(
        denshare.fit_source(table(10_000, bell), by=BY), table(100, two_modes), routine=False
    ).report
    assert [notice.column for notice in report.notices] == ["x"]


@pytest.mark.parametrize(
    ("narrowing", "headline"), [(0.3, "The source narrows your limits' ranges by 30%"), (-0.1, "The source helps")]
)
def test_a_panel_is_said_to_narrow_the_ranges_only_if_it_does(narrowing, headline):
    report = denshare.adapt(denshare.fit_source(people(two_modes, 5000, 0), by=BY), people(two_modes, 40, 1)).report
    assert in_words(report.model_copy(update={"narrowing": narrowing}))[0] == headline
