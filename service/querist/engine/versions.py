"""A saved version in bytes: its model file, then the labels behind it, which a download leaves out."""

import numpy as np

from querist.engine.model_file import Classifier
from querist.engine.serving import ServedModel
from querist.features.arrays import nest, pack, unnest, unpack
from querist.features.matrix import Features
from querist.features.table import FeatureTable
from querist.learners.model import Training
from querist.sessions.history import Fit

NEIGHBOURS = 8192  # the newest labelled documents, which explanations can name; each takes about 1 KB


def freeze(model: ServedModel) -> tuple[bytes, bytes]:
    training, (rows, predicted) = model.fit.training, model.held_out()
    labels = {
        "seq": np.array(model.fit.seq),
        "rows": rows,
        "held_out": np.packbits(predicted, axis=1),
        "targets": np.packbits(training.targets[-NEIGHBOURS:], axis=1),
        **nest("features", training.table.take(rows[-NEIGHBOURS:]).arrays()),
    }
    return model.classifier.to_bytes(), pack(labels)


def thaw(file: bytes, labels: bytes) -> ServedModel:
    classifier, arrays = Classifier.from_bytes(file), unpack(labels)
    targets, predicted = (
        np.unpackbits(arrays[name], axis=1, count=len(classifier.classes)).astype(np.bool_)
        for name in ("targets", "held_out")
    )
    rows, features = arrays["rows"], Features.load(unnest("features", arrays))
    table = FeatureTable(features[:0])
    table.add(rows[-len(features) :], features)
    training = Training(rows[-len(features) :], targets, classifier.settings.multi_label, table)
    return ServedModel(
        classifier, Fit(int(arrays["seq"]), training, classifier.model), lambda: (rows, predicted)
    )
