"""How a table of limits is written for a laboratory information system."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, StringConstraints

from denshare.data.columns import bare_key
from denshare.errors import InvalidInput
from denshare.formats import typed
from denshare.formats.document import Document, Label, Typed

Format = Literal["csv", "tsv", "parquet", "xlsx", "fhir"]


def is_loinc(code: str) -> bool:
    """Whether it ends in its check digit, by Luhn's rule.

    >>> is_loinc("1742-6"), is_loinc("1724-6")
    (True, False)
    """
    if not re.fullmatch(r"[0-9]{1,7}-[0-9]", code):
        return False
    digits = (int(digit) * (1 + at % 2) for at, digit in enumerate(reversed(code.replace("-", ""))))
    return sum(own // 10 + own % 10 for own in digits) % 10 == 0


def _checked_loinc(code: str) -> str:
    if not is_loinc(code):
        raise InvalidInput("not_loinc", text=code)
    return code


_Code = Annotated[Label, StringConstraints(pattern=r"^[^\s]+( [^\s]+)*$")]


class Export(Document):
    format: Format | None = Field(default=None, description="Write it as this kind of file. `fhir` is an R4 Bundle.")
    code: Annotated[Mapping[Label, _Code], Typed("COLUMN=CODE", typed.pairs)] = Field(
        default={}, description="The laboratory's own code for a column."
    )
    loinc: Annotated[
        Mapping[Label, Annotated[Label, AfterValidator(_checked_loinc)]], Typed("COLUMN=CODE", typed.pairs)
    ] = Field(default={}, description="A column's LOINC.")
    code_system: Annotated[Label, StringConstraints(pattern=r"^[a-z][a-z0-9+.-]*:\S+$")] = Field(
        default="urn:denshare:laboratory", description="For FHIR: the URI of the laboratory's own codes."
    )
    gender: Annotated[
        Mapping[Label, Literal["female", "male", "other", "unknown"]], Typed("CATEGORY=GENDER", typed.pairs)
    ] = Field(default={}, description="For FHIR: what a category of sex stands for, such as 2=female.")

    def codes_of(self, column: str) -> tuple[str | None, str | None]:
        """Its own code and its LOINC."""
        code, loinc = (own.get(bare_key(column)) for own in self._by_key)
        return code, loinc

    @cached_property
    def _by_key(self) -> list[dict[str, str]]:
        """A list of codes that are all LOINC is taken for that."""
        own, loinc = ({bare_key(name): code for name, code in each.items()} for each in (self.code, self.loinc))
        return [{}, own] if not loinc and all(map(is_loinc, own.values())) else [own, loinc]
