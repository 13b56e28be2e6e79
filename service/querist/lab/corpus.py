"""Labelled documents for a simulation: their labels play the annotator."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from querist.errors import Invalid
from querist.features.arrays import Ids, Mask
from querist.features.transform import Inputs
from querist.sessions.documents import Document
from querist.sessions.settings import fold


@dataclass(frozen=True)
class Corpus:
    inputs: Inputs
    classes: list[str]
    targets: Mask  # (documents, classes)
    multi_label: bool
    test: Mask  # the documents that the file sets aside
    encoders: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # by `Entry.features_key`

    @classmethod
    def of(cls, documents: Sequence[Document], classes: Sequence[str] | None = None) -> Self:
        """Leaves out documents without a label. By default the classes are those found, sorted."""
        labelled = [document for document in documents if document.label is not None]
        if not labelled:
            raise Invalid("No document has a label. A simulation reads its answers from a `label` field.")
        labels = [[each.label] if isinstance(each.label, str) else each.label or [] for each in labelled]
        found = {fold(name): name for names in reversed(labels) for name in names}
        classes = sorted(found.values()) if classes is None else list(classes)
        column = {fold(name): place for place, name in enumerate(classes)}
        if unknown := sorted(found.keys() - column.keys()):
            raise Invalid(f"Label {found[unknown[0]]!r} is not among the classes {classes}. Add it to them.")
        targets = np.zeros((len(labelled), len(classes)), np.bool_)
        for row, names in enumerate(labels):
            targets[row, [column[fold(name)] for name in names]] = True
        vectors = [each.vector for each in labelled if each.vector is not None]
        inputs = Inputs(
            [each.text for each in labelled], {}, vectors if len(vectors) == len(labelled) else None
        )
        multi_label = bool((targets.sum(axis=1) != 1).any())
        return cls(
            inputs, classes, targets, multi_label, np.array([each.role == "test" for each in labelled])
        )

    def inputs_of(self, rows: Ids, features_key: str) -> Inputs:
        """These documents, with only the embeddings that those features use."""
        embeddings = {name: self.inputs.embeddings[name] for name in self.encoders.get(features_key, ())}
        return replace(self.inputs, embeddings=embeddings).take(rows)
