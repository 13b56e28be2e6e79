"""The rules of docs/labels.md for one document, stated apart from the service's code.

A label is a class's name or, in a multi-label session, a frozenset of names.
"""

RETIRED = "a class that was split or removed"


def commonest(labels):
    """Of equals, the last."""
    most = max(map(labels.count, labels))
    return [label for label in labels if labels.count(label) == most][-1]


def heaviest(votes, weights, classes=()):
    """`votes` are by name, oldest first. The newest counts 15% more. Among three labels, near ones count."""
    people, close = weights["people"], weights["closeness"]
    if isinstance(next(iter(votes.values())), frozenset):
        named = frozenset().union(*votes.values())
        return frozenset(
            c for c in named if heaviest({name: c in each for name, each in votes.items()}, weights)
        )
    totals = dict.fromkeys(reversed(votes.values()), 0)
    for name, label in votes.items():
        totals[label] += people.get(name, people[""]) * (1.15 if name == [*votes][-1] else 1)
        for other in set(totals) - {label} if len(totals) > 2 else ():
            pair = " ".join(map(str, sorted(map(classes.index, (label, other)))))
            totals[other] += close.get(pair, close[""])
    return max(totals, key=totals.get)


def majority(labels):
    """Class by class, if labels are sets. The last label breaks a tie."""
    if not isinstance(labels[0], frozenset):
        return commonest(labels)
    return frozenset(
        name for name in frozenset().union(*labels) if commonest([name in each for each in labels])
    )


def replaced(label, old, new):
    """What a label becomes when its class `old` becomes `new`, is split (RETIRED) or is removed (None)."""
    if not isinstance(label, frozenset) or old not in label:
        return (new or RETIRED) if label == old else label
    return RETIRED if new == RETIRED else label - {old} | {new} - {None} or RETIRED


def as_json(label):
    return sorted(label) if isinstance(label, frozenset) else label


def from_json(label):
    return frozenset(label) if isinstance(label, list) else label


class Document:
    def __init__(self):
        self.people, self.weak, self.skips, self.none = {}, {}, set(), set()
        self.verified, self.imports = [], []
        self.final = None  # (annotator, label)
        self.barred = []  # (kind, source, label) that no upload brings back
        self.history = []

    def answer(self, kind, name, label=None):
        self.history.append((kind, name, label))
        if kind == "reopen":
            self.skips, self.none = set(), set()
        if label == RETIRED and kind in ("label", "final", "weak", "verified", "import"):
            # It replaced its source's earlier answer, and says nothing.
            if kind == "weak":
                self.weak.pop(name, None)
            kind = {"label": "retract", "final": "retract-final"}.get(kind)
        if kind == "label" and self.people.get(name) == label:
            return
        if kind in ("label", "retract", "none"):
            self.people.pop(name, None)
            self.skips.discard(name)
            self.none.discard(name)
        if kind == "label":
            self.people[name] = label
        elif kind in ("skip", "none") and name not in self.people:
            self.skips.add(name)
            (self.none.add if kind == "none" else self.none.discard)(name)
        elif kind in ("final", "retract-final"):
            self.final = (name, label) if kind == "final" else None
        elif kind == "weak":
            self.weak[name] = label
        elif kind == "retract-weak" and name in self.weak:
            self.barred.append(("weak", name, self.weak.pop(name)))
        elif kind in ("verified", "import"):
            (self.verified if kind == "verified" else self.imports).append(label)
        elif kind == "retract-import":
            self.barred += [("verified", name, each) for each in self.verified]
            self.barred += [("import", name, each) for each in self.verified + self.imports]
            self.verified, self.imports = [], []

    def upload(self, kind, source, labels):
        """The rows of one file for this document. Returns whether they brought anything new."""
        labels = [commonest(labels)] if kind == "weak" or len(set(labels)) == 1 else labels
        known = [*{"verified": self.verified, "import": self.imports, "weak": [self.weak.get(source)]}[kind]]
        changed = False
        for label in labels:
            if label in known:
                known.remove(label)
            elif (kind, source, label) not in self.barred:
                self.answer(kind, source, label)
                changed = True
        return changed

    def discard(self, name):
        for kind in ["retract-import"] if name == "import" else ["retract", "retract-weak"]:
            self.answer(kind, name)
        if self.final and self.final[0] == name:
            self.answer("retract-final", name)

    def replace(self, old, new):
        """A class is renamed, or merged into another: as if it had always been that one."""
        history = self.history
        self.__init__()
        for kind, name, label in history:
            self.answer(kind, name, replaced(label, old, new))

    def change_classes(self, retired=None, added=False):
        """A document is open to all again if it loses a label, or had no fitting class and gets another."""
        labels = [*self.people.values(), *self.verified, *self.imports, *(self.final or ())[1:]]
        new = RETIRED if added else None  # a split adds classes
        lost = retired and RETIRED in [replaced(label, retired, new) for label in labels]
        reopened = lost or (added and self.none)
        if retired:
            self.replace(retired, new)
        if reopened:
            self.answer("reopen", "")

    def label(self, weights=None, classes=()):
        """The label and its origin, given the weights of people's votes if they have any."""
        if self.final:
            return self.final[1], "final"
        if self.people:
            votes = ({"import": majority(self.verified)} if self.verified else {}) | self.people
            return heaviest(votes, weights, classes) if weights else majority([*votes.values()]), "person"
        if self.verified:
            return majority(self.verified), "verified"
        return (majority(self.imports), "import") if self.imports and not self.none else (None, None)

    def is_disagreement(self):
        labels = {*self.verified, *self.people.values()}
        return not self.final and (bool(labels) if self.none else len(labels or {*self.imports}) > 1)

    def may_be_checked_by(self, name):
        """Whether they may be asked for a second opinion."""
        return bool(self.people) and name not in (*self.people, *self.skips, *(self.final or ())[:1])

    def is_asked_of(self, name, overlap):
        """Audits aside."""
        if self.final or self.verified or name in self.people or name in self.skips:
            return False
        return len(self.people) < overlap if self.people else not self.label()[1]
