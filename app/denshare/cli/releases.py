"""The commands of whoever decides what leaves a source, and of whoever reviews that."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Option, Typer

from denshare import saving
from denshare.cli.options import AsJson, DatabaseUrl, Where, grouped, output_option, url_or_default
from denshare.cli.terminal import answer, remark
from denshare.formats.requests import ReleaseRequest, WhichDraft
from denshare.limits import MAX_PAGE
from denshare.present.digits import table

app = Typer()


@app.command()
@grouped
def drafts(where: Where, as_json: AsJson = False) -> None:
    """List the fits that await their release."""
    from denshare.cli import backends
    from denshare.formats.disclosure import Drafts

    with backends.opened(where) as backend:
        found = backend.drafts()
    rows = [
        (own.name, str(own.version), own.dataset, own.fitted.actor, ", ".join(own.filters), ", ".join(own.columns))
        for own in found
    ]
    lines = (
        table([("NAME", "VERSION", "DATASET", "BY", "FILTERS", "COLUMNS"), *rows]) if rows else ["There is no draft."]
    )
    answer(Drafts(drafts=found), lines, as_json)


@app.command()
@grouped
def disclosure(
    *,
    output: Annotated[Path, output_option("The record, as HTML.")] = Path("disclosure.html"),
    draft: Annotated[Path | None, Option(metavar="FILE", help="Also save the draft's own document.")] = None,
    which: Annotated[dict[str, Any], WhichDraft],
    where: Where,
) -> None:
    """Save the record of what a fit discloses."""
    from denshare.cli import backends

    asked = WhichDraft.checked(which)
    with backends.opened(where, output) as backend:
        saving.save(output, backend.disclosure(asked.name, asked.version).encode())
        if draft:
            backend.draft(asked.name, asked.version).save(draft)
    remark(f"Saved {output}.")


@app.command()
@grouped
def release(*, options: Annotated[dict[str, Any], ReleaseRequest], where: Where, as_json: AsJson = False) -> None:
    """Sign and publish a draft that another key fitted, or decline it."""
    from denshare.cli import backends

    with backends.opened(where) as backend:
        record = backend.release(**options)
    answer(record, [f"Center {record.name}, version {record.version}, is {record.state}."], as_json)


@app.command()
def signer(
    rotate: Annotated[
        bool, Option("--rotate", help="First replace it. Earlier releases keep their signatures.")
    ] = False,
    database: DatabaseUrl = None,
) -> None:
    """Print the public key with which this source signs, for partners to trust."""
    from denshare.service.releases import ReleaseService
    from denshare.store.database import Database

    with Database(url_or_default(database)) as opened:
        print(ReleaseService(opened).signer(rotate=rotate))


@app.command()
@grouped
def audit(
    *,
    limit: Annotated[int, Option(min=1, max=MAX_PAGE, help="How many events.")] = 50,
    before: Annotated[
        int | None, Option(min=1, max=2**53, metavar="ID", help="Start after this event, going back.")
    ] = None,
    where: Where,
    as_json: AsJson = False,
) -> None:
    """Show who did what and when, the newest first."""
    from denshare.cli import backends
    from denshare.formats.records import Audit

    with backends.opened(where) as backend:
        events = backend.audit(limit, before)
    rows = [
        (str(own.id), f"{own.at:%Y-%m-%d %H:%M}", own.actor_label or own.actor, own.action, json.dumps(own.details))
        for own in events
    ]
    answer(Audit(events=events), table([("ID", "WHEN (UTC)", "WHO", "WHAT", ""), *rows]), as_json)
