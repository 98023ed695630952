#!/usr/bin/env python3
"""The inputs and workloads of corners.toml. As a program, it writes one input.

usage: corner_data.py INPUT DATA_DIR FOLDER

The folder is named after the number of orders.
"""
import json
import sys
import tomllib
from pathlib import Path
from typing import Any

Workload = dict[str, Any]

_DECLARED = tomllib.loads(Path(__file__).with_name("corners.toml").read_text(encoding="utf-8"))
INPUTS: dict[str, dict[str, Any]] = _DECLARED["input"]
WORKLOADS: dict[str, Workload] = _DECLARED["workload"]
CSV: dict[str, Any] = {"type": "Sequential File"}


def input_path(name: str, folder: Path) -> Path:
    return folder / str(INPUTS[name].get("file", f"{name}.csv"))


def types_of(name: str, folder: Path) -> dict[str, str]:
    return dict(json.loads((folder / f"{name}.types").read_text()))


def outputs(work: Workload, first: Path) -> list[Path]:
    return [first.with_name(f"{first.name}{i or ''}") for i in range(len(work.get("outputs", [{}])))]


def deal(path: Path, folder: Path, files: int) -> None:
    """Cut a CSV file with no line end in its cells into a folder of small ones."""
    header, *lines = path.read_bytes().splitlines(keepends=True)
    folder.mkdir()
    each = -(-len(lines) // files)
    for start in range(0, len(lines), each):
        (folder / f"{start:09}.csv").write_bytes(header + b"".join(lines[start:start + each]))
    path.unlink()


def write(name: str, data: Path, folder: Path) -> None:
    import duckdb

    spec, con = INPUTS[name], duckdb.connect(str(folder / "orders.duckdb"))
    con.execute(f"SET enable_progress_bar = false; SET VARIABLE rows = {int(folder.name)}")
    if name == "orders":
        # More orders than gen.py wrote are the same ones again, with new numbers. Ten share a customer.
        generated = con.read_parquet(str(data / "orders.parquet")).create_view("generated")
        count = generated.shape[0]
        again = " UNION ALL ".join(f"SELECT * REPLACE (order_id + {done} AS order_id) FROM generated"
                                   for done in range(0, int(folder.name), count))
        con.execute(f"""CREATE OR REPLACE TABLE orders AS
            SELECT * REPLACE (1 + (hash(order_id) % (getvariable('rows') // 10 + 1))::BIGINT AS customer_id)
            FROM ({again}) WHERE order_id <= getvariable('rows')""")
    types = {column: kind for column, kind, *_ in con.execute(f"DESCRIBE {spec['query']}").fetchall()}
    (folder / f"{name}.types").write_text(json.dumps(types | spec.get("declared", {})))
    partial = folder / "partial"
    con.execute(f"COPY ({spec['query']}) TO '{partial}' ({spec.get('written', 'FORMAT csv')})")
    if "files" in spec:
        deal(partial, input_path(name, folder), spec["files"])
    else:
        partial.rename(input_path(name, folder))


if __name__ == "__main__":
    write(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
