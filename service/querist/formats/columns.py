"""Which column holds what."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from querist.errors import Invalid
from querist.formats.options import NO_COLUMN, ReadOptions

# A name of an earlier group beats those of a later one. Two of one group are a question for the user.
USUAL_NAMES: dict[str, tuple[tuple[str, ...], ...]] = {
    "text": (
        ("text", "texts"),
        (
            *("content", "body", "message", "comment", "review", "sentence", "tweet", "document", "feedback"),
            *("utterance", "fulltext", "reviewtext", "commenttext", "texte", "texto"),
        ),
        ("abstract", "description", "question", "comments"),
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
UNNAMED = "unnamed column "  # followed by its number


@dataclass(frozen=True)
class Columns:
    text: str | None
    id: str | None
    label: str | None
    role: str | None
    metadata: str | None
    vector: str | None


def plain(name: str) -> str:
    """`Doc ID`, `doc_id` and `docid` are one name."""
    return re.sub(r"[\s_\-\ufeff]", "", name).casefold()


def wanted_names(options: ReadOptions) -> dict[str, tuple[tuple[str, ...], ...]]:
    """The usual names of each kind of column, or the one that the user gave."""
    return USUAL_NAMES | {kind: ((plain(name),),) for kind, name in _named(options).items()}


def find_columns(names: Sequence[str], options: ReadOptions) -> Columns:
    found: dict[str, str | None] = {
        kind: None if name == NO_COLUMN else _named_column(kind, name, names)
        for kind, name in _named(options).items()
    }
    if not options.vectors:
        found["vector"] = None
    for kind, groups in USUAL_NAMES.items():
        if kind not in found:
            free = [name for name in names if name not in found.values()]
            matches = next(filter(None, ([n for n in free if plain(n) in group] for group in groups)), [])
            if len(matches) > 1 and not (kind == "label" and options.ignore_labels):
                raise Invalid(
                    f"the {kind} could be in any of the columns {_listed(matches)}; {_naming(kind)}"
                )
            found[kind] = matches[0] if matches else None
    if found["text"] is None and not options.vectors:
        raise Invalid(
            f"no text column among {_listed(names)}; {_naming('text')}, "
            "add a header row, or save plain lines as .txt"
        )
    return Columns(**found)


def _named(options: ReadOptions) -> dict[str, str]:
    given = {"text": options.text_column, "id": options.id_column, "label": options.label_column}
    return {kind: name for kind, name in given.items() if name}


def _named_column(kind: str, wanted: str, names: Sequence[str]) -> str:
    matches = [wanted] if wanted in names else [name for name in names if plain(name) == plain(wanted)]
    if len(matches) != 1:
        raise Invalid(f"the {kind} column {wanted!r} is not one of {_listed(names)}; check its spelling")
    return matches[0]


def _naming(kind: str) -> str:
    if kind in ("text", "id", "label"):
        return f"name the right one with {kind}_column (--{kind}-column)"
    return "rename all but one"


def _listed(names: Sequence[str]) -> str:
    return ", ".join(repr(name[:40]) for name in names[:12]) + (", ..." if len(names) > 12 else "")
