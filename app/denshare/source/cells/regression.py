"""One regression of a column's laws on its whole log.

The coefficients' mode is found by Gauss-Newton steps with a line search. Between steps, MacKay's update sets each
block's variance by the evidence. The Laplace posterior at the mode gives the standard errors.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve
from scipy.special import ndtr

from denshare.density import Floats
from denshare.density.laws import KNOTS
from denshare.source import tuning
from denshare.source.cells.arrow import Answers, Arrow
from denshare.source.cells.law import Figures, Law
from denshare.source.cells.log import Log
from denshare.source.cells.prior import Prior

_LONGEST_STEP = 1.0  # the root mean square change of a cell's log density, past which it is far from linear
_SETTLED = 0.02  # the same, for a last step
_WHOLE_STEP, _MOST_HALVINGS, _MOST_TRIES = 0.5, 8, 25
_FAR_SCORE = 6
_MOST_GROWTH = 300  # of a variance; answers that no law explains would drive it past what floats can solve
_MOST_ODDNESS = 1e5, _MOST_GROWTH
_DAMPING = 0.5  # coefficients' worth of a variance's last value in its next
_TUNING_DRAWS, _ERROR_DRAWS = 24, 200


class Coefficients(NamedTuple):
    """k sets of them."""

    shared: Floats  # (shared, k)
    own: Floats  # (groups, own, k)


@dataclass(frozen=True, eq=False)
class Fit:
    log: Log
    prior: Prior
    mode: Coefficients
    variances: Floats
    """Of each block."""
    oddness: Floats
    """For each group, the factors on the variances of its place and of its shape. One far group loosens no other."""
    portions: Floats
    """As in `Law`. Only a search sets them."""

    @classmethod
    def first(cls, log: Log, prior: Prior) -> Self:
        zero = Coefficients(np.zeros((len(prior.functions), 1)), np.zeros((log.groups, len(prior.own_blocks), 1)))
        return cls(log, prior, zero, prior.variances, np.ones((log.groups, 2)), np.ones(log.groups))

    @cached_property
    def law(self) -> Law:
        weights = self.prior.in_groups(*self.mode)[..., 0]
        return Law(self.log.bins, Figures._make(weights @ own for own in self.prior.basis.figures), self.portions)

    @property
    def lies_apart(self) -> NDArray[np.bool_]:
        """Which groups cannot take their place from the others."""
        return self.oddness[:, 0] > tuning.ODD_PLACE

    @property
    def shares(self) -> Floats:
        """(groups, bins)."""
        return self.law.shares

    @property
    def laws(self) -> Floats:
        """The shares, without what is left of the prior's far tails where the answers told against them."""
        bins, rows = self.log.bins, self.log.rows
        both = np.array([rows @ self.shares, rows.sum() * bins.prior / bins.prior.sum()])
        found, expected = np.minimum(both.cumsum(axis=1), both[:, ::-1].cumsum(axis=1)[:, ::-1])
        is_unseen = found < np.minimum(expected, bins.survey.histogram.deviations.min())
        shares = self.shares * ~(is_unseen & (np.abs(bins.scores) > _FAR_SCORE))
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))

    def refitted(self, log: Log, steps: int) -> Self:
        """Only whole steps count, and only they tell of the variances: a fit that is far off is not linear."""
        fit = replace(self, log=log)
        for _ in range(_MOST_TRIES):
            linear = _Linearised(fit)
            goal = replace(fit, mode=linear.solved(linear.working_answers))
            distance = fit._distance(goal)
            length, moved = fit._searched(linear, goal, min(1, _LONGEST_STEP / (distance + 1e-9)))
            fit = moved._tuned(linear, goal.mode) if length >= _WHOLE_STEP else moved
            steps -= length >= _WHOLE_STEP
            if not (steps and length) or (distance < _SETTLED and np.allclose(fit.variances, moved.variances, 0.3, 0)):
                break
        return moved

    def deviance(self) -> float:
        """Minus twice the log of Laplace's evidence and of the variances' priors. It compares fits of one log."""
        linear, growths = _Linearised(self), np.log(self.variances / self.prior.variances)
        of_answers = (linear.noise.whitened(self.residuals) ** 2).sum() + linear.log_determinant
        of_variances = ((growths / tuning.VARIANCE_LOG_SPREAD) ** 2).sum()
        of_oddness = ((np.log(self.oddness) + 1 / self.oddness) @ tuning.GROUP_FREEDOM).sum()
        of_modes = tuning.MODE_PRICE * self.log.bins.modes.shape[1]
        return float(of_answers + self._price(self.mode) + of_variances + of_oddness + of_modes)

    def standard_errors(self) -> Floats:
        """Of each group's quantiles at `KNOTS`, in scores, (groups, knots)."""
        linear, shares, levels = _Linearised(self), self.shares[:, None], ndtr(KNOTS)[:, None]
        below = ((levels - shares.cumsum(axis=2) + shares) / np.maximum(shares, 1e-300)).clip(0, 1)
        moves = below @ linear.slopes.mT @ self.prior.in_groups(*linear.simulated(_ERROR_DRAWS)[1])
        return np.asarray(np.sqrt((moves**2).mean(axis=2)) * np.sqrt(2 * np.pi) * np.exp(KNOTS**2 / 2))

    @property
    def _looseness(self) -> Floats:
        return np.exp(np.log(self.oddness) @ self.prior.aspects.T)

    @cached_property
    def coefficient_variances(self) -> Coefficients:
        own = self._looseness * self.variances[self.prior.own_blocks]
        return Coefficients(self.variances[self.prior.shared_blocks, None], own[..., None])

    @cached_property
    def residuals(self) -> Answers:
        (queries, answers, _), pooled, counts = self.log.by_group, self.log.pooled, self.log.rows[:, None] * self.shares
        by_group = answers[..., None] - queries @ counts[..., None]
        return Answers(by_group, (pooled.answers - pooled.queries @ counts.sum(axis=0))[:, None])

    def _price(self, mode: Coefficients) -> float:
        """Under the prior."""
        return float(sum((own**2 / scale).sum() for own, scale in zip(mode, self.coefficient_variances, strict=True)))

    def _distance(self, goal: Self) -> float:
        change = self.law.change(Figures._make(map(np.subtract, goal.law.figures, self.law.figures)))
        return float(np.sqrt((change**2 / (self.shares + 1e-300)).sum(axis=1).max()))

    def _towards(self, goal: Self, length: float) -> Self:
        mode = Coefficients(*(here + length * (there - here) for here, there in zip(self.mode, goal.mode, strict=True)))
        return goal if length == 1 else replace(self, mode=mode)

    def _searched(self, linear: "_Linearised", goal: Self, length: float) -> tuple[float, Self]:
        """The longest step that lowers the cost, and where it leads."""

        def cost(fit: Fit) -> float:
            return float((linear.noise.whitened(fit.residuals) ** 2).sum()) + self._price(fit.mode)

        before = cost(self)
        for _ in range(_MOST_HALVINGS):
            if cost(moved := self._towards(goal, length)) < before:
                return length, moved
            length /= 2
        return 0.0, self

    def _tuned(self, linear: "_Linearised", mode: Coefficients) -> Self:
        """A block's variance is its coefficients' sum of squares over the number of them that the answers determine."""
        found, missed = ([(own**2).mean(axis=-1) for own in each] for each in linear.simulated(_TUNING_DRAWS))
        shared, own = (known / (known + unknown) for known, unknown in zip(found, missed, strict=True))
        prior, squares = self.prior, mode.own[..., 0] ** 2
        blocks, count = np.r_[prior.shared_blocks, prior.own_blocks], len(prior.variances)
        sums = np.bincount(blocks, np.r_[mode.shared[:, 0] ** 2, (squares / self._looseness).sum(axis=0)], count)
        determined = np.bincount(blocks, np.r_[shared, own.sum(axis=0)], count)
        pull = 2 * np.log(self.variances / prior.variances) / tuning.VARIANCE_LOG_SPREAD**2
        variances = (sums + self.variances * (_DAMPING - pull.clip(max=0))) / (determined + _DAMPING + pull.clip(0))
        variances = np.minimum(variances, _MOST_GROWTH * prior.variances)
        of_groups = (squares / variances[prior.own_blocks] / self._looseness) @ prior.aspects * self.oddness
        oddness = (of_groups + tuning.GROUP_FREEDOM) / (own @ prior.aspects + tuning.GROUP_FREEDOM)
        return replace(self, variances=variances, oddness=oddness.clip(max=_MOST_ODDNESS))


