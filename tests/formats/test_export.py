"""Exports are safe in a spreadsheet and import again unchanged."""

import csv
import io
import json
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from querist.formats import ReadOptions, read_bytes
from querist.formats.exports import LabelFormat, label_export, prediction_export
from querist.sessions.documents import names_in

AWKWARD = [*"=+-@'\",;\t\r\n []{}\0\x1b\ufeff", "\r\n", "007", "text", "label", "id", "é", "日本", "null"]
STRINGS = st.lists(st.sampled_from(AWKWARD) | st.text(max_size=3), min_size=1, max_size=5).map("".join)
TEXTS = STRINGS.filter(str.strip)
NAMES = TEXTS.map(str.strip)
VALUES = st.none() | st.booleans() | st.integers(-9, 9) | st.just(0.1) | STRINGS
METADATA = st.none() | st.dictionaries(STRINGS, VALUES | st.lists(VALUES, max_size=2), min_size=1, max_size=2)


def written(export, records, size=2):
    if isinstance(export, str):
        labels = [each["label"] for each in records]
        classes = sorted({name for each in labels for name in names_in(each)})
        export = label_export(export, classes, any(isinstance(each, list) for each in labels))
    pages = [records[start : start + size] for start in range(0, len(records), size)]
    return b"".join([*map(export.write, pages), *export.writer.close()])


def rows_of(data):
    return list(csv.reader(io.StringIO(data.decode("utf-8-sig"), newline="")))


@pytest.mark.parametrize("multi_label", [False, True])
@settings(max_examples=50, derandomize=True, deadline=None)
@given(data=st.data())
def test_every_export_imports_again_unchanged(multi_label, data):
    label = st.lists(NAMES, max_size=3) if multi_label else NAMES
    record = st.fixed_dictionaries(
        {"id": STRINGS.filter(bool), "text": TEXTS, "label": label, "metadata": METADATA}
    )
    records = data.draw(st.lists(record, min_size=1, max_size=4))
    for format in get_args(LabelFormat):
        exported = written(format, [each | {"origin": "person"} for each in records])
        file = read_bytes(exported, options=ReadOptions(multi_label=multi_label))
        assert [each.model_dump(include=set(records[0])) for each in file.documents] == records


@pytest.mark.parametrize(
    "formula", ["=1+1", "+1+1", "+4930123456", "-1-1", "-1+A1", "@SUM(A1)", "\t=1", "\r=1", "  =1"]
)
def test_no_cell_is_a_formula(formula):
    labels = written("csv", [{"id": formula, "text": formula, "label": formula, "metadata": None}])
    record = {"id": formula, "label": formula, "probabilities": {formula: 0.25}}
    predictions = written(prediction_export("csv", [formula]), [record])
    escaped = "'" + formula
    assert rows_of(labels)[1] == [escaped, escaped, escaped, "", ""]
    assert rows_of(predictions) == [["id", "label", f"p({formula.strip()})"], [escaped, escaped, "0.25"]]


@pytest.mark.parametrize("number", ["-1", "+1", "-0.5"])
def test_a_signed_number_needs_no_apostrophe(number):
    exported = written("csv", [{"id": "a", "text": "b", "label": number, "origin": "weak"}])
    assert rows_of(exported)[1] == ["a", "b", number, "", "weak"]
    assert "weak labels" in read_bytes(exported).notes[0]


def test_other_tools_get_their_own_shapes():
    records = [{"id": "d0", "text": "The kettle leaks.", "label": "neg", "metadata": {}}]
    data = {"text": "The kettle leaks.", "doc_id": "d0"}
    result = {"from_name": "label", "to_name": "text", "type": "choices", "value": {"choices": ["neg"]}}
    assert json.loads(written("label-studio", records)) == [
        {"data": data, "annotations": [{"result": [result]}]}
    ]
    assert json.loads(written("label-studio", [])) == []
    assert json.loads(written("doccano", records)) == {**data, "label": ["neg"]}
