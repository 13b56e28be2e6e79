"""The answers that stand on one document, and the rules that say which label they give it.

Every answer has a source, and a source is of one kind: a person, the verified import, the unverified
import, or a rule or model that gives weak labels. `Votes.apply` says what an event does to the answers,
and `Votes.verdict` what they add up to:

1. A final decision outranks all votes.
2. Next comes the majority of people, among whom the verified import has one vote, the oldest.
3. The unverified import counts only while there is neither. A weak label never counts.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Classes = tuple[int, ...]  # positions in the session's class list
IMPORT = "import"  # the name of both sources whose labels come with their documents
WEAK_IMPORT = "weak"  # the source of weak labels that come with their documents, unless it is named

Origin = Literal["final", "person", "verified", "import", "weak"]  # of a label, highest rank first
HUMAN: tuple[Origin, ...] = "final", "person", "verified"

UploadKind = Literal["verified", "import", "weak"]  # the events of an upload
Retraction = Literal["retract", "retract-import", "retract-weak", "retract-final"]
EventKind = (
    Literal["label", "skip", "final", "delete"] | UploadKind | Retraction
)  # "label" is a person's vote
Action = Literal["label", "skip", "retract", "delete"]
LABEL_KINDS: tuple[EventKind, ...] = "label", "final", "verified", "import", "weak"  # they carry classes
ORIGINS: dict[EventKind, Origin] = {  # of the label that an event gives or takes back
    "label": "person",
    "skip": "person",
    "retract": "person",
    "final": "final",
    "retract-final": "final",
    "verified": "verified",
    "import": "import",
    "retract-import": "import",
    "weak": "weak",
    "retract-weak": "weak",
}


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
    disputed: bool = False  # the votes differ. No further vote settles that: it takes a final decision


class Decision(NamedTuple):
    annotator: str
    classes: Classes


@dataclass(slots=True)
class Votes:
    """One document's standing answers, oldest first. An import has several labels if its rows disagreed."""

    people: dict[str, Classes] = field(default_factory=dict)
    verified: tuple[Classes, ...] = ()
    imports: tuple[Classes, ...] = ()  # unverified
    weak: dict[str, Classes] = field(default_factory=dict)  # by source
    final: Decision | None = None
    skips: frozenset[str] = frozenset()  # people who passed it over, and have no vote on it
    retracted: frozenset[tuple[UploadKind, str, Classes]] = frozenset()  # what no upload may bring back
    _confidence: dict[tuple[str, Classes], float] = field(default_factory=dict)  # by source and label
    _notes: dict[tuple[Origin, str], str] = field(default_factory=dict)

    def verdict(self, multi_label: bool) -> Verdict | None:
        if self.final:
            return Verdict(self.final.classes, "final")
        origin: Origin
        if self.people:  # the verified import has one vote, so that a file's repeats cannot outvote a person
            oldest = [majority(self.verified, multi_label)[0]] if self.verified else []
            origin, votes = "person", (*oldest, *self.people.values())
        elif self.verified:
            origin, votes = "verified", self.verified
        elif self.imports:
            origin, votes = "import", self.imports
        else:
            return None
        classes, tied = majority(votes, multi_label)
        return Verdict(classes, origin, tied, disputed=len({*votes, *self.verified}) > 1)

    def weak_majority(self, multi_label: bool) -> Verdict | None:
        """What most sources say, for exports. Of tied sources, the last by name decides."""
        if not self.weak:
            return None
        classes, tied = majority([self.weak[source] for source in sorted(self.weak)], multi_label)
        return Verdict(classes, "weak", tied)

    def apply(
        self,
        kind: EventKind,
        name: str,
        classes: Classes = (),
        confidence: float | None = None,
        note: str | None = None,
    ) -> None:
        """Take in one event about this document, other than its deletion.

        A note and a confidence last as long as the answer that they came with.
        """
        origin = ORIGINS[kind]
        before = self._answer(origin, name)
        match kind:
            case "label" | "retract" if (
                kind == "retract" or self.people.get(name) != classes
            ):  # or it is a repeat
                self.people.pop(name, None)
                self.people |= {name: classes} if kind == "label" else {}
                if name in self.skips:
                    self.skips -= {name}
            case "skip" if name not in self.people:  # a skip takes no label back
                self.skips |= {name}
            case "final" | "retract-final":
                if self.final and self.final.annotator != name:
                    self._notes.pop(("final", self.final.annotator), None)
                self.final = Decision(name, classes) if kind == "final" else None
            case "verified":
                self.verified += (classes,)
            case "import" if confidence is None or classes not in self.imports:  # else only that is news
                self.imports += (classes,)
            case "retract-import":  # verified labels may return as neither kind, the others only as verified
                self.retracted |= {("verified", name, each) for each in self.verified}
                self.retracted |= {("import", name, each) for each in self.verified + self.imports}
                self.verified = self.imports = ()
            case "weak":
                self.weak[name] = classes
            case "retract-weak" if name in self.weak:
                self.retracted |= {("weak", name, self.weak.pop(name))}
        if self._answer(origin, name) != before:
            self._notes.pop((origin, name), None)
        if self._confidence and origin in ("weak", "import"):
            self._confidence = {key: value for key, value in self._confidence.items() if self._stands(*key)}
        if note:
            self._notes[origin, name] = note
        if confidence is not None:
            self._confidence[name, classes] = confidence

    def news_in(
        self, kind: UploadKind, name: str, labels: Sequence[Classes], confidence: float | None = None
    ) -> list[Classes]:
        """Those of an upload's labels for this document that its source has not given before."""
        given = Counter(
            {"verified": self.verified, "import": self.imports, "weak": [self.weak.get(name)]}[kind]
        )
        news = []
        for label in labels:
            if given[label]:
                given[label] -= 1
                news += [label] * (confidence not in (None, self.confidence(name, label)))
            elif (kind, name, label) not in self.retracted:
                news.append(label)
        return news

    def is_contradicted_by(self, label: Classes) -> bool:
        """Whether the document has labels, weak ones aside, and this is none of them."""
        labels = {*self.people.values(), *self.verified, *self.imports}
        labels |= {self.final.classes} if self.final else set()
        return bool(labels) and label not in labels

    def confidence(self, source: str, label: Classes) -> float | None:
        """What a weak source or the unverified import said of its own label."""
        return self._confidence.get((source, label))

    @property
    def notes(self) -> dict[str, str]:
        """By annotator. Of someone's notes on a vote and on a decision, the later."""
        return {name: note for (_, name), note in self._notes.items()}

    @property
    def human(self) -> dict[str, Classes]:
        """The votes that people gave, in person or through the verified import, by name."""
        return _numbered(self.verified) | self.people

    @property
    def shown(self) -> dict[str, Classes]:
        """People's votes and an import's, even where it has no say, by name."""
        return _numbered(self.verified or self.imports) | self.people

    def own(self, annotator: str | None) -> "Votes":
        """What an annotator may see of these: their own answer. More would bias audits and agreement."""
        return Votes(
            people={name: vote for name, vote in self.people.items() if name == annotator},
            skips=self.skips & {annotator},
            _notes={key: note for key, note in self._notes.items() if key == ("person", annotator)},
        )

    def _answer(self, origin: Origin, name: str) -> object:
        """What a note by that source would be about."""
        if origin == "person":
            return self.people.get(name), name in self.skips
        return self.final if origin == "final" else self.weak.get(name)

    def _stands(self, source: str, label: Classes) -> bool:
        return label in self.imports if source == IMPORT else self.weak.get(source) == label


def _numbered(labels: Sequence[Classes]) -> dict[str, Classes]:
    """An import's labels as users see them: "import", "import (2)" and so on."""
    return {f"{IMPORT} ({n})" if n > 1 else IMPORT: label for n, label in enumerate(labels, 1)}


def is_reserved(name: str) -> bool:
    """Whether a person or a weak source of this name would be taken for an import."""
    return name == IMPORT or name.startswith(f"{IMPORT} (")
