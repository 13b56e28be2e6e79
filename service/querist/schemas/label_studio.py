"""A session's link to a Label Studio project."""

from datetime import datetime

from pydantic import Field

from querist.schemas.base import Reply


class Rejection(Reply):
    task: int
    annotation: int
    reason: str


class LinkState(Reply):
    url: str
    project: int
    project_url: str
    queue: int
    poll_seconds: float
    webhook: bool
    webhook_error: str | None
    last_sync: datetime | None
    tasks: int
    open_tasks: int = Field(description="Tasks that nobody has answered")
    labels: int
    skips: int
    rejected: int
    rejections: list[Rejection] = Field(description="The latest annotations that could not be labels")
    error: str | None
