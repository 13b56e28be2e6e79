"""Compares strategies on labelled documents."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from querist.engine.methods import check_size, resolve
from querist.errors import Invalid
from querist.lab.corpus import Corpus
from querist.lab.entries import Chosen, Entry, with_baselines
from querist.lab.parallel import Runner
from querist.lab.protocol import Protocol, plan_trials, refusing_bad_options
from querist.lab.results import Results
from querist.lab.trial import run_trial, sessions
from querist.sessions.documents import Document


def simulate(
    documents: Sequence[Document | Mapping[str, Any]],
    strategies: Sequence[Chosen] = ("auto",),
    learner: Chosen = "auto",
    features: Chosen = "auto",
    *,
    jobs: int | None = None,
    progress: bool = False,
    **protocol: Any,
) -> Results:
    """Compares strategies with random sampling. Further keywords are the fields of `Protocol`."""
    with refusing_bad_options():
        corpus = Corpus.of([Document.model_validate(document) for document in documents])
        entries = with_baselines(strategies or ["random"], learner, features)
        return compare(corpus, entries, Protocol(**protocol), jobs, progress)


def compare(
    corpus: Corpus,
    entries: Mapping[str, Entry],
    protocol: Protocol,
    jobs: int | None = None,
    progress: bool = False,
) -> Results:
    """Runs every entry in every trial. The results do not depend on `jobs`, the number of processes."""
    trials = plan_trials(corpus, protocol)
    protocol = protocol.model_copy(update={"budget": min(protocol.budget, *(len(t.pool) for t in trials))})
    _check(corpus, entries, protocol, max(len(trial.pool) for trial in trials))
    runner = Runner(jobs, progress)
    corpus = runner.encode(corpus, entries.values(), trials[0])
    labels = len(trials) * len(entries) * len(sessions(corpus, protocol)) * protocol.budget
    outcomes = runner.run(partial(run_trial, corpus, entries, protocol), trials, labels)
    return Results.of(corpus, entries, protocol, trials, outcomes)


def _check(corpus: Corpus, entries: Mapping[str, Entry], protocol: Protocol, pool: int) -> None:
    """Refuses what would fail in a trial."""
    classes = sessions(corpus, protocol)[0][0]
    if protocol.start * len(classes) >= protocol.budget:
        raise Invalid(
            f"{protocol.start} starting labels of {len(classes)} classes use up the {protocol.budget} that "
            "the budget and the pool allow. Start with fewer."
        )
    for entry in entries.values():
        settings = entry.settings(classes, multi_label=corpus.multi_label, stop=protocol.stop or {})
        resolve(settings)
        check_size(settings, pool)
