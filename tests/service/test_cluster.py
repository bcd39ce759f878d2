"""On a real Dask cluster of two worker processes, which listens on the loopback address only."""

import os
import sys

import numpy as np
import pytest
from distributed import Client, LocalCluster

from denshare import Panel
from denshare.density import Warp
from denshare.errors import InvalidInput, Unavailable
from denshare.privacy.people import capped_parts
from denshare.privacy.tallies import Moments
from denshare.service.cluster import cluster_map
from tests.cli.shell import Shell
from tests.parts import checked, exact_tally, histograms, write

ROWS = np.random.default_rng(0).normal(size=(12_000, 2))
PEOPLE = np.arange(12_000) % 1000
HISTOGRAMS = histograms({0: np.linspace(-3, 3, 50), 1: np.zeros(1)}, 2)
MOMENTS = Moments([Warp(), Warp(0, 1)], np.eye(2), np.array([np.eye(2)] * 2), np.zeros(2))


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with (
        pytest.MonkeyPatch.context() as patch,
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # its health routes, which would take a fixed port
            local_directory=tmp_path_factory.mktemp("dask"),
        ) as cluster,
    ):
        patch.setattr("denshare.service.cluster._PATIENCE_SECONDS", 60)
        yield cluster.scheduler_address


@pytest.fixture
def remote(address):
    with cluster_map(address) as map:
        yield map


@pytest.fixture
def folder(tmp_path):
    for number, rows in enumerate(np.split(np.arange(12_000), 4)):
        write(tmp_path / f"part-{number}.parquet", 1000, x=ROWS[rows, 0], y=ROWS[rows, 1], who=PEOPLE[rows])
    return tmp_path


def test_tallies_equal_those_of_one_array(folder, remote):
    parts = checked(folder, columns="xy", map=remote).parts
    for tally in HISTOGRAMS, MOMENTS:
        assert exact_tally(tally, parts, width=2, map=remote) == tally(ROWS).tolist()


def test_people_are_capped_across_workers(folder, remote):
    rows = checked(folder, person="who", map=remote)
    kept = np.concatenate(
        list(remote(lambda part: np.vstack(list(part)), capped_parts(rows.parts, rows.sizes, 2, remote)))
    )
    assert np.bincount(PEOPLE[np.isin(ROWS[:, 0], kept)]).tolist() == [2] * 1000


def test_the_command_fits_on_the_cluster_and_pays_once(folder, address, monkeypatch, capsys):
    shell = Shell.within(folder, monkeypatch, capsys)
    answer = shell.json(
        f"fit 'part-*.parquet' -c x --person who --max-rows-per-person 2 --epsilon 4 --cluster {address}"
    )
    assert answer["privacy"]["noisy_rows"] == pytest.approx(2000, abs=130)
    assert [release["epsilon"] for release in shell.json("budget")["releases"]] == [4]


def test_no_value_reaches_an_error_or_a_log(folder, address, remote):
    write(folder / "part-9.parquet", x=["secret"], y=[1.0], who=[1])
    with pytest.raises(InvalidInput, match=r"^part-9\.parquet: row 1, column 'x' is not a number"):
        checked(folder, map=remote)
    with pytest.raises(Unavailable, match=r"^a worker failed with ValueError$"):
        list(remote(float, ["secret"]))
    with Client(address, set_as_default=False) as client:
        assert "secret" not in str([client.get_worker_logs(), client.get_scheduler_logs(), client.get_events()])


def test_a_worker_that_dies_in_a_pass_changes_nothing_even_in_a_sample(folder, remote, monkeypatch):
    parts, marker = checked(folder, columns="xy").parts, folder / "died"

    class Fatal:
        def __iter__(self):
            for batch in parts[2]:
                yield batch
                if not marker.exists():
                    marker.touch()
                    os._exit(1)

    monkeypatch.setattr("denshare.privacy.curator.secrets.randbits", lambda bits: 5)
    survived = exact_tally(MOMENTS, [*parts[:2], Fatal(), parts[3]], width=2, sampling=0.5, map=remote)
    assert marker.exists()
    assert survived == exact_tally(MOMENTS, parts, width=2, sampling=0.5)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InvalidInput, match=r"denshare\[cluster\]"), cluster_map("unused"):
        pass


def test_a_panel_is_that_of_one_machine(folder, address, monkeypatch, capsys):
    shell = Shell.within(folder, monkeypatch, capsys)
    for output, where in (("here", ""), ("there", f"--cluster {address}")):
        shell.text(f"fit 'part-*' --by y=-5,0,5 -c x {where} -o {output}.json")
    assert Panel.load("here.json").cells == Panel.load("there.json").cells
