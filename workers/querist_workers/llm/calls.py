"""Calls to a session's language model, each within its budget and entered in its ledger."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from querist.endpoints.chat import ChatReply, Message, chat
from querist.endpoints.server import CallFailed, Server
from querist.engine.definition import Definition
from querist.engine.llm import prompt
from querist.errors import Conflict, Unavailable
from querist.sessions.documents import Label
from querist.sessions.settings import Llm
from querist.store import endpoints
from querist.store.llm import Job, Ledger, PaidAnswer
from querist.store.llm_status import FAILED
from querist_workers.context import Context

ABOUT_THE_DOCUMENT = "too_long", "rejected", "timeout"  # failures after which it is not sent again
STRIKES = 3  # errors of the server on one document, after which it is given up


class Labelled(NamedTuple):
    outcome: str  # "labelled", or why not
    label: Label | None = None
    confidence: float | None = None
    messages: Sequence[Message] = ()
    reply: ChatReply = ChatReply("")


@dataclass(frozen=True)
class LanguageModel:
    context: Context
    session: str
    definition: Definition
    llm: Llm

    @cached_property
    def ledger(self) -> Ledger:
        return Ledger(self.context.store, self.session, self.llm.endpoint)

    def server(self) -> Server:
        return endpoints.server(self.context.store, self.llm.endpoint, self.context.settings.secret)

    def ask(self, messages: Sequence[Message], schema: dict[str, Any]) -> dict[str, Any] | None:
        """Any question, for one of the budget. The answer need not fit the schema; None if it is no JSON."""
        server = self.server()
        self.check(self.ledger.reserve(self.llm.budget))
        try:
            reply = chat(server, messages, schema)
        except CallFailed as failure:
            if failure.cause in ABOUT_THE_DOCUMENT:
                self.ledger.settle(None, failure.cause, _counts(failure.cause))
            else:
                self.ledger.refund(None, _counts(failure.cause), failure.pause)
            raise
        self.ledger.settle(None, "", _counts("", reply))
        return reply.json()

    def check(self, reservation: str) -> None:
        if reservation == "spent":
            raise Conflict(f"The budget for {self.llm.endpoint!r} is spent. An admin can raise it.")
        if reservation == "paused":
            raise Unavailable(f"The endpoint {self.llm.endpoint!r} has asked for a pause. Try again later.")

    def label(self, server: Server, job: Job, *, queued: bool) -> Labelled:
        """For a job that is reserved. A fault of the endpoint costs nothing, and is raised."""
        try:
            result = self._call(server, job)
        except CallFailed as failure:
            hopeless = failure.cause == "server_error" and self.ledger.strike(job.row) >= STRIKES
            if failure.cause not in ABOUT_THE_DOCUMENT and not hopeless:
                self.ledger.refund(job.row, _counts(failure.cause), failure.pause, job if queued else None)
                raise
            result = Labelled(failure.cause)
        answer = None
        if result.label is not None:
            answer = PaidAnswer(job.row, self.definition.encode(result.label), result.confidence)
        self.ledger.settle(job.row, result.outcome, _counts(result.outcome, result.reply), answer)
        return result

    def _call(self, server: Server, job: Job) -> Labelled:
        definition, settings = self.definition, self.definition.settings
        documents = self.context.store.documents(self.session, [job.row, *(row for row, _ in job.examples)])
        texts = {row: document["text"] for row, document in documents.items() if document["text"].strip()}
        if not (text := texts.get(job.row)):
            return Labelled("no_text")
        examples = [
            (texts[row], definition.name(definition.decode(keys)))
            for row, keys in job.examples
            if texts.get(row, text) != text  # a copy would give the answer away
        ]
        messages = prompt.messages(settings, text, examples)
        try:
            reply = chat(server, messages, prompt.answer_schema(settings))
        except CallFailed as failure:
            if failure.cause == "too_long" and examples:
                return self._call(server, Job(job.row, ()))
            raise
        return Labelled(*prompt.read(settings, reply), messages, reply)


def language_model(context: Context, session: str, definition: Definition) -> LanguageModel | None:
    """The session's own, if an admin has set one."""
    llm = definition.settings.llm
    return LanguageModel(context, session, definition, llm) if llm else None


def _counts(outcome: str, reply: ChatReply | None = None) -> dict[str, int]:
    counts = {"calls": int(outcome != "no_text")}
    if reply:
        counts |= {"prompt_tokens": reply.prompt_tokens, "completion_tokens": reply.completion_tokens}
    return counts | ({"labels" if outcome == "labelled" else FAILED + outcome: 1} if outcome else {})
