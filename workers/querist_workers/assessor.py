"""Keeps a session's latest quality figures, for the metrics, and its learning curve."""

import logging
from bisect import bisect_left
from time import monotonic
from typing import Any

import numpy as np
import orjson

from querist.features.arrays import Mask
from querist.features.matrix import Features
from querist.quality.assess import assess
from querist.runtime.metrics import FAILURES
from querist.schemas.quality import Quality
from querist.store.connection import RedisError
from querist.store.ownership import Ownership
from querist_workers.context import Context
from querist_workers.view import View

log = logging.getLogger(__name__)
BACKFILL_SECONDS = 2  # at a time


def keep_quality(context: Context, view: View, ownership: Ownership, backfill: bool) -> None:
    try:
        report(view, ownership, backfill)
    except RedisError:
        pass
    except Exception:
        log.exception("Session %s: quality could not be assessed.", ownership.session)
        context.recorder.count(FAILURES, "quality")


def report(view: View, ownership: Ownership, backfill: bool = True) -> dict[str, Any]:
    """The log reproduces every past model, so points that a busy session passed by are filled in later."""
    warm, test = view.warm, _test_set(view)
    latest = assess(warm.state, view.seq, test)
    ownership.keep_quality(warm.version, "latest", latest.model_dump_json().encode())
    curve, deadline = ownership.curve(), monotonic() + BACKFILL_SECONDS
    for seq in _checkpoints(warm.state.label_log.steps, min(view.seq, warm.covered)) if backfill else ():
        if seq not in curve and monotonic() < deadline and not warm.epoch.provisional:
            curve[seq] = _point(latest if seq == view.seq else assess(warm.state, seq, test))
            ownership.keep_quality(warm.version, seq, orjson.dumps(curve[seq]))
    curve[view.seq] = _point(latest)
    by_labels = {point["labels"]: point for seq, point in sorted(curve.items()) if seq <= view.seq}
    points = [point for labels, point in sorted(by_labels.items()) if 0 < labels <= latest.labels]
    return latest.model_dump() | {"curve": points}


def _point(quality: Quality) -> dict[str, Any]:
    figures = quality.model_dump(include={"labels", "accuracy", "cem", "stability"})
    return figures | {"test_accuracy": quality.test and quality.test.accuracy}


def _checkpoints(steps: list[int], seq: int) -> list[int]:
    """The first step at or past every tenth event, and later past every 10% more."""
    found, mark = [], 10
    while (index := bisect_left(steps, mark)) < len(steps) and steps[index] <= seq:
        found.append(steps[index])
        while mark <= found[-1]:
            mark += max(10, mark // 10)
    return found


def _test_set(view: View) -> tuple[Features, Mask] | None:
    """Null until every labelled test document has its features: a part would give misleading scores."""
    tests, labels = view.warm.epoch.tests, view.warm.state.label_log.test_labels.copy()
    rows = -1 - np.fromiter(labels, np.int64)
    if not labels or not tests.has(rows).all():
        return None
    targets = np.zeros((len(rows), len(view.warm.definition.keys)), np.bool_)
    for target, classes in zip(targets, labels.values(), strict=True):
        target[list(classes)] = True
    return tests.take(rows), targets
