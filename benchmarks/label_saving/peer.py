"""The peers' test accuracy at each of a task's `labels`, in one session that starts without any."""

import warnings

import numpy as np

from label_saving.tasks import Task
from querist.features.arrays import Floats
from querist.features.matrix import unit


def scikit_activeml_curve(task: Task, vectors: Floats, strategy: str, seed: int) -> Floats:
    """Logistic regression on centred vectors: two batches of TypiClust, then "margin" or "badge"."""
    from skactiveml.classifier import SklearnClassifier
    from skactiveml.pool import Badge, TypiClust, UncertaintySampling
    from sklearn.linear_model import LogisticRegression

    vectors, classes = unit(vectors.astype(np.float32)), task.targets.argmax(axis=1)
    vectors = unit(vectors - vectors[task.pool].mean(axis=0))
    pool, known = vectors[task.pool], np.full(len(task.pool), np.nan)
    learner = LogisticRegression(C=10, class_weight="balanced", max_iter=1000)
    model = SklearnClassifier(learner, classes=range(len(task.classes)), random_state=seed)
    first = TypiClust(random_state=seed, cluster_algo_dict={"random_state": seed})
    margin = UncertaintySampling("margin_sampling", random_state=seed)
    later = Badge(random_state=seed) if strategy == "badge" else margin
    curve = []
    with warnings.catch_warnings(action="ignore"):
        for count in range(task.batch, task.labels[-1] + 1, task.batch):
            if count <= 2 * task.batch:
                asked = first.query(pool, known, batch_size=task.batch)
            else:
                asked = later.query(pool, known, model, fit_clf=False, batch_size=task.batch)
            known[asked] = classes[task.pool[asked]]
            model.fit(pool, known)
            if count in task.labels:
                curve.append(np.mean(model.predict(vectors[task.test]) == classes[task.test]))
    return np.array(curve)


def small_text_curve(task: Task, seed: int) -> Floats:
    """A linear SVM on tf-idf: random batches until two classes have labels, then breaking ties."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from small_text import BreakingTies, ConfidenceEnhancedLinearSVC, SklearnClassifier, SklearnDataset

    classes, texts = task.targets.argmax(axis=1), task.inputs.texts
    terms = TfidfVectorizer(sublinear_tf=True).fit([texts[row] for row in task.pool]).transform(texts)
    everything = SklearnDataset(terms, np.zeros_like(classes), target_labels=np.arange(1))
    rng, known, model, curve = np.random.default_rng(seed), task.pool[:0], None, []
    with warnings.catch_warnings(action="ignore"):
        while len(known) < task.labels[-1]:
            unknown = np.setdiff1d(task.pool, known)
            if model is None:
                asked = rng.choice(unknown, task.batch, replace=False)
            else:
                asked = BreakingTies().query(model, everything, unknown, known, classes[known], task.batch)
            known = np.append(known, asked)
            seen, numbered = np.unique(classes[known], return_inverse=True)  # it needs a label of each class
            if len(seen) > 1:
                model = SklearnClassifier(ConfidenceEnhancedLinearSVC(), len(seen))
                model.fit(SklearnDataset(terms[known], numbered, target_labels=np.arange(len(seen))))
            if len(known) in task.labels:
                predicted = seen[0 if model is None else model.predict(everything[task.test])]
                curve.append(np.mean(predicted == classes[task.test]))
    return np.array(curve)
