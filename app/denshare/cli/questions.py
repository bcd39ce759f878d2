"""The commands that put questions to a model."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from denshare import saving
from denshare.cli.options import AsJson, Reading, Topic, Where, grouped, output_option
from denshare.cli.terminal import answer, progress, remark, show
from denshare.errors import InvalidInput

app = Typer()

At = Annotated[
    list[str],
    Argument(metavar="FILE|X...", help="A file of rows, or points such as 5 -2.5. Commas join a point's coordinates."),
]
ScoredFile = Annotated[Path | None, output_option("Save the file's rows with their answers: csv, tsv, parquet, xlsx.")]
Coverage = Annotated[float, Option(help="The share of the population inside the interval.")]
Confidence = Annotated[float, Option(help="How often the range of an end holds the true end.")]

_NEGATIVE_NUMBERS = {"ignore_unknown_options": True}
_PICTURE_KINDS = ("png", "svg", "pdf")


@app.command()
@grouped
def interval(
    *, coverage: Coverage = 0.95, confidence: Confidence = 0.9, topic: Topic, where: Where, as_json: AsJson = False
) -> None:
    """Find the central interval, such as a reference interval."""
    from denshare.cli import backends, wording

    with backends.asking(topic, where) as asking:
        ends = asking.model.interval(coverage, confidence, **asking.about)
    answer(ends, asking.titled(wording.interval(ends)), as_json)


@app.command(context_settings=_NEGATIVE_NUMBERS)
@grouped
def score(
    at: At,
    *,
    output: ScoredFile = None,
    level: Annotated[float, Option(min=0, max=1, help="List a file's rows whose p-value is below this.")] = 0.05,
    topic: Topic,
    reading: Reading,
    where: Where,
    as_json: AsJson = False,
) -> None:
    """Find how unusual rows or values are."""
    from denshare.cli import wording
    from denshare.cli.points import asked_at

    with asked_at(at, output, topic, reading, where) as points, progress("Scoring"):
        scores = points.asking.model.score(points.x, **points.asking.about)
    lines = wording.unusual(scores, points.rows.row_numbers, level) if points.rows else wording.scores(scores)
    points.report(scores, lines, as_json)


@app.command(context_settings=_NEGATIVE_NUMBERS)
@grouped
def inside(
    at: At,
    *,
    output: ScoredFile = None,
    outliers: Annotated[float, Option(help="The share of the population that the boundary leaves outside.")] = 0.05,
    topic: Topic,
    reading: Reading,
    where: Where,
    as_json: AsJson = False,
) -> None:
    """Find whether rows lie in the region that the model knows."""
    from denshare.cli import wording
    from denshare.cli.points import asked_at

    with asked_at(at, output, topic, reading, where) as points, progress("Finding the boundary"):
        found = points.asking.model.inside(points.x, outliers, **points.asking.about)
    lines = wording.outside(found, points.rows.row_numbers, outliers) if points.rows else wording.insides(found)
    points.report(found, lines, as_json)


@app.command(context_settings=_NEGATIVE_NUMBERS)
@grouped
def cdf(
    at: At, *, output: ScoredFile = None, topic: Topic, reading: Reading, where: Where, as_json: AsJson = False
) -> None:
    """Find the share of the population below and above values."""
    from denshare.cli import wording
    from denshare.cli.points import asked_at

    with asked_at(at, output, topic, reading, where) as points, progress("Adding up"):
        shares = points.asking.model.cdf(points.x, **points.asking.about)
    points.report(shares, [] if output else wording.shares(shares), as_json)


@app.command()
@grouped
def quantile(
    p: Annotated[list[float], Argument(metavar="P...", help="Shares of the population, from 0 to 1.")],
    topic: Topic,
    where: Where,
    as_json: AsJson = False,
) -> None:
    """Find the values below which shares of the population lie."""
    from denshare.cli import backends, wording

    with backends.asking(topic, where) as asking:
        values = asking.model.quantile(p, **asking.about)
    answer(values, asking.titled(wording.quantiles(values)), as_json)


@app.command(context_settings=_NEGATIVE_NUMBERS)
@grouped
def density(
    at: At, *, output: ScoredFile = None, topic: Topic, reading: Reading, where: Where, as_json: AsJson = False
) -> None:
    """Find the density at points."""
    from denshare.cli import wording
    from denshare.cli.points import asked_at

    with asked_at(at, output, topic, reading, where) as points, progress("Evaluating"):
        heights = points.asking.model.density(points.x, **points.asking.about)
    points.report(heights, [] if output else wording.densities(heights), as_json)


@app.command()
@grouped
def sample(
    *,
    n: Annotated[int, Option("--n", "-n", min=1, help="How many rows.")] = 10,
    seed: Annotated[int | None, Option(min=0, help="The same seed gives the same rows.")] = None,
    output: Annotated[Path | None, output_option("Save them as csv, tsv, parquet or xlsx.")] = None,
    topic: Topic,
    where: Where,
    as_json: AsJson = False,
) -> None:
    """Draw random rows from the model, as CSV."""
    import numpy as np

    from denshare.cli import backends, files
    from denshare.cli.terminal import show_json

    kind = files.kind_of(output)
    with backends.asking(topic, where, output) as asking, progress("Drawing"):
        draws = asking.model.sample(n, seed, **asking.about)
    columns = dict(zip(draws.columns, np.reshape(draws.x, (n, -1)).T, strict=True))
    if output:
        saving.save(output, files.new_table(columns, kind), private=True)
        remark(f"Saved {output}.")
    if as_json:
        show_json(draws)
    elif not output:
        show(files.new_table(columns, kind).decode().splitlines())


@app.command()
@grouped
def plot(
    *,
    output: Annotated[Path, output_option("The picture: png, svg or pdf.")] = Path("plot.png"),
    rows: Annotated[Path | None, Option(metavar="FILE", help="Mark the rows of this file.")] = None,
    center: Annotated[Path | None, Option(metavar="FILE", help="Draw this center's curves beside the model's.")] = None,
    coverage: Coverage = 0.95,
    confidence: Confidence = 0.9,
    topic: Topic,
    reading: Reading,
    where: Where,
) -> None:
    """Save a picture of the model."""
    from io import BytesIO

    from denshare.cli import backends, files
    from denshare.present import plots
    from denshare.service.files import target_selection

    if (kind := output.suffix.lower().removeprefix(".")) not in _PICTURE_KINDS:
        raise InvalidInput("picture_ending")
    with backends.asking(topic, where, output, rows, center) as asking:
        named = topic.column or asking.columns
        marked = target_selection(files.read(rows, reading), asking.columns, named, None).x if rows else None
        source = files.read_center(center) if center else None
        with progress("Drawing"):
            figure = plots.draw(
                asking.model, asking.about, coverage=coverage, confidence=confidence, rows=marked, center=source
            )
            figure.savefig(picture := BytesIO(), format=kind, dpi=150)
    saving.save(output, picture.getvalue(), private=rows is not None)
    remark(f"Saved {output}.")
