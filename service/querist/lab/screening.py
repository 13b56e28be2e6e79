"""Simulates sessions with `find`: how many documents are read to reach the recall, and until the stop."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from pydantic import Field

from querist.engine.methods import check_size, resolve
from querist.engine.state import RoundState
from querist.errors import Invalid
from querist.features.arrays import NO_IDS, Ids, Mask
from querist.lab import plots
from querist.lab.corpus import Corpus
from querist.lab.entries import Chosen, Entry, title
from querist.lab.parallel import Runner
from querist.lab.prepare import prepare
from querist.lab.protocol import Trial, draw_trial, refusing_bad_options, starting_rows
from querist.lab.report import chart, write_report
from querist.lab.session import answer, rounds
from querist.quality.search.screening import assess_search
from querist.sessions.documents import Document
from querist.sessions.settings import Class, Find, SessionSettings, Strict, fold


class SearchProtocol(Strict):
    find: Find
    description: str = Field("", max_length=2_000, description="Of the sought class")
    budget: int | None = Field(None, ge=1, description="Labels a trial; by default, until the stop")
    batch: int = Field(10, ge=1, description="Labels a round")
    trials: int = Field(5, ge=1, le=1_000)
    seed: int = Field(0, ge=0, lt=2**62, description="The first trial's seed; later ones count up")
    pool: int | None = Field(None, ge=1, description="Draw a pool of at most so many documents a trial")
    start: int = Field(0, ge=0, description="Finds, and other documents, that a trial starts with")

    def settings(self, entry: Entry, seed: int) -> SessionSettings:
        """Two classes, the sought one first."""
        name = self.find.class_
        classes: list[str | Class] = [
            Class(name=name, description=self.description),
            "Rest" if fold(name) == "other" else "Other",
        ]
        return entry.settings(classes, find=self.find, seed=seed)


@dataclass(frozen=True)
class Search:
    """One simulated session. Counts of documents read include those that it started with."""

    finds: Mask  # of each document read, in order
    relevant: int  # documents of the sought class in the pool
    to_recall: int | None  # documents read when the recall was reached; None if the budget came first
    stop: int | None  # and when stopping was first advised

    @property
    def recall_at_stop(self) -> float | None:
        return None if self.stop is None else int(self.finds[: self.stop].sum()) / self.relevant


def run_search(
    state: RoundState,
    relevant: Mask,
    batch: int,
    known: Ids = NO_IDS,
    budget: int | None = None,
    on_labelled: Callable[[int], None] = lambda labels: None,
) -> Search:
    """Labels until the stop is advised and the recall is reached. The sought class is the first of two."""
    assert state.settings.find
    targets, total = np.column_stack([relevant, ~relevant]), int(relevant.sum())
    answer(state, targets, known)
    finds: list[bool] = []
    stop = None
    for rows in chain([known], rounds(state, targets, budget or state.size, batch)):
        on_labelled(len(rows))
        finds += relevant[rows].tolist()
        if stop is None and assess_search(state, len(state.label_log))[1].advised:
            stop = len(finds)
        if stop and sum(finds) / total >= state.settings.find.recall:
            break
    reached = np.flatnonzero(np.cumsum(finds) / total >= state.settings.find.recall)
    return Search(np.array(finds, np.bool_), total, int(reached[0]) + 1 if len(reached) else None, stop)


@dataclass(frozen=True)
class SearchResults:
    protocol: SearchProtocol
    pool: int
    searches: dict[str, list[Search]]  # by strategy, then by trial

    def summary(self) -> dict[str, Any]:
        """What `results.json` holds."""
        strategies = {
            name: {
                "relevant": [search.relevant for search in searches],
                "read_to_recall": [search.to_recall for search in searches],
                "stop_advised_at": [search.stop for search in searches],
                "recall_at_stop": [search.recall_at_stop for search in searches],
                "found_at": [(np.flatnonzero(search.finds) + 1).tolist() for search in searches],
            }
            for name, searches in self.searches.items()
        }
        return {"protocol": self.protocol.model_dump(), "pool": self.pool, "strategies": strategies}

    def figures(self, name: str) -> dict[str, str]:
        """A strategy's figures in words, by heading. Counts are means over the trials."""
        searches = self.searches[name]

        def mean(counts: list[int | None]) -> str:
            if len(reached := [count for count in counts if count]) < len(counts):
                return f"over the budget in {len(counts) - len(reached)} of {len(counts)} trials"
            return f"{np.mean(reached):,.0f} of {self.pool:,} ({np.mean(reached) / self.pool:.0%})"

        recalls = [search.recall_at_stop for search in searches if search.recall_at_stop is not None]
        return {
            f"Read to {100 * self.protocol.find.recall:.6g}% recall": mean([s.to_recall for s in searches]),
            "Read until the stop": mean([search.stop for search in searches]),
            "Lowest recall at a stop": f"{min(recalls):.1%}" if recalls else "no stop",
        }

    def save(self, folder: str | os.PathLike[str], title: str = "Simulation") -> None:
        """Writes `results.json` and `report.html`."""
        recalls = {
            name: [np.append(0, search.finds.cumsum()) / search.relevant for search in searches]
            for name, searches in self.searches.items()
        }
        write_report(
            folder,
            self.summary(),
            "screening.html",
            title=title,
            results=self,
            rows={name: self.figures(name) for name in self.searches},
            curves=chart(
                lambda axes: plots.recall_curves(axes, recalls, self.pool, self.protocol.find.recall), 4.2
            ),
        )


