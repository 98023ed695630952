#!/usr/bin/env python3
"""Time a typed copy of delimited text in shapes that nothing was tuned to, beside DuckDB and Polars.

Each shape is made from the orders. Every engine reads it with the types given and writes plain CSV, and Penstock's
output must hold the shape's values. Timing is as in compare.py, and the column "disk" is from disk.py.
"""
import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from compare import PEERS, child, timed
from peers import report


class Shape(NamedTuple):
    query: str = "FROM orders"
    written: str = ""  # DuckDB's options for writing the input
    spelled: str = "*"  # how the input has the columns, if not as DuckDB would write them
    name: str = "in.csv"
    delimiter: str = ","
    date_format: str = "%Y-%m-%d"
    one_in: int = 1  # a shape with long rows has fewer of them


def each(template: str, count: int) -> str:
    return ", ".join(template.format(i=i) + f" AS c{i}" for i in range(count))


DIALECT = """header=true, auto_detect=false, quote='"', escape='"' """
SHAPES = {
    "quoted": Shape(written=", FORCE_QUOTE *"),
    "crlf": Shape(written=", NEW_LINE '\\r\\n'"),
    "day_first": Shape("SELECT * EXCLUDE updated_at FROM orders", delimiter=";", date_format="%d/%m/%Y"),
    "floats": Shape(f"SELECT {each('sqrt(order_id + {i}) / 7', 6)} FROM orders"),
    "scientific": Shape(f"SELECT {each('(1 + hash(order_id, {i}) % 999999) / 1000', 6)} FROM orders", spelled="printf('%e', COLUMNS(*))"),
    "padded": Shape(f"SELECT {each('(hash(order_id, {i}) % 100000)::INTEGER', 6)} FROM orders", spelled="printf('%10d', COLUMNS(*))"),
    "wide_decimals": Shape(f"SELECT {each('(hash(order_id, {i}) || $$.$$ || order_id)::DECIMAL(38,10)', 4)} FROM orders"),
    "non_ascii": Shape("SELECT order_id, translate(comment, 'aeiorst', 'äé配ö送ßя') AS comment, status FROM orders"),
    "columns_500": Shape(f"SELECT {each('(hash(order_id, {i}) % 1000)::INTEGER', 500)} FROM orders", one_in=20),
    "long_text": Shape("SELECT order_id, repeat(comment, 40) AS comment FROM orders", one_in=10),
    "json_text": Shape("SELECT order_id, to_json({id: customer_id, s: status, r: region, q: quantity})::VARCHAR AS note FROM orders"),
    "mostly_null": Shape(f"SELECT order_id, {each('if(hash(order_id, {i}) % 10 = 0, price, NULL)', 30)} FROM orders"),
    "gzip": Shape(name="in.csv.gz"),
}


def prepare(shape: Shape, rows: int, data: Path, folder: Path) -> None:
    """Write the input, its types, its values as Parquet, and the flow."""
    import duckdb

    con = duckdb.connect(config={"file_search_path": str(data)})
    con.execute(f"CREATE VIEW orders AS FROM read_parquet({['orders.parquet'] * 10}) LIMIT {max(rows // shape.one_in, 10)}")
    con.execute(f"CREATE TABLE shape AS {shape.query}")
    options = f"HEADER, DELIMITER '{shape.delimiter}', DATEFORMAT '{shape.date_format}'{shape.written}"
    con.execute(f"COPY (SELECT {shape.spelled} FROM shape) TO '{folder / shape.name}' ({options})")
    con.execute(f"COPY shape TO '{folder / 'values.parquet'}'")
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


def run_step(args: argparse.Namespace) -> None:
    shape, folder = SHAPES[args.shapes[0]], args.folder
    if args.step == "prepare":
        return prepare(shape, args.rows, args.data, folder)
    types = json.loads((folder / "types.json").read_text())
    if args.step == "check":
        sys.exit(not check(types, folder))
    report({"duckdb": duckdb_copy, "polars": polars_copy}[args.step](shape, types, folder), args.cap)


def measure(args: argparse.Namespace, name: str, folder: Path) -> bool:
    def step(which: str) -> list[str]:
        options = [f"--step={which}", f"--folder={folder}", f"--rows={args.rows}", f"--cap={args.cap}"]
        return [sys.executable, __file__, args.penstock, str(args.data), name, *options]

    subprocess.run(step("prepare"), check=True, stdout=subprocess.DEVNULL)
    commands = {"penstock": [args.penstock, "run", str(folder / "flow.yaml")]} | {peer: step(peer) for peer in PEERS}
    commands["disk"] = child("disk.py", folder / "disk", folder / "penstock")
    walls: dict[str, list[float]] = {engine: [] for engine in commands}
    for _ in range(args.reps):
        for engine, command in commands.items():
            os.sync()
            walls[engine].append(timed(command, folder / engine, engine != "penstock").wall)
    ours, *theirs, disk = map(statistics.median, walls.values())
    right = subprocess.run(step("check"), check=False).returncode == 0
    verdict = f"{min(theirs) / ours:5.2f}x" if right else "WRONG ANSWER"
    print(f"{name:14}", *(f"{wall:6.3f} s" for wall in (ours, *theirs, disk)), verdict, sep=" | ", flush=True)
    return right


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("penstock", help="the built command")
    parser.add_argument("data", type=Path, help="the folder that gen.py wrote")
    parser.add_argument("shapes", nargs="*", default=list(SHAPES), help=", ".join(SHAPES))
    parser.add_argument("--reps", type=int, default=3)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--cap", type=float, default=5, help="the seconds after which a peer is stopped")
    parser.add_argument("--step", help=argparse.SUPPRESS)
    parser.add_argument("--folder", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.step:
        return run_step(args)
    print(f"{'shape':14}", *(f"{engine:8}" for engine in ("penstock", *PEERS, "disk")), "ratio", sep=" | ")
    right = True
    for name in args.shapes:
        with tempfile.TemporaryDirectory() as folder:
            right &= measure(args, name, Path(folder))
    sys.exit(not right)


if __name__ == "__main__":
    main()
