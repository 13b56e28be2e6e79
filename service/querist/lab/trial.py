"""One trial: every entry on the same pool, test set, seed and starting labels."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from querist.engine.pipeline import describe_classes
from querist.engine.state import RoundState
from querist.features.arrays import Floats, Mask
from querist.features.matrix import Features
from querist.lab.corpus import Corpus
from querist.lab.entries import Entry
from querist.lab.prepare import Prepared, prepare
from querist.lab.protocol import Protocol, Trial, starting_rows
from querist.lab.session import answer, rounds
from querist.learners.model import decide
from querist.quality.assess import assess
from querist.quality.evidence.scores import held_out_scores
from querist.strategies.measures import cem

Scores = dict[str, Floats]  # by measure


@dataclass(frozen=True)
class Outcome:
    scores: Scores  # (points,), but "f1" is (points, classes)
    full: Scores  # the same, for the one point at which the whole pool has labels
    stops: list[int | None]  # of each session: the labels at which stopping was first advised


def sessions(corpus: Corpus, protocol: Protocol) -> list[tuple[list[str], Mask]]:
    """The classes and targets of each session that an entry runs in a trial."""
    if not protocol.one_against_rest:
        return [(corpus.classes, corpus.targets)]
    columns = zip(corpus.classes, corpus.targets.T, strict=True)
    return [([f"not {name}"[:200], name], np.column_stack([~has, has])) for name, has in columns]


def measured_at(corpus: Corpus, protocol: Protocol) -> list[int]:
    """The numbers of labels at which the test set is scored."""
    first = protocol.start * (2 if protocol.one_against_rest else len(corpus.classes))
    points = [*range(first, protocol.budget, protocol.batch * protocol.every), protocol.budget]
    return points if first else points[1:]


def run_trial(
    corpus: Corpus,
    entries: Mapping[str, Entry],
    protocol: Protocol,
    trial: Trial,
    on_labelled: Callable[[int], None],
) -> dict[str, Outcome]:
    """The outcome of each entry. `on_labelled` is called with the number of labels of each round."""
    multi_label = corpus.multi_label and not protocol.one_against_rest
    points = measured_at(corpus, protocol)
    by_features: dict[str, tuple[Prepared, Features]] = {}
    full_scores: dict[str, Scores] = {}

    def begin(entry: Entry, classes: list[str]) -> tuple[RoundState, Features]:
        settings = entry.settings(classes, seed=trial.seed, multi_label=multi_label, stop=protocol.stop or {})
        recipe = entry.recipe(corpus.targets[trial.pool])
        if (key := entry.features_key) not in by_features:
            prepared = prepare(settings, recipe.featurizer, corpus.inputs_of(trial.pool, key))
            by_features[key] = prepared, prepared.space.transform(corpus.inputs_of(trial.test, key))
        prepared, held_out = by_features[key]
        names = describe_classes(settings, prepared.space)
        return RoundState.begin(settings, recipe, prepared.table, names, len(trial.pool)), held_out

    def predict_with_all_labels(entry: Entry, classes: list[str], targets: Mask) -> list[Mask]:
        state, held_out = begin(entry, classes)
        answer(state, targets, np.arange(len(targets)))
        return [decide(state.fit.proba(held_out), multi_label)]

    def predict_at_each_point(
        entry: Entry, classes: list[str], targets: Mask
    ) -> tuple[list[Mask], int | None]:
        state, held_out = begin(entry, classes)
        first = starting_rows(targets, protocol.start, trial.seed)
        answer(state, targets, first)
        predicted, stop = [], None
        for rows in chain([first], rounds(state, targets, protocol.budget, protocol.batch)):
            on_labelled(len(rows))
            if (labels := len(state.label_log)) in points:
                predicted.append(decide(state.fit.proba(held_out), multi_label))
                if protocol.stop and not stop and assess(state, labels).stop.advised:
                    stop = labels
        return predicted, stop

    outcomes = {}
    tasks = [(classes, targets[trial.pool]) for classes, targets in sessions(corpus, protocol)]
    truth = corpus.targets[trial.test]
    for name, entry in entries.items():
        if entry.model not in full_scores:
            full_scores[entry.model] = _score(
                [predict_with_all_labels(entry, *task) for task in tasks], truth, corpus, protocol
            )
        predicted, stops = zip(*(predict_at_each_point(entry, *task) for task in tasks), strict=True)
        outcomes[name] = Outcome(
            _score(predicted, truth, corpus, protocol), full_scores[entry.model], list(stops)
        )
    return outcomes


def _score(by_session: Sequence[list[Mask]], truth: Mask, corpus: Corpus, protocol: Protocol) -> Scores:
    """Sessions of one class against the rest are scored together, with their mean accuracy."""
    apart = protocol.one_against_rest
    points = []
    for each in zip(*by_session, strict=True):
        predicted = np.column_stack([session[:, 1] for session in each]) if apart else each[0]
        scores = held_out_scores(predicted, truth, corpus.classes)
        both = predicted.sum(axis=0) + truth.sum(axis=0)
        points.append(
            {
                "accuracy": np.mean(predicted == truth) if apart else scores.accuracy,
                "macro_f1": scores.macro_f1,
                "micro_f1": scores.micro_f1,
                "cem": cem(predicted, corpus.multi_label or apart),
                "f1": 2 * (predicted & truth).sum(axis=0) / np.maximum(both, 1),
            }
        )
    return {measure: np.array([point[measure] for point in points]) for measure in points[0]}
