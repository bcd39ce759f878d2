"""Xu and Yu's experiment again: their Table 2 and Figures 1 and 2, beside denshare's untuned default."""

from pathlib import Path

from rich.console import Console

from denshare.reproduce.experiment import PUBLISHED, SourceData, compare
from denshare.reproduce.figures import figure_1, figure_2
from denshare.reproduce.tables import default_table, exposure_table, literal_table


def run(folder: Path) -> None:
    """Prints the tables, and saves the two figures as PNG files in `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    console = Console(highlight=False)
    with console.status("Tuning the published method"):
        source = SourceData.drawn()
        comparisons = [compare(source, target) for target in PUBLISHED]
    for table in (literal_table(comparisons), default_table(comparisons), exposure_table(source)):
        console.print(table, "")
    for number, draw in enumerate((figure_1, figure_2), start=1):
        path = folder / f"figure-{number}.png"
        draw(source, comparisons[0]).savefig(path, dpi=130)
        console.print(f"Saved {path}", markup=False, soft_wrap=True)
