"""All that Querist knows of its earlier formats. The rest of the code reads only the present one.

These functions run once: when the service starts on an older Redis (store/upgrade.py), when an archive is
restored, and when a model file is loaded.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from querist.engine.methods import strategy_names, suit_features
from querist.engine.registry import FEATURES, STRATEGIES
from querist.features.arrays import Arrays, nest, pack_names, unnest
from querist.features.auto import TOPIC_VECTOR
from querist.features.encoder import DEFAULT_ENCODER
from querist.sessions.classes import KeyedClasses
from querist.sessions.settings import AUTO, Choice, SessionSettings
from querist.sessions.votes import IMPORT, EventKind

FORMAT_VERSION = 3
Fields = dict[str, Any]
_IMPORT_NAME = re.compile(r"import( \([0-9]+\))?")
_IMPORT_KINDS: dict[EventKind, EventKind] = {"label": "import", "retract": "retract-import"}


def definition(stored: Any) -> Fields:
    """Format 1 did not record the learner and the features that it had picked."""
    settings = KeyedClasses.model_validate(stored).settings
    return {
        **stored,
        "picked": format_1_picks(settings) if stored.get("picked") is None else stored["picked"],
    }


def format_1_picks(settings: SessionSettings) -> dict[str, Choice]:
    """The learner and the features that format 1 gave these settings, to be stored in their place."""
    names = strategy_names(settings.strategy)
    needing = [name for name in names if STRATEGIES[name].needs]
    learner, features = settings.learner, settings.features
    if learner == AUTO and needing:
        learner = Choice(name="bagged-naive-bayes" if needing[0].startswith("ers") else "naive-bayes")
    elif learner == AUTO and "committee" in names and (features == AUTO or FEATURES[features.name].counts):
        learner = Choice(name="naive-bayes")
    features = suit_features(learner, features)
    if features.name == AUTO.name:
        features = Choice(name=AUTO.name, **{"encoder": DEFAULT_ENCODER} | features.parameters)
    return {"learner": learner, "features": features}


def model_file(header: Fields, arrays: Arrays) -> tuple[Fields, Arrays]:
    """Format 1 had at most one encoder and one view of it, and took some numbers for granted."""
    encoders = header.get("encoders", list(filter(None, [header.get("encoder")])))
    space = unnest("space", arrays)
    if "meaning.axes" in space:
        embedded = len(space["meaning.embedding_centre"]) > 0
        view = {
            "sources": np.array([1, TOPIC_VECTOR] if embedded else [TOPIC_VECTOR]),
            "centre": np.append(space["meaning.embedding_centre"], space["meaning.topic_centre"]),
            "axes": space["meaning.axes"],
            "share": np.array(1.0),
            "neighbour_weight": np.array(1.0),
        }
        read = np.array([4_000, 0])  # characters at a text's start and end
        space |= unnest("meaning", space) | nest("view0", space | view) | {"views": np.array(1), "read": read}
    if "views" in space and not len(space.get("encoders", ())):  # also in later files of such a session
        space["encoders"] = pack_names(encoders)
    implied: Arrays = {"model.sharpness": np.array(1.0)} if "model.trust" in arrays else {}
    if "model.trust" in arrays and not arrays["model.multi_label"]:  # formats 1 and 2 scaled these on use
        names = arrays["model.names"]
        arrays = arrays | {"model.names": names * np.float32(0.8 * names.shape[1] ** 0.15)}
    return header | {"encoders": encoders}, implied | arrays | nest("space", space)


def source(annotator: str, kind: EventKind) -> tuple[str, EventKind]:
    """Formats 1 and 2 logged imports as the votes of annotators named "import", "import (2)" and so on."""
    if _IMPORT_NAME.fullmatch(annotator):
        return IMPORT, _IMPORT_KINDS.get(kind, kind)
    return annotator, kind


def is_obsolete(record: Any) -> bool:
    """Archives listed the documents that waited for more annotators, which now follows from the log."""
    return isinstance(record, dict) and record.get("type") == "partial"


class Log:
    """Turns a label log of format 1 or 2 into one of format 3, in which every event keeps its position."""

    def __init__(self) -> None:
        self._length = 0
        self._imports: defaultdict[int, dict[str, Fields]] = defaultdict(dict)  # by row, then by old name
        self._retractions: dict[int, Fields] = {}  # by row, the last of an import

    def event(self, old: Fields) -> Fields:
        name, kind = source(old["annotator"], old["kind"])
        new, row = old | {"annotator": name, "kind": kind}, old["row"]
        self._length += 1
        if kind == "delete":
            self._imports.pop(row, None)
        elif name == IMPORT:
            self._imports[row].pop(old["annotator"], None)
            if kind == "retract-import":
                self._retractions[row] = new
            else:
                self._imports[row][old["annotator"]] = new
        if kind == "retract-import" and not self._imports[row]:
            del self._retractions[row]
        return new

    def further_events(self) -> Iterator[Fields]:
        """A retraction took back one imported label, and now takes back all. These give the others again."""
        for row, retraction in self._retractions.items():
            if standing := self._imports[row].values():
                yield from (each | {"step": self._length, "reason": ""} for each in (retraction, *standing))
