"""The verifications of models."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "verifications",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False, index=True),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("text", sa.Text, nullable=False),
        sa.Column("used_rows", sa.Text),
        sa.ForeignKeyConstraint(
            ["kind", "name", "version"], ["documents.kind", "documents.name", "documents.version"], ondelete="CASCADE"
        ),
    )
