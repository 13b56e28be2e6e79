"""small-text's default recipe in scikit-learn: tf-idf, a linear SVM, and the smallest margins."""

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

from label_saving.tasks import Task
from querist.features.arrays import Floats


def tfidf_curve(task: Task, seed: int, labels: list[int]) -> Floats:
    texts, classes = np.array(task.inputs.texts, object), task.targets.argmax(axis=1)
    features = TfidfVectorizer(sublinear_tf=True).fit(texts[task.pool]).transform(texts)
    waiting = np.random.default_rng(seed).permutation(task.pool)
    asked, curve = waiting[:0], []
    while len(asked) < labels[-1]:
        asked, waiting = np.append(asked, waiting[: task.batch]), waiting[task.batch :]
        predicted = classes[asked[0]]
        if len(set(classes[asked])) > 1:
            model = LinearSVC(random_state=seed).fit(features[asked], classes[asked])
            predicted, scores = model.predict(features[task.test]), model.decision_function(features[waiting])
            margins = np.abs(scores) if scores.ndim == 1 else np.diff(np.sort(scores)[:, -2:])[:, 0]
            waiting = waiting[np.argsort(margins)]
        if len(asked) in labels:
            curve.append(np.mean(predicted == classes[task.test]))
    return np.array(curve)
