"""What users stored must open in every later version. Each folder holds one format's files, which never change."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import denshare
from denshare.demo.processes import running
from denshare.service.local import Local
from denshare.store.database import Database, url_of

FORMATS = pytest.mark.parametrize("folder", [Path(__file__).parent / name for name in "12"], ids=lambda path: path.name)
POINTS = np.array([[0, 330.0], [45, 300]])


def recorded(folder):
    return json.loads((folder / "answers.json").read_text())


def assert_holds(found, expected):
    """A later version may say more, but nothing else."""
    if isinstance(expected, dict):
        for field, value in expected.items():
            assert_holds(found[field], value)
    elif isinstance(expected, list):
        for each, value in zip(found, expected, strict=True):
            assert_holds(each, value)
    else:
        assert found == (pytest.approx(expected) if isinstance(expected, float) else expected)


@FORMATS
def test_a_centers_file_opens_and_adapts(folder):
    center = denshare.Center.load(folder / "center.json")
    assert center.content_hash() == center.id
    assert_holds(center.density.pdf(POINTS).tolist(), recorded(folder)["center_density"])
    assert denshare.adapt(center, POINTS).report.center_id == center.id


@FORMATS
def test_a_models_file_opens_with_its_density(folder):
    expected = recorded(folder)["routes"]["/density?name=trips&x=0,330&x=45,300"]["density"]
    assert_holds(denshare.Model.load(folder / "model.json").pdf(POINTS).tolist(), expected)


@FORMATS
def test_a_database_opens_whole_and_takes_new_work(folder, tmp_path):
    answers = recorded(folder)
    shutil.copy(folder / "store.db", tmp_path / "both.db")
    with running("both", tmp_path) as service:
        http = service.http
        assert http.get("/source/centers").status_code == 401
        http.headers["Authorization"] = f"Bearer {answers['admin_key']}"
        for path, expected in answers["routes"].items():
            assert_holds(http.get(path).json(), expected)
        assert http.get("/source/center?name=trips").json() == json.loads((folder / "center.json").read_text())
        observed = http.post("/target/observe", json={"name": "trips", "x": POINTS.tolist()})
        assert observed.json()["observed_rows"] == 32
        assert http.post("/target/verify", json={"name": "trips", "x": POINTS.tolist()}).status_code == 201
        report = http.get("/report?name=trips").text
        assert "trips, version 1" in report
        assert "2 with too few results" in report
        adapted = http.post("/target/adapt", json={"name": "trips", "source_name": "trips", "x": POINTS.tolist()})
        assert adapted.json()["version"] == 2


@pytest.mark.parametrize("name", ["2", "3"])
def test_a_panel_and_its_model_open_with_their_limits(name):
    folder = Path(__file__).parent / name
    panel, model = denshare.Panel.load(folder / "panel.json"), denshare.PanelModel.load(folder / "panel_model.json")
    assert panel.content_hash() == panel.id
    for label, own in (("panel_intervals", panel), ("model_intervals", model)):
        assert_holds([line.model_dump(mode="json") for line in own.intervals()], recorded(folder)[label])


def test_a_verification_that_awaits_its_second_round_opens_with_its_routine_center(tmp_path):
    file = Path(shutil.copy(Path(__file__).parent / "2" / "verified.db", tmp_path))
    first_round = [138, 141, 139, 143, 140, 137, 142, 144, 136, 140, 141, 139, 138, 142, 143, 137, 140, 160, 161, 162]
    with Database(url := url_of(file)) as database:
        service = Local(database, url)
        assert service.center("default", None).metadata.routine[0].distinct
        assert "1 to be repeated" in service.report("default", None)
        [result] = service.verify(first_round).results
    assert (result.round, result.rows) == (2, 0)
