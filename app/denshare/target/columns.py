"""A center's columns, each on its own as a panel with one group, and a lone column's fit as a density."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from denshare.data.observations import Observations
from denshare.density import Box, Density, Floats, Part, Warp
from denshare.density.laws import KNOTS
from denshare.density.layout import laid_out, shares_of_terms
from denshare.formats.model import UsedCenter
from denshare.limits import MAX_MAGNITUDE
from denshare.solver.correction import correction_weights
from denshare.target import priors
from denshare.target.estimate import Estimate
from denshare.target.expectation import Expectation
from denshare.target.fit import ColumnFit, Measured
from denshare.target.posterior import Posterior, worth_in_rows
from denshare.target.problem import Adaptation, Problem, mu_for, share_for
from denshare.target.recording import atoms_among
from denshare.target.report import Findings, narrowing_of, verdict_on
from denshare.target.ties import Ties

_POINTS = 500  # at which a center's shares are read
_TERMS, _TERMS_OF_MANY, _MANY = 48, 100, 500
_SAME_SHARE = 1e-8


def measured_in(problem: Problem, centers: Sequence[UsedCenter], rows: Observations) -> list[list[Measured]]:
    """For each column, beside each center."""
    return [[_measured(problem, used, rows, at) for used in centers] for at in range(rows.low.shape[1])]


def gross_errors(columns: Sequence[Sequence[Measured]]) -> NDArray[np.bool_]:
    """For each cell, (n, d). A value that any center explains is none."""
    chances = [np.min([own.error_chances(Expectation.usual()) for own in column], axis=0) for column in columns]
    return np.asarray(np.transpose(chances) > priors.SURE_ERROR)


def center_in(problem: Problem, used: UsedCenter, column: int, shown: Floats) -> Density:
    """One of its columns, with exact masses. A peak where the rows have `shown` an atom is one too."""
    source = Density((used.part.marginal([column]),), problem.box.marginal([column]))
    ties = Ties(problem.x[:, column], problem.resolution[column], source)
    return ties.with_masses(sorted({*ties.named_by(used, column), *shown.tolist()}))


def adapt_column(problem: Problem, centers: Sequence[UsedCenter], fit: ColumnFit) -> Adaptation:
    """The data choose a share for the source. A given `mu` goes from there towards none of it, or towards all."""
    chosen, box, step = fit.source_share, problem.box, fit.measured[0].results.step
    share = chosen if problem.mu is None or abs(share_for(problem.mu) - chosen) < _SAME_SHARE else share_for(problem.mu)
    trust = fit.trust * share / chosen if share < chosen else fit.trust if share else 0.0

    def parts_of(estimate: Estimate) -> list[Part]:
        count = _TERMS if fit.count < _MANY else _TERMS_OF_MANY
        return laid_out(estimate.quantiles[0], estimate.scores[0], estimate.warp, box, step, count)

    estimate, alone = fit.estimate(trust), parts_of(fit.alone.estimate)
    if problem.align:
        parts = parts_of(estimate) if trust else alone
    else:
        as_sent = (center_in(problem, used, 0, fit.measured[0].atoms).parts for used in centers)
        source = _mixed(list(zip(as_sent, fit.center_weights, strict=True)))
        parts = _mixed([(source, trust), (alone, 1 - trust)])
    if share > chosen:
        if problem.align:
            source = parts_of(Estimate.mixed([own.untilted for own in fit.related], fit.weights[:, None]))
        forced = (share - chosen) / (1 - chosen)
        parts = _mixed([(source, forced), (corrected(parts, source, forced, box), 1 - forced)])
    findings = Findings.of(fit, trust, estimate)
    return Adaptation(
        Density(tuple(parts), box),
        Density(tuple(alone), box),
        source_share=share,
        gains=findings.gains if fit.count >= priors.FEWEST_TO_JUDGE else None,
        mu=mu_for(share),
        center_weights=fit.center_weights,
        posterior=Posterior.of_estimates([estimate]),
        narrowing=narrowing_of([findings]),
        verdict=verdict_on([findings], fit.count),
        healthy=findings.healthy,
    )


def with_ranges(joint: Adaptation, fits: Sequence[ColumnFit]) -> Adaptation:
    """A joint model's columns get the ranges that each would have alone."""
    trusts = [fit.trust if joint.source_share else 0.0 for fit in fits]
    estimates = list(map(ColumnFit.estimate, fits, trusts))
    narrowing = narrowing_of(list(map(Findings.of, fits, trusts, estimates)))
    return replace(joint, posterior=Posterior.of_estimates(estimates, joint.density), narrowing=narrowing)


