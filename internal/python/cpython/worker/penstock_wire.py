"""The channel to the Go process, and the JSON in which values cross it."""

from __future__ import annotations

import base64
import contextlib
import datetime
import decimal
import json
import os
import struct
import sys
import threading
from collections.abc import Callable
from itertools import chain
from typing import Any

GREETING = b"penstock worker 1\n"
HEADER = struct.Struct("<cQ")


class Channel:
    """Takes over standard input and output, so that nothing a script does can disturb them."""

    def __init__(self) -> None:
        sys.stdout.flush()
        self.requests = os.fdopen(os.dup(0), "rb")
        self._replies = os.fdopen(os.dup(1), "wb")
        self._lock = threading.Lock()
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self._replies.write(GREETING)
        self._replies.flush()

    def receive(self) -> tuple[bytes, int] | None:
        """Return the next request's kind and the size of its payload, or None when there are no more."""
        header = self.requests.read(HEADER.size)
        return HEADER.unpack(header) if len(header) == HEADER.size else None

    def send(self, kind: bytes, *payload: Any, flush: bool = False) -> None:
        with self._lock:
            self._replies.write(HEADER.pack(kind, sum(map(len, payload))))
            self._replies.writelines(payload)
            if flush:
                self._replies.flush()


def has_text(value: Any) -> bool:
    """Tell whether str() spells a library value in full."""
    kinds = (decimal.Decimal, datetime.date, datetime.time, datetime.timedelta)
    return isinstance(value, kinds) or type(value).__name__ == "UUID"


PARSERS: dict[str, Callable[[str], Any]] = {
    "n": decimal.Decimal,
    "b": base64.b64decode,
    "d": datetime.date.fromisoformat,
    "t": datetime.time.fromisoformat,
    "m": datetime.datetime.fromisoformat,
}


class Codec:
    """The twin of host.Codec in Go."""

    def __init__(self, tag: str) -> None:
        self._tag = tag
        self._encoder = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=self._tagged)

    def encode_rows(self, emitted: list[Any]) -> bytes:
        """Encode input row, output and attributes, input row, ... as rowsReply in Go describes.

        Names are sent once, and no step is a loop in Python.
        """
        rows = emitted[2::3]
        names = list(map(tuple, rows))
        shapes = {shape: number for number, shape in enumerate(dict.fromkeys(names))}
        heads = emitted.copy()
        heads[2::3] = map(shapes.__getitem__, names)
        values = list(chain.from_iterable(map(dict.values, rows)))
        return struct.pack(f"<{len(heads) + 1}I", len(rows), *heads) + self._encoder.encode([list(shapes), values]).encode()

    def encode_values(self, first_row: int, names: list[str], values: list[Any]) -> bytes:
        """Encode rows as valuesReply in Go describes."""
        head = struct.pack("<I", first_row)
        with contextlib.suppress(TypeError):
            texts = "\0".join(values).encode()
            if texts.count(0) == len(values) - 1:
                return head + self._encoder.encode([names, []]).encode() + b"\0" + texts
        return head + self._encoder.encode([names, values]).encode()

    def decode(self, text: str) -> Any:
        return json.loads(text, object_hook=self._untagged)

    def _untagged(self, mapping: dict[str, Any]) -> Any:
        text = mapping.get(self._tag)
        return mapping if text is None else PARSERS[text[0]](text[1:])

    def _tagged(self, value: Any) -> Any:
        if isinstance(value, decimal.Decimal):
            return {self._tag: f"n{value}"}
        name = type(value).__name__
        if name in ("NaTType", "NAType"):  # the missing values of pandas
            return None
        if isinstance(value, datetime.datetime):
            # As text, nanoseconds are refused by their field rather than dropped here.
            return str(value) if getattr(value, "nanosecond", 0) else {self._tag: "m" + value.isoformat()}
        if isinstance(value, datetime.date):
            return {self._tag: "d" + value.isoformat()}
        if isinstance(value, datetime.time):
            return {self._tag: "t" + value.isoformat()}
        if isinstance(value, (bytes, bytearray)):
            return {self._tag: "b" + base64.b64encode(value).decode()}
        if name == "datetime64":
            return None if str(value) == "NaT" else str(value)
        if type(value).__module__ == "numpy" and hasattr(value, "tolist"):
            return value.tolist()
        return str(value) if has_text(value) else {self._tag: "?" + name}
