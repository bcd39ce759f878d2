"""Drafts and the records of fits, the signing key, and keys that expire."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("datasets", sa.Column("approval", sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("keys", sa.Column("expires_at", sa.DateTime))
    op.create_table(
        "disclosures",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("version", sa.Integer, primary_key=True),
        sa.Column("text", sa.Text, nullable=False),
        sa.Column("draft", sa.Text),
    )
    op.create_table("signers", sa.Column("secret", sa.LargeBinary, nullable=False))
