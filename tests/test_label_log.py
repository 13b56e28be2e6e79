from collections import Counter

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from querist.sessions.label_log import Event, LabelLog
from querist.sessions.votes import majority

events = st.lists(
    st.tuples(
        st.integers(-1, 3),
        st.sampled_from("abc"),
        st.sampled_from(["label", "label", "label", "skip", "retract", "delete"]),
        st.integers(0, 2),
    ),
    max_size=30,
)


def plain_labels(log):
    votes = {}
    for row, annotator, kind, label in log:
        if kind != "skip":
            kept = [vote for vote in votes.get(row, []) if vote[0] != annotator and kind != "delete"]
            votes[row] = kept + [(annotator, label)] * (kind == "label")
    labels = {}
    for row, cast in votes.items():
        counts = Counter(label for _, label in cast)
        if cast and row >= 0:
            labels[row] = [label for _, label in cast if counts[label] == max(counts.values())][-1]
    return labels


@settings(derandomize=True, deadline=None)
@given(events)
def test_any_past_state_equals_a_plain_replay(log):
    label_log = LabelLog(3, multi_label=False)
    label_log.extend(Event(n, row, who, kind, (label,)) for n, (row, who, kind, label) in enumerate(log))
    for seq in range(len(log) + 1):
        rows, targets = label_log.at(seq)
        assert dict(zip(rows, np.argmax(targets, axis=1), strict=True)) == plain_labels(log[:seq])
    changes = [n for n in range(1, len(log) + 1) if plain_labels(log[:n]) != plain_labels(log[: n - 1])]
    assert label_log.steps == changes


def test_multi_label_votes_are_counted_class_by_class():
    assert majority([(0, 1), (0, 2), (1, 0)], multi_label=True) == ((0, 1), False)
    assert majority([(0, 1), (0, 2)], multi_label=True) == ((0, 2), True)
