"""The projections' time on 100,000 rows, and what they keep of a table beside PCA and no reduction.

python -m benchmarks.projection
"""

from time import perf_counter

import numpy as np
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KernelDensity
from threadpoolctl import threadpool_limits

from denshare.companions.kernel import Scaling
from denshare.companions.reduction import Reduction
from denshare.sklearn.projection import KCCA, KECA

ROWS, COMPONENTS, SPLITS = 100_000, 3, 20
METHODS = ("keca", "kcca", "pca", "none")


def print_times() -> None:
    print(f"Seconds to fit and transform {ROWS:,} rows on one core")
    for transformer, columns in ((KECA(), 2), (KCCA(), 2), (KCCA(orders=4), 2), (KECA(), 100)):
        rows = np.random.default_rng(0).normal(size=(ROWS, columns))
        start = perf_counter()
        transformer.fit_transform(rows)
        print(f"  {transformer!r:16}{columns:4} columns {perf_counter() - start:6.1f}", flush=True)


def novelty_auc(rows: np.ndarray, is_usual: np.ndarray, method: str, seed: int) -> float:
    """A third of the rows are the reference, a third's usual rows make a kernel density, and the rest are scored."""
    reference, known, scored = np.array_split(np.random.default_rng(seed).permutation(len(rows)), 3)
    reduce = Scaling.of(rows[reference]) if method == "none" else Reduction.of(rows[reference], COMPONENTS, method)
    usual = reduce(rows[known[is_usual[known]]])
    spread = usual.std(axis=0)
    density = KernelDensity(bandwidth="scott").fit(usual / spread)
    return roc_auc_score(is_usual[scored], density.score_samples(reduce(rows[scored]) / spread))


def print_comparison() -> None:
    print(f"AUC for telling other classes from one, in {COMPONENTS} components; mean of each class and {SPLITS} splits")
    print(f"  {'':16}" + "".join(f"{method:>7}" for method in METHODS))
    for name, load in (("wine", load_wine), ("breast cancer", load_breast_cancer)):
        rows, classes = load(return_X_y=True)
        trials = [(classes == usual, seed) for usual in np.unique(classes) for seed in range(SPLITS)]
        means = [np.mean([novelty_auc(rows, usual, method, seed) for usual, seed in trials]) for method in METHODS]
        print(f"  {name:16}" + "".join(f"{mean:7.3f}" for mean in means))


if __name__ == "__main__":
    with threadpool_limits(1):
        print_times()
        print_comparison()
