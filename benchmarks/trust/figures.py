"""The intervals, the stopping advice and the review list, on clean labels."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from label_saving.tasks import Sessions
from querist.engine.state import RoundState
from querist.quality.evidence.scores import Counts
from querist.quality.labels.review import review_page
from querist.schemas.quality import Gain
from saving import row
from trust.runs import CHECKS, ask, begin, covers, import_labels, now, pool_predictions, tally

CLOSE = 0.02  # to the accuracy of twice the labels
LATEST_STOP = 2400  # labels; a run that has no advice by then ends


class Estimate(NamedTuple):
    covers_pool: bool
    covers_test: bool
    width: float
    error_on_pool: float
    error_on_test: float
    class_intervals_cover: float


def estimates(tasks: dict[str, Sessions], seeds: int) -> None:
    """Against the whole pool's true labels, and against the test split."""
    counts, means = (100, 200, 400), []
    for sessions in tasks.values():
        states = (begin(sessions, seed) for seed in range(seeds))
        runs = [[_estimate(ask(state, sessions.truth, n), sessions) for n in counts] for state in states]
        means.append(np.mean(runs, axis=0))
    row("Labels", ["", *tasks, "mean"])
    for labels, figures in zip(counts, np.transpose(means, (1, 2, 0)), strict=True):
        for figure, values in zip(Estimate._fields, figures, strict=True):
            row(str(labels), [figure, *(f"{100 * value:.1f}" for value in [*values, values.mean()])])


def _estimate(state: RoundState, sessions: Sessions) -> Estimate:
    quality, counts = now(state), Counts.of(pool_predictions(state), sessions.truth)
    accuracy = quality.accuracy
    assert accuracy
    truths = counts.hits.sum() / state.size, sessions.accuracy(state)
    true_scores = counts.by_class(state.settings.class_names, [0] * len(quality.classes))
    by_class = [
        covers(interval, getattr(true, name))
        for found, true in zip(quality.classes, true_scores, strict=True)
        for name, interval in found.intervals
        if getattr(true, name) is not None
    ]
    return Estimate(
        *(covers(accuracy, each) for each in truths),
        accuracy.high - accuracy.low,
        *(abs(accuracy.estimate - each) for each in truths),
        np.mean(by_class),
    )


@dataclass
class Run:
    stop: int | None = None
    accuracy: dict[int, float] = field(default_factory=dict)  # on the test split, by labels
    forecasts: dict[int, Gain] = field(default_factory=dict)
    missing: list[str] = field(default_factory=list)  # at the last check

    def gain(self, labels: int) -> float:
        """Twice the labels are at most the whole pool."""
        return self.accuracy[2 * labels] - self.accuracy[labels]


def stopping(tasks: dict[str, Sessions], seeds: int) -> None:
    row("Task", ["stops", "median stop", "close", "mean gain after", "missing where there is no stop"])
    everything = []
    for name, sessions in tasks.items():
        everything += (runs := [_run(sessions, seed) for seed in range(seeds)])
        row(name, _stops(runs))
    row("all", _stops(everything))
    pairs = [
        (said, run.gain(n))
        for run in everything
        for n, said in run.forecasts.items()
        if 2 * n in run.accuracy
    ]
    row("Forecast gain", ["mean error in points", "gain is at most `high`"])
    error = np.mean([abs(said.estimate - gained) for said, gained in pairs])
    row("", [f"{100 * error:.1f}", f"{np.mean([gained <= said.high for said, gained in pairs]):.0%}"])


def _stops(runs: list[Run]) -> list[str]:
    stops = [run.stop for run in runs if run.stop]
    gains = [run.gain(run.stop) for run in runs if run.stop]
    return [
        f"{len(stops)} of {len(runs)}",
        f"{np.median(stops):.0f}" if stops else "",
        tally([gain <= CLOSE + 1e-9 for gain in gains]),
        f"{100 * np.mean(gains):.1f}" if stops else "",
        ", ".join(sorted({kind for run in runs for kind in run.missing})),
    ]


def _run(sessions: Sessions, seed: int) -> Run:
    state, run = begin(sessions, seed), Run()
    for labels in CHECKS:
        if labels > (2 * run.stop if run.stop else LATEST_STOP):
            break
        run.accuracy[labels] = sessions.accuracy(ask(state, sessions.truth, labels))
        if not run.stop:
            advice = now(state).stop
            run.stop, run.missing = labels if advice.advised else None, [each.kind for each in advice.missing]
            run.forecasts |= {labels: advice.gain} if advice.gain else {}
    return run


def review(tasks: dict[str, Sessions], seeds: int) -> None:
    """Flipped labels on the list, when a tenth of the answers name another class."""
    row("Flipped among the top 20; among those disputed", list(tasks))
    for labels, imported in (400, False), (1000, True):
        found = [[_flipped(each, seed, labels, imported) for seed in range(seeds)] for each in tasks.values()]
        cells = ["{:.1f}; {:.1f} of {:.1f}".format(*np.mean(each, axis=0)) for each in found]
        row(f"{labels} {'imported' if imported else 'queried'}", cells)


def _flipped(sessions: Sessions, seed: int, labels: int, imported: bool) -> tuple[int, int, int]:
    rng, (size, classes) = np.random.default_rng(seed), sessions.truth.shape
    flipped = rng.random(size) < 0.1
    given = (sessions.truth.argmax(axis=1) + flipped * rng.integers(1, classes, size)) % classes
    answers, state = np.eye(classes, dtype=np.bool_)[given], begin(sessions, seed)
    if imported:
        import_labels(state, answers, rng.choice(size, labels, replace=False))
    else:
        ask(state, answers, labels)
    page = review_page(state, labels)
    wrong = flipped[[doubt.row for doubt in page.doubts]]
    return wrong[:20].sum(), wrong[: page.total].sum(), page.total
