"""A file's documents turn into its rows again."""

import orjson
from hypothesis import given, settings
from hypothesis import strategies as st

from querist.formats import ReadOptions, read_bytes
from querist.formats import table as tables
from querist.formats.table import Table
from querist.formats.writers import Csv

COLUMNS = ["shop", "Body", "label", "Title", "split"]
CELLS = st.sampled_from(["", "a", "b\n\nc", "=1", "-1", 'é, "x"'])
ROW = st.tuples(CELLS, CELLS, st.sampled_from(["", "X", "y."]), CELLS, st.sampled_from(["", "Test", "dev"]))


def table_of(data, vectors=False):
    classes = ["x", "y"]
    file = read_bytes(data, options=ReadOptions(classes=classes, multi_label=False, vectors=vectors))
    entries = file.check(classes, False, vectors).entries
    stored, table = [orjson.loads(entry.stored) for entry in entries], Table([file.layout], measure=False)
    for row, document in enumerate(stored):
        table.survey(row, document)
    table.close()
    return table.columns, [table.cells(line, dict(enumerate(stored))) for line in table.lines]


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(ROW.filter(lambda row: row[1] or row[3]), min_size=1, max_size=4), st.data())
def test_rows_come_back_in_order_with_their_repeats(distinct, data):
    rows = data.draw(st.lists(st.sampled_from(distinct), min_size=1, max_size=8))
    expected = [[cell or None for cell in row] for row in rows]
    assert table_of(Csv(COLUMNS, {}).write(rows)) == (COLUMNS, expected)


def test_vectors_return_to_their_columns():
    assert table_of(b"width,id,height\n1.5,a,2\n", vectors=True) == (
        ["width", "id", "height"],
        [[1.5, "a", 2]],
    )


def test_fields_beyond_the_last_column_share_one(monkeypatch):
    monkeypatch.setattr(tables, "MOST_COLUMNS", 1)
    data = b'[{"text": "t", "metadata": {"a": 1, "b": 2, "c": 3}}]'
    assert table_of(data) == (["text", "a", "metadata"], [["t", 1, {"b": 2, "c": 3}]])
