"""The commands that verify limits, approve them, and save their record."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from denshare import saving
from denshare.cli.options import AsJson, Reading, Where, grouped, output_option
from denshare.cli.terminal import answer, progress, remark
from denshare.cli.vocabulary import FLAGS
from denshare.formats.approval import ApproveRequest, WhichDay
from denshare.formats.document import typed_fields
from denshare.formats.verification import Verifications, VerifyRequest, VoidRequest, WhichLimits

app = Typer()

_LIMITS = "Test these in place of the model's own: a table of an insert's limits, or typed ones. Repeatable."


@app.command()
@grouped
def verify(
    file: Annotated[
        Path, Argument(metavar="FILE", help="New routine results, or 20 other healthy people of each group.")
    ],
    *,
    limits: Annotated[list[str] | None, Option(metavar="FILE|[COLUMN[,GROUP:VALUE...]=]LOW:HIGH", help=_LIMITS)] = None,
    center: Annotated[
        Path | None, Option(metavar="FILE", help="Test the limits of this center, and store nothing.")
    ] = None,
    options: Annotated[dict[str, Any], VerifyRequest, "limits"],
    reading: Reading,
    where: Where,
    as_json: AsJson = False,
) -> None:
    """Test a model's limits, or others, on new results."""
    from denshare.cli import backends, files
    from denshare.present import verification

    if limits and len(limits) == 1 and (":" not in limits[0] or Path(limits[0]).is_file()):
        options |= files.read_insert(Path(limits[0]), options.get("insert"))
    elif limits:
        options |= typed_fields(VerifyRequest, {"limits": limits})
    options |= {"center": files.read_center(center).model_dump(mode="json")} if center else {}
    with backends.opened(where) as backend, progress("Verifying"):
        done = backend.verify(files.read(file, reading), **options)
    files.mention(done.reading)
    answer(done, verification.as_lines(done, FLAGS), as_json)


@app.command()
@grouped
def verifications(*, which: Annotated[dict[str, Any], WhichLimits], where: Where, as_json: AsJson = False) -> None:
    """List the rounds of a verification, with their ids."""
    from denshare.cli import backends
    from denshare.present import verification

    with backends.opened(where) as backend:
        rounds = backend.verifications(**dict(WhichLimits.checked(which)))
    answer(Verifications(verifications=rounds), verification.rounds(rounds), as_json)


@app.command()
@grouped
def void(
    id: Annotated[int, Argument(metavar="ID", help="As `denshare verifications` lists it.")],
    *,
    options: Annotated[dict[str, Any], VoidRequest, "id"],
    where: Where,
    as_json: AsJson = False,
) -> None:
    """Withdraw a verification that should not count. It stays listed."""
    from denshare.cli import backends

    with backends.opened(where) as backend:
        done = backend.void(id, **options)
    answer(done, [f"Verification {id} of {done.kind} {done.name}, version {done.version}, no longer counts."], as_json)


@app.command()
@grouped
def approve(*, options: Annotated[dict[str, Any], ApproveRequest], where: Where, as_json: AsJson = False) -> None:
    """Freeze a model's table of limits, to be in force from a day on."""
    from denshare.cli import backends
    from denshare.present import verification

    with backends.opened(where) as backend:
        entry = backend.approve(**options)
    answer(entry, verification.approval(entry), as_json)


@app.command()
@grouped
def approvals(*, which: Annotated[dict[str, Any], WhichDay], where: Where, as_json: AsJson = False) -> None:
    """Show which table was in force when, and what each changed."""
    from denshare.cli import backends
    from denshare.present import verification

    with backends.opened(where) as backend:
        found = backend.approvals(**dict(WhichDay.checked(which)))
    answer(found, verification.history(found), as_json)


@app.command()
@grouped
def report(
    *,
    output: Annotated[Path, output_option("The HTML file.")] = Path("report.html"),
    which: Annotated[dict[str, Any], WhichLimits],
    where: Where,
) -> None:
    """Save a model's limits, origin and verification as a record to print and sign."""
    from denshare.cli import backends

    with backends.opened(where, output) as backend:
        saving.save(output, backend.report(**dict(WhichLimits.checked(which))).encode())
    remark(f"Saved {output}.")
