#!/usr/bin/env python3
"""Run one workload of corners.toml on one peer; print {"wall", "cpu"} of the work alone as JSON.

usage: corner_peers.py ENGINE WORKLOAD FOLDER OUT_FILE CAP_SECONDS

A peer that is still at work after the cap is stopped, and its times are infinite.
"""
import functools
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from corner_data import INPUTS, WORKLOADS, Workload, input_path, outputs, types_of
from peers import ORDERS, label, report

TIMESTAMP = "%Y-%m-%d %H:%M:%S"


def delimited_inputs(work: Workload, folder: Path) -> dict[str, tuple[str, dict[str, str]]]:
    """The path and column types of each input that is CSV. A workload's own code reads the others."""
    names = [name for name in work.get("inputs", ["orders"]) + work.get("references", []) if "stage" not in INPUTS[name]]
    return {name: (str(input_path(name, folder)) + "/*.csv" * ("files" in INPUTS[name]), types_of(name, folder)) for name in names}


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def duckdb_job(work: Workload, folder: Path, paths: list[Path]) -> Callable[[], object]:
    import duckdb

    con = duckdb.connect(config={"file_search_path": str(folder)})
    con.execute("SET enable_progress_bar = false")
    if "label(" in str(work["duckdb"]):
        import pandas  # noqa: F401  (DuckDB imports it lazily; keep that out of the timing)
        con.create_function("label", label, ["INTEGER", "VARCHAR", "VARCHAR"], "VARCHAR", null_handling="special")
    statements = [f"""CREATE VIEW {name} AS FROM read_csv('{path}', columns={types}, header=true, auto_detect=false,
                      quote='"', escape='"' {work.get('duckdb_read', '')})"""
                  for name, (path, types) in delimited_inputs(work, folder).items()]
    queries = [query.replace("$ORDERS", str(ORDERS)) for query in listed(work["duckdb"])]
    if "repeat" in work:
        con.execute("SET max_expression_depth = 100000")
        queries = [functools.reduce(lambda inner, _: queries[0].replace("orders", f"({inner})"), range(work["repeat"] - 1), queries[0])]
    statements += queries[:-len(paths)]
    written = work.get("duckdb_write", "FORMAT csv")
    statements += [f"COPY ({query}) TO '{path}' ({written})" for query, path in zip(queries[-len(paths):], paths)]
    return lambda: con.execute(";".join(statements))


def polars_job(work: Workload, folder: Path, paths: list[Path]) -> Callable[[], object]:
    import polars as pl

    modules: dict[str, Any] = {"pl": pl}
    if "pyarrow" in work["polars"]:
        import pyarrow.compute
        modules["pyarrow"] = pyarrow

    known: dict[str, Any] = {"BIGINT": pl.Int64, "INTEGER": pl.Int32, "DOUBLE": pl.Float64, "DECIMAL(12,2)": pl.Decimal(12, 2)}

    def scan(path: str, types: dict[str, str]) -> pl.LazyFrame:
        # As in peers.py, dates are read as text and parsed with a stated format, which is faster.
        parse = [pl.col(name).str.to_date("%Y-%m-%d") for name, kind in types.items() if kind == "DATE"]
        parse += [pl.col(name).str.to_datetime(TIMESTAMP, cache=False) for name, kind in types.items() if kind == "TIMESTAMP"]
        schema = {name: known.get(kind, pl.String) for name, kind in types.items()}
        return pl.scan_csv(path, schema=schema).with_columns(parse)

    def job() -> None:
        names = modules | {"c": pl.col, "label": label, "folder": folder, "out": paths[0], "TIMESTAMP": TIMESTAMP}
        names |= {name: scan(*found) for name, found in delimited_inputs(work, folder).items()}
        code = compile(f"({work['polars']})", "corners.toml", "eval")
        for _ in range(work.get("repeat", 1)):
            names["orders"] = result = eval(code, names)
        if result is not None:  # or else the code has written its own format
            sinks = [frame.sink_csv(path, datetime_format=TIMESTAMP, lazy=True) for frame, path in zip(listed(result), paths)]
            pl.collect_all(sinks, engine="streaming")

    return job


def main() -> None:
    engine, name, folder, out, cap = sys.argv[1:]
    work = WORKLOADS[name]
    report({"duckdb": duckdb_job, "polars": polars_job}[engine](work, Path(folder), outputs(work, Path(out))), float(cap))


if __name__ == "__main__":
    main()