def corrected(fitted: list[Part], source: list[Part], share: float, box: Box) -> list[Part]:
    """The `fitted` terms, weighed anew by the ball to supply what a `share` of the `source` lacks."""
    smooth, lent = ([part for part in parts if not part.masses] for parts in (fitted, source))
    if not smooth or not lent:
        return fitted
    edges = np.unique(np.concatenate([part.warps[0].inverse(part.terms.means[:, 0]) for part in smooth + lent]))
    edges = np.unique(edges.clip(box.low, box.high))
    widths = np.diff(smooth[0].warps[0].forward(edges))
    own, theirs = (np.diff(np.vstack([shares_of_terms(part, box, edges) for part in each])) for each in (smooth, lent))
    weights, of_source = (np.concatenate([part.terms.weights for part in each]) for each in (smooth, lent))
    products = own / np.maximum(widths, 1e-6 * widths.mean())
    products /= (weights @ products) @ (weights @ own)
    found = correction_weights(products @ own.T, products @ (weights @ own), products @ (of_source @ theirs), share)
    # The ball leaves out most terms, so it takes over by degrees, and never wholly.
    solved = weights + min(5 * share, 0.99) * (weights.sum() * found - weights)
    shares = np.split(solved, np.cumsum([len(p.terms) for p in smooth])[:-1])
    parts = [Part(part.warps, part.terms.with_weights(each)) for part, each in zip(smooth, shares, strict=True)]
    return parts + [part for part in fitted if part.masses]


def _mixed(weighted: Sequence[tuple[Sequence[Part], float]]) -> list[Part]:
    return [part.with_mass(weight * part.terms.mass) for parts, weight in weighted if weight > 1e-12 for part in parts]


def _measured(problem: Problem, used: UsedCenter, rows: Observations, at: int) -> Measured:
    low, high, groups = rows.low[:, at], rows.high[:, at], np.zeros(len(rows), dtype=np.intp)
    step, box = float(problem.resolution[at]) or None, problem.box.marginal([at])
    density = center_in(problem, used, at, atoms_among(problem.x[:, at], step))
    parts = [part for part in density.parts if not part.masses]
    reach = np.linspace(-6.5, 6.5, max(13, _POINTS // max(sum(len(part.terms) for part in parts), 1)) | 1)
    around = [part.warps[0].inverse(part.terms.means + reach * part.terms.deviations).ravel() for part in parts]
    atoms = np.array(list(density.masses[0]))
    values = np.concatenate([*around, atoms]).clip(box.low, box.high).clip(-MAX_MAGNITUDE, MAX_MAGNITUDE)
    values = np.sort(np.append(np.unique(values), atoms))
    shares = density.cdf(values)
    shares[values.searchsorted(atoms)] -= list(density.masses[0].values())
    shares[[0, -1]] = 0, 1

    shown, position = used.center.metadata.nonnegative, used.positions[at]
    is_positive = box.low[0] >= 0 or bool(shown and shown[position])
    levels = ndtr(KNOTS)
    errors = np.sqrt(levels * (1 - levels) / worth_in_rows(used.center, levels) * 2 * np.pi) * np.exp(KNOTS**2 / 2)
    center = Estimate.of_shares([values], [shares], Warp(), errors[None])
    if is_positive and (usual := center.smooth_quantiles(np.array([0.025, 0.5]))[0])[1] > 0:
        center = replace(center, warp=Warp(0, max(usual[0], usual[1] / 100) / 4))
    bounds = float(box.low[0]), float(box.high[0])
    is_routine = used.center.healthy_part(position) is not None
    return Measured(center, low, high, groups, step, bounds, is_routine, rows.may_be_ill)
