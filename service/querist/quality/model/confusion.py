"""The pairs of classes that people, and the model, confuse most."""

import numpy as np

from querist.quality.evidence.predicted import Predicted
from querist.quality.labels import agreement
from querist.schemas.quality import Confusion
from querist.sessions.label_log import LabelLog


def confusions(predicted: Predicted, log: LabelLog, names: list[str]) -> list[Confusion]:
    """The model's are held-out predictions against people's labels. People's are those still undecided."""
    wrong = ~predicted.right
    said, truth = predicted.classes[wrong], predicted.truth[wrong]
    model = (truth & ~said).T.astype(np.float32) @ (said & ~truth).astype(np.float32)
    model, people = np.triu(model + model.T).astype(np.int64), np.zeros(model.shape, np.int64)
    for pair, count in agreement.confusions(
        {row: log.votes.get(row, {}) for row in log.disputed.copy()}
    ).items():
        people[pair] = count
    first, second = np.nonzero(model + people)
    most = np.argsort(-(model + people)[first, second], kind="stable")[: agreement.CONFUSIONS]
    return [
        Confusion(classes=(names[a], names[b]), people=people[a, b], model=model[a, b])
        for a, b in zip(first[most], second[most], strict=True)
    ]
