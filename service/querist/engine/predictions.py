"""Probabilities as users see them."""

from typing import Any

import numpy as np

from querist.features.arrays import Floats, Mask
from querist.learners.model import decide
from querist.sessions.settings import SessionSettings


def as_labels(settings: SessionSettings, classes: Mask) -> list[Any]:
    """The label that each row of (n, classes) stands for."""
    names = settings.class_names
    if settings.multi_label:
        return [[names[c] for c in np.flatnonzero(row)] for row in classes]
    return [names[c] for c in classes.argmax(axis=1)]


def as_predictions(settings: SessionSettings, proba: Floats, **flags: Mask) -> list[dict[str, Any]]:
    """`{label, probabilities}` for each row, with its value of each of the `flags`."""
    names = settings.class_names
    columns = {
        "label": as_labels(settings, decide(proba, settings.multi_label)),
        "probabilities": [dict(zip(names, row, strict=True)) for row in proba.tolist()],
        **{name: flag.tolist() for name, flag in flags.items()},
    }
    if "encoded" in flags and "novel" in flags:  # only the encoders can tell
        columns["novel"] = np.where(flags["encoded"], flags["novel"].astype(object), np.array(None)).tolist()
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
