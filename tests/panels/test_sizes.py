"""Noise alone does not withhold a cell that has enough rows."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import denshare
from denshare.data.groups import Groups
from denshare.source import panel
from denshare.source.cells import rounds, sizes
from denshare.source.cells.sizes import counted_cells, least_rows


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


def test_a_group_that_noise_made_look_too_small_is_counted_again_if_its_cells_say_otherwise():
    rng, true, groups = np.random.default_rng(0), np.array([220.0, 1200, 1200]), Groups.of({"age": [0, 1, 2, 3]})

    def as_recorded(tally, share):
        deviation = 4.5 * np.sqrt(len(tally.codes) / share)
        return SimpleNamespace(values=rng.normal(np.tile([*true, 0], len(tally.codes)), deviation), deviation=deviation)

    curator, codes = SimpleNamespace(deviation=4.5), dict.fromkeys(range(6), np.empty(0))
    tallier = SimpleNamespace(curator=curator, codes=codes, width=6, as_recorded=as_recorded)
    rows, variances = np.stack([counted_cells(tallier, groups, true - [130, 0, 0])[:2] for _ in range(300)], axis=1)
    assert np.mean(rows < np.maximum(least_rows(6, 4.5), 3 * np.sqrt(variances))) < 0.004
