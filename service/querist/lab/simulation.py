"""Runs the trials of an experiment in parallel."""

import signal
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from joblib import Parallel, cpu_count, delayed
from numpy.typing import NDArray
from pydantic import ValidationError
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from querist.engine.methods import check_size, resolve
from querist.errors import Invalid
from querist.features.encoder import load_encoder
from querist.lab.corpus import Corpus
from querist.lab.entries import Chosen, Entry, with_baselines
from querist.lab.protocol import Protocol, Trial, plan_trials
from querist.lab.results import Results
from querist.lab.trial import Outcome, run_trial, sessions
from querist.sessions.documents import Document

ENCODING_CHUNK = 250  # texts a job: fewer balance the processes better, more cost less to hand over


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
    try:
        corpus = Corpus.of([Document.model_validate(document) for document in documents])
        entries = with_baselines(strategies or ["random"], learner, features)
        return compare(corpus, entries, Protocol(**protocol), jobs, progress)
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(map(str, fault["loc"])) or "the data"
        given = f" (got {fault['input']!r:.80})" if fault["loc"] else ""
        raise Invalid(f"Cannot simulate with {where}: {fault['msg']}{given}.") from None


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
    encoder = _check(corpus, entries, protocol, max(len(trial.pool) for trial in trials))
    parallel = Parallel(jobs or cpu_count(), return_as="generator", initializer=_ignore_interrupts)
    if encoder:
        corpus = _encode(corpus, encoder, parallel, progress)
    labels = len(trials) * len(entries) * len(sessions(corpus, protocol)) * protocol.budget
    with _counters(len(trials), labels, progress) as counters:
        outcomes = list(
            parallel(
                delayed(_run)(corpus, entries, protocol, trial, counters[place : place + 1])
                for place, trial in enumerate(trials)
            )
        )
    return Results.of(corpus, entries, protocol, trials, outcomes)


def _check(corpus: Corpus, entries: Mapping[str, Entry], protocol: Protocol, pool: int) -> str | None:
    """Refuses what would fail in a trial, and names the encoder that is needed."""
    classes = sessions(corpus, protocol)[0][0]
    if protocol.start * len(classes) >= protocol.budget:
        raise Invalid(
            f"{protocol.start} starting labels of {len(classes)} classes use up the {protocol.budget} that "
            "the budget and the pool allow. Start with fewer."
        )
    featurizers = [entry.recipe(corpus.targets).featurizer for entry in entries.values()]
    for entry in entries.values():
        settings = entry.settings(classes, multi_label=corpus.multi_label, stop=protocol.stop or {})
        resolve(settings)
        check_size(settings, pool)
    if any(featurizer.vectors for featurizer in featurizers):
        lengths = {len(vector) for vector in corpus.inputs.vectors or () if isinstance(vector, list)}
        if corpus.inputs.vectors is None or len(lengths) > 1:
            raise Invalid("Features 'vectors' need a vector of one length in every document.")
    encoders = {featurizer.encoder for featurizer in featurizers if featurizer.encoder}
    if len(encoders) > 1:
        raise Invalid(f"One simulation takes one encoder, not {sorted(encoders)}. Run one for each.")
    return encoders.pop() if encoders else None


def _ignore_interrupts() -> None:
    """Leaves Ctrl-C to the parent process, which ends its children."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _encode(corpus: Corpus, encoder: str, parallel: Callable[..., Any], progress: bool) -> Corpus:
    load_encoder(encoder)  # one download, and one error if it fails
    texts = corpus.inputs.texts
    chunks = [texts[start : start + ENCODING_CHUNK] for start in range(0, len(texts), ENCODING_CHUNK)]
    encoded = parallel(delayed(_embed)(encoder, chunk) for chunk in chunks)
    embeddings = np.vstack(list(tqdm(encoded, "Encoding", len(chunks), disable=not progress)))
    return replace(corpus, inputs=replace(corpus.inputs, embeddings=embeddings))


def _embed(encoder: str, texts: Sequence[str]) -> NDArray[np.int8]:
    return load_encoder(encoder).encode(texts)


def _run(
    corpus: Corpus, entries: Mapping[str, Entry], protocol: Protocol, trial: Trial, counter: NDArray[np.int64]
) -> dict[str, Outcome]:
    def on_labelled(labels: int) -> None:
        counter[0] += labels

    with threadpool_limits(1):
        return run_trial(corpus, entries, protocol, trial, on_labelled)


@contextmanager
def _counters(trials: int, total: int, shown: bool) -> Iterator[NDArray[np.int64]]:
    """A count of labels for each trial, shared with the processes that run them and drawn as one bar."""
    with (
        tempfile.NamedTemporaryFile() as file,
        tqdm(desc="Labelling", total=total, unit=" labels", disable=not shown) as bar,
    ):
        counters = np.memmap(file.name, np.int64, "w+", shape=trials)
        done = threading.Event()

        def draw() -> None:
            while not done.is_set():
                done.wait(0.5)
                bar.update(int(counters.sum()) - bar.n)

        thread = threading.Thread(target=draw)
        thread.start()
        try:
            yield counters
        finally:
            done.set()
            thread.join()
