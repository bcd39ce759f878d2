"""The source's commands."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from denshare.cli.options import AsJson, Paper, Reading, Version, Where, grouped, output_option, per_column_option
from denshare.cli.terminal import answer, remark
from denshare.errors import DenshareError

app = Typer()

Name = Annotated[str, Option(help="The center's name.")]
Dataset = Annotated[str, Option(help="The budget. Use separate ones only for separate people.")]


@app.command()
@grouped
def fit(
    files: Annotated[
        list[str],
        Argument(metavar="FILE...", help="Your rows, as CSV, TSV, Parquet or xlsx: files, or a pattern in quotes."),
    ],
    *,
    output: Annotated[Path | None, output_option("Also save the center as this JSON file.")] = None,
    column: Annotated[
        list[str] | None, Option("--column", "-c", metavar="NAME[=HEADING]", help="A column to share. Repeatable.")
    ] = None,
    epsilon: Annotated[float, Option(help="What this fit costs. Less is more private, and needs more rows.")] = 1.0,
    name: Name = "default",
    dataset: Dataset = "default",
    bounds: Annotated[
        list[str] | None, per_column_option("LOW:HIGH", "Where values can lie, such as 0: for never negative.")
    ] = None,
    resolution: Annotated[list[str] | None, per_column_option("STEP", "Such as 1 for whole minutes.")] = None,
    units: Annotated[list[str] | None, per_column_option("TEXT", "Published with the center.")] = None,
    issuer: Annotated[str | None, Option(help="Who made the center. Published with it.")] = None,
    population: Annotated[str | None, Option(help="Whom the rows describe. Published with it.")] = None,
    person: Annotated[str | None, Option(metavar="COLUMN", help="Ids, to protect people rather than rows.")] = None,
    max_rows_per_person: Annotated[int | None, Option(help="With --person: rows kept of each. By default 1.")] = None,
    y: Annotated[str | None, Option("--y", metavar="COLUMN", help="Densities, to fit a curve instead of rows.")] = None,
    publish_curve: Annotated[bool, Option("--publish-curve", help="Accept that a curve has no privacy.")] = False,
    idempotency_key: Annotated[str | None, Option(help="Repeating a fit with the same one pays only once.")] = None,
    cluster: Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler, to tally on its workers.")] = None,
    paper: Paper,
    reading: Reading,
    where: Where,
    as_json: AsJson = False,
) -> None:
    """Fit a private center to your rows. It spends privacy budget."""
    from denshare.cli import backends, columns, wording
    from denshare.cli.fitting import SourceFiles

    def options_for(names: list[str]) -> dict[str, Any]:
        return {
            "name": name,
            "dataset": dataset,
            "idempotency_key": idempotency_key,
            "columns": names,
            "epsilon": epsilon,
            "bounds": columns.bounds(bounds, names, otherwise=[(None, None)] * len(names)),
            "resolution": columns.numbers("--resolution", resolution, names, otherwise=[None] * len(names)),
            "metadata": {"issuer": issuer, "population": population, "units": columns.units(units, names)},
            "max_rows_per_person": max_rows_per_person,
            "publish_curve": publish_curve,
            **asdict(paper),
        }

    source = SourceFiles(files, reading, column, person, y, cluster)
    with backends.opened(where, output, *source.local_paths()) as backend:
        if output:
            backend.centers()  # a key that may fit but not export must fail before it spends
        fitted, skipped = source.fit(backend, options_for)
        try:
            if output:
                backend.center(fitted.name, fitted.version).save(output)
        except (DenshareError, OSError) as error:
            error.add_note("The center is paid for and stored; `denshare export` saves it at no further cost")
            raise
    answer(fitted, wording.fit(fitted, backend.url), as_json, ledger=backend.url, skipped_rows=skipped)
    remark(f"Saved {output}, the only file to share." if output else "`denshare export` saves it as a file to share.")


@app.command()
@grouped
def export(
    *,
    output: Annotated[Path | None, output_option("Save it here, instead of printing it.")] = None,
    name: Name = "default",
    version: Version = None,
    where: Where,
) -> None:
    """Save a stored center as a file. It costs no budget."""
    from denshare.cli import backends
    from denshare.cli.terminal import show_json

    with backends.opened(where, output) as backend:
        center = backend.center(name, version)
    if output:
        center.save(output)
        remark(f"Saved center {center.name}, version {center.version}, as {output}.")
    else:
        show_json(center)


@app.command()
@grouped
def centers(where: Where, as_json: AsJson = False) -> None:
    """List the stored centers."""
    from denshare.cli import backends, wording
    from denshare.formats.records import CentersAnswer

    with backends.opened(where) as backend:
        entries = backend.centers()
    answer(CentersAnswer(centers=entries), wording.listing(entries, "center", backend.url), as_json)


@app.command()
@grouped
def budget(
    *,
    dataset: Dataset = "default",
    limit: Annotated[float | None, Option(metavar="EPSILON", help="Set the most that it may spend.")] = None,
    where: Where,
    as_json: AsJson = False,
) -> None:
    """Show what a dataset has spent and has left, or set its limit."""
    from denshare.cli import backends, wording

    with backends.opened(where) as backend:
        state = backend.budget(dataset) if limit is None else backend.set_limit(limit, dataset)
    answer(state, wording.budget(state, backend.url), as_json, ledger=backend.url)
