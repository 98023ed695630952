"""Reads the Arrow IPC streams that the Go process writes, without needing pyarrow."""

from __future__ import annotations

import datetime
import decimal
import struct
from collections.abc import Iterator
from itertools import islice, repeat
from typing import Any, NamedTuple

RECORD_BATCH = 3
EPOCH_ORDINAL = datetime.date(1970, 1, 1).toordinal()
EXACT = decimal.Context(prec=decimal.MAX_PREC)
ZERO_BITS = [tuple(bit for bit in range(8) if not byte >> bit & 1) for byte in range(256)]


class Column(NamedTuple):
    name: str
    kind: str
    scale: int
    zoned: bool
    width: int


class FlatTable:
    """A table of a FlatBuffer, in which Arrow keeps its metadata."""

    def __init__(self, data: memoryview, reference: int) -> None:
        self._data = data
        self._start = reference + self._read("<I", reference)
        self._index = self._start - self._read("<i", self._start)

    def _read(self, layout: str, at: int) -> int:
        return int(struct.unpack_from(layout, self._data, at)[0])

    def _find(self, field: int) -> int:
        entry = 4 + 2 * field
        offset = self._read("<H", self._index + entry) if entry < self._read("<H", self._index) else 0
        return offset and self._start + offset

    def number(self, field: int, layout: str) -> int:
        at = self._find(field)
        return at and self._read(layout, at)

    def table(self, field: int) -> FlatTable:
        return FlatTable(self._data, self._find(field))

    def pairs(self, field: int) -> Iterator[tuple[int, int]]:
        """Return a vector of structs that each hold two longs."""
        at = self._find(field)
        if not at:
            return iter(())
        at += self._read("<I", at)
        return struct.iter_unpack("<qq", self._data[at + 4 : at + 4 + 16 * self._read("<I", at)])


def read_batches(stream: bytes, columns: list[Column]) -> Iterator[tuple[int, list[list[Any]]]]:
    """Yield each batch's row count, and its values a column at a time."""
    rest = memoryview(stream)
    while size := struct.unpack_from("<I", rest, 4)[0]:
        message = FlatTable(rest[8 : 8 + size], 0)
        end = 8 + size + message.number(3, "<q")
        body, rest = rest[8 + size : end], rest[end:]
        if message.number(1, "<B") == RECORD_BATCH:
            batch = message.table(2)
            rows = batch.number(0, "<q")
            buffers = iter([body[start : start + length] for start, length in batch.pairs(2)])
            nodes = zip(columns, batch.pairs(1))
            yield rows, [read_column(column, rows, nulls > 0, buffers) for column, (_, nulls) in nodes]


def read_column(column: Column, rows: int, has_nulls: bool, buffers: Iterator[memoryview]) -> list[Any]:
    validity = next(buffers)
    nulls = clear_bits(validity, rows) if has_nulls else []
    values: list[Any]
    if column.kind == "bool":
        values = [True] * rows
        for row in clear_bits(next(buffers), rows):
            values[row] = False
    elif column.width == 0:
        values = read_variable(column, next(buffers)[: 4 * (rows + 1)], next(buffers))
    else:
        values = read_fixed(column, next(buffers)[: column.width * rows], nulls)
    for row in nulls:
        values[row] = None
    return values


def clear_bits(bitmap: memoryview, rows: int) -> list[int]:
    found = [8 * i + bit for i, byte in enumerate(bitmap) if byte != 255 for bit in ZERO_BITS[byte]]
    while found and found[-1] >= rows:
        found.pop()
    return found


def numbers(data: memoryview, code: Any) -> list[Any]:
    return list(data.cast(code).tolist())


def read_variable(column: Column, offsets: memoryview, content: memoryview) -> list[Any]:
    bounds = numbers(offsets, "i")
    data = bytes(content)
    spans = zip(bounds, islice(bounds, 1, None))
    if column.kind == "bytes":
        return [data[start:end] for start, end in spans]
    if data.isascii():
        text = data.decode()
        return [text[start:end] for start, end in spans]
    return [data[start:end].decode(errors="replace") for start, end in spans]  # only a NULL can hide bad bytes


def read_fixed(column: Column, data: memoryview, nulls: list[int]) -> list[Any]:
    if len(column.kind) == 1:
        return numbers(data, column.kind)
    if column.kind in ("bytes", "decimal"):
        whole = bytes(data)
        cells = [whole[at : at + column.width] for at in range(0, len(whole), column.width)]
        if column.kind == "bytes":
            return cells
        digits = [int.from_bytes(cell, "little", signed=True) for cell in cells]
        return list(map(EXACT.scaleb, digits, repeat(-column.scale)))
    counts = numbers(data, "i" if column.kind == "date" else "q")
    for row in nulls:  # what lies under a NULL may be out of range
        counts[row] = 0
    if column.kind == "date":
        return [datetime.date.fromordinal(days + EPOCH_ORDINAL) for days in counts]
    epoch = datetime.datetime(1970, 1, 1, tzinfo=datetime.timezone.utc if column.zoned else None)
    moments = [epoch + datetime.timedelta(0, 0, micros) for micros in counts]
    return moments if column.kind == "timestamp" else [moment.timetz() for moment in moments]
