"""The schema as the newest migration leaves it."""

from datetime import UTC, datetime

import sqlalchemy as sa


class _Moment(sa.TypeDecorator[datetime]):
    """A time in UTC. SQLite keeps no zone, so it is taken off on the way in and put back on the way out."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


def now() -> datetime:
    # Whole seconds: finer times would show how long a fit took, and so hint at how many rows it had.
    return datetime.now(UTC).replace(microsecond=0)


REVISION = "0004"  # the newest migration's, so that a database that has it opens without Alembic

schema = sa.MetaData()

datasets = sa.Table(
    "datasets",
    schema,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("limit_epsilon", sa.Double, nullable=False),
    sa.Column("delta", sa.Double, nullable=False),
    sa.Column("approval", sa.Boolean, nullable=False, server_default=sa.false()),
)

# One row per debit, never removed. It does not refer to `documents`, since it outlives the center that it paid for.
releases = sa.Table(
    "releases",
    schema,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("dataset", sa.Text, sa.ForeignKey("datasets.name"), nullable=False, index=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("version", sa.Integer),
    sa.Column("epsilon", sa.Double),
    sa.Column("rho", sa.Double, nullable=False),
    sa.Column("unit", sa.Text),
    sa.Column("created_at", _Moment, nullable=False, default=now),
)

# A fit that came with an Idempotency-Key. It keeps the request's options, and nothing that was computed from its rows.
attempts = sa.Table(
    "attempts",
    schema,
    sa.Column("actor", sa.Text, primary_key=True),
    sa.Column("idempotency_key", sa.Text, primary_key=True),
    sa.Column("options", sa.JSON, nullable=False),
    sa.Column("release_id", sa.Integer, sa.ForeignKey("releases.id"), nullable=False),
    sa.Column("failure", sa.JSON(none_as_null=True)),
)

# Revoked and never removed, so that a service that has had a key stays closed.
keys = sa.Table(
    "keys",
    schema,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("digest", sa.Text, nullable=False, unique=True),
    sa.Column("label", sa.Text, nullable=False),
    sa.Column("scopes", sa.JSON, nullable=False),
    sa.Column("centers", sa.JSON, nullable=False),
    sa.Column("created_at", _Moment, nullable=False, default=now),
    sa.Column("revoked_at", _Moment),
    sa.Column("expires_at", _Moment),
)

events = sa.Table(
    "events",
    schema,
    sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
    sa.Column("at", _Moment, nullable=False, default=now),
    sa.Column("actor", sa.Text, nullable=False),
    sa.Column("action", sa.Text, nullable=False),
    sa.Column("details", sa.JSON, nullable=False),
)

# Counted apart from `documents`, so that removing a document never frees its version number.
names = sa.Table(
    "names",
    schema,
    sa.Column("kind", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("last_version", sa.Integer, nullable=False),
)

documents = sa.Table(
    "documents",
    schema,
    sa.Column("kind", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("version", sa.Integer, primary_key=True),
    sa.Column("column_names", sa.JSON, nullable=False),
    sa.Column("provenance", sa.JSON, nullable=False),
    sa.Column("created_at", _Moment, nullable=False, default=now),
    sa.Column("text", sa.Text, nullable=False),
    sa.ForeignKeyConstraint(["kind", "name"], ["names.kind", "names.name"]),
)

# One for each version of a model, and removed with it.
monitors = sa.Table(
    "monitors",
    schema,
    sa.Column("kind", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("version", sa.Integer, primary_key=True),
    sa.Column("tolerance", sa.Double, nullable=False),
    sa.Column("evidence", sa.JSON),
    sa.Column("draws", sa.LargeBinary, nullable=False),
    sa.ForeignKeyConstraint(
        ["kind", "name", "version"], ["documents.kind", "documents.name", "documents.version"], ondelete="CASCADE"
    ),
)

# Each round of the verification of a version of a model or an insert, and removed with it.
verifications = sa.Table(
    "verifications",
    schema,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("name", sa.Text, nullable=False, index=True),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("text", sa.Text, nullable=False),
    sa.Column("used_rows", sa.Text),
    sa.Column("voided", sa.Text),
    sa.ForeignKeyConstraint(
        ["kind", "name", "version"], ["documents.kind", "documents.name", "documents.version"], ondelete="CASCADE"
    ),
)

# It does not refer to `documents`, since the history outlives a version that is no longer in force.
approvals = sa.Table(
    "approvals",
    schema,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("entry", sa.Text, nullable=False),
    sa.Column("text", sa.Text, nullable=False),
)

# One for each fit, never removed. A draft's center is here and not in `documents`, where a partner could reach it.
disclosures = sa.Table(
    "disclosures",
    schema,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("version", sa.Integer, primary_key=True),
    sa.Column("text", sa.Text, nullable=False),
    sa.Column("draft", sa.Text),
)

signers = sa.Table("signers", schema, sa.Column("secret", sa.LargeBinary, nullable=False))
