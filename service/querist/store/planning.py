"""What an upload changes, as the items that lua/add.lua takes and the counts of its reply."""

import hashlib
import secrets
from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import orjson

from querist.engine.definition import Definition
from querist.errors import Conflict, Invalid
from querist.schemas.uploads import Added
from querist.sessions.census import content_of
from querist.sessions.duplicates import is_raised, lines_of, record_named
from querist.sessions.joining import join
from querist.sessions.references import Reference, holds_references
from querist.sessions.refreshing import refresh
from querist.sessions.uploads import Checked, Entry
from querist.sessions.votes import HUMAN, Classes, UploadKind, Votes
from querist.store.finding import Found, Match
from querist.store.records import Stored, own_events, read_votes, script_answer


class Raced(Exception):
    """Another request has changed a document since it was found."""


class Grouping(NamedTuple):
    """An upload's new references as papers. A paper goes by its row, or by its entry's id if it is new."""

    duplicate_of: dict[str, int | str]  # by entry
    doubts: list[tuple[int | str, int | str]]

    @property
    def papers(self) -> set[int | str]:
        """Those that get a duplicate or a doubt."""
        return {*self.duplicate_of.values(), *(paper for pair in self.doubts for paper in pair)}


def _lists_references(upload: Checked) -> bool:
    return bool(upload.layout and holds_references(upload.layout))


def group(upload: Checked, found: Found) -> Grouping:
    if not _lists_references(upload):
        return Grouping({}, [])
    new = [each for each in upload.entries if each.role != "test" and _rows_left(each, found)]
    if not new:
        return Grouping({}, [])
    firsts: dict[int, int] = {}
    known = [firsts.setdefault(row, index) for index, (row, _) in enumerate(found.references)]
    names: list[int | str] = [*(row for row, _ in found.references), *(entry.id for entry in new)]
    references = [each for _, each in found.references] + [Reference.of(orjson.loads(e.stored)) for e in new]
    heads, doubts = join(references, known)
    joined = {entry.id: names[heads[at]] for at, entry in enumerate(new, len(known)) if heads[at] != at}
    return Grouping(joined, [(names[one], names[other]) for one, other in doubts])


def _has_abstract(record: Stored) -> bool:
    return bool(Reference.of(record).abstract)


def _rows_left(entry: Entry, found: Found) -> int:
    """How many of the entry's rows no stored record stands for."""
    matches = found.matches.get(entry.id, ())
    if matches and (entry.own_id or matches[0].positions is None):
        return 0
    return entry.rows - sum(len(match.positions or ()) for match in matches)


def sha1(stored: bytes) -> str:
    """By which a script sees that a document is still as it was read."""
    return hashlib.sha1(stored, usedforsecurity=False).hexdigest()


