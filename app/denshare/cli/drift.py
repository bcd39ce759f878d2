"""The commands that watch a stored model for drift."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from denshare.cli.options import AsJson, Reading, Version, Where, grouped
from denshare.cli.terminal import answer, progress

app = Typer()

Name = Annotated[str, Option(help="The model's name.")]


@app.command()
@grouped
def observe(
    file: Annotated[Path, Argument(metavar="FILE", help="New rows, oldest first, as CSV, TSV, Parquet or xlsx.")],
    *,
    name: Name = "default",
    version: Version = None,
    column: Annotated[
        list[str] | None,
        Option("--column", "-c", metavar="NAME[=HEADING]", help="Where the file has a column. Repeat it for each."),
    ] = None,
    reading: Reading,
    where: Where,
    as_json: AsJson = False,
) -> None:
    """Show new rows to a model's drift monitor."""
    from denshare.cli import backends, files, wording
    from denshare.service.files import target_selection

    with backends.opened(where) as backend:
        model = backend.model(name, version)
        rows = target_selection(files.read(file, reading), model.columns, column, None)
        files.mention_skipped(rows)
        with progress(f"Observing {len(rows.x):,} rows"), rows.naming_file_rows():
            status = backend.observe(rows.x, name=name, version=model.version, columns=rows.columns)
    answer(status, wording.drift(status), as_json, skipped_rows=rows.skipped)


@app.command()
@grouped
def drift(*, name: Name = "default", version: Version = None, where: Where, as_json: AsJson = False) -> None:
    """Find whether it is time to adapt again."""
    from denshare.cli import backends, wording

    with backends.opened(where) as backend:
        status = backend.drift(name, version)
    answer(status, wording.drift(status), as_json)
