"""Carries pyarrow, pandas and Polars tables as Arrow streams."""

from __future__ import annotations

import importlib
from collections.abc import Iterator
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


def table_pieces(table: Any) -> Iterator[tuple[int, Any]] | None:
    """Return a table as streams of some rows, each with the number of its first; or None if Arrow cannot carry it."""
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
    kinds = table.schema.types
    if any(pyarrow.types.is_nested(kind) or pyarrow.types.is_duration(kind) for kind in kinds):
        return None

    def stream_of(part: Any) -> Any:
        sink = pyarrow.BufferOutputStream()
        with pyarrow.ipc.new_stream(sink, part.schema) as writer:
            writer.write(part)
        return sink.getvalue()

    rows = DICTIONARY_PIECE_ROWS if any(map(pyarrow.types.is_dictionary, kinds)) else PIECE_ROWS
    return ((start, stream_of(table.slice(start, rows))) for start in range(0, max(table.num_rows, 1), rows))


def table_rows(table: Any) -> Any:
    if hasattr(table, "iloc"):
        return table.astype(object).where(table.notna(), None).to_dict("records")
    return table.to_dicts() if hasattr(table, "to_dicts") else table.to_pylist()
