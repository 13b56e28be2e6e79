"""API keys and sign-in links."""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import Field, HttpUrl, model_validator

from querist.schemas.base import Reply
from querist.sessions.settings import SESSION_ID, Name, Strict

Role = Literal["admin", "writer", "annotator", "monitor", "predictor"]


class NewKey(Strict):
    role: Role
    name: str = Field("", max_length=200, description="To tell keys apart")
    annotator: Name | None = Field(None, description="The only name that the key may label under")
    sessions: list[Annotated[str, Field(pattern=SESSION_ID)]] | None = Field(None, description="Null: all")

    @model_validator(mode="after")
    def _annotators_have_names(self) -> Self:
        if self.role == "annotator" and not self.annotator:
            raise ValueError("a key with the role `annotator` needs the `annotator` whose it is")
        return self


class NewInvitation(NewKey):
    address: HttpUrl | None = Field(
        None, description="Where you reach Querist; the link begins with it unless QUERIST_PUBLIC_URL is set"
    )


class Permissions(Reply):
    """What a key may do, or the key that an invitation will give."""

    role: Role
    name: str = ""
    annotator: str | None = None
    sessions: list[str] | None = Field(None, description="Null: all but the excluded")
    excluded: list[str] = Field([], description="Sessions that this annotator was removed from")
    from_link: bool = Field(False, description="It came from a sign-in link, so signing out revokes it")
    created: datetime | None = None

    def covers(self, session: str) -> bool:
        return session not in self.excluded if self.sessions is None else session in self.sessions


class Key(Permissions):
    id: str


class IssuedKey(Key):
    key: str = Field(description="Shown only this once")


class KeyList(Reply):
    keys: list[Key]


class Invitation(Permissions):
    """A sign-in link that has not been used."""

    id: str
    expires: datetime


class IssuedInvitation(Invitation):
    url: str = Field(description="Shown only this once")
    local_only: bool = Field(description="Only the machine that runs Querist can open the link")


class InvitationList(Reply):
    invitations: list[Invitation]


class Access(KeyList, InvitationList):
    """The keys and invitations that reach one session."""


class SignIn(Strict):
    token: str
    annotator: Name | None = Field(None, description="Use the link only if it is for this person")


class SignInHelp(Reply):
    command: str | None = Field(description="Prints a sign-in link; null for callers on other machines")
