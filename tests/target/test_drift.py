"""A model's own errors must not pass for drift."""

import numpy as np

import denshare
from denshare.demo.flights import file_of


def test_unchanged_real_flights_of_three_columns_seldom_raise_an_alarm():
    source, target = (
        np.loadtxt(str(file_of(carrier)), delimiter=",", skiprows=1, usecols=(1, 2, 3))
        for carrier in ("united", "virgin_america")
    )
    rng, center = np.random.default_rng(0), denshare.fit_source(source, resolution=[1, 1, 1])
    monitors = (denshare.DriftMonitor(denshare.adapt(center, rng.choice(target, 30))) for _ in range(40))
    assert sum(monitor.observe(rng.choice(target, 1000)).drifted for monitor in monitors) <= 2
