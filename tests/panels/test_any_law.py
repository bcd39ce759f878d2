"""Whatever the law, a column and a panel of one group agree, and their ranges mean what they say."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import denshare
from denshare.target.distribution import Distribution
from tests.panels.random_laws import Law, Truth

PANEL, COLUMN, ADAPTED_PANEL, ADAPTED_COLUMN = range(4)


@cache
def judged(rows):
    """The errors, and whether the ranges hold: each (laws, 4 ways, 2 limits)."""
    found = []
    for rng in map(np.random.default_rng, range(rows, rows + 30)):
        law = Law.drawn(rng)
        source, factor = pd.DataFrame({"x": law.results(rows, rng)}), np.exp(law.spread * rng.normal(0, 0.4))
        volunteers = pd.DataFrame({"x": law.results(40, rng, factor)})
        panel, center = denshare.fit_source(source, by={}), denshare.fit_source(source)
        sent = panel.intervals()[0], Distribution.of_center(center).interval()
        adapted = denshare.adapt(panel, volunteers).intervals()[0], denshare.adapt(center, volunteers).interval()
        found.append([*map(Truth(law).judged, sent), *map(Truth(law, factor).judged, adapted)])
    return np.moveaxis(found, -1, 0)


@pytest.mark.parametrize(
    ("rows", "at_source", "at_target"), [(600, 0.3, 0.3), (2000, 0.09, 0.17), (20_000, 0.015, 0.14)]
)
def test_a_column_and_a_panel_of_one_group_agree_and_are_right(rows, at_source, at_target):
    errors, _ = judged(rows)
    assert np.all(np.nanmean(np.abs(errors), axis=(0, 2)) < [at_source, at_source, at_target, at_target])
    assert np.nanmean(np.abs(errors[:, PANEL] - errors[:, COLUMN])) < at_source
    assert np.nanmean(np.abs(errors[:, ADAPTED_PANEL] - errors[:, ADAPTED_COLUMN])) < 2 * at_source + 0.01


def test_the_90_percent_ranges_are_neither_too_narrow_nor_too_wide():
    held = np.array([judged(rows)[1] for rows in (600, 2000, 20_000)])
    assert np.nanmean(held, axis=(1, 3)).min() > 0.78
    assert np.nanmean(held, axis=(0, 1, 3)) == pytest.approx(np.full(4, 0.91), abs=0.065)


def test_groups_with_laws_of_their_own_get_their_own_limits():
    errors, held = [], []
    for rng in map(np.random.default_rng, range(12)):
        laws = [Law.drawn(rng) for _ in range(3)]
        values = pd.concat([law.results(8000, rng) for law in laws], ignore_index=True)
        rows = pd.DataFrame({"group": np.repeat(list("abc"), 8000), "x": values})
        lines = denshare.fit_source(rows, by={"group": list("abc")}, keep_all=True).intervals()
        error, holds = np.vstack([Truth(law).judged(line) for law, line in zip(laws, lines, strict=True)]).T
        errors, held = [*errors, *np.abs(error)], [*held, *holds]
    assert (np.nanmedian(errors) < 0.06, np.nanmean(errors) < 0.15, np.nanmean(held) > 0.7) == (True, True, True)


def test_a_cell_that_is_mostly_a_floor_gets_limits():
    law, rng = Law(2, 0.8, 0, 1, floor=5, ceiling=np.inf, step=0.1, limit=0), np.random.default_rng(0)
    rows = pd.DataFrame({"sex": np.resize(["F", "M"], 8000), "x": law.results(8000, rng)})
    for line in denshare.fit_source(rows, by={"sex": ["F", "M"]}).intervals():
        assert (line.lower.estimate, line.upper.estimate) == (5, pytest.approx(2 * np.exp(0.8 * 1.96), rel=0.08))


def test_a_mode_that_every_group_has_far_off_needs_a_bell_of_its_own(monkeypatch):
    def error():
        errors = []
        for rng in map(np.random.default_rng, range(6)):
            law = Law(50, 0.02, 0.15, 4, floor=0, ceiling=np.inf, step=0, limit=0)
            rows = pd.DataFrame({"group": np.resize(list("abcd"), 6000), "x": law.results(6000, rng)})
            errors += map(Truth(law).judged, denshare.fit_source(rows, by={"group": list("abcd")}).intervals())
        return np.abs(errors)[..., 0].mean()

    assert (with_modes := error()) < 0.12
    monkeypatch.setattr("denshare.source.cells.bins._MODE_EXCESS", 1e30)
    assert error() > 1.5 * with_modes


def test_censored_results_past_an_outermost_atom_stay_past_it():
    values = np.random.default_rng(0).lognormal(2, 0.5, 6000)
    rows = pd.DataFrame({"x": ["<3" if own < 3.5 else ">20" if own > 16 else min(max(own, 5), 12) for own in values]})
    [line] = denshare.fit_source(rows, by={}).intervals()
    assert (line.lower.estimate < 3, line.upper.estimate > 20) == (True, True)


def test_a_low_ceiling_is_found_in_a_bin_of_a_few_steps():
    values = np.random.default_rng(0).normal(100, 12, 20_000).round().clip(max=118)
    centers = [denshare.fit_source(values[at:], epsilon=0.3) for at in range(40)]
    assert {own.interval().upper.estimate for own in centers} == {118}


def test_a_mode_that_only_the_target_has_gets_its_own_place_and_width(monkeypatch):
    source, target = (Law(50, 0.1, share, 2, floor=0, ceiling=np.inf, step=0, limit=0) for share in (0, 0.25))
    center = denshare.fit_source(source.values(8000, np.random.default_rng(0)))

    def error_and_coverage():
        models = [denshare.adapt(center, target.values(40, np.random.default_rng(seed))) for seed in range(20)]
        return np.abs([Truth(target).judged(own.interval())[1] for own in models]).mean(axis=0)

    error, coverage = error_and_coverage()
    assert (error < 0.45, coverage > 0.75) == (True, True)
    monkeypatch.setattr("denshare.target.priors.FAR_TILT", 0)
    assert error_and_coverage()[0] > 1.3 * error


def test_results_below_zero_show_that_a_column_may_be_negative():
    rng = np.random.default_rng(0)
    center, values = denshare.fit_source(rng.normal(3, 5, 8000).clip(2)), rng.normal(1, 5, 80)
    limits = denshare.adapt(center, pd.DataFrame({"x1": ["<0" if own < 0 else own for own in values]})).interval()
    assert limits.lower.estimate < 0


def test_a_flat_law_keeps_its_sharp_ends(monkeypatch):
    sources = np.random.default_rng(0).uniform(3, 300, (24, 20_000, 2)).round(1)
    sources[:, :, 0] = np.arange(20_000) % 6

    def error():
        panels = [
            denshare.fit_source(x, columns=["age", "x"], by={"age": list(range(7))}, epsilon=0.3) for x in sources
        ]
        return np.mean([abs(line.upper.estimate - 292.6) for own in panels for line in own.intervals()])

    with_room = error()
    monkeypatch.setattr("denshare.source.tuning.ROOM", 0)
    assert with_room < 0.7 * error()


def test_noise_does_not_throw_a_heavy_tail_far_out(monkeypatch):
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(8, 2400, 12))
    scores += (rng.random(scores.shape) < 0.08) * rng.uniform(1, 5, scores.shape)

    def squared_error():
        sources = (np.c_[np.arange(2400) % 6, np.exp(3 + 0.2 * own)] for own in scores)
        panels = [denshare.fit_source(x, columns=["age", *"abcdefghijkl"], by={"age": list(range(7))}) for x in sources]
        uppers = [line.upper.estimate for own in panels for line in own.intervals() if line.upper]
        return np.mean(((np.log(uppers) - 3) / 0.2 - np.quantile(scores, 0.975)) ** 2)

    near = squared_error()
    monkeypatch.setattr("denshare.source.tuning.MOST_HEAVINESS", 4)
    monkeypatch.setattr("denshare.source.tuning.FAR_FREEDOM", 1)
    assert near < min(0.9, 0.7 * squared_error())
