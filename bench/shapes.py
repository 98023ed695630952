#!/usr/bin/env python3
"""Time a typed copy of delimited text in shapes that nothing was tuned to, beside DuckDB and Polars.

Each shape is made from the first million orders. Every engine reads it with the types given and writes plain CSV,
and Penstock's output must hold the shape's values. Timing is as in compare.py.
"""
import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from compare import PEERS, timed


class Shape(NamedTuple):
    query: str = "FROM orders"
    written: str = ""  # DuckDB's options for writing the input
    name: str = "in.csv"
    delimiter: str = ","
    date_format: str = "%Y-%m-%d"


def each(template: str, count: int) -> str:
    return ", ".join(template.format(i=i) + f" AS c{i}" for i in range(count))


DIALECT = """header=true, auto_detect=false, quote='"', escape='"' """
SHAPES = {
    "quoted": Shape(written=", FORCE_QUOTE *"),
    "crlf": Shape(written=", NEW_LINE '\\r\\n'"),
    "day_first": Shape("SELECT * EXCLUDE updated_at FROM orders", delimiter=";", date_format="%d/%m/%Y"),
    "floats": Shape(f"SELECT {each('sqrt(order_id + {i}) / 7', 6)} FROM orders"),
    "wide_decimals": Shape(f"SELECT {each('(hash(order_id, {i}) || $$.$$ || order_id)::DECIMAL(38,10)', 4)} FROM orders"),
    "non_ascii": Shape("SELECT order_id, translate(comment, 'aeiorst', 'äé配ö送ßя') AS comment, status FROM orders"),
    "columns_500": Shape(f"SELECT {each('(hash(order_id, {i}) % 1000)::INTEGER', 500)} FROM orders LIMIT 50000"),
    "long_text": Shape("SELECT order_id, repeat(comment, 40) AS comment FROM orders LIMIT 100000"),
    "mostly_null": Shape(f"SELECT order_id, {each('if(hash(order_id, {i}) % 10 = 0, price, NULL)', 30)} FROM orders"),
    "gzip": Shape(name="in.csv.gz"),
}


def prepare(shape: Shape, data: Path, folder: Path) -> None:
    """Write the input, its types, its values as Parquet, and the flow."""
    import duckdb

    con = duckdb.connect(config={"file_search_path": str(data)})
    con.execute("CREATE VIEW orders AS FROM 'orders.parquet' LIMIT 1000000")
    con.execute(f"CREATE TABLE shape AS {shape.query}")
    options = f"HEADER, DELIMITER '{shape.delimiter}', DATEFORMAT '{shape.date_format}'{shape.written}"
    con.execute(f"COPY shape TO '{folder / shape.name}' ({options}); COPY shape TO '{folder / 'values.parquet'}'")
    types = {name: kind for name, kind, *_ in con.execute("DESCRIBE shape").fetchall()}
    (folder / "types.json").write_text(json.dumps(types))
    stages = {"read": {"type": "Sequential File", "path": shape.name}, "write": {"type": "Sequential File", "path": "penstock"}}
    link = {"from": "read", "to": "write", "schema": [f"{name} {kind} NULL" for name, kind in types.items()]}
    (folder / "flow.yaml").write_text(json.dumps({"version": 1, "stages": stages, "links": [link]}))


def duckdb_copy(shape: Shape, types: dict[str, str], folder: Path) -> Callable[[], object]:
    import duckdb

    options = f"columns={types}, {DIALECT}, delim='{shape.delimiter}', dateformat='{shape.date_format}'"
    con = duckdb.connect()
    return lambda: con.execute(f"COPY (FROM read_csv('{folder / shape.name}', {options})) TO '{folder / 'duckdb'}' (FORMAT csv)")


def polars_copy(shape: Shape, types: dict[str, str], folder: Path) -> Callable[[], object]:
    import polars as pl

    known: dict[str, Any] = {"BIGINT": pl.Int64, "INTEGER": pl.Int32, "DOUBLE": pl.Float64}
    known |= {"DECIMAL(12,2)": pl.Decimal(12, 2), "DECIMAL(38,10)": pl.Decimal(38, 10)}
    parse = [pl.col(name).str.to_date(shape.date_format) for name, kind in types.items() if kind == "DATE"]
    parse += [pl.col(name).str.to_datetime("%Y-%m-%d %H:%M:%S", cache=False) for name in types if types[name] == "TIMESTAMP"]
    schema = {name: known.get(kind, pl.String) for name, kind in types.items()}
    return lambda: pl.scan_csv(folder / shape.name, schema=schema, separator=shape.delimiter).with_columns(parse).sink_csv(
        folder / "polars", datetime_format="%Y-%m-%d %H:%M:%S", engine="streaming")


def check(types: dict[str, str], folder: Path) -> bool:
    import duckdb

    digest = "SELECT count(*), sum(hash(n, t)) FROM (SELECT row_number() OVER () AS n, t FROM {} t)"
    ours = f"read_csv('{folder / 'penstock'}', columns={types}, {DIALECT})"
    return bool(duckdb.sql(digest.format(ours)).fetchall() == duckdb.sql(digest.format(f"'{folder}/values.parquet'")).fetchall())


def run_step(step: str, shape: Shape, data: Path, folder: Path) -> None:
    if step == "prepare":
        return prepare(shape, data, folder)
    types = json.loads((folder / "types.json").read_text())
    if step == "check":
        sys.exit(not check(types, folder))
    job = {"duckdb": duckdb_copy, "polars": polars_copy}[step](shape, types, folder)
    wall, cpu = time.perf_counter(), time.process_time()
    job()
    print(json.dumps({"wall": time.perf_counter() - wall, "cpu": time.process_time() - cpu}))


def measure(args: argparse.Namespace, name: str, folder: Path) -> bool:
    def step(which: str) -> list[str]:
        return [sys.executable, __file__, args.penstock, str(args.data), name, "--step", which, "--folder", str(folder)]

    subprocess.run(step("prepare"), check=True, stdout=subprocess.DEVNULL)
    commands = {"penstock": [args.penstock, "run", str(folder / "flow.yaml")]} | {peer: step(peer) for peer in PEERS}
    walls: dict[str, list[float]] = {engine: [] for engine in commands}
    for _ in range(args.reps):
        for engine, command in commands.items():
            os.sync()
            walls[engine].append(timed(command, folder / engine, engine in PEERS).wall)
    ours, *theirs = map(statistics.median, walls.values())
    right = subprocess.run(step("check"), check=False).returncode == 0
    verdict = f"{min(theirs) / ours:5.2f}x" if right else "WRONG ANSWER"
    print(f"{name:14}", *(f"{wall:6.2f} s" for wall in (ours, *theirs)), verdict, sep=" | ", flush=True)
    return right


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("penstock", help="the built command")
    parser.add_argument("data", type=Path, help="the folder that gen.py wrote")
    parser.add_argument("shapes", nargs="*", default=list(SHAPES), help=", ".join(SHAPES))
    parser.add_argument("--reps", type=int, default=3)
    parser.add_argument("--step", help=argparse.SUPPRESS)
    parser.add_argument("--folder", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.step:
        return run_step(args.step, SHAPES[args.shapes[0]], args.data, args.folder)
    print(f"{'shape':14}", *(f"{engine:8}" for engine in ("penstock", *PEERS)), "ratio", sep=" | ")
    right = True
    for name in args.shapes:
        with tempfile.TemporaryDirectory() as folder:
            right &= measure(args, name, Path(folder))
    sys.exit(not right)


if __name__ == "__main__":
    main()
