"""What the rows of a further file change in the stored records that they stand for."""

from collections.abc import Mapping

from querist.sessions.documents import Layout
from querist.sessions.duplicates import Stored


def refresh(
    stored: Stored, sent: Stored, layout: Layout | None, positions: Mapping[str, str] | None, labels: bool
) -> bool:
    """Gives `stored` the cells that were sent, and returns whether any but a label has changed.

    `positions` pairs its rows with those of `sent`; by default they pair up in order. It keeps its place in
    the table. A cell that a file leaves blank is removed, and fields that the file lacks stay. With
    `labels`, the table also gets the cells of a label column that its first file did not have.
    """
    old: Stored
    new: Stored
    old, new = stored.get("placement") or {"rows": {}}, sent.get("placement") or {"rows": {}}
    if positions is None:
        positions, every_row = dict(zip(old["rows"], new["rows"], strict=False)), True
    else:
        every_row = old["rows"].keys() <= positions.keys()
    columns = set(sent["metadata"])
    if layout:
        columns |= set(layout.columns) - {*layout.text, layout.id, *layout.labels}
        first: Stored = next(iter(new["rows"].values()), {})
        columns -= {*first, *layout.derived}  # such as a confidence, or a field that the reader derived
    before = _cells(stored, columns)
    if every_row:
        blank = columns - sent["metadata"].keys()
        stored["metadata"] = {k: v for k, v in stored["metadata"].items() if k not in blank} | sent[
            "metadata"
        ]
    for at, sent_at in positions.items():
        if not layout or not (layout.text or layout.vector) or at not in old["rows"]:
            continue
        cells, metadata = new["rows"][sent_at], stored["metadata"]
        if old["layout"] != new["layout"]:
            taken = columns | set(layout.labels if labels else ())
            cells = {name: value for name, value in old["rows"][at].items() if name not in columns} | {
                name: value for name, value in cells.items() if name in taken
            }
        # Where the record's rows differ, each has its own cells.
        own = {name: value for name in columns if (value := sent["metadata"].get(name)) != metadata.get(name)}
        old["rows"][at] = own | cells
    return _cells(stored, columns) != before


def _cells(record: Stored, columns: set[str]) -> list[Stored]:
    rows = (record.get("placement") or {}).get("rows") or {"0": {}}
    merged = (record["metadata"] | own for own in rows.values())
    return [{name: cells[name] for name in columns if cells.get(name) is not None} for cells in merged]
