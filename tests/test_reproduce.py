import numpy as np
import pytest
from matplotlib.image import imread

from denshare import reproduce
from denshare.reproduce.experiment import PUBLISHED, TEST_POINTS, SourceSample, Target, compare


@pytest.fixture(scope="module")
def source():
    return SourceSample.drawn()


@pytest.mark.parametrize("target", PUBLISHED, ids=str)
def test_the_source_only_column_matches_the_paper(source, target):
    assert target.error(source.literal(TEST_POINTS)) == pytest.approx(PUBLISHED[target][0], rel=0.02)


def test_the_literal_transfer_beats_the_other_three_and_the_default_beats_the_paper(source):
    target = Target(0.1, 1)
    comparison = compare(source, target)
    *others, transfer = map(target.error, comparison.literal)
    assert transfer < min(others) / 10
    assert target.error(comparison.from_curve) < PUBLISHED[target][-1] / 100


def test_the_literal_core_set_is_raw_records_and_neither_center_is(source):
    assert np.isin(source.literal.points, source.x).all()
    assert not np.isin(source.published_center.points + source.private_center.points, source.x).any()


def test_run_labels_the_tuning_and_saves_both_figures(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(reproduce, "PUBLISHED", [Target(0, 1.1)])  # one row keeps the test short
    reproduce.run(tmp_path / "new")
    printed = capsys.readouterr().out
    assert "tuned on the test set" in printed
    assert "3.13e-06" in printed
    for number in (1, 2):
        assert imread(tmp_path / "new" / f"figure-{number}.png").std() > 0.05
