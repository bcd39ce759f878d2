"""Kernel entropy and kernel covariance component analysis as scikit-learn transformers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from denshare.companions.projection import ENTROPY, MOST_LANDMARKS, Projection, Statistic, fit_projection
from denshare.density import Floats
from denshare.errors import InvalidInput
from denshare.limits import MAX_MAGNITUDE, MIN_SPREAD

try:
    from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
    from sklearn.utils.validation import check_is_fitted, validate_data
except ModuleNotFoundError as error:
    raise ImportError("KECA and KCCA need scikit-learn; install it with `pip install 'denshare[sklearn]'`") from error

_MOST_ORDERS = 16


class _Transformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator, ABC):  # type: ignore[misc]
    projection_: Projection

    def __init__(self, n_components: int = 2, *, width: float | None = None, landmarks: int | None = None) -> None:
        self.n_components = n_components
        self.width = width
        self.landmarks = landmarks

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Finds the components of the rows `X` (n, d), whose columns should be standardised. `y` is ignored."""
        _check_count("n_components", self.n_components, MOST_LANDMARKS)
        if self.landmarks is not None:
            _check_count("landmarks", self.landmarks, MOST_LANDMARKS)
        if self.width is not None:
            _check_number("width", self.width, MIN_SPREAD)
        statistic = self._statistic()
        rows = validate_data(self, X, dtype=np.float64, ensure_min_samples=2)
        self.projection_ = fit_projection(
            rows, self.n_components, statistic, width=self.width, landmarks=self.landmarks
        )
        self._n_features_out = self.n_components
        return self

    def transform(self, X: ArrayLike) -> Floats:
        """The coordinates (n, n_components) of any rows, fitted or new."""
        check_is_fitted(self)
        return self.projection_(validate_data(self, X, dtype=np.float64, reset=False))

    @abstractmethod
    def _statistic(self) -> Statistic: ...


class KECA(_Transformer):
    """Kernel entropy component analysis: the kernel's components that carry the most of the rows' Renyi entropy.

    `width` is the Gaussian kernel's, by default the median distance between rows. The fit is exact for up to 2,000
    rows, and beyond that uses 500 of them as landmarks; `landmarks` sets another number, up to 3,000.
    After `fit`, `projection_` says which components were kept. It holds rows of `X`, so it is as private as they are.

    >>> from sklearn.datasets import load_iris
    >>> from sklearn.preprocessing import scale
    >>> KECA(3, width=1).fit(scale(load_iris().data)).projection_.ranks.tolist()
    [0, 1, 4]
    """

    def _statistic(self) -> Statistic:
        return ENTROPY


class KCCA(_Transformer):
    """Kernel covariance component analysis, and its generalised form. The parameters of `KECA` mean the same here.

    The matrix is the sum of weights[j] K(width / narrowings[j]), less (mu / n) K(width). By default the weights are
    equal and sum to 1, and the narrowings are sqrt(1 + 1/r) for r from 1 to `orders`.

    >>> rows = np.random.default_rng(0).normal(size=(50, 6))
    >>> KCCA(2, orders=4).fit(rows).transform(rows[:3] + 0.1).shape
    (3, 2)
    """

    def __init__(
        self,
        n_components: int = 2,
        *,
        width: float | None = None,
        landmarks: int | None = None,
        orders: int = 1,
        narrowings: Sequence[float] | None = None,
        weights: Sequence[float] | None = None,
        mu: float = 1.0,
    ) -> None:
        super().__init__(n_components, width=width, landmarks=landmarks)
        self.orders = orders
        self.narrowings = narrowings
        self.weights = weights
        self.mu = mu

    def _statistic(self) -> Statistic:
        _check_count("orders", self.orders, _MOST_ORDERS)
        _check_number("mu", self.mu, 0)
        if self.narrowings is None:
            narrowings = Statistic.of_orders(self.orders).narrowings
        elif self.orders == 1:
            narrowings = _numbers("narrowings", self.narrowings, 1)
        else:
            raise InvalidInput("orders_and_narrowings")
        equal = (1 / len(narrowings),) * len(narrowings)
        weights = equal if self.weights is None else _numbers("weights", self.weights, 0)
        if len(weights) != len(narrowings):
            raise InvalidInput("weights_for_orders")
        return Statistic(narrowings, weights, self.mu)


def _check_count(name: str, value: object, most: int) -> None:
    if not (isinstance(value, Integral) and 1 <= int(value) <= most):
        raise InvalidInput("count_range", field=name, most=most)


def _check_number(name: str, value: object, least: float) -> None:
    if not (isinstance(value, Real) and least <= float(value) <= MAX_MAGNITUDE):
        raise InvalidInput("number_range", field=name, least=least, most=MAX_MAGNITUDE)


def _numbers(name: str, values: Sequence[float], least: float) -> tuple[float, ...]:
    if np.ndim(values) != 1 or not 1 <= len(values) <= _MOST_ORDERS:
        raise InvalidInput("list_length", field=name, most=_MOST_ORDERS)
    for value in values:
        _check_number(f"each of {name}", value, least)
    return tuple(values)
