"""What must hold of a Redis before Querist writes to it."""

from typing import Any

from querist.engine.migrations import FORMAT_VERSION
from querist.errors import Invalid
from querist.store.connection import RedisError, connect, explain
from querist.store.durability import NotDurable, unchecked
from querist.store.layout import FORMAT
from querist.store.upgrade import upgrade


def check_redis(url: str) -> None:
    try:
        with _connect(unchecked(url)) as redis:
            _check_kind(redis.info())
        with connect(url) as redis:
            if stored := redis.get(FORMAT):
                check_format(stored.decode(), "This Redis")
            if stored != b"%d" % FORMAT_VERSION:
                upgrade(redis)
    except NotDurable as error:
        raise Invalid(str(error)) from error
    except RedisError as error:
        raise explain(error) from error


def _check_kind(info: dict[str, Any]) -> None:
    if int(str(info["redis_version"]).split(".")[0]) < 7:
        raise Invalid(f"Redis {info['redis_version']} is too old. Use Redis or Valkey 7 or later.")
    if info.get("cluster_enabled"):
        raise Invalid("This Redis is a cluster, on which Celery does not run. Use a single primary.")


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
    if version not in map(str, range(1, FORMAT_VERSION + 1)):
        raise Invalid(
            f"{where} holds data of format {version}, and this Querist reads formats up to {FORMAT_VERSION}. "
            "Nothing was changed. Use the version of Querist that wrote it, or a later one."
        )
