"""Generated texts whose words lean towards their classes, and studies on them."""

import numpy as np

from querist.engine.methods import resolve
from querist.engine.state import RoundState
from querist.features.table import FeatureTable
from querist.features.transform import Inputs
from querist.lab.prepare import prepare
from querist.lab.session import answer
from querist.sessions.documents import Document
from querist.sessions.settings import SessionSettings


def topic_texts(size=120, classes=3, multi_label=False, seed=0, signal=0.25):
    """Texts and their (size, classes) targets. With one class a text, the classes take turns."""
    rng = np.random.default_rng(seed)
    turns = np.arange(size)[:, None] % classes == np.arange(classes)
    targets = rng.random((size, classes)) < 0.4 if multi_label else turns

    def word(own):
        if len(own) and rng.random() < signal:
            return f"t{rng.choice(own)}w{rng.integers(12)}"
        return f"w{int(80 * rng.random() ** 2)}"

    return [
        " ".join(word(np.flatnonzero(row)) for _ in range(rng.integers(8, 30))) for row in targets
    ], targets


def topic_documents(size=120, classes=3, multi_label=False, **options):
    texts, targets = topic_texts(size, classes, multi_label, **options)
    labels = [[f"c{c}" for c in np.flatnonzero(row)] for row in targets]
    return [
        Document(text=text, label=label if multi_label else label[0])
        for text, label in zip(texts, labels, strict=True)
    ]


def table_of(features):
    table = FeatureTable(features[:0])
    table.add(np.arange(len(features)), features)
    return table


def study_of(texts, targets, labelled=0, **options):
    """A study on `terms` whose first rows were labelled in one request."""
    settings = SessionSettings(
        classes=[f"c{c}" for c in range(targets.shape[1])], **{"features": "terms"} | options
    )
    recipe = resolve(settings)
    inputs = texts if isinstance(texts, Inputs) else Inputs(texts)
    state = RoundState.begin(
        settings, recipe, prepare(settings, recipe.featurizer, inputs).table, None, len(targets)
    )
    answer(state, targets, np.arange(labelled))
    return state


def restarted(state):
    """What a new worker makes of the same log: no models, no cache and no memory."""
    cold = RoundState.begin(state.settings, resolve(state.settings), state.table, None, state.size)
    cold.label_log.extend(state.label_log.events)
    return cold
