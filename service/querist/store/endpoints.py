"""The registered endpoints."""

from collections.abc import Callable, Iterable

from pydantic import BaseModel

from querist.endpoints.credentials import decrypt, encrypt, plain_address
from querist.endpoints.server import Server, host_of
from querist.errors import Invalid, NotFound, Unavailable
from querist.features.encoder_spec import EncoderSpec
from querist.schemas.endpoints import Endpoint, NewEndpoint
from querist.store.layout import ASKING, ENDPOINTS, Keys
from querist.store.store import Store
from querist.store.worker_store import WorkerStore

RESTORED = "restored"  # a field of a session, until an admin lets its encoders call their endpoints


class _Record(BaseModel):
    url: str
    model: str
    encrypted_key: str = ""

    def shown(self, name: str) -> Endpoint:
        has_key = bool(self.encrypted_key)
        return Endpoint(name=name, url=self.url, host=host_of(self.url), model=self.model, has_key=has_key)


def no_endpoint(name: str) -> NotFound:
    return NotFound(
        f"There is no endpoint {name[:100]!r}. An admin registers one with `querist endpoints add`."
    )


async def register(store: Store, name: str, endpoint: NewEndpoint, secret: Callable[[], str]) -> Endpoint:
    """Replaces any of that name. Sessions that wait because it failed try again at once."""
    url = plain_address(endpoint.url, "url")
    key = endpoint.api_key.get_secret_value().strip() if endpoint.api_key else ""
    if not (key.isascii() and key.isprintable()):
        raise Invalid("`api_key` has characters that no key has. Copy it again.")
    record = _Record(url=url, model=endpoint.model, encrypted_key=key and encrypt(key, secret(), url))
    await store.script("endpoint", Keys(""), name, record.model_dump_json())
    for session in await store.redis.smembers(ASKING):
        await store.script("llm", Keys(session.decode()), "retry", name, "")
    return record.shown(name)


async def delete(store: Store, name: str) -> None:
    if not await store.script("endpoint", Keys(""), name, "", allow_oom=True):
        raise no_endpoint(name)


async def every(store: Store) -> list[Endpoint]:
    stored = sorted((await store.redis.hgetall(ENDPOINTS)).items())
    return [_Record.model_validate_json(record).shown(name.decode()) for name, record in stored]


async def require(store: Store, name: str) -> None:
    """For a setting that names it."""
    if not await store.redis.hexists(ENDPOINTS, name):
        raise Invalid(str(no_endpoint(name)))


def server(store: WorkerStore, name: str, secret: Callable[[], str]) -> Server:
    """Read it before each call, so that a change or a deletion holds at once."""
    if not (stored := store.redis.hget(ENDPOINTS, name)):
        raise no_endpoint(name)
    record, what = _Record.model_validate_json(stored), f"The key of the endpoint {name!r}"
    key = record.encrypted_key and decrypt(
        record.encrypted_key, secret(), record.url, what, "register it again"
    )
    return Server(name, record.url, record.model, key)


def check_consent(store: WorkerStore, session: str, encoders: Iterable[str]) -> None:
    """An archive may come from a service where the same name stood for another host."""
    remote = [spec.source for spec in map(EncoderSpec.parse, encoders) if spec.remote]
    if remote and store.redis.hexists(Keys(session).session, RESTORED):
        raise Unavailable(
            f"This session was restored, and sends nothing to {remote[0]!r} until an admin sets its "
            "`features` again."
        )


async def consent(store: Store, session: str) -> None:
    await store.redis.hdel(Keys(session).session, RESTORED)
