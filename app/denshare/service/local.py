"""A `Backend` in this process, on the service's own database."""

from denshare.formats.answers import Answer, DriftAnswer
from denshare.formats.center import Center
from denshare.formats.document import takes
from denshare.formats.panel import Panel, any_center
from denshare.formats.records import BudgetAnswer, Deleted, FitAnswer, Listed, ModelAnswer, Quote
from denshare.formats.requests import AdaptRequest, FitRequest, LimitRequest, ObserveRequest
from denshare.formats.verification import Verification, VerifyRequest
from denshare.service.access import LOCAL
from denshare.service.origins import Origins
from denshare.service.source import SourceService
from denshare.service.target import TargetService
from denshare.store.database import Database
from denshare.target.asking import Question

_ALL = 2**31 - 1  # one page, since nothing has to be sent


class Local:
    def __init__(self, database: Database, url: str) -> None:
        self.url = url
        self.source, self.target = SourceService(database), TargetService(database, Origins({}))

    @takes(FitRequest)
    def fit(self, request: FitRequest) -> FitAnswer:
        return self.source.fit(LOCAL, request)

    def center(self, name: str, version: int | None) -> Center | Panel:
        return any_center(self.source.export(LOCAL, name, version))

    def centers(self) -> list[Listed]:
        return self.source.centers(LOCAL, "", _ALL)

    def budget(self, dataset: str) -> BudgetAnswer:
        return self.source.budget_of(dataset).in_full()

    def cost(self, dataset: str, epsilon: float) -> Quote:
        return self.source.quote(dataset, epsilon)

    @takes(LimitRequest)
    def set_limit(self, request: LimitRequest) -> BudgetAnswer:
        return self.source.set_limit(LOCAL, request.dataset, request.limit_epsilon).in_full()

    @takes(AdaptRequest)
    def adapt(self, request: AdaptRequest) -> ModelAnswer:
        return self.target.adapt(LOCAL, request)

    def model(self, name: str, version: int | None) -> ModelAnswer:
        return self.target.describe(name, version)

    def models(self) -> list[Listed]:
        return self.target.models("", _ALL)

    def delete_model(self, name: str, version: int | None) -> Deleted:
        return self.target.remove(LOCAL, name, version)

    @takes(ObserveRequest)
    def observe(self, request: ObserveRequest) -> DriftAnswer:
        return self.target.drift.observe(request)

    def drift(self, name: str, version: int | None) -> DriftAnswer:
        return self.target.drift.status(name, version)

    @takes(VerifyRequest)
    def verify(self, request: VerifyRequest) -> Verification:
        return self.target.verify(LOCAL, request)

    def report(self, name: str, version: int | None) -> str:
        return self.target.report(name, version)

    def ask(self, question: Question) -> Answer:
        return self.target.ask(question)
