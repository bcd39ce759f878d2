"""Noise alone does not withhold a step of a curve that has enough rows."""

import numpy as np
import pandas as pd
import pytest

import denshare
from denshare.source import panel
from denshare.source.cells import rounds, sizes
from denshare.source.cells.sizes import counted_cells


class CountedError(Exception):
    """Ends a fit once its cells are counted."""


def stop_after_counting(*arguments):
    raise CountedError(*counted_cells(*arguments))


def fits_with_a_step_in_doubt(count):
    """Of the fits of so many curves, whose steps all have enough rows."""
    in_doubt = 0
    for rng in map(np.random.default_rng, range(count)):
        ages = np.where(rng.random(20_000) < 0.2, np.exp(rng.uniform(-5.9, 0, 20_000)), rng.uniform(1, 18, 20_000))
        rows = pd.DataFrame(rng.normal(100, 10, (len(ages), 10)).round(), columns=list("abcdefghij"))
        rows = rows.assign(age=ages, sex=rng.choice(["F", "M"], len(ages)))
        with pytest.raises(CountedError) as counted:
            denshare.fit_source(rows, by={"sex": ["F", "M"], "age": {"smooth": [0, 18]}})
        cells, variances, _ = counted.value.args
        in_doubt += (cells < panel._CLEARLY_FILLED * np.sqrt(variances)).any()
    return in_doubt


def test_a_step_that_the_first_counts_leave_in_doubt_is_counted_again(monkeypatch):
    monkeypatch.setattr(rounds, "counted_cells", stop_after_counting)
    assert fits_with_a_step_in_doubt(60) == 0
    monkeypatch.setattr(sizes, "_MOST_COUNTS", 2)
    assert fits_with_a_step_in_doubt(60) > 0
