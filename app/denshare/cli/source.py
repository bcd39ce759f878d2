"""The source's commands."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from denshare.cli.options import AsJson, Reading, Where, Which, grouped, output_option
from denshare.cli.terminal import answer, remark
from denshare.cli.vocabulary import FLAGS
from denshare.errors import DenshareError, Unavailable
from denshare.formats.requests import FitRequest, WhichDocument

app = Typer()


@app.command()
@grouped
def fit(
    files: Annotated[
        list[str],
        Argument(metavar="FILE...", help="Your rows, as CSV, TSV, Parquet or xlsx: files, or a pattern in quotes."),
    ],
    *,
    output: Annotated[Path | None, output_option("Also save the center as this JSON file.")] = None,
    options: Annotated[dict[str, Any], FitRequest],
    plan: Annotated[bool, Option("--plan", help="Show what it would cost and release, and spend nothing.")] = False,
    anyway: Annotated[bool, Option("--anyway", help="Pay for a fit even if its plan shows a fault.")] = False,
    cluster: Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler, to tally on its workers.")] = None,
    reading: Reading,
    where: Where,
    as_json: AsJson = False,
) -> None:
    """Fit a private center to your rows. It spends privacy budget."""
    from denshare.cli import backends
    from denshare.cli.files import mention
    from denshare.cli.fitting import SourceFiles, warn_of_shortfall
    from denshare.present import lines

    source = SourceFiles(files, reading, cluster, are_sent=bool(backends.service_url(where)) and not plan)
    with backends.opened(where, output, *source.local_paths()) as backend:
        if plan:
            request, found = FitRequest.checked({"x": None, **options}), source.plan(options)
            cost = backend.cost(request.dataset, request.epsilon)
            mention(found.reading)
            answer(found, lines.plan(found, cost), as_json, cost=cost.model_dump())
            for notice in found.withheld:
                warn_of_shortfall([notice])
            warn_of_shortfall(found.shortfall(cost.largest_epsilon))
            return
        if output:
            backend.centers()  # a key that may fit but not export must fail before it spends
        fitted = source.fit(backend, options, anyway=anyway)
        try:
            if output and not fitted.draft:
                backend.center(fitted.name, fitted.version).save(output)
        except (DenshareError, OSError) as error:
            raise Unavailable("center_not_saved", path=str(output), cause=str(error)) from None
    mention(fitted.reading)
    answer(fitted, lines.fit(fitted, backend.url, FLAGS), as_json, ledger=backend.url)
    if fitted.draft:
        remark(
            "It is a draft, so no file is saved. Once `denshare release` has published it, `denshare export` saves it."
        )
    else:
        remark(
            f"Saved {output}, the only file to share." if output else "`denshare export` saves it as a file to share."
        )


@app.command()
@grouped
def export(
    *,
    output: Annotated[Path | None, output_option("Save it here, instead of printing it.")] = None,
    which: Which,
    where: Where,
) -> None:
    """Save a stored center as a file. It costs no budget."""
    from denshare.cli import backends
    from denshare.cli.terminal import show_json

    with backends.opened(where, output) as backend:
        center = backend.center(**dict(WhichDocument.checked(which)))
    if output:
        center.save(output)
        remark(f"Saved center {center.name}, version {center.version}, as {output}.")
    else:
        show_json(center)


@app.command()
@grouped
def centers(where: Where, as_json: AsJson = False) -> None:
    """List the stored centers."""
    from denshare.cli import backends
    from denshare.formats.records import CentersAnswer
    from denshare.present import lines

    with backends.opened(where) as backend:
        entries = backend.centers()
    answer(CentersAnswer(centers=entries), lines.listing(entries, "center", backend.url), as_json)


@app.command()
@grouped
def budget(
    *,
    dataset: Annotated[str, Option(help="Whose budget.")] = "default",
    limit: Annotated[float | None, Option(metavar="EPSILON", help="Set the most that it may spend.")] = None,
    approval: Annotated[bool | None, Option(help="Make each fit a draft, until another key releases it.")] = None,
    where: Where,
    as_json: AsJson = False,
) -> None:
    """Show what a dataset has spent and has left, or set its limit."""
    from denshare.cli import backends
    from denshare.present import lines

    with backends.opened(where) as backend:
        is_changed = limit is not None or approval is not None
        state = backend.set_limit(limit, dataset, approval=approval) if is_changed else backend.budget(dataset)
    answer(state, lines.budget(state, backend.url), as_json, ledger=backend.url)
