"""The columns of the exports of labels and of predictions, in each format."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

from querist.formats.records import Record
from querist.formats.writers import ClassLabel, Csv, JsonLines, JsonList, Parquet, Writer
from querist.sessions.documents import names_in

LabelFormat = Literal["jsonl", "csv", "parquet", "label-studio", "doccano"]
PredictionFormat = Literal["jsonl", "csv"]


class Export(NamedTuple):
    writer: Writer
    row_of: Callable[[Record], Sequence[Any]]  # a record's cells, in the order of the writer's columns

    def write(self, records: Sequence[Record]) -> bytes:
        return self.writer.write(list(map(self.row_of, records)))


class _SparseJsonLines(JsonLines):
    """Leaves out the fields that have no value."""

    def object_of(self, row: Any) -> Record:
        return {name: cell for name, cell in zip(self.columns, row, strict=True) if cell is not None}


def label_export(format: LabelFormat, class_names: Sequence[str], multi_label: bool) -> Export:
    """For records of `{id, text, label, origin, metadata?, vector?}`."""
    if format == "jsonl":
        fields = "id", "text", "label", "origin", "metadata", "vector"
        return Export(_SparseJsonLines(fields, {}), lambda record: list(map(record.get, fields)))
    if format == "label-studio":
        return Export(JsonList(["data", "annotations"], {}), _label_studio_task)
    if format == "doccano":  # which numbers its rows as `id`, as Label Studio does
        return Export(_SparseJsonLines(["text", "doc_id", "metadata", "origin", "label"], {}), _doccano_row)
    types = {"label": {ClassLabel(tuple(class_names), multi_label)}}
    writer = (Parquet if format == "parquet" else Csv)(["id", "text", "label", "metadata", "origin"], types)
    return Export(writer, _flat_row)


def prediction_export(format: PredictionFormat, class_names: Sequence[str]) -> Export:
    """For records of `{id, label, probabilities}`, the last mapping class to number."""
    if format == "jsonl":
        fields = "id", "label", "probabilities"
        return Export(JsonLines(fields, {}), lambda record: list(map(record.get, fields)))
    return Export(
        Csv(["id", "label", *(f"p({' '.join(each.split())})" for each in class_names)], {}),
        lambda record: [record["id"], record["label"], *map(record["probabilities"].get, class_names)],
    )


def _flat_row(record: Record) -> list[Any]:
    return [
        record["id"],
        record["text"],
        record["label"],
        record.get("metadata") or None,
        record.get("origin"),
    ]


def _doccano_row(record: Record) -> list[Any]:
    id, text, label, metadata, origin = _flat_row(record)
    return [text, id, metadata, origin, names_in(label)]


def _label_studio_task(record: Record) -> list[Any]:
    optional = {name: record[name] for name in ("metadata", "origin") if record.get(name)}
    choices = {"choices": names_in(record["label"])}
    result = {"from_name": "label", "to_name": "text", "type": "choices", "value": choices}
    annotations = [] if record["label"] is None else [{"result": [result]}]
    return [{"text": record["text"], "doc_id": record["id"], **optional}, annotations]
