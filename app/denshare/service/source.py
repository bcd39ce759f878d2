"""The source's use cases: pay for a center, fit it, store it, and hand it out."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from sqlalchemy import Connection

from denshare.errors import DenshareError
from denshare.service import budget
from denshare.service.budget import Budget
from denshare.store import ledger
from denshare.store.database import Database
from denshare.store.shelf import CENTERS
from denshare.transfer.center import Center
from denshare.transfer.source import PreparedFit


@dataclass(frozen=True)
class SourceService:
    database: Database

    def publish(self, fit: PreparedFit, name: str, dataset: str) -> tuple[Center, Budget]:
        """Runs a checked fit at the expense of `dataset`, and stores its center as the next version of `name`."""
        if fit.epsilon is None:
            # A published curve draws no noise, so one that fails has nothing to answer for.
            center = fit.run()
            with self.database.writing() as connection:
                return _store(connection, center, name, dataset, budget.debit(connection, dataset, name, None, None))

        with self.database.writing() as connection:
            CENTERS.check_columns(connection, name, fit.columns)
            release_id = budget.debit(connection, dataset, name, fit.epsilon, fit.unit)
        # The debit is on disk before any noise is drawn, so no crash can leave a measurement unpaid.
        with _without_refund():
            center = fit.run()
            with self.database.writing() as connection:
                return _store(connection, center, name, dataset, release_id)

    def export(self, name: str, version: int | None = None) -> str:
        """A center's JSON, exactly as it was stored."""
        with self.database.reading() as connection:
            return CENTERS.text(connection, name, CENTERS.entry(connection, name, version).version)

    def budget_of(self, dataset: str) -> Budget:
        with self.database.reading() as connection:
            return budget.read(connection, dataset)

    def set_limit(self, dataset: str, limit_epsilon: float) -> Budget:
        with self.database.writing() as connection:
            return budget.set_limit(connection, dataset, limit_epsilon)


def _store(connection: Connection, center: Center, name: str, dataset: str, release_id: int) -> tuple[Center, Budget]:
    center = center.published_as(name, CENTERS.next_version(connection, name))
    CENTERS.add(connection, name, center.version, center.columns, {"dataset": dataset}, center.to_json())
    ledger.settle_release(connection, release_id, center.version)
    return center, budget.read(connection, dataset)


@contextmanager
def _without_refund() -> Iterator[None]:
    """Even a failure tells something about the rows, so it stays paid for, and its message says so."""
    try:
        yield
    except DenshareError as error:
        raise type(error)(f"{error}. No center was stored, and the epsilon of this fit stays spent") from None
