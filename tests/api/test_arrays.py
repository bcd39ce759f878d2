"""A body that is parsed in batches reads as the standard library reads it whole."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from denshare.api import arrays
from denshare.api.bodies import from_json
from denshare.errors import InvalidInput
from denshare.formats.requests import FitRequest

NUMBERS = st.integers(-99, 99) | st.floats(-1e9, 1e9)
AWKWARD = st.text('x"\\[]{},: é', min_size=1, max_size=6)
BODIES = st.fixed_dictionaries(
    {"x": st.lists(NUMBERS, max_size=30) | st.lists(st.tuples(NUMBERS, NUMBERS), max_size=30)},
    optional={"name": AWKWARD, "person": st.lists(AWKWARD | st.integers(0, 99), max_size=30)},
)


@pytest.fixture(autouse=True, scope="module")
def _small_batches():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(arrays, "_BATCH_BYTES", 100)
        yield


@settings(max_examples=200, deadline=None, database=None, derandomize=True)
@given(BODIES, st.sampled_from([None, 1]), st.integers(0, 300), st.sampled_from(["", "", ",", "]", "[", '"', " "]))
def test_a_body_and_its_damaged_twin_are_read_as_json_reads_them(fields, indent, place, damage):
    text = json.dumps(fields, indent=indent, sort_keys=True)
    damaged = text[:place] + damage + text[place:]
    try:
        request = from_json(FitRequest, damaged.encode())
    except InvalidInput:
        assert damaged != text
        return
    expected = json.loads(damaged)
    assert (request.x.tolist(), request.name) == (expected["x"], expected.get("name", "default"))
    if "person" in expected:
        assert request.person.to_pylist() == list(map(str, expected["person"]))


@pytest.mark.parametrize(
    ("last", "cause"),
    [
        ("[true, 1]", "row 501, column 1 is not a number"),
        ("[1]", "ragged; row 501"),
        ("[1, [2]]", "give a list of numbers, or a list of rows"),
        ("", "Invalid JSON"),
    ],
)
def test_a_fault_is_numbered_across_batches(last, cause):
    with pytest.raises(InvalidInput, match=cause):
        from_json(FitRequest, f'{{"x": [{"[1, 2], " * 500}{last}]}}'.encode())
