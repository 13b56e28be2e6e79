"""One round of each peer: refit on 200 labels and pick one document, in-process on one thread."""

import warnings

import numpy as np

from querist.store.layout import Keys
from querist.store.records import embedding_field
from timing.rig import LABELS_IN, SENTIMENT, timed

ROUNDS = 15


def embeddings(rig, session, documents):
    """Those of the service's first encoder, which has 384 dimensions."""
    fields = [embedding_field(each["text"]) for each in documents]
    stored = rig.service.redis.hmget(Keys(session).embeddings, fields)
    vectors = (
        np.frombuffer(b"".join(each[:384] for each in stored), np.int8)
        .reshape(len(documents), -1)
        .astype(np.float32)
    )
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors - vectors.mean(axis=0)


def scikit_activeml(vectors, truth):
    from skactiveml.classifier import SklearnClassifier
    from skactiveml.pool import UncertaintySampling
    from sklearn.linear_model import LogisticRegression

    known = np.where(np.arange(len(truth)) < LABELS_IN, truth, np.nan)
    model = SklearnClassifier(LogisticRegression(C=10, class_weight="balanced"), classes=[0, 1])
    strategy = UncertaintySampling(method="margin_sampling", random_state=0)

    def turn():
        picked = strategy.query(vectors, known, model)
        known[picked] = truth[picked]

    return timed(turn, ROUNDS)


def small_text(texts, truth):
    from sklearn.feature_extraction.text import TfidfVectorizer
    from small_text import (
        BreakingTies,
        ConfidenceEnhancedLinearSVC,
        PoolBasedActiveLearner,
        SklearnClassifierFactory,
        SklearnDataset,
    )

    dataset = SklearnDataset(TfidfVectorizer().fit_transform(texts), truth, target_labels=np.arange(2))
    learner = PoolBasedActiveLearner(
        SklearnClassifierFactory(ConfidenceEnhancedLinearSVC(), 2), BreakingTies(), dataset
    )
    learner.initialize_data(np.arange(LABELS_IN), truth[:LABELS_IN])
    return timed(lambda: learner.update(truth[learner.query(num_samples=1)]), ROUNDS)


def rounds(rig, session, documents):
    """Median seconds, by peer."""
    truth = np.array([SENTIMENT.index(each["label"]) for each in documents])
    with warnings.catch_warnings(action="ignore"):
        return {
            "scikit-activeml": np.median(scikit_activeml(embeddings(rig, session, documents), truth)),
            "small-text": np.median(small_text([each["text"] for each in documents], truth)),
        }
