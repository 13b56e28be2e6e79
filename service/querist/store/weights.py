"""The weights of people's votes. Rounds store them, so that the API and the workers agree on labels."""

import orjson

from querist.sessions.votes import Weights
from querist.store.store import Session, Store


async def vote_weights(store: Store, session: Session) -> Weights | None:
    stored = orjson.loads(await store.redis.hget(session.keys.ranking, "weights") or b"null")
    return Weights(**stored) if stored else None
