"""Candidates made from the target's rows alone: one Gaussian, kernels at the rows, and mixtures."""

from itertools import product

import numpy as np

from denshare.density import Floats, Warp
from denshare.density.robust import DECILES, normal_gap, winsorise
from denshare.target.joint.frame import Candidate, Fits, Frame
from denshare.target.joint.sample import Sample
from denshare.target.joint.updates import Strength, refitted

# Tuned; benchmarks/accuracy measures a change.
_KERNEL_ROWS = range(8, 151)  # fewer rows have no shape to show, and more are served as well by mixtures
_MAX_TERMS = 48
_MOST_TO_SEED_FROM, _BATCHED_ROWS = 5000, 12_000
_WARP_PRICE = 1.5  # in nats: the likelihood that a warp must gain to be preferred to none
_NARROWINGS = 1.0, 0.6  # of Silverman's bandwidth
_LOCAL_VARIANCE = 0.64  # of the scatter of a row's neighbours


def own_candidates(sample: Sample) -> list[Candidate]:
    """Some are fitted in straight coordinates and some in warped ones, since few rows cannot tell which is right."""
    straight = Frame(sample, (Warp(),) * len(sample.spread))
    bent = Frame(sample, tuple(_best_warp(column) for column in sample.judges.x.T))
    size, width = bent.size, bent.width
    fits = [(straight, _gaussian(straight, 5 * width)), (bent, _gaussian(bent, width))]
    if sample.is_large:
        sizes = [(bent, 2), *product((bent, straight), (_MAX_TERMS // 2, _MAX_TERMS))]
        fits += [(frame, mixture(frame, count)) for frame, count in sizes]
        return [frame.candidate(fit) for frame, fit in fits]
    if size >= _KERNEL_ROWS.start:
        terms = int(np.clip(size**0.5 / 3, 3, _MAX_TERMS / 4))
        fits += [(bent, mixture(bent, terms)), (straight, mixture(straight, 2 * terms))]
    if size in _KERNEL_ROWS:
        fits += [*((bent, _kernels(bent, by)) for by in _NARROWINGS), (straight, _local_kernels(straight))]
    elif size > _KERNEL_ROWS.start:
        fits += [(bent, mixture(bent, count)) for count in (2, 2 * terms + 1, 4 * terms)]
        fits += [(straight, mixture(straight, 3 * terms))]
    return [frame.candidate(fit) for frame, fit in fits]


def _best_warp(values: Floats) -> Warp:
    """Of a few warps placed by the column's quantiles, the one that makes it most like a normal."""
    low, lower, median, upper, high = np.quantile(values, [0.1, 0.25, 0.5, 0.75, 0.9]).tolist()
    if len(values) < _KERNEL_ROWS.start or lower == upper:
        return Warp()
    spread = (high - low) / normal_gap(DECILES)
    origins = [low - spread, low - spread / 2, low, lower, median, upper, high, high + spread / 2, high + spread]
    warps = [Warp(origin, spread / 2) for origin in origins] + [Warp(median, spread)]
    warps += [Warp(quartile, spread / 5) for quartile in (lower, upper)]
    tame = values[np.abs(values - median) <= 4 * np.abs(winsorise(values) - median).max()]

    def likelihood(warp: Warp) -> float:
        price = 0 if warp.scale is None else _WARP_PRICE
        return float(warp.log_slope(tame).sum() - len(tame) * np.log(warp.forward(tame).std())) - price

    return max([Warp(), *warps], key=likelihood)


def _predictive(frame: Frame, independence: float) -> tuple[Floats, Floats]:
    """The mean and covariance of a new row. Correlations are shrunk as if `independence` more rows had shown none."""
    count, mean, covariance = frame.moments
    count, identity = count[:, None, None], np.eye(frame.width)
    shrunk = covariance * (identity + (1 - identity) * count / (count + independence))
    # Under a handful of rows the frame's own unit, which leans on the center's spread, is the better guess.
    guessed = np.clip((4 - count) / 3, 0, 1)
    widened = shrunk * (count + 1) / np.maximum(count - 2, 1)
    return mean, (1 - guessed) * widened + guessed * identity * (1 + 1 / (count + 0.1))


def _gaussian(frame: Frame, independence: float) -> Fits:
    mean, covariance = _predictive(frame, independence)
    return Fits(np.ones((len(mean), 1)), mean[:, None], covariance[:, None])


def _kernels(frame: Frame, narrowing: float) -> Fits:
    """Silverman's bandwidth times `narrowing`, on rows shrunk to their mean, so that smoothing adds no variance."""
    mean, covariance = _predictive(frame, frame.width)
    smoothing = narrowing**2 * (4 / (frame.width + 2) / frame.size) ** (2 / (frame.width + 4))
    means = mean[:, None] + np.sqrt(1 - smoothing) * (frame.points - mean[:, None])
    return _at_rows(frame, means, np.repeat(smoothing * covariance[:, None], frame.size, axis=1))


def _local_kernels(frame: Frame) -> Fits:
    """Each kernel shaped by its row's nearest neighbours: narrow on a peak, long on a ridge, broad in a tail."""
    _, covariance = _predictive(frame, frame.width)
    size, width = frame.size, frame.width
    count = int(np.clip(np.sqrt(size * width) / 2, 2, size / 2))
    gaps = frame.points[None] - frame.points[:, None]
    distances = np.vecdot(gaps @ np.linalg.inv(covariance[-1]), gaps)
    seen = np.where(frame.training[:, None] * (1 - np.eye(size)), distances, np.inf)
    nearest = np.argpartition(seen, count, axis=-1)[..., :count]
    rows = np.arange(size)[:, None]
    scatter = gaps[rows, nearest].mT @ gaps[rows, nearest]
    round_scatter = distances[rows, nearest].mean(axis=-1)[..., None, None] * covariance[:, None]
    shapes = _LOCAL_VARIANCE * (scatter + round_scatter) / (count + width) + 1e-3 * covariance[:, None]
    return _at_rows(frame, np.repeat(frame.points[None], len(covariance), axis=0), shapes)


def _at_rows(frame: Frame, means: Floats, covariances: Floats) -> Fits:
    return Fits(frame.training / frame.training.sum(axis=1, keepdims=True), means, frame.floored(covariances))


def mixture(frame: Frame, count: int) -> Fits:
    """EM from k-means++ seeds, with a weak prior that keeps a term on few rows from collapsing."""
    mean, covariance = _predictive(frame, frame.width)
    step = 1 + frame.size // _MOST_TO_SEED_FROM
    points, training = frame.points[::step], frame.training[:, ::step]
    seeds, distances = [], np.ones_like(training)
    for luck in np.random.default_rng(count).exponential(size=(count, len(points))):
        seeds.append(points[np.argmax(training * distances / luck, axis=1)])
        to_seed = np.minimum(((points - seeds[-1][:, None]) ** 2).sum(axis=-1), 25 * frame.width)
        distances = to_seed if len(seeds) == 1 else np.minimum(distances, to_seed)
    weights = np.full((len(mean), count), 1 / count)
    shapes = np.repeat(covariance[:, None] / count ** (2 / frame.width), count, axis=1)
    prior, start = Fits(weights, mean[:, None], shapes), Fits(weights, np.stack(seeds, axis=1), shapes)
    strength = Strength(weights=count, mean=0.05, covariance=frame.width + 1)
    rounds = 10 if frame.size < _KERNEL_ROWS.stop else 25
    if frame.size > _BATCHED_ROWS:  # rounds on small batches are cheap, and more columns need more of them
        rounds += 5 * (frame.width - 1)
    return refitted(frame, prior, strength, start=start, rounds=rounds)