class Plan:
    def __init__(
        self,
        definition: Definition,
        upload: Checked,
        found: Found,
        kind: UploadKind,
        source: str,
        pool_rows: int,
    ) -> None:
        self.items: list[Sequence[Any]] = []
        self.reply = Added(empty=upload.empty, notes=list(upload.notes))
        self.pool_documents = 0  # that it adds
        self.fuller: dict[
            int, str
        ] = {}  # by row, a new duplicate that has the abstract which its paper lacks
        self._definition, self._upload, self._kind, self._source = definition, upload, kind, source
        self._found, self._pool_rows = found, pool_rows
        self._stored_votes: dict[int, bytes] = {}
        self._counts: Counter[str] = Counter()
        self._papers: dict[
            int | str, Stored
        ] = {}  # the documents that are read or built, named as in Grouping
        self._votes: dict[int | str, Votes] = {}  # likewise, with this upload's labels so far
        self._label_items: list[Sequence[Any]] = []
        self._classes_of = cache(lambda names: definition.decode(definition.encode(list(names))))
        self._keys_of = cache(lambda classes: definition.encode(definition.name(classes)))

    def make(self, grouping: Grouping, stored_votes: dict[int, bytes]) -> None:
        found, self._stored_votes = self._found, stored_votes
        special = {*grouping.duplicate_of, *grouping.papers, *found.ids, *found.filled}
        repeats = "duplicates" if _lists_references(self._upload) else "unchanged"
        new, duplicates = list[Entry](), list[Entry]()
        for entry in self._upload.entries:
            for match in found.matches.get(entry.id, ()):
                self._update(entry, match)
            if not (rows := _rows_left(entry, found)):
                self._counts["unchanged"] += max(entry.rows - len(found.matches[entry.id]), 0)
                continue
            if entry.checksum is None:
                raise Invalid(f"{self._at(entry)} has no text, and the session has no document {entry.id!r}.")
            if entry.rows > 1 or entry.id in special:  # any other is stored as it came
                self._papers[entry.id] = self._new_record(entry)
            (duplicates if entry.id in grouping.duplicate_of else new).append(entry)
            self._counts[repeats] += rows - 1
            self._counts["unchanged"] += entry.rows - rows - len(found.matches.get(entry.id, ()))
        answers = {entry.id: self._answers(entry, entry.id) for entry in new if entry.labels}
        for entry in duplicates:
            self._add_duplicate(entry, grouping.duplicate_of[entry.id])
        doubts = sum(self._add_doubt(*pair) for pair in grouping.doubts)
        self._write_documents(new, answers)
        self._write_blanks()
        self._write_reply(len(new), doubts)

    def _at(self, entry: Entry) -> str:
        return self._upload.place.format(entry.row)

    def _paper(self, name: int | str) -> Stored:
        if name not in self._papers:
            if not isinstance(name, int) or name not in self._found.documents:
                raise Raced
            self._papers[name] = orjson.loads(self._found.documents[name])
        return self._papers[name]

    def _update(self, entry: Entry, match: Match) -> None:
        if not (record := record_named(self._paper(match.row), match.id)):
            raise Raced
        sent, layout = orjson.loads(entry.stored), self._upload.layout
        if not entry.fits(match.row) or (
            entry.checksum is not None and content_of(sent) != content_of(record)
        ):
            raise Conflict(
                f"{self._at(entry)}: the id {entry.id!r} is taken by a document with other content. "
                "Use a new id, or delete that document."
                + (" If each file numbers its own rows, use no id column." if layout else "")
            )
        only_a_label = match.positions is None and match.id != entry.id
        updated = not only_a_label and refresh(record, sent, layout, match.positions, self._kind != "weak")
        if answers := self._answers(entry, match.row):
            self._label_items.append([match.id, str(match.row), "", self._given(match.row), *answers])
        self._counts.update(labelled=bool(answers), updated=updated, unchanged=not (answers or updated))

    def _new_record(self, entry: Entry) -> Stored:
        """With the rows that no stored record stands for, and an id that none has."""
        record: Stored = orjson.loads(entry.stored)
        for match in self._found.matches.get(entry.id, ()):
            for position in (match.positions or {}).values():
                del record["placement"]["rows"][position]
        if entry.id in self._found.ids:
            record["id"] = secrets.token_hex(12)
        if key := self._found.filled.get(entry.id):  # it takes the place that the row had without text
            blank, placement = self._found.blanks[key], record["placement"]
            if len(placement["rows"]) == 1:
                placement["rows"] = dict(
                    zip(blank["placement"]["rows"], placement["rows"].values(), strict=True)
                )
                placement["file"], record["arrived"] = blank["placement"]["file"], blank["arrived"]
            self.items.append([key, "blank", ""])
        return record

    def _add_duplicate(self, entry: Entry, name: int | str) -> None:
        record, paper = {"arrived": self._pool_rows} | self._papers.pop(entry.id), self._paper(name)
        paper.setdefault("duplicates", []).append(record)
        self._label_items.append([record["id"], "duplicate", paper["id"], 0, *self._answers(entry, name)])
        self._counts["duplicates"] += 1
        if isinstance(name, int) and not _has_abstract(paper) and _has_abstract(record):
            self.fuller.setdefault(name, str(record["id"]))

    def _add_doubt(self, later: int | str, earlier: int | str) -> bool:
        """Returns whether it is new: not waiting for people already, nor answered by them."""
        one, other = self._paper(later), self._paper(earlier)
        if is_raised(one, other) or is_raised(other, one):
            return False
        one.setdefault("maybe", []).append(other["id"])
        return True

    def _answers(self, entry: Entry, paper: int | str) -> list[Any]:
        """The entry's labels that its source has not yet given the paper, as scripts take them."""
        labels: list[Classes] = list(map(self._classes_of, entry.labels))
        if not labels or (self._kind == "weak" and paper in self._votes):  # a source has one say
            return []
        if self._kind == "weak":
            labels = [Counter(reversed(labels)).most_common(1)[0][0]]
        if isinstance(paper, int) or paper in self._papers:
            labels = self._news(entry, paper, labels)
        return [script_answer(self._kind, self._keys_of(label), entry.confidence) for label in labels]

    def _news(self, entry: Entry, paper: int | str, labels: list[Classes]) -> list[Classes]:
        if paper not in self._votes:
            stored = self._stored_votes.get(paper) if isinstance(paper, int) else None
            self._votes[paper] = read_votes(stored, self._definition)
        votes = self._votes[paper]
        if isinstance(paper, int) and self._upload.layout and self._upload.layout.exported:
            labels = [label for label in labels if not self._is_own(label, votes)]
        labels = votes.news_in(self._kind, self._source, labels, entry.confidence)
        if self._kind != "weak" and any(map(votes.is_contradicted_by, labels)):
            if not self._upload.layout:
                raise Conflict(
                    f"{self._at(entry)}: document {self._paper(paper)['id']!r} already has another label. "
                    "Correct it through the labels, or ignore these."
                )
            self._counts["disputed"] += 1
        for label in labels:
            votes.apply(self._kind, self._source, label, entry.confidence)
        return labels

    def _is_own(self, label: Classes, votes: Votes) -> bool:
        """Whether an exported label came from these answers. Stored again, it would seem to confirm them."""
        verdict = votes.verdict(multi_label := self._definition.settings.multi_label)
        if verdict and verdict.origin in HUMAN:
            return label == verdict.classes or label in votes.human.values()
        verdict = verdict or votes.weak_majority(multi_label)
        return self._kind != "verified" and verdict is not None and label == verdict.classes

    def _given(self, row: int) -> int:
        """How many labels this source had given the document when its news were worked out."""
        events = own_events(self._stored_votes.get(row))
        return sum((event.kind, event.annotator) == (self._kind, self._source) for event in events)

    def _write_documents(self, new: list[Entry], answers: dict[str, list[Any]]) -> None:
        lines = []
        for entry in new:
            paper = self._papers.get(entry.id)
            id, stored = (paper["id"], orjson.dumps(paper)) if paper else (entry.id, entry.stored)
            self.items.append([id, entry.role or "pool", stored.decode(), 0, *answers.get(entry.id, ())])
            self.pool_documents += entry.role != "test"
            lines += [[id, "lines", lines_of(paper)]] if paper and lines_of(paper) > 1 else []
        for row, paper in self._papers.items():
            if isinstance(row, int) and paper != orjson.loads(before := self._found.documents[row]):
                self.items.append([paper["id"], str(row), orjson.dumps(paper).decode(), sha1(before)])
                lines += [[paper["id"], "lines", lines_of(paper)]] if "duplicates" in paper else []
        self.items += self._label_items + lines

    def _write_blanks(self) -> None:
        for key, sent in self._upload.blanks.items():
            if key not in self._found.same_blanks:
                self.items.append([key, "blank", orjson.dumps(sent | {"arrived": self._pool_rows}).decode()])
            elif stored_key := self._found.same_blanks[key]:
                blank = self._found.blanks[stored_key]
                before = orjson.dumps(blank)
                refresh(blank, sent, self._upload.layout, None, self._kind != "weak")
                if (after := orjson.dumps(blank)) != before:
                    self.items.append([stored_key, "blank", after.decode()])

    def _write_reply(self, added: int, doubts: int) -> None:
        reply, counts = self.reply, self._counts
        reply.added, reply.duplicates, reply.doubtful_pairs = added, counts["duplicates"], doubts
        reply.labelled, reply.updated, reply.unchanged = (
            counts["labelled"],
            counts["updated"],
            counts["unchanged"],
        )
        if disputed := counts["disputed"]:
            reply.notes.append(
                f"The file contradicts earlier labels ({disputed:,} in all). Review lists the disagreements, "
                "and a label that a person gave is not overruled by an unverified one."
            )
