"""How many threads or processes are worth running."""

from functools import cache


@cache
def usable_cores() -> int:
    """The cores that this process's affinity and its container's quota allow."""
    from loky import cpu_count  # slow to import, and small jobs never ask

    return int(cpu_count())
