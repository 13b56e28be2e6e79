"""The screening decisions in exports of ASReview and Rayyan, as labels."""

import re
from collections import Counter
from dataclasses import replace

from querist.formats.columns import USUAL_NAMES, mark, plain
from querist.formats.options import ReadOptions, as_list
from querist.formats.records import Record, Records, listed
from querist.sessions.settings import fold

_COLUMNS = "asreviewlabel", "finalincluded", "labelincluded", "includedlabel", "includedfinal", "included"
_DECISION = "decision"  # the column for decisions that the file has among its notes
_INCLUDED = "relevant", "included", "include", "yes", "true", "1"
_EXCLUDED = "irrelevant", "excluded", "exclude", "no", "false", "0", "not relevant", "other"
_UNSEEN = "", "-1", "-1.0"
_NOTES = "notes", "note", "researchnotes", "keywords"
_OLDER_VOTES = {"true": "included", "false": "excluded"}  # as Rayyan once wrote them


def with_decisions(records: Records, options: ReadOptions) -> Records:
    """Makes the decisions the file's labels, unless it has others. A note says what became of them."""
    named = list(map(plain, as_list(options.label_column)))
    usual = {name for group in USUAL_NAMES["label"] for name in group}
    if options.ignore_labels or records.label:
        return records
    column = _decision_column(records)
    tool, decisions = ("", []) if column else _from_notes(records)
    if not (column or tool):
        return records
    where = f"the column {column!r}" if column else f"{tool}'s notes"
    others = [
        name for name in records.columns if plain(name) in usual and any(map(mark, records.values(name)))
    ]
    if others and not named:
        note = f"The decisions in {where} were not read, since the file has labels in {listed(others)}."
        return replace(
            records,
            notes=[
                *records.notes,
                f"{note} To read them, choose {column or _DECISION!r} as the label column.",
            ],
        )
    if not column:
        column = _as_a_column(records, decisions)
        where += f", now the column {column!r},"
    if named and named != [plain(column)]:
        return records
    classes = _classes(options)
    if classes is None and not options.label_map:
        note = (
            f"The decisions in {where} were not read, since it is not clear which of the classes "
            f"{listed(options.classes)} means included. Name it with `label_map` (`--map-label`)."
        )
        return replace(records, notes=[*records.notes, note])
    written = Counter(mark(each) for each in records.values(column))
    meanings: dict[str, str | None] = {fold(each): None for each in written if not _is_decision(each)}
    note = f"The decisions in {where} were read as labels."
    if classes:
        meanings |= dict.fromkeys(_INCLUDED, classes[0]) | dict.fromkeys(_EXCLUDED, classes[1])
        note = f"The decisions in {where} were read as the labels {classes[0]!r} and {classes[1]!r}."
    if unclear := {each: n for each, n in written.items() if not _is_decision(each) and each not in _UNSEEN}:
        note += f" Rows with {listed(list(unclear))} were left open ({sum(unclear.values()):,} of them)."
    own = set(map(fold, options.classes))
    meanings = {value: name for value, name in meanings.items() if value not in own}
    return replace(records, label=column, label_map=meanings, notes=[*records.notes, note])


def _is_decision(value: str) -> bool:
    return re.sub(r"[.,]0$", "", value) in (*_INCLUDED, *_EXCLUDED)


def _decision_column(records: Records) -> str | None:
    columns = {plain(name): name for name in records.columns}
    present = filter(None, map(columns.get, _COLUMNS))
    return next((name for name in present if any(map(_is_decision, map(mark, records.values(name))))), None)


def _from_notes(records: Records) -> tuple[str, list[str]]:
    """The tool that wrote decisions into the notes, and each row's decision. Both may be empty."""
    columns = [name for name in records.columns if plain(name) in _NOTES]
    found = [_in_notes(record, columns) or ("", "") for _, record in records.numbered if columns]
    return max((tool for tool, _ in found), default=""), [decision for _, decision in found]


def _as_a_column(records: Records, decisions: list[str]) -> str:
    """Returns its name. A column of that name with other values stays as it is."""
    name = _DECISION
    while name in records.columns and list(map(mark, records.values(name))) != decisions:
        name += "_"
    if name not in records.columns:
        records.columns.append(name)
        for (_, record), decision in zip(records.numbered, decisions, strict=True):
            record |= {name: decision} if decision else {}
    return name


def _in_notes(record: Record, columns: list[str]) -> tuple[str, str] | None:
    notes = " ".join(str(record.get(name, "")) for name in columns)
    if found := re.search(r"ASReview_(ir)?relevant", notes):
        return "ASReview", "excluded" if found[1] else "included"
    if found := re.search(r"RAYYAN-INCLUSION: *\{(.*?)\}", notes):
        written = re.findall(r"(?:=>|:)\W*(included|excluded|maybe|true|false)", found[1].lower())
        votes = {_OLDER_VOTES.get(each, each) for each in written}
        if votes:
            return "Rayyan", votes.pop() if len(votes) == 1 else "conflict"
    return None


def _classes(options: ReadOptions) -> tuple[str, str] | None:
    """The classes that mean included and excluded. Of two classes, it is enough to know one."""
    if not options.classes:
        sought = options.sought or "relevant"
        return sought, "irrelevant" if fold(sought) == "relevant" else "Other"
    wanted = (fold(options.sought),) if options.sought else _INCLUDED
    included = [name for name in options.classes if fold(name) in wanted]
    excluded = [name for name in options.classes if fold(name) in _EXCLUDED and name not in included]
    if len(options.classes) == 2:
        included = included or [name for name in options.classes if name not in excluded]
        excluded = excluded or [name for name in options.classes if name not in included]
    return (included[0], excluded[0]) if len(included) == len(excluded) == 1 else None
