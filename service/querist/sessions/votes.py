"""The labels that stand on one document, and the one rule that says which of them counts.

A final decision outranks all votes. Next comes the majority of people, among whom a verified import has
the oldest vote. An unverified import counts only until a person has voted. A weak label never counts.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Classes = tuple[int, ...]  # positions in the session's class list
IMPORT = "import"  # the annotator of labels that come with their documents
WEAK_IMPORT = "weak"  # the source of weak labels that come with their documents, unless it is named

Origin = Literal["final", "person", "verified", "import", "weak"]  # of a label, highest rank first
HUMAN: tuple[Origin, ...] = "final", "person", "verified"

# Of an event in the label log. A "label" is a person's vote, or an unverified import if `is_import`.
EventKind = Literal[
    "label", "verified", "weak", "final", "skip", "retract", "retract-weak", "retract-final", "delete"
]
Action = Literal["label", "skip", "retract", "delete"]
LABEL_KINDS: tuple[EventKind, ...] = "label", "verified", "weak", "final"  # the events that carry classes


def is_import(annotator: str) -> bool:
    """A file that labels one text several times has the votes "import", "import (2)", and so on."""
    return annotator.startswith(IMPORT) and bool(re.fullmatch(r"import( \([0-9]+\))?", annotator))


def origin_of(kind: EventKind, annotator: str) -> Origin:
    """Which sort of label an event gives or takes back."""
    if kind in ("weak", "retract-weak"):
        return "weak"
    if kind in ("final", "retract-final"):
        return "final"
    if kind == "verified":
        return "verified"
    return "import" if is_import(annotator) else "person"


def action_of(kind: EventKind) -> Action:
    """What an event does, whatever its origin."""
    if kind == "skip" or kind == "delete":
        return kind
    return "label" if kind in LABEL_KINDS else "retract"


def majority(votes: Sequence[Classes], multi_label: bool) -> tuple[Classes, bool]:
    """The label that most votes give, oldest vote first, and whether the newest had to break a tie."""
    if len(votes) == 1:
        return votes[0], False
    if multi_label:
        lead = {c: 2 * n - len(votes) for c, n in Counter(c for vote in votes for c in vote).items()}
        kept = (c for c in sorted(lead) if lead[c] > 0 or (lead[c] == 0 and c in votes[-1]))
        return tuple(kept), 0 in lead.values()
    (winner, most), *others = Counter(reversed(votes)).most_common(2)
    return winner, bool(others) and others[0][1] == most


class Verdict(NamedTuple):
    """A document's label."""

    classes: Classes
    origin: Origin
    tied: bool = False


class Decision(NamedTuple):
    annotator: str
    classes: Classes


@dataclass(slots=True)
class Votes:
    """One document's standing answers."""

    people: dict[str, Classes] = field(default_factory=dict)  # oldest first
    imports: dict[str, Classes] = field(default_factory=dict)  # likewise
    verified: bool = False  # whether the imports are people's
    weak: dict[str, Classes] = field(default_factory=dict)  # by source
    final: Decision | None = None
    skips: frozenset[str] = frozenset()  # people who passed it over, and have no vote on it

    def apply(self, kind: EventKind, annotator: str, classes: Classes = ()) -> None:
        """Take in one event about this document, other than its deletion."""
        if kind == "weak":
            self.weak[annotator] = classes
        elif kind == "retract-weak":
            self.weak.pop(annotator, None)
        elif kind in ("final", "retract-final"):
            self.final = Decision(annotator, classes) if kind == "final" else None
        elif kind == "skip":
            if annotator not in self.people:  # a skip takes no label back
                self.skips |= {annotator}
        elif is_import(annotator):
            self.imports.pop(annotator, None)
            if kind != "retract":
                self.imports[annotator], self.verified = classes, kind == "verified"
            self.verified &= bool(self.imports)
        else:
            self.people.pop(annotator, None)
            if annotator in self.skips:
                self.skips -= {annotator}
            if kind == "label":
                self.people[annotator] = classes

    @property
    def names(self) -> set[str]:
        """Everyone with a standing answer."""
        decided = [self.final.annotator] if self.final else []
        return {*self.people, *self.imports, *self.weak, *self.skips, *decided}

    def own(self, annotator: str | None) -> "Votes":
        """What an annotator may see of these: their own vote. More would bias audits and agreement."""
        return Votes({name: vote for name, vote in self.people.items() if name == annotator})

    @property
    def counted(self) -> dict[str, Classes]:
        """The votes that the majority is taken of, by annotator, oldest first."""
        if not self.people:
            return dict(self.imports)
        if self.verified:  # one vote together, so that they cannot outvote a person
            return {IMPORT: Counter(reversed(self.imports.values())).most_common(1)[0][0], **self.people}
        return dict(self.people)

    def verdict(self, multi_label: bool) -> Verdict | None:
        if self.final:
            return Verdict(self.final.classes, "final")
        if not (counted := self.counted):
            return None
        classes, tied = majority(list(counted.values()), multi_label)
        return Verdict(classes, "person" if self.people else "verified" if self.verified else "import", tied)

    def weak_majority(self, multi_label: bool) -> Verdict | None:
        """What most sources say, for exports. Of tied sources, the last by name decides."""
        if not self.weak:
            return None
        classes, tied = majority([self.weak[source] for source in sorted(self.weak)], multi_label)
        return Verdict(classes, "weak", tied)
