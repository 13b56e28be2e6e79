"""Connections to Redis, the scripts, and what its failures mean to a user."""

import re
from collections.abc import Callable, Mapping
from functools import cache
from importlib.resources import files
from typing import Any
from urllib.parse import quote

import redis
import redis.asyncio
from redis import exceptions

from querist.errors import Full, QueristError, Unavailable
from querist.store import durability, layout, primary
from querist.store.durability import UNCHECKED
from querist.store.layout import Keys

LUA = files("querist.store") / "lua"
INCLUDE = re.compile(r"^-- include: (.+)$", re.MULTILINE)  # names the files of lua/lib that a script uses
RedisError = exceptions.RedisError
parse_url: Callable[[str], dict[str, Any]] = redis.connection.parse_url
DEFAULTS: dict[str, Any] = {  # the URL's options go before these
    "socket_connect_timeout": 1,
    "socket_timeout": 10,  # shorter gives a 503 sooner when Redis hangs, and also when its disk is just slow
    "max_connections": 256,
    "timeout": 5,  # to get a connection from the pool
}
FIXED = {
    "protocol": 2,
    "decode_responses": False,
    "encoding": "utf-8",
}  # the store reads replies of this form
DISK_FULL, NOT_DURABLE = "DISKFULL", "NOTDURABLE"  # the first word of WRITES_REFUSED, and so of the error
REFUSE_IF_ASKED = """local refusal = redis.call('GET', WRITES_REFUSED)
if refusal then return redis.error_reply(refusal) end"""


def demands_durability(url: str) -> bool:
    return UNCHECKED not in parse_url(url)


def _options(parsed: Mapping[str, Any], on_connect: Callable[[Any], Any]) -> dict[str, Any]:
    options = DEFAULTS | dict(parsed) | FIXED
    return options if options.pop(UNCHECKED, None) else options | {"redis_connect_func": on_connect}


def connect(url: str) -> Any:
    """Each new connection checks that Redis is durable: it may have come back with other settings."""

    def on_connect(connection: Any) -> None:
        connection.on_connect()
        durability.check(connection)

    options = _options(parse_url(url), on_connect)
    return redis.Redis.from_pool(primary.Pool(**options))  # type: ignore[no-untyped-call]


def connect_async(url: str) -> Any:
    async def on_connect(connection: Any) -> None:
        await connection.on_connect()
        await durability.check_async(connection)

    options = _options(redis.asyncio.connection.parse_url(url), on_connect)
    return redis.asyncio.Redis.from_pool(primary.AsyncPool(**options))


def celery_settings(url: str) -> dict[str, Any]:
    """Celery's broker on the Redis of a redis-py URL, most of whose options kombu refuses.

    The address, the credentials, TLS and keep-alive carry over. Celery keeps its own pools and read timeouts.
    """
    given = DEFAULTS | parse_url(url)
    user = ":".join(quote(given.get(part, ""), safe="") for part in ("username", "password"))
    login, db = "" if user == ":" else f"{user}@", given.get("db", 0)
    if "path" in given:
        address = f"redis+socket://{login}{quote(given['path'])}?virtual_host={db}"
    else:
        host = given.get("host", "localhost")
        address = f"redis://{login}{f'[{host}]' if ':' in host else host}:{given.get('port', 6379)}/{db}"
    tls = None
    if url.startswith("rediss:"):
        tls = {"ssl_cert_reqs": "required"} | {name: given[name] for name in given if name.startswith("ssl_")}
        address = address.replace("redis:", "rediss:", 1)
    shared: dict[str, Any] = {
        name: given[name] for name in ("socket_connect_timeout", "client_name") if name in given
    }
    if "path" not in given and "socket_keepalive" in given:
        shared["socket_keepalive"] = given["socket_keepalive"]
    return {
        "broker_url": address,
        "broker_use_ssl": tls,
        "broker_transport_options": shared,
    }


def _libraries(code: str) -> dict[str, str]:
    """The code of the libraries that `code` includes, by name, each after those that it includes itself."""
    found: dict[str, str] = {}
    for name in re.findall(r"\w+", " ".join(INCLUDE.findall(code))):
        library = (LUA / "lib" / f"{name}.lua").read_text("utf-8")
        found |= _libraries(library) | {name: library}
    return found


@cache
def _source(name: str, allow_oom: bool = False) -> str:
    """The script behind its libraries, and behind a constant for each key that they mention."""
    flags, body = (LUA / f"{name}.lua").read_text("utf-8").split("\n", 1)
    code, keys = "\n".join([*_libraries(f"-- include: common\n{body}").values(), body]), Keys("")
    if allow_oom:
        flags = "#!lua flags=allow-oom"
    if flags == "#!lua":  # the scripts that Redis refuses at `maxmemory`
        code = f"{REFUSE_IF_ASKED}\n{code}"
    known = {name: repr(key) for name, key in vars(layout).items() if name.isupper() and isinstance(key, str)}
    known |= {name.upper(): f"P .. {key.removeprefix(keys.prefix)!r}" for name, key in vars(keys).items()}
    mentioned = set(re.findall(r"[A-Z_]+", code))
    constants = [f"local {name} = {value}" for name, value in known.items() if name in mentioned]
    return "\n".join([flags, "local P = KEYS[1]", *constants, code])


class Scripts:
    """Runs `lua/NAME.lua` on a session, through either kind of connection."""

    def __init__(self, connection: Any) -> None:
        self._script = cache(lambda *which: connection.register_script(_source(*which)))

    def __call__(
        self, name: str, keys: Keys, *arguments: Any, client: Any = None, allow_oom: bool = False
    ) -> Any:
        """With `allow_oom` it also runs when memory or disk is full, to finish what was promised."""
        return self._script(name, allow_oom)([keys.prefix], arguments, client=client)


def flat(fields: dict[str, Any]) -> list[Any]:
    return [part for pair in fields.items() for part in pair]


def explain(error: RedisError) -> QueristError:
    if isinstance(error, durability.NotDurable | primary.NotPrimary):
        return Unavailable(str(error))
    if isinstance(error, exceptions.ReadOnlyError):
        return Unavailable(str(primary.NotPrimary()))
    if refused := re.search(rf"\b({DISK_FULL}|{NOT_DURABLE}) (.+)", str(error)):
        return (Full if refused[1] == DISK_FULL else Unavailable)(refused[2])
    if isinstance(error, exceptions.OutOfMemoryError) or "OOM " in str(error):
        return Full("Redis is out of memory, so nothing was stored. Delete a session. Or raise `maxmemory`.")
    if "MISCONF" in str(error):
        return Full("Redis cannot write to its disk, so nothing was stored. Free some space there.")
    if isinstance(error, exceptions.BusyLoadingError):
        return Unavailable("Redis is loading its data. Try again in a moment.")
    if isinstance(error, exceptions.AuthenticationError):
        return Unavailable("Redis refuses the password. Check `QUERIST_REDIS_URL`.")
    if isinstance(error, exceptions.NoPermissionError):
        return Unavailable(f"Redis's ACL is too narrow: {str(error)[:200]}. See docs/deployment.md.")
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return Unavailable("Redis's certificate is not trusted. Add `?ssl_ca_certs=FILE` to its URL.")
    if isinstance(error, exceptions.ConnectionError | exceptions.TimeoutError):
        return Unavailable(f"Redis does not answer ({type(error).__name__}). Try again when it is back.")
    return Unavailable(f"Redis refused the command: {str(error)[:200]}")
