from functools import cache

import numpy as np
import pytest
from matplotlib.image import imread

from denshare import reproduce
from denshare.reproduce.experiment import PUBLISHED, TEST_POINTS, SourceData, Target, compare
from tests.privacy.seeded import seeded_noise

TARGET = Target(0.1, 1)
compared = cache(compare)  # the tuning is slow, so two tests share it


@pytest.fixture(scope="module")
def source():
    source = SourceData.drawn()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("denshare.privacy.curator.add_discrete_gaussian", seeded_noise(0))
        assert source.private_center.privacy.epsilon == 1
    return source


@pytest.mark.parametrize("target", PUBLISHED, ids=str)
def test_the_source_only_column_matches_the_paper(source, target):
    assert target.error(source.literal(TEST_POINTS)) == pytest.approx(PUBLISHED[target][0], rel=0.02)


def test_the_literal_transfer_beats_the_other_three_and_the_default_beats_the_paper(source):
    comparison = compared(source, TARGET)
    *others, transfer = map(TARGET.error, comparison.literal)
    assert transfer < min(others) / 10
    assert TARGET.error(comparison.from_curve) < PUBLISHED[TARGET][-1] / 100


def test_the_literal_core_set_is_raw_records_and_neither_center_is(source):
    assert np.isin(source.literal.points, source.x).all()
    assert not np.isin(source.published_center.points + source.private_center.points, source.x).any()


def test_run_labels_the_tuning_and_saves_both_figures(source, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(reproduce, "PUBLISHED", [TARGET])
    monkeypatch.setattr(reproduce, "compare", compared)
    monkeypatch.setattr(SourceData, "drawn", lambda: source)
    reproduce.run(tmp_path / "new")
    printed = capsys.readouterr().out
    assert "tuned on the test set" in printed
    assert "3.76e-07" in printed
    for number in (1, 2):
        assert imread(tmp_path / "new" / f"figure-{number}.png").std() > 0.05
