"""API keys and sign-in links."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from querist.schemas.base import Reply
from querist.sessions.settings import SESSION_ID, Name, Strict

Role = Literal["admin", "writer", "annotator", "monitor"]


class Grant(Strict):
    """What a key may do."""

    role: Role
    name: str = Field("", max_length=200, description="To tell keys apart")
    annotator: Name | None = Field(None, description="The only name that the key may label under")
    sessions: list[Annotated[str, Field(pattern=SESSION_ID)]] | None = Field(None, description="Null: all")

    @model_validator(mode="after")
    def _annotators_have_names(self) -> Self:
        if self.role == "annotator" and not self.annotator:
            raise ValueError("a key with the role `annotator` needs the `annotator` whose it is")
        return self

    def covers(self, session: str) -> bool:
        return self.sessions is None or session in self.sessions


class Key(Grant):
    id: str


class IssuedKey(Key):
    key: str = Field(description="Shown only this once")


class KeyList(Reply):
    keys: list[Key]


class SignInLink(Reply):
    url: str


class SignIn(Strict):
    token: str
