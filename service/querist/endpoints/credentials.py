"""The addresses of other services, and their keys, which are encrypted under a secret that Redis lacks."""

from base64 import urlsafe_b64encode
from contextlib import suppress
from typing import TYPE_CHECKING

import httpx

from querist.errors import Invalid

if TYPE_CHECKING:  # a loaded model imports this module, and the light install has no cryptography
    from cryptography.fernet import Fernet


def plain_address(given: str, setting: str) -> str:
    """The value is not repeated in the error, as it might hold a password."""
    with suppress(httpx.InvalidURL):
        url = httpx.URL(given.strip())
        plain = not (url.userinfo or url.query or url.fragment) and (url.port or 0) < 2**16
        if url.scheme in ("http", "https") and url.host and plain:
            return str(url).rstrip("/")
    raise Invalid(f"`{setting}` must be like https://host:8080, with no user, password or query.")


def _cipher(secret: str, url: str) -> "Fernet":
    """It depends on the address too, so that changing that in Redis cannot send the key elsewhere."""
    from cryptography.fernet import Fernet
    from cryptography.hazmat.primitives.hashes import SHA256
    from cryptography.hazmat.primitives.kdf.hkdf import HKDF

    return Fernet(urlsafe_b64encode(HKDF(SHA256(), 32, salt=None, info=url.encode()).derive(secret.encode())))


def encrypt(key: str, secret: str, url: str) -> str:
    return _cipher(secret, url).encrypt(key.encode()).decode()


def decrypt(encrypted: str, secret: str, url: str, what: str, remedy: str) -> str:
    """For the error, `what` names the key, and `remedy` says how to store it anew."""
    from cryptography.fernet import InvalidToken

    try:
        return _cipher(secret, url).decrypt(encrypted).decode()
    except InvalidToken:
        raise Invalid(
            f"{what} was stored under another secret, and cannot be read here. "
            f"Give every process the same `QUERIST_SECRET_KEY`; if the old one is lost, {remedy}."
        ) from None
