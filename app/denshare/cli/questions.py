"""A command for each question. Those that do more than ask and print are written out, and the rest are made."""

from collections.abc import Callable
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, cast

from typer import Argument, Option, Typer

from denshare import saving
from denshare.cli.options import AsJson, InFile, Reading, Where, grouped, output_option
from denshare.cli.terminal import answer, progress, remark, show, show_json
from denshare.cli.vocabulary import FLAGS
from denshare.data.columns import matches_of
from denshare.errors import InvalidInput
from denshare.formats.answers import IntervalTable, Pointwise
from denshare.formats.document import typed_fields
from denshare.formats.export import Export
from denshare.target.asking import AtPoints, Outline, Question
from denshare.target.questions import QUESTIONS, Intervals, Sample, Score

app = Typer()

At = Annotated[
    list[str],
    Argument(metavar="FILE|X...", help="A file of rows, or points such as 5 -2.5. Commas join a point's coordinates."),
]
ScoredFile = Annotated[Path | None, output_option("Save the file's rows with their answers: csv, tsv, parquet, xlsx.")]

_NEGATIVE_NUMBERS = {"ignore_unknown_options": True}


def _plain_command(kind: type[Question]) -> Callable[..., None]:
    def command(
        *, options: Annotated[dict[str, Any], kind], model: InFile, where: Where, as_json: AsJson = False
    ) -> None:
        from denshare.cli import backends
        from denshare.present import lines

        with backends.chosen_model(question := kind.checked(options), model, where) as chosen:
            found = chosen.ask(question)
        answer(found, [chosen.title(question), *lines.of_answer(found), *lines.warnings(found.notices, FLAGS)], as_json)

    return command


def _command_at_points(kind: type[AtPoints]) -> Callable[..., None]:
    def command(
        at: At,
        *,
        output: ScoredFile = None,
        level: Annotated[
            float,
            Option(min=0, max=1, hidden=kind is not Score, help="List a file's rows whose p-value is below this."),
        ] = 0.05,
        options: Annotated[dict[str, Any], kind, "x", "columns"],
        model: InFile,
        reading: Reading,
        where: Where,
        as_json: AsJson = False,
    ) -> None:
        from denshare.cli import backends, files
        from denshare.intake import reading_of, told_of
        from denshare.present import lines
        from denshare.tables import with_answers

        file_kind, (points, file) = files.kind_of(output), _points_or_file(at, kind)
        if output and not file:
            raise InvalidInput("output_without_file")
        question = kind.checked({**options, "x": points})
        with backends.chosen_model(question, model, where, output, file) as chosen, progress("Asking"):
            if not file:
                found = chosen.ask(question)
            else:
                question = _with_group_headings(question, chosen.outline)
                table, asked = files.read(file, reading), [own.name for own in question.columns_among(chosen.outline)]
                at_rows, rows = question.replaced(x=table).at_rows(chosen.outline)
                found = told_of(chosen.ask(at_rows), rows)
                files.mention(reading_of(rows))
                if rows.groups is None and (absent := [column for column in asked if column not in found.columns]):
                    remark(f"The file has no {' or '.join(absent)}, so this is about {', '.join(found.columns)} alone.")
        if output and isinstance(found, Pointwise):
            saving.save(output, with_answers(table, question, rows, found, file_kind), private=True)
        said = (
            lines.of_rows(found, question, level, are_saved=bool(output), is_by_group=rows.groups is not None)
            if file
            else lines.of_answer(found)
        )
        answer(found, chain([chosen.title(question)], said, lines.warnings(found.notices, FLAGS)), as_json)
        if output:
            remark(f"Saved {output}, with an answer beside each row.")

    return command


def _with_group_headings(question: AtPoints, model: Outline) -> AtPoints:
    """As in `adapt`, -c sex=HEADING says where a file has a panel's groups. It asks about no column."""
    if not model.groups:
        return question
    entries = [question.column] if isinstance(question.column, str) else question.column
    asked = [entry for entry in entries if not matches_of(entry.partition("=")[0], model.groups.names)]
    return question.replaced(column=asked, columns=entries or None)


def _points_or_file(arguments: list[str], kind: type[AtPoints]) -> tuple[Any, Path | None]:
    """Numbers are points. Anything else must be the name of a file."""
    with suppress(InvalidInput):
        return typed_fields(kind, {"x": arguments})["x"], None
    for argument in arguments:
        # These commands let unknown options through, since a negative number looks like one.
        if argument.startswith("--"):
            raise InvalidInput("unknown_option", option=argument.partition("=")[0])
        if argument.lower().endswith(".json"):
            raise InvalidInput("model_as_points", argument=argument)
    if len(arguments) > 1:
        raise InvalidInput("files_or_points")
    return None, Path(arguments[0])


