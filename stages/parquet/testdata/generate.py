"""Write the test files with pyarrow, so that the reader is checked against another writer."""

from datetime import date
from decimal import Decimal

import pyarrow as pa  # type: ignore
import pyarrow.parquet as pq  # type: ignore

FLAT = pa.table({
    "n": pa.array([-2**63, None, 2**63 - 1]),
    "x": pa.array([1.5, None, -0.25], pa.float32()),
    "d": pa.array([Decimal("-1.25"), None, Decimal("99999.99")], pa.decimal128(7, 2)),
    "s": pa.array(["été", None, "étés"]),
    "b": pa.array([True, None, False]),
    "day": pa.array([date(1, 1, 1), None, date(9999, 12, 31)]),
    "at": pa.array(["0001-01-01 00:00:00", None, "9999-12-31 23:59:59.999999"]).cast(pa.timestamp("us")),
})
NESTED = pa.table({
    "list": pa.array([[[1, None], []], None, [None]]),
    "struct": pa.array([{"a": 'say "<hi>"', "b": [0.5, float("nan")]}, {"a": None, "b": []}, None]),
    "map": pa.array([[(1, True), (2, None)], [], None], pa.map_(pa.int8(), pa.bool_())),
})
LONG_ITEMS = pa.table({"items": [["a", None, "b", "x" * 200_000, "c"], None, [], [None, "d", "a", "e"]]})
LONG_LISTS = pa.table({
    "n": range(2000),
    "a": [["a" * 30_000, str(n)] for n in range(2000)],
    "b": [["b" * 70_000, str(n)] if n >= 1000 else None for n in range(2000)],
})
LONG_ENTRIES = pa.table({"n": range(300), "s": pa.array([None, "y", "x" * 200_000] * 100).dictionary_encode()})

pq.write_table(FLAT, "flat_dictionary.parquet", compression="brotli", use_deprecated_int96_timestamps=True, store_schema=False)
pq.write_table(FLAT, "flat_plain.parquet", compression="none", use_dictionary=False, store_decimal_as_integer=True, store_schema=False)
pq.write_table(
    FLAT, "flat_version2.parquet", compression="lz4", data_page_version="2.0", use_dictionary=False, store_schema=False,
    column_encoding={"n": "DELTA_BINARY_PACKED", "x": "BYTE_STREAM_SPLIT", "d": "DELTA_BYTE_ARRAY", "s": "DELTA_BYTE_ARRAY", "b": "RLE"},
)
pq.write_table(NESTED, "nested.parquet", compression="none", store_schema=False)
pq.write_table(LONG_ITEMS, "long_items.parquet", compression="zstd", store_schema=False)
pq.write_table(pa.table({"at": pa.array([1000, 1500, None], pa.timestamp("ns"))}), "nanoseconds.parquet", store_schema=False)
pq.write_table(LONG_LISTS, "long_lists.parquet", compression="zstd", store_schema=False, data_page_size=100, write_batch_size=7)
with pa.ipc.new_file("long_entries.arrow", LONG_ENTRIES.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as writer:
    writer.write_table(LONG_ENTRIES)
pq.write_table(LONG_ENTRIES, "long_entries.parquet", compression="zstd", store_schema=False)
