"""Runs one session's rounds, for as long as this worker has its lease.

Celery's message brings a worker to a session; from then on a notification wakes it, which is quicker.
Labels that arrive during a round make one more round, not one each.
"""

from concurrent.futures import Executor, Future
from contextlib import nullcontext, suppress
from time import monotonic, perf_counter

import orjson

from querist.engine.round import run_round
from querist.quality.assess import assess
from querist.runtime.metrics import LAG_SECONDS, ROUND_SECONDS
from querist.store.connection import RedisError
from querist.store.epochs import Superseded
from querist.store.ownership import Lost, News, Ownership
from querist_workers.assessor import keep_quality
from querist_workers.context import Context
from querist_workers.questions import answer
from querist_workers.turns import Turns
from querist_workers.view import View
from querist_workers.warm import Warm, WarmEpoch

RANKED = 32  # documents a round, unless a larger batch was asked for lately
QUIET_SECONDS = 0.3  # without a label; then quality is assessed
ASSESS_SECONDS = 10  # at most, between assessments of a busy session
IDLE_SECONDS = 1_800  # until the session is let go
OUTAGE_SECONDS = 60  # that a warm session is kept while Redis is away


class Attendant:
    def __init__(self, context: Context, session: str, turns: Turns, aside: Executor) -> None:
        self.context, self.session, self.turns, self.aside = context, session, turns, aside
        self.ownership = Ownership(context.fleet, session)
        self.last_used = monotonic()
        self.dismissed = False
        self._warm: Warm | None = None
        self._tick: int | None = None
        self._assessed: tuple[int | None, float] = None, monotonic()  # tick, time
        self._assessing: Future[None] | None = None

    @property
    def nbytes(self) -> int:
        return warm.epoch.nbytes if (warm := self._warm) else 0

    def attend(self) -> None:
        deadline = monotonic() + OUTAGE_SECONDS
        while monotonic() < deadline:
            try:
                if self.ownership.acquire():
                    self._tick, deadline = None, float("inf")
                    self._serve()
                return
            except RedisError:
                deadline = min(deadline, monotonic() + OUTAGE_SECONDS)
            except Lost:
                return
            except Exception as error:
                self.context.report(self.session, "round", error)
                return
            finally:
                self.ownership.release()
            if self.context.stopping.wait(0.2):
                return

    def _serve(self) -> None:
        self._catch_up()
        while not (
            self.dismissed or self.context.stopping.is_set() or monotonic() > self.last_used + IDLE_SECONDS
        ):
            messages = self.ownership.receive(QUIET_SECONDS)
            with self.turns.take() if b"" in messages else nullcontext():
                self._catch_up()
            if messages:
                self.last_used = monotonic()
            for question in filter(None, messages):
                self.aside.submit(answer, self._view(), self.ownership, question)
            self._assess(quiet=not messages)

    def _view(self) -> View | None:
        return View(self._warm, len(self._warm.state.label_log)) if self._warm else None

    def _catch_up(self) -> None:
        while True:
            with suppress(Superseded):
                return self._round()

    def _round(self) -> None:
        started, seq = perf_counter(), len(self._warm.state.label_log) if self._warm else 0
        news = self.ownership.news(seq)
        unchanged = news.tick == self._tick and (not self._warm or news.ranked_tick == news.tick)
        if unchanged:
            return
        recorder, warm = self.context.recorder, self._warm_up(news)
        self._warm = warm
        if not warm:
            self.ownership.publish(news.tick, {})
            self._tick = news.tick
            return
        entries, state = warm.catch_up(self.ownership, news, seq), warm.state
        recorder.observe(ROUND_SECONDS, perf_counter() - started, "load")

        count = max(RANKED, news.demand)
        ranking = run_round(state, count, news.pending)
        stopped = state.settings.stop.automatic and assess(state, news.seq).stop.advised
        for stage, seconds in ranking.seconds.items():
            recorder.observe(ROUND_SECONDS, seconds, stage)
        ranked = perf_counter()
        unranked = entries[max(0, len(entries) - (news.seq - news.ranked_seq)) :]
        for milliseconds in {entry.step: entry.milliseconds for entry in unranked}.values():
            recorder.observe(LAG_SECONDS, (news.now - milliseconds) / 1000 + ranked - started)
        self.ownership.publish(
            news.tick,
            recorder.drain(),
            ranking,
            version=warm.version,
            seq=warm.covered,
            more=int(len(ranking.rows) == len(news.pending) + count),
            stopped=int(stopped),
            basis=warm.basis,
            memory=orjson.dumps(state.memory),
        )
        recorder.observe(ROUND_SECONDS, perf_counter() - ranked, "publish")
        self._tick = news.tick

    def _warm_up(self, news: News) -> Warm | None:
        """None while there are no features to work with."""
        warm = self._warm
        if (
            warm
            and (warm.version, warm.epoch.id) == (news.version, news.epoch)
            and len(warm.state.label_log) <= news.seq
        ):
            return warm
        version, definition = self.ownership.definition()
        if version != news.version:
            raise Superseded
        if news.features != definition.features:
            return None
        kept = warm and warm.epoch.id == news.epoch and warm.epoch
        self._warm = warm = None  # frees the old epoch before the new one is loaded
        warm = Warm.begin(
            version, definition, kept or WarmEpoch(self.context, self.session, definition, news)
        )
        warm.state.memory = self.ownership.memory(warm.basis)
        return warm

    def _assess(self, quiet: bool) -> None:
        tick, time = self._assessed
        due = tick != self._tick and (quiet or monotonic() > time + ASSESS_SECONDS)
        if due and (view := self._view()) and (not self._assessing or self._assessing.done()):
            self._assessed = self._tick if quiet else None, monotonic()
            self._assessing = self.aside.submit(keep_quality, self.context, view, self.ownership, quiet)
