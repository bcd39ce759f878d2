"""An error as one line, which names options and commands where the library names fields and routes."""

import re

from denshare.errors import DenshareError, Unavailable

_PHRASES = {
    "POST /source/fit": "`denshare fit`",
    "POST /target/adapt": "`denshare adapt`",
    "PUT /source/budget": "`denshare budget --limit`",
    "GET /source/centers": "`denshare centers`",
    "send a key, as `Authorization: Bearer KEY`": "the service needs a key, as --key or DENSHARE_KEY",
    "send the rows as x without y": "leave out --y",
    "set publish_curve to true": "add --publish-curve",
    "publish_curve needs y": "--publish-curve needs --y",
    "max_rows_per_person needs person": "--max-rows-per-person needs --person",
    "choose a column from": "choose one with --column from",
    "those `columns` in that order": "those, in that order",
    "x: row": "row",
    "y is a curve": "--y is a curve",
}
_FIELDS = (
    "bandwidth|bounds|columns?|confidence|convert|coverage|database|dataset|decimal|epsilon|given|idempotency_key|key|"
    "lambda|max_rows_per_person|mu|name|nu|person|publish_curve|resolution|sheet|url|version|y"
)
_FIELD = re.compile(rf"`({_FIELDS})`|^({_FIELDS})(?=[:,] | must | takes )")


def explained(error: DenshareError | OSError) -> str:
    message = str(error)
    if isinstance(error, OSError) and error.filename:
        message = f"{error.filename}: {error.strerror}"
    elif isinstance(error, Unavailable) and error.for_operator:
        message += f": {error.for_operator}"
    return ". ".join([in_options(message), *getattr(error, "__notes__", [])])


def in_options(message: str) -> str:
    """
    >>> in_options("epsilon: ask for a smaller `epsilon`, or raise the limit with PUT /source/budget")
    '--epsilon: ask for a smaller --epsilon, or raise the limit with `denshare budget --limit`'
    """
    for phrase, replacement in _PHRASES.items():
        message = message.replace(phrase, replacement)
    return _FIELD.sub(_as_option, message)


def _as_option(match: re.Match[str]) -> str:
    return "--" + (match[1] or match[2]).replace("_", "-").replace("columns", "column")
