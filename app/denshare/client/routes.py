"""A service's routes as methods."""

import secrets
from datetime import date
from typing import Any, Self, TypeVar
from urllib.parse import quote

from pydantic import BaseModel, ValidationError

from denshare.client.connection import Connection
from denshare.data.arrays import as_rows
from denshare.data.columns import described
from denshare.data.groups import Groups
from denshare.data.observations import Observations
from denshare.errors import Unavailable
from denshare.formats.answers import Answer, DriftAnswer
from denshare.formats.approval import Approvals, Approved, ApproveRequest
from denshare.formats.center import Center
from denshare.formats.disclosure import Disclosure, Drafts
from denshare.formats.document import Document, takes
from denshare.formats.options import Data, TargetData
from denshare.formats.panel import Panel, all_columns, any_center
from denshare.formats.records import (
    Audit,
    AuditedEvent,
    BudgetAnswer,
    CentersAnswer,
    CenterSummary,
    Deleted,
    FitAnswer,
    Listed,
    ModelAnswer,
    ModelsAnswer,
    Quote,
)
from denshare.formats.requests import (
    AdaptRequest,
    CenterChoice,
    FitRequest,
    LimitRequest,
    ObserveRequest,
    ReleaseRequest,
)
from denshare.formats.verification import Insert, Verification, Verifications, VerifyRequest, VoidRequest
from denshare.intake import as_sent, converted, is_plain, observed, observed_like, told_of, with_groups, with_volunteers
from denshare.limits import MAX_PAGE, WORK_SECONDS
from denshare.target.asking import AtPoints, MayBeApproved, Outline, Question
from denshare.target.models import subject_of
from denshare.target.questions import Answerer
from denshare.target.verification.cells import InsertOutline

Record = TypeVar("Record", bound=BaseModel)


