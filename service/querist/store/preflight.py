"""What must hold of a Redis before Querist writes to it."""

import logging
from typing import Any

from redis.exceptions import ResponseError

from querist.errors import Invalid
from querist.runtime.settings import Settings
from querist.store.connection import RedisError, connect, explain
from querist.store.layout import FORMAT, FORMAT_VERSION

log = logging.getLogger(__name__)
DURABLE = {
    "appendonly": "yes",
    "appendfsync": "always",
    "no-appendfsync-on-rewrite": "no",
    "maxmemory-policy": "noeviction",
}


def check_redis(settings: Settings) -> None:
    try:
        with _connect(settings.redis()) as redis:
            info = redis.info()
            if int(str(info["redis_version"]).split(".")[0]) < 7:
                raise Invalid(f"Redis {info['redis_version']} is too old. Use Redis or Valkey 7 or later.")
            if info.get("cluster_enabled"):
                raise Invalid("This Redis is a cluster, on which Celery does not run. Use a single primary.")
            if not settings.accept_data_loss:
                _check_durable(redis, info)
            if stored := redis.get(FORMAT):
                check_format(stored.decode(), "This Redis")
            else:
                redis.set(FORMAT, FORMAT_VERSION)
    except RedisError as error:
        raise explain(error) from error


def _connect(url: str) -> Any:
    try:
        redis = connect(url)
        redis.ping()
    except (TypeError, ValueError):  # their messages may quote the password
        raise Invalid(
            "QUERIST_REDIS_URL cannot be read. Write it like rediss://:PASSWORD@HOST:6379/0, "
            "with the password percent-encoded."
        ) from None
    return redis


def check_format(version: str, where: str) -> None:
    if version != str(FORMAT_VERSION):
        raise Invalid(
            f"{where} holds data of format {version}, and this Querist reads format {FORMAT_VERSION}. "
            "Nothing was changed. Use the version of Querist that wrote it, or a later one."
        )


def _check_durable(redis: Any, info: dict[str, Any]) -> None:
    try:
        found = redis.config_get(*DURABLE)
    except ResponseError:  # CONFIG is disabled, as on many hosted services
        log.warning("Redis does not show `appendfsync`. Unless it is `always`, a crash can lose labels.")
        found = {
            "appendonly": "yes" if info.get("aof_enabled") else "no",
            "maxmemory-policy": info.get("maxmemory_policy"),
        }
    wrong = [
        f"`{name}` is {found[name]} and must be {wanted}"
        for name, wanted in DURABLE.items()
        if found.get(name) not in (wanted, None)
    ]
    if wrong:
        raise Invalid(
            f"This Redis could lose acknowledged labels: {'; '.join(wrong)}. "
            "Change that, or accept the risk with QUERIST_ACCEPT_DATA_LOSS=true."
        )
