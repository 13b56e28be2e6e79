"""Which column holds what."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from querist.errors import Invalid
from querist.formats.chats import chat_text
from querist.formats.options import NO_COLUMN, ReadOptions, as_list
from querist.formats.records import Records, listed
from querist.sessions.documents import Layout
from querist.sessions.references import holds_references
from querist.sessions.settings import fold

Groups = tuple[tuple[str, ...], ...]

# A name in an earlier group wins over those in later ones. If two columns have names of the same group,
# the user must choose.
USUAL_NAMES: dict[str, Groups] = {
    "text": (
        ("text", "texts"),
        (
            *("content", "body", "message", "comment", "review", "sentence", "tweet", "document", "feedback"),
            *("utterance", "fulltext", "reviewtext", "commenttext", "texte", "texto"),
        ),
        ("abstract", "description", "question", "comments"),
        ("abstractnote", "reviewbody", "selftext", "ticketdescription", "beschreibung"),
    ),
    "title": (
        (
            "title",
            "articletitle",
            "documenttitle",
            "primarytitle",
            "itemtitle",
            "reviewtitle",
            "titel",
            "titre",
        ),
        ("subject", "ticketsubject", "shortdescription", "headline", "reviewheadline", "betreff"),
        ("summary",),
    ),
    "id": (("id",), ("docid", "documentid", "textid", "uid", "uuid", "identifier")),
    "label": (
        ("label", "labels"),
        ("class", "classes", "category", "categories", "sentiment", "intent", "target"),
    ),
    "role": (("split",), ("role",)),
    "metadata": (("metadata",),),
    "vector": (("vector",), ("embedding",)),
}
# Beside a title, a ticket's description or a paper's abstract beats the comments on it.
_UNDER_A_TITLE: Groups = (
    USUAL_NAMES["text"][0],
    ("abstract", "abstractnote"),
    ("body",),
    ("description", "ticketdescription", "beschreibung"),
    *USUAL_NAMES["text"][1:],
    ("summary",),
)
UNNAMED = "unnamed column "  # followed by its number
# The columns that Querist adds to a table that it writes.
OUTCOME = LABEL, SOURCE, PROBABILITY = "querist_label", "querist_source", "querist_probability"
SCREENING, ANNOTATORS, ACCEPTED = "querist_screening", "querist_annotators", "querist_accepted"
NOTES, DUPLICATE_OF = "querist_notes", "querist_duplicate_of"
ADDED = *OUTCOME, SCREENING, ANNOTATORS, ACCEPTED, NOTES, DUPLICATE_OF
YES, NO = {"1", "1.0", "true", "yes", "y", "x"}, {"0", "0.0", "false", "no", "n"}
_SAMPLE = 200  # rows that show what a column holds


@dataclass(frozen=True)
class Columns:
    text: list[str]
    id: str | None
    labels: list[str]
    role: str | None
    metadata: str | None
    vector: str | None
    confidence: str | None

    @property
    def used(self) -> set[str | None]:
        return {*self.text, self.id, *self.labels, self.role, self.metadata, self.vector, self.confidence}


def plain(name: str) -> str:
    """`Doc ID`, `doc_id` and `docid` are one name."""
    return re.sub(r"[\s_\-\ufeff]", "", name).casefold()


def column_number(name: str) -> int | None:
    """2 for `2` and for `column 2`, which is what a table without a header calls it."""
    found = re.fullmatch(r"(?:column)?([0-9]{1,5})", plain(name))
    return int(found[1]) if found else None


def wanted_names(options: ReadOptions) -> dict[str, Groups]:
    """The names that may stand in a header, by kind: those that the user gave, or remembered and usual."""
    wanted = dict(USUAL_NAMES)
    for layout in options.layouts:
        for kind, names in _used(layout).items():
            wanted[kind] += (tuple(map(plain, names)),)
    given = {kind: (tuple(map(plain, names)),) for kind, names in _given(options).items()}
    return wanted | given | ({"title": ()} if "text" in given else {})


def find_columns(records: Records, options: ReadOptions) -> Columns:
    """Prefers the columns that the user named, then those of an earlier file, then usual names."""
    names = records.columns
    found = {
        kind: [] if wanted == [NO_COLUMN] else [_named(kind, each, names) for each in wanted]
        for kind, wanted in _given(options).items()
    }
    if records.label:
        found.setdefault("label", [records.label])
    if records.id:
        found.setdefault("id", [records.id])
    remembered = _remembered(names, options.layouts, found)
    of_this_kind = any(set(records.text) <= set(each.columns) for each in options.layouts)
    if records.gathered or (records.text and not of_this_kind):
        remembered["text"] = records.text  # no earlier file of this kind has shown another choice
    found = remembered | found
    if records.text:
        found.setdefault("text", records.text)

    def free() -> list[str]:
        taken = {name for each in found.values() for name in each}
        return [name for name in names if name not in taken]

    if not options.vectors:
        found["vector"] = []
    if "text" not in found:
        found["text"] = (
            _usual_text(records, free(), options) if records.header else _only_prose(records, free())
        )
    for kind in ("id", "label", "role", "metadata", "vector"):
        if kind not in found:
            doubt_matters = not (kind == "label" and options.ignore_labels)
            matches = _best(free(), USUAL_NAMES[kind])
            found[kind] = _one(kind, matches) if doubt_matters else matches[:1]
    if not found["label"] and "label" not in _given(options):
        found["label"] = _class_columns(records, free(), options)
    if not (found["text"] or options.vectors or (options.text_optional and found["id"] and found["label"])):
        raise Invalid(
            f"there is no text column among {listed(names)}. Choose one, or say that the first row is no "
            "header. Name it with `text_column` (`--text-column`), or give `header=false` (`--no-header`)."
        )
    id, role, metadata, vector = (next(iter(found[k]), None) for k in ("id", "role", "metadata", "vector"))
    confidence = next(iter(found.get("confidence", ())), None)
    return Columns(found["text"], id, found["label"], role, metadata, vector, confidence)


def unused_text(names: Sequence[str], options: ReadOptions) -> list[str]:
    """New metadata columns that have a usual name for text, unless the user has chosen the text."""
    usual = {name for kind in ("text", "title") for group in USUAL_NAMES[kind] for name in group}
    seen = {plain(name) for layout in options.layouts for name in layout.columns}
    return [] if options.text_column else [name for name in names if plain(name) in usual - seen]


def mark(value: Any) -> str:
    """A cell of a class's column, to compare with YES and NO."""
    return "" if value is None else str(value).strip().lower()


