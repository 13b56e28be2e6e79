"""Checks that a Redis has each write on its disk before it acknowledges it."""

from typing import Any

from redis import exceptions

DURABLE = {
    "appendonly": "yes",
    "appendfsync": "always",
    "no-appendfsync-on-rewrite": "no",
    "maxmemory-policy": "noeviction",
}
UNCHECKED = "accept_data_loss"  # our own option in a Redis URL
QUESTION = "CONFIG", "GET", *DURABLE


class NotDurable(exceptions.ConnectionError):
    """Redis answers, but could lose what it acknowledges."""


def unchecked(url: str) -> str:
    """The URL for connections that skip the check."""
    return f"{url}{'&' if '?' in url else '?'}{UNCHECKED}=true"


def check(connection: Any) -> None:
    """Raises `NotDurable`. Takes one connection of redis-py, not a client."""
    connection.send_command(*QUESTION)
    try:
        _judge(connection.read_response())
    except exceptions.ResponseError as refusal:
        _judge_refusal(refusal)


async def check_async(connection: Any) -> None:
    await connection.send_command(*QUESTION)
    try:
        _judge(await connection.read_response())
    except exceptions.ResponseError as refusal:
        _judge_refusal(refusal)


def _judge_refusal(refusal: exceptions.ResponseError) -> None:
    """Without CONFIG, WAITAOF is no proof: Valkey 9.1 answers it alike under `everysec` and `always`."""
    if str(refusal).startswith("BUSY"):  # with a long script, which says nothing of its settings
        raise refusal
    _judge([])


def _judge(reply: list[bytes]) -> None:
    found = {name.decode(): value.decode() for name, value in zip(reply[::2], reply[1::2], strict=True)}
    wrong = [
        f"`{name}` is {found.get(name, 'hidden from CONFIG GET')} and must be {wanted}"
        for name, wanted in DURABLE.items()
        if found.get(name) != wanted
    ]
    if wrong:
        raise NotDurable(
            f"Redis could lose acknowledged labels, so Querist does not use it. Its {'; '.join(wrong)}. "
            "Change that, or accept the risk with `QUERIST_ACCEPT_DATA_LOSS=true`."
        )
