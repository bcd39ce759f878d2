"""Options that several commands share."""

from typing import Annotated

from typer import Option

DatabaseUrl = Annotated[
    str | None,
    Option(
        "--database",
        envvar="DENSHARE_DATABASE",
        metavar="URL",
        help="sqlite:///FILE or postgresql://USER@HOST/NAME; by default a file in your data folder.",
    ),
]


def url_or_default(url: str | None) -> str:
    from denshare.store.database import default_url

    return url or default_url()
