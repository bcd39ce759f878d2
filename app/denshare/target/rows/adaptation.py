"""Adaptation to raw rows: a stack of many candidates and, for one column, the center under a monotone map.

The map knows the tails better when it is true, and the stack can follow any shape. Held-out rows weigh the two.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy.special import expit

from denshare.density import Density, Floats, Part
from denshare.density.merging import merged
from denshare.target.posterior import Draws, Weighted, mixed, resampled, worth_of_fit
from denshare.target.problem import Adaptation, Problem, mu_for, share_for
from denshare.target.rows.blend import Blend, Candidates
from denshare.target.rows.column import FEWEST_FOR_A_SCALE, ColumnFit
from denshare.target.rows.modes import without_absent_modes
from denshare.target.rows.sample import ROWS_THAT_SET_A_SCALE, Sample

# Tuned; benchmarks/limits.py and benchmarks/accuracy measure a change.
_TEMPER = 0.8
_GUARD_ROWS, _PRIOR_ROWS = 0.05, 8

_MAX_TERMS = 50
_MERGING_NATS, _MERGING_NATS_OF_MANY = 0.03, 0.01  # many rows earn finer detail
_NEGLIGIBLE_SHARE = 0.005
_NEGLIGIBLE_MASS = 1e-15


def adapt_to_rows(problem: Problem) -> Adaptation:
    if problem.align:
        center, *others = (without_absent_modes(center, problem.x) for center, _ in problem.sources)
        problem = replace(problem, center=center, others=tuple(others))
    sample = Sample.of(problem)
    columns = [ColumnFit.of(problem, sample, column, sample.scored) for column in range(problem.x.shape[1])]
    if len(problem.censored):
        sample = sample.with_rows(columns[0].imputed(0 if problem.mu == 0 else columns[0].likely_share)[:, None])
    fitting = _Fitting(sample, Candidates.of(sample, problem), columns, problem.align)

    mu = mu_for(fitting.likely_share()) if problem.mu is None else problem.mu
    alone = fitting.at(0)
    fit = fitting.at(share_for(mu)) if mu else alone
    # A share that was chosen on the rows may not be scored on them.
    gains = (fit.held_out if problem.mu is not None else fitting.held_out()) - alone.held_out
    as_sent = np.logaddexp(fitting.candidates.as_sent, sample.judges.stray_level).mean(axis=1).max()
    levels = fitting.levels
    return Adaptation(
        fit.density,
        alone.density,
        source_share=fit.share,
        gains=gains if len(gains) >= ROWS_THAT_SET_A_SCALE else None,
        misfit=float(alone.held_out.mean() - as_sent),
        mu=mu,
        center_weights=fit.center_weights,
        draws=[
            Draws(fit.density.marginal([at]), len(sample.x), partial(levels, fit, at), partial(levels, alone, at))
            for at in range(len(columns))
        ],
    )


@dataclass(frozen=True, eq=False)
class _Fit:
    share: float
    density: Density
    held_out: Floats
    center_weights: Floats
    mapped: float
    """The weight of the map; the stack has the rest."""


@dataclass(frozen=True, eq=False)
class _Fitting:
    sample: Sample
    candidates: Candidates
    columns: list[ColumnFit]
    align: bool

    def likely_share(self) -> float:
        blend, share = self.candidates.freely_blended, min(self.columns[0].likely_share, 1 - self._guard_share)
        mapped, _ = self._weighed(blend, share)
        return max(mapped * share + (1 - mapped) * blend.share, _NEGLIGIBLE_MASS)

    def held_out(self) -> Floats:
        return self._weighed(self.candidates.freely_blended, self.columns[0].likely_share)[1]

    def at(self, share: float) -> _Fit:
        """The fit in which the centers have exactly `share` between them."""
        blend, column = self.candidates.corrected(share), self.columns[0]
        mapped, held_out = self._weighed(blend, share)
        body, guard = blend.parts(1 - mapped) if mapped < 1 else ([], 0.0)
        if mapped:
            guarded = min(self._guard_share, 1 - share)
            body += _scaled(column.parts(share / (1 - guarded)), mapped * (1 - guarded))
            guard += mapped * guarded
        budget = _MERGING_NATS_OF_MANY if self.sample.is_large else _MERGING_NATS
        parts = [*merged(body, _MAX_TERMS - len(self.sample.guard.terms), budget), self.sample.guard.with_mass(guard)]
        density = Density(tuple(part for part in parts if part.terms.mass > _NEGLIGIBLE_MASS), self.sample.box)
        return _Fit(share, density, held_out, mapped * column.center_weights + (1 - mapped) * blend.centers, mapped)

    def levels(self, fit: _Fit, position: int, x: Floats) -> Weighted:
        """Draws of one column's cdf: from its map as far as that is trusted, and otherwise from about the fit."""
        column, marginal, count = self.columns[position], fit.density.marginal([position]), len(self.sample.x)
        share, mapped = fit.share, fit.mapped
        if len(self.columns) > 1 and self._may_map(share):
            # A joint stack has no held-out score for one column, so it pays for the freedom that it had there.
            share = share and column.likely_share
            stacked = marginal.logpdf(self.sample.judges.x[:, [position]]) - (1 + np.sqrt(count) / 4) / count
            mapped = _trust(column, share, column.held_out(share), stacked)
        if mapped == 1:
            return column.levels(share, x)
        around_fit = resampled(marginal.cdf(x), worth_of_fit(count, fit.share))
        return mixed([mapped, 1 - mapped], [column.levels(share, x), around_fit]) if mapped else around_fit

    def _weighed(self, blend: Blend, share: float) -> tuple[float, Floats]:
        """The weight of the map against `blend`, and each row's held-out log density under the two together."""
        if len(self.columns) > 1 or not self._may_map(share):
            return 0.0, blend.held_out
        column, exact = self.columns[0], len(self.columns[0].cells.scored)
        # Imputed rows follow the map by construction, so they favour neither.
        held_out = np.r_[column.held_out(share), blend.held_out[exact:]]
        mapped = _trust(column, share, held_out[:exact], blend.held_out[:exact])
        guard = self.sample.guard.terms.logpdf(self.sample.judges.x) + np.log(self._guard_share)
        with np.errstate(divide="ignore"):
            both = np.logaddexp(np.log(mapped) + np.logaddexp(held_out, guard), np.log(1 - mapped) + blend.held_out)
        return mapped, both

    def _may_map(self, share: float) -> bool:
        if share and not self.align:
            return False
        if len(self.sample.x) < FEWEST_FOR_A_SCALE:
            return share > 0
        return self._has_spread

    @cached_property
    def _has_spread(self) -> bool:
        """A map would shrink without end onto one or two values that every row shares."""
        return all(len(np.unique(values)) >= FEWEST_FOR_A_SCALE for values in self.sample.x.T)

    @property
    def _guard_share(self) -> float:
        return _GUARD_ROWS / (len(self.sample.x) + _PRIOR_ROWS)


def _trust(column: ColumnFit, share: float, mapped: Floats, stacked: Floats) -> float:
    """From each row's score under the map and under the stack. A possible gross error speaks for neither."""
    errors = column.cells.log_errors(column.cells.values[column.cells.scored])
    lead = np.sum(np.logaddexp(mapped, errors) - np.logaddexp(stacked, errors))
    trust = float(expit(column.log_odds(share) + _TEMPER * lead))
    return float(np.clip((trust - _NEGLIGIBLE_SHARE) / (1 - 2 * _NEGLIGIBLE_SHARE), 0, 1))


def _scaled(parts: list[Part], factor: float) -> list[Part]:
    return [part.with_mass(part.terms.mass * factor) for part in parts]
