"""How a session's language model stands, and the preview of its work."""

from typing import Literal

from pydantic import Field

from querist.schemas.base import Reply
from querist.sessions.documents import Label


class LlmStatus(Reply):
    source: str = Field(description="The name that its weak labels go under")
    host: str | None = Field(description="It receives the texts; null if the endpoint was deleted")
    state: Literal["running", "waiting", "stopped"]
    cause: str | None = Field(description="Why it waits or has stopped")
    message: str | None
    spent: int = Field(description="Of the budget")
    calls: int = Field(description="With those that failed at no cost, and were made again")
    labels: int
    prompt_tokens: int
    completion_tokens: int
    failures: dict[str, int] = Field(description="Calls that gave no label, by cause")


class PreviewedAnswer(Reply):
    id: str
    text: str
    label: Label | None
    confidence: float | None
    failure: str | None = Field(description="Why there is no label")


class Tokens(Reply):
    prompt: int
    completion: int


class LlmPreview(Reply):
    host: str
    prompt: list[dict[str, str]] = Field(description="The messages of the first call")
    answers: list[PreviewedAnswer]
    documents: int = Field(description="The most that will be sent: the budget, or the pool if that is less")
    tokens: Tokens | None = Field(description="For that many; null if the server counts none")
