"""Which rows go to the language model next, and when more calls would not help."""

from typing import NamedTuple

import numpy as np
from more_itertools import interleave_longest

from querist.engine.state import RoundState
from querist.features.arrays import NO_IDS, Ids, Mask, generator
from querist.learners.scores import decide
from querist.quality.evidence.scores import all_right
from querist.quality.table.labelled import LabelledTable, newest_model
from querist.sessions.settings import Llm, SessionSettings
from querist.sessions.timeline import Flag

FAILED_IN_A_ROW = 20  # documents without a label, after which no more of the budget is risked
# A plan lasts each caller so many calls, or a tenth of all that were sent. Larger ones cost fewer rounds,
# and learn less from the answers before them.
CALLS_EACH, GROWTH, LARGEST_BATCH = 16, 0.1, 2_000
WINDOW = 50_000  # rows of a larger pool, drawn at random, that one plan compares
# People's rows that measure the source: a tenth of the budget, within these bounds.
MEASURING_SHARE, FEWEST_MEASURED, MOST_MEASURED = 0.1, 40, 300
LEAST_GAIN = 0.02  # right labels that a call must be able to add, on average
SHOWN = 1.645  # standard deviations from which a difference counts as shown
# A row is sent while its label is more likely wrong than this share of the source's own error rate. It is
# under one because the rows that the model finds easy are easier for the source too.
EASIER = 0.5
MISSES = 200  # in a search: answers in a row without a find, after which calls end; or a quarter of all


class Stop(NamedTuple):
    cause: str
    message: str


UNDECIDED = Stop("", "")


class Choice(NamedTuple):
    rows: Ids  # best first
    stop: Stop  # why there is nothing to send, once these are sent


class Comparison(NamedTuple):
    """On rows that people labelled: where the source was right, and where the model was without it."""

    source: Mask
    model: Mask

    @property
    def no_better(self) -> bool:
        """Whether even the upper bound of the source's lead is too small to pay for."""
        lead, disputes = int(self.source.sum() - self.model.sum()), int((self.source != self.model).sum())
        return bool(lead + SHOWN * np.sqrt(disputes + 1) < LEAST_GAIN * len(self.source))

    @property
    def least_doubt(self) -> float:
        """The chance of being wrong below which a row's label gains nothing from this source."""
        errors = int((~self.source).sum())
        surely = max(0, errors - SHOWN * np.sqrt(errors)) / max(len(self.source), 1)
        return float(max(LEAST_GAIN, EASIER * surely))


def barred(settings: SessionSettings, llm: Llm, spent: int, failed_in_a_row: int) -> Stop | None:
    """Why nothing may be sent, whatever the rows."""
    if not settings.has_choice:
        return Stop("no_classes", "The session has no classes to choose between yet.")
    if spent >= llm.budget:
        return Stop("budget", f"The budget of {llm.budget:,} is spent.")
    if failed_in_a_row >= FAILED_IN_A_ROW:
        remedy = "Change the instructions or the endpoint to go on."
        return Stop("failing", f"The last {FAILED_IN_A_ROW} documents all got no label. {remedy}")
    return None


def batch_size(llm: Llm, spent: int) -> int:
    return min(max(CALLS_EACH * llm.concurrency, int(GROWTH * spent)), LARGEST_BATCH, llm.budget - spent)


def table_at(state: RoundState, seq: int) -> LabelledTable:
    """Before any label, its model has only the class names to go by."""
    return state.labelled(seq) or LabelledTable(state, seq, state.size, newest_model(state, seq))


def choose(table: LabelledTable, llm: Llm) -> Choice:
    """Rows that no person has labelled, in turn with a sample of those that people have."""
    if table.certificate:
        return Choice(NO_IDS, Stop("frozen", "The table's labels are frozen for their certificate."))
    state, timeline = table.state, table.state.label_log.weak.get(llm.source)
    answered, answers = timeline.at(table.seq) if timeline else (NO_IDS, table.checks.truth[:0])
    comparison = _compare(table, answered, answers)
    if comparison.no_better:
        source, model = (int(right.sum()) for right in comparison)
        message = (
            f"It is no better than the session's own model. Of {len(comparison.source):,} documents that "
            f"people labelled, it got {source:,} right, and the model {model:,}."
        )
        return Choice(NO_IDS, Stop("no_better", message))

    rng = generator(state.settings.seed, "llm", len(answered))
    rows = state.table.rows[state.table.rows < table.size]
    open_ = table.unchecked & ~table.standing.has(Flag.NONE_FITS)  # no answer could change those rows
    rows = rng.permutation(np.setdiff1d(rows[open_[rows]], answered, assume_unique=True))
    if (sought := state.settings.sought) is None:
        wanted = _most_doubtful(table, rows[:WINDOW], comparison.least_doubt)
        reason = "The other rows' labels are too sure for its answers to improve them."
    else:
        wanted = _likeliest(table, rows, answers[:, sought])
        reason = "Its latest answers found nothing, and the other records are less likely still."
    stop = Stop("no_gain", f"More calls would not help. {reason}")
    if len(wanted) == len(rows):
        stop = Stop("all_sent", "Every document has been sent, or has an answer from a person.")

    checks = table.checks
    sample = np.append(checks.rows[checks.audits][::-1], checks.rows[~checks.audits][::-1])
    enough = int(np.clip(MEASURING_SHARE * llm.budget, FEWEST_MEASURED, MOST_MEASURED))
    count = min(max(0, enough - len(comparison.source)), len(wanted))
    measuring = sample[~np.isin(sample, answered)][:count]
    first = np.fromiter(interleave_longest(wanted[:count], measuring), np.int64)
    return Choice(np.append(first, wanted[count:]), stop)


def _compare(table: LabelledTable, answered: Ids, answers: Mask) -> Comparison:
    settings, checks = table.state.settings, table.checks
    rows, in_checks, in_answers = np.intersect1d(checks.rows, answered, return_indices=True)
    truth = checks.truth[in_checks]
    own = decide(table.model.proba(rows), settings.multi_label) if len(rows) else truth
    judged = slice(None) if settings.sought is None else slice(settings.sought, settings.sought + 1)
    return Comparison(*(all_right(each[:, judged], truth[:, judged]) for each in (answers[in_answers], own)))


def _most_doubtful(table: LabelledTable, rows: Ids, least_doubt: float) -> Ids:
    if not len(rows):
        return rows
    doubt = table.predicted(rows).doubt
    errors = table.error_curve.chances(doubt) * table.lines[rows]
    order = np.lexsort((-doubt, -errors))
    return rows[order[errors[order] > least_doubt]]


def _likeliest(table: LabelledTable, rows: Ids, finds: Mask) -> Ids:
    """`finds` says, for each answer so far, whether it named the class that is sought."""
    misses = int(finds[::-1].argmax()) if finds.any() else 0
    if not len(rows) or misses >= max(MISSES, len(finds) // 4):
        return NO_IDS
    fit = table.state.history.at(table.seq)
    return rows[np.argsort(-table.state.table.apply(fit.proba, rows)[:, fit.training.sought], kind="stable")]
