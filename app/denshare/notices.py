"""What denshare has to say of a request, as data. `present/sentences/` words each code once."""

import dataclasses
import tomllib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import islice
from string import Formatter
from typing import Any, ClassVar, Self

_ROWS_KEPT, _ROWS_NAMED = 100, 5
_ROUTES = {
    "healthy": "`routine: false`",
    "fit": "POST /source/fit",
    "adapt": "POST /target/adapt",
    "set_limit": "PUT /source/budget",
    "list_centers": "GET /source/centers",
    "send_key": "`Authorization: Bearer KEY`",
}


@dataclass(frozen=True)
class Vocabulary:
    """What a front end calls a field: at the head of a sentence, and within one. There it may be an action too."""

    field: Callable[[str], str]
    term: Callable[[str], str]


API = Vocabulary(str, lambda term: _ROUTES.get(term, f"`{term}`"))


@dataclass(frozen=True)
class Notice:
    """An error or a warning. No part of it quotes a source's data.

    >>> print(Notice.of("outside_bounds", column="age", rows=[3, 9]))
    rows 3, 9, column 'age': outside the bounds; correct that, give wider `bounds`, or give `convert` for other units
    """

    __pydantic_config__: ClassVar[Any] = {"extra": "ignore"}

    code: str
    field: str | None = None
    """The option or the part of the request that is at fault."""
    entry: str | None = None
    """Where in that field's lists, from 1."""
    file: str | None = None
    column: str | int | None = None
    """By its name, or else by its place, from 1."""
    rows: tuple[int, ...] = ()
    """The first hundred, numbered from 1 as the sender's file or list has them."""
    values: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    """Whatever else its sentence needs."""

    @classmethod
    def of(
        cls,
        code: str,
        /,
        field: str | None = None,
        column: str | int | None = None,
        rows: Iterable[Any] = (),
        **values: Any,
    ) -> Self:
        return cls(code, field, column=column, rows=tuple(map(int, islice(rows, _ROWS_KEPT))), values=values)

    def __str__(self) -> str:
        return self.worded(API)

    def worded(self, vocabulary: Vocabulary) -> str:
        field = self.field and vocabulary.field(self.field)
        heads = self.file, f"{field}, entry {self.entry}" if field and self.entry else field
        sentence = "".join(part if isinstance(part, str) else vocabulary.term(part["term"]) for part in self._parts())
        return ": ".join([*filter(None, heads), sentence])

    def as_json(self) -> dict[str, Any]:
        """With its sentence in `parts`, for a front end that has no catalogue: text, and terms for it to name."""
        return {**vars(self), "parts": list(self._parts())}

    def _parts(self) -> Iterator[str | dict[str, str]]:
        if self.code not in sentences():  # a newer service's, or a caller's own text
            yield self.code
            return
        named = ", ".join(map(str, self.rows[:_ROWS_NAMED])) + " and more" * (len(self.rows) > _ROWS_NAMED)
        rows = f"row{'s' * (len(self.rows) > 1)} {named}"
        place = ", ".join([rows] * bool(self.rows) + [f"column {self.column!r}"] * (self.column is not None))
        values = {"rows": rows, "column": repr(self.column), "place": place, **self.values}
        for text, name, form, conversion in Formatter().parse(sentences()[self.code]):
            yield text
            if name and name.startswith("@"):
                yield {"term": name[1:]}
            elif name:
                value = values[name]
                value = ", ".join(map(str, value)) if isinstance(value, list | tuple) else value
                yield format(repr(value) if conversion else value, form or "")


@cache
def sentences() -> dict[str, str]:
    """The template of each code."""
    catalogue: dict[str, str] = {}
    for file in (files("denshare") / "present" / "sentences").iterdir():
        catalogue |= tomllib.loads(file.read_text("utf-8"))
    return catalogue


def about_rows(code: str, rows: Collection[Any], **values: Any) -> list[Notice]:
    """A notice that counts the rows, if there are any."""
    return [Notice.of(code, rows=rows, count=len(rows), **values)] if len(rows) else []
