"""The command that draws a model."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option, Typer

from denshare import saving
from denshare.cli.options import InFile, ModelPath, Where, grouped, output_option
from denshare.cli.terminal import progress, remark
from denshare.errors import InvalidInput
from denshare.formats.options import ReadOptions
from denshare.target.questions import Density, Interval, Intervals

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from denshare.cli.backends import ChosenModel
    from denshare.tables import Table

app = Typer()

_PICTURE_KINDS = ("png", "svg", "pdf")


@app.command()
@grouped
def plot(
    *,
    output: Annotated[Path, output_option("The picture: png, svg or pdf.")] = Path("plot.png"),
    rows: Annotated[Path | None, Option(metavar="FILE", help="Mark the rows of this file.")] = None,
    center: Annotated[Path | None, Option(metavar="FILE", help="Draw this center's curves beside the model's.")] = None,
    options: Annotated[dict[str, Any], Intervals, "side", "approved", "on"],
    model: ModelPath = None,
    reading: Annotated[dict[str, Any], ReadOptions, "rows"],
    where: Where,
) -> None:
    """Save a picture of the model."""
    from io import BytesIO

    from denshare.cli import backends, files
    from denshare.present import centiles

    if (kind := output.suffix.lower().removeprefix(".")) not in _PICTURE_KINDS:
        raise InvalidInput("picture_ending")
    question = Intervals.checked(options)
    with backends.chosen_model(question, InFile(model), where, output, rows, center) as chosen, progress("Drawing"):
        if not (chosen.outline.groups or question.over):
            figure = _density_picture(chosen, question, files.read(rows, reading) if rows else None, center)
        elif rows or center:
            raise InvalidInput("not_for_centiles", field="rows" if rows else "center")
        else:
            figure = centiles.draw(chosen, question, chosen.outline.groups.smooth if chosen.outline.groups else None)
        figure.savefig(picture := BytesIO(), format=kind, dpi=150)
    saving.save(output, picture.getvalue(), private=rows is not None)
    remark(f"Saved {output}.")


def _density_picture(chosen: "ChosenModel", asked: Intervals, rows: "Table | None", center: Path | None) -> "Figure":
    from denshare.cli import files
    from denshare.formats.center import Center
    from denshare.intake import as_points, reading_of
    from denshare.present import plots

    columns, marked = [column.name for column in asked.columns_among(chosen.outline)], None
    if rows:
        at_rows, found = Density(x=rows, column=asked.column or columns).at_rows(chosen.outline)
        files.mention(reading_of(found))
        marked = as_points(at_rows.x, columns, found.names)
    source = Center.given(files.read_center(center).model_dump(mode="json")) if center else None
    return plots.draw(
        chosen,
        Interval.checked(asked.model_dump(include=set(Interval.model_fields)) | {"column": columns}),
        marked,
        source,
    )
