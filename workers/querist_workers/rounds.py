"""The task `querist.round`: learn every new label, then store the ranking and the History.

Labels that arrive meanwhile make one more round, not one each. The task ends once the log is covered.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from threading import Lock
from time import perf_counter

import orjson

from querist.engine.round import run_round
from querist.features.arrays import Arrays
from querist.quality.assess import assess
from querist.runtime.metrics import LAG_SECONDS, ROUND_SECONDS
from querist.store import certificates, rounds
from querist.store.connection import RedisError
from querist.store.epochs import Superseded
from querist.store.lease import Lease, LeaseLost
from querist.store.records import Entry
from querist.store.rounds import Changes
from querist_workers.cache import SessionCache, WarmSession
from querist_workers.context import Context
from querist_workers.loading import catch_up

RANKED = (
    32  # documents a round, unless a larger batch was asked for: more serves a crowd longer, and costs time
)
HISTORY_BYTES = 48 * 2**10  # of models, written for each log event: more leaves fewer rounds to be refitted
MOST_ALLOWANCE = 2**20  # bytes; a larger write would hold up everyone else
MIXED = 32  # annotators among whom `overlap` mixes the pairs; each one more slows a poll
TURN_SECONDS = 0.05  # that a round waits for another session's
_turn = Lock()


def run_rounds(context: Context, cache: SessionCache, session: str, token: str) -> None:
    with context.holding(context.store.lease(session, "round", token)) as lease:
        try:
            again = True
            while again and not context.stopping.is_set():
                with _taking_turns():
                    again = _round(context, cache, session, lease)
        except (LeaseLost, RedisError):
            pass
        except Exception as error:
            if lease.renew():
                context.report(session, "round", error)
        if again:
            lease.release()


@contextmanager
def _taking_turns() -> Iterator[None]:
    """Side by side, rounds slow each other, and one that starts later covers more labels."""
    held = _turn.acquire(timeout=TURN_SECONDS)
    try:
        yield
    finally:
        if held:
            _turn.release()


def _round(context: Context, cache: SessionCache, session: str, lease: Lease) -> bool:
    """Returns whether another round is needed."""
    started, recorder = perf_counter(), context.recorder
    changes = rounds.begin(lease, cache.known_events(session))
    lease.allow(context.settings.deadline_seconds * 2 ** min(changes.attempts, 6))  # a slow round does end
    try:
        with cache.checked_out(session) as warm:
            if not (loaded := catch_up(context, session, warm.snapshot, changes)):
                warm.snapshot = None
                return rounds.publish(lease, changes.tick, {})
            snapshot, entries = loaded
            caught_up, state, count = perf_counter(), snapshot.state, max(RANKED, changes.demand)
            certificate = state.certificate
            ranking = run_round(state, count, changes.pending, changes.leased)
            if state.certificate is not certificate:
                certificates.save(lease, snapshot.definition, state.attempts, state.certificate)
            stopped = state.settings.stop.automatic and (
                ranking.finished
                if state.settings.finish
                else assess(state, changes.seq).stop.enough_documents
            )
            warm.snapshot = replace(snapshot, labelled=state.labelled(changes.seq))
            models = _models_to_store(warm, len(entries))
    except Superseded:
        return True

    ranked = perf_counter()
    for stage, seconds in {"load": caught_up - started, **ranking.seconds}.items():
        recorder.observe(ROUND_SECONDS, seconds, stage)
    for milliseconds in _label_times(entries, changes):
        recorder.observe(LAG_SECONDS, (changes.now - milliseconds) / 1000 + ranked - started)
    again = rounds.publish(
        lease,
        changes.tick,
        recorder.drain(),
        ranking,
        (snapshot.basis, models),
        version=snapshot.version,
        seq=snapshot.covered,
        more=int(len(ranking.rows) == len(changes.pending) + count),
        stopped=int(stopped),
        basis=f"{snapshot.version}:{changes.epoch}",
        team=orjson.dumps(state.label_log.team.at_work()[:MIXED]),
        weights=orjson.dumps(state.label_log.team.weights),
        memory=orjson.dumps(state.memory),
        worker=context.name,
    )
    recorder.observe(ROUND_SECONDS, perf_counter() - ranked, "publish")
    return again


def _label_times(entries: list[Entry], changes: Changes) -> list[int]:
    """When each request that no ranking covers yet was stored."""
    unranked = entries[max(0, len(entries) - (changes.seq - changes.ranked_seq)) :]
    return list({entry.step: entry.milliseconds for entry in unranked}.values())


def _models_to_store(warm: WarmSession, new_events: int) -> dict[tuple[int, int], Arrays]:
    """This round's model, unless Redis has it or the budget for writes is spent."""
    assert warm.snapshot
    fit = warm.snapshot.model
    warm.allowance = min(warm.allowance + new_events * HISTORY_BYTES, MOST_ALLOWANCE)
    if warm.stored == warm.snapshot.pin or not fit.trained or warm.allowance < warm.model_bytes:
        return {}
    arrays = fit.model.compact()
    warm.model_bytes = sum(array.nbytes for array in arrays.values())
    if warm.allowance < warm.model_bytes:
        return {}
    warm.allowance, warm.stored = warm.allowance - warm.model_bytes, warm.snapshot.pin
    return {(fit.seq, len(fit.training.rows)): arrays}
