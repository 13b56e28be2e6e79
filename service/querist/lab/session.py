"""One simulated session: the workers' round, answered from known labels."""

from collections.abc import Iterator, Sequence

import numpy as np

from querist.arrays import Ids, Mask
from querist.documents import Document
from querist.features.pipeline import as_inputs
from querist.lab.corpus import Corpus
from querist.lab.prepare import prepare
from querist.ledger import Event
from querist.methods import resolve
from querist.round import run_round
from querist.spec import Spec
from querist.study import Study

ANNOTATOR = "simulation"


def answer(study: Study, targets: Mask, rows: Ids, reasons: Sequence[str] = ()) -> None:
    """Labels the rows in one request; without `reasons`, as an import."""
    step = len(study.ledger)
    study.ledger.extend(
        Event(step, row, ANNOTATOR, "label", tuple(np.flatnonzero(targets[row]).tolist()), reason)
        for row, reason in zip(rows.tolist(), reasons or [""] * len(rows), strict=True)
    )


def rounds(study: Study, targets: Mask, budget: int, batch: int) -> Iterator[Ids]:
    """Asks and answers until `budget` rows have labels, yielding each round's rows once they are learnt."""
    while (left := min(budget, study.size) - len(study.ledger)) > 0:
        ranking = run_round(study, min(batch, left))
        answer(study, targets, ranking.rows, ranking.reasons)
        yield ranking.rows


def asked_rows(spec: Spec, documents: Sequence[Document], budget: int, batch: int) -> list[int]:
    """The places of the documents that a session asks for, given them without their labels."""
    corpus, recipe = Corpus.of(documents, spec.class_names), resolve(spec)
    inputs = as_inputs(corpus.inputs.texts, corpus.inputs.vectors, recipe.featurizer.encoder)
    prepared = prepare(spec, recipe.featurizer, inputs)
    study = Study.begin(spec, recipe, prepared.table, prepared.names, len(corpus.targets))
    return [row for rows in rounds(study, corpus.targets, budget, batch) for row in rows.tolist()]
