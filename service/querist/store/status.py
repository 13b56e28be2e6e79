"""How a session stands, and so which bulk work it still needs."""

from dataclasses import dataclass
from typing import Any, Self

import orjson

from querist.engine.definition import Definition
from querist.store.records import parse_definition

QUICK_SAMPLE = 2_000  # documents of the provisional space


@dataclass(frozen=True)
class Epoch:
    id: str
    features: str  # `Definition.features` when it began
    rows: int  # pool rows that its sample was drawn from
    provisional: bool  # fitted in a hurry, without the encoder
    done: dict[str, int]  # finished rows, by job

    @classmethod
    def parse(cls, fields: list[Any], jobs: tuple[str, str]) -> Self | None:
        id, features, rows, provisional, *progress = fields
        if id is None:
            return None
        done = {job: _finished(stored) for job, stored in zip(jobs, progress, strict=True)}
        return cls(id.decode(), features.decode(), int(rows), provisional == b"1", done)

    def sample_size(self, definition: Definition) -> int:
        return min(self.rows, QUICK_SAMPLE if self.provisional else definition.recipe.featurizer.sample)

    def encoder(self, definition: Definition) -> str | None:
        return None if self.provisional else definition.recipe.featurizer.encoder

    def unencoded(self, definition: Definition) -> int:
        """Documents of a staged epoch's sample that still need their embeddings."""
        return self.sample_size(definition) - self.done["encode"] if self.encoder(definition) else 0


def _finished(stored: bytes | None) -> int:
    progress = orjson.loads(stored or b'{"next": 0, "claims": {}}')
    return int(progress["next"] - sum(end - int(start) for start, (end, _) in progress["claims"].items()))


@dataclass(frozen=True)
class SessionStatus:
    id: str
    version: str
    definition: Definition
    counters: dict[str, int]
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
    now: int  # milliseconds, on Redis's clock

    @classmethod
    def parse(cls, id: str, reply: list[Any]) -> Self | None:
        now, session_fields, trouble_fields, epoch, staged, ranking, seq, leased = reply
        tick, ranked, memory, stopped, ranked_version = ranking
        session, trouble = _as_dict(session_fields), _as_dict(trouble_fields)
        if "version" not in session:
            return None
        names = "rows", "tests", "pool", "test", "labelled", "fit_to", "tick", "ready_at", "budget"
        counters = {name: int(session.get(name, 0)) for name in names}
        return cls(
            id=id,
            version=session["version"].decode(),
            definition=parse_definition(session["definition"]),
            counters=counters,
            errors={work: message.decode() for work, message in trouble.items() if ":" not in work},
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
            now=now,
        )

    @property
    def live(self) -> Epoch | None:
        """The epoch in use, unless the session has changed its features since."""
        return self.epoch if self.epoch and self.epoch.features == self.definition.features else None

    @property
    def needs_epoch(self) -> bool:
        live = self.live
        return self.counters["rows"] > 0 and (
            not live or live.provisional or live.rows < self.counters["fit_to"]
        )

    @property
    def progress(self) -> tuple[str, int, int] | None:
        """The stage of the bulk work that is left, with documents done and in all."""
        if self.needs_epoch:
            staged = self.staged
            total = staged.sample_size(self.definition) if staged else self.counters["fit_to"]
            if staged and staged.unencoded(self.definition):
                return "encoding", staged.done["encode"], total
            return "fitting", 0, total
        total = self.counters["rows"] + self.counters["tests"]
        if self.live and (done := sum(self.live.done.values())) < total:
            return "encoding" if self.live.encoder(self.definition) else "transforming", done, total
        return None

    def covers(self, seq: int) -> bool:
        """Whether the published ranking has learnt the first `seq` log events."""
        return self.ranked_as_defined and self.ranked_seq >= seq

    @property
    def ready(self) -> bool:
        ranked = self.ranked_tick >= self.counters["ready_at"]
        return self.counters["rows"] == 0 or (ranked and self.progress is None)


def _as_dict(fields: list[bytes]) -> dict[str, bytes]:
    return {name.decode(): value for name, value in zip(fields[::2], fields[1::2], strict=True)}
