"""The target's commands that make, list, watch and remove models."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

from typer import Argument, Option, Typer

from denshare.cli.options import AsJson, Reading, Where, Which, grouped, output_option
from denshare.cli.terminal import answer, progress, remark
from denshare.cli.vocabulary import FLAGS
from denshare.errors import InvalidInput
from denshare.formats.requests import AdaptRequest, ObserveRequest, WhichDocument
from denshare.present.digits import counted

if TYPE_CHECKING:
    from denshare.service.local import Local

app = Typer()


@app.command()
@grouped
def adapt(
    center_files: Annotated[
        list[Path], Argument(metavar="CENTER...", help="The JSON file that the source gave you, or up to 10.")
    ],
    file: Annotated[Path, Argument(metavar="FILE", help="Your rows, as CSV, TSV, Parquet or xlsx.")],
    *,
    output: Annotated[Path | None, output_option("Also save the model as this JSON file. It holds your rows.")] = None,
    volunteers: Annotated[
        Path | None, Option(metavar="FILE", help="With --routine: more rows, of healthy people.")
    ] = None,
    options: Annotated[dict[str, Any], AdaptRequest, "source", "source_name", "source_version"],
    reading: Reading,
    where: Where,
    as_json: AsJson = False,
) -> None:
    """Adapt a source's center to your own routine results, or to a few volunteers."""
    from denshare.cli import backends, files
    from denshare.present import lines

    if output and backends.service_url(where):
        raise InvalidInput("model_stays_in_service")
    with backends.opened(where, output, *center_files, file, volunteers) as backend:
        options |= {"volunteers": files.read(volunteers, {})} if volunteers else {}
        centers, table = list(map(files.read_center, center_files)), files.read(file, reading)
        with progress(f"Adapting to {len(table):,} rows"):
            made = backend.adapt(table, centers=centers, **options)
        files.mention(made.reading)
        if output:
            cast("Local", backend).target.find(made.name, made.version)[1].save(output)
    answer(made, lines.model(made, backend.url, FLAGS), as_json)
    if output:
        remark(f"Saved {output}. It holds your rows, so guard it as you guard them.")


@app.command()
@grouped
def models(
    *,
    delete: Annotated[str | None, Option(metavar="NAME", help="First delete every version of this model.")] = None,
    force: Annotated[bool, Option("--force", help="Delete it even if it was approved.")] = False,
    where: Where,
    as_json: AsJson = False,
) -> None:
    """List the stored models."""
    from denshare.cli import backends
    from denshare.formats.records import ModelsAnswer
    from denshare.present import lines

    with backends.opened(where) as backend:
        if delete is not None:
            versions = backend.delete_model(delete, None, force=force).versions
            remark(f"Deleted {counted(len(versions), 'version')} of {delete}.")
        entries = backend.models()
    answer(ModelsAnswer(models=entries), lines.listing(entries, "model", backend.url), as_json)


@app.command()
@grouped
def observe(
    file: Annotated[Path, Argument(metavar="FILE", help="New rows, oldest first, as CSV, TSV, Parquet or xlsx.")],
    *,
    options: Annotated[dict[str, Any], ObserveRequest],
    reading: Reading,
    where: Where,
    as_json: AsJson = False,
) -> None:
    """Show new rows to a model's drift monitor."""
    from denshare.cli import backends, files
    from denshare.present import lines

    with backends.opened(where) as backend, progress("Observing"):
        status = backend.observe(files.read(file, reading), **options)
    files.mention(status.reading)
    answer(status, lines.drift(status), as_json)


@app.command()
@grouped
def drift(*, which: Which, where: Where, as_json: AsJson = False) -> None:
    """Find whether it is time to adapt again."""
    from denshare.cli import backends
    from denshare.present import lines

    with backends.opened(where) as backend:
        status = backend.drift(**dict(WhichDocument.checked(which)))
    answer(status, lines.drift(status), as_json)
