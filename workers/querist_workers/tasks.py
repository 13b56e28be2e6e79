"""Every task, by name. Each takes a session's id and may safely run twice.

Lua scripts queue the background tasks (store/lua/lib/tasks.lua); a task's id is the token of its lease.
The API sends the tasks with results, to the worker that has the session in memory.
"""

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from celery import Task

from querist.engine.prediction_task import Pin, PredictRequest, ReadRequest, TableRequest
from querist.errors import QueristError
from querist.runtime.task_messages import pack_error, pack_result, unpack_arguments
from querist.schemas.groups import GroupRequest
from querist.sessions.settings import Llm
from querist.store import search
from querist.store.calls import PeerGone
from querist.store.connection import RedisError, explain
from querist.store.lease import LeaseLost
from querist.store.purge import purge as purge_deleted_text
from querist_workers import (
    assessing,
    bulk_reading,
    features,
    grouping,
    predicting,
    rounds,
    syncing,
    tables,
    versions,
)
from querist_workers.app import app
from querist_workers.cache import session_cache
from querist_workers.context import context
from querist_workers.deletions import require_forgotten
from querist_workers.llm import asking, planning, preview

log = logging.getLogger(__name__)


def background(work: Callable[[str, str], None]) -> None:
    """Register `work(session, token)` as the task querist.NAME."""

    def run(task: Task, session: str) -> None:
        with suppress(RedisError, LeaseLost):  # the session stays listed, so a sweeper sends the task again
            work(session, task.request.id)

    app.task(run, name=f"querist.{work.__name__}", bind=True, ignore_result=True, shared=False)


def with_result(work: Callable[..., Any]) -> None:
    """Register `work` as the task querist.NAME. Its arguments and its result travel by store/calls.py."""

    def outcome(session: str, arguments: bytes) -> bytes:
        try:
            return pack_result(work(session, **unpack_arguments(arguments)))
        except QueristError as error:
            return pack_error(error)
        except RedisError as error:
            return pack_error(explain(error))
        except Exception as error:  # whose message may quote a document
            log.exception("Session %s: %s failed.", session, work.__name__)
            return pack_error(QueristError(f"The worker failed with {type(error).__name__}. See its logs."))

    def run(task: Task, session: str) -> None:
        with suppress(RedisError, PeerGone):  # the caller has given up, or meets the same outage
            context().store.calls.answer(task.request.id, partial(outcome, session))

    app.task(run, name=f"querist.{work.__name__}", bind=True, ignore_result=True, shared=False)


@background
def round(session: str, token: str) -> None:
    """Learn the new labels, and store the ranking and the History."""
    rounds.run_rounds(context(), session_cache(), session, token)


@background
def plan_features(session: str, token: str) -> None:
    """Queue whichever of the four bulk tasks below comes next."""
    context().store.lease(session, "plan_features", token).release()
    features.plan(context(), session)


@background
def choose_encoders(session: str, token: str) -> None:
    """Pick the encoders by the pool's languages, and download them."""
    features.choose_encoders(context(), session, token)


@background
def encode(session: str, token: str) -> None:
    """Run a part of the sample through the encoders."""
    features.run_part(context(), session, "encode", token)


@background
def fit(session: str, token: str) -> None:
    """Fit the feature transform to the sample, and swap the new epoch in."""
    features.run_part(context(), session, "fit", token)


@background
def transform(session: str, token: str) -> None:
    """Give a part of the documents their feature rows."""
    features.run_part(context(), session, "transform", token)


@background
def index_texts(session: str, token: str) -> None:
    """Store the signatures that let a search pass over most of a block of documents."""
    with context().holding(context().store.lease(session, "index_texts", token)) as lease:
        search.index_next_block(context().store, session, lease)


@background
def assess(session: str, token: str) -> None:
    """Store the quality figures, and fill in the learning curve."""
    assessing.run_assessment(context(), session_cache(), session, token)


@background
def sync(session: str, token: str) -> None:
    """Exchange annotations and queries with Label Studio."""
    syncing.run_sync(context(), session, token)


