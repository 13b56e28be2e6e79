"""Encodes a corpus and runs its trials on several processes, behind progress bars."""

import signal
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TypeVar

import numpy as np
from joblib import Parallel, cpu_count, delayed
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from querist.errors import Invalid
from querist.features.encoder import load_encoder
from querist.lab.corpus import Corpus
from querist.lab.entries import Entry
from querist.lab.prepare import encoders_for
from querist.lab.protocol import Trial

ENCODING_CHUNK = 250  # texts a job: fewer balance the processes better, more cost less to hand over
Result = TypeVar("Result")
RunTrial = Callable[[Trial, Callable[[int], None]], Result]
"""Gets a trial, and a function to call with the number of labels of each round."""


class Runner:
    def __init__(self, jobs: int | None, progress: bool) -> None:
        self._parallel = Parallel(jobs or cpu_count(), return_as="generator", initializer=_ignore_interrupts)
        self._progress = progress

    def encode(self, corpus: Corpus, entries: Iterable[Entry], trial: Trial) -> Corpus:
        """The corpus with all that the entries' features need. Encoders are chosen for this trial's pool."""
        featurizers = {entry.features_key: entry.recipe(corpus.targets).featurizer for entry in entries}
        if any(featurizer.vectors for featurizer in featurizers.values()):
            lengths = {len(vector) for vector in corpus.inputs.vectors or () if isinstance(vector, list)}
            if corpus.inputs.vectors is None or len(lengths) > 1:
                raise Invalid("Features 'vectors' need a vector of one length in every document.")
        pool, texts = corpus.inputs.take(trial.pool), corpus.inputs.texts
        encoders = {key: encoders_for(each, pool, trial.seed) for key, each in featurizers.items()}
        embeddings = dict(corpus.inputs.embeddings or {})
        chunks = [texts[start : start + ENCODING_CHUNK] for start in range(0, len(texts), ENCODING_CHUNK)]
        for name in sorted(set().union(*encoders.values()) - embeddings.keys()):
            load_encoder(name)  # one error if it fails
            encoded = self._parallel(delayed(_embed)(name, chunk) for chunk in chunks)
            embeddings[name] = np.vstack(
                list(tqdm(encoded, "Encoding", len(chunks), disable=not self._progress))
            )
        return replace(corpus, inputs=replace(corpus.inputs, embeddings=embeddings), encoders=encoders)

    def run(self, run: RunTrial[Result], trials: Sequence[Trial], labels: int) -> list[Result]:
        """The result of each trial. `labels` is the most that they take together."""
        with _counters(len(trials), labels, self._progress) as counters:
            jobs = (delayed(_run)(run, trial, counters[at : at + 1]) for at, trial in enumerate(trials))
            return list(self._parallel(jobs))


def _ignore_interrupts() -> None:
    """Leaves Ctrl-C to the parent process, which ends its children."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _embed(encoder: str, texts: Sequence[str]) -> NDArray[np.int8]:
    return load_encoder(encoder).encode(texts)


def _run(run: RunTrial[Result], trial: Trial, counter: NDArray[np.int64]) -> Result:
    def on_labelled(labels: int) -> None:
        counter[0] += labels

    with threadpool_limits(1):
        return run(trial, on_labelled)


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
