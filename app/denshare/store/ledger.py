"""Datasets, their limits, and the releases charged to them."""

from dataclasses import asdict, dataclass
from datetime import datetime

import sqlalchemy as sa

from denshare.store.tables import datasets, releases


@dataclass(frozen=True)
class Dataset:
    name: str
    limit_epsilon: float
    delta: float
    approval: bool = False


@dataclass(frozen=True)
class Release:
    """`version` is None until a center comes of it. A published curve has no `epsilon` or `unit`, and `rho` 0."""

    name: str
    version: int | None
    epsilon: float | None
    rho: float
    unit: str | None
    created_at: datetime


def find_dataset(connection: sa.Connection, name: str) -> Dataset | None:
    row = connection.execute(datasets.select().where(datasets.c.name == name)).first()
    return Dataset(*row) if row else None


def dataset_names(connection: sa.Connection) -> list[str]:
    return list(connection.scalars(sa.select(datasets.c.name).order_by(datasets.c.name)))


def add_dataset(connection: sa.Connection, dataset: Dataset) -> None:
    connection.execute(datasets.insert(), asdict(dataset))


def change_dataset(connection: sa.Connection, dataset: Dataset) -> None:
    connection.execute(datasets.update().where(datasets.c.name == dataset.name).values(**asdict(dataset)))


def needs_approval(connection: sa.Connection, name: str) -> bool:
    """Whether any fit of that name was charged to a dataset that asks for it. So no other dataset is a way around."""
    query = sa.select(releases.c.id).join(datasets).where(releases.c.name == name, datasets.c.approval)
    return connection.execute(query.limit(1)).first() is not None


def releases_of(connection: sa.Connection, dataset: str) -> list[Release]:
    wanted = releases.c["name", "version", "epsilon", "rho", "unit", "created_at"]
    rows = connection.execute(sa.select(*wanted).where(releases.c.dataset == dataset).order_by(releases.c.id))
    return [Release(*row) for row in rows]


def add_release(
    connection: sa.Connection, dataset: str, name: str, epsilon: float | None, rho: float, unit: str | None
) -> int:
    """Returns the id that `settle_release` takes."""
    insert = releases.insert().values(dataset=dataset, name=name, epsilon=epsilon, rho=rho, unit=unit)
    return int(connection.execute(insert.returning(releases.c.id)).scalar_one())


def settle_release(connection: sa.Connection, release_id: int, version: int) -> None:
    """Notes which version of its center a release paid for."""
    connection.execute(releases.update().where(releases.c.id == release_id).values(version=version))
