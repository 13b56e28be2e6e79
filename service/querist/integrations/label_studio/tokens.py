"""Reads a link's token, which is stored encrypted."""

from querist.endpoints.credentials import decrypt, encrypt
from querist.store.label_studio import Link, LinkLease


async def token_of(lease: LinkLease, link: Link, secret: str) -> str:
    """A token that format 1 stored in clear is encrypted here, and then purged from the disk."""
    if link.token:
        link.encrypted_token, link.token = encrypt(link.token, secret, link.url), ""
        await lease.save(link)
    return decrypt(link.encrypted_token, secret, link.url, "The Label Studio token", "`connect` again")
