"""Jobs, their items, assets and published models."""

from typing import Any

from alembic import op
from sqlalchemy import BigInteger, Column, Double, ForeignKey, Integer, LargeBinary, Text

revision = "1"
down_revision = None


def _required(**kinds: Any) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False) for name, kind in kinds.items()]


def upgrade() -> None:
    op.create_table(
        "jobs",
        Column("id", Text, primary_key=True),
        Column("key", Text, unique=True),
        *_required(kind=Text, digest=Text, checkpoint=Text, created=Double),
    )
    op.create_index("ix_jobs_created", "jobs", ["created"])
    op.create_table(
        "items",
        Column("job", Text, ForeignKey("jobs.id"), primary_key=True),
        Column("number", Integer, primary_key=True),
        *_required(kind=Text, name=Text, payload=LargeBinary, assets=Text),
        *_required(state=Text, attempt=Integer, lost=Integer, due=Double),
        *(Column(name, Text) for name in ("dataset", "error", "result")),
        Column("holding", Text, unique=True),
        Column("summary", LargeBinary),
    )
    op.create_index("ix_items_waiting", "items", ["state", "kind", "due", "number"])
    op.create_table(
        "assets",
        Column("id", Text, primary_key=True),
        Column("job", Text),
        *_required(name=Text, key=Text, size=BigInteger, stored=Double),
    )
    op.create_index("ix_assets_job", "assets", ["job"])
    op.create_table("models", Column("name", Text, primary_key=True), *_required(checkpoint=Text, published=Double))
