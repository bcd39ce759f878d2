"""The example laboratory, and the hospital beside it. data/README.md says where their results are from."""

import gzip
from importlib.resources import files

import numpy as np

from denshare.data.groups import By, Groups
from denshare.tables import read_table

BY: By = {"Sex": ["F", "M"], "Age": [12, 20, 50, 80]}
VOLUNTEERS_IN_A_GROUP = 7

_PATIENTS_TODAY, _VERIFIERS_IN_A_GROUP = 100, 22
_ROUTINE = "Calcium (mg/dL)"


def hospital() -> bytes:
    return _read("nhanes_2009_2016")


def routine() -> bytes:
    """The hospital's calcium, with a made-up illness: it moves a fifth of the results, most of them up."""
    rng, table = np.random.default_rng(0), read_table(hospital())
    values = table.select([_ROUTINE]).rows[:, 0]
    moves = rng.uniform(0.7, 2.5, len(values)) * rng.choice([0, 1, -1], len(values), p=[0.8, 0.14, 0.06])
    return "".join([f"{_ROUTINE}\n", *(f"{value:.1f}\n" for value in values + moves)]).encode()


def population() -> bytes:
    """Everyone whom the laboratory could have measured, in random order."""
    return _read("nhanes_2017_2020")


def volunteers(first: int = 0, count: int = VOLUNTEERS_IN_A_GROUP) -> bytes:
    """So many of each group. No one is among the `patients` too."""
    header, *people = population().splitlines(keepends=True)
    groups = Groups.of(BY)
    members: list[list[bytes]] = [[] for _ in groups.listed]
    for line in people[_PATIENTS_TODAY:]:
        sex, age, _ = line.split(b",", 2)
        members[groups.number_of({"Sex": sex.decode(), "Age": float(age)})].append(line)
    return b"".join([header, *(line for own in members for line in own[first : first + count])])


def verifiers() -> bytes:
    """Other healthy people of each group."""
    return volunteers(VOLUNTEERS_IN_A_GROUP, _VERIFIERS_IN_A_GROUP)


def patients() -> bytes:
    return b"".join(population().splitlines(keepends=True)[: 1 + _PATIENTS_TODAY])


def _read(name: str) -> bytes:
    return gzip.decompress((files("denshare.demo") / "data" / f"{name}.csv.gz").read_bytes())


FILES = {"hospital.csv": hospital, "volunteers.csv": volunteers, "verification.csv": verifiers, "today.csv": patients}
"""What the tutorial starts from, and the page offers to try."""
