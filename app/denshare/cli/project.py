"""The command that reduces a wide table to a few columns."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer

from denshare import saving
from denshare.cli.options import Reading, grouped, output_option
from denshare.cli.terminal import progress, remark, show
from denshare.errors import adding
from denshare.limits import MAX_COLUMNS
from denshare.present.digits import counted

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

    from denshare.cli import backends, files
    from denshare.companions.reduction import Reduction, rows_in_common
    from denshare.intake import reading_of
    from denshare.tables import wide, with_columns

    kind = files.kind_of(output)
    backends.check_output(output, file, reference)
    with adding("about_reference", path=str(reference)):
        # Only the decimal mark is taken to be the same in both files.
        public = wide.reference_in(files.read(reference, {"decimal": reading.get("decimal")}), keep or [])
    table = files.read(file, reading, private=True)
    own = wide.measurements(table, public.names or [])
    names = [f"z{number}" for number in range(1, components + 1)]
    carried = wide.carried(table, own.names or [], names)
    if common := rows_in_common(own.exact, public.exact):
        remark(f"Warning: the reference holds {counted(common, 'row')} of {file}. Unless by chance, it is not public.")

    with threadpool_limits(1), progress(f"Projecting {len(own):,} rows"):
        reduction = Reduction.of(public.exact, components, method)
        coordinates = dict(zip(names, reduction(own.exact).T, strict=True))
        saving.save(output, with_columns(carried, own.has_row, coordinates, kind), private=True)
    files.mention(reading_of(replace(own, columns=None)))
    remark(f"Reduced {counted(own.low.shape[1], 'column')} to {', '.join(names)}.")
    remark(f"Saved {output}. Coordinates are not anonymous, so guard it as you guard your rows.")
    show([f"Map {reduction.fingerprint}. The other party must see the same."])