def simulate_search(
    documents: Sequence[Document | Mapping[str, Any]],
    find: str | Mapping[str, Any] | Find,
    strategies: Sequence[Chosen] = ("auto",),
    learner: Chosen = "auto",
    features: Chosen = "auto",
    *,
    jobs: int | None = None,
    progress: bool = False,
    **options: Any,
) -> SearchResults:
    """Searches all the documents for one class. Further keywords are the fields of `SearchProtocol`."""
    with refusing_bad_options():
        protocol = SearchProtocol.model_validate({"find": find, **options})
        corpus = _two_classes(Corpus.of([Document.model_validate(each) for each in documents]), protocol.find)
        named = [Entry.of(strategy, learner, features, find=True) for strategy in strategies or ["auto"]]
    entries = {title(entry.strategy): entry for entry in named}
    seeds = range(protocol.seed, protocol.seed + protocol.trials)
    trials = [draw_trial(seed, np.zeros_like(corpus.test), protocol.pool) for seed in seeds]
    size = len(trials[0].pool)
    if not all(corpus.targets[trial.pool, 0].any() for trial in trials):
        raise Invalid(f"A pool of {size:,} drew no document of class {protocol.find.class_!r}. Draw more.")
    for entry in named:
        check_size(protocol.settings(entry, 0), size)
    runner = Runner(jobs, progress)
    run = partial(_run_trial, runner.encode(corpus, named, trials[0]), entries, protocol)
    outcomes = runner.run(run, trials, len(trials) * len(entries) * min(size, protocol.budget or size))
    return SearchResults(protocol, size, {name: [each[name] for each in outcomes] for name in entries})


def _two_classes(corpus: Corpus, find: Find) -> Corpus:
    """The sought class against the rest."""
    names = [fold(name) for name in corpus.classes]
    if fold(find.class_) not in names:
        raise Invalid(f"No document has the label {find.class_!r}. The labels are {corpus.classes[:20]}.")
    relevant = corpus.targets[:, names.index(fold(find.class_))]
    return replace(corpus, targets=np.column_stack([relevant, ~relevant]))


def _run_trial(
    corpus: Corpus,
    entries: Mapping[str, Entry],
    protocol: SearchProtocol,
    trial: Trial,
    on_labelled: Callable[[int], None],
) -> dict[str, Search]:
    targets, searches = corpus.targets[trial.pool], {}
    known = starting_rows(targets, protocol.start, trial.seed)
    for name, entry in entries.items():
        settings = protocol.settings(entry, trial.seed)
        recipe = replace(resolve(settings), featurizer=entry.recipe(targets).featurizer)
        prepared = prepare(settings, recipe.featurizer, corpus.inputs_of(trial.pool, entry.features_key))
        state = RoundState.begin(settings, recipe, prepared.table, prepared.names, len(targets))
        searches[name] = run_search(state, targets[:, 0], protocol.batch, known, protocol.budget, on_labelled)
    return searches
