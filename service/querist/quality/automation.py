"""A session's acceptance thresholds, and the share of documents that they let the model label by itself."""

import numpy as np

from querist.quality.acceptance import Acceptance, log_odds
from querist.quality.novelty import FALSE_ALARMS
from querist.quality.predicted import Predicted
from querist.quality.sample import Samples
from querist.schemas.quality import Automation
from querist.sessions.label_log import AUDIT, LabelLog

PRECISIONS = 0.9, 0.95, 0.99
UNCHOSEN = None, AUDIT, "random"  # reasons of documents that were not picked for being hard


def acceptance(predicted: Predicted, samples: Samples, label_log: LabelLog) -> Acceptance:
    """Only people's labels are evidence: a machine's mistakes would count as right answers."""
    held_out, rest = (log_odds(proba, predicted.multi_label) for proba in (predicted.proba, predicted.rest))
    pool = np.append(
        held_out[np.isin(predicted.rows, samples.pool)], rest[np.isin(samples.rest, samples.pool)]
    )
    chosen = np.array([label_log.reasons.get(row) not in UNCHOSEN for row in predicted.rows.tolist()], bool)
    return Acceptance.fit(pool, held_out, predicted.right, chosen)


def automation(predicted: Predicted, samples: Samples, label_log: LabelLog) -> list[Automation]:
    """The share accepted at each of PRECISIONS, less the documents that are taken for novel."""
    found = acceptance(predicted, samples, label_log)
    return [Automation(precision=each, share=found.share(each) * (1 - FALSE_ALARMS)) for each in PRECISIONS]
