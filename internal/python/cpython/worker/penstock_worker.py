"""Runs one script for the Go process, until that closes the channel."""

# ruff: noqa: BLE001 - whatever a script raises is reported

from __future__ import annotations

import ast
import contextlib
import copy
import decimal
import gc
import importlib
import io
import json
import os
import pickle
import struct
import sys
import threading
import time
import types
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import penstock_compile
import penstock_plain
from penstock_items import (
    METHODS,
    FreeItem,
    Item,
    Names,
    column_or_attribute,
    constant_item,
    fast_input_type,
    hint,
    input_type,
    method_or_attribute,
    output_type,
)
from penstock_tables import InputFile, as_arrow, is_table, other_pieces, table_pieces, table_rows, unchanged_columns, with_keys
from penstock_wire import Channel, Codec

LEVELS = ("TRACE", "DEBUG", "INFO", "WARN", "WARNING", "ERROR")
MUTABLE = (list, dict, tuple, bytearray)
ROWS_PER_REPLY = 8192
HEARTBEAT_SECONDS = 0.05


class Printed(io.TextIOBase):
    """Stands in for sys.stdout."""

    encoding = "utf-8"

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self.buffer = sys.stdout.buffer

    def write(self, text: str) -> int:
        self._channel.send(b"p", text.encode(errors="backslashreplace"))
        return len(text)

    def fileno(self) -> int:
        return 1


class Logger:
    """Is log."""

    def __init__(self, worker: Worker) -> None:
        for level in LEVELS:
            setattr(self, level.lower(), self._method(worker, level))

    @staticmethod
    def _method(worker: Worker, level: str) -> Callable[..., None]:
        return lambda message, *args: worker.log(level, str(message) % args if args else message)


class Context:
    """Is _ctx."""

    _penstock_worker: Worker

    def __init__(self, worker: Worker) -> None:
        self.__dict__.update(_penstock_worker=worker, push=worker.push, drop=worker.drop, log=worker.log)

    def get(self, name: str) -> Any:
        found = self._penstock_worker.find_item(name)
        return self._penstock_worker.items.setdefault(name.lower(), FreeItem()) if found is None else found

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return self.get(name)

    def __setattr__(self, name: str, source: Any) -> None:
        if not isinstance(source, (dict, Item)):
            raise TypeError(f"an item is made from a dict, not from {type(source).__name__}")
        attributes, target = snapshot(source), self.get(name)
        type(target).clear(target)
        type(target).update(target, attributes)

    def __contains__(self, name: str) -> bool:
        return self._penstock_worker.find_item(name) is not None

    __getitem__ = get
    __setitem__ = __setattr__


def detach(value: Any) -> Any:
    """Copy a value if it can change."""
    return copy.deepcopy(value) if isinstance(value, MUTABLE) else value


def snapshot(row: Any) -> dict[str, Any]:
    """Copy a row, so that later changes to it are not emitted."""
    if not isinstance(row, (dict, Item)):
        raise TypeError(f"a row must be a dict or an item, not {type(row).__name__}")
    attributes = Item.copy(row) if isinstance(row, Item) else dict(row)
    for name, value in attributes.items():
        if isinstance(value, MUTABLE):
            attributes[name] = copy.deepcopy(value)
    return attributes


def holds_rows(value: Any) -> bool:
    """Tell whether what a script returned is a collection of rows, and not one row or a table."""
    single = is_table(value) or hasattr(value, "keys") or isinstance(value, (str, bytes, bytearray))
    return isinstance(value, Iterable) and not single


