"""Options that several commands share. A dataclass here is a group of them, which `grouped` gives to a command."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from denshare.limits import MAX_VERSION

DatabaseUrl = Annotated[
    str | None,
    Option(
        "--database",
        envvar="DENSHARE_DATABASE",
        metavar="URL",
        help="sqlite:///FILE or postgresql://USER@HOST/NAME; by default a file in your data folder.",
    ),
]
AsJson = Annotated[bool, Option("--json", help="Print one JSON document, for programs.")]
Version = Annotated[int | None, Option(min=1, max=MAX_VERSION, metavar="N", help="By default the newest.")]


def output_option(what: str) -> Any:
    return Option("--output", "-o", metavar="FILE", help=what)


def per_column_option(value: str, what: str) -> Any:
    return Option(metavar=f"[COLUMN=]{value}", help=f"{what} Repeatable.")


@dataclass(frozen=True)
class Where:
    url: Annotated[
        str | None,
        Option("--url", envvar="DENSHARE_URL", metavar="URL", help="Use this service instead of the database."),
    ] = None
    key: Annotated[
        str | None, Option("--key", envvar="DENSHARE_KEY", metavar="KEY", help="Its key, or @FILE to read it from.")
    ] = None
    database: DatabaseUrl = None


@dataclass(frozen=True)
class Reading:
    sheet: Annotated[str | None, Option(metavar="NAME", help="The workbook's sheet.")] = None
    decimal: Annotated[Literal[".", ","] | None, Option(help="The decimal mark, if the file leaves it in doubt.")] = (
        None
    )


@dataclass(frozen=True)
class Paper:
    method: Annotated[Literal["auto", "paper"] | None, Option(help="paper runs the method as published.")] = None
    bandwidth: Annotated[float | None, Option(help="The paper's h.")] = None
    lambda_: Annotated[float | None, Option("--lambda", help="The paper's lambda.")] = None
    nu: Annotated[float | None, Option(help="The paper's nu.")] = None


@dataclass(frozen=True)
class Topic:
    column: Annotated[
        list[str] | None, Option("--column", "-c", metavar="NAME", help="Ask about this column alone. Repeatable.")
    ] = None
    given: Annotated[
        list[str] | None, Option(metavar="COLUMN:VALUE", help="Hold this column at a value. Repeatable.")
    ] = None
    model: Annotated[Path | None, Option("--model", "-m", metavar="FILE", help="Ask the model in this file.")] = None
    name: Annotated[str | None, Option(help="Or ask this stored model. By default the one named default.")] = None
    version: Version = None


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Shows Typer the fields of each dataclass parameter as options, and hands the command the dataclass."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {name: own[name].annotation for name in own if is_dataclass(own[name].annotation)}
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @functools.wraps(command)
    def run(**options: Any) -> None:
        made = {name: group(*map(options.pop, members[name])) for name, group in groups.items()}
        command(**options, **made)

    flat = [option for name in own for option in members.get(name, {name: own[name]}).values()]
    signature = inspect.Signature([option.replace(kind=option.KEYWORD_ONLY) for option in flat])
    run.__signature__ = signature  # type: ignore[attr-defined]
    run.__annotations__ = {option.name: option.annotation for option in flat}
    return run


def url_or_default(url: str | None) -> str:
    from denshare.store.database import default_url

    return url or default_url()
