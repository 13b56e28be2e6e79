"""How much of a fast table is right."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from querist.engine.fast.fitting import FittedCopy
from querist.engine.fast.term_copy import Reading, TermCopy
from querist.features.arrays import Floats, Ids, Mask
from querist.quality.evidence.changes import doubts
from querist.quality.table.accuracy import table_accuracy
from querist.quality.table.labelled import LabelledTable, TableModel
from querist.schemas.quality import Accuracy

Read = Callable[[TermCopy, Ids], tuple[Ids, Reading]]  # of those of the rows that still exist


def fast_accuracy(
    table: LabelledTable, copied: Mask, fitted: FittedCopy | None, read: Read
) -> Accuracy | None:
    """Of the table in which the `copied` pool rows are shown to the copy first.

    The audits measure the table without the copy and with it, and each counts for its share of the rows.
    """
    if len(doubts(table.state, table.seq, table.standing).unproven):
        return None
    lines, whole = table.lines * table.unchecked, table_accuracy(table)
    if not whole or not (share := lines[copied].sum() / max(lines.sum(), 1)):
        return whole
    if not fitted:  # of a saved version, which has no record of what it would say without each label
        return None
    quick = table_accuracy(replace(table, model=_with_copy(table.model, fitted, read)))
    return quick and Accuracy(
        **{name: share * getattr(quick, name) + (1 - share) * each for name, each in whole}
    )


def _with_copy(model: TableModel, fitted: FittedCopy, read: Read) -> TableModel:
    def proba(rows: Ids) -> Floats:
        found, learnt = model.proba(rows), np.isin(rows, fitted.rows)
        places = np.searchsorted(fitted.rows, rows[learnt])
        found[learnt] = np.where(fitted.doubtful[places, None], found[learnt], fitted.proba[places])
        others, reading = read(fitted.copy, rows[~learnt])
        new = np.isin(rows, others)
        found[new] = np.where(reading.doubtful[:, None], found[new], reading.proba)
        return found

    return TableModel(model.name, proba)
