import numpy as np
import pytest

from denshare.errors import InvalidInput
from denshare.privacy.people import as_people, capped


@pytest.mark.parametrize("most", [1, 3, 1000])
def test_each_person_keeps_as_many_of_their_own_rows_as_allowed(most):
    people = np.random.default_rng(0).zipf(1.5, 2000) % 97
    kept = capped(np.arange(2000.0)[:, None], people, most)[:, 0].astype(int)
    assert len(set(kept)) == len(kept)
    assert np.bincount(people[kept]).tolist() == np.minimum(np.bincount(people), most).tolist()


def test_a_persons_rows_are_equally_likely_to_be_kept():
    visits = np.tile(np.arange(4.0), 8000)[:, None]
    kept = capped(visits, np.repeat(np.arange(8000), 4), 1)
    np.testing.assert_allclose(np.bincount(kept[:, 0].astype(int)), 2000, atol=270)


@pytest.mark.parametrize(
    "ids", [["a", "b", "a"], [7, 8, "7"], np.array([5, -1, 5]), np.array(["a", "b", "a"]), [2**63, 2**63 + 1, 2**63]]
)
def test_rows_share_a_number_when_they_share_an_id(ids):
    first, second, third = as_people(ids, 3)
    assert first == third != second


@pytest.mark.parametrize("bad", [None, 1.5, float("nan"), "", True])
def test_an_unusable_id_is_named_by_its_row(bad):
    with pytest.raises(InvalidInput, match="person: row 2"):
        as_people(["a", bad, "c"], 3)


@pytest.mark.parametrize("ids", [["a"], "abc", [[1], [2], [3]]])
def test_there_must_be_one_id_a_row(ids):
    with pytest.raises(InvalidInput, match="one id for each row"):
        as_people(ids, 3)
