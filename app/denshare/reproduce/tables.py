"""The reproduction's tables."""

import numpy as np
from rich.box import SIMPLE_HEAD
from rich.table import Table

from denshare.reproduce.experiment import METHODS, PUBLISHED, Comparison, SourceData


def literal_table(comparisons: list[Comparison]) -> Table:
    table = _table(
        "Table 2 by the literal method, tuned on the test set",
        "Mean squared error at 500 points of [-4, 4]. As in the paper, the last three methods show their best over "
        "a grid of parameters, judged on the true curve. No user can tune so.",
        "Target",
        "",
        *METHODS,
        "mu",
    )
    for each in comparisons:
        errors = (f"{each.target.error(curve):.2e}" for curve in each.literal)
        table.add_row(_name(each), "here", *errors, f"{each.setting.mu:g}")
        table.add_row("", "paper", *(f"{error:.2e}" for error in PUBLISHED[each.target]), style="dim")
    return table


def default_table(comparisons: list[Comparison]) -> Table:
    table = _table(
        "The same five pairs with denshare's default, untuned",
        "The private center has epsilon 1 and fresh noise, so its column varies from run to run.",
        "Target",
        "Paper, tuned",
        "Here, tuned",
        "Default,\npublished curve",
        "Default,\nprivate rows",
    )
    for each in comparisons:
        errors = map(each.target.error, (each.literal[-1], each.from_curve, each.from_private_rows))
        table.add_row(_name(each), *(f"{error:.2e}" for error in (PUBLISHED[each.target][-1], *errors)))
    return table


def exposure_table(source: SourceData) -> Table:
    table = _table(
        "What leaves the source",
        "Only the private center carries a guarantee. A published curve merely keeps its points off the records.",
        "Center",
        "Points",
        "That are source records",
    )
    exported = {
        "The paper's core set": source.literal.points,
        "Default, published curve": np.array(source.published_center.points),
        "Default, private rows": np.array(source.private_center.points),
    }
    for name, points in exported.items():
        table.add_row(name, str(len(points)), str(np.isin(points, source.x).sum()))
    return table


def _table(title: str, caption: str, *headers: str) -> Table:
    return Table(*headers, title=title, caption=caption, box=SIMPLE_HEAD, title_justify="left", caption_justify="left")


def _name(comparison: Comparison) -> str:
    return "N({:g}, {:g}²)".format(*comparison.target)
