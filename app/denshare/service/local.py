"""A `Backend` in this process, on the service's own database."""

from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING

from denshare.formats.answers import Answer, DriftAnswer
from denshare.formats.approval import Approvals, Approved, ApproveRequest
from denshare.formats.center import Center
from denshare.formats.disclosure import Disclosure
from denshare.formats.document import takes
from denshare.formats.panel import Panel, any_center
from denshare.formats.records import AuditedEvent, BudgetAnswer, Deleted, FitAnswer, Listed, ModelAnswer, Quote
from denshare.formats.requests import AdaptRequest, FitRequest, LimitRequest, ObserveRequest, ReleaseRequest, WhichDraft
from denshare.formats.verification import Verification, VerifyRequest, VoidRequest, WhichLimits
from denshare.service.access import LOCAL, AccessService
from denshare.service.origins import Origins
from denshare.service.target import TargetService
from denshare.store.database import Database
from denshare.target.asking import Question

if TYPE_CHECKING:
    from denshare.service.source import SourceService

_ALL = 2**31 - 1  # one page, since nothing has to be sent


class Local:
    def __init__(self, database: Database, url: str) -> None:
        self.url, self._database = url, database
        self.target = TargetService(database, Origins({}))

    @cached_property
    def source(self) -> "SourceService":
        from denshare.service.source import SourceService  # a target's commands should not wait for this

        return SourceService(self._database)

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
        return self.source.set_limit(LOCAL, request.dataset, request.limit_epsilon, request.approval).in_full()

    def drafts(self) -> list[Disclosure]:
        return self.source.releases.drafts()

    def draft(self, name: str, version: int) -> Center | Panel:
        return any_center(self.source.releases.draft(WhichDraft(name=name, version=version)))

    def disclosure(self, name: str, version: int) -> str:
        from denshare.present.disclosure import as_html

        return as_html(*self.source.releases.record(WhichDraft(name=name, version=version)))

    @takes(ReleaseRequest)
    def release(self, request: ReleaseRequest) -> Disclosure:
        return self.source.releases.decide(LOCAL, request)

    def audit(self, limit: int, before: int | None) -> list[AuditedEvent]:
        return [AuditedEvent(**vars(event)) for event in AccessService(self._database).events(before, limit)]

    @takes(AdaptRequest)
    def adapt(self, request: AdaptRequest) -> ModelAnswer:
        return self.target.adapt(LOCAL, request)

    def model(self, name: str, version: int | None) -> ModelAnswer:
        return self.target.describe(name, version)

    def models(self) -> list[Listed]:
        return self.target.models("", _ALL)

    def delete_model(self, name: str, version: int | None, *, force: bool = False) -> Deleted:
        return self.target.remove(LOCAL, name, version, force=force)

    @takes(ObserveRequest)
    def observe(self, request: ObserveRequest) -> DriftAnswer:
        return self.target.drift.observe(request)

    def drift(self, name: str, version: int | None) -> DriftAnswer:
        return self.target.drift.status(name, version)

    @takes(VerifyRequest)
    def verify(self, request: VerifyRequest) -> Verification:
        return self.target.standing.verify(LOCAL, request)

    def verifications(self, name: str, version: int | None, insert: str | None = None) -> list[Verification]:
        return self.target.standing.rounds(WhichLimits(name=name, version=version, insert=insert))

    @takes(VoidRequest)
    def void(self, request: VoidRequest) -> Verification:
        return self.target.standing.void(LOCAL, request)

    @takes(ApproveRequest)
    def approve(self, request: ApproveRequest) -> Approved:
        return self.target.standing.approve(LOCAL, request)

    def approvals(self, name: str, on: date | None = None) -> Approvals:
        return self.target.standing.history(name, on)

    def report(self, name: str, version: int | None, insert: str | None = None) -> str:
        return self.target.report(WhichLimits(name=name, version=version, insert=insert))

    def ask(self, question: Question) -> Answer:
        return self.target.ask(question)
