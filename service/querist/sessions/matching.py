"""Which of a session's documents the rows of a later upload stand for, and what they change in them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import orjson

from querist.sessions.documents import Layout
from querist.sessions.uploads import Checked, Entry, comparable

Stored = dict[str, Any]  # id, text, metadata, vector, and perhaps placement
_HASH = re.compile("[0-9a-f]{24}")  # the id of a document that came without one


def may_match_by_text(entry: Entry, upload: Checked) -> bool:
    """A file's rows may. A document sent as JSON is a new one, unless it has a label and no id."""
    if entry.checksum is None:
        return False
    return upload.layout is not None or (bool(entry.labels) and not entry.own_id)


def match_by_text(
    entries: Iterable[Entry], found: Mapping[int, bytes], upload: Checked, by_id: int, size: int
) -> dict[str, list[int]]:
    """By an entry's id, the rows of the `found` documents that it stands for.

    Equal texts are common in real data ("Thanks!"), so a row with other metadata or a new id is the same
    document only in a fresh export: a file of which half is known, or that covers half of the session.
    `by_id` entries were found by their id, and the session has `size` documents.
    """
    candidates: dict[int, Stored] = {row: orjson.loads(each) for row, each in found.items()}
    stored, sent = defaultdict(list), defaultdict(list)
    for row, document in sorted(candidates.items(), key=lambda each: abs(each[0])):
        stored[_content(document)].append(row)
    for entry in entries:
        document = orjson.loads(entry.stored)
        if (content := _content(document)) in stored:
            sent[content].append((entry, document["metadata"]))
    known = by_id + sum(min(len(sent[content]), len(stored[content])) for content in sent)
    fresh_export = upload.layout is not None and 2 * known >= min(len(upload.entries), size)

    def fits(entry: Entry, row: int) -> bool:
        return _same_role(entry, row) and (not entry.own_id or bool(_HASH.fullmatch(candidates[row]["id"])))

    matches = {}
    for content, twins in sent.items():
        free = dict.fromkeys(stored[content])
        by_metadata = defaultdict(list)
        for row in reversed(free):
            by_metadata[_canonical(candidates[row]["metadata"])].append(row)

        changed = []
        for entry, metadata in twins:
            equal = by_metadata[_canonical(metadata)]
            if len(twins) == 1 and not entry.own_id and not metadata:  # a label for every such text
                matches[entry.id] = [row for row in free if fits(entry, row)]
            elif equal and fits(entry, equal[-1]) and (fresh_export or not entry.own_id):
                del free[equal[-1]]
                matches[entry.id] = [equal.pop()]
            elif fresh_export:
                changed.append(entry)
        left = iter(free)
        for entry in changed:
            if (match := next((row for row in left if fits(entry, row)), None)) is not None:
                matches[entry.id] = [match]
    return {id: rows for id, rows in matches.items() if rows}


def is_same(entry: Entry, sent: Stored, row: int, stored: Stored) -> bool:
    """Whether an entry is the stored document of its id, metadata aside."""
    return _same_role(entry, row) and (entry.checksum is None or _content(sent) == _content(stored))


def refreshed(stored: Stored, sent: Stored, layout: Layout | None) -> Stored:
    """With the metadata that was sent. A cell that a file leaves blank is removed; other fields stay."""
    blank = set(layout.columns) - {*layout.text, layout.id, *layout.labels} if layout else set()
    metadata = {name: value for name, value in stored["metadata"].items() if name not in blank}
    document = stored | {"metadata": metadata | sent["metadata"]}
    old, new = stored.get("placement"), sent.get("placement")
    if old and new and old["layout"] == new["layout"]:  # it keeps its place, with the new cells
        document["placement"] = old | {
            "rows": old["rows"] | dict(zip(old["rows"], new["rows"].values(), strict=False))
        }
    return document


def _same_role(entry: Entry, row: int) -> bool:
    return entry.role is None or (entry.role == "test") == (row < 0)


def _content(document: Stored) -> tuple[str, bytes]:
    return comparable(document["text"]), orjson.dumps(document["vector"])


def _canonical(metadata: dict[str, Any]) -> bytes:
    return orjson.dumps(metadata, option=orjson.OPT_SORT_KEYS)
