"""The example data. data/README.md says where it is from."""

import csv
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Literal

import numpy as np

from denshare.density import Floats

Carrier = Literal["united", "virgin_america"]

KNOWN_FLIGHTS = 30


def file_of(carrier: Carrier) -> Traversable:
    return files("denshare.demo") / "data" / f"{carrier}.csv"


def departure_delays(carrier: Carrier) -> Floats:
    """Whole minutes, one per flight, in random order."""
    with file_of(carrier).open() as lines:
        return np.array([flight["dep_delay"] for flight in csv.DictReader(lines)], dtype=float)
