"""Drafts, their release, and signatures."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from datetime import date, timedelta
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

import denshare
from denshare.demo.processes import running
from denshare.errors import Conflict, Forbidden, InvalidInput, NotFound, Unauthenticated
from denshare.service.access import LOCAL, AccessService
from denshare.service.local import Local
from denshare.store import keyring, signers
from denshare.store.database import Database, url_of
from tests.cli.shell import Shell

ROWS = pd.DataFrame({"level": np.random.default_rng(0).normal(50, 5, 3000), "ward": ["dialysis", "other"] * 1500})
OWN = [48.0, 51, 55, 47, 52]


@pytest.fixture(scope="module")
def hospital(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hospital")
    with Database(url_of(folder / "both.db")) as database, running("both", folder) as service, ExitStack() as held:
        access = AccessService(database)

        def client(*scopes):
            return held.enter_context(denshare.Client(service.url, access.create_key(scopes)[0]))

        admin = client("admin")
        admin.set_limit(100, "patients", approval=True)
        yield SimpleNamespace(
            client=client, admin=admin, folder=folder, database=database, http=service.http, access=access
        )


def test_a_draft_reaches_no_partner_until_another_key_releases_it(hospital):
    analyst, officer = hospital.client("fit", "release"), hospital.client("release")
    partner = hospital.client("export", "adapt")
    fit = analyst.fit(ROWS, name="shared", dataset="patients", where={"ward": {"!=": "dialysis"}}, idempotency_key="a")
    assert fit.draft
    assert (
        analyst.fit(ROWS, name="shared", dataset="patients", where={"ward": {"!=": "x"}}, idempotency_key="a").id
        == fit.id
    )
    assert "shared" not in [own.name for own in partner.centers()]
    key = {"Authorization": f"Bearer {hospital.access.create_key(['export'])[0]}"}
    for view in ("center", "overview", "table", "curves"):
        query = {"name": "shared"} | ({"column": "level"} if view == "curves" else {})
        assert hospital.http.get(f"/source/{view}", params=query, headers=key).status_code == 404
    assert "shared" not in hospital.http.get("/source/versions", headers=key).text
    with pytest.raises(NotFound):
        partner.adapt(OWN, source_name="shared")
    for client in (analyst, partner):
        with pytest.raises(Forbidden):
            client.release(name="shared", version=1)

    [record] = [own for own in officer.drafts() if own.name == "shared"]
    draft = officer.draft("shared", 1)
    assert (record.filters, record.privacy.unit, record.id) == (["ward != …"], "row", draft.id)
    assert "ward != …" in officer.disclosure("shared", 1)
    assert officer.release(name="shared", version=1).state == "released"
    center = partner.center("shared")
    assert center.replaced(metadata=center.metadata.replaced(signature=None)) == draft
    event = next(own for own in hospital.client("audit").audit() if own.action == "release")
    assert (event.details["id"], event.details["filters"]) == (fit.id, ["ward != …"])
    assert not any(b"dialysis" in file.read_bytes() for file in hospital.folder.iterdir())
    assert analyst.fit(ROWS[["level"]], name="shared").draft, "another dataset is no way around it"


def test_a_declined_draft_is_gone_and_stays_paid_for(hospital):
    officer, before = hospital.client("release"), hospital.admin.budget("patients").spent_epsilon
    hospital.admin.fit(ROWS[["level"]], name="declined", dataset="patients")
    assert officer.release(name="declined", version=1, decline=True, reason="<b>No</b>").state == "declined"
    assert hospital.admin.budget("patients").spent_epsilon > before
    assert "&lt;b&gt;No" in officer.disclosure("declined", 1)
    for step in (officer.draft, officer.disclosure, lambda name, version: officer.release(name=name, version=version)):
        with pytest.raises(NotFound):
            step("declined", 2)
    with pytest.raises(Conflict, match="declined"):
        officer.release(name="declined", version=1)


def test_a_release_a_deletion_and_a_fetch_at_once_leave_one_consistent_state(url):
    with Database(url) as database, ThreadPoolExecutor(4) as pool:
        local = Local(database, url)
        local.set_limit(100, approval=True)

        def tried(step):
            with suppress(NotFound, Conflict):
                return step()
            return None

        for turn in range(6):
            version = local.fit(ROWS[["level"]]).version
            steps = {
                "release": lambda version=version: local.release(version=version),
                "again": lambda version=version: local.release(version=version),
                "fetch": lambda: local.center("default", None),
                "delete": lambda: local.source.withdraw(LOCAL, "default"),
            }
            order = np.roll(list(steps), turn).tolist()
            done = dict(zip(order, pool.map(tried, map(steps.get, order)), strict=True))
            releases = [own for own in (done["release"], done["again"]) if own]
            assert (done["delete"].versions, local.centers(), local.drafts()) == ([version], [], [])
            assert len(releases) == (
                local.source.releases.record(SimpleNamespace(name="default", version=version))[0].state == "released"
            )
            assert not done["fetch"] or (releases and done["fetch"].metadata.signature)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda own: own["metadata"].update(issuer="Another hospital", signature=None), "its id"),
        (lambda own: own["points"][0].__setitem__(0, 1.0), "its id"),
        (lambda own: own.update(version=7), "its signature"),
        (lambda own: own["metadata"].update(nonnegative=[False]), "its signature"),
    ],
)
def test_an_edited_center_is_refused(hospital, edit, cause):
    hospital.admin.fit(ROWS[["level"]], name="open", metadata={"issuer": "A hospital"})
    document = json.loads(hospital.admin.center("open").to_json())
    edit(document)
    with pytest.raises(InvalidInput, match=cause):
        denshare.adapt(document, OWN)


def test_a_signature_can_be_checked_as_the_docs_say_and_its_secret_stays_in_the_database(hospital):
    hospital.admin.fit(ROWS[["level"]], name="open")
    center = hospital.admin.center("open")
    document = center.model_dump(mode="json", exclude_none=True)
    key, value = map(bytes.fromhex, document["metadata"].pop("signature").values())
    Ed25519PublicKey.from_public_bytes(key).verify(value, json.dumps(document, sort_keys=True).encode())
    with hospital.database.writing() as connection:
        secret = signers.secret(connection).hex()
    assert secret not in center.to_json() + repr(hospital.admin.audit()) + (hospital.folder / "both.log").read_text()


def test_a_target_takes_only_the_signers_that_it_trusts(tmp_path, monkeypatch, capsys):
    shell = Shell.within(tmp_path, monkeypatch, capsys)
    ROWS[["level"]].to_csv("rows.csv", index=False)
    ROWS[["level"]][:20].to_csv("own.csv", index=False)
    shell.text("budget --approval")
    shell.text("fit rows.csv -o old.json")
    assert "default" in shell.text("drafts")
    shell.text("disclosure --version 1 --draft unsigned.json")
    shell.text("release --version 1")
    shell.text("export -o old.json")
    old, new = shell.text("signer").strip(), shell.text("signer --rotate").strip()
    assert "rotate_signer" in shell.text("audit")
    shell.text(f"adapt old.json own.csv --trust {new} --trust {old}")
    assert "not a key that you trust" in shell.failure(f"adapt old.json own.csv --trust {new}")
    assert "not signed" in shell.failure(f"adapt unsigned.json own.csv --trust {old}")

    signed, unsigned = map(denshare.Center.load, ("old.json", "unsigned.json"))
    assert "Nobody" in denshare.html_report(denshare.adapt(unsigned, OWN))
    with running("target", tmp_path, f"--trust=Valley={old}") as target, denshare.Client(target.url) as client:
        client.adapt(OWN, center=signed)
        assert f"Valley, with the trusted key {old}" in client.report()
        with pytest.raises(InvalidInput, match="not signed"):
            client.adapt(OWN, center=unsigned)


def test_a_key_stops_on_the_day_that_it_expires(hospital, monkeypatch):
    secret, key = hospital.access.create_key(["audit"], expires=date.today() + timedelta(2))
    assert hospital.access.holder(secret).may("audit")
    monkeypatch.setattr(keyring, "now", lambda: key.expires_at)
    with pytest.raises(Unauthenticated):
        hospital.access.holder(secret)
    with pytest.raises(InvalidInput, match="still to come"):
        hospital.access.create_key(["audit"], expires=date(2020, 1, 1))
