"""How a session stands, and so which bulk work it still needs."""

from dataclasses import dataclass
from typing import Any, Self

import orjson

from querist.engine.definition import Definition
from querist.schemas.llm import LlmStatus
from querist.store import llm_status
from querist.store.records import parse_definition

QUICK_SAMPLE = 2_000  # documents of the first transform: more makes it better, and later
STAGES = {
    "choose_encoders": "downloading",
    "encode": "encoding",
    "fit": "fitting",
    "transform": "transforming",
}


@dataclass(frozen=True)
class Epoch:
    id: str
    features: str  # `Definition.features` when it began
    rows: int  # pool rows that its sample was drawn from
    encoders: tuple[str, ...]
    provisional: bool  # it serves while the encoders that it lacks are run
    blocks: int
    done: dict[str, int]  # finished rows, by job
    copied: int = 0  # the labels of the model whose doubtful rows are encoded first
    ahead: int = 0  # rows that have been, for that model

    @classmethod
    def parse(cls, fields: list[Any], jobs: tuple[str, str]) -> Self | None:
        id, features, rows, encoders, provisional, blocks, *progress, copied, ahead = fields
        if encoders is None:  # there is none, or an earlier release made it
            return None
        done = {job: _finished(stored) for job, stored in zip(jobs, progress, strict=True)}
        return cls(
            id.decode(),
            features.decode(),
            int(rows),
            parse_encoders(encoders),
            provisional == b"1",
            int(blocks or 0),
            done,
            int(copied or 0),
            int(ahead or 0),
        )

    def sample_size(self, definition: Definition) -> int:
        quick = self.provisional and not self.encoders
        return min(self.rows, QUICK_SAMPLE if quick else definition.recipe.featurizer.sample)

    def unencoded(self, definition: Definition) -> int:
        """Documents of a staged epoch's sample that still need their embeddings."""
        return self.sample_size(definition) - self.done["encode"] if self.encoders else 0


def parse_encoders(stored: bytes | None) -> tuple[str, ...]:
    """Encoders' names are stored one to a line."""
    return tuple(filter(None, (stored or b"").decode().split("\n")))


def _finished(stored: bytes | None) -> int:
    progress = orjson.loads(stored or b'{"next": 0, "claims": {}}')
    return int(progress["next"] - sum(end - int(start) for start, (end, *_) in progress["claims"].items()))


