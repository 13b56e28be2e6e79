"""A session's acceptance thresholds, and the share of documents that they let the model label by itself."""

from dataclasses import replace

import numpy as np

from querist.quality.evidence.noise import measured_noise
from querist.quality.evidence.predicted import Predicted
from querist.quality.evidence.sample import Samples
from querist.quality.predictions.acceptance import Acceptance, log_odds
from querist.quality.predictions.novelty import FALSE_ALARMS
from querist.schemas.quality import Automation
from querist.sessions.history import Fit
from querist.sessions.label_log import AUDIT, LabelLog
from querist.sessions.state import SessionState

PRECISIONS = 0.9, 0.95, 0.99
SAMPLE = 1000  # pool rows: more steady the shares, and slow the first `precision` after each label
UNCHOSEN = None, AUDIT, "random"  # reasons of documents that were not picked for being hard


def acceptance(predicted: Predicted, samples: Samples, label_log: LabelLog) -> Acceptance:
    """Only people's labels are evidence: a machine's mistakes would count as right answers."""
    held_out, rest = (log_odds(proba, predicted.multi_label) for proba in (predicted.proba, predicted.rest))
    sample = samples.pool[:SAMPLE]
    sampled = np.flatnonzero(np.isin(predicted.rows, sample))
    chosen = np.array([label_log.reasons.get(row) not in UNCHOSEN for row in predicted.rows.tolist()], bool)
    right = predicted.classes == predicted.truth if predicted.multi_label else predicted.judged
    return Acceptance.fit(rest[np.isin(samples.rest, sample)], held_out, right, chosen, sampled)


def acceptance_of(state: SessionState, fit: Fit) -> Acceptance:
    """The same where no quality figures are at hand; it predicts no more rows than it needs."""
    samples = Samples.at(state, fit.seq)
    samples = replace(samples, rest=samples.rest[:SAMPLE])
    predicted = Predicted.of(state, fit, samples, measured_noise(state, fit.seq))
    return acceptance(predicted, samples, state.label_log)


def automation(predicted: Predicted, samples: Samples, label_log: LabelLog) -> list[Automation]:
    """The share accepted at each of PRECISIONS, less the documents that are taken for novel."""
    found = acceptance(predicted, samples, label_log)
    return [Automation(precision=each, share=found.share(each) * (1 - FALSE_ALARMS)) for each in PRECISIONS]
