"""Label Studio's exports: JSON, and the flat JSON-MIN and CSV, which repeat a task for each annotator."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from querist.errors import Invalid
from querist.formats.columns import USUAL_NAMES, plain, wanted_names
from querist.formats.options import NO_COLUMN, ReadOptions, as_list
from querist.formats.records import Record, Records, at_row, embedded, listed, of_objects
from querist.sessions.settings import fold

Answers = dict[str, list[Any]]  # of one annotation: the choices by question

_ANNOTATION_FIELDS = {"annotator", "annotationid", "createdat", "updatedat", "leadtime", "agreement"}


@dataclass
class _Task:
    row: int
    data: Record
    annotations: list[Answers] = field(default_factory=list)


def is_export(records: Records) -> bool:
    return _is_nested(records) or {"annotationid", "leadtime"} <= set(map(plain, records.columns))


def read_export(records: Records, options: ReadOptions) -> Records:
    """A record for each task, with the majority's answer to one question as its label."""
    classes = set(map(fold, [*options.classes, *(options.label_map or ())]))
    nested = _is_nested(records)
    tasks = _nested_tasks(records, classes) if nested else _flat_tasks(records, classes, options)
    answers: dict[str, set[str]] = defaultdict(set)
    for annotation in (each for task in tasks for each in task.annotations):
        for name, choices in annotation.items():
            answers[name].update(fold(str(choice)) for choice in choices)
    question = _question(answers, classes, options)
    disputed = 0
    for task in tasks:
        for name in answers if nested else filter(None, [question]):  # other questions become metadata
            given = [each[name] for each in reversed(task.annotations) if name in each]
            votes = Counter(frozenset(map(str, each)) for each in given)
            majority = max(given, key=lambda each: votes[frozenset(map(str, each))], default=None)
            if name == question:
                task.data[name] = majority
                disputed += len(votes) > 1
            elif majority:
                task.data.setdefault(name, majority)
    notes = list(records.notes)
    if disputed:
        notes.append(
            f"Where annotators disagreed, the majority's label was taken ({disputed:,} of the tasks)."
        )
    if nested and (others := [name for name in answers if name != question]):
        notes.append(f"The answers to {listed(others)} were not read as labels.")
    flat = of_objects([(task.row, task.data) for task in tasks])
    return replace(records, numbered=flat.numbered, columns=flat.columns, notes=notes, label=question)


def identified(record: Record, own: str, number: object) -> Record:
    """The record, with the tool's row number in the field `own` if it has no id there."""
    return record | {own: number} if record.get(own) in (None, "") else record


def own_id(names: Iterable[str]) -> str:
    """The name of the field that holds the ids which documents had before they went into the tool."""
    present = dict.fromkeys(names)
    return next((name for group in USUAL_NAMES["id"] for name in present if plain(name) in group), "id")


def _is_nested(records: Records) -> bool:
    has_text = any(plain(name) == "text" for name in records.columns)
    return not has_text and all(isinstance(each, dict) for each in records.values("data"))


def _nested_tasks(records: Records, classes: set[str]) -> list[_Task]:
    own = own_id(name for data in records.values("data") for name in data)
    tasks = []
    for row, task in records.numbered:
        try:
            annotations = [
                {
                    str(each.get("from_name", "label")): _choices(each["value"], classes)
                    for each in annotation["result"]
                    if "value" in each
                }
                for annotation in task.get("annotations") or task.get("completions") or []
                if not annotation.get("was_cancelled")
            ]
        except (AttributeError, KeyError, TypeError) as error:
            raise at_row(row, "its annotations are not in Label Studio's JSON form; export again") from error
        tasks.append(_Task(row, identified(task["data"], own, task.get("id")), annotations))
    return tasks


def _flat_tasks(records: Records, classes: set[str], options: ReadOptions) -> list[_Task]:
    """Groups the rows by task. Any column but a text, id or the like may hold a question's answers."""
    spelt = {plain(name): name for name in records.columns}
    kept = {name: plain(name) for name in records.columns if plain(name) not in _ANNOTATION_FIELDS}
    own = own_id(name for name in kept if kept[name] != "id")
    known = {
        name
        for kind, groups in wanted_names(options).items()
        if kind != "label"
        for group in groups
        for name in group
    }
    tasks: dict[str, _Task] = {}
    for row, record in records.numbered:
        data = {name: value for name, value in record.items() if name in kept}
        number = data.pop(spelt.get("id", "id"), None)
        task = tasks.setdefault(str(number or f"row {row}"), _Task(row, identified(data, own, number)))
        answered = (
            name for name, value in data.items() if kept[name] not in known and value not in (None, "")
        )
        if record.get(spelt["annotationid"]) not in (None, ""):
            task.annotations.append({name: _choices(embedded(data[name]), classes) for name in answered})
    return list(tasks.values())


def _choices(answer: Any, classes: set[str]) -> list[Any]:
    """The choices in an answer. A marked span has none.

    A path in a taxonomy gives its deepest part that is a class, or else its last part.
    """
    if isinstance(answer, list):
        return [choice for each in answer for choice in _choices(each, classes)]
    if not isinstance(answer, dict):
        return [answer]
    if isinstance(paths := answer.get("taxonomy"), list):
        paths = [list(map(str, path)) for path in paths if path and isinstance(path, list)]
        return [next((part for part in reversed(path) if fold(part) in classes), path[-1]) for path in paths]
    return _choices(answer.get("choices", answer.get("rating", [])), classes)


def _question(answers: dict[str, set[str]], classes: set[str], options: ReadOptions) -> str | None:
    """The question whose answers are the labels.

    That is the one that the user names, or the only one, or the only one that is answered with classes.
    """
    questions = [name for name, given in answers.items() if given] or list(answers)[:1]
    if named := as_list(options.label_column):
        matches = [name for name in questions if plain(name) == plain(named[0])]
        if not matches and named != [NO_COLUMN] and questions:
            raise Invalid(
                f"the label column {named[0]!r} is not one of {listed(questions)}; check its spelling"
            )
        return next(iter(matches), None)
    fitting = [name for name in questions if answers[name] <= classes]
    known = {name for group in wanted_names(options)["label"] for name in group}
    usual = [name for name in fitting or questions if plain(name) in known]
    candidates = usual or fitting or questions
    if len(candidates) > 1 and not options.ignore_labels:
        raise Invalid(
            f"the labels could be the answers to any of {listed(candidates)}. Choose one as the label "
            "column. Name it with `label_column` (`--label-column`)."
        )
    return candidates[0] if len(candidates) == 1 else None
