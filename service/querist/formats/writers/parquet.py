"""The writer of Parquet."""

import io
from collections.abc import Callable, Iterator, Sequence, Set
from typing import Any

import orjson

from querist.errors import needs
from querist.formats.writers.base import STRINGS, CellType, ClassLabel, Rows, Types, Writer, as_string


class Parquet(Writer):
    """A column of one plain type, or of lists of strings, keeps that type. Any other holds text or JSON."""

    media_type, suffix = "application/vnd.apache.parquet", ".parquet"
    measures = True

    @needs("`pip install pyarrow`")
    def __init__(self, columns: Sequence[str], types: Types) -> None:
        import pyarrow
        from pyarrow import parquet

        super().__init__(columns, types)
        kinds = {name: _single(types.get(name, set())) for name in columns}
        stored = [_stored_as(kinds[name]) for name in columns]
        self._converters = [convert for _, convert in stored]
        self._schema = pyarrow.schema(
            zip(columns, (arrow_type for arrow_type, _ in stored), strict=True), _hugging_face_features(kinds)
        )
        self._sink = io.BytesIO()
        self._writer = parquet.ParquetWriter(self._sink, self._schema)

    def write(self, rows: Rows) -> bytes:
        import pyarrow

        if rows:
            columns = [
                [None if each is None else convert(each) for each in values] if convert else values
                for values, convert in zip(zip(*rows, strict=True), self._converters, strict=True)
            ]
            self._writer.write_table(pyarrow.table(columns, schema=self._schema))
        return self._written()

    def close(self) -> Iterator[bytes]:
        self._writer.close()
        yield self._written()

    def _written(self) -> bytes:
        """The bytes that were written since the last call."""
        written = self._sink.getvalue()
        self._sink.seek(0)
        self._sink.truncate()
        return written


def _single(types: Set[CellType]) -> CellType:
    """The one type of a column's filled cells, or `str` if they have several."""
    filled = types - {type(None)}
    return next(iter(filled)) if len(filled) == 1 else str


def _stored_as(kind: CellType) -> tuple[Any, Callable[[Any], Any] | None]:
    """The Arrow type for such cells, and the function that converts each, if one is needed."""
    import pyarrow

    if isinstance(kind, ClassLabel):
        number = {name: n for n, name in enumerate(kind.names)}
        if kind.several:
            return pyarrow.list_(pyarrow.int64()), lambda names: [number[name] for name in names]
        return pyarrow.int64(), number.__getitem__
    native: dict[CellType, Any] = {
        bool: pyarrow.bool_(),
        int: pyarrow.int64(),
        float: pyarrow.float64(),
        STRINGS: pyarrow.list_(pyarrow.string()),
    }
    return (native[kind], None) if kind in native else (pyarrow.string(), as_string)


def _hugging_face_features(kinds: dict[str, CellType]) -> dict[str, bytes] | None:
    """The schema's metadata, from which `datasets` takes the names of numbered classes."""
    features = {}
    for name, kind in kinds.items():
        if isinstance(kind, ClassLabel):
            one = {"names": kind.names, "_type": "ClassLabel"}
            features[name] = {"feature": one, "_type": "Sequence"} if kind.several else one
    return {"huggingface": orjson.dumps({"info": {"features": features}})} if features else None
