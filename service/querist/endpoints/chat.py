"""A chat call that asks for JSON, with whichever options the server takes."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate
from math import exp
from typing import Any

from pydantic import BaseModel, Field

from querist.endpoints.server import CallFailed, Server

CHAT_SECONDS = 90
MOST_TOKENS = 4_096  # of an answer: room for a model that reasons first, and an end to one that rambles
# For each option: the words by which a server's refusal names it, and its forms, best first.
# A server that takes none of the forms is called without the option.
OPTIONS: dict[str, tuple[str, list[dict[str, Any]]]] = {
    "format": (
        "response_format|schema|grammar",
        [{"response_format": {"type": "json_schema"}}, {"response_format": {"type": "json_object"}}],
    ),
    "logprobs": ("logprobs", [{"logprobs": True}]),
    "temperature": ("temperature", [{"temperature": 0}]),
    "length": (
        "max_(completion_)?tokens",
        [{"max_tokens": MOST_TOKENS}, {"max_completion_tokens": MOST_TOKENS}],
    ),
}
Message = dict[str, str]  # role and content
_refused_forms: dict[Server, dict[str, int]] = {}  # how many of each option's forms a server has refused


class _Token(BaseModel):
    token: str
    logprob: float | None = None


class _Logprobs(BaseModel):
    content: list[_Token] | None = None


class _Message(BaseModel):
    content: str | None = None
    refusal: str | None = None


class _Choice(BaseModel):
    message: _Message = _Message()
    finish_reason: str | None = None
    logprobs: _Logprobs | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = Field(None, ge=0, lt=2**31)
    completion_tokens: int | None = Field(None, ge=0, lt=2**31)


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


@dataclass(frozen=True)
class ChatReply:
    text: str
    refused: bool = False
    prompt_tokens: int = 0
    completion_tokens: int = 0
    tokens: Sequence[tuple[str, float]] = ()  # each with its log-probability, if the server gives them

    def json(self) -> dict[str, Any] | None:
        """The first JSON object after any reasoning. Without a schema, models put words around it."""
        answer = self.text.rpartition("</think>")[2]
        with suppress(ValueError, RecursionError):
            return dict(json.JSONDecoder().raw_decode(answer, answer.index("{"))[0])
        return None

    def probability_of(self, field: str) -> float | None:
        """That of the tokens which spell the field's value, a string or a list."""
        spelt = "".join(token for token, _ in self.tokens)
        with suppress(ValueError, RecursionError):
            *_, found = re.finditer(rf'"{field}"\s*:\s*', spelt)
            value, stop = json.JSONDecoder().raw_decode(spelt, found.end())
            start, stop = found.end() + 1, stop - isinstance(value, str)  # inside the quotes
            ends = accumulate(len(token) for token, _ in self.tokens)
            spans = zip(self.tokens, ends, strict=True)
            return exp(min(0, sum(p for (token, p), end in spans if start < end and end - len(token) < stop)))
        return None


def chat(server: Server, messages: Sequence[Message], schema: dict[str, Any]) -> ChatReply:
    """A request that the server refuses for one of its options is sent again, in that option's next form."""
    refused = dict(_refused_forms.get(server) or dict.fromkeys(OPTIONS, 0))
    while True:
        forms = {
            name: each[refused[name]] for name, (_, each) in OPTIONS.items() if refused[name] < len(each)
        }
        body: dict[str, Any] = {"messages": messages}
        for form in forms.values():
            body |= form
        if not refused["format"]:
            named = {"name": "answer", "strict": True, "schema": schema}
            body["response_format"] = body["response_format"] | {"json_schema": named}
        try:
            completion = server.post("/chat/completions", body, _Completion, CHAT_SECONDS)
        except CallFailed as failure:
            blamed = [name for name in forms if re.search(OPTIONS[name][0], failure.said)]
            if not blamed or failure.cause in ("rate_limited", "overloaded"):
                raise
            refused[blamed[0]] += 1
        else:
            _refused_forms[server] = refused
            return _reply(completion)


def _reply(completion: _Completion) -> ChatReply:
    choice, usage = completion.choices[0], completion.usage or _Usage()
    tokens = (choice.logprobs and choice.logprobs.content) or []
    return ChatReply(
        choice.message.content or "",
        bool(choice.message.refusal) or choice.finish_reason == "content_filter",
        usage.prompt_tokens or 0,
        usage.completion_tokens or 0,
        [(each.token, each.logprob) for each in tokens if each.logprob is not None],
    )
