"""Adaptation as a scikit-learn estimator."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from denshare.density import Floats
from denshare.formats.center import Center
from denshare.formats.options import Method
from denshare.intake import is_table
from denshare.target.adapting import adapt
from denshare.target.model import Model

try:
    from sklearn.base import BaseEstimator, DensityMixin
    from sklearn.utils.validation import check_is_fitted
except ModuleNotFoundError as error:
    raise ImportError("AdaptedDensity needs scikit-learn; install it with `pip install 'denshare[sklearn]'`") from error


class AdaptedDensity(DensityMixin, BaseEstimator):  # type: ignore[misc]
    """A density estimator that starts from a `center`. The other parameters are the options of `denshare.adapt`.

    Fitting reads only the center and the target's rows, so cross-validation spends no privacy budget.
    After `fit`, `model_` is the `Model`, with its report and its other questions.

    >>> from sklearn.model_selection import cross_val_score
    >>> from denshare import fit_source
    >>> rng = np.random.default_rng(0)
    >>> estimator = AdaptedDensity(fit_source(rng.normal(90, 12, 5000)))
    >>> cross_val_score(estimator, rng.normal(95, 12, (30, 1)), cv=3).shape
    (3,)
    """

    model_: Model

    def __init__(
        self,
        center: Center | dict[str, Any],
        *,
        mu: float | None = None,
        align: bool = True,
        keep_all: bool = False,
        columns: Sequence[str] | None = None,
        convert: Sequence[float] | None = None,
        bounds: Sequence[Sequence[float | None]] | None = None,
        resolution: Sequence[float | None] | None = None,
        method: Method | None = None,
        bandwidth: float | None = None,
        lambda_: float | None = None,
        nu: float | None = None,
    ) -> None:
        self.center = center
        self.mu = mu
        self.align = align
        self.keep_all = keep_all
        self.columns = columns
        self.convert = convert
        self.bounds = bounds
        self.resolution = resolution
        self.method = method
        self.bandwidth = bandwidth
        self.lambda_ = lambda_
        self.nu = nu

    def fit(self, X: Any, y: object = None) -> Self:
        """Adapts the center to the rows `X` (n, d). `y` is ignored, as by every density estimator."""
        self.model_ = adapt(x=X, **self.get_params(deep=False))
        self.n_features_in_ = len(self.model_.columns)
        if is_table(X):
            self.feature_names_in_ = np.array(list(X.columns), dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        return self

    def score_samples(self, X: ArrayLike) -> Floats:
        """The log density at each row, (n,)."""
        check_is_fitted(self)
        return self.model_.logpdf(X)

    def score(self, X: ArrayLike, y: object = None) -> float:
        """The mean log density of the rows, as for `GaussianMixture`. `KernelDensity` gives their sum instead."""
        return float(np.mean(self.score_samples(X)))

    def sample(
        self, n_samples: int = 1, random_state: int | np.random.Generator | np.random.RandomState | None = None
    ) -> Floats:
        """Draws (n_samples, d)."""
        check_is_fitted(self)
        if isinstance(random_state, np.random.RandomState):
            random_state = random_state.randint(2**31)
        return self.model_.rvs(n_samples, random_state).reshape(n_samples, self.n_features_in_)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")  # the default would take `lambda_` for the result of a fit
