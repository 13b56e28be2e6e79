"""API keys, and invitations: the tokens of sign-in links. Only their hashes are stored."""

import hashlib
import secrets
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from querist.errors import Conflict, NotFound, Unauthorized
from querist.schemas.keys import Invitation, IssuedKey, Key, NewKey, Permissions
from querist.store.layout import API_KEYS, SIGN_IN, Keys
from querist.store.store import Store

INVITATION_LIFE = timedelta(days=1)


class Removed(NamedTuple):
    """How many keys and invitations lost a session."""

    keys: int
    invitations: int


def key_id(key: str) -> str:
    """Keys are long and random, so a plain hash hides them."""
    return hashlib.sha256(key.encode()).hexdigest()[:32]


def _now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


def _permissions(wanted: NewKey) -> Permissions:
    return Permissions(**wanted.model_dump(), created=_now())


def _stored(permissions: Permissions) -> str:
    """Without defaults, because Lua would write an empty `excluded` back as an object."""
    return permissions.model_dump_json(exclude_defaults=True)


async def issue(store: Store, wanted: NewKey) -> IssuedKey:
    key, permissions = secrets.token_hex(24), _permissions(wanted)
    await store.redis.hset(API_KEYS, key_id(key), _stored(permissions))
    return IssuedKey(**dict(permissions), id=key_id(key), key=key)


async def look_up(store: Store, key: str) -> Permissions | None:
    stored = await store.redis.hget(API_KEYS, key_id(key))
    return Permissions.model_validate_json(stored) if stored else None


async def every_key(store: Store) -> list[Key]:
    return [
        Key(**dict(Permissions.model_validate_json(stored)), id=id.decode())
        for id, stored in sorted((await store.redis.hgetall(API_KEYS)).items())
    ]


async def revoke(store: Store, id: str) -> None:
    if not await store.redis.hdel(API_KEYS, id):
        raise NotFound(f"There is no key with the id {id!r}. `GET /v1/keys` lists them.")


async def invite(store: Store, wanted: NewKey) -> tuple[str, Invitation]:
    """A token that `sign_in` takes once, and the invitation as it is listed."""
    token, permissions = secrets.token_hex(24), _permissions(wanted)
    await store.redis.set(SIGN_IN + key_id(token), _stored(permissions), ex=INVITATION_LIFE)
    return token, Invitation(**dict(permissions), id=key_id(token), expires=_now() + INVITATION_LIFE)


async def every_invitation(store: Store) -> list[Invitation]:
    """Those that are unused and have not expired, the oldest first."""
    found = [
        Invitation(**dict(Permissions.model_validate_json(stored)), id=id.decode(), expires=expires)
        for id, stored, expires in await store.script("invitations", Keys(""))
    ]
    return sorted(found, key=lambda invitation: (invitation.expires, invitation.id))


async def withdraw(store: Store, id: str) -> None:
    if not await store.redis.delete(SIGN_IN + id):
        raise NotFound(f"There is no open invitation with the id {id!r}. It was used, or has expired.")


async def sign_in(store: Store, token: str, annotator: str | None = None) -> IssuedKey:
    """With `annotator`, a link for anyone else is refused and stays unused."""
    key, only_for = secrets.token_hex(24), [annotator] if annotator else []
    stored = await store.script(
        "sign_in", Keys(""), key_id(token), key_id(key), _now().isoformat(), *only_for
    )
    if stored == 0:
        raise Conflict(f"This sign-in link is not for {annotator!r}.")
    if stored:
        return IssuedKey(**dict(Permissions.model_validate_json(stored)), id=key_id(key), key=key)
    raise Unauthorized("This sign-in link was used already, was withdrawn or has expired. Ask for a new one.")


async def sign_out(store: Store, key: str) -> None:
    await store.redis.hdel(API_KEYS, key_id(key))


async def end_access(store: Store, session: str, annotator: str) -> Removed:
    """Takes the session off the annotator's keys and invitations. Those that had no other are deleted."""
    return Removed(*await store.script("end_access", Keys(session), annotator))
