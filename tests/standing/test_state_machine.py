"""Seeded sequences of rounds, resends, voids and calls at once, against EP28's rule written out anew."""

import html
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from denshare.service.local import Local
from denshare.store.database import Database
from denshare.target.questions import Intervals, Score
from tests.standing.laboratory import GROUPS, INTERVALS, adapted, results, statuses


@pytest.fixture
def service(url):
    with Database(url) as database:
        adapted(local := Local(database, url), "default")
        yield local


def expected(rounds):
    """From each round's counts of results outside, by interval."""
    states = dict.fromkeys(INTERVALS, "unverified")
    for counts in rounds:
        is_for_repeats = any(states[interval] == "repeat" for interval in counts)
        for interval, outside in counts.items():
            if states[interval] == "repeat":
                states[interval] = "accepted" if outside <= 2 else "rejected"
            elif states[interval] == "unverified" or (states[interval] == "accepted" and not is_for_repeats):
                states[interval] = "accepted" if outside <= 2 else "repeat" if outside <= 4 else "rejected"
    return states


def new_round(rng):
    groups = [GROUPS[at] for at in rng.permutation(4)[: rng.integers(1, 5)]]
    counts = {own: rng.choice([0, 1, 3, 6], p=[0.4, 0.3, 0.22, 0.08]) for own in INTERVALS if own[1:] in groups}
    return results(rng, 20, groups, counts), counts


def disguised(rng, rows):
    """The same people: as they were, in another order, or with one column corrected."""
    return [rows, rows.sample(frac=1, random_state=0), rows.assign(**{rows.columns[2]: rows.iloc[:, 2] + 0.01})][
        rng.integers(3)
    ]


@pytest.mark.parametrize("seed", range(3))
def test_only_new_results_and_voids_move_an_interval_and_every_view_agrees(service, seed):
    rng, live = np.random.default_rng(seed), {}
    for step in rng.choice(["round", "resend", "void", "at once"], 14, p=[0.45, 0.25, 0.15, 0.15]):
        if step == "at once":
            new = [new_round(rng) for _ in range(2)]
            with ThreadPoolExecutor(3) as pool:
                done = list(pool.map(service.verify, [new[0][0], new[1][0], new[1][0]]))
            live |= {done[0].id: new[0], min(done[1].id, done[2].id): new[1]}
        elif step == "round" or not live:
            rows, _ = new = new_round(rng)
            live[service.verify(rows).id] = new
        elif step == "resend":
            done = service.verify(disguised(rng, live[rng.choice(list(live))][0]))
            assert not any(result.rows for result in done.results)
        else:
            live.pop(id := int(rng.choice(list(live))))
            assert service.void(id, "A mistake").voided.reason == "A mistake"
        states = expected(live[id][1] for id in sorted(live))
        assert statuses(service.ask(Intervals())) == states

    patients = pd.DataFrame([(*group, 140, 30) for group in GROUPS], columns=["sex", "age", "Sodium", "ALT"])
    assert [own for column in service.ask(Score(x=patients)).status.values() for own in column] == list(states.values())
    first_page = html.unescape(service.report("default", None)).partition("<h2>Distributions")[0]
    assert re.findall(r'<td class="(\w+)">\1</td>', first_page) == list(states.values())
    assert f"{Counter(states.values())['accepted']} accepted" in first_page


def test_a_second_round_with_all_analytes_changes_only_the_repeats(service):
    rng, group = np.random.default_rng(0), GROUPS[0]
    service.verify(results(rng, 20, GROUPS[:2], {("Sodium", *group): 3, ("ALT", *group): 6}))
    second = service.verify(results(rng, 20, GROUPS[:2], {("ALT", *GROUPS[1]): 3}))
    assert [(own.round, own.status, own.decides) for own in second.results if own.rows] == [
        (2, "accepted", True),
        (1, "accepted", False),
        (1, "rejected", False),
        (1, "accepted", False),
    ]
    assert "3 accepted, 1 rejected, 4 unverified" in second.standing
