"""Probabilities as users see them."""

from typing import Any

import numpy as np

from querist.features.arrays import Floats
from querist.learners.model import decide
from querist.sessions.settings import SessionSettings


def as_predictions(settings: SessionSettings, proba: Floats) -> list[dict[str, Any]]:
    """`{label, probabilities}` for each row."""
    names = settings.class_names
    if settings.multi_label:
        labels: list[Any] = [[names[c] for c in np.flatnonzero(row)] for row in decide(proba, True)]
    else:
        labels = [names[c] for c in proba.argmax(axis=1)]
    return [
        {"label": label, "probabilities": dict(zip(names, row, strict=True))}
        for label, row in zip(labels, proba.tolist(), strict=True)
    ]
