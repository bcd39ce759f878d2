"""The demo's picture: each estimate over the flights that none of them saw."""

from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from denshare.density import Floats

LogDensity = Callable[[Floats], Floats]

_STYLES = [("#0b62a4", "-", 2.6), ("#3d9970", ":", 1.8), ("#d9730d", "-", 1.6), ("#555555", "--", 1.2)]


def save(file: Path, estimates: Mapping[str, LogDensity], known: Floats, unseen: Floats) -> None:
    """Draws the bulk on a linear scale and the tail on a logarithmic one. The first estimate stands out."""
    figure = Figure(figsize=(11, 4.6), layout="constrained")
    figure.suptitle(f"Virgin America's departure delays, estimated from {len(known)} flights", fontweight="bold")
    bulk, tail = figure.subplots(1, 2)
    for axes, title, edges in (
        (bulk, "Most flights", np.arange(-20.5, 60, 2)),
        (tail, "Long delays, on a log scale", np.arange(-25.5, 245, 10)),
    ):
        heights = np.histogram(unseen, edges)[0] / len(unseen) / np.diff(edges)
        axes.stairs(heights, edges, fill=True, color="#dde2e8", label=f"{len(unseen):,} unseen flights")
        grid = np.linspace(edges[0], edges[-1], 600)
        for (label, log_density), (color, dashes, width) in zip(estimates.items(), _STYLES, strict=True):
            axes.plot(grid, np.exp(log_density(grid)), color=color, linestyle=dashes, linewidth=width, label=label)
        rug = np.full(len(known), 0.02)
        axes.plot(known, rug, "k|", transform=axes.get_xaxis_transform(), label=f"the {len(known)} known flights")
        axes.set(title=title, xlabel="minutes late", xlim=(edges[0], edges[-1]))
        axes.spines[["top", "right"]].set_visible(False)
    bulk.set(ylabel="density per minute", ylim=(0, None))
    bulk.legend(frameon=False, fontsize=9)
    tail.set(yscale="log", ylim=(1e-5, 0.2))
    figure.savefig(file, dpi=140)
