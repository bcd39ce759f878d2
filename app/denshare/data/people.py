"""One result of each test for each person. What is chosen for one person rests on that person's rows alone."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from denshare.data.observations import Observations
from denshare.density import Indices
from denshare.notices import about_rows


def one_result_each(rows: Observations) -> Observations:
    """For a target: rows keep their places and their groups. The lots are fixed, so a file always gives the same."""
    is_chosen = _chosen(rows, np.random.default_rng(0).permutation(len(rows)))
    low = np.where(is_chosen, rows.low, np.nan)
    chosen = replace(rows, low=low, high=low if rows.low is rows.high else np.where(is_chosen, rows.high, np.nan))
    is_used = is_chosen.sum(axis=1) > 0
    return chosen.take(is_used).noting(*about_rows("rows_of_same_people", rows.row_numbers[~is_used]))


def one_row_each(rows: Observations, rng: np.random.Generator) -> Observations:
    """For a panel's source: each person's results as one row, from the group in which they had the most tests."""
    assert rows.people is not None
    assert rows.groups is not None
    people = np.unique(rows.people, return_inverse=True)[1]
    _, firsts, visits = np.unique(
        people * (1 + rows.groups.max()) + rows.groups, return_index=True, return_inverse=True
    )
    tests = np.zeros(len(firsts))
    for has_result in ~np.isnan(rows.low.T):
        tests[visits[has_result]] += 1  # once, however often a visit is listed
    by_person = np.lexsort((rng.random(len(firsts)), tests, people[firsts]))
    best = by_person[np.append(np.diff(people[firsts[by_person]]) > 0, True)]

    order = rng.permutation(np.flatnonzero(visits == best[people]))
    places, columns = np.nonzero(_chosen(replace(rows, people=people), order))
    low = np.full((len(best), rows.low.shape[1]), np.nan)
    high = low if rows.low is rows.high else low.copy()
    low[people[places], columns], high[people[places], columns] = rows.low[places, columns], rows.high[places, columns]
    kept = firsts[best]
    numbers = rows.row_numbers[kept]
    return Observations(low, high, rows.columns, numbers, people=rows.people[kept], groups=rows.groups[kept])


def _chosen(rows: Observations, order: Indices) -> NDArray[np.bool_]:
    """For each cell: whether it is its person's first of that test, in `order`. A complete row is chosen whole."""
    assert rows.people is not None
    is_chosen, order = np.zeros(rows.low.shape, dtype=bool), order[np.argsort(rows.people[order], kind="stable")]
    for at, has_result in enumerate(~np.isnan(rows.low.T)):
        own = order[has_result[order]]
        is_chosen[own[np.diff(rows.people[own], prepend=-2) != 0], at] = True
    return is_chosen
