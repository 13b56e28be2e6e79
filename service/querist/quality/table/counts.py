"""How many of the table's rows truly have each class. A file may repeat a text, and each repeat counts."""

import math

import numpy as np

from querist.quality.evidence.sample import POOL_SAMPLE
from querist.quality.table.labelled import LabelledTable
from querist.schemas.quality import ClassScores, RowCount


def with_row_counts(classes: list[ClassScores], table: LabelledTable) -> list[ClassScores]:
    """A class's share of the documents, plus its repeats. Those without a person's label widen it."""
    repeats, documents = np.maximum(table.lines - 1, 0), int(np.count_nonzero(table.lines))
    rows = np.flatnonzero(repeats)
    known = table.samples.known[rows]
    certain, doubtful = repeats[rows[known]] @ table.truth(rows[known]), int(repeats[rows[~known]].sum())
    rows = rows[~known & table.state.table.has(rows)]
    rows = rows[np.argsort(-repeats[rows], kind="stable")[:POOL_SAMPLE]]
    likely, others = repeats[rows] @ table.predicted(rows).proba, doubtful - int(repeats[rows].sum())

    def counted(position: int, scores: ClassScores) -> ClassScores:
        if scores.prevalence is None or not scores.intervals:
            return scores
        share, bounds, least = scores.prevalence, scores.intervals.prevalence, certain[position]
        count = RowCount(
            estimate=round(share * (documents + others) + least + likely[position]),
            low=math.floor(bounds.low * documents + 1e-6) + least,
            high=math.ceil(bounds.high * documents - 1e-6) + least + doubtful,
        )
        return scores.model_copy(update={"rows": count})

    return [counted(*each) for each in enumerate(classes)]
