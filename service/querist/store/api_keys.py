"""API keys and sign-in tokens. Only their hashes are stored."""

import hashlib
import secrets

from querist.errors import NotFound, Unauthorized
from querist.schemas.keys import Grant
from querist.store.layout import API_KEYS, SIGN_IN
from querist.store.store import Store

SIGN_IN_SECONDS = 86_400


def key_id(key: str) -> str:
    """Keys are long and random, so a plain hash hides them."""
    return hashlib.sha256(key.encode()).hexdigest()[:32]


async def issue(store: Store, grant: Grant) -> str:
    key = secrets.token_hex(24)
    await store.redis.hset(API_KEYS, key_id(key), grant.model_dump_json())
    return key


async def look_up(store: Store, key: str) -> Grant | None:
    stored = await store.redis.hget(API_KEYS, key_id(key))
    return Grant.model_validate_json(stored) if stored else None


async def every_key(store: Store) -> dict[str, Grant]:
    stored = await store.redis.hgetall(API_KEYS)
    return {id.decode(): Grant.model_validate_json(grant) for id, grant in sorted(stored.items())}


async def revoke(store: Store, id: str) -> None:
    if not await store.redis.hdel(API_KEYS, id):
        raise NotFound(f"There is no key with the id {id!r}. GET /v1/keys lists them.")


async def invite(store: Store, grant: Grant) -> str:
    token = secrets.token_hex(24)
    await store.redis.set(SIGN_IN + key_id(token), grant.model_dump_json(), ex=SIGN_IN_SECONDS)
    return token


async def sign_in(store: Store, token: str) -> tuple[str, Grant]:
    """The token is spent last, so that a sign-in which Redis refuses can be tried again."""
    invitation = SIGN_IN + key_id(token)
    if stored := await store.redis.get(invitation):
        grant = Grant.model_validate_json(stored)
        key = await issue(store, grant)
        if await store.redis.delete(invitation):
            return key, grant
        await revoke(store, key_id(key))
    raise Unauthorized("This sign-in link was used already, or has expired. `querist link` makes a new one.")
