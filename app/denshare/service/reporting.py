"""The results of the use cases as the records that callers get, over HTTP or on the command line."""

from denshare.formats.center import Center
from denshare.formats.records import BudgetAnswer, BudgetSummary, FitAnswer, ModelAnswer, Provenance, ReleaseAnswer
from denshare.service.budget import Budget
from denshare.service.target import StoredModel
from denshare.source.fit import PreparedFit


def fit_answer(fit: PreparedFit, center: Center, budget: Budget) -> FitAnswer:
    return FitAnswer(
        name=center.name,
        version=center.version,
        id=center.id,
        columns=center.columns,
        method=fit.method,
        input=fit.input,
        terms=len(center.weights),
        privacy=center.privacy,
        budget=_summary(budget),
    )


def budget_answer(budget: Budget) -> BudgetAnswer:
    releases = [
        ReleaseAnswer(
            name=release.name,
            version=release.version,
            epsilon=release.epsilon,
            protected=release.epsilon is not None,
            created_at=release.created_at,
        )
        for release in budget.releases
    ]
    return BudgetAnswer(**dict(_summary(budget)), releases=releases)


def model_answer(stored: StoredModel) -> ModelAnswer:
    entry = stored.entry
    return ModelAnswer(
        **dict(stored.model.report),
        name=entry.name,
        version=entry.version,
        created_at=entry.created_at,
        provenance=Provenance(**entry.provenance),
    )


def _summary(budget: Budget) -> BudgetSummary:
    return BudgetSummary(
        dataset=budget.dataset.name,
        spent_epsilon=budget.spent_epsilon,
        limit_epsilon=budget.dataset.limit_epsilon,
        delta=budget.dataset.delta,
        unit=budget.unit,
        releases_left=budget.releases_left,
    )
