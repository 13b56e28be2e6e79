"""The progress of a session with `find`, and whether its recall is reached."""

import numpy as np

from querist.quality.search.reading import Reading, Sample
from querist.quality.search.recall import likely_missed, most_missed
from querist.schemas.quality import Advice
from querist.schemas.screening import FindPoint, FindProgress, Recall
from querist.sessions.settings import Find
from querist.sessions.state import SessionState

CURVE_POINTS = 100
FEWEST_FOR_CURVE = 10  # finds; with fewer, a bound from the fitted curve would be mostly its prior


def assess_search(state: SessionState, seq: int) -> tuple[FindProgress, Advice]:
    """After `seq` log events. It needs no model."""
    find, sought = state.settings.find, state.settings.sought
    assert find and sought is not None
    reading = Reading.at(state, seq, sought)
    found, read = int(reading.finds.sum()), len(reading.finds)
    totals = np.append(0, reading.finds.cumsum())
    points = np.linspace(0, read, min(read, CURVE_POINTS) + 1).round().astype(int)
    curve = [FindPoint(read=point, found=totals[point]) for point in points]
    recall, advice = None, Advice(advised=False, reason="Nobody has found anything yet.")
    if read and not (found or reading.unread or reading.waiting or reading.undecided):
        advice = Advice(advised=True, reason="Every document is read, and none was a find.")
    if found:
        recall, advice = _recall(find, reading, found)
    if reading.imported and not advice.advised:
        advice.reason += f" Documents with only an unverified label ({reading.imported:,}) count as unread."
    return FindProgress(found=found, read=read, unread=reading.unread, recall=recall, curve=curve), advice


def _missed(find: Find, sample: Sample) -> int:
    """The most finds among the sample's rest, at the search's confidence."""
    most = most_missed(sample.finds, sample.rest, find.confidence)
    if find.bound == "curve" and sample.finds.sum() >= FEWEST_FOR_CURVE:
        return min(most, likely_missed(sample.finds, sample.rest, find.confidence))
    return most


def _recall(find: Find, reading: Reading, found: int) -> tuple[Recall, Advice]:
    whole, unbroken = reading.whole, reading.unbroken
    among_rest = _missed(find, whole)
    most, answered_in_time = among_rest + whole.outside, False
    if unbroken:
        # While people work there are always queries out. The queries before them speak for those too.
        earlier = among_rest if len(unbroken.finds) == len(whole.finds) else _missed(find, unbroken)
        earlier = max(earlier, among_rest) + unbroken.outside
        most, answered_in_time = min(most, earlier), found / (found + earlier) >= find.recall
    likely = min(most, likely_missed(reading.finds, reading.unread))
    recall = Recall(estimate=found / (found + likely), low=found / (found + most))
    reached = recall.low >= find.recall and (answered_in_time or not reading.unanswered)

    percent = np.floor(1000 * recall.low + 1e-9) / 10  # rounded down, as it is a lower bound
    verdict = "reached" if recall.low >= find.recall else "not certain yet"
    reason = (
        f"The recall of {100 * find.recall:.6g}% is {verdict}: with {100 * find.confidence:.6g}% "
        f"confidence, at least {percent:g}% are found."
    )
    if reached and find.bound == "curve":
        reason += " That holds if the finds keep thinning out as they have so far."
    read_enough = not reached and found / (found + among_rest) >= find.recall
    if reading.undecided and (read_enough or found / (found + reading.undecided) < find.recall):
        reason += f" Decide the documents that were skipped or have tied votes ({reading.undecided:,})."
    if reading.unanswered and read_enough:
        reason += (
            f" Some documents were served and have no answer ({reading.unanswered:,}). "
            "They are asked again as soon as nobody holds them."
        )
    if not reached and reading.waiting:
        reason += " A rejected document counts as read once it has all its opinions."
    return recall, Advice(advised=reached, reason=reason)
