"""All that reaches the terminal. Names come from files and services, so none may pass as a control code."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pydantic import BaseModel


def answer(document: "BaseModel", lines: Iterable[str], as_json: bool, **more: Any) -> None:
    """A command's result: `lines` for people, or else the `document` with `more` fields."""
    if as_json:
        show_json(document, **more)
    else:
        show(lines)


def show(lines: Iterable[str]) -> None:
    for line in lines:
        print(_harmless(line))


def show_json(document: "BaseModel", **more: Any) -> None:
    print(json.dumps({**document.model_dump(mode="json"), **more}))


def remark(line: str) -> None:
    """Goes to standard error, which keeps it out of whatever reads the answer."""
    sys.stdout.flush()
    print(_harmless(line), file=sys.stderr)


@contextmanager
def progress(work: str) -> Iterator[None]:
    """A spinner and a clock while the block runs, if someone is watching."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as display:
        display.add_task(_harmless(work), total=None)
        yield


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    """Gives a function that shows some work as so many steps done of so many, if someone is watching."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    display = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = display.add_task("", total=None)
    with display if sys.stderr.isatty() else nullcontext():
        yield lambda work, done, steps: display.update(task, description=_harmless(work), completed=done, total=steps)


def _harmless(text: str) -> str:
    r"""
    >>> print(_harmless("\x1b[2Jµg"))
    \x1b[2Jµg
    """
    return text if text.isprintable() else "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
