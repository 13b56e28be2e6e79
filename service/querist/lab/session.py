"""One simulated session: the workers' round, answered from known labels."""

from collections.abc import Iterator, Sequence

import numpy as np

from querist.engine.methods import resolve
from querist.engine.pipeline import as_inputs
from querist.engine.round import run_round
from querist.engine.state import RoundState
from querist.features.arrays import Ids, Mask
from querist.lab.corpus import Corpus
from querist.lab.prepare import encoders_for, prepare
from querist.sessions.documents import Document
from querist.sessions.label_log import Event
from querist.sessions.settings import SessionSettings

ANNOTATOR = "simulation"


def answer(state: RoundState, targets: Mask, rows: Ids, reasons: Sequence[str] = ()) -> None:
    """Labels the rows in one request; without `reasons`, as an import."""
    step = len(state.label_log)
    state.label_log.extend(
        Event(step, row, ANNOTATOR, "label", tuple(np.flatnonzero(targets[row]).tolist()), reason)
        for row, reason in zip(rows.tolist(), reasons or [""] * len(rows), strict=True)
    )


def rounds(state: RoundState, targets: Mask, budget: int, batch: int) -> Iterator[Ids]:
    """Asks and answers until `budget` rows have labels, yielding each round's rows once they are learnt."""
    while (left := min(budget, state.size) - len(state.label_log)) > 0:
        ranking = run_round(state, min(batch, left))
        answer(state, targets, ranking.rows, ranking.reasons)
        yield ranking.rows


def asked_rows(
    settings: SessionSettings, documents: Sequence[Document], budget: int, batch: int
) -> list[int]:
    """The places of the documents that a session asks for, given them without their labels."""
    corpus, recipe = Corpus.of(documents, settings.class_names), resolve(settings)
    encoders = encoders_for(recipe.featurizer, corpus.inputs, settings.seed)
    inputs = as_inputs(corpus.inputs.texts, corpus.inputs.vectors, encoders)
    prepared = prepare(settings, recipe.featurizer, inputs)
    state = RoundState.begin(settings, recipe, prepared.table, prepared.names, len(corpus.targets))
    return [row for rows in rounds(state, corpus.targets, budget, batch) for row in rows.tolist()]
