"""The command that reduces a wide table to a few columns."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer

from denshare import saving
from denshare.cli.options import Reading, grouped, output_option
from denshare.cli.terminal import progress, remark, show
from denshare.limits import MAX_COLUMNS

app = Typer()


@app.command()
@grouped
def project(
    file: Annotated[Path, Argument(metavar="FILE", help="Your rows, as CSV, TSV, Parquet or xlsx.")],
    *,
    reference: Annotated[Path, Option(metavar="FILE", help="Public or synthetic rows that both parties hold.")],
    output: Annotated[Path, output_option("The reduced table: csv, tsv, parquet or xlsx.")],
    components: Annotated[int, Option("--components", "-k", min=1, max=MAX_COLUMNS, help="How many to make.")] = 3,
    method: Annotated[Literal["keca", "kcca", "pca"], Option(help="pca is linear, and often as good.")] = "keca",
    keep: Annotated[
        list[str] | None, Option(metavar="NAME", help="Leave this numeric column as it is, such as an id. Repeatable.")
    ] = None,
    reading: Reading,
) -> None:
    """Reduce a wide table to a few columns, with a map that the other party can make too."""
    from threadpoolctl import threadpool_limits

    from denshare.cli import backends, files, wide
    from denshare.cli.wording import counted
    from denshare.companions.reduction import Reduction, rows_in_common
    from denshare.tables import with_columns

    kind = files.kind_of(output)
    backends.check_output(output, file, reference)
    public = wide.read_reference(reference, reading, keep or [])
    table = files.read(file, reading)
    own = wide.measurements(table, public.columns)
    names = [f"z{number}" for number in range(1, components + 1)]
    carried = wide.carried(table, own.columns, names)
    if common := rows_in_common(own.rows, public.rows):
        remark(f"Warning: the reference holds {counted(common, 'row')} of {file}. Unless by chance, it is not public.")

    with threadpool_limits(1), progress(f"Projecting {len(own.rows):,} rows"):
        reduction = Reduction.of(public.rows, components, method)
        coordinates = dict(zip(names, reduction(own.rows).T, strict=True))
        saving.save(output, with_columns(carried, own.kept, coordinates, kind), private=True)
    if own.skipped:
        remark(f"Left {counted(own.skipped, 'row')} with a missing value empty, of {len(table):,}.")
    remark(f"Reduced {counted(len(own.columns), 'column')} to {', '.join(names)}.")
    remark(f"Saved {output}. Coordinates are not anonymous, so guard it as you guard your rows.")
    show([f"Map {reduction.fingerprint}. The other party must see the same."])
