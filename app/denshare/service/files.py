"""Which of a file's columns a fit, an adaptation or a question uses.

An entry of `columns` is a column's name, or NAME=HEADING for a column that the file heads otherwise.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from denshare.density import Floats, Indices
from denshare.errors import InvalidInput
from denshare.tables import Table, name_key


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

    def renumbered(self, message: str) -> str:
        """A message that counts the rows of `x`, with the file's own row numbers instead."""
        return re.sub(r"(?<=\b[Rr]ow )\d+\b(?!')", lambda row: str(self.row_numbers[int(row[0]) - 1]), message)

    @contextmanager
    def naming_file_rows(self) -> Iterator[None]:
        try:
            yield
        except InvalidInput as error:
            raise InvalidInput(self.renumbered(str(error))) from None


def source_selection(table: Table, columns: list[str] | None, person: str | None, y: str | None) -> FileInput:
    """A source's rows. The columns are chosen for the sender only where there is nothing to choose."""
    if columns:
        return _selected(table, _headings(table, columns, _others(table, person, y)), person, y)
    heading = _only_measurement(table, _others(table, person, y))
    return _selected(table, [(heading if table.has_header else "x1", heading)], person, y)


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
    if not pairs:
        example = next((name for name in table.numeric_names if name in others), "HEADING")
        raise InvalidInput(
            f"no column is named {' or '.join(known_columns)}; {table.described()}. "
            f"Say which is which in `columns`, as in {known_columns[0]}={example}"
        )
    return _selected(table, pairs, None, y)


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
    # The heading is published, so it must not be a record's cell.
    is_clear = table.header_is_clear and heading[0].isalpha() if table.has_header else len(others) == 1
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