class _Linearised:
    """The answers as linear in the coefficients, about a fit. Their errors are the noise and the rows' own chance."""

    def __init__(self, fit: Fit) -> None:
        self._fit, (log, prior, shares) = fit, (fit.log, fit.prior, fit.shares)
        queries, pooled, counts = log.by_group.queries.astype(float), log.pooled.queries, log.rows[:, None] * shares
        means, pooled_means = queries @ shares[..., None], shares @ pooled.T
        weighted, (groups, answers, bins) = (queries - means) * counts[:, None], queries.shape

        # Multinomial chance, and the error in each group's number of rows.
        unsure = log.row_variances[:, None, None] * means
        blocks = weighted @ queries.mT + unsure * means.mT + log.by_group.variances[..., None] * np.eye(answers)
        border = (weighted.reshape(-1, bins) @ pooled.T).reshape(groups, answers, len(pooled)) + unsure * pooled_means[
            :, None
        ]
        corner = pooled * counts.sum(axis=0) @ pooled.T + np.diag(log.pooled.variances)
        corner += pooled_means.T * (log.row_variances - log.rows) @ pooled_means
        self.noise = Arrow.of(blocks, border, corner)

        self.slopes, size = fit.law.slopes(prior.basis.figures), len(prior.own_blocks)
        slopes, of_pooled = (log.rows[:, None, None] * (own @ self.slopes.mT) for own in (queries, pooled))
        shared_pooled = np.einsum("gps,gs->ps", of_pooled[:, :, prior.functions], prior.loadings)
        self._shared = Answers(slopes[:, :, prior.functions] * prior.loadings[:, None], shared_pooled)
        self._own, own_pooled = slopes[:, :, :size], of_pooled[:, :, :size]
        self._own_pooled = own_pooled.transpose(1, 0, 2).reshape(len(pooled), -1)

        # Each group's own coefficients are integrated out, which keeps the arrow's shape.
        variances = fit.coefficient_variances
        scaled = self._own * variances.own.mT
        self._marginal = Arrow.of(
            blocks + scaled @ self._own.mT,
            border + scaled @ own_pooled.mT,
            corner + self._own_pooled * variances.own.ravel() @ self._own_pooled.T,
        )
        self._design = self._marginal.whitened(self._shared)
        self._precision = cho_factor(self._design.T @ self._design + np.diag(1 / variances.shared[:, 0]))

    @property
    def log_determinant(self) -> float:
        """Of the answers' covariance, with every coefficient integrated out."""
        of_shared = np.diag(self._precision[0]) ** 2 * self._fit.coefficient_variances.shared[:, 0]
        return self._marginal.log_determinant + float(np.log(of_shared).sum())

    @property
    def working_answers(self) -> Answers:
        """What the answers would be if they were linear in the figures."""
        fit, log = self._fit, self._fit.log
        moves = log.rows[:, None] * fit.law.change(fit.law.figures)
        by_group, pooled = log.by_group.queries @ moves[..., None], log.pooled.queries @ moves.sum(axis=0)
        return Answers(fit.residuals.by_group + by_group, fit.residuals.pooled + pooled[:, None])

    def solved(self, answers: Answers) -> Coefficients:
        """The posterior mean."""
        white = self._marginal.whitened(answers)
        shared = cho_solve(self._precision, self._design.T @ white, check_finite=False)
        dual = self._marginal.dual(white - self._design @ shared)
        own = self._own.mT @ dual.by_group
        own += (self._own_pooled.T @ dual.pooled).reshape(own.shape)
        return Coefficients(shared, self._fit.coefficient_variances.own * own)

    def simulated(self, count: int) -> tuple[Coefficients, Coefficients]:
        """For made-up truths from the prior: what the regression finds, and what it misses: a posterior error."""
        rng = np.random.default_rng(0)
        scales = self._fit.coefficient_variances
        truth = Coefficients(*(np.sqrt(own) * rng.normal(size=(*own.shape[:-1], count)) for own in scales))
        errors = self.noise.drawn(count, rng)
        by_group = self._shared.by_group @ truth.shared + self._own @ truth.own + errors.by_group
        pooled = self._shared.pooled @ truth.shared + self._own_pooled @ truth.own.reshape(-1, count) + errors.pooled
        found = self.solved(Answers(by_group, pooled))
        return found, Coefficients(truth.shared - found.shared, truth.own - found.own)
