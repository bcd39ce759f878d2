"""The example laboratory, and the hospital beside it. data/README.md says where their results are from."""

import gzip
from importlib.resources import files

import numpy as np

from denshare.data.groups import By, Groups
from denshare.formats.options import SourceInput
from denshare.intake import observed
from denshare.tables import read_table

BY: By = {"Sex": ["F", "M"], "Age": [12, 20, 50, 80]}
VOLUNTEERS_IN_A_GROUP = 7

_PATIENTS_TODAY, _VERIFIERS_IN_A_GROUP = 100, 22
_PATIENTS_IN_EXPORT = 1500
_ILL_IN = {"GP": 0.1, "Medical": 0.3, "ITU": 0.8}  # the share of each ward's results
_WARDS, _OF_WARDS = list(_ILL_IN), [0.7, 0.25, 0.05]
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


def export() -> bytes:
    """Two months of routine results, a line for each. The people are real. Their illness and all else is made up."""
    rng, rows = np.random.default_rng(0), observed(SourceInput(x=read_table(population()), all_columns=True))
    assert rows.columns is not None
    sexes = [line.partition(b",")[0].decode() for line in population().splitlines()[1:]]
    ages, values, spreads = rows.low[:, 1], rows.low[:, 2:], np.nanstd(np.log(rows.low[:, 2:].clip(0.05)), axis=0)
    steps = [np.diff(np.unique(own[~np.isnan(own)])).min() for own in values.T]
    lines = ["Patient,Born,Sex,Ward,Taken,Test,Result,Unit"]
    for person in range(len(rows) - _PATIENTS_IN_EXPORT, len(rows)):
        first = np.datetime64("2026-03-01") + rng.integers(58)
        born, ward = first - round(365.25 * (ages[person] + rng.uniform(0.02, 0.98))), rng.choice(_WARDS, p=_OF_WARDS)
        is_ill = rng.random(len(steps)) < _ILL_IN[ward]
        moves = is_ill * np.where(rng.random(len(steps)) < 0.7, 1, -1) * rng.gamma(3, 1, len(steps))
        for taken in first + np.arange(1 + rng.binomial(3, _ILL_IN[ward])):
            results = np.round(values[person] * np.exp(spreads * moves * rng.uniform(0.8, 1.2)) / steps) * steps
            lines += [
                f"P{person},{born},{sexes[person]},{ward},{taken},{column.name},{result:.6g},{column.unit}"
                for column, result in zip(rows.columns[2:], results, strict=True)
                if not np.isnan(result)
            ]
    return "\n".join([*lines, ""]).encode()


def patients() -> bytes:
    return b"".join(population().splitlines(keepends=True)[: 1 + _PATIENTS_TODAY])


def _read(name: str) -> bytes:
    return gzip.decompress((files("denshare.demo") / "data" / f"{name}.csv.gz").read_bytes())


FILES = {"hospital.csv": hospital, "volunteers.csv": volunteers, "verification.csv": verifiers, "today.csv": patients}
"""What the tutorial starts from, and the page offers to try."""
