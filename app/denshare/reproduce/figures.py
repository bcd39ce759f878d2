"""The paper's Figures 1 and 2, for one target."""

from string import ascii_lowercase

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from denshare.reproduce.experiment import METHODS, TARGET_POINTS, TEST_POINTS, Comparison, SourceData, Target, transfer

_SHOWN_MUS = (1, 2, 4, 10)


def figure_1(source: SourceData, comparison: Comparison) -> Figure:
    """The two domains, and the transfer as mu varies."""
    figure = Figure(figsize=(11, 4.4), layout="constrained")
    domains, transfers = figure.subplots(1, 2, sharey=True)
    core, (bandwidth, lambda_, _) = source.literal.points, comparison.setting
    domains.plot(TEST_POINTS, source.literal(TEST_POINTS), "C0", label="Source")
    domains.plot(core, source.literal(core), "C0o", fillstyle="none", label=f"Core set: {len(core)} raw records")
    domains.plot(TEST_POINTS, comparison.literal[1], "C1-.", label=METHODS[1])
    _finish(domains, comparison.target, "(a) Source and target")
    for mu in _SHOWN_MUS:
        curve = transfer(source, comparison.target, comparison.setting._replace(mu=mu))
        transfers.plot(TEST_POINTS, curve, linewidth=1, label=f"μ = {mu}")
    _finish(transfers, comparison.target, f"(b) Transfer at h = {bandwidth:.2f} and λ = {lambda_:g}")
    domains.set_ylabel("Density")
    figure.suptitle("Figure 1. The literal method, tuned on the test set")
    return figure


def figure_2(source: SourceData, comparison: Comparison) -> Figure:
    """The paper's four methods, and the default from either kind of center."""
    figure = Figure(figsize=(13, 7.5), layout="constrained")
    panels = figure.subplots(2, 3, sharex=True, sharey=True)
    curves = {
        **dict(zip(METHODS, comparison.literal, strict=True)),
        "Default, published curve": comparison.from_curve,
        f"Default, {len(source.x):,} private rows": comparison.from_private_rows,
    }
    for axes, letter, (name, curve) in zip(panels.flat, ascii_lowercase, curves.items(), strict=False):
        axes.plot(TEST_POINTS, curve, "C0" if name in METHODS else "C2", label="Estimate")
        _finish(axes, comparison.target, f"({letter}) {name}: error {comparison.target.error(curve):.1e}")
    figure.supylabel("Density")
    figure.suptitle("Figure 2. (a) to (d): the literal method, tuned on the test set. (e), (f): denshare, untuned")
    return figure


def _finish(axes: Axes, target: Target, title: str) -> None:
    axes.plot(TEST_POINTS, target.pdf(TEST_POINTS), "k--", linewidth=1, label="True target")
    axes.plot(TARGET_POINTS, target.pdf(TARGET_POINTS), "ko", markersize=5, label="Target pairs")
    axes.set(title=title, xlabel="x")
    axes.legend(loc="upper left", frameon=False, fontsize="small")
    axes.spines[["top", "right"]].set_visible(False)
