"""The target's commands that make, list and remove models."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from denshare.cli.options import AsJson, Paper, Reading, Where, grouped, output_option, per_column_option
from denshare.cli.terminal import answer, progress, remark
from denshare.errors import InvalidInput

app = Typer()


@app.command()
@grouped
def adapt(
    center_file: Annotated[Path, Argument(metavar="CENTER", help="The JSON file that the source gave you.")],
    file: Annotated[Path, Argument(metavar="FILE", help="Your rows, as CSV, TSV, Parquet or xlsx.")],
    *,
    output: Annotated[Path | None, output_option("Also save the model as this JSON file. It holds your rows.")] = None,
    name: Annotated[str, Option(help="The model's name.")] = "default",
    column: Annotated[
        list[str] | None,
        Option("--column", "-c", metavar="NAME[=HEADING]", help="Use only this column of the center. Repeatable."),
    ] = None,
    convert: Annotated[list[str] | None, per_column_option("FACTOR", "From the center's units to yours.")] = None,
    bounds: Annotated[list[str] | None, per_column_option("LOW:HIGH", "By default the center's.")] = None,
    resolution: Annotated[list[str] | None, per_column_option("STEP", "By default the center's.")] = None,
    mu: Annotated[float | None, Option(help="Trust in the source. 0 ignores it. By default your rows decide.")] = None,
    align: Annotated[bool, Option(help="Whether the center may be moved and stretched.")] = True,
    y: Annotated[str | None, Option("--y", metavar="COLUMN", help="Densities, to adapt to pairs instead.")] = None,
    paper: Paper,
    reading: Reading,
    where: Where,
    as_json: AsJson = False,
) -> None:
    """Adapt a source's center to your own few rows."""
    from denshare.cli import backends, columns, files, wording
    from denshare.cli.local import Local
    from denshare.service.files import target_selection

    with backends.opened(where, output, center_file, file) as backend:
        if output and not isinstance(backend, Local):
            raise InvalidInput("model_stays_in_service")
        center = files.read_center(center_file)
        rows = target_selection(files.read(file, reading), center.columns, column, y)
        files.mention_skipped(rows)
        measures = columns.target_measures(center, rows.columns, convert, bounds, resolution)
        options = {"columns": rows.columns, "mu": mu, "align": align, **measures, **asdict(paper)}
        with progress(f"Adapting to {len(rows.x):,} rows"), rows.naming_file_rows():
            made = backend.adapt(rows.x, rows.y, center=center, name=name, **options)
        if output and isinstance(backend, Local):
            backend.find(made.name, made.version).model.save(output)
    made = made.model_copy(update={"warnings": [rows.renumbered(warning) for warning in made.warnings]})
    answer(made, wording.model(made, backend.url), as_json, skipped_rows=rows.skipped)
    if output:
        remark(f"Saved {output}. It holds your rows, so guard it as you guard them.")


@app.command()
@grouped
def models(
    *,
    delete: Annotated[str | None, Option(metavar="NAME", help="First delete every version of this model.")] = None,
    where: Where,
    as_json: AsJson = False,
) -> None:
    """List the stored models."""
    from denshare.cli import backends, wording
    from denshare.formats.records import ModelsAnswer

    with backends.opened(where) as backend:
        if delete is not None:
            versions = backend.delete_model(delete, None).versions
            remark(f"Deleted {wording.counted(len(versions), 'version')} of {delete}.")
        entries = backend.models()
    answer(ModelsAnswer(models=entries), wording.listing(entries, "model", backend.url), as_json)
