"""Exports of other annotation tools, reduced to plain records."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace

from querist.formats.columns import USUAL_NAMES, plain
from querist.formats.options import ReadOptions
from querist.formats.records import Record, Records, at_row, embedded, of_objects

_ANNOTATION_FIELDS = {"annotator", "annotation_id", "created_at", "updated_at", "lead_time"}


def from_tools(records: Records, options: ReadOptions) -> Records:
    columns = set(records.columns)
    if "data" in columns and all(isinstance(record.get("data"), dict) for _, record in records.numbered):
        if not any(plain(name) == "text" for name in columns):
            return _label_studio_tasks(records, options)
    elif {"annotation_id", "lead_time"} <= columns:
        return _each(records, _label_studio_row)
    elif {"Comments", "id", "text"} <= columns and not records.cells:
        return _each(records, _doccano_row)
    return records


def _each(records: Records, convert: Callable[[Record], Record]) -> Records:
    own = _own_id(name for name in records.columns if name != "id")
    numbered = []
    for number, row in records.numbered:
        record = convert(row)
        numbered.append((number, _identified(record, own, record.pop("id", None))))
    return replace(of_objects(numbered), cells=records.cells)


def _label_studio_tasks(records: Records, options: ReadOptions) -> Records:
    own = _own_id(name for _, task in records.numbered for name in task["data"])
    numbered = []
    for number, task in records.numbered:
        record = _identified(task["data"], own, task.get("id"))
        try:
            choices = _majority(task.get("annotations") or [])
        except (AttributeError, KeyError, TypeError) as error:
            raise at_row(
                number, "its annotations are not in Label Studio's JSON form; export again"
            ) from error
        if choices is not None:
            record[options.label_column or "label"] = choices
        numbered.append((number, record))
    return of_objects(numbered)


def _majority(annotations: list[Record]) -> list[str] | None:
    """The commonest answer that was not a skip; of equals, the last."""
    answers = [
        next(result["value"]["choices"] for result in each["result"] if "choices" in result["value"])
        for each in reversed(annotations)
        if not each.get("was_cancelled") and any("choices" in result["value"] for result in each["result"])
    ]
    votes = Counter(map(frozenset, answers))
    return max(answers, key=lambda answer: votes[frozenset(answer)], default=None)


def _label_studio_row(row: Record) -> Record:
    """JSON-MIN and CSV: flat, with several choices as `{"choices": [...]}`."""
    record = {}
    for name, value in row.items():
        if name not in _ANNOTATION_FIELDS:
            inner = embedded(value)
            record[name] = (
                inner["choices"] if isinstance(inner, dict) and set(inner) == {"choices"} else value
            )
    return record


def _doccano_row(row: Record) -> Record:
    """doccano writes `[]` for a row that nobody has labelled."""
    return {name: value for name, value in row.items() if name != "Comments" and value != []}


def _own_id(names: Iterable[str]) -> str:
    """The field of the ids that documents brought along to the tool."""
    present = dict.fromkeys(names)
    return next((name for group in USUAL_NAMES["id"] for name in present if plain(name) in group), "id")


def _identified(record: Record, own: str, number: object) -> Record:
    """The tool's number serves a document that has no id of its own."""
    return record | {own: number} if record.get(own) in (None, "") else record
