"""Which of the table's labels meet a precision. People's do, as far as people are that reliable."""

import numpy as np

from querist.features.arrays import NO_IDS, Floats, Ids, Mask
from querist.quality.predictions.acceptance import Acceptance, log_odds
from querist.quality.table.combination import Outcomes
from querist.quality.table.labelled import LabelledTable
from querist.sessions.timeline import Flag


class Precision:
    """The thresholds are set on the rows without a person's label, so those alone meet the precision."""

    def __init__(self, table: LabelledTable) -> None:
        self._table, (self._rest, outcomes), checks = table, table.rest, table.checks
        self._odds = _odds(outcomes)
        right, noise = checks.right, table.noise
        if checks.outcomes.multi_label:
            truth = (
                noise.drawn(checks.rows, checks.truth, table.state.settings.seed) if noise else checks.truth
            )
            right = checks.outcomes.labels == truth
        chosen = table.standing.has(Flag.SERVED)[checks.rows] & ~checks.audits
        self._acceptance = Acceptance.fit(self._odds, _odds(checks.outcomes), right, chosen)

    def accepts(self, rows: Ids, outcomes: Outcomes, precision: float) -> Mask:
        accepted = self._acceptance.accepts(_odds(outcomes), precision)
        return np.where(self._table.unchecked[rows], accepted, ~np.isin(rows, self._unsure(precision)))

    def share(self, precision: float) -> float:
        """Of the table's lines, those that are accepted."""
        lines, accepted = self._table.lines, self._acceptance.accepts(self._odds, precision)
        accepted = accepted & ~self._table.standing.has(Flag.NONE_FITS)[self._rest]  # they have no label
        refused = 1 - np.average(accepted, weights=lines[self._rest]) if len(self._rest) else 1
        left = refused * lines[self._table.unchecked].sum() + lines[self._unsure(precision)].sum()
        return float(1 - left / lines.sum())

    def _unsure(self, precision: float) -> Ids:
        """The most doubtful of people's labels, without which the others meet the precision."""
        if not (noise := self._table.noise):
            return NO_IDS
        order = np.argsort(noise.doubt, kind="stable")
        doubt, lines = noise.doubt_if_noisiest[order], self._table.lines[noise.rows[order]]
        meets = np.cumsum(doubt * lines) <= (1 - precision) * np.cumsum(lines)
        return noise.rows[order[np.flatnonzero(meets).max(initial=-1) + 1 :]]


def _odds(outcomes: Outcomes) -> Floats:
    """As `log_odds`, for labels that may not be the likeliest ones."""
    if outcomes.multi_label:
        odds = log_odds(outcomes.proba, True)
        return np.where(outcomes.labels, np.maximum(odds, 1e-6), np.minimum(odds, -1e-6))
    doubt = np.clip(outcomes.doubt.astype(np.float64), 1e-13, 1 - 1e-6)
    return np.asarray(np.log1p(-doubt) - np.log(doubt))