class Worker:
    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.row = 0
        self.rows_before = 0  # of earlier batches
        self.script: Callable[..., Any] | None = None
        self.emitted: list[Any] = []  # input row, output and attributes, in turn
        self.plain_columns: list[str] = []  # those that the script returns, if it is flattened
        self.values: list[Any] = []  # what it has returned, from self.row on
        self.bulk_rows: list[dict[str, Any]] = []
        self.libraries: list[str] = []  # to import while the input is read
        self.items: dict[str, Any] = {}
        self.lasting_items: dict[str, Any] = {}
        # What the current run has done; busy says that any of it, or the items, must be reset.
        self.busy = self.pushed = self.dropped = False
        self.pushed_output: dict[str, Any] | None = None

    def configure(self, size: int) -> None:
        settings = self.settings = types.SimpleNamespace(**json.loads(self.channel.requests.read(size)))
        self.codec = Codec(settings.tag)
        self.input_file = InputFile(settings.table_file) if settings.table_file else None
        read = Names(settings.columns, "the input", settings.input_names)
        self.new_input = input_type(read) if settings.wants_item else fast_input_type(read)
        if settings.imports:
            sys.path.insert(0, settings.imports)
        main = sys.modules["__main__"] = types.ModuleType("__main__")
        names = self.names = main.__dict__
        variables = [(variable["name"], self.codec.decode(variable["value"])) for variable in settings.variables]
        attributes = [(name, self.codec.decode(value)) for name, value in settings.attributes]
        names.update({variable["token"]: value for variable, (_, value) in zip(settings.variables, variables)})
        names.update(
            _input=constant_item(attributes, "" if settings.is_step else "_input, which holds a row only in mode: row,"),
            localVariable=constant_item(variables, "localVariable"),
            output=FreeItem(),
            INPUT_DATA=None,
            _ctx=Context(self),
            log=Logger(self),
        )
        texts = {variable["token"]: variable["text"] for variable in settings.variables}
        setup, script = (penstock_compile.parse(texts=texts, **source) for source in (settings.setup, settings.script))
        # Unless it is, a later row may change what an earlier one emitted, so that must be copied.
        self.stateless = not settings.setup["text"] and penstock_compile.imports_only_standard(script)
        sets_context = any("context" in source["text"] for source in (settings.setup, settings.script))
        if not settings.per_row:
            self.libraries = ["pyarrow.ipc"] * bool(self.input_file) + penstock_compile.leading_libraries(script)
        self.suit_items([setup, script])
        parameters: list[str] = []
        if (
            settings.per_row
            and settings.links
            and not (settings.wants_rows or sets_context or penstock_plain.reaches_items(setup))
        ):
            flat = penstock_plain.flatten(script, read, Names(settings.output_names), self.stateless)
            script, parameters, self.plain_columns = flat or (script, [], [])
            names.update(_penstock_unset=settings.tag, _penstock_detach=detach)
        lasting = penstock_compile.run_setup(settings.setup["name"], setup, names) | {"output"}
        self.script = penstock_compile.define(settings.script["name"], script, names, lasting, parameters)
        self.lasting_items, self.items = self.items, {}
        self.decimal_context = decimal.getcontext().copy() if sets_context else None

    def suit_items(self, trees: list[ast.Module]) -> None:
        """Fit the items to how the script uses them, and the script to the names of their columns."""
        written = self.settings.output_names or []
        columns = {name.lower() for name in (*written, *self.settings.columns)}
        if shared := columns & METHODS:
            self.names.update(_penstock_column=column_or_attribute, _penstock_method=method_or_attribute)
            for tree in trees:
                ast.fix_missing_locations(penstock_compile.Disambiguator(shared).visit(tree))
        checked = not penstock_compile.only_names_columns(trees, written)
        self.new_output = output_type(Names(written, "the output"), checked) if written else FreeItem

    def find_item(self, name: str) -> Any:
        self.busy, name = True, name.lower()
        if name in ("output", "_input"):
            return self.names[name]
        return self.lasting_items.get(name, self.items.get(name))

    def log(self, level: str, message: Any) -> None:
        if level.upper() not in LEVELS:
            raise ValueError(f'unknown log level "{level}"; want DEBUG, INFO, WARNING or ERROR')
        self.channel.send(b"l", f"{level} {message}".encode(errors="backslashreplace"))

    def drop(self) -> None:
        self.busy = self.dropped = True

    def find_link(self, name: str) -> int:
        links = self.settings.links
        for key in ("name", "stage"):
            for i, link in enumerate(links):
                if link[key].rpartition("/")[2].lower() == name.lower():
                    return i
        raise ValueError(f'unknown output link "{name}"{hint(name, [known for link in links for known in link.values()])}')

    def push(self, item: Any = None, link: str | None = None) -> None:
        if self.script is None:
            raise RuntimeError("setup cannot push rows")
        output = self.names["output"]
        item = output if item is None else item
        index = 0 if link is None else self.find_link(link)
        self.busy = self.pushed = True
        if is_table(item):
            self.push_table(item, index)
            return
        attributes = snapshot(item)
        self.emitted += (self.row, index, attributes)
        if item is output:
            self.pushed_output = attributes
        if len(self.emitted) >= 3 * ROWS_PER_REPLY:
            self.flush()

    def push_table(self, table: Any, link: int) -> None:
        table = with_keys(table)
        arrow = as_arrow(table)
        if arrow is None:
            for row in table_rows(table):
                self.emitted += (self.row, link, row)
        elif self.settings.links:
            self.flush()
            for _, stream in table_pieces(arrow):
                self.channel.send(b"t", struct.pack("<II", self.row, link), stream)

    def finish_run(self, returned: Any) -> None:
        """Emit what the script returned and what it left in output."""
        if type(returned) is list and all(type(row) is dict for row in returned):
            self.pushed = True
            for row in returned:
                self.emitted += (self.row, 0, row if self.stateless else snapshot(row))
            if any(row is self.names["output"] for row in returned):
                self.pushed_output = self.names["output"]
        elif returned is not None:
            self.pushed = True
            for row in returned if holds_rows(returned) else [returned]:
                self.push(snapshot(row) if row is None else row)
        output = self.names["output"]
        if self.dropped:
            return
        if output and (attributes := snapshot(output)) != self.pushed_output:
            self.emitted += (self.row, 0, attributes)
        elif self.settings.pass_through and not self.pushed:
            self.emitted += (self.row, 0, {})

    def reset(self) -> None:
        self.busy = self.pushed = self.dropped = False
        self.pushed_output = None
        self.items.clear()

    def receive_rows(self, size: int) -> tuple[int, Iterator[tuple[Any, ...]]]:
        count, *columns = pickle.loads(self.channel.requests.read(size))
        return count, zip(*columns) if columns else iter([()] * count)

    def each_row(self, size: int) -> None:
        count, rows = self.receive_rows(size)
        if self.plain_columns:
            self.run_plain_rows(rows)
        else:
            self.run_rows(rows)
        self.rows_before += count

    def run_plain_rows(self, rows: Iterator[tuple[Any, ...]]) -> None:
        script, values = self.script, self.values
        assert script is not None
        self.row = 0
        while True:
            try:
                for row in rows:
                    values += script(*row)
                break
            except BaseException as raised:
                self.flush_values()
                self.report(raised)
                self.row += 1
                if not self.settings.rejecting:
                    return
        self.flush_values()

    def flush_values(self) -> None:
        names, values, width = self.plain_columns, self.values, len(self.plain_columns)
        try:
            self.channel.send(b"v", self.codec.encode_values(self.row, names, values))
        except (TypeError, ValueError, RecursionError):
            for row, at in enumerate(range(0, len(values), width), self.row):
                attributes = {
                    name: value for name, value in zip(names, values[at : at + width]) if value is not self.settings.tag
                }
                if attributes or self.settings.pass_through:
                    self.send_alone([row, 0, attributes])
        self.row += len(values) // width
        values.clear()

    def run_rows(self, rows: Iterable[tuple[Any, ...]]) -> None:
        script, names, emitted, new_output, settings = self.script, self.names, self.emitted, self.new_output, self.settings
        assert script is not None
        keys = settings.columns
        wants_rows, pass_through, stateless = settings.wants_rows, settings.pass_through, self.stateless
        new_input, decimal_context = self.new_input, self.decimal_context
        for self.row, values in enumerate(rows):
            names["_input"] = new_input(values)
            names["output"] = output = new_output()
            if wants_rows:
                names["INPUT_DATA"] = [dict(zip(keys, values))]
            if decimal_context:
                decimal.setcontext(decimal_context.copy())
            try:
                returned = script()
                if returned is None and stateless and not self.busy and names["output"] is output:
                    if pass_through or output.__dict__:
                        emitted += (self.row, 0, output.__dict__)
                    continue
                self.finish_run(returned)
            except BaseException as raised:
                self.report(raised)
                if not settings.rejecting:
                    break
            self.reset()

    def add_rows(self, size: int) -> None:
        keys = self.settings.columns
        gc.disable()  # it would search the growing list again and again, and find nothing
        self.bulk_rows += [dict(zip(keys, row)) for row in self.receive_rows(size)[1]]
        gc.freeze()
        gc.enable()

    def once(self, _size: int) -> None:
        assert self.script is not None
        given = None
        if self.input_file:
            given = self.names["INPUT_TABLE"] = self.input_file.read()
        if self.settings.input_names is not None and self.settings.wants_rows:
            self.names["INPUT_DATA"], self.bulk_rows = self.bulk_rows, []
        self.names["output"] = self.new_output()
        self.stateless = True  # no row comes later
        try:
            returned = self.script()
        except SystemExit as ended:  # how a script that was a program of its own says it is done
            if ended.code:
                raise
            returned = None
        is_last = is_table(returned) and self.settings.links and not self.settings.is_step and not self.names["output"]
        table = as_arrow(with_keys(returned)) if is_last else None
        if table is None:
            self.finish_run(returned)
            return
        self.flush()
        sources = unchanged_columns(table, given)
        self.channel.send(b"s", json.dumps(sources).encode())
        for first, stream in other_pieces(table, given, sources) if sources else table_pieces(table):
            self.channel.send(b"t", struct.pack("<II", first, 0), stream, flush=True)

    def flush(self) -> None:
        """Send the emitted rows."""
        for start in range(0, len(self.emitted) if self.settings.links else 0, 3 * ROWS_PER_REPLY):
            part = self.emitted[start : start + 3 * ROWS_PER_REPLY]
            try:
                self.channel.send(b"r", self.codec.encode_rows(part))
            except (TypeError, ValueError, RecursionError):
                for at in range(0, len(part), 3):
                    self.send_alone(part[at : at + 3])
        self.emitted.clear()

    def send_alone(self, row: list[Any]) -> None:
        try:
            self.channel.send(b"r", self.codec.encode_rows(row))
        except (TypeError, ValueError, RecursionError) as raised:
            self.report(raised.with_traceback(None), row[0])

    def report(self, raised: BaseException, row: int | None = None) -> None:
        import traceback

        kind = type(raised)
        name = kind.__name__ if kind.__module__ in ("builtins", "__main__") else f"{kind.__module__}.{kind.__name__}"
        frames = [
            {"file": frame.f_code.co_filename, "line": line, "function": frame.f_code.co_name}
            for frame, line in traceback.walk_tb(raised.__traceback__)
            if frame.f_code.co_filename != "<penstock>"
        ]
        try:
            text = str(raised)
        except Exception:
            text = ""
        if isinstance(raised, SyntaxError) and self.script is None and raised.filename:
            frames, text = [{"file": raised.filename, "line": raised.lineno or 1, "function": "<module>"}], raised.msg
        reply = {"row": self.row if row is None else row, "message": f"{name}: {text}" if text else name, "frames": frames}
        self.channel.send(b"x", json.dumps(reply).encode())


