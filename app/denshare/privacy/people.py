"""People with several rows: bounding how many of each one's are tallied."""

from typing import Any

import numpy as np

from denshare.density import Floats, Indices
from denshare.errors import InvalidInput


def as_people(person: Any, count: int) -> Indices:
    """Numbers the ids of `count` rows, so that rows share a number if they share an id. 7 and "7" are one id."""
    # Without a type of its own, numpy would convert each id by what the others are.
    ids = np.asarray(person, dtype=None if hasattr(person, "dtype") else object)
    if ids.shape != (count,):
        raise InvalidInput("person must hold exactly one id for each row of x")
    if ids.dtype.kind in "iu":
        return np.unique(ids, return_inverse=True)[1]
    numbers: dict[str, int] = {}
    people = np.empty(count, dtype=np.intp)
    for row, label in enumerate(ids.tolist()):
        if isinstance(label, bool) or not isinstance(label, str | int | np.integer) or label == "":
            raise InvalidInput(f"person: row {row + 1} has no usable id; give a string or an integer")
        people[row] = numbers.setdefault(str(label), len(numbers))
    return people


def capped(rows: Floats, people: Indices, most: int) -> Floats:
    """At most `most` of each person's rows, chosen evenly at random, whatever rows other people have."""
    shuffled = np.random.default_rng().permutation(len(rows))
    by_person = shuffled[np.argsort(people[shuffled], kind="stable")]
    owners = people[by_person]
    ranks = np.arange(len(rows)) - owners.searchsorted(owners)
    return rows[by_person[ranks < most]]
