"""Numbers and tables as people should read them."""

import math
from collections.abc import Iterable, Sequence


def rounded(values: Iterable[float], scale: float) -> list[str]:
    """To the third digit of `scale`, the distance that matters.

    >>> rounded([7.35218, 7.44871], scale=0.1), rounded([-12.3, 141.6], scale=154)
    (['7.352', '7.449'], ['-12', '142'])
    """
    decimals = max(0, 2 - math.floor(math.log10(scale))) if scale > 0 else 6
    return [f"{value:z.{decimals}f}" for value in values]


def percent(share: float) -> str:
    """A share that someone chose, with the digits that they gave."""
    return f"{100 * share:g}%"


def estimated_percent(share: float) -> str:
    """With two digits of the distance to 0 or 100%.

    >>> estimated_percent(0.07312), estimated_percent(0.99987), estimated_percent(1e-9)
    ('7.3%', '99.987%', '0.0000%')
    """
    tail = min(share, 1 - share)
    decimals = min(4, max(1, -1 - math.floor(math.log10(tail)))) if tail > 0 else 0
    return f"{share:.{decimals}%}"


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    """
    >>> table([("NAME", "VERSION"), ("glucose", "2")])
    ['NAME     VERSION', 'glucose  2']
    """
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
