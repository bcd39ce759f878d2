"""A fit's disclosure, for whoever must approve it."""

from denshare.formats.center import Center
from denshare.formats.disclosure import Decision, Disclosure
from denshare.formats.panel import Panel
from denshare.present.facts import Fact, of_center
from denshare.present.record import template

_FILTERS = "Their values are not kept. What was left out of the file before it was read cannot be seen here."


def facts_of(record: Disclosure, center: Center | Panel | None) -> list[Fact]:
    """A center that was declined or deleted is gone."""
    privacy, decided = record.privacy, record.decided
    cost = f"Epsilon {privacy.epsilon:g} for each {privacy.unit}" if privacy.epsilon else "None: it has no protection"
    return [
        ("Center", f"{record.name}, version {record.version}"),
        ("Id", record.id),
        ("State", record.state),
        *(of_center(center) if center else [("Tests", ", ".join(record.columns))]),
        ("Rows chosen by", f"{'; '.join(record.filters) or 'No condition'}. {_FILTERS}"),
        ("Cost", cost),
        ("Dataset", f"{record.dataset}, which had then spent {record.spent_epsilon:.3g} of {record.limit_epsilon:g}"),
        ("Fitted by", _in_words(record.fitted)),
        *([("Decided by", _in_words(decided))] if decided else []),
    ]


def as_html(record: Disclosure, center: Center | Panel | None) -> str:
    return template("disclosure.html").render(
        title="Record of a disclosure", version=None, facts=facts_of(record, center)
    )


def _in_words(decision: Decision) -> str:
    return f"{decision.actor}, on {decision.at:%Y-%m-%d at %H:%M} UTC" + f": {decision.reason}" * bool(decision.reason)
