"""What a session has sent to its language model, and what it sends next (lua/llm.lua).

`plan_llm` fills a queue with rows. `ask_llm` takes them one at a time, in a script that also spends one of
the budget, so no number of workers can pass it. Each answer is stored as it comes, and goes to the label log
in a batch, since every write to the log costs a round. The sweeper queues both tasks.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import orjson
from more_itertools import chunked

from querist.store.layout import Keys
from querist.store.lease import Lease, LeaseLost
from querist.store.worker_store import PAGE, WorkerStore

Counts = Mapping[str, int]  # added to the session's: calls, labels, tokens, and failures by cause


class Job(NamedTuple):
    row: int
    examples: Sequence[tuple[int, str]]  # rows that people labelled, nearest first, with their class keys


class PaidAnswer(NamedTuple):
    row: int
    classes: str  # their keys
    confidence: float | None

    @classmethod
    def parse(cls, stored: bytes) -> tuple[str, "PaidAnswer"]:
        """With its endpoint."""
        endpoint, _, answer = stored.partition(b":")
        return endpoint.decode(), cls(*orjson.loads(answer))


class Standing(NamedTuple):
    mark: str  # changes whenever a new plan could differ from the last
    spent: int
    busy: bool  # calls are under way, or their answers are not learnt yet
    failed_in_a_row: int


class Ledger:
    """The calls of one session to one endpoint."""

    def __init__(self, store: WorkerStore, session: str, endpoint: str) -> None:
        self._store, self._keys, self._endpoint = store, Keys(session), endpoint
        self._origin = store.redis.hget(self._keys.session, "origin") or b"deleted"

    def standing(self) -> Standing:
        if not (reply := self._run("standing")):
            raise LeaseLost
        return Standing(reply[0].decode(), reply[1], bool(reply[2]), reply[3])

    def unsent(self, rows: Iterator[int]) -> Iterator[int]:
        """Those of the rows that were never paid for, and are not in flight."""
        for page in chunked(rows, PAGE // 4):
            yield from self._run("unsent", *page) or ()

    def plan(
        self,
        lease: Lease,
        version: str,
        mark: str,
        seconds: float,
        jobs: Sequence[Job],
        stop: tuple[str, str],
    ) -> None:
        """Replace the queue. `seconds` is what planning took; `stop` has a cause and a message, or blanks."""
        self._run("plan", lease.token, version, mark, round(seconds * 1000), *stop, *map(packed, jobs))

    def take(self, lease: Lease, version: str, most_failures: int) -> tuple[Job, int] | None:
        """The next job, with one of the budget spent on it, and the number of jobs in its plan."""
        taken = self._run("take", lease.token, version, most_failures)
        return (Job(*orjson.loads(taken[0])), taken[1]) if taken else None

    def reserve(self, budget: int, row: int | None = None, lease: Lease | None = None) -> str:
        """Spend one of the budget outside the queue. Gives "ok", "spent", "paused" or "sent"."""
        holder = (lease.work, lease.token) if lease else ("", "")
        return str((self._run("reserve", _blank(row), budget, *holder) or b"spent").decode())

    def settle(self, row: int | None, outcome: str, counts: Counts, answer: PaidAnswer | None = None) -> None:
        """The row is never sent again."""
        stored = packed(answer) if answer else ""
        self._run("settle", _blank(row), outcome, stored, orjson.dumps(counts), allow_oom=True)

    def refund(self, row: int | None, counts: Counts, pause: float = 0, again: Job | None = None) -> None:
        """The call cost nothing. The endpoint is left alone for `pause` seconds; `again` is queued last."""
        job = packed(again) if again else ""
        self._run("refund", _blank(row), job, round(pause * 1000), orjson.dumps(counts), allow_oom=True)

    def strike(self, row: int) -> int:
        """Note that the server failed on this row. Gives how often it has."""
        return int(self._run("strike", row, allow_oom=True) or 0)

    def unlogged(self) -> list[PaidAnswer]:
        first, end = f"[{self._endpoint}:", f"({self._endpoint};"
        stored = self._store.redis.zrangebylex(self._keys.llm_answers, first, end, 0, 4 * PAGE)
        return [PaidAnswer.parse(each)[1] for each in stored]

    def logged(self, answers: Sequence[PaidAnswer]) -> None:
        self._run("logged", *map(packed, answers), allow_oom=True)

    def done(self, lease: Lease, fault: str) -> None:
        self._run("done", lease.token, fault, allow_oom=True)

    def _run(self, action: str, *arguments: Any, allow_oom: bool = False) -> Any:
        arguments = action, self._endpoint, self._origin, *arguments
        return self._store.script("llm", self._keys, *arguments, allow_oom=allow_oom)


def packed(record: Job | PaidAnswer) -> bytes:
    return orjson.dumps(list(record))


def _blank(row: int | None) -> int | str:
    return "" if row is None else row
