"""A model's record, as one HTML document. It has no clock of its own, so it is the same wherever it is asked for."""

from collections.abc import Sequence
from functools import cache
from importlib import metadata
from itertools import groupby
from typing import TypeVar

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from denshare.data.groups import group_in_words
from denshare.formats.approval import Approval, Approved
from denshare.formats.limits import CellLimits
from denshare.formats.records import CenterSummary, ModelAnswer
from denshare.formats.verification import CellResult, Insert, Verification, key_of
from denshare.notices import Vocabulary
from denshare.present import age_curves, intervals, lines, ridges, verdicts
from denshare.present.results import has_merged_lines
from denshare.present.verification import found_and_allowed, shift_and_spread
from denshare.target.in_force import Standing
from denshare.target.models import AnyModel, subject_of
from denshare.target.shown import figures, interval_in_words
from denshare.target.verification.cells import Cell, InsertOutline, as_lines
from denshare.target.verification.standing import replayed, states_after, summary

Line = TypeVar("Line", CellLimits, CellResult)

_PLAIN = Vocabulary(str, lambda term: f"the option \u201c{term.replace('_', ' ')}\u201d")


def html_report(
    model: AnyModel,
    verifications: Sequence[Verification] = (),
    stored: ModelAnswer | None = None,
    approval: Approval | None = None,
    history: Sequence[Approved] = (),
) -> str:
    """Its limits, origin and `verifications`, to print and sign. The rest is what a service knows of the model."""
    subject, report, states = subject_of(model), model.report, states_after(verifications)
    standing = Standing(subject, states, approval)
    merged = has_merged_lines(standing) or None
    table = standing.intervals(0.95, 0.9, None, report.columns, {}, merged)
    columns = _by_column(table)
    groups = subject.groups.listed if subject.groups else [{}]
    steps = _by_column(subject.intervals(0.95, 0.9, None, report.columns, {}, False))
    sizes = [max(own[at].rows for own in steps) for at in range(len(groups))]
    shown = [own for own in zip(steps, columns, strict=True) if not all(line.withheld for line in own[0])]
    axis = subject.groups and subject.groups.smooth
    told = [*report.notices, *(own for line in table for own in line.notices if own.code != "line_stands")]
    return template("report.html").render(
        title="Reference intervals" + (f": {stored.name}" if stored else ""),
        version=stored and stored.version,
        report=report,
        stored=stored,
        columns=columns,
        pictures=[] if axis else [ridges.picture_of(subject, own) for own, _ in shown],
        curves=[age_curves.picture_of(age_curves.chart_of(axis, *own)) for own in shown] if axis else [],
        is_merged=bool(merged or axis),
        centers=model.centers or _as_recalled(stored),
        volunteers=zip(groups, model.sample.group_sizes if model.sample else sizes, strict=True),
        left_out=model.sample.left_out if model.sample else [],
        notices={str(notice): notice for notice in told}.values(),
        verdict=verdicts.in_words(report),
        verifications=list(replayed(verifications)),
        result_of=lambda line: states.get(key_of(line.column, line.group)),
        standing=summary([line.status for line in table if not line.withheld]),
        approval=approval,
        history=history,
    )


def of_insert(insert: Insert, verifications: Sequence[Verification], version: int) -> str:
    """A stored insert has at least one round."""
    lines, states = as_lines(insert.lines, InsertOutline.of(insert.lines), "limits"), states_after(verifications)
    results = [states.get(Cell(line, of_model=False).key) for line in lines]
    return template("insert.html").render(
        title=f"Verification of {verifications[0].name}",
        version=version,
        lines=list(zip(lines, results, strict=True)),
        verifications=list(replayed(verifications)),
        standing=summary([result.status if result else "unverified" for result in results]),
    )


def _by_column(lines: Sequence[Line]) -> list[list[Line]]:
    return [list(own) for _, own in groupby(lines, lambda line: line.column)]


def _css_text(text: str) -> str:
    """For a string in a style sheet, where HTML's escapes mean nothing.

    >>> print(_css_text('a"</b'))
    a\\000022\\00003c\\00002fb
    """
    return "".join(letter if letter.isalnum() else f"\\{ord(letter):06x}" for letter in text)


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
def template(name: str) -> Template:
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
        "found_and_allowed": found_and_allowed,
        "group": group_in_words,
        "interval": lambda line: interval_in_words(line, line.resolution),
        "note": intervals.note,
        "shift_and_spread": shift_and_spread,
        "worded": lambda notice: (text := notice.worded(_PLAIN))[0].upper() + text[1:] + ".",
        "count": "{:,}".format,
    }
    environment.globals |= {
        "figures": figures,
        "healthy_parts": lines.healthy_parts,
        "WIDTH": ridges.WIDTH,
        "HEIGHT": age_curves.HEIGHT,
    }
    environment.globals["software"] = metadata.version("denshare")
    return environment.get_template(name)
