import numpy as np
import pandas as pd
import pytest

import denshare
from denshare.companions.drift import DriftTest
from denshare.demo.flights import KNOWN_FLIGHTS, departure_delays
from denshare.density import Terms
from tests.laws import center_of
from tests.privacy.seeded import seeded_noise

WIDEST_TOLERANCE, NARROWEST_TOLERANCE = 0.3, 0.1


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="module")
def model():
    law = Terms.kernels(np.array([[50.0, 5.0]]), np.diag([100.0, 1.0]))
    return denshare.adapt(center_of(law, ["age", "level"]), law.sample(100, np.random.default_rng(1)))


def evidence_of(test, *batches):
    evidence = test.start()
    for rows in batches:
        evidence = test.after(evidence, test.prepared(rows))
    return evidence


@pytest.mark.parametrize(("shift", "streams"), [(0, 40), (NARROWEST_TOLERANCE, 200)])
def test_false_alarms_are_rare_up_to_the_tolerance(rng, shift, streams):
    test = DriftTest(rng.normal(size=(2000, 1)), NARROWEST_TOLERANCE)
    alarms = [evidence_of(test, rng.normal(shift, size=(1000, 1))).alarm_row for _ in range(streams)]
    assert alarms.count(None) >= 0.95 * streams


@pytest.mark.parametrize(("width", "calm_rows"), [(1, 1), (1, 900), (3, 900)])
def test_a_shift_of_one_deviation_in_one_column_is_caught_within_100_rows(rng, width, calm_rows):
    test, caught = DriftTest(rng.normal(size=(2000, width)), WIDEST_TOLERANCE), 0
    for _ in range(5):
        calm = evidence_of(test, rng.normal(size=(calm_rows, width)))
        assert calm.alarm_row is None
        for rows in rng.normal(np.eye(width)[0], size=(20, 100, width)):
            caught += test.after(calm, test.prepared(rows)).alarm_row is not None
    assert caught >= 90


@pytest.mark.parametrize(("shift", "scale", "within"), [(0, 2.5, 100), (0, 0.3, 100), (1e30, 1, 15)])
def test_a_change_of_spread_or_a_far_move_is_caught(rng, shift, scale, within):
    test = DriftTest(rng.normal(size=(2000, 1)), WIDEST_TOLERANCE)
    evidence = evidence_of(test, rng.normal(size=(200, 1)), rng.normal(shift, scale, (within, 1)))
    assert evidence.alarm_row > 200


def test_a_broken_relation_shows_only_to_the_joint_detector(rng):
    test = DriftTest(rng.multivariate_normal([0, 0], [[1, 0.9], [0.9, 1]], 2000), WIDEST_TOLERANCE)
    assert (evidence_of(test, rng.normal(size=(200, 2))).p_values < 0.05).tolist() == [False, False, True]


def test_tied_values_raise_no_alarm_until_their_shares_change(rng):
    test = DriftTest(1.0 * (rng.random((2000, 1)) < 0.3), NARROWEST_TOLERANCE)
    evidence = evidence_of(test, 1.0 * (rng.random((2000, 1)) < 0.3), 1.0 * (rng.random((100, 1)) < 0.8))
    assert evidence.alarm_row > 2000


def test_batching_changes_nothing(rng):
    test = DriftTest(rng.normal(size=(2000, 2)).round(), WIDEST_TOLERANCE)
    rows = np.vstack([rng.normal(size=(2300, 2)), rng.normal(1, size=(100, 2))]).round()
    whole = evidence_of(test, rows)
    assert whole.alarm_row > 2300
    for cuts in ([7], [1000, 2001], range(1, 60), range(13, 2400, 333)):
        parts = evidence_of(test, *np.split(rows, cuts))
        assert (parts.rows, parts.alarm_row) == (2400, whole.alarm_row)
        for field in ("log_wealth", "log_peak", "gaps"):
            assert np.hstack(getattr(parts, field)) == pytest.approx(np.hstack(getattr(whole, field)), abs=1e-8)


def test_the_monitor_names_the_column_and_keeps_its_alarm(model):
    monitor, rows = denshare.DriftMonitor(model), pd.DataFrame(model.rvs(700, 1), columns=model.columns)
    assert monitor.status.p_value == 1
    assert not monitor.observe(rows[:200]).drifted
    shifted = monitor.observe(rows[200:300].assign(level=rows.level + 1.5, note="text")[["note", "level", "age"]])
    assert (shifted.drifted, shifted.moved) == (True, ["level"])
    assert shifted.p_value < 0.05
    monitor.observe([50, 5])
    assert dict(monitor.observe(rows[300:])) | {"p_value": 0} == dict(shifted) | {"observed_rows": 701, "p_value": 0}


def test_real_rounded_flights_raise_no_alarm_until_they_run_late(monkeypatch):
    monkeypatch.setattr("denshare.privacy.curator.add_discrete_gaussian", seeded_noise(0))
    delays, center = departure_delays("virgin_america"), denshare.fit_source(departure_delays("united"), resolution=[1])
    known, new = delays[: 10 * KNOWN_FLIGHTS].reshape(10, -1), delays[1000:]
    monitors = [denshare.DriftMonitor(denshare.adapt(center, rows)) for rows in known]
    assert sum(monitor.observe(new[:1000]).drifted for monitor in monitors) <= 2
    assert all(monitor.observe(new[1000:1100] + 30).drifted for monitor in monitors)


@pytest.mark.parametrize(("x", "fault"), [([[1.0]], "age, level"), ([[1, np.nan]], "row 1, column 2"), ([], "empty")])
def test_bad_rows_are_refused_and_not_counted(model, x, fault):
    monitor = denshare.DriftMonitor(model)
    with pytest.raises(denshare.InvalidInput, match=fault):
        monitor.observe(x)
    assert monitor.status.observed_rows == 0
