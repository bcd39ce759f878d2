"""Chooses who does a command's work: a service, the database or a model file."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from threadpoolctl import threadpool_limits

from denshare import saving
from denshare.cli.options import InFile, Where, url_or_default
from denshare.errors import InvalidInput
from denshare.formats.answers import Answer
from denshare.formats.report import Report
from denshare.service.backend import Backend
from denshare.target.asking import MayBeApproved, Outline, Question
from denshare.target.questions import Answerer


@dataclass(frozen=True)
class ChosenModel(Answerer):
    """One version of a model, wherever it is."""

    put: Callable[[Question], Answer]
    outline: Outline
    label: str

    def ask(self, question: Question) -> Answer:
        return self.put(question)

    def title(self, question: Question) -> str:
        given = ((name, value if isinstance(value, str) else f"{value:g}") for name, value in question.given.items())
        return self.label + "".join(f", given {name} = {value}" for name, value in given) + "."


@contextmanager
def opened(where: Where, output: Path | None = None, *inputs: Path | None) -> Iterator[Backend]:
    """Refuses an `output` that could not or should not be written, before any work is done or paid for."""
    key_file = Path(where.key[1:]) if where.key and where.key.startswith("@") else None
    check_output(output, key_file, *inputs)
    if url := service_url(where):
        from denshare.client import Client

        with Client(
            url, key_file.read_text("utf-8-sig", errors="replace").strip() if key_file else where.key
        ) as client:
            yield client
    else:
        from denshare.service.local import Local
        from denshare.store.database import Database, without_secrets

        # BLAS's own threads make small matrices many times slower.
        with threadpool_limits(1), Database(url := url_or_default(where.database)) as database:
            yield Local(database, without_secrets(url))


@contextmanager
def chosen_model(
    question: Question, file: InFile, where: Where, output: Path | None = None, *inputs: Path | None
) -> Iterator[ChosenModel]:
    """The stored model that `question` names, or else what is in `file`, whose answers carry its path as their name."""
    approved = question if isinstance(question, MayBeApproved) and question.is_of_approved else None
    if (path := file.model or file.center) is None:
        with opened(where, output, *inputs) as backend:
            version = question.version
            if approved and not version:
                version = backend.approvals(question.name, approved.on).current().version
            found = backend.model(question.name, version)
            label = _label(f"{found.name}, version {found.version}", found)
            yield ChosenModel(lambda asked: backend.ask(asked.replaced(version=found.version)), found, label)
        return
    from denshare.cli.files import read_center
    from denshare.target.models import load_model, subject_of

    if {"name", "version"} & question.model_fields_set or (file.model and file.center):
        raise InvalidInput("model_file_and_name")
    if approved:
        raise InvalidInput("approved_of_a_file", field="approved")
    check_output(output, path, *inputs)
    with threadpool_limits(1):
        if file.model:
            subject, label = subject_of(model := load_model(path)), _label(str(path), model.report)
        else:
            subject, label = subject_of(read_center(path)), f"Center {path}, of the source's own population"
        yield ChosenModel(lambda asked: asked.put_to(subject, str(path), 1), subject, label)


def _label(name: str, report: Report) -> str:
    return f"Model {name}, from {report.rows:,} {report.input}"


def service_url(where: Where) -> str | None:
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