@dataclass(frozen=True)
class SessionStatus:
    id: str
    version: str
    definition: Definition
    counters: dict[str, int]
    encoders: tuple[str, ...]  # pinned, cheapest first; chosen for a pool of `encoders_rows`
    errors: dict[str, str]  # by kind of work
    resting: bool  # bulk work has failed, and its pause is not over
    epoch: Epoch | None
    staged: Epoch | None
    ranked_tick: int
    ranked_seq: int
    ranked_as_defined: bool
    memory: dict[str, Any]
    stopped: bool
    seq: int
    leased: int
    queue: str | None  # of the living worker that has the session in memory
    prepared: int  # documents that the bulk work has got through; it never falls
    llm: LlmStatus | None
    now: int  # milliseconds, on Redis's clock

    @classmethod
    def parse(cls, id: str, reply: list[Any]) -> Self | None:
        now, session_fields, trouble_fields, epoch, staged, ranking, seq, leased, queue, progress, llm = reply
        tick, ranked, memory, stopped, ranked_version = ranking
        session, trouble = _as_dict(session_fields), _as_dict(trouble_fields)
        if "version" not in session:
            return None
        names = (
            "rows",
            "tests",
            "pool",
            "test",
            "labelled",
            "fit_to",
            "tick",
            "ready_at",
            "budget",
            "encoders_rows",
        )
        counters = {name: int(session.get(name, 0)) for name in names}
        definition = parse_definition(session["definition"])
        errors = {work: message.decode() for work, message in trouble.items() if ":" not in work}
        return cls(
            id=id,
            version=session["version"].decode(),
            definition=definition,
            counters=counters,
            encoders=parse_encoders(session.get("encoders")),
            errors=errors,
            resting=float(trouble.get("features:rest", 0)) > now,
            epoch=Epoch.parse(epoch, ("pool", "test")),
            staged=Epoch.parse(staged, ("encode", "fit")),
            ranked_tick=int(tick or 0),
            ranked_seq=int(ranked or 0),
            ranked_as_defined=ranked_version == session["version"],
            memory=orjson.loads(memory or b"{}"),
            stopped=stopped == b"1" or 0 < counters["budget"] <= counters["labelled"],
            seq=seq,
            leased=leased,
            queue=queue and queue.decode(),
            prepared=int(progress[1]) if progress[0] == definition.features.encode() else 0,
            llm=llm_status.parse(definition.settings.llm, llm, errors.get(llm_status.WORK)),
            now=now,
        )

    @property
    def live(self) -> Epoch | None:
        """The epoch in use, unless the session has changed its features since."""
        return self.epoch if self.epoch and self.epoch.features == self.definition.features else None

    @property
    def needs_epoch(self) -> bool:
        live, begun = self.live, self.staged and self.staged.features == self.definition.features
        return self.counters["rows"] > 0 and (
            not live or bool(begun) or live.provisional or live.rows < self.counters["fit_to"]
        )

    @property
    def next_task(self) -> str | None:
        """The bulk task that the session needs next."""
        if self.needs_epoch:
            unchosen = self.counters["encoders_rows"] != self.counters["fit_to"]
            if self.live and not self.staged and unchosen and self.definition.recipe.featurizer.uses_encoders:
                return "choose_encoders"
            return "encode" if self.staged and self.staged.unencoded(self.definition) else "fit"
        return "transform" if self.untransformed else None

    @property
    def untransformed(self) -> int:
        """Documents that the live epoch has yet to take in."""
        return (
            self.counters["rows"] + self.counters["tests"] - sum(self.live.done.values()) if self.live else 0
        )

    @property
    def work_done(self) -> int:
        """How far the bulk work has come, in documents, of which each encoder counts for an equal share."""
        live, staged, stages = self.live, self.staged, max(len(self.encoders), 1)
        if self.needs_epoch or not live:
            if not staged or not staged.encoders:
                return 0
            return (
                (len(staged.encoders) - 1) * staged.sample_size(self.definition) + staged.done["encode"]
            ) // stages
        total, sample = self.counters["rows"] + self.counters["tests"], live.sample_size(self.definition)
        early = min(sample + live.ahead, total)  # encoded before their turn
        return early + (total - early) * (total - self.untransformed) // total

    @property
    def progress(self) -> tuple[str, int, int] | None:
        """The stage of the bulk work that is left, with documents done and in all."""
        if not (task := self.next_task):
            return None
        total = self.counters["rows"] + self.counters["tests"]
        return (
            STAGES["encode" if task == "transform" and self.encoders else task],
            min(self.prepared, total),
            total,
        )

    @property
    def point(self) -> str:
        epoch, blocks = (self.epoch.id, self.epoch.blocks) if self.epoch else ("", 0)
        return point_of(
            self.version, self.seq, self.counters["ready_at"], self.counters["rows"], epoch, blocks
        )

    @property
    def calls_to_come(self) -> bool:
        """To its language model. An endpoint that fails may never answer, so nothing waits for it."""
        return bool(self.llm and self.llm.state != "stopped" and llm_status.WORK not in self.errors)

    @property
    def failure(self) -> str | None:
        """Why it cannot learn, if its features or its rounds fail."""
        return self.errors.get("features") or self.errors.get("round")

    def covers(self, seq: int) -> bool:
        """Whether the published ranking has learnt the first `seq` log events."""
        return self.ranked_as_defined and self.ranked_seq >= seq

    @property
    def ready(self) -> bool:
        ranked = self.ranked_tick >= self.counters["ready_at"]
        return self.counters["rows"] == 0 or (ranked and self.progress is None)


def point_of(version: str, seq: int, ready_at: int, rows: int, epoch: str, blocks: int) -> str:
    """Changes whenever anything changes that quality figures depend on."""
    return f"{version} {seq} {ready_at} {rows} {epoch} {blocks}"


def _as_dict(fields: list[bytes]) -> dict[str, bytes]:
    return {name.decode(): value for name, value in zip(fields[::2], fields[1::2], strict=True)}
