"""Connections to Redis, the scripts, and what its failures mean to a user."""

import re
from functools import cache
from importlib.resources import files
from typing import Any

import redis
import redis.asyncio
from redis import exceptions

from querist.errors import Full, QueristError, Unavailable
from querist.store import layout
from querist.store.layout import Keys

LUA = files("querist.store") / "lua"
# A library of lua/lib may use those before it. The others follow these, in the order of their names.
FIRST_LIBRARIES = "common", "pool", "idempotency"
RedisError = exceptions.RedisError
OPTIONS: dict[str, Any] = {
    "protocol": 2,
    "socket_connect_timeout": 1,
    "socket_timeout": 10,  # the largest upload holds Redis for a few seconds
    "max_connections": 256,
    "timeout": 5,  # to get a connection from the pool
}


def connect(url: str) -> Any:
    return redis.Redis.from_pool(redis.BlockingConnectionPool.from_url(url, **OPTIONS))


def connect_async(url: str) -> Any:
    return redis.asyncio.Redis.from_pool(redis.asyncio.BlockingConnectionPool.from_url(url, **OPTIONS))


def _with_libraries(body: str) -> str:
    """The script behind common.lua and the other libraries that it uses, directly or through one another."""
    found = {file.name.removesuffix(".lua"): file for file in (LUA / "lib").iterdir()}
    for name in reversed([*FIRST_LIBRARIES, *sorted(found.keys() - FIRST_LIBRARIES)]):
        library = found[name].read_text("utf-8")
        defined = " ".join(re.findall(r"^local (?:function )?([\w, ]+)", library, re.MULTILINE))
        if name == "common" or set(re.findall(r"\w+", defined)) & set(re.findall(r"\w+", body)):
            body = f"{library}\n{body}"
    return body


@cache
def _source(name: str) -> str:
    """The script behind its libraries, and behind a constant for each key that they mention."""
    flags, body = (LUA / f"{name}.lua").read_text("utf-8").split("\n", 1)
    code, keys = _with_libraries(body), Keys("")
    known = {name: repr(key) for name, key in vars(layout).items() if name.isupper() and isinstance(key, str)}
    known |= {name.upper(): f"P .. {key.removeprefix(keys.prefix)!r}" for name, key in vars(keys).items()}
    mentioned = set(re.findall(r"[A-Z_]+", code))
    constants = [f"local {name} = {value}" for name, value in known.items() if name in mentioned]
    return "\n".join([flags, "local P = KEYS[1]", *constants, code])


class Scripts:
    """Runs `lua/NAME.lua` on a session, through either kind of connection."""

    def __init__(self, connection: Any) -> None:
        self._script = cache(lambda name: connection.register_script(_source(name)))

    def __call__(self, name: str, keys: Keys, *arguments: Any, client: Any = None) -> Any:
        return self._script(name)([keys.prefix], arguments, client=client)


def flat(fields: dict[str, Any]) -> list[Any]:
    return [part for pair in fields.items() for part in pair]


def explain(error: RedisError) -> QueristError:
    if isinstance(error, exceptions.OutOfMemoryError) or "OOM " in str(error):
        return Full("Redis is out of memory, so nothing was stored. Raise `maxmemory` or delete a session.")
    if "MISCONF" in str(error):
        return Full("Redis cannot write to its disk, so nothing was stored. Free some space there.")
    if isinstance(error, exceptions.BusyLoadingError):
        return Unavailable("Redis is loading its data. Try again in a moment.")
    if isinstance(error, exceptions.AuthenticationError):
        return Unavailable("Redis refuses the password. Check QUERIST_REDIS_URL.")
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return Unavailable("Redis's certificate is not trusted. Add ?ssl_ca_certs=FILE to QUERIST_REDIS_URL.")
    if isinstance(error, exceptions.ConnectionError | exceptions.TimeoutError):
        return Unavailable(f"Redis does not answer ({type(error).__name__}). Try again when it is back.")
    return Unavailable(f"Redis refused the command: {str(error)[:200]}")