def holds_marks(records: Records, name: str) -> bool:
    """Whether the column's filled cells say only yes or no."""
    return set(islice(filter(None, map(mark, records.values(name))), _SAMPLE)) <= YES | NO


def _given(options: ReadOptions) -> dict[str, list[str]]:
    given = {"text": options.text_column, "id": options.id_column, "label": options.label_column}
    given["confidence"] = options.confidence_column
    return {kind: as_list(names) for kind, names in given.items() if as_list(names)}


def _used(layout: Layout) -> dict[str, list[str]]:
    return {"text": layout.text, "id": as_list(layout.id), "label": layout.labels}


def _named(kind: str, wanted: str, names: Sequence[str]) -> str:
    matches = [wanted] if wanted in names else [name for name in names if plain(name) == plain(wanted)]
    if not matches and (number := column_number(wanted)):
        matches = list(names[number - 1 : number])
    if len(matches) != 1:
        raise Invalid(f"the {kind} column {wanted!r} is not one of {listed(names)}; check its spelling")
    return matches[0]


def _remembered(
    names: Sequence[str], layouts: Sequence[Layout], given: dict[str, list[str]]
) -> dict[str, list[str]]:
    """The columns of the earlier file that is most like this one, as far as this one has them."""
    taken = {name for each in given.values() for name in each}
    here = {plain(name): name for name in reversed(names) if name not in taken}

    def present(wanted: Sequence[str]) -> list[str]:
        found = [name if name in here.values() else here.get(plain(name), "") for name in wanted]
        return found if all(found) else []

    def likeness(layout: Layout) -> tuple[bool, int]:
        return bool(present(layout.text)), -len(here.keys() ^ set(map(plain, layout.columns)))

    fitting = [layout for layout in layouts if present(layout.text) or present(as_list(layout.id))]
    if not fitting:
        return {}
    layout, found = max(fitting, key=likeness), {}
    for kind, used in _used(layout).items():
        declined = not used and kind != "text" and present(_best(layout.columns, USUAL_NAMES[kind]))
        if present(used) or declined:
            found[kind] = present(used)
    new_abstract = (here.keys() - set(map(plain, layout.columns))) & set(_UNDER_A_TITLE[1])
    if new_abstract and len(layout.text) == 1 and holds_references(layout):
        found.pop("text", None)  # the earlier database gave only titles
    return found


def _usual_text(records: Records, names: Sequence[str], options: ReadOptions) -> list[str]:
    """The title column, if any, and the column of the body.

    If the session's documents already have that title column as metadata, it stays metadata.
    """
    metadata = {name for layout in options.layouts if not layout.text for name in layout.columns}
    title = _one("text", _best([name for name in names if name not in metadata], USUAL_NAMES["title"]))
    others = [name for name in names if name not in title]
    body = _one("text", _best(others, _UNDER_A_TITLE if title else USUAL_NAMES["text"]))
    if not body or plain(body[0]) == "summary":
        body = _one("text", [name for name in others if _holds_chats(records, name)]) or body
    return title + body


def _holds_chats(records: Records, name: str) -> bool:
    column = plain(name)
    return any(chat_text(each, column) for each in islice(records.values(name), _SAMPLE))


def _only_prose(records: Records, names: Sequence[str]) -> list[str]:
    """In a table without a header, the one column whose cells mostly have several words."""
    sample = [record for _, record in records.numbered[:_SAMPLE]]
    prose = [
        name
        for name in names
        if 2 * sum(bool(re.search(r"[^\W\d]\W*\s+\w", each.get(name, ""))) for each in sample) > len(sample)
    ]
    return list(names) if len(names) == 1 else _one("text", prose)


def _class_columns(records: Records, names: Sequence[str], options: ReadOptions) -> list[str]:
    """Columns that are named after the session's classes, and say yes or no."""
    classes = set(map(fold, options.classes))
    named = [name for name in names if fold(name) in classes and holds_marks(records, name)]
    return named if len(named) >= min(2, len(classes)) else []


def _best(names: Sequence[str], groups: Groups) -> list[str]:
    return next(filter(None, ([name for name in names if plain(name) in group] for group in groups)), [])


def _one(kind: str, matches: list[str]) -> list[str]:
    if len(matches) <= 1:
        return matches
    advice = "Rename all but one."
    if kind in ("text", "id", "label"):
        advice = f"Choose which to use. Name it with `{kind}_column` (`--{kind}-column`)."
    raise Invalid(f"the {kind} could be in any of the columns {listed(matches)}. {advice}")
