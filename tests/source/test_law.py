"""The laws of the regression, against exact moves and against differences."""

import numpy as np
import pytest
from scipy.special import ndtr

import denshare
from denshare.source.cells.bins import Bins
from denshare.source.cells.law import Figures, Law
from denshare.source.joint.terms import best_warp


def bins_of(values, **options):
    with pytest.MonkeyPatch.context() as patch:
        made, of = [], Bins.of
        patch.setattr(Bins, "of", lambda *arguments: made.append(of(*arguments)) or made[-1])
        denshare.fit_source(values, **options)
    return made[0]


@pytest.fixture(scope="module")
def bins():
    with_a_floor = bins_of(np.random.default_rng(0).normal(0, 1, 20_000).clip(-1.5))
    assert with_a_floor.is_atom.sum() == 1
    return with_a_floor


def test_a_frame_shifts_and_stretches_the_smooth_part_and_leaves_the_atom(bins):
    edges, is_smooth = bins.survey.bell.scores(bins.edges), ~bins.is_atom
    to_normal = np.log(np.diff(ndtr(edges)).clip(1e-30) / bins.smooth)
    to_smooth = np.where(is_smooth, np.log(bins.smooth / bins.prior), -to_normal - np.log(bins.prior))
    law = Law(bins, Figures(to_normal[None], to_smooth[None], np.array([[0.8, np.log(0.6)]])))
    moved = np.where(is_smooth, np.diff(ndtr((edges - 0.8) / 0.6)), 1)
    assert law.shares[0] == pytest.approx(moved / moved.sum(), abs=1e-6)


@pytest.mark.parametrize("frame", [(-1, 0), (1, 0), (0, -0.5), (0, 0.5)])
def test_no_move_piles_a_law_against_a_bound_or_opens_a_gap_there(frame):
    bins = bins_of(np.abs(np.random.default_rng(0).normal(2, 1, 20_000)), bounds=[[0, None]])
    tilts = np.zeros((1, len(bins)))
    shares = Law(bins, Figures(tilts, tilts, np.array([frame]))).shares[0]
    heights, middles = shares / np.diff(bins.edges), bins.edges[1:] / 2 + bins.edges[:-1] / 2
    assert heights[(middles > 0.2) & (middles < 1)].min() > 1e-4
    assert heights[0] < 10 * np.interp(1, middles, heights)


def test_a_little_chance_mass_far_off_leaves_the_warp_with_the_bulk():
    edges = np.r_[np.exp(np.linspace(-4, 4, 40)), 1e6, 1e18]
    shares = np.r_[np.diff(ndtr(np.log(edges[:40]))), 0, 0.006]
    low, middle, high = best_warp(edges, shares).forward(np.exp([-1.0, 0, 1]))
    assert (high - middle) / (middle - low) == pytest.approx(1, abs=0.4)


def test_the_slopes_are_those_of_the_shares(bins):
    rng, sizes = np.random.default_rng(1), (len(bins), len(bins), 2)
    figures, way = (Figures(*(rng.normal(0, 0.3, (4, size)) for size in sizes)) for _ in range(2))
    there = Figures(*(own + 1e-7 * step for own, step in zip(figures, way, strict=True)))
    law = Law(bins, figures, portions=np.array([1, 1, 0.7, 0.25]))
    differences = (Law(bins, there, law.portions).shares - law.shares) / 1e-7
    assert law.change(way) == pytest.approx(differences, abs=1e-5)