for _name, _kind in QUESTIONS.items():
    if issubclass(_kind, AtPoints):
        app.command(_name, help=_kind.__doc__, context_settings=_NEGATIVE_NUMBERS)(grouped(_command_at_points(_kind)))
    elif _kind not in (Sample, Intervals):
        app.command(_name, help=_kind.__doc__)(grouped(_plain_command(_kind)))


@app.command(help=Intervals.__doc__)
@grouped
def intervals(
    *,
    output: Annotated[
        Path | None, output_option("Also save it as csv, tsv, parquet or xlsx, or as FHIR in json.")
    ] = None,
    codes: Annotated[
        Path | None, Option(metavar="FILE", help="A table of each column's `code`, `loinc` or both.")
    ] = None,
    options: Annotated[dict[str, Any], Intervals],
    written: Annotated[dict[str, Any], Export],
    model: InFile,
    where: Where,
    as_json: AsJson = False,
) -> None:
    from denshare.cli import backends, files
    from denshare.present import lines
    from denshare.present.export import as_file

    question, listed = Intervals.checked(options), files.read_codes(codes) if codes else {}
    export = Export.checked(written | {kind: own | written.get(kind, {}) for kind, own in listed.items()})
    if output and not export.format:
        export = export.replaced(format="fhir" if output.suffix.lower() == ".json" else files.kind_of(output))
    elif not output and export.format in ("xlsx", "parquet"):
        output = Path(f"intervals.{export.format}")
    if question.is_of_approved and not (model.model or model.center):  # a frozen table needs no model
        with backends.opened(where, output, codes) as backend:
            found = cast(IntervalTable, backend.ask(question))
        title = f"Model {found.name}, version {found.version}."
    else:
        with backends.chosen_model(question, model, where, output, codes) as chosen:
            found, title = chosen.intervals(**options), chosen.title(question)
    if (export.code or export.loinc) and (lacking := [own for own in found.columns if not any(export.codes_of(own))]):
        remark(f"No code was given for {', '.join(lacking)}.")
    if export.format and not output:
        return show(as_file(found, export).decode("utf-8-sig").splitlines())
    content = output and as_file(found, export)
    answer(found, [title, *lines.of_answer(found), *lines.warnings(found.notices, FLAGS)], as_json)
    if output and content:
        saving.save(output, content)
        is_ready = all(line.withheld or line.status in ("accepted", "approved") for line in found.intervals)
        remark(f"Saved {output}.{' Verify an interval before you report against it.' * (not is_ready)}")
    return None


@app.command()
def describe(
    file: Annotated[Path, Argument(metavar="FILE", help="A center or a panel.")], as_json: AsJson = False
) -> None:
    """Show what a center is of, who made it, and its own intervals."""
    from denshare.cli import files
    from denshare.present import lines
    from denshare.target.models import subject_of

    center = files.read_center(file)
    found = Intervals().put_to(subject_of(center), center.name, center.version)
    about = center.model_dump(mode="json", include={"id", "created_at", "privacy", "metadata", "by"})
    answer(
        found,
        [*lines.center(center), *lines.of_answer(found), *lines.warnings(center.odd_values, FLAGS)],
        as_json,
        **about,
    )


@app.command(context_settings={"default_map": {"n_": 10}})
@grouped
def sample(
    *,
    options: Annotated[dict[str, Any], Sample],
    output: Annotated[Path | None, output_option("Save them as csv, tsv, parquet or xlsx.")] = None,
    model: InFile,
    where: Where,
    as_json: AsJson = False,
) -> None:
    """Draw random rows from the model, as CSV."""
    import numpy as np

    from denshare.cli import backends, files
    from denshare.tables import new_table

    kind, question = files.kind_of(output), Sample.checked(options)
    with backends.chosen_model(question, model, where, output) as chosen, progress("Drawing"):
        draws = chosen.sample(**options)
    columns = dict(zip(draws.columns, np.reshape(draws.x, (question.n, -1)).T, strict=True))
    if output:
        saving.save(output, new_table(columns, kind), private=True)
        remark(f"Saved {output}.")
    if as_json:
        show_json(draws)
    elif not output:
        show(new_table(columns, kind).decode().splitlines())
