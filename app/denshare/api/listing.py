"""How stored centers and models are listed, and how a deletion is acknowledged."""

from datetime import datetime

from pydantic import BaseModel, ConfigDict, Field


class Listed(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    name: str
    version: int = Field(description="The newest.")
    columns: list[str]
    created_at: datetime


class Deleted(BaseModel):
    name: str
    versions: list[int]
