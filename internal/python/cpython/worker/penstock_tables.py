"""Carries pyarrow, pandas and Polars tables as Arrow streams."""

from __future__ import annotations

import contextlib
import importlib
import mmap
import os
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

from penstock_items import Item

PIECE_ROWS = 4096
DICTIONARY_PIECE_ROWS = 1 << 16  # each piece brings the whole dictionary


def is_table(value: Any) -> bool:
    return type(value).__name__ in ("DataFrame", "Table", "RecordBatch") and not isinstance(value, (dict, Item))


def with_keys(table: Any) -> Any:
    """Make a named index, such as the keys of a groupby, columns too."""
    if hasattr(table, "iloc") and any(name not in (None, *table.columns) for name in table.index.names):
        return table.reset_index()
    return table


class InputFile:
    """The Arrow file of INPUT_TABLE, which the Go process fills."""

    def __init__(self, file: int | str) -> None:
        self._descriptor = file if isinstance(file, int) else os.open(file, os.O_RDONLY)
        if isinstance(file, str):
            with contextlib.suppress(OSError):
                os.remove(file)

    def read(self) -> Any:
        mapped = mmap.mmap(self._descriptor, 0, access=mmap.ACCESS_READ)
        os.close(self._descriptor)
        return importlib.import_module("pyarrow.ipc").open_file(mapped).read_all()


def as_arrow(table: Any) -> Any:
    """Return a table as pyarrow's, or None if Arrow cannot carry it."""
    try:
        pyarrow = importlib.import_module("pyarrow")
    except ImportError:
        return None
    try:
        if hasattr(table, "to_arrow"):
            table = table.to_arrow()
        elif hasattr(table, "iloc"):
            table = pyarrow.Table.from_pandas(table, preserve_index=False)
    except pyarrow.ArrowException:  # a column of mixed types
        return None
    if any(pyarrow.types.is_nested(kind) or pyarrow.types.is_duration(kind) for kind in table.schema.types):
        return None
    return table


def has_dictionary(table: Any) -> bool:
    return any(map(importlib.import_module("pyarrow.types").is_dictionary, table.schema.types))


def stream_of(table: Any) -> Any:
    pyarrow = importlib.import_module("pyarrow")
    sink = pyarrow.BufferOutputStream()
    with pyarrow.ipc.new_stream(sink, table.schema) as writer:
        writer.write(table)
    return sink.getvalue()


def table_pieces(table: Any) -> Iterator[tuple[int, Any]]:
    """Return a table as streams of some rows, each with the number of its first."""
    rows = DICTIONARY_PIECE_ROWS if has_dictionary(table) else PIECE_ROWS
    return ((start, stream_of(table.slice(start, rows))) for start in range(0, table.num_rows, rows))


def unchanged_columns(table: Any, given: Any) -> list[int] | None:
    """Return where each column of a table is in the one that the script was given, or -1; or None if none is."""
    if type(table) is not type(given) or not 0 < table.num_rows == given.num_rows or has_dictionary(table):
        return None
    is_floating = importlib.import_module("pyarrow.types").is_floating

    def source(field: Any, column: Any) -> int:
        at: int = given.schema.get_field_index(field.name)
        if at < 0 or is_floating(field.type):  # equal floats may differ, as 0.0 and -0.0 do
            return -1
        return at if field.equals(given.field(at), check_metadata=True) and column.equals(given.column(at)) else -1

    sources = list(map(source, table.schema, table.columns))
    return sources if max(sources, default=-1) >= 0 else None


def other_pieces(table: Any, given: Any, sources: list[int]) -> Iterator[tuple[int, Any]]:
    """Is table_pieces without the unchanged columns, and with one record for each of the given table's."""
    others = table.select([i for i, source in enumerate(sources) if source < 0])
    sizes = list(map(len, given.column(0).chunks))
    for start, size in zip(accumulate(sizes, initial=0), sizes):
        yield start, stream_of(others.slice(start, size).combine_chunks())


def table_rows(table: Any) -> Any:
    if hasattr(table, "iloc"):
        return table.astype(object).where(table.notna(), None).to_dict("records")
    return table.to_dicts() if hasattr(table, "to_dicts") else table.to_pylist()
