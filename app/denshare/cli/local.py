"""The methods of a `Client`, carried out in this process: on the service's own database, or on a model file."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, NamedTuple, Unpack

from numpy.typing import ArrayLike
from pydantic import Field

from denshare.data.arrays import as_rows
from denshare.formats.center import Center
from denshare.formats.options import Document, Label, SourceOptions, TargetOptions
from denshare.formats.records import About, BudgetAnswer, Deleted, FitAnswer, Listed, ModelAnswer
from denshare.formats.report import Report
from denshare.privacy.rows import RowsInParts
from denshare.service.access import LOCAL
from denshare.service.origins import CenterChoice, Origins
from denshare.service.reporting import budget_answer, fit_answer, model_answer
from denshare.service.source import Order, SourceService
from denshare.service.target import TargetService
from denshare.source.fit import prepare_fit, prepare_fit_in_parts
from denshare.store.attempts import Attempt
from denshare.store.database import Database
from denshare.target.drift import DriftAnswer
from denshare.target.model import Model
from denshare.target.questions import CentralInterval, Densities, Draws, Insides, Quantiles, Scores, Shares, Subject

_ALL = 2**31 - 1  # one page, since nothing has to be sent


class _Stored(Document):
    """Whatever is stored from here must be something that the service would have accepted."""

    name: Label = "default"
    dataset: Label = "default"
    idempotency_key: Label | None = None
    limit: float = Field(0, ge=0, le=1000)


class Found(NamedTuple):
    name: str
    version: int
    model: Model


class _Answering(ABC):
    @abstractmethod
    def find(self, name: str, version: int | None) -> Found: ...

    def density(self, x: ArrayLike, **about: Unpack[About]) -> Densities:
        return self._subject(about).density(x)

    def cdf(self, x: ArrayLike, **about: Unpack[About]) -> Shares:
        return self._subject(about).cdf(x)

    def score(self, x: ArrayLike, **about: Unpack[About]) -> Scores:
        return self._subject(about).score(x)

    def inside(self, x: ArrayLike, outliers: float, **about: Unpack[About]) -> Insides:
        return self._subject(about).inside(x, outliers)

    def quantile(self, p: ArrayLike, **about: Unpack[About]) -> Quantiles:
        return self._subject(about).quantile(as_rows(p, "p").ravel().tolist())

    def interval(self, coverage: float, confidence: float, **about: Unpack[About]) -> CentralInterval:
        return self._subject(about).interval(coverage, confidence)

    def sample(self, n: int, seed: int | None, **about: Unpack[About]) -> Draws:
        return self._subject(about).sample(n, seed)

    def _subject(self, about: About) -> Subject:
        found, column = self.find(about.get("name", "default"), about.get("version")), about.get("column", [])
        return Subject.of(*found, [column] if isinstance(column, str) else column, about.get("given", {}))


class ModelFile(_Answering):
    """Its answers carry the file's path as their name."""

    def __init__(self, file: Path) -> None:
        self._file, self._model = file, Model.load(file)

    def find(self, name: str, version: int | None) -> Found:
        return Found(str(self._file), 1, self._model)

    def model(self, name: str, version: int | None) -> Report:
        return self._model.report


class Local(_Answering):
    def __init__(self, database: Database, url: str) -> None:
        self.url = url
        self._source = SourceService(database)
        self._target = TargetService(database, Origins({}))

    def fit(
        self,
        x: ArrayLike | RowsInParts,
        y: ArrayLike | None = None,
        *,
        person: ArrayLike | None = None,
        name: str,
        dataset: str,
        idempotency_key: str | None,
        **options: Any,
    ) -> FitAnswer:
        _Stored.checked({"name": name, "dataset": dataset, "idempotency_key": idempotency_key})
        if isinstance(x, RowsInParts):
            prepared = prepare_fit_in_parts(x, options["columns"], SourceOptions.checked(options))
        else:
            prepared = prepare_fit(x, y, SourceOptions.checked(options), person)
        asked = {"name": name, "dataset": dataset, "unit": prepared.unit, **prepared.options.model_dump(mode="json")}
        attempt = Attempt(LOCAL.actor, idempotency_key, asked) if idempotency_key else None
        return fit_answer(prepared, *self._source.publish(prepared, Order(LOCAL, name, dataset, attempt)))

    def center(self, name: str, version: int | None) -> Center:
        return Center.from_json(self._source.export(LOCAL, name, version))

    def centers(self) -> list[Listed]:
        return [Listed.model_validate(entry) for entry in self._source.centers(LOCAL, "", _ALL)]

    def budget(self, dataset: str) -> BudgetAnswer:
        return budget_answer(self._source.budget_of(dataset))

    def set_limit(self, limit_epsilon: float, dataset: str) -> BudgetAnswer:
        _Stored.checked({"dataset": dataset, "limit": limit_epsilon})
        return budget_answer(self._source.set_limit(LOCAL, dataset, limit_epsilon))

    def adapt(self, x: ArrayLike, y: ArrayLike | None, *, center: Center, name: str, **options: Any) -> ModelAnswer:
        _Stored.checked({"name": name})
        choice = CenterChoice(center=center.model_dump(mode="json"))
        return model_answer(self._target.adapt(LOCAL, name, choice, x, y, TargetOptions.checked(options)))

    def model(self, name: str, version: int | None) -> ModelAnswer:
        return model_answer(self._target.find(name, version))

    def models(self) -> list[Listed]:
        return [Listed.model_validate(entry) for entry in self._target.models("", _ALL)]

    def delete_model(self, name: str, version: int | None) -> Deleted:
        return Deleted(name=name, versions=self._target.remove(LOCAL, name, version))

    def observe(self, x: ArrayLike, *, name: str, version: int | None, columns: list[str]) -> DriftAnswer:
        return self._target.drift.observe(name, version, x, columns)

    def drift(self, name: str, version: int | None) -> DriftAnswer:
        return self._target.drift.status(name, version)

    def find(self, name: str, version: int | None) -> Found:
        stored = self._target.find(name, version)
        return Found(name, stored.entry.version, stored.model)
