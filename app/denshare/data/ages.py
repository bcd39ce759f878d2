"""The fine steps along which limits are a smooth curve. Their edges are ages that a person would type."""

import math

from denshare.data.units import factor_between

_DECIMALS = 8
_IN_WORDS = {round(days / 365.25, _DECIMALS): f"{days} days" for days in (3, 7, 14, 28)}
_IN_WORDS |= {round(months / 12, _DECIMALS): f"{months} months" for months in (2, 4, 7)}
_YEARS = [*_IN_WORDS, *range(1, 20), *range(20, 125, 5)]
_EVEN_STEPS, _FEWEST_STEPS = 24, 6


def steps_between(low: float, high: float, unit: str | None) -> tuple[float, ...]:
    """Newborns change in days, children in years and adults in decades. Anything but an age gets even steps.

    >>> steps_between(0, 365.25, "days")[:6], steps_between(150, 200, "cm")[:3]
    ((0, 3.0, 7.0, 14.0, 28.0, 61.0), (150, 152.0, 154.0))
    """
    factor = (unit and factor_between("years", unit)) or 0
    inner = [round(edge * factor, _DECIMALS if factor == 1 else 0 if factor > 100 else 2) for edge in _YEARS]
    if sum(low < edge < high for edge in inner) < _FEWEST_STEPS - 1:
        power = 10.0 ** math.floor(math.log10((high - low) / _EVEN_STEPS))
        step = max(own * power for own in (1, 2, 5) if own * power <= (high - low) / _EVEN_STEPS * (1 + 1e-9))
        inner = [float(f"{at * step:.12g}") for at in range(math.ceil(low / step), math.ceil(high / step))]
    return low, *(edge for edge in inner if low < edge < high), high


def years_in_words(years: float) -> str:
    return _IN_WORDS.get(years, f"{years:.12g}")
