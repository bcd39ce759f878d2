"""The base of every document that is stored or sent, and how its fields reach each front end.

An option is declared once, as a field. JSON bodies, queries, flags and the client's keywords are all made from that.
"""

import functools
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Concatenate, ParamSpec, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError
from pydantic.fields import FieldInfo

from denshare.errors import InvalidInput
from denshare.limits import MAX_MAGNITUDE, MAX_VERSION, MIN_SPREAD

P = ParamSpec("P")
D = TypeVar("D")
Owner = TypeVar("Owner")
R = TypeVar("R")

Number = Annotated[float, Field(ge=-MAX_MAGNITUDE, le=MAX_MAGNITUDE)]
Positive = Annotated[float, Field(ge=MIN_SPREAD, le=MAX_MAGNITUDE)]
Label = Annotated[str, StringConstraints(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]*$")]
Version = Annotated[int, Field(ge=1, le=MAX_VERSION)]

if TYPE_CHECKING:
    Many = Sequence
else:
    Many = list  # pydantic makes one of any sequence or array


class Document(BaseModel):
    """Immutable, and refuses unknown fields and numbers that are not finite."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        hide_input_in_errors=True,
        validate_by_name=True,
        alias_generator=lambda name: name.removesuffix("_"),
    )

    @classmethod
    def checked(cls, fields: Any, within: str = "") -> Self:
        """Validates `fields`, and raises `InvalidInput` with a message that quotes none of them."""
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            raise InvalidInput.from_faults(error.errors(include_input=False), within) from None

    @classmethod
    def parsed(cls, text: str | bytes, within: str = "") -> Self:
        """The same for JSON, where neither `true` nor "1" is taken for a number."""
        try:
            return cls.model_validate_json(text, strict=True)
        except ValidationError as error:
            raise InvalidInput.from_faults(error.errors(include_input=False), within) from None

    def replaced(self, **fields: Any) -> Self:
        return self.model_copy(update=fields)


@dataclass(frozen=True)
class Typed:
    """How a field is typed in a query or on the command line, where that differs from one value under its name."""

    form: str | None = None
    """For example LOW:HIGH. With none, the field is for JSON alone."""
    read: Callable[[list[str]], Any] | None = None
    """Makes the field repeatable, and turns its texts into its value."""
    flags: tuple[str, ...] | None = None
    """Its own flags. With none at all, it is an argument."""


@dataclass(frozen=True)
class Option:
    """A field that can be typed. Those of a nested document, such as a center's metadata, stand beside the others."""

    name: str
    field: FieldInfo
    typed: Typed
    within: str | None = None


@functools.cache
def options_of(kind: type[Document]) -> dict[str, Option]:
    def found(owner: type[Document], within: str | None) -> Iterator[Option]:
        for name, field in owner.model_fields.items():
            typed = next((mark for mark in field.metadata if isinstance(mark, Typed)), Typed(""))
            if isinstance(field.default, Document):
                yield from found(type(field.default), name)
            elif typed.form is not None:
                yield Option(field.alias or name, field, typed, within)

    return {option.name: option for option in found(kind, None)}


def typed_fields(kind: type[Document], typed: Mapping[str, Any]) -> dict[str, Any]:
    """The fields that typed options stand for, still to be checked. A repeatable one comes as a list of texts."""
    fields: dict[str, Any] = {}
    for name, value in typed.items():
        option = options_of(kind)[name]
        try:
            value = option.typed.read(value) if option.typed.read else value
        except ValueError:
            raise InvalidInput("mistyped_option", field=name, form=option.typed.form) from None
        (fields.setdefault(option.within, {}) if option.within else fields)[name] = value
    return fields


def takes(kind: Callable[P, D]) -> Callable[[Callable[[Owner, D], R]], Callable[Concatenate[Owner, P], R]]:
    """Turns a method of one document into a method of that document's fields, with their types and defaults."""
    document: Any = kind
    parameters = sorted(
        (
            inspect.Parameter(
                name,
                inspect.Parameter.POSITIONAL_OR_KEYWORD if field.kw_only is False else inspect.Parameter.KEYWORD_ONLY,
                default=inspect.Parameter.empty if field.is_required() else field.default,
            )
            for name, field in document.model_fields.items()
        ),
        key=lambda parameter: parameter.kind,
    )
    in_order = [parameter.name for parameter in parameters if parameter.kind != parameter.KEYWORD_ONLY]

    def decorated(method: Callable[[Owner, D], R]) -> Callable[Concatenate[Owner, P], R]:
        @functools.wraps(method)
        def call(owner: Owner, /, *values: P.args, **fields: P.kwargs) -> R:
            if len(values) > len(in_order):
                raise TypeError(f"only {', '.join(in_order)} may be given without a keyword")
            return method(owner, document.checked(dict(**dict(zip(in_order, values, strict=False)), **fields)))

        owner = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
        call.__signature__ = inspect.Signature([owner, *parameters])  # type: ignore[attr-defined]
        return call

    return decorated
