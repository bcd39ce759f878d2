"""A service's routes as methods."""

import secrets
from collections.abc import Sequence
from typing import Any, Self, TypeVar, Unpack
from urllib.parse import quote

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel, ValidationError

from denshare.client.connection import Connection
from denshare.data.arrays import as_rows, column_names, named_rows, picked
from denshare.errors import Unavailable
from denshare.formats.center import Center
from denshare.formats.options import SourceOptions, TargetOptions
from denshare.formats.records import (
    About,
    AuditedEvent,
    BudgetAnswer,
    CentersAnswer,
    Deleted,
    FitAnswer,
    Listed,
    ModelAnswer,
    ModelsAnswer,
    columns_asked,
)
from denshare.limits import MAX_PAGE, WORK_SECONDS
from denshare.target.drift import DriftAnswer, whole_rows
from denshare.target.questions import CentralInterval, Densities, Draws, Insides, Quantiles, Scores, Shares

Record = TypeVar("Record", bound=BaseModel)


class _Audit(BaseModel):
    events: list[AuditedEvent]


class Client:
    """The service at `url`. Close it when done, or use it in a `with` block.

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

    def fit(
        self,
        x: ArrayLike,
        y: ArrayLike | None = None,
        *,
        person: ArrayLike | None = None,
        name: str = "default",
        dataset: str = "default",
        idempotency_key: str | None = None,
        **options: Any,
    ) -> FitAnswer:
        """Sends the rows to be fitted at the expense of `dataset`. `options` are those of `fit_source`.

        The fit is paid for once, even if a dropped connection makes this send it again.
        """
        body = {**_data(x, y, SourceOptions.checked(options)), "name": name, "dataset": dataset}
        if person is not None:
            ids = np.asarray(person, dtype=object).tolist()
            body["person"] = [label.item() if isinstance(label, np.generic) else label for label in ids]
        key = idempotency_key or secrets.token_hex(16)
        return self._call(FitAnswer, "POST", "/source/fit", body=body, idempotency_key=key)

    def center(self, name: str = "default", version: int | None = None) -> Center:
        """A stored center, which costs no budget. It is the newest version unless one is named."""
        return Center.from_json(self._connection.send("GET", "/source/center", {"name": name, "version": version}))

    def centers(self) -> list[Listed]:
        return self._listing(CentersAnswer, "centers", "/source/centers")

    def delete_center(self, name: str, version: int | None = None) -> Deleted:
        """Withdraws one version, or else all of them. It refunds nothing."""
        return self._call(Deleted, "DELETE", f"/source/centers/{_segment(name)}", query={"version": version})

    def budget(self, dataset: str = "default") -> BudgetAnswer:
        return self._call(BudgetAnswer, "GET", "/source/budget", query={"dataset": dataset})

    def set_limit(self, limit_epsilon: float, dataset: str = "default") -> BudgetAnswer:
        """Changes the most that a dataset may spend, and creates the dataset if need be."""
        body = {"dataset": dataset, "limit_epsilon": float(limit_epsilon)}
        return self._call(BudgetAnswer, "PUT", "/source/budget", body=body)

    def adapt(
        self,
        x: ArrayLike,
        y: ArrayLike | None = None,
        *,
        center: Center | None = None,
        name: str = "default",
        source: str | None = None,
        source_name: str | None = None,
        source_version: int | None = None,
        **options: Any,
    ) -> ModelAnswer:
        """Adapts `center`, or else one that the service gets from its source. `options` are those of `adapt`."""
        body = _data(x, y, TargetOptions.checked(options))
        body |= {"name": name, "source": source, "source_name": source_name, "source_version": source_version}
        if center is not None:
            body["center"] = Center.checked(center, within="center").model_dump(mode="json")
        return self._call(ModelAnswer, "POST", "/target/adapt", body=body)

    def model(self, name: str = "default", version: int | None = None) -> ModelAnswer:
        """A model's report and provenance. Its terms never leave the service."""
        return self._call(ModelAnswer, "GET", f"/target/models/{_segment(name)}", query={"version": version})

    def models(self) -> list[Listed]:
        return self._listing(ModelsAnswer, "models", "/target/models")

    def delete_model(self, name: str, version: int | None = None) -> Deleted:
        """Removes one version, or else all of them."""
        return self._call(Deleted, "DELETE", f"/target/models/{_segment(name)}", query={"version": version})

    def observe(
        self, x: ArrayLike, *, name: str = "default", version: int | None = None, columns: Sequence[str] | None = None
    ) -> DriftAnswer:
        """Shows a model's drift monitor new rows, oldest first. `columns` gives their order, if not the model's.

        It is never sent twice. After a dropped connection, `drift` shows whether the rows were counted.
        """
        if column_names(x):
            model = self.model(name, version)
            x, version, columns = whole_rows(x, model.columns, columns), model.version, None
        body = {"x": _listed(x, "x"), "name": name, "version": version, "columns": columns and list(columns)}
        return self._call(DriftAnswer, "POST", "/target/observe", body=body)

    def drift(self, name: str = "default", version: int | None = None) -> DriftAnswer:
        """Whether the observed rows have moved away from the model."""
        return self._call(DriftAnswer, "GET", "/target/drift", query={"name": name, "version": version})

    def density(self, x: ArrayLike, **about: Unpack[About]) -> Densities:
        return self._call(Densities, "POST", "/density", body=self._batch(x, about))

    def cdf(self, x: ArrayLike, **about: Unpack[About]) -> Shares:
        """The share of the population at or below each value."""
        return self._call(Shares, "POST", "/cdf", body=self._batch(x, about))

    def score(self, x: ArrayLike, **about: Unpack[About]) -> Scores:
        """How unusual each point is."""
        return self._call(Scores, "POST", "/score", body=self._batch(x, about))

    def inside(self, x: ArrayLike, outliers: float = 0.05, **about: Unpack[About]) -> Insides:
        """Whether each point lies within the boundary that leaves the share `outliers` of the population outside."""
        return self._call(Insides, "POST", "/inside", body={**self._batch(x, about), "outliers": float(outliers)})

    def quantile(self, p: ArrayLike, **about: Unpack[About]) -> Quantiles:
        """The value below which each share `p` of the population lies."""
        return self._call(
            Quantiles, "GET", "/quantile", query={**_fields(about), "p": as_rows(p, "p").ravel().tolist()}
        )

    def interval(self, coverage: float = 0.95, confidence: float = 0.9, **about: Unpack[About]) -> CentralInterval:
        """The central interval that holds `coverage` of the population, with a confidence range for each end."""
        query = {**_fields(about), "coverage": coverage, "confidence": confidence}
        return self._call(CentralInterval, "GET", "/interval", query=query)

    def sample(self, n: int = 1, seed: int | None = None, **about: Unpack[About]) -> Draws:
        return self._call(Draws, "GET", "/sample", query={**_fields(about), "n": n, "seed": seed})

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
        return self._call(_Audit, "GET", "/audit", query={"limit": limit, "before": before}).events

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

    def _batch(self, x: Any, about: About) -> dict[str, Any]:
        """The service reads points by position, so a data frame's columns are found by name here."""
        if names := column_names(x):
            model = self.model(about.get("name", "default"), about.get("version"))
            about = {**about, "version": model.version}
            columns = columns_asked(model.columns, about)
            if len(columns) > 1 or len(names) > 1:
                x = picked(x, columns)
        return {**_fields(about), "x": _listed(x, "x")}


def _data(x: Any, y: ArrayLike | None, options: SourceOptions | TargetOptions) -> dict[str, Any]:
    body = options.model_dump(mode="json", by_alias=True, exclude_unset=True)
    rows, names = named_rows(x, options.columns)
    return {**body, "columns": names, "x": _listed(rows, "x"), "y": None if y is None else _listed(y, "y")}


def _listed(values: Any, field: str) -> Any:
    rows = as_rows(values, field)
    return (rows[:, 0] if rows.shape[1] == 1 else rows).tolist()


def _fields(about: About) -> dict[str, Any]:
    return {**about, "given": [f"{column}:{value}" for column, value in about.get("given", {}).items()]}


def _segment(name: str) -> str:
    return quote(name, safe="").replace(".", "%2E")  # or ".." would lead up the path
