"""Chooses who does a command's work: a service, the database or a model file."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import make_url
from threadpoolctl import threadpool_limits

from denshare import saving
from denshare.cli.local import Local, ModelFile
from denshare.cli.options import Topic, Where, url_or_default
from denshare.client import Client
from denshare.errors import InvalidInput
from denshare.formats.records import About, ModelAnswer, columns_asked
from denshare.store.database import Database
from denshare.target.questions import given_values


@dataclass(frozen=True)
class Asking:
    """One version of a model, ready for questions."""

    model: Client | Local | ModelFile
    about: About
    columns: list[str]
    title: str

    def titled(self, lines: Iterable[str]) -> Iterator[str]:
        yield self.title
        yield from lines


@contextmanager
def opened(where: Where, output: Path | None = None, *inputs: Path | None) -> Iterator[Client | Local]:
    """Refuses an `output` that could not or should not be written, before any work is done or paid for."""
    key_file = Path(where.key[1:]) if where.key and where.key.startswith("@") else None
    check_output(output, key_file, *inputs)
    # BLAS's own threads make small matrices many times slower.
    with threadpool_limits(1):
        if url := _service_url(where):
            key = key_file.read_text("utf-8-sig", errors="replace").strip() if key_file else where.key
            with Client(url, key) as client:
                yield client
        else:
            with Database(url := url_or_default(where.database)) as database:
                yield Local(database, make_url(url).set(query={}).render_as_string(hide_password=True))


@contextmanager
def asking(topic: Topic, where: Where, output: Path | None = None, *inputs: Path | None) -> Iterator[Asking]:
    with ExitStack() as stack:
        model: Client | Local | ModelFile
        if topic.model is None:
            model = stack.enter_context(opened(where, output, *inputs))
        elif topic.name or topic.version:
            raise InvalidInput("model_file_and_name")
        else:
            check_output(output, topic.model, *inputs)
            stack.enter_context(threadpool_limits(1))
            model = ModelFile(topic.model)

        name = "default" if topic.name is None else topic.name
        report, title = model.model(name, topic.version), str(topic.model)
        # NAME=HEADING also says where a file has that column, which is no concern of the model's.
        named = [entry if entry in report.columns else entry.partition("=")[0] for entry in topic.column or []]
        about: About = {"name": name, "column": named, "given": given_values(topic.given or [])}
        if isinstance(report, ModelAnswer):
            about["version"], title = report.version, f"{name}, version {report.version}"
        conditions = "".join(f", given {column} = {value:g}" for column, value in about["given"].items())
        title = f"Model {title}, from {report.rows:,} {report.input}{conditions}."
        yield Asking(model, about, columns_asked(report.columns, about), title)


def _service_url(where: Where) -> str | None:
    """An option outranks a variable. Where neither does, rows must not go to a place that was only guessed."""
    if not (where.url and where.database):
        return where.url
    url_is_typed = where.url != os.environ.get("DENSHARE_URL")
    if url_is_typed == (where.database != os.environ.get("DENSHARE_DATABASE")):
        raise InvalidInput("url_and_database")
    return where.url if url_is_typed else None


def check_output(output: Path | None, *inputs: Path | None) -> None:
    if output is None:
        return
    saving.check_writable(output)
    if not output.is_file():
        return
    if any(file and file.exists() and output.samefile(file) for file in inputs):
        raise InvalidInput("output_is_input", output=str(output))
    with output.open("rb") as existing:
        if existing.read(15) == b"SQLite format 3":
            raise InvalidInput("output_is_database", output=str(output))
