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


def with_decisions(records: Records, options: ReadOptions) -> Records:
    """Makes the decisions the file's labels, unless it has others. A note says what became of them."""
    named = list(map(plain, as_list(options.label_column)))
    usual = {name for group in USUAL_NAMES["label"] for name in group}
    if options.ignore_labels or records.label or (not named and usual & set(map(plain, records.columns))):
        return records
    if column := _decision_column(records):
        where = f"the column {column!r}"
    elif tool := _gather_from_notes(records):
        column, where = _DECISION, f"{tool}'s notes, now the column {_DECISION!r},"
    else:
        return records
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


def _gather_from_notes(records: Records) -> str | None:
    """Adds the column of decisions if the notes hold any, and returns the tool that wrote them."""
    columns, tool = [name for name in records.columns if plain(name) in _NOTES], None
    for _, record in records.numbered if columns and _DECISION not in records.columns else ():
        if found := _in_notes(record, columns):
            tool, record[_DECISION] = found
    if tool:
        records.columns.append(_DECISION)
    return tool


def _in_notes(record: Record, columns: list[str]) -> tuple[str, str] | None:
    notes = " ".join(str(record.get(name, "")) for name in columns)
    if found := re.search(r"ASReview_(ir)?relevant", notes):
        return "ASReview", "excluded" if found[1] else "included"
    if found := re.search(r"RAYYAN-INCLUSION: *\{(.*?)\}", notes):
        votes = set(re.findall(r"(?:=>|:)\W*(included|excluded|maybe)", found[1].lower()))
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
