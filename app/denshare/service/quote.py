"""What a fit would cost, before anything is spent."""

import math

from pydantic import BaseModel, Field

from denshare.errors import NotFound
from denshare.privacy.accounting import DELTA, epsilon_for
from denshare.service.budget import DEFAULT_LIMIT, Budget
from denshare.service.source import SourceService
from denshare.store.ledger import Dataset


class Quote(BaseModel):
    new_dataset: bool = Field(description="An admin's fit would create it, with the default limit.")
    limit_epsilon: float
    spent_epsilon: float
    spent_epsilon_after: float = Field(description="Less than the sum of the epsilons, since costs add in rho.")
    releases_left: int = Field(description="At this epsilon, and counting this fit.")


def quote(source: SourceService, dataset: str, epsilon: float) -> Quote:
    try:
        budget, new = source.budget_of(dataset), False
    except NotFound:
        budget, new = Budget(Dataset(dataset, DEFAULT_LIMIT, DELTA), []), True
    rho = math.fsum([*(release.rho for release in budget.releases), budget.rho_for(epsilon)])
    return Quote(
        new_dataset=new,
        limit_epsilon=budget.dataset.limit_epsilon,
        spent_epsilon=budget.spent_epsilon,
        spent_epsilon_after=round(epsilon_for(rho, budget.dataset.delta), 8),
        releases_left=budget.releases_left_at(epsilon),
    )
