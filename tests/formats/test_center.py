import json

import numpy as np
import pytest

from denshare import Center, InvalidInput
from denshare.density import Box, Density, Part, Warp
from tests.laws import center_of, random_terms

PART = Part((Warp(0.5, 2.0), Warp()), random_terms(np.random.default_rng(0), 2, 2))
BOUNDS = [(0, None), (None, None)]


@pytest.fixture
def document():
    return json.loads(center_of(PART, bounds=BOUNDS).to_json())


def test_survives_json_byte_for_byte(document):
    center = Center.checked(document)
    points = np.random.default_rng(1).uniform(0, 3, (20, 2))
    assert Center.from_json(center.to_json()).to_json() == center.to_json()
    np.testing.assert_allclose(center.density.logpdf(points), Density((PART,), Box.from_ends(BOUNDS)).logpdf(points))


def test_the_id_follows_the_content_and_not_the_name():
    center = center_of(PART)
    assert center.replaced(name="other", version=7).content_hash() == center.id
    assert center_of(PART.moved(1, 1)).id != center.id


def test_a_center_without_transforms_is_a_plain_mixture(document):
    del document["kernel"]["transforms"]
    np.testing.assert_array_equal(Center.checked(document).part.terms.means, document["points"])


def test_only_metadata_may_hold_unknown_fields(document):
    document["metadata"] = {"issuer": "A lab", "contact": "front desk"}
    assert Center.checked(document).metadata.issuer == "A lab"


@pytest.mark.parametrize(
    ("path", "value", "cause"),
    [
        (["format"], 2, "center.format"),
        (["surprise"], 1, "center.surprise"),
        (["kernel", "type"], "laplace", "center.kernel.type"),
        (["kernel", "skew"], 1, "center.kernel.skew"),
        (["kernel", "covariances", 1], [[1, 2], [2, 1]], "term 2 is not symmetric and positive definite"),
        (["kernel", "covariances", 0], [[1, 0.5], [0, 1]], "term 1 is not symmetric and positive definite"),
        (["kernel", "covariances", 0], [[-1, 0], [0, 1]], "term 1 is not symmetric and positive definite"),
        (["kernel", "covariances", 0], [[1e300, 0], [0, 1]], "too small or too large"),
        (["kernel", "covariances", 0], [[1]], "does not have 2 column"),
        (["kernel", "transforms"], [None], "one per column"),
        (["points", 0, 0], float("nan"), "center.points"),
        (["weights"], [0.5, 0.6], "sum to 1"),
        (["weights"], [1.5, -0.5], "center.weights"),
        (["weights"], [1], "one entry per term"),
        (["bounds", 0], [3, 1], "below the high one"),
        (["columns"], ["age", "AGE"], "same name"),
    ],
)
def test_a_malformed_center_is_refused_with_its_cause(document, path, value, cause):
    parent = document
    for step in path[:-1]:
        parent = parent[step]
    parent[path[-1]] = value
    with pytest.raises(InvalidInput, match=cause):
        Center.from_json(json.dumps(document))


def test_text_that_is_not_json_is_refused():
    with pytest.raises(InvalidInput, match="not a JSON document"):
        Center.from_json(b"<html>")
