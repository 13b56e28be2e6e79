"""Simulates sessions with `finish`: the labels that it takes to certify the table, and how right it is."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from pydantic import Field

from querist.engine.methods import check_size, resolve
from querist.engine.round import run_round
from querist.engine.state import RoundState
from querist.features.arrays import Mask
from querist.lab import plots
from querist.lab.corpus import Corpus
from querist.lab.entries import Chosen, Entry
from querist.lab.parallel import Runner
from querist.lab.prepare import prepare
from querist.lab.protocol import Trial, draw_trial, refusing_bad_options
from querist.lab.report import chart, write_report
from querist.lab.session import answer
from querist.quality.evidence.scores import all_right
from querist.sessions.documents import Document
from querist.sessions.settings import Finish, SessionSettings, Strict

Curve = dict[int, float]  # the table's true accuracy, by the number of people's labels
GROWTH = 1.1  # of the labels between two points of a curve, each of which predicts the whole pool


class FinishProtocol(Strict):
    finish: Finish = Finish()
    batch: int = Field(20, ge=1, description="Labels a round")
    trials: int = Field(5, ge=1, le=1_000)
    seed: int = Field(0, ge=0, lt=2**62, description="The first trial's seed; later ones count up")
    pool: int | None = Field(None, ge=1, description="Draw a pool of at most so many documents a trial")

    def settings(self, entry: Entry, corpus: Corpus, seed: int) -> SessionSettings:
        return entry.settings(corpus.classes, multi_label=corpus.multi_label, finish=self.finish, seed=seed)


def until_finished(state: RoundState, targets: Mask, batch: int) -> Iterator[int]:
    """Answers the queries truly. Yields the number of people's labels before each batch, and at the stop."""
    while True:
        ranking = run_round(state, batch)
        yield len(state.label_log.human)
        if ranking.finished or not len(ranking.rows):
            return
        answer(state, targets, ranking.rows, ranking.reasons)


def true_accuracy(state: RoundState, targets: Mask) -> float:
    """The share of the table's lines that are right."""
    if not (table := state.labelled(len(state.label_log))):
        return 0.0
    labels = table.outcomes(np.arange(table.size)).labels
    return float(np.average(all_right(labels, targets[: table.size]), weights=table.lines))


@dataclass(frozen=True)
class FinishResults:
    protocol: FinishProtocol
    pool: int
    curves: list[Curve]  # of each trial; its last point is the stop

    def summary(self) -> dict[str, Any]:
        """What `results.json` holds."""
        return {
            "protocol": self.protocol.model_dump(),
            "pool": self.pool,
            "stop_advised_at": [max(curve) for curve in self.curves],
            "accuracy_at_stop": [curve[max(curve)] for curve in self.curves],
            "curves": [list(curve.items()) for curve in self.curves],
        }

    def figures(self) -> dict[str, str]:
        summary = self.summary()
        labels = np.mean(summary["stop_advised_at"])
        return {
            "Mean labels until the stop": f"{labels:,.0f} of {self.pool:,} ({labels / self.pool:.0%})",
            "Lowest accuracy at a stop": f"{min(summary['accuracy_at_stop']):.1%}",
        }

    def save(self, folder: str | os.PathLike[str], title: str = "Simulation") -> None:
        """Writes `results.json` and `report.html`."""
        curves = chart(lambda axes: plots.table_curves(axes, self.curves, self.protocol.finish.accuracy), 4.2)
        write_report(folder, self.summary(), "finishing.html", title=title, results=self, curves=curves)


def simulate_finish(
    documents: Sequence[Document | Mapping[str, Any]],
    learner: Chosen = "auto",
    features: Chosen = "auto",
    *,
    jobs: int | None = None,
    progress: bool = False,
    **options: Any,
) -> FinishResults:
    """Labels all the documents as one table. Further keywords are the fields of `FinishProtocol`."""
    with refusing_bad_options():
        protocol = FinishProtocol.model_validate(options)
        corpus = Corpus.of([Document.model_validate(each) for each in documents])
        entry = Entry.of("auto", learner, features)
        seeds = range(protocol.seed, protocol.seed + protocol.trials)
        trials = [draw_trial(seed, np.zeros_like(corpus.test), protocol.pool) for seed in seeds]
        check_size(protocol.settings(entry, corpus, 0), size := len(trials[0].pool))
    runner = Runner(jobs, progress)
    run = partial(_run_trial, runner.encode(corpus, [entry], trials[0]), entry, protocol)
    return FinishResults(protocol, size, runner.run(run, trials, len(trials) * size))


def _run_trial(
    corpus: Corpus, entry: Entry, protocol: FinishProtocol, trial: Trial, on_labelled: Callable[[int], None]
) -> Curve:
    targets, settings = corpus.targets[trial.pool], protocol.settings(entry, corpus, trial.seed)
    recipe = replace(resolve(settings), featurizer=entry.recipe(targets).featurizer)
    prepared = prepare(settings, recipe.featurizer, corpus.inputs_of(trial.pool, entry.features_key))
    state = RoundState.begin(settings, recipe, prepared.table, prepared.names, len(targets))
    curve: Curve = {}
    before = 0
    for labels in until_finished(state, targets, protocol.batch):
        on_labelled(labels - before)
        before = labels
        if labels > GROWTH * max(curve, default=0):
            curve[labels] = true_accuracy(state, targets)
    on_labelled(len(targets) - before)
    return curve | {before: true_accuracy(state, targets)}
