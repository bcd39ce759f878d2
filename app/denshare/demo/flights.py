"""The example data. data/README.md says where it is from."""

import csv
from importlib.resources import files
from typing import Literal

import numpy as np

from denshare.density import Floats


def departure_delays(carrier: Literal["united", "virgin_america"]) -> Floats:
    """Whole minutes, one per flight, in random order."""
    with (files("denshare.demo") / "data" / f"{carrier}.csv").open() as lines:
        return np.array([flight["dep_delay"] for flight in csv.DictReader(lines)], dtype=float)