class Client(Answerer):
    """The service at `url`. Close it when done, or use it in a `with` block.

    A table or a data frame is read here, and only the numbers in its chosen columns are sent.

    A refusal is raised as the exception that the library itself would raise, and a service that cannot be reached
    as `Unavailable`. TLS is always verified, and a redirect is never followed. The only proxy ever used is
    `proxy`, or else DENSHARE_PROXY, which loopback addresses bypass.
    """

    def __init__(
        self, url: str, key: str | None = None, *, timeout: float = WORK_SECONDS + 30, proxy: str | None = None
    ) -> None:
        self.url = url
        self._connection = Connection(url, key, timeout, proxy)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    @takes(FitRequest)
    def fit(self, request: FitRequest) -> FitAnswer:
        """Sends the rows to be fitted at the expense of `dataset`. People go by number, so their ids stay here.

        The fit is paid for once, even if a dropped connection makes this send it again.
        """
        rows, key = observed(request), request.idempotency_key or secrets.token_hex(16)
        request = request.with_axes(rows.axes).replaced(filters=request.all_filters)
        body = _body(request, rows, request.groups) | {"person": None if rows.people is None else rows.people.tolist()}
        if rows.columns and any(column.unit for column in rows.columns):
            units = [column.unit for column in described(rows.columns, unit=request.column_units)]
            body["metadata"] = request.metadata.model_dump() | {"units": units}
        return told_of(self._call(FitAnswer, "POST", "/source/fit", body=body, idempotency_key=key), rows)

    def center(self, name: str = "default", version: int | None = None) -> Center | Panel:
        """A stored center, which costs no budget. It is the newest version unless one is named."""
        return any_center(self._connection.send("GET", "/source/center", {"name": name, "version": version}))

    def centers(self) -> list[Listed]:
        return self._listing(CentersAnswer, "centers", "/source/centers")

    def delete_center(self, name: str, version: int | None = None) -> Deleted:
        """Withdraws one version, or else all of them. It refunds nothing."""
        return self._call(Deleted, "DELETE", f"/source/centers/{_segment(name)}", query={"version": version})

    def budget(self, dataset: str = "default") -> BudgetAnswer:
        return self._call(BudgetAnswer, "GET", "/source/budget", query={"dataset": dataset})

    def cost(self, dataset: str = "default", epsilon: float = 1.0) -> Quote:
        """What a dataset would have spent after one more fit."""
        return self._call(Quote, "GET", "/source/cost", query={"dataset": dataset, "epsilon": epsilon})

    @takes(LimitRequest)
    def set_limit(self, request: LimitRequest) -> BudgetAnswer:
        """Changes the most that a dataset may spend, and creates the dataset if need be."""
        return self._call(BudgetAnswer, "PUT", "/source/budget", body=_options(request))

    def drafts(self) -> list[Disclosure]:
        """The fits that await their release."""
        return self._call(Drafts, "GET", "/source/drafts").drafts

    def draft(self, name: str, version: int) -> Center | Panel:
        """The document that would leave."""
        return any_center(self._connection.send("GET", "/source/draft", {"name": name, "version": version}))

    def disclosure(self, name: str, version: int) -> str:
        """The record of a fit, as one HTML document."""
        return self._connection.send("GET", "/source/disclosure", {"name": name, "version": version}).decode()

    @takes(ReleaseRequest)
    def release(self, request: ReleaseRequest) -> Disclosure:
        """Signs and publishes a draft that another key fitted, or declines it."""
        return self._call(Disclosure, "POST", "/source/release", body=dict(request))

    @takes(AdaptRequest)
    def adapt(self, request: AdaptRequest) -> ModelAnswer:
        """Adapts `center`, or else one that the service gets from its source."""
        centers, known, groups = list(map(any_center, request.given)), None, None
        if centers:
            known, groups = all_columns(centers), centers[0].groups
        elif not is_plain(request):
            choice = request.model_dump(include=set(CenterChoice.model_fields))
            summary = self._call(CenterSummary, "POST", "/target/preview", body=choice)
            known, groups = summary.columns, None if summary.by is None else Groups.of(summary.by)
        rows, documents = (
            with_volunteers(request, known, groups),
            [center.model_dump(mode="json") for center in centers],
        )
        body: dict[str, Any] = _body(request, rows, groups) | (
            {"center": documents[0]} if len(centers) == 1 else {"centers": documents or None}
        )
        body |= _units_and_numbers(request, rows)
        if request.volunteers is not None and rows.may_be_ill is not None:
            count = int(rows.may_be_ill.sum())
            body |= {
                "x": body["x"][:count],
                "volunteers": body["x"][count:],
                "row_numbers": body["row_numbers"][:count],
            }
        return told_of(self._call(ModelAnswer, "POST", "/target/adapt", body=body), rows)

    def model(self, name: str = "default", version: int | None = None) -> ModelAnswer:
        """A model's report and provenance. Its terms hold the target's rows, and are left out."""
        return self._call(ModelAnswer, "GET", f"/target/models/{_segment(name)}", query={"version": version})

    def models(self) -> list[Listed]:
        return self._listing(ModelsAnswer, "models", "/target/models")

    def delete_model(self, name: str, version: int | None = None, *, force: bool = False) -> Deleted:
        """Removes one version, or else all of them. It takes `force` if one was approved."""
        query = {"version": version, "force": force or None}
        return self._call(Deleted, "DELETE", f"/target/models/{_segment(name)}", query=query)

    @takes(ObserveRequest)
    def observe(self, request: ObserveRequest) -> DriftAnswer:
        """Shows a model's drift monitor new rows, oldest first. `columns` gives their order, if not the model's.

        It is never sent twice. After a dropped connection, `drift` shows whether the rows were counted.
        """
        if is_plain(request):
            return self._call(DriftAnswer, "POST", "/target/observe", body=_as_given(request))
        model = self.model(request.name, request.version)
        rows = observed_like(request, model.described)
        body = _body(request, rows) | {"version": model.version}
        return told_of(self._call(DriftAnswer, "POST", "/target/observe", body=body), rows)

    def drift(self, name: str = "default", version: int | None = None) -> DriftAnswer:
        """Whether the observed rows have moved away from the model."""
        return self._call(DriftAnswer, "GET", "/target/drift", query={"name": name, "version": version})

    @takes(VerifyRequest)
    def verify(self, request: VerifyRequest) -> Verification:
        """Tests a model's limits, the given `limits` or an `insert` on new rows. The service keeps the result."""
        outline: Outline
        if request.center:
            outline = subject_of(any_center(request.center))
        elif request.insert:
            query = {"insert": request.insert, "version": request.version}
            outline = InsertOutline.of(request.limits or self._call(Insert, "GET", "/target/insert", query=query).lines)
        else:
            outline = model = self._model_for(request.name, request.version, request.approved)
            request = request.replaced(version=model.version)
        read = observed(request, [column.name for column in outline.described], groups := outline.groups or Groups(()))
        rows = converted(read, outline.described, request.convert)
        body = _body(request, read, groups) | _units_and_numbers(request, read)
        return told_of(self._call(Verification, "POST", "/target/verify", body=body), rows)

    @takes(VoidRequest)
    def void(self, request: VoidRequest) -> Verification:
        """Withdraws a verification. It stays listed."""
        return self._call(Verification, "POST", "/target/void", body=dict(request))

    @takes(ApproveRequest)
    def approve(self, request: ApproveRequest) -> Approved:
        """Freezes a model's table of limits, to be in force from the day `from_`."""
        return self._call(Approved, "POST", "/target/approve", body=_options(request))

    def approvals(self, name: str = "default", on: date | None = None) -> Approvals:
        """The history of a model's name, and which entry is in force `on` a day."""
        return self._call(Approvals, "GET", "/target/approvals", query={"name": name, "on": on and str(on)})

    def verifications(
        self, name: str = "default", version: int | None = None, insert: str | None = None
    ) -> list[Verification]:
        """The oldest first."""
        query: dict[str, Any] = {"name": name, "version": version, "insert": insert}
        rounds: list[Verification] = []
        while True:
            page = self._call(Verifications, "GET", "/target/verifications", query=query)
            rounds += page.verifications
            if page.next is None:
                return rounds
            query |= {"version": rounds[0].version, "after": page.next}

    def report(self, name: str = "default", version: int | None = None, insert: str | None = None) -> str:
        """A model's record, or an insert's, as one HTML document."""
        return self._connection.send("GET", "/report", {"name": name, "version": version, "insert": insert}).decode()

    def ask(self, question: Question) -> Answer:
        """Any question. Each also has a method of its own, such as `interval`."""
        kind, path = question.answer_type(), f"/{type(question).__name__.lower()}"
        if not isinstance(question, AtPoints):
            given = [f"{column}:{value}" for column, value in question.given.items()]
            return self._call(kind, "GET", path, query=_as_given(question) | {"given": given})
        if is_plain(question):
            return self._call(kind, "POST", path, body=_as_given(question))
        is_of_approved = isinstance(question, MayBeApproved) and question.is_of_approved
        model = self._model_for(question.name, question.version, is_of_approved, getattr(question, "on", None))
        at_rows, rows = question.replaced(version=model.version).at_rows(model)
        if not isinstance(read := at_rows.x, Observations):
            body = _as_given(at_rows)
        else:
            groups = None if read.groups is None else model.groups
            cells = with_groups(read, groups) if groups else {"x": read.as_cells()}
            body = _options(at_rows) | cells | _units_and_numbers(at_rows, read)
        return told_of(self._call(kind, "POST", path, body=body), rows)

    def check_alive(self) -> None:
        """Raises `Unavailable` unless the process lives."""
        self._connection.send("GET", "/healthz")

    def check_ready(self) -> None:
        """Raises `Unavailable` unless its database can store a fit."""
        self._connection.send("GET", "/readyz")

    def metrics(self) -> str:
        """In Prometheus's text format."""
        return self._connection.send("GET", "/metrics").decode(errors="replace")

    def audit(self, limit: int = MAX_PAGE, before: int | None = None) -> list[AuditedEvent]:
        """The newest events, or those before the one whose id is `before`."""
        return self._call(Audit, "GET", "/audit", query={"limit": limit, "before": before}).events

    def _model_for(self, name: str, version: int | None, approved: bool, on: date | None = None) -> ModelAnswer:
        return self.model(name, self.approvals(name, on).current().version if approved and not version else version)

    def _call(self, kind: type[Record], method: str, path: str, **request: Any) -> Record:
        answer = self._connection.send(method, path, **request)
        try:
            return kind.model_validate_json(answer, extra="ignore")  # a newer service may say more
        except ValidationError:
            raise Unavailable("not_a_service", url=self.url, status=200) from None

    def _listing(self, kind: type[BaseModel], field: str, path: str) -> list[Listed]:
        entries: list[Listed] = []
        while True:
            query = {"after": entries[-1].name if entries else None, "limit": MAX_PAGE}
            entries += (page := getattr(self._call(kind, "GET", path, query=query), field))
            if len(page) < MAX_PAGE:
                return entries


