"""A model's record, as one HTML document. It has no clock of its own, so it is the same wherever it is asked for."""

from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from itertools import groupby
from typing import TypeVar

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from denshare.data.groups import group_in_words
from denshare.formats.limits import CellLimits
from denshare.formats.records import CenterSummary, ModelAnswer
from denshare.formats.verification import CellResult, ColumnFit, Verification
from denshare.notices import Vocabulary
from denshare.present import intervals, lines, ridges, verdicts
from denshare.present.verification import shift_and_spread
from denshare.target.models import AnyModel, subject_of
from denshare.target.shown import figures
from denshare.target.verification.study import headline

Line = TypeVar("Line", CellLimits, CellResult)

_PLAIN = Vocabulary(str, lambda term: f"the option \u201c{term.replace('_', ' ')}\u201d")


def html_report(model: AnyModel, verifications: Sequence[Verification] = (), stored: ModelAnswer | None = None) -> str:
    """Its limits, origin and `verifications`, to print and sign. `stored` is what a service says of the model."""
    subject, report = subject_of(model), model.report
    table = subject.intervals(0.95, 0.9, None, report.columns, {})
    columns = _by_column(table)
    results, fits = _standing(verifications)
    groups = subject.groups.listed if subject.groups else [{}]
    sizes = [max(own[at].rows for own in columns) for at in range(len(groups))]
    return _template().render(
        report=report,
        stored=stored,
        software=version("denshare"),
        columns=columns,
        pictures=[ridges.picture_of(subject, own) for own in columns if not all(line.withheld for line in own)],
        centers=model.centers or _as_recalled(stored),
        volunteers=zip(groups, model.sample.group_sizes if model.sample else sizes, strict=True),
        left_out=model.sample.left_out if model.sample else [],
        notices=[*report.notices, *(notice for line in table for notice in line.notices)],
        verdict=verdicts.in_words(report),
        verifications=verifications,
        results=results,
        fits=fits,
        standing=headline(list(results.values()), list(fits.values())) if results else None,
    )


def _by_column(lines: Sequence[Line]) -> list[list[Line]]:
    return [list(own) for _, own in groupby(lines, lambda line: line.column)]


def _css_text(text: str) -> str:
    """For a string in a style sheet, where HTML's escapes mean nothing.

    >>> print(_css_text('a"</b'))
    a\\000022\\00003c\\00002fb
    """
    return "".join(letter if letter.isalnum() else f"\\{ord(letter):06x}" for letter in text)


def _standing(done: Sequence[Verification]) -> tuple[dict[tuple[str, str], CellResult], dict[str, ColumnFit]]:
    """The latest word on the model's own limits. Too few results do not undo an earlier verdict."""
    own = [each for each in done if each.results[0].of_model]
    results = sorted((result for each in own for result in each.results), key=_has_a_verdict)
    fits = sorted((fit for each in own for fit in each.fits), key=_has_a_verdict)
    return {(result.column, result.label): result for result in results}, {fit.column: fit for fit in fits}


def _has_a_verdict(tested: CellResult | ColumnFit) -> bool:
    return tested.verdict != "too_few_rows"


def _as_recalled(stored: ModelAnswer | None) -> list[CenterSummary]:
    """A model of format 1 does not keep its center."""
    if stored is None:
        return []
    origin = stored.provenance
    named = {"name": origin.center_name, "version": origin.center_version, "columns": stored.columns}
    return [
        CenterSummary.model_validate(named | {"privacy": stored.center_privacy, "metadata": origin.center_metadata})
    ]


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader("denshare.present"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "by_column": _by_column,
        "css_text": _css_text,
        "group": group_in_words,
        "note": intervals.note,
        "shift_and_spread": shift_and_spread,
        "worded": lambda notice: (text := notice.worded(_PLAIN))[0].upper() + text[1:] + ".",
        "count": "{:,}".format,
    }
    environment.globals |= {"figures": figures, "healthy_parts": lines.healthy_parts, "WIDTH": ridges.WIDTH}
    return environment.get_template("report.html")
