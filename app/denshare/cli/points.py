"""The points that a question is asked at: typed as arguments, or the rows of a file."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from denshare import saving
from denshare.cli import backends, files, terminal
from denshare.cli.backends import Asking
from denshare.cli.options import Reading, Topic, Where
from denshare.data.arrays import as_rows
from denshare.density import Floats
from denshare.errors import InvalidInput
from denshare.service.files import FileInput, answer_columns, target_selection
from denshare.tables import Table, with_columns
from denshare.target.questions import AtPoints


@dataclass(frozen=True, eq=False)
class Points:
    asking: Asking
    x: Floats
    output: Path | None
    table: Table | None = None
    rows: FileInput | None = None

    def report(self, answer: AtPoints, lines: Iterable[str], as_json: bool) -> None:
        """Prints the answer, and saves it beside the file's own columns if there is an output."""
        if self.output and self.table and self.rows:
            scored = with_columns(self.table, self.rows.kept, answer_columns(answer), files.kind_of(self.output))
            saving.save(self.output, scored, private=True)
        more = {"row_numbers": self.rows.row_numbers.tolist(), "skipped_rows": self.rows.skipped} if self.rows else {}
        terminal.answer(answer, self.asking.titled(lines), as_json, **more)
        if self.output:
            terminal.remark(f"Saved {self.output}, with an answer beside each row.")


@contextmanager
def asked_at(
    arguments: list[str], output: Path | None, topic: Topic, reading: Reading, where: Where
) -> Iterator[Points]:
    """Numbers are points. Anything else must be the name of a file."""
    files.kind_of(output)
    if typed := _typed(arguments):
        if output:
            raise InvalidInput("output_without_file")
        with backends.asking(topic, where) as asking:
            yield Points(asking, as_rows(typed), output=None)
        return

    file = _only_file(arguments)
    with backends.asking(topic, where, output, file) as asking:
        table = files.read(file, reading)
        rows = target_selection(table, asking.columns, topic.column, None)
        files.mention_skipped(rows)
        if absent := [column for column in asking.columns if column not in rows.columns]:
            terminal.remark(f"The file has no {' or '.join(absent)}, so this is about {', '.join(rows.columns)} alone.")
        asking = replace(asking, about={**asking.about, "column": rows.columns})
        with rows.naming_file_rows():
            yield Points(asking, rows.x, output, table, rows)


def _typed(arguments: list[str]) -> list[list[float]] | None:
    try:
        return [[float(coordinate) for coordinate in argument.split(",")] for argument in arguments]
    except ValueError:
        return None


def _only_file(arguments: list[str]) -> Path:
    for argument in arguments:
        # These commands let unknown options through, since a negative number looks like one.
        if argument.startswith("--"):
            raise InvalidInput("unknown_option", option=argument.partition("=")[0])
        if argument.lower().endswith(".json"):
            raise InvalidInput("model_as_points", argument=argument)
    if len(arguments) > 1:
        raise InvalidInput("files_or_points")
    return Path(arguments[0])
