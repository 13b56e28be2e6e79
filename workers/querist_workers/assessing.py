"""Quality figures, the learning curve, and the labels to review."""

import logging
from collections.abc import Callable
from contextlib import suppress
from time import monotonic
from typing import Any

from querist.quality.assess import assess, with_table, without_table
from querist.quality.labels.review import review_page
from querist.quality.labels.sources import measured_sources
from querist.quality.model.curve import by_labels, checkpoints, point_of
from querist.runtime.celery_app import NotWarm
from querist.runtime.metrics import FAILURES
from querist.schemas.quality import Quality
from querist.store import models, quality
from querist.store.connection import RedisError
from querist_workers.cache import SessionCache
from querist_workers.context import Context
from querist_workers.doubtful_first import publish_copy
from querist_workers.snapshot import Snapshot
from querist_workers.tables import served_table

log = logging.getLogger(__name__)
# Spent at a time on the curve's past points: more fills it sooner, and slows a caller or the rounds.
CURVE_SECONDS_WAITED_FOR, CURVE_SECONDS = 0.5, 2


def run_assessment(context: Context, cache: SessionCache, session: str, token: str) -> None:
    with context.holding(context.store.lease(session, "assess", token), deadlines=10) as lease:
        try:
            with suppress(NotWarm):
                snapshot = cache.snapshot(session)
                report(context, snapshot, CURVE_SECONDS, lambda: cache.is_idle(snapshot))
                publish_copy(context, snapshot)
        except RedisError:
            raise
        except Exception:
            log.exception("Session %s: quality could not be assessed.", session)
            context.recorder.count(FAILURES, "quality")
        lease.release()


def report(
    context: Context,
    snapshot: Snapshot,
    seconds: float = CURVE_SECONDS_WAITED_FOR,
    may_go_on: Callable[[], bool] = lambda: True,
) -> dict[str, Any]:
    """Assess the snapshot, and store the result.

    The log reproduces every past model, so points that a busy session passed by are filled in later,
    and a change of learner, features or classes draws the whole curve anew.
    """
    state, seq, test = snapshot.state, snapshot.seq, snapshot.test_set()
    latest, basis = assess(state, seq, test), snapshot.definition.model_basis
    latest = _with_served_table(context, snapshot, latest)
    curve, deadline = quality.curve(context.store, snapshot.session, basis), monotonic() + seconds
    wanted = (
        []
        if snapshot.features.provisional
        else checkpoints(state.label_log.steps, min(seq, snapshot.covered))
    )
    missing = [at for at in wanted if at not in curve]
    new = {
        at: point_of(latest if at == seq else assess(state, at, test))
        for at in missing
        if monotonic() < deadline and may_go_on()
    }
    whole = latest.model_dump() | {"curve": by_labels(curve | new | {seq: point_of(latest)}, seq)}
    partial = len(new) < len(missing)
    quality.keep(
        context.store, snapshot.session, snapshot.version, basis, snapshot.point, whole, new, partial
    )
    return whole


def _with_served_table(context: Context, snapshot: Snapshot, latest: Quality) -> Quality:
    """With `finish`, the table is always the newest model's."""
    settings, saved = snapshot.definition.settings, None
    if isinstance(settings.serving, int) and not settings.finish:
        saved = settings.serving, models.token_of(context.store, snapshot.session, settings.serving)
    if table := served_table(context, snapshot, saved):
        return with_table(latest, table)
    return without_table(latest, snapshot.state)


def sources(snapshot: Snapshot) -> list[dict[str, Any]]:
    found = snapshot.reply("sources", lambda: measured_sources(snapshot.state, snapshot.seq))
    return [each._asdict() | {"accuracy": each.accuracy.model_dump()} for each in found]


def review(snapshot: Snapshot, count: int, offset: int) -> dict[str, Any]:
    """A page of the review, with rows in place of documents."""
    name, state = snapshot.definition.name, snapshot.state
    page = snapshot.reply(("review", count, offset), lambda: review_page(state, count, offset))
    entries = [
        each._asdict()
        | {
            "label": name(each.label),
            "suggestion": name(each.suggestion),
            "votes": {annotator: name(vote) for annotator, vote in each.votes.items()},
        }
        for each in page.doubts
    ]
    return {"review": entries, "total": page.total, "disagreements": page.disagreements}
