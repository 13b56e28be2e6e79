"""API keys and sign-in links."""

from collections.abc import Sequence

from querist.client.connection import Connection, segment
from querist.schemas.keys import Grant, IssuedKey, Key


class KeyCalls:
    connection: Connection

    def me(self) -> Grant:
        return Grant(**self.connection.call("GET", "/v1/me"))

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
        return [Key(**each) for each in self.connection.call("GET", "/v1/keys")["keys"]]

    def revoke_key(self, id: str) -> None:
        self.connection.call("DELETE", f"/v1/keys/{segment(id)}")

    def sign_in_link(
        self,
        role: str,
        *,
        name: str | None = None,
        annotator: str | None = None,
        sessions: Sequence[str] | None = None,
    ) -> str:
        """A URL of the web page that signs one person in, once."""
        body = {"role": role, "name": name, "annotator": annotator, "sessions": sessions}
        link = self.connection.call("POST", "/v1/sign-in-links", body)["url"]
        return str(self.connection.url).rstrip("/") + "/#" + str(link).partition("#")[2]

    def sign_in(self, token: str) -> IssuedKey:
        """Trades the token of a sign-in link for a key."""
        return IssuedKey(**self.connection.call("POST", "/v1/sign-in", {"token": token}, repeatable=False))
