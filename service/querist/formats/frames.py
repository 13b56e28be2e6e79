"""Typed tables: Parquet files, and the data frames of pandas, Polars, Arrow and Hugging Face."""

import datetime
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import orjson

from querist.errors import Invalid, QueristError, needs
from querist.formats.options import ReadOptions
from querist.formats.records import Record, Records, check_counts, check_size, limited

_BATCH = 256  # rows of Parquet at a time: few, since a small file can repeat a long text in every row


def is_frame(value: object) -> bool:
    """Recognises a data frame by its attributes, so that no frame library need be imported."""
    return not isinstance(value, Mapping) and any(
        hasattr(type(value), name) for name in ("columns", "column_names")
    )


def read_frame(frame: Any, options: ReadOptions) -> Records:
    if hasattr(type(frame), "collect"):  # a lazy frame of Polars
        frame = frame.collect()
    if hasattr(type(frame), "notna"):  # pandas
        if any(name is not None and name not in frame.columns for name in frame.index.names):
            frame = frame.reset_index()
        names = list(map(str, frame.columns))
        cells = frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)
        if len(set(names)) < len(names):
            raise Invalid("two columns of the frame have one name; rename one")
        return _records((dict(zip(names, row, strict=True)) for row in cells), {}, options)
    if hasattr(type(frame), "iter_rows"):  # Polars
        return _records(frame.iter_rows(named=True), {}, options)
    if hasattr(type(frame), "to_pylist"):  # Arrow
        return _records(frame.to_pylist(), _class_names(frame.schema), options)
    if hasattr(frame, "with_format"):  # Hugging Face
        frame = frame.with_format(None)
    features = getattr(frame, "features", None) or {}
    coded = {name: getattr(getattr(each, "feature", each), "names", None) for name, each in features.items()}
    return _records(frame, {name: names for name, names in coded.items() if names}, options)


@needs("`pip install pyarrow`")
def read_parquet(data: bytes, options: ReadOptions) -> Records:
    import pyarrow
    from pyarrow import parquet

    def rows(file: Any) -> Iterator[Record]:
        size = 0
        for batch in file.iter_batches(_BATCH, use_threads=False):
            size += batch.nbytes
            check_size(size, options.max_bytes)
            yield from batch.to_pylist()

    try:
        file = parquet.ParquetFile(pyarrow.BufferReader(data), pre_buffer=False)
        groups = map(file.metadata.row_group, range(file.metadata.num_row_groups))
        values = sum(group.column(n).num_values for group in groups for n in range(group.num_columns))
        check_counts(file.metadata.num_rows, values, options)
        return _records(rows(file), _class_names(file.schema_arrow), options)
    except (QueristError, MemoryError):
        raise
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise Invalid(f"the Parquet file is damaged or cut short ({error}); save it again") from error


def _class_names(schema: Any) -> dict[str, Sequence[str]]:
    """Hugging Face stores classes as numbers, and their names beside the schema."""
    try:
        features = orjson.loads(schema.metadata[b"huggingface"])["info"]["features"]
        inner = {name: each.get("feature", each) for name, each in features.items() if isinstance(each, dict)}
        return {
            name: list(each["names"]) for name, each in inner.items() if each.get("_type") == "ClassLabel"
        }
    except (TypeError, KeyError, AttributeError, ValueError):
        return {}


def _records(rows: Iterable[Record], coded: Mapping[str, Sequence[str]], options: ReadOptions) -> Records:
    classes = set(options.classes)
    # A session whose classes are the numbers keeps the numbers.
    coded = {name: names for name, names in coded.items() if "0" not in classes or classes & set(names)}

    def record(row: Record) -> Record:
        plain = {name: _plain(value) for name, value in row.items() if not name.startswith("__index_level_")}
        return plain | {name: _named(plain[name], names) for name, names in coded.items() if name in plain}

    numbered = limited(enumerate(map(record, rows), 1), options)
    return Records(numbered, list(numbered[0][1]) if numbered else [])


def _named(code: Any, names: Sequence[str]) -> Any:
    if isinstance(code, list):
        return [_named(each, names) for each in code]
    if not isinstance(code, int) or code >= len(names):
        return code
    return names[code] if code >= 0 else None


def _plain(value: Any) -> Any:
    """The value in a type that JSON can hold."""
    if hasattr(value, "tolist"):  # NumPy
        value = value.tolist()
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return None if math.isnan(value) else str(value) if math.isinf(value) else value
    if isinstance(value, list | tuple | set):
        return list(map(_plain, value))
    if isinstance(value, dict):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return value.isoformat(" ") if isinstance(value, datetime.datetime) else str(value)
