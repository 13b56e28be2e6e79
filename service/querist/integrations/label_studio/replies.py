"""The parts of Label Studio's replies that Querist reads."""

from typing import Any

from pydantic import BaseModel, Field


class Project(BaseModel):
    id: int
    label_config: str
    model_version: str | None = None


class Annotation(BaseModel):
    id: int
    created_username: str  # "first last email, id"
    was_cancelled: bool
    updated_at: str
    result: Any  # Label Studio stores whatever it is sent

    @property
    def annotator(self) -> str:
        """The user's e-mail address."""
        return self.created_username.rpartition(", ")[0].rpartition(" ")[2] or "label-studio"


class RemoteTask(BaseModel):
    id: int
    data: dict[str, Any]
    meta: Any
    is_labeled: bool
    annotations: list[Annotation]


class Listing(BaseModel):
    total: int
    tasks: list[RemoteTask]


class Imported(BaseModel):
    """The Community edition's reply to an import."""

    task_ids: list[int]


class ImportBegun(BaseModel):
    """The other editions' reply: they import in the background."""

    id: int = Field(alias="import")


class ImportStatus(BaseModel):
    status: str  # created, in_progress, failed or completed
    task_ids: list[int] | None = None


class Webhook(BaseModel):
    id: int
    url: str


class Access(BaseModel):
    access: str
