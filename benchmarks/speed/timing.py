"""Clocks, and the line that each measurement prints."""

import time
import tracemalloc


def seconds(work, repeats=5, before=lambda: None):
    """The least of several runs: whatever else the machine does can only add to it."""
    times = []
    for _ in range(repeats):
        before()
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def peak_megabytes(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def report(work, ours, peer="", ratio=""):
    print(f"| {work} | {ours} | {peer} | {ratio} |", flush=True)


def shown(duration):
    return f"{1000 * duration:.3g} ms" if duration < 0.1 else f"{duration:.2f} s"


def report_beside(work, ours, name, peer):
    """They take turns, since a shared machine's speed wanders."""
    own, theirs = map(min, zip(*((seconds(ours, 1), seconds(peer, 1)) for _ in range(7)), strict=True))
    report(work, shown(own), f"{name}: {shown(theirs)}", f"{own / theirs:.1f} times the time")
