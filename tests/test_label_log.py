import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plain_rules import Document, commonest
from querist.sessions.label_log import Event, LabelLog
from querist.sessions.timeline import Flag, Timeline
from querist.sessions.votes import Votes, majority

ANSWERS = [
    *((name, kind) for name in "abc" for kind in ("label", "label", "skip", "retract")),
    *(("import", kind) for kind in ("import", "verified", "retract-import")),
    *((name, kind) for name in "ab" for kind in ("weak", "retract-weak", "final", "retract-final")),
    ("", "delete"),
]
events = st.lists(st.tuples(st.integers(-1, 2), st.sampled_from(ANSWERS), st.integers(0, 2)), max_size=30)


def plain_replay(log):
    """By pool row: all labels, people's, unverified imports, and the weak labels of `a`."""
    documents = {row: Document() for row in range(-1, 3)}
    for row, (name, kind), label in log:
        if kind == "delete":
            documents[row] = Document()
        else:
            documents[row].answer(kind, name, label)
    labels, human, imported, weak = {}, {}, {}, {}
    for row in range(3):
        document = documents[row]
        label, origin = document.label()
        if origin:
            labels[row] = label
        if origin not in (None, "import"):
            human[row] = label
        if document.imports:
            imported[row] = commonest(document.imports)
        if "a" in document.weak:
            weak[row] = document.weak["a"]
    return labels, human, imported, weak


@settings(derandomize=True, deadline=None)
@given(events)
def test_any_past_state_equals_a_plain_replay(log):
    label_log = LabelLog(3, multi_label=False)
    label_log.extend(Event(n, row, *answer, (label,)) for n, (row, answer, label) in enumerate(log))
    timelines = label_log.labels, label_log.human, label_log.imported, label_log.weak.get("a", Timeline(3))
    for seq in range(len(log) + 1):
        expected = plain_replay(log[:seq])
        for timeline, labels in zip(timelines, expected, strict=True):
            rows, targets = timeline.at(seq)
            assert dict(zip(rows, np.argmax(targets, axis=1), strict=True)) == labels
        standing = label_log.standings.at(seq, 3)
        assert set(np.flatnonzero(standing.has(Flag.LABELLED))) == set(expected[0])
        assert set(np.flatnonzero(standing.has(Flag.HUMAN))) == set(expected[1])
        if seq:
            changed = expected != plain_replay(log[: seq - 1])
            by_other_source = log[seq - 1][1][0] != "a" and log[seq - 1][1][1] in (
                "weak",
                "retract-weak",
                "delete",
            )
            assert (seq in label_log.steps) == changed or (by_other_source and not changed)
    assert np.array_equal(label_log.standings.now(3), label_log.standings.at(len(log), 3))


@pytest.mark.parametrize("kind", ["import", "verified"])
def test_no_number_of_later_imports_outvotes_a_person(kind):
    votes = Votes()
    votes.apply("label", "ann", (0,))
    for _ in range(3):
        votes.apply(kind, "import", (1,))
    assert votes.verdict(False) == ((0,), "person", kind == "verified", kind == "verified")


@pytest.mark.parametrize(("name", "kind"), [("rule", "weak"), ("import", "import")])
def test_a_sources_confidence_lines_up_with_its_labels_at_every_point(name, kind):
    log = LabelLog(3, multi_label=False)
    said = [(7, 0, 0.25), (2, 1, None), (7, 0, 0.5), (7, 0, None), (7, 2, None), (7, 2, None), (7, 2, None)]
    log.extend(Event(n, row, name, kind, (label,), "", sure) for n, (row, label, sure) in enumerate(said))
    timeline = log.weak.get(name, log.imported)
    assert timeline.at(3)[0].tolist() == [7, 2]
    for seq, expected in {1: [0.25], 2: [0.25, np.nan], 4: [0.5, np.nan], 7: [np.nan, np.nan]}.items():
        np.testing.assert_array_equal(timeline.confidence_at(seq), expected)


def test_multi_label_votes_are_counted_class_by_class():
    assert majority([(0, 1), (0, 2), (1, 0)], multi_label=True) == ((0, 1), False)
    assert majority([(0, 1), (0, 2)], multi_label=True) == ((0, 2), True)
