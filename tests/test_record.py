"""Verification and the report, through the command line, HTTP, the client and a browser."""

import html
import re
from pathlib import Path

import numpy as np
import pytest

import denshare
from tests.cli.shell import Shell
from tests.panels.laws import BY, results

HOSTILE = '<img src="http://example.invalid/x">&'


@pytest.fixture(scope="module")
def panel():
    rows = results(18_000, 0).iloc[:, :4].rename(columns={"skewed": HOSTILE})
    return denshare.fit_source(rows, by=BY, metadata={"issuer": HOSTILE, "units": {"normal": "mg/dL"}})


def volunteers(count, seed):
    return results(count, seed).iloc[:, :4].rename(columns={"skewed": HOSTILE})


def text_of(report):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", report.partition("</style>")[2])).split())


def test_a_record_holds_everything_and_is_the_same_from_every_front_end(service, panel, tmp_path, monkeypatch, capsys):
    shell, url = Shell.within(tmp_path, monkeypatch, capsys), f"--url {service.url} --name record"
    own = volunteers(42, 1)
    own.loc[4, "normal"], own.loc[9, ["normal", HOSTILE]] = 1234, np.nan
    own.to_csv("own.csv", index=False)
    volunteers(120, 2).to_csv("new.csv", index=False)
    panel.save("panel.json")
    shell.text(f"adapt panel.json own.csv {url}")
    with denshare.Client(service.url) as client:
        assert "have not been verified" in client.report("record")
        assert "Intervals tested: 12" in shell.text(f"verify new.csv {url}")
        query = {"name": "record", "limits": ["normal,sex:F=20:200"]}
        inserted = service.http.post("/target/verify", params=query, content=Path("new.csv").read_bytes())
        assert (inserted.status_code, inserted.json()["fits"][0]["verdict"]) == (201, "too_wide")
        assert [len(done.results) for done in client.verifications("record")] == [12, 1]
        shell.text(f"report {url}")
        report = client.report("record")
    assert report == Path("report.html").read_text() == service.http.get("/report?name=record").text

    said = text_of(report)
    [line, *_] = denshare.adapt(panel, volunteers(42, 1)).intervals()
    parts = [panel.id, f"Issuer {HOSTILE}", "epsilon 1", "normal mg/dL", "F, age 10 to <30: 7", "Row 6, normal = 1234"]
    parts += [
        "row 11 (1 in all)",
        "other limits",
        "the limits are too wide",
        "Instrument",
        "Approved by",
        "denshare 0.",
    ]
    assert [part for part in parts if part not in said] == []
    assert float(re.search(r"F, age 10 to <30 \d+ (\S+) to", said)[1]) == pytest.approx(line.lower.estimate, abs=3)
    assert report.count("<svg") == 2
    assert "<img" not in report


def test_a_service_remembers_the_round_and_forgets_it_with_the_model(service):
    rng = np.random.default_rng(0)
    center = denshare.fit_source(rng.normal(size=9000))
    with denshare.Client(service.url) as client:
        client.adapt(rng.normal(size=99), center=center, name="rounds")
        rounds = [client.verify(np.r_[rng.uniform(-1, 1, 17), 5, 6, 7], name="rounds").results[0] for _ in range(2)]
        assert [(own.round, own.verdict) for own in rounds] == [(1, "repeat"), (2, "rejected")]
        assert "1 rejected" in text_of(client.report("rounds"))[:300]
        client.adapt(rng.normal(size=99), center=center, name="rounds")
        assert [len(client.verifications("rounds", version)) for version in (1, 2)] == [2, 0]
        client.delete_model("rounds", 1)
        with pytest.raises(denshare.NotFound):
            client.report("rounds", 1)


@pytest.mark.parametrize(
    ("x", "y"),
    [
        (np.r_[np.zeros(20), np.arange(1.0, 11)], None),
        ([0, 1, 2, 3], [0.4, 0.24, 0.05, 0.004]),
        (["<1"] * 9 + [1, 2, 3] * 5, None),
    ],
)
def test_any_model_has_a_report(x, y):
    center = denshare.fit_source(np.maximum(np.random.default_rng(0).normal(size=9000), 0))
    report = denshare.html_report(denshare.adapt(center, x, y))
    assert center.id in report
    assert not re.search(r"\bnan\b|\binf\b|None\b(?! has)", report)
