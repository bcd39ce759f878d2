"""What a dataset has spent and may still spend. Costs add up in rho, and are reported as epsilon."""

import math
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from denshare.errors import BudgetExceeded, Conflict, NotFound
from denshare.formats.options import SourceInput
from denshare.formats.records import BudgetAnswer, BudgetSummary, Quote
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
            unit=self.unit,
            releases_left=self.releases_left_at(SourceInput.model_fields["epsilon"].default),
        )

    def in_full(self) -> BudgetAnswer:
        releases = [{**vars(release), "protected": release.epsilon is not None} for release in self.releases]
        return BudgetAnswer.model_validate({**dict(self.summary()), "releases": releases})

    def releases_left_at(self, epsilon: float) -> int:
        left = self.rho_for(self.dataset.limit_epsilon) * (1 + _ROUNDING) - self.spent_rho
        return max(0, math.floor(left / self.rho_for(epsilon)))

    def rho_for(self, epsilon: float | None) -> float:
        return rho_for(epsilon, self.dataset.delta) if epsilon else 0.0

    def check_affordable(self, epsilon: float, unit: str | None) -> None:
        if self.unit not in (None, unit):
            raise Conflict("unit_is_person" if self.unit == "person" else "unit_is_row", field="dataset")
        if not self.releases_left_at(epsilon):
            raise BudgetExceeded(
                "over_budget", field="epsilon", limit=self.dataset.limit_epsilon, spent=self.spent_epsilon
            )

    @property
    def spent_rho(self) -> float:
        return math.fsum(release.rho for release in self.releases)


def read(connection: Connection, name: str) -> Budget:
    dataset = ledger.find_dataset(connection, name)
    if dataset is None:
        raise NotFound("no_such_dataset")
    return Budget(dataset, ledger.releases_of(connection, name))


def quote(connection: Connection, name: str, epsilon: float) -> Quote:
    found = ledger.find_dataset(connection, name)
    budget = Budget(found or Dataset(name, DEFAULT_LIMIT, DELTA), ledger.releases_of(connection, name))
    return Quote(
        new_dataset=not found,
        limit_epsilon=budget.dataset.limit_epsilon,
        spent_epsilon=budget.spent_epsilon,
        spent_epsilon_after=round(epsilon_for(budget.spent_rho + budget.rho_for(epsilon), budget.dataset.delta), 8),
        releases_left=budget.releases_left_at(epsilon),
    )


def set_limit(connection: Connection, name: str, limit_epsilon: float) -> Budget:
    """A limit below what is spent refunds nothing, and stops further releases."""
    budget = _opened(connection, name)
    ledger.change_limit(connection, name, limit_epsilon)
    return replace(budget, dataset=replace(budget.dataset, limit_epsilon=limit_epsilon))


def debit(connection: Connection, dataset: str, name: str, epsilon: float | None, unit: str | None) -> int:
    """Charges a release of the center `name`, or refuses it. Needs a writing transaction. Returns the release's id."""
    budget = _opened(connection, dataset)
    if epsilon is not None:
        budget.check_affordable(epsilon, unit)
    return ledger.add_release(connection, dataset, name, epsilon, budget.rho_for(epsilon), unit)


def _opened(connection: Connection, name: str) -> Budget:
    if ledger.find_dataset(connection, name) is None:
        ledger.add_dataset(connection, Dataset(name, DEFAULT_LIMIT, DELTA))
    return read(connection, name)
