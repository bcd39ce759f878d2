"""What a dataset has spent and may still spend. Costs add up in rho, and are reported as epsilon."""

import math
import re
import unicodedata
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from denshare.errors import BudgetExceeded, Conflict, NotFound
from denshare.formats.options import SourceInput
from denshare.formats.records import BudgetAnswer, BudgetSummary, Quote
from denshare.limits import MAX_EPSILON, MIN_EPSILON
from denshare.notices import Notice
from denshare.privacy.accounting import DELTA, epsilon_for, rho_for
from denshare.store import ledger
from denshare.store.ledger import Dataset, Release

DEFAULT_LIMIT = 4.0
_ROUNDING = 1e-12  # so that a release that costs exactly what is left is allowed


@dataclass(frozen=True)
class Budget:
    dataset: Dataset
    releases: list[Release]

    @property
    def unit(self) -> str | None:
        """Set by the first private release. Costs per row and costs per person cannot be added."""
        return next((release.unit for release in self.releases if release.unit), None)

    @property
    def spent_epsilon(self) -> float:
        """For reading only, so rounded: one fit shows as 1, not as 0.99999999995. The limit is held in rho."""
        return round(epsilon_for(self.spent_rho, self.dataset.delta), 8)

    def summary(self) -> BudgetSummary:
        return BudgetSummary(
            dataset=self.dataset.name,
            spent_epsilon=self.spent_epsilon,
            limit_epsilon=self.dataset.limit_epsilon,
            delta=self.dataset.delta,
            approval=self.dataset.approval,
            unit=self.unit,
            releases_left=self.releases_left_at(SourceInput.model_fields["epsilon"].default),
        )

    def in_full(self) -> BudgetAnswer:
        releases = [{**vars(release), "protected": release.epsilon is not None} for release in self.releases]
        return BudgetAnswer.model_validate({**dict(self.summary()), "releases": releases})

    def quote(self, epsilon: float, *, is_new: bool) -> Quote:
        return Quote(
            new_dataset=is_new,
            limit_epsilon=self.dataset.limit_epsilon,
            spent_epsilon=self.spent_epsilon,
            spent_epsilon_after=round(epsilon_for(self.spent_rho + self.rho_for(epsilon), self.dataset.delta), 8),
            releases_left=self.releases_left_at(epsilon),
            unit=self.unit,
            largest_epsilon=self.largest_epsilon,
        )

    def releases_left_at(self, epsilon: float) -> int:
        return math.floor(self._left_rho / self.rho_for(epsilon))

    @property
    def largest_epsilon(self) -> float | None:
        """In whole hundredths, so that it can be typed."""
        hundredths = min(round(100 * epsilon_for(self._left_rho, self.dataset.delta)), 100 * MAX_EPSILON)
        nearest = (hundredths / 100, (hundredths - 1) / 100)
        return next((each for each in nearest if each >= MIN_EPSILON and self.releases_left_at(each)), None)

    def rho_for(self, epsilon: float | None) -> float:
        return rho_for(epsilon, self.dataset.delta) if epsilon else 0.0

    def check_affordable(self, epsilon: float, unit: str | None) -> None:
        if self.unit not in (None, unit):
            raise Conflict("unit_is_person" if self.unit == "person" else "unit_is_row", field="dataset")
        if not self.releases_left_at(epsilon):
            over = Notice.of("over_budget", field="epsilon", limit=self.dataset.limit_epsilon, spent=self.spent_epsilon)
            largest = self.largest_epsilon
            room = Notice.of("smaller_fit_possible", largest=largest) if largest else Notice.of("budget_used_up")
            raise BudgetExceeded.of([over, room])

    @property
    def spent_rho(self) -> float:
        return math.fsum(release.rho for release in self.releases)

    @property
    def _left_rho(self) -> float:
        return max(0, self.rho_for(self.dataset.limit_epsilon) * (1 + _ROUNDING) - self.spent_rho)


def read(connection: Connection, name: str) -> Budget:
    dataset = ledger.find_dataset(connection, name)
    if dataset is None:
        raise NotFound("no_such_dataset")
    return Budget(dataset, ledger.releases_of(connection, name))


def foreseen(connection: Connection, name: str) -> Budget:
    """As it is, or as a first fit would open it."""
    return Budget(ledger.find_dataset(connection, name) or _new(connection, name), ledger.releases_of(connection, name))


def quote(connection: Connection, name: str, epsilon: float) -> Quote:
    return foreseen(connection, name).quote(epsilon, is_new=not ledger.find_dataset(connection, name))


def set_limit(connection: Connection, name: str, limit_epsilon: float | None, approval: bool | None) -> Budget:
    """None leaves either as it is. A limit below what is spent refunds nothing, and stops further releases."""
    old = (budget := _opened(connection, name)).dataset
    limit = old.limit_epsilon if limit_epsilon is None else limit_epsilon
    ledger.change_dataset(
        connection, new := replace(old, limit_epsilon=limit, approval=old.approval if approval is None else approval)
    )
    return replace(budget, dataset=new)


def debit(connection: Connection, dataset: str, name: str, epsilon: float | None, unit: str | None) -> int:
    """Charges a release of the center `name`, or refuses it. Needs a writing transaction. Returns the release's id."""
    budget = _opened(connection, dataset)
    if epsilon is not None:
        budget.check_affordable(epsilon, unit)
    return ledger.add_release(connection, dataset, name, epsilon, budget.rho_for(epsilon), unit)


def _opened(connection: Connection, name: str) -> Budget:
    if ledger.find_dataset(connection, name) is None:
        ledger.add_dataset(connection, _new(connection, name))
    return read(connection, name)


def _new(connection: Connection, name: str) -> Dataset:
    """A slip in typing a name must not give the same people a second budget."""
    for known in ledger.dataset_names(connection):
        if _skeleton(known) == _skeleton(name):
            raise Conflict("dataset_near_miss", field="dataset", known=known)
    return Dataset(name, DEFAULT_LIMIT, DELTA)


def _skeleton(name: str) -> str:
    """A name without its case, accents and separators, save those that keep two numbers apart.

    >>> _skeleton(" Zürich_Ward-2."), _skeleton("ward 1.2"), _skeleton("HIV+")
    ('zurichward2', 'ward1 2', 'hiv+')
    """
    letters = unicodedata.normalize("NFKD", name).casefold()
    visible = "".join(
        each for each in letters if not unicodedata.combining(each) and unicodedata.category(each) != "Cf"
    )
    spaced = "".join(" " if unicodedata.category(each)[0] in "PZ" else each for each in visible)
    return re.sub(r"(?<!\d) | (?!\d)", "", " ".join(spaced.split()))