@background
def plan_llm(session: str, token: str) -> None:
    """Choose the rows that the language model is sent next."""
    planning.run_plan(context(), session_cache(), session, token)


@background
def ask_llm(session: str, token: str) -> None:
    """Send those rows, and log the answers as weak labels."""
    asking.run_calls(context(), session, token)


@background
def purge(session: str, token: str) -> None:
    """Drop deleted text from Redis's files. Its lease is left to expire, which spaces the attempts."""
    purge_deleted_text(context().store.redis)


@with_result
def predict(session: str, version: str, request: object, pin: object, hold: bool) -> dict[str, Any]:
    """Predict with the pinned model, or else the newest. `hold` keeps that model for a further call."""
    snapshot = session_cache().pinned(session, version, Pin.model_validate(pin) if pin else None, hold)
    return predicting.predict_latest(context(), snapshot, PredictRequest.model_validate(request)).model_dump()


@with_result
def predict_saved(session: str, saved: versions.Saved, request: object) -> dict[str, Any]:
    _, model = versions.load(context(), session, saved)
    return predicting.predict(context(), session, model, PredictRequest.model_validate(request)).model_dump()


@with_result
def open_table(session: str, version: str, request: object, fast: bool, final: bool) -> dict[str, Any]:
    """Begin a download: its table is kept for the further calls."""
    snapshot = session_cache().pinned(session, version, None, hold=True)
    return bulk_reading.open_table(
        context(), snapshot, TableRequest.model_validate(request), fast, final
    ).model_dump()


@with_result
def read_rows(session: str, request: object) -> dict[str, Any]:
    """On the bulk queue: predict rows of a download from their texts."""
    return bulk_reading.read_rows(context(), session, ReadRequest.model_validate(request)).model_dump()


@with_result
def label_rows(session: str, version: str, request: object) -> dict[str, Any]:
    """The outcomes of rows of the table, which is kept for the download's further calls."""
    wanted = TableRequest.model_validate(request)
    snapshot = session_cache().pinned(session, version, wanted.pin, hold=True)
    return tables.label_rows(context(), snapshot, wanted).model_dump()


@with_result
def save_model(session: str, version: str, logged: int, **request: Any) -> int:
    snapshot = session_cache().snapshot(session, version)
    require_forgotten(context(), snapshot, logged)
    return versions.save(context(), snapshot, **request)


@with_result
def compare_models(session: str, version: str, pair: list[versions.Saved | None]) -> dict[str, Any]:
    return versions.compare(context(), session_cache().snapshot(session, version), pair)


@with_result
def read_history(session: str, version: str, row: int) -> list[dict[str, Any]]:
    return predicting.past_predictions(session_cache().snapshot(session, version), row)


@with_result
def select_rows(session: str, version: str, **filters: Any) -> bytes:
    return predicting.select_rows(session_cache().snapshot(session, version), **filters)


@with_result
def find_groups(session: str, version: str, request: object) -> dict[str, Any]:
    snapshot = session_cache().snapshot(session, version)
    return grouping.find_groups(context(), snapshot, GroupRequest.model_validate(request)).model_dump()


@with_result
def export_model(session: str, version: str, logged: int) -> tuple[str, int]:
    snapshot = session_cache().snapshot(session, version)
    require_forgotten(context(), snapshot, logged)
    return predicting.export_model(context(), snapshot)


@with_result
def report_quality(session: str, version: str) -> dict[str, Any]:
    return assessing.report(context(), session_cache().snapshot(session, version))


@with_result
def measure_sources(session: str, version: str) -> list[dict[str, Any]]:
    return assessing.sources(session_cache().snapshot(session, version))


@with_result
def review(session: str, version: str, count: int, offset: int) -> dict[str, Any]:
    return assessing.review(session_cache().snapshot(session, version), count, offset)


@with_result
def preview_llm(session: str, version: str, llm: object) -> dict[str, Any]:
    snapshot = session_cache().snapshot(session, version)
    return preview.preview(context(), snapshot, Llm.model_validate(llm)).model_dump()
