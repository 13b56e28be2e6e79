"""The model that answers predictions at a point of the log, made from a session in memory."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from threading import Lock

import numpy as np

from querist.engine.fast.fitting import FittedCopy, fit_copy
from querist.engine.fast.sample import TermSample
from querist.engine.fast.term_copy import TermCopy
from querist.engine.model_file import Classifier
from querist.features.arrays import NO_IDS, Ids, Mask, generator, held_bytes
from querist.features.table import FeatureTable
from querist.features.transform import FeatureTransform, Inputs, fit_sample
from querist.learners.model import decide
from querist.quality.evidence.heldout import held_out
from querist.quality.predictions.automation import acceptance_of
from querist.quality.predictions.novelty import REFERENCE, Novelty
from querist.sessions.history import Fit
from querist.sessions.settings import SessionSettings
from querist.sessions.state import SessionState

LABELLED = 2048  # the newest labelled documents join the novelty reference; each slows a prediction a little


@dataclass(frozen=True)
class ServedModel:
    """A classifier, with the labels behind it, which explanations and comparisons need."""

    classifier: Classifier
    fit: Fit
    # Every row that it learnt, and (rows, classes): what it would have predicted without that row's label.
    held_out: Callable[[], tuple[Ids, Mask]]
    fitted_copy: Callable[[], FittedCopy | None] = lambda: None  # a saved version keeps only the copy itself


class KnownDocuments:
    """Makes the novelty detectors of one feature epoch, reading each document once."""

    def __init__(
        self, transform: FeatureTransform, read: Callable[[Ids], tuple[Ids, Inputs]], sample: Ids
    ) -> None:
        """`read` gives those of the rows that still exist, and their inputs."""
        self.transform, self._read, self._sample, self._lock = transform, read, sample, Lock()

    @property
    def nbytes(self) -> int:
        return held_bytes(vars(self).get("_pool"))

    @property
    def sampled(self) -> Ids:
        """The rows whose vectors are in every detector that it has made."""
        return self._pool[0] if "_pool" in vars(self) else NO_IDS

    @cached_property
    def _pool(self) -> tuple[Ids, Novelty, FeatureTable]:
        """The sampled pool rows, the detector fitted to them, and a cache of the labelled rows' points."""
        rows, inputs = self._read(self._sample)
        novelty = Novelty.fit(inputs, self.transform.transform(inputs) if inputs.vectors else None)
        return rows[: len(novelty.pool)], novelty, FeatureTable(novelty.labelled)

    def novelty(self, labelled: Ids) -> Novelty:
        with self._lock:
            sampled, novelty, points = self._pool
            rows = labelled[~np.isin(labelled, sampled)][-LABELLED:]
            if len(missing := rows[~points.has(rows)]):
                found, inputs = self._read(missing)
                if len(found):
                    features = self.transform.transform(inputs) if inputs.vectors else None
                    points.add(found, novelty.points(inputs, features))
            return replace(novelty, labelled=points.take(rows[points.has(rows)]))


def reference_rows(seed: int, size: int, kept: Ids) -> Ids:
    """A sample of the first `size` rows, in random order, from those that the transform was fitted to.

    Rows that were `kept` from predictions are left out: their kind stays novel until some are labelled.
    """
    rows = fit_sample(seed, size, 2 * REFERENCE)
    return generator(seed, "novelty").permutation(rows[~np.isin(rows, kept)])[:REFERENCE]


def served_model(
    state: SessionState,
    fit: Fit,
    settings: SessionSettings,
    known: KnownDocuments,
    sample: TermSample | None = None,
) -> ServedModel:
    """Make a fit ready to serve, with the methods in `settings`. Thresholds are computed on first use.

    So is the copy for `fast`, which needs the `sample`.
    """
    cached: ServedModel | None = state.cache.get("served model")
    if cached and cached.fit is fit:
        return cached
    rows, transform = fit.training.rows, known.transform

    def left_out() -> tuple[Ids, Mask]:
        if not len(rows):  # it has learnt only weak labels
            return rows, fit.training.targets
        return rows, decide(held_out(state, fit, np.arange(len(rows)))[0], state.settings.multi_label)

    novelty, thresholds = known.novelty(rows), cache(lambda: acceptance_of(state, fit))
    copied = cache(lambda: fit_copy(state, fit, sample) if sample else None)

    def term_copy() -> TermCopy | None:
        return fitted.copy if (fitted := copied()) else None

    classifier = Classifier(
        settings, transform, fit.model, transform.encoders, novelty, thresholds, term_copy
    )
    served = state.cache["served model"] = ServedModel(classifier, fit, cache(left_out), copied)
    return served
