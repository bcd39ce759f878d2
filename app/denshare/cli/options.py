"""Options that several commands share, and the flags that a document's fields become."""

import functools
import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass, is_dataclass
from datetime import date
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from typer import Argument, Option

from denshare.formats.document import Document, options_of, typed_fields
from denshare.formats.options import Age, ReadOptions
from denshare.formats.requests import WhichDocument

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
Reading = Annotated[dict[str, Any], ReadOptions]
Which = Annotated[dict[str, Any], WhichDocument]
ModelPath = Annotated[Path | None, Option("--model", "-m", metavar="FILE", help="Ask the model in this file.")]


def output_option(what: str) -> Any:
    return Option("--output", "-o", metavar="FILE", help=what)


@dataclass(frozen=True)
class InFile:
    """What is asked, if it is not a stored model."""

    model: ModelPath = None
    center: Annotated[Path | None, Option(metavar="FILE", help="Ask the center in this file, before any adapting.")] = (
        None
    )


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


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Shows Typer the members of a group of options, and hands the command the group.

    A dataclass is a group. So is `Annotated[dict[str, Any], SomeDocument, *left_out]`: the document's fields become
    flags, and the command gets those that were given, still to be checked.
    """
    own = inspect.signature(command).parameters
    members = {name: list(_members(parameter)) for name, parameter in own.items()}

    @functools.wraps(command)
    def run(**values: Any) -> None:
        command(**{name: _made(own[name].annotation, members[name], values) for name in own})

    flat = [member.replace(kind=member.KEYWORD_ONLY) for group in members.values() for member in group]
    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    run.__annotations__ = {member.name: member.annotation for member in flat}
    return run


def _document_in(annotation: Any) -> type[Document] | None:
    kind = getattr(annotation, "__metadata__", [None])[0]
    return kind if isinstance(kind, type) and issubclass(kind, Document) else None


def _members(parameter: inspect.Parameter) -> Iterator[inspect.Parameter]:
    if isinstance(parameter.annotation, type) and is_dataclass(parameter.annotation):
        yield from inspect.signature(parameter.annotation).parameters.values()
    elif kind := _document_in(parameter.annotation):
        for name, option in options_of(kind).items():
            if name in parameter.annotation.__metadata__[1:]:
                continue
            field, typed = option.field, option.typed
            value: Any = list[str] if typed.read else _plain(field.annotation)
            default = parameter.empty if field.is_required() else None if typed.read else field.default
            flags = typed.flags or ["--" + name.replace("_", "-") + f"/--no-{name}" * (default is True)]
            help = f"{field.description}{' Repeatable.' * bool(typed.read)}"
            shown = (
                Argument(metavar=f"{typed.form}...", help=help)
                if typed.flags == ()
                else Option(*flags, metavar=typed.form or None, help=help)
            )
            yield inspect.Parameter(
                f"{name}_", parameter.KEYWORD_ONLY, default=default, annotation=Annotated[value, shown]
            )
    else:
        yield parameter


def _plain(annotation: Any) -> Any:
    """The type that Typer reads. The document checks the rest."""
    if get_origin(annotation) in (Annotated, Union, UnionType):
        return _plain(get_args(annotation)[0])
    return str if annotation in (Any, date, Age) or get_origin(annotation) is tuple else annotation


def _made(annotation: Any, members: list[inspect.Parameter], values: dict[str, Any]) -> Any:
    if kind := _document_in(annotation):
        given = {member.name[:-1]: values[member.name] for member in members if values[member.name] != member.default}
        return typed_fields(kind, given)
    mine = [values[member.name] for member in members]
    return annotation(*mine) if isinstance(annotation, type) and is_dataclass(annotation) else mine[0]


def url_or_default(url: str | None) -> str:
    from denshare.store.database import default_url

    return url or default_url()
