"""scikit-activeml as in PEER_CURVES.json: centred vectors, two batches of TypiClust, then margin or BADGE."""

import warnings

import numpy as np

from label_saving.tasks import Task
from querist.features.arrays import Floats
from querist.features.matrix import unit


def peer_curve(task: Task, vectors: Floats, badge: bool, seed: int, labels: list[int]) -> Floats:
    from skactiveml.classifier import SklearnClassifier
    from skactiveml.pool import Badge, TypiClust, UncertaintySampling
    from sklearn.linear_model import LogisticRegression

    vectors, classes = unit(vectors.astype(np.float32)), task.targets.argmax(axis=1)
    vectors = unit(vectors - vectors[task.pool].mean(axis=0))
    pool, known = vectors[task.pool], np.full(len(task.pool), np.nan)
    learner = LogisticRegression(C=10, class_weight="balanced", max_iter=1000)
    model = SklearnClassifier(learner, classes=range(len(task.classes)), random_state=seed)
    first = TypiClust(random_state=seed, cluster_algo_dict={"random_state": seed})
    later = Badge(random_state=seed) if badge else UncertaintySampling("margin_sampling", random_state=seed)
    curve = []
    with warnings.catch_warnings(action="ignore"):
        for count in range(task.batch, labels[-1] + 1, task.batch):
            if count <= 2 * task.batch:
                asked = first.query(pool, known, batch_size=task.batch)
            else:
                asked = later.query(pool, known, model, fit_clf=False, batch_size=task.batch)
            known[asked] = classes[task.pool[asked]]
            model.fit(pool, known)
            if count in labels:
                curve.append(np.mean(model.predict(vectors[task.test]) == classes[task.test]))
    return np.array(curve)
