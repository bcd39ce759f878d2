"""`denshare keys`: run where the database can be opened. No route makes a key, so no key can make another."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from denshare.cli.options import DatabaseUrl, url_or_default
from denshare.cli.terminal import show
from denshare.present.digits import table

if TYPE_CHECKING:
    from denshare.service.access import AccessService

app = typer.Typer(help="Create, list and revoke keys. Once one exists, the service needs a key for every call.")


@app.command()
def create(
    scope: Annotated[
        list[str], Option(help="export, fit, release, query, adapt, approve, audit or admin. Repeatable.")
    ],
    center: Annotated[
        list[str] | None, Option(metavar="NAME", help="Let an export key read only this center. Repeatable.")
    ] = None,
    label: Annotated[str | None, Option(help="Who holds it, for the list and the audit log.")] = None,
    expires: Annotated[datetime | None, Option(formats=["%Y-%m-%d"], help="The first day, in UTC, without it.")] = None,
    database: DatabaseUrl = None,
) -> None:
    """Print a new key. Only its hash is stored, so it cannot be shown again."""
    with _access(database) as access:
        secret, key = access.create_key(scope, label, center or [], expires)
    print(secret)
    print(f"Its id is {key.id}. Send it as `Authorization: Bearer KEY`.", file=sys.stderr)


@app.command("list")
def list_keys(database: DatabaseUrl = None) -> None:
    """Show every key's id, scopes and state."""
    with _access(database) as access:
        lines = [("ID", "SCOPES", "CENTERS", "CREATED", "REVOKED", "EXPIRES", "LABEL")] + [
            (
                key.id,
                ",".join(key.scopes),
                ",".join(key.centers) or "-",
                f"{key.created_at:%Y-%m-%d}",
                f"{key.revoked_at:%Y-%m-%d}" if key.revoked_at else "-",
                f"{key.expires_at:%Y-%m-%d}" if key.expires_at else "-",
                key.label,
            )
            for key in access.list_keys()
        ]
    show(table(lines))


@app.command()
def revoke(key_id: Annotated[str, Argument(metavar="ID")], database: DatabaseUrl = None) -> None:
    """Refuse a key from now on, on every replica within a second."""
    with _access(database) as access:
        access.revoke_key(key_id)


@contextmanager
def _access(url: str | None) -> Iterator["AccessService"]:
    from denshare.service.access import AccessService
    from denshare.store.database import Database

    with Database(url_or_default(url)) as database:
        yield AccessService(database)
