"""Which of a file's columns a fit, an adaptation or a question uses.

An entry of `columns` is a column's name, or NAME=HEADING for a column that the file heads otherwise.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from denshare.data.columns import name_key
from denshare.density import Floats, Indices
from denshare.errors import InvalidInput
from denshare.formats.center import Center
from denshare.formats.options import TargetOptions
from denshare.limits import MAX_BATCH_POINTS
from denshare.tables import Table
from denshare.target.adaptation import adapt_with
from denshare.target.model import Model
from denshare.target.questions import AtPoints, Subject

_NAMED_ROWS = re.compile(r"(?P<noun>([xy]: )?rows?) (?P<rows>\d+(, \d+)*)")


@dataclass(frozen=True, eq=False, repr=False)
class FileInput:
    columns: list[str]
    x: Floats
    y: Floats | None
    person: NDArray[np.object_] | None
    skipped: int
    kept: NDArray[np.bool_]
    row_numbers: Indices
    """Where each row of `x` stands in the file."""

    @property
    def total(self) -> int:
        return len(self.kept)

    def at_most(self, rows: int) -> Self:
        if len(self.x) > rows:
            raise InvalidInput(f"the file has more than {rows:,} rows, the limit for this request; send fewer")
        return self

    def renumbered(self, message: str) -> str:
        """A message that counts the rows of `x`, with the file's own row numbers instead."""
        if not (named := _NAMED_ROWS.match(message)):
            return message
        numbers = self.row_numbers[[int(row) - 1 for row in named["rows"].split(", ")]]
        return f"{named['noun']} {', '.join(map(str, numbers))}{message[named.end() :]}"

    @contextmanager
    def naming_file_rows(self) -> Iterator[None]:
        try:
            yield
        except InvalidInput as error:
            raise InvalidInput(self.renumbered(str(error))) from None


def source_selection(table: Table, columns: list[str] | None, person: str | None, y: str | None) -> FileInput:
    return _selected(table, source_headings(table, columns, person, y), person, y)


def source_headings(
    table: Table, columns: list[str] | None, person: str | None, y: str | None
) -> list[tuple[str, str]]:
    """Each shared column's name and heading. They are chosen for the sender only where there is nothing to choose."""
    if columns:
        pairs = _headings(table, columns, _others(table, person, y))
        table.require_legible([name for name, _ in pairs])
        return pairs
    heading = _only_measurement(table, _others(table, person, y))
    return [(heading if table.has_header else "x1", heading)]


def target_selection(table: Table, known_columns: list[str], columns: list[str] | None, y: str | None) -> FileInput:
    """The file's rows in those of a center's or a model's columns that it has, or in `columns`."""
    others = _others(table, y)
    if columns:
        known = {name_key(name): name for name in known_columns}
        pairs = [(known.get(name_key(name), name), heading) for name, heading in _headings(table, columns, others)]
        if unknown := [name for name, _ in pairs if name not in known_columns]:
            raise InvalidInput(
                f"columns: {unknown[0]!r} is not one of {', '.join(known_columns)}; "
                f"if it is the file's name for one, write {known_columns[0]}={unknown[0]} or the like"
            )
    elif not table.has_header and len(others) == len(known_columns):
        pairs = list(zip(known_columns, others, strict=True))
    else:
        pairs = [(name, name) for name in known_columns if name_key(name) in map(name_key, others)]
        if any(not name.isascii() and not table.has(name) for name in known_columns):
            table.require_legible(others)  # or a column that the file does have would be taken for absent
    if not pairs:
        example = next((name for name in table.numeric_names if name in others), "HEADING")
        raise InvalidInput(
            f"no column is named {' or '.join(known_columns)}; {table.described()}. "
            f"Say which is which in `columns`, as in {known_columns[0]}={example}"
        )
    return _selected(table, pairs, None, y)


def adapt_to_file(center: Center, file: FileInput, options: TargetOptions) -> Model:
    """Its errors and warnings number the rows as the file does."""
    with file.naming_file_rows():
        model = adapt_with(center, file.x, file.y, options.model_copy(update={"columns": file.columns}))
    warnings = [file.renumbered(warning) for warning in model.report.warnings]
    return Model(model.density, model.report.model_copy(update={"warnings": warnings}))


def ask_of_table(
    question: Callable[[Subject, Floats], AtPoints], subject: Subject, table: Table, columns: list[str] | None
) -> tuple[FileInput, AtPoints]:
    """Puts a question at each of the table's rows, to the marginal over the columns that it has."""
    file = target_selection(table, subject.distribution.columns, columns, y=None).at_most(MAX_BATCH_POINTS)
    if file.columns != subject.distribution.columns:
        subject = replace(subject, distribution=subject.distribution.marginal(*file.columns))
    with file.naming_file_rows():
        return file, question(subject, file.x)


def answer_columns(answer: AtPoints) -> dict[str, list[Any]]:
    """What an answer adds to each row."""
    return {field: values for field, values in answer if field not in AtPoints.model_fields and values is not None}


def _others(table: Table, *taken: str | None) -> list[str]:
    keys = {name_key(name) for name in taken if name}
    return [name for name in table.names if name_key(name) not in keys]


def _only_measurement(table: Table, others: Sequence[str]) -> str:
    """A single number in a second column stops the choice, so no row can move it from one column to another."""
    found = [name for name in table.names_with_numbers() if name in others]
    if not found:
        raise InvalidInput(f"no column holds numbers; {table.described()}")
    if len(found) > 1:
        suggested = [name for name in found if name in table.numeric_names] or found
        raise InvalidInput(
            f"columns: several hold numbers, so choose the ones to share, such as {', '.join(suggested[:8])}; "
            f"{table.described()}"
        )
    [heading] = found
    table.require_legible([heading])
    # The heading is published, so it must not be a record's cell.
    is_clear = table.header_is_clear and heading[:1].isalpha() if table.has_header else len(others) == 1
    if not is_clear or heading not in table.numeric_names:
        raise InvalidInput(f"columns: name the one to share, since the file leaves doubt; {table.described()}")
    return heading


def _headings(table: Table, columns: Sequence[str], others: Sequence[str]) -> list[tuple[str, str]]:
    """Each column's name, and its heading in the file. A file with no header takes the names in their order."""
    are_new_names = all(name[:1].isalpha() and "=" not in name and not table.has(name) for name in columns)
    if not table.has_header and are_new_names and len(columns) == len(others):
        return list(zip(columns, others, strict=True))
    pairs = []
    for entry in columns:
        name, _, heading = entry.partition("=")
        pairs.append((name.strip(), heading) if name and heading and not table.has(entry) else (entry, entry))
    return pairs


def _selected(table: Table, pairs: Sequence[tuple[str, str]], person: str | None, y: str | None) -> FileInput:
    names, headings = [name for name, _ in pairs], [heading for _, heading in pairs]
    if len(set(map(name_key, names))) < len(names):
        raise InvalidInput("columns: two have the same name; give each once")
    selection = table.select([*headings, y] if y else headings, person=person)
    x, densities = (selection.rows[:, :-1], selection.rows[:, -1]) if y else (selection.rows, None)
    kept = selection.kept
    return FileInput(names, x, densities, selection.people, selection.skipped, kept, table.row_numbers[kept])
