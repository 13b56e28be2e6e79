"""How a session's language model stands, from what `llm_status` in lua/lib/llm.lua gives."""

from math import ceil
from typing import Any

import orjson

from querist.endpoints.server import host_of
from querist.schemas.llm import LlmStatus
from querist.sessions.settings import Llm

WORK = "llm"  # its name among a session's errors and in the metrics
FAILED = "failed:"  # + a cause: the name of a count


def parse(llm: Llm | None, reply: list[Any] | None, error: str | None) -> LlmStatus | None:
    if not (llm and reply):
        return None
    fields, endpoint, pause, settled, *words = reply
    stop, why, fault = (each.decode() if each else None for each in words)
    named = zip((name.decode().partition(":") for name in fields[::2]), fields[1::2], strict=True)
    counts = {name: int(count) for (owner, _, name), count in named if owner == llm.endpoint}
    state: dict[str, Any] = {"state": "running", "cause": None, "message": None}
    if stop and settled:
        state = {"state": "stopped", "cause": stop, "message": why}
    elif error:
        state = {"state": "waiting", "cause": fault or "error", "message": error}
    elif pause:
        message = f"The endpoint has asked for a pause, which ends in {ceil(pause / 1000):,} s."
        state = {"state": "waiting", "cause": "rate_limited", "message": message}
    return LlmStatus(
        source=llm.source,
        host=host_of(orjson.loads(endpoint)["url"]) if endpoint else None,
        failures={name.removeprefix(FAILED): n for name, n in counts.items() if name.startswith(FAILED)},
        **{
            name: counts.get(name, 0)
            for name in ("spent", "calls", "labels", "prompt_tokens", "completion_tokens")
        },
        **state,
    )
