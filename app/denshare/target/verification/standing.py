"""The status of every interval, which only new results move. It follows from the rounds, and is never stored.

    unverified, accepted  --new results-->  accepted, repeat or rejected
    repeat                --new results-->  accepted or rejected
    rejected              stays, unless its round is voided

A file that decides a repeat leaves accepted intervals alone, since it was measured for the repeats. Routine
results accept or reject at once.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache

from denshare.formats.limits import Status
from denshare.formats.verification import CellResult, Key, Verdict, Verification
from denshare.notices import Notice
from denshare.target.verification import rule

States = Mapping[Key, CellResult]
"""For each interval that has left `unverified`, the result on which its status rests."""

_OUTCOMES = {"accepted": "cell_accepted", "repeat": "cell_repeat", "rejected": "cell_rejected"}
_SETTLED = {"accepted": "cell_stays_accepted", "rejected": "cell_stays_rejected"}
_COUNTS = {
    "approved": "cells_approved",
    "accepted": "cells_accepted",
    "repeat": "cells_repeat",
    "rejected": "cells_rejected",
    "too_few_rows": "cells_too_few_rows",
    "unverified": "cells_unverified",
}
_NEXT = {"rejected": "next_for_rejected", "repeat": "next_for_repeat", "unverified": "next_for_unverified"}
MISFITS = {
    "fits": "column_fits",
    "too_wide": "column_too_wide",
    "too_narrow": "column_too_narrow",
    "too_low": "column_too_low",
    "too_high": "column_too_high",
    "too_few_rows": "column_not_judged",
}


def states_after(rounds: Iterable[Verification]) -> States:
    return {result.key: result for done in replayed(rounds) for result in done.results if result.decides}


def replayed(rounds: Iterable[Verification]) -> Iterator[Verification]:
    """The rounds, the oldest first, with what their counts decide once the voided ones are left out."""
    states: dict[Key, CellResult] = {}
    for done in rounds:
        if done.voided:
            results = [result.model_copy(update={"decides": False}) for result in done.results]
        else:
            results = judged(done.results, states)
            states |= {result.key: result for result in results if result.decides}
        yield done.model_copy(update={"results": results, "headline": headline(results)})


def judged(results: Sequence[CellResult], states: States) -> list[CellResult]:
    before = [states[key].status if (key := result.key) in states else "unverified" for result in results]
    pairs = zip(before, results, strict=True)
    is_for_repeats = any(own == "repeat" and result.rows and not result.routine for own, result in pairs)
    return [_judged(result, own, is_for_repeats) for result, own in zip(results, before, strict=True)]


def _judged(result: CellResult, before: Status, is_for_repeats: bool) -> CellResult:
    is_second = before == "repeat"
    verdict: Verdict = rule.verdict(result.rows, result.outside, is_second)
    if result.routine:
        verdict = "too_few_rows" if not result.estimated else "rejected" if result.misfit else "accepted"
    elif result.misfit and verdict in ("accepted", "repeat"):
        verdict = "rejected" if is_second or result.is_gross else "repeat"
    if verdict != "too_few_rows" and before != "rejected" and not (before == "accepted" and is_for_repeats):
        codes = [MISFITS[result.misfit]] if result.misfit else []
        moved = {"verdict": verdict, "status": verdict, "decides": True, "outcome": _worded(*codes, _OUTCOMES[verdict])}
    else:
        outcome = _worded(_SETTLED.get(before, "needs_routine_results" if result.routine else "needs_more_results"))
        shown = verdict if verdict == "too_few_rows" else before
        moved = {"verdict": shown, "status": before, "decides": False, "outcome": outcome}
    return result.model_copy(update=moved | {"round": 1 + is_second})


@cache
def _worded(*codes: str) -> str:
    return "; ".join(
        str(Notice.of(code, least=rule.LEAST_ROWS, least_routine=rule.LEAST_ROUTINE_ROWS)) for code in codes
    )


def headline(results: Sequence[CellResult]) -> str:
    """Of one round."""
    tested = [result for result in results if result.rows]
    if not tested:
        return str(Notice.of("nothing_counted"))
    sentences = [Notice.of("cells_in_all", count=len(tested), parts=_counted(own.verdict for own in tested))]
    if misfits := list(dict.fromkeys(result.column for result in tested if result.misfit and result.decides)):
        sentences.append(Notice.of("columns_misfit", columns=misfits))
    return " ".join(map(str, sentences))


def summary(statuses: Sequence[Status]) -> str:
    """Of a whole table, with what to do next."""
    if set(statuses) <= {"unverified"}:
        return str(Notice.of("none_verified"))
    steps = [code for status, code in _NEXT.items() if status in statuses] or ["next_for_accepted"] * (
        "accepted" in statuses
    )
    counts = Notice.of("standing_in_all", count=len(statuses), parts=_counted(statuses))
    return " ".join(map(str, [counts, *(Notice.of(code, least=rule.LEAST_ROWS) for code in steps)]))


def _counted(words: Iterable[str]) -> list[str]:
    counts = Counter(words)
    return [str(Notice.of(code, count=counts[word])) for word, code in _COUNTS.items() if counts[word]]
