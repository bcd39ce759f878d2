import sys
from pathlib import Path

import numpy as np
import pytest

from denshare import Center
from tests.parts import write

LEVELS = np.random.default_rng(0).normal(50, 5, (3, 4000))


@pytest.fixture(autouse=True)
def _parts(shell):
    for number, levels in enumerate(LEVELS):
        write(f"part-{number}.parquet", 1000, level=[None, *levels], ward=["a"] * 4001)


@pytest.mark.parametrize(
    ("files", "held_bytes"), [("'part-*'", 0), ("part-0.parquet part-1.parquet part-2.parquet ./part-0.parquet", 10**6)]
)
def test_many_files_make_one_center_for_one_charge(shell, monkeypatch, files, held_bytes):
    monkeypatch.setattr("denshare.cli.fitting._HELD_BYTES", held_bytes)
    answer = shell.json(f"fit {files} -o center.json")
    assert (answer["columns"], answer["skipped_rows"]) == (["level"], 3)
    assert answer["privacy"]["noisy_rows"] == pytest.approx(12_000, abs=250)
    assert Center.load("center.json").density.cdf(np.array([45.0, 55.0])) == pytest.approx([0.16, 0.84], abs=0.03)
    assert len(shell.json("budget")["releases"]) == 1


def test_one_file_past_the_limit_is_streamed_under_a_bar(shell, monkeypatch):
    monkeypatch.setattr("denshare.tables.sizes.MAX_FILE_ROWS", 1000)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    status, _, err = shell.run("fit part-0.parquet")
    assert status == 0
    assert "Fitting 4,000 rows, pass" in err
    assert "100%" in err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("'*.parquet'", "z.parquet: row 1, column 'level': infinite"),
        ("'nothing-*'", "no file matches nothing-*"),
        ("part-0.parquet absent.parquet", "absent.parquet: No such file"),
        ("part-0.parquet .", ". is not a plain file"),
        ("'part-*' -c height", "no column is named 'height'"),
        ("'part-*' -o part-1.parquet", "would overwrite"),
        ("'part-*' --y level", "drop --y"),
        ("'part-*' --max-rows-per-person 2", "needs --person"),
    ],
)
def test_malformed_input_costs_nothing(shell, line, message):
    write("z.parquet", level=[np.inf], ward=["a"])
    status, _, err = shell.run(f"fit {line}")
    assert (status, message in err) == (1, True), err
    assert shell.json("budget")["releases"] == []


def test_a_service_takes_only_what_fits_a_request(shell, monkeypatch, service, name):
    Path("more.csv").write_text("ward,level\nb,50.5\nb,49.5\n")
    line = f"fit 'part-*' more.csv --url {service.url} --name {name} --dataset {name}"
    assert shell.json(line)["privacy"]["noisy_rows"] == pytest.approx(12_002, abs=250)
    assert "drop --url" in shell.failure(f"{line} --cluster {service.url}")
    monkeypatch.setattr("denshare.cli.fitting.MAX_FIT_BYTES", 150_000)
    assert "12,002 rows are too many to send to a service; drop --url" in shell.run(line)[2]
