"""API keys and sign-in links."""

from collections.abc import Sequence

from querist.client.connection import Connection, segment
from querist.schemas.keys import (
    Access,
    Invitation,
    InvitationList,
    IssuedInvitation,
    IssuedKey,
    Key,
    KeyList,
    Permissions,
)


class KeyCalls:
    connection: Connection

    def me(self) -> Permissions:
        return Permissions(**self.connection.call("GET", "/v1/me"))

    def create_key(
        self,
        role: str,
        *,
        name: str | None = None,
        annotator: str | None = None,
        sessions: Sequence[str] | None = None,
    ) -> IssuedKey:
        body = {"role": role, "name": name, "annotator": annotator, "sessions": sessions}
        return IssuedKey(**self.connection.call("POST", "/v1/keys", body, repeatable=False))

    def keys(self) -> list[Key]:
        return KeyList(**self.connection.call("GET", "/v1/keys")).keys

    def revoke_key(self, id: str) -> None:
        self.connection.call("DELETE", f"/v1/keys/{segment(id)}")

    def invite(
        self,
        role: str,
        *,
        name: str | None = None,
        annotator: str | None = None,
        sessions: Sequence[str] | None = None,
    ) -> IssuedInvitation:
        """A link to the web page that signs one person in, once, within a day."""
        body = {"role": role, "name": name, "annotator": annotator, "sessions": sessions}
        body["address"] = self.connection.address
        return IssuedInvitation(**self.connection.call("POST", "/v1/sign-in-links", body))

    def sign_in_link(
        self,
        role: str,
        *,
        name: str | None = None,
        annotator: str | None = None,
        sessions: Sequence[str] | None = None,
    ) -> str:
        """The URL of a new invitation."""
        return self.invite(role, name=name, annotator=annotator, sessions=sessions).url

    def invitations(self) -> list[Invitation]:
        """The sign-in links that can still be used."""
        return InvitationList(**self.connection.call("GET", "/v1/sign-in-links")).invitations

    def withdraw_invitation(self, id: str) -> None:
        self.connection.call("DELETE", f"/v1/sign-in-links/{segment(id)}")

    def access(self, session: str) -> Access:
        """The keys and the open invitations that reach a session."""
        return Access(**self.connection.call("GET", f"/v1/sessions/{segment(session)}/access"))

    def sign_in(self, token: str) -> IssuedKey:
        """Trades the token of a sign-in link for a key."""
        return IssuedKey(**self.connection.call("POST", "/v1/sign-in", {"token": token}, repeatable=False))

    def sign_out(self) -> None:
        """Revokes this client's key, if it came from a sign-in link."""
        self.connection.call("POST", "/v1/sign-out")