def beat(worker: Worker, working: threading.Event) -> None:
    """Tell the Go process which row is being run, and end if that process has gone."""
    while working.wait():
        time.sleep(HEARTBEAT_SECONDS)
        try:
            if working.is_set():
                worker.channel.send(b"h", b"%d %d" % (worker.rows_before + worker.row, len(worker.values)), flush=True)
        except OSError:
            if hasattr(os, "killpg"):
                os.killpg(os.getpid(), 9)
            os._exit(1)


def main() -> None:
    channel = Channel()
    worker, working = Worker(channel), threading.Event()
    sys.stdout = Printed(channel)
    gc.set_threshold(50_000)  # rows in hand are many small containers, and none of them is garbage
    threading.Thread(target=beat, args=(worker, working), daemon=True).start()
    handlers = {b"c": worker.configure, b"e": worker.each_row, b"a": worker.add_rows, b"o": worker.once}
    while request := channel.receive():
        working.set()
        try:
            handlers[request[0]](request[1])
            worker.flush()
        except BaseException as raised:
            worker.report(raised)
        working.clear()
        channel.send(b"d", flush=True)
        while worker.libraries:
            # An import is slow, and the input is still being read. If it fails, it fails again when it counts.
            with contextlib.suppress(Exception):
                importlib.import_module(worker.libraries.pop(0))
    sys.stdout = sys.stderr
    worker.names.clear()  # closes the files that the script left open
