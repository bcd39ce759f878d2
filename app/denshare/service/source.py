"""The source's use cases: pay for a center, fit it, store it, and hand it out."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection

from denshare.data.observations import Observations
from denshare.errors import Conflict, DenshareError, InvalidInput, NotFound, SolverError, Unavailable, UnusableRows
from denshare.formats.center import Center
from denshare.formats.disclosure import Decision, Disclosure
from denshare.formats.panel import Panel, any_center
from denshare.formats.records import Deleted, FitAnswer, Listed, Quote
from denshare.formats.requests import FitRequest
from denshare.intake import told_of
from denshare.notices import Notice
from denshare.service import budget
from denshare.service.access import Caller
from denshare.service.budget import Budget
from denshare.service.releases import ReleaseService, discard_drafts, publish
from denshare.source.fit import PreparedFit
from denshare.source.plan import not_released
from denshare.store import attempts, audit, disclosures, ledger
from denshare.store.attempts import Attempt, Outcome
from denshare.store.database import Database
from denshare.store.documents import CENTERS
from denshare.store.tables import now

_PAID_REFUSALS = (UnusableRows, SolverError)


@dataclass(frozen=True)
class Order:
    """Who asks for a center, under which name, and at whose expense. With an `attempt`, asking twice pays once."""

    caller: Caller
    name: str = "default"
    dataset: str = "default"
    attempt: Attempt | None = None
    releases_seen: int | None = None
    """How many the dataset had when the caller agreed to the cost. With any other number, the order is refused."""
    filters: Sequence[str] = ()


@dataclass(frozen=True)
class SourceService:
    database: Database
    time_limit: float = math.inf
    """No fit runs for longer, so one that is older and has no result is dead."""

    @property
    def releases(self) -> ReleaseService:
        return ReleaseService(self.database)

    def fit(self, caller: Caller, request: FitRequest, releases_seen: int | None = None) -> FitAnswer:
        fit, key = PreparedFit.of(request), request.idempotency_key
        attempt = Attempt(caller.actor, key, request.fingerprint()) if key else None
        order = Order(caller, request.name, request.dataset, attempt, releases_seen, request.all_filters)
        center, after = self.publish(fit, order)
        with self.database.reading() as connection:
            is_draft = center.version in [own.version for own in disclosures.drafts(connection, center.name)]
        answer = FitAnswer(
            **center.model_dump(include={"name", "version", "id", "columns", "privacy"}),
            method=request.chosen_method,
            input=fit.input,
            **_size_of(center),
            routine=center.metadata.routine,
            draft=is_draft,
            notices=[*not_released(fit, center), *center.odd_values],
            budget=after.summary(),
        )
        return told_of(answer, fit.data) if isinstance(fit.data, Observations) else answer

    def publish(self, fit: PreparedFit, order: Order) -> tuple[Center | Panel, Budget]:
        """Runs a checked fit, and stores its center as the next version of its name."""
        if fit.epsilon is None:
            order.caller.require("admin", "scope_for_curve")
            # A published curve draws no noise, so one that fails has nothing to answer for.
            center = fit.run()
            with self.database.writing() as connection:
                return self._repeated(connection, order) or _store(
                    connection, center, order, _debit(connection, fit, order)
                )

        with self.database.writing() as connection:
            if first_result := self._repeated(connection, order):
                return first_result
            release_id = _debit(connection, fit, order)
        # The debit is on disk before any noise is drawn, so no crash can leave a measurement unpaid.
        with self._without_refund(order):
            center = fit.run()
            with self.database.writing() as connection:
                return _store(connection, center, order, release_id)

    def export(self, caller: Caller, name: str, version: int | None = None) -> str:
        """A center's JSON, exactly as it was stored."""
        caller.require_center(name)
        with self.database.writing() as connection:
            version = CENTERS.entry(connection, name, version).version
            audit.record(connection, caller.actor, "export", name=name, version=version)
            return CENTERS.text(connection, name, version)

    def centers(self, caller: Caller, after: str, limit: int) -> list[Listed]:
        with self.database.reading() as connection:
            return list(map(Listed.model_validate, CENTERS.newest(connection, after, limit, among=caller.centers)))

    def withdraw(self, caller: Caller, name: str, version: int | None = None) -> Deleted:
        """Refunds nothing: whoever has read the center still has it."""
        with self.database.writing() as connection:
            versions = discard_drafts(connection, caller, name, version)
            if not versions or CENTERS.find(connection, name, version):
                versions = sorted(versions + CENTERS.remove(connection, name, version))
            audit.record(connection, caller.actor, "delete_center", name=name, versions=versions)
        return Deleted(name=name, versions=versions)

    def note_cut_off(self, attempt: Attempt) -> None:
        """Tells later retries that the fit, if it was paid for and has no result, will never have one."""
        self._note_failure(attempt, Conflict("retry_of_cut_off", field="idempotency_key"))

    def budget_of(self, dataset: str) -> Budget:
        with self.database.reading() as connection:
            return budget.read(connection, dataset)

    def budgets(self) -> list[Budget]:
        with self.database.reading() as connection:
            return [budget.read(connection, name) for name in ledger.dataset_names(connection)]

    def quote(self, dataset: str, epsilon: float) -> Quote:
        with self.database.reading() as connection:
            return budget.quote(connection, dataset, epsilon)

    def foresee(self, fit: PreparedFit, name: str, dataset: str) -> tuple[Quote, int, list[Notice]]:
        """The cost of a fit, the dataset's releases so far, and any refusal that the fit would meet before it paid."""
        with self.database.reading() as connection:
            state, refusal = budget.foreseen(connection, dataset), []
            try:
                CENTERS.check_columns(connection, name, [column.name for column in fit.columns])
                if fit.epsilon is not None:
                    state.check_affordable(fit.epsilon, fit.unit)
            except Conflict as error:
                refusal = error.notices
            is_new = not ledger.find_dataset(connection, dataset)
        return state.quote(fit.options.epsilon, is_new=is_new), len(state.releases), refusal

    def set_limit(self, caller: Caller, dataset: str, limit: float | None, approval: bool | None = None) -> Budget:
        told = {name: own for name, own in {"limit_epsilon": limit, "approval": approval}.items() if own is not None}
        with self.database.writing() as connection:
            audit.record(connection, caller.actor, "set_limit", dataset=dataset, **told)
            return budget.set_limit(connection, dataset, limit, approval)

    @contextmanager
    def _without_refund(self, order: Order) -> Iterator[None]:
        """Even a failure tells something about the rows, so it stays paid for, and its message says so."""
        try:
            yield
        except DenshareError as error:
            error.notices.append(Notice.of("stays_spent"))
            if order.attempt:
                self._note_failure(
                    order.attempt,
                    error if type(error) in _PAID_REFUSALS else Conflict("retry_of_cut_off", field="idempotency_key"),
                )
            raise
        except BaseException:
            if order.attempt:
                self.note_cut_off(order.attempt)
            raise

    def _note_failure(self, attempt: Attempt, error: DenshareError) -> None:
        with suppress(Unavailable), self.database.writing() as connection:
            attempts.note_failure(
                connection,
                attempt,
                {"kind": type(error).__name__, "notices": [vars(notice) for notice in error.notices]},
            )

    def _repeated(self, connection: Connection, order: Order) -> tuple[Center | Panel, Budget] | None:
        """What came of this order the first time, if it was placed before."""
        if not order.attempt or not (outcome := attempts.outcome_of(connection, order.attempt)):
            return None
        if outcome.options != order.attempt.options:
            raise InvalidInput("retry_with_other_options", field="idempotency_key")
        if outcome.version is None:
            # Running it again for free would let a caller choose among several draws of the noise.
            raise self._why_unfinished(outcome)
        try:
            is_draft = outcome.version in [own.version for own in disclosures.drafts(connection, order.name)]
            draft = disclosures.find(connection, order.name, outcome.version)[1] if is_draft else None
            center = any_center(draft or CENTERS.text(connection, order.name, outcome.version))
        except NotFound:
            raise Conflict("retry_of_deleted", field="idempotency_key") from None
        return center, budget.read(connection, order.dataset)

    def _why_unfinished(self, outcome: Outcome) -> DenshareError:
        if outcome.failure:
            kinds = {kind.__name__: kind for kind in (*_PAID_REFUSALS, Conflict)}
            notices = outcome.failure.get("notices") or [{"code": outcome.failure["message"]}]  # format 1 kept text
            return kinds[outcome.failure["kind"]].of(Notice(**fields) for fields in notices)
        if (now() - outcome.started_at).total_seconds() > self.time_limit + 1:  # times are kept in whole seconds
            return Conflict("retry_of_cut_off", field="idempotency_key")
        return Conflict("retry_while_running", field="idempotency_key")