def _options(request: Document) -> dict[str, Any]:
    return request.model_dump(mode="json", by_alias=True, exclude_defaults=True, exclude=_arrays_of(request))


def _arrays_of(request: Document) -> set[str]:
    """The fields that take anything, since numpy, pandas or Arrow is to make sense of them."""
    return {name for name, field in type(request).model_fields.items() if field.annotation is Any}


def _as_given(request: Document) -> dict[str, Any]:
    return _options(request) | {name: as_sent(as_rows(getattr(request, name), name)) for name in _arrays_of(request)}


def _body(request: Data, rows: Observations, groups: Groups | None = None) -> dict[str, Any]:
    options = {field: value for field, value in _options(request).items() if field not in TargetData.model_fields}
    pairs = {} if rows.y is None else {"y": rows.y.tolist()}
    if groups:
        return options | with_groups(rows, groups)
    cells = as_sent(rows.low) if rows.low is rows.high else rows.as_cells()
    return {**options, **pairs, "columns": rows.names, "x": cells}


def _units_and_numbers(request: TargetData, rows: Observations) -> dict[str, Any]:
    """Rows go in their own units, so that the service can tell whether those fit."""
    body = request.model_dump(mode="json", include={"convert"}, exclude_none=True)
    if rows.numbers is not None:
        body["row_numbers"] = rows.numbers.tolist()
    if rows.columns and any(units := [column.unit for column in rows.columns]):
        body["units"] = units
    return body


def _segment(name: str) -> str:
    return quote(name, safe="").replace(".", "%2E")  # or ".." would lead up the path
