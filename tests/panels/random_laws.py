"""Laws of every awkward kind, drawn at random, and how far a limit is from one's own."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import ndtri

ENDS = np.array([0.025, 0.975])


@dataclass(frozen=True)
class Law:
    """Log-normal, perhaps with a second mode, a floor, a ceiling, a recording step and a detection limit."""

    median: float
    spread: float
    far_share: float
    far_factor: float
    floor: float
    ceiling: float
    step: float
    limit: float

    @classmethod
    def drawn(cls, rng):
        median, spread = 10 ** rng.uniform(-1, 3), rng.choice([0.03, 0.15, 0.4, 0.8])
        digit = 10 ** np.floor(np.log10(median * spread / 2))

        def perhaps(chance, value, otherwise):
            return value if rng.random() < chance else otherwise

        def at(low, high):
            return float(f"{digit * np.rint(median * np.exp(spread * rng.uniform(low, high)) / digit):.6g}")

        floor = perhaps(0.25, at(-1.5, 0.8), 0)
        far_share, far_factor = perhaps(0.3, rng.uniform(0.06, 0.4), 0), np.exp(spread * rng.uniform(3, 7))
        ceiling = perhaps(0.15 * (not floor and not far_share), at(0.7, 1.6), np.inf)
        limit = perhaps(0.25 * (not floor), at(-1.5, -0.3), 0)
        return cls(median, spread, far_share, far_factor, floor, ceiling, perhaps(0.6, digit, 0), limit)

    def values(self, count, rng, factor=1.0):
        """On an analyser that reads so many times higher, and has the same floor, ceiling and step."""
        values = factor * self.median * np.exp(self.spread * rng.normal(size=count))
        values = np.where(rng.random(count) < self.far_share, self.far_factor * values, values)
        return (np.round(np.rint(values / self.step) * self.step, 9) if self.step else values).clip(
            self.floor, self.ceiling
        )

    def results(self, count, rng, factor=1.0):
        values = pd.Series(self.values(count, rng, factor))
        return values.astype(object).mask(values < self.limit, f"<{self.limit}") if self.limit else values


@dataclass(frozen=True)
class Truth:
    law: Law
    factor: float = 1.0

    @cached_property
    def people(self):
        return np.sort(self.law.values(40_000, np.random.default_rng(0), self.factor))

    def judged(self, limits):
        """For each limit that can be seen: its error in normal scores, and whether its range holds the true one."""
        margin, found = self.law.step / 2 + 1e-6 * self.law.median, []
        for end, share, true in zip(limits.ends, ENDS, np.quantile(self.people, ENDS), strict=True):
            below, up_to = self.people.searchsorted([end.estimate - margin, end.estimate + margin]) / len(self.people)
            error = ndtri(np.clip(share, below, up_to).clip(0.001, 0.999)) - ndtri(share)
            is_atom = true in (self.law.floor, self.law.ceiling)  # any range holds that
            held = np.nan if is_atom else end.low - margin <= true <= end.high + margin
            found.append([error, held] if true >= self.law.limit else [np.nan, np.nan])
        return np.array(found, dtype=float)
