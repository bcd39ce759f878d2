"""The commands that verify a model, and save its record."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Typer

from denshare import saving
from denshare.cli.options import AsJson, Reading, Where, Which, grouped, output_option
from denshare.cli.terminal import answer, progress, remark
from denshare.cli.vocabulary import FLAGS
from denshare.formats.requests import WhichDocument
from denshare.formats.verification import VerifyRequest

app = Typer()


@app.command()
@grouped
def verify(
    file: Annotated[Path, Argument(metavar="FILE", help="Results of other healthy people, 20 or more in a group.")],
    *,
    options: Annotated[dict[str, Any], VerifyRequest],
    reading: Reading,
    where: Where,
    as_json: AsJson = False,
) -> None:
    """Test a model's limits, or others, on new healthy results."""
    from denshare.cli import backends, files
    from denshare.present import verification

    with backends.opened(where) as backend, progress("Verifying"):
        done = backend.verify(files.read(file, reading), **options)
    files.mention(done.reading)
    answer(done, verification.as_lines(done, FLAGS), as_json)


@app.command()
@grouped
def report(
    *, output: Annotated[Path, output_option("The HTML file.")] = Path("report.html"), which: Which, where: Where
) -> None:
    """Save a model's limits, origin and verification as a record to print and sign."""
    from denshare.cli import backends

    with backends.opened(where, output) as backend:
        saving.save(output, backend.report(**dict(WhichDocument.checked(which))).encode())
    remark(f"Saved {output}.")