def _size_of(center: Center | Panel) -> dict[str, Any]:
    if isinstance(center, Center):
        return {"terms": len(center.weights)}
    withheld = [cell.withheld for cells in center.cells for cell in cells]
    return {"terms": withheld.count(False), "withheld": withheld.count(True)}


def _debit(connection: Connection, fit: PreparedFit, order: Order) -> int:
    if ledger.find_dataset(connection, order.dataset) is None:
        order.caller.require("admin", "scope_for_dataset")
    if order.releases_seen not in (None, len(ledger.releases_of(connection, order.dataset))):
        raise Conflict("ledger_moved")
    CENTERS.check_columns(connection, order.name, [column.name for column in fit.columns])
    release_id = budget.debit(connection, order.dataset, order.name, fit.epsilon, fit.unit)
    action: audit.Action = "publish_curve" if fit.epsilon is None else "fit"
    audit.record(connection, order.caller.actor, action, name=order.name, dataset=order.dataset, epsilon=fit.epsilon)
    if order.attempt:
        attempts.add(connection, order.attempt, release_id)
    return release_id


def _store(
    connection: Connection, center: Center | Panel, order: Order, release_id: int
) -> tuple[Center | Panel, Budget]:
    center = center.replaced(name=order.name, version=CENTERS.next_version(connection, order.name))
    ledger.settle_release(connection, release_id, center.version)
    after, is_draft = budget.read(connection, order.dataset), ledger.needs_approval(connection, order.name)
    record = Disclosure(
        **center.model_dump(include={"name", "version", "id", "columns", "privacy"}),
        state="draft" if is_draft else "released",
        dataset=order.dataset,
        groups=center.groups.names if center.groups else [],
        filters=list(order.filters),
        spent_epsilon=after.spent_epsilon,
        limit_epsilon=after.dataset.limit_epsilon,
        fitted=Decision(actor=order.caller.actor, at=now()),
    )
    disclosures.add(connection, record, center.to_json() if is_draft else None)
    return center if is_draft else publish(connection, order.caller, center, record), after
