"""Encrypts Label Studio's token, under a secret that Redis does not hold."""

from base64 import urlsafe_b64encode

from cryptography.fernet import Fernet, InvalidToken
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from querist.errors import Invalid
from querist.store.label_studio import Link, LinkLease


def _cipher(secret: str, url: str) -> Fernet:
    """The key depends on the address too, so that changing that in Redis cannot send the token elsewhere."""
    return Fernet(urlsafe_b64encode(HKDF(SHA256(), 32, salt=None, info=url.encode()).derive(secret.encode())))


def encrypt(token: str, secret: str, url: str) -> str:
    return _cipher(secret, url).encrypt(token.encode()).decode()


async def token_of(lease: LinkLease, link: Link, secret: str) -> str:
    """A token that format 1 stored in clear is encrypted here, and then purged from the disk."""
    if link.token:
        link.encrypted_token, link.token = encrypt(link.token, secret, link.url), ""
        await lease.save(link)
    try:
        return _cipher(secret, link.url).decrypt(link.encrypted_token).decode()
    except InvalidToken:
        raise Invalid(
            "The Label Studio token was stored under another secret, and cannot be read here. "
            "Give every process the same `QUERIST_SECRET_KEY`; if the old one is lost, `connect` again."
        ) from None
