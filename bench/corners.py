#!/usr/bin/env python3
"""Time the stages, formats, functions and Python engines that compare.py leaves out, and print a Markdown table.

The workloads are in corners.toml. Timing is as in compare.py, and each output must equal that of every peer that
finished. Exits 1 if one differs.
"""
import argparse
import filecmp
import fnmatch
import importlib.util
import itertools
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from compare import PEERS, Run, child, same_answer, timed, warm
from corner_data import CSV, INPUTS, WORKLOADS, Workload, input_path, outputs, types_of


def flow_command(penstock: str, path: Path, stages: dict[str, Any], links: list[dict[str, Any]]) -> list[str]:
    path.write_text(json.dumps({"version": 1, "stages": stages, "links": links}, ensure_ascii=False))
    return [penstock, "run", str(path)]


def schema_of(name: str, folder: Path, columns: list[str] | None = None) -> list[Any]:
    """An input's fields, with the options that its format needs."""
    spec = INPUTS[name]
    types, options = types_of(spec.get("copy_of", name), folder), spec.get("fields", {})
    return [{"name": c, "type": types[c], "nullable": True} | options[c] if c in options else f"{c} {types[c]} NULL"
            for c in columns or types]


def file_stage(name: str, path: Path) -> dict[str, Any]:
    return {**INPUTS[name].get("stage", CSV), "path": str(path)}


def convert(penstock: str, source: dict[str, Any], target: dict[str, Any], schema: list[Any], scratch: Path) -> None:
    links = [{"from": "source", "to": "target", "schema": schema}]
    timed(flow_command(penstock, scratch / "convert.yaml", {"source": source, "target": target}, links), scratch / "log", False)


def prepare(args: argparse.Namespace, name: str, folder: Path, scratch: Path) -> None:
    """Write an input unless it is there: DuckDB runs its query, or Penstock copies another into its format."""
    spec, path = INPUTS[name], input_path(name, folder)
    if path.exists():
        return
    if name != "orders":
        prepare(args, "orders", folder, scratch)
    if original := spec.get("copy_of"):
        prepare(args, original, folder, scratch)
        source = file_stage(original, input_path(original, folder))
        convert(args.penstock, source, file_stage(name, path), schema_of(name, folder), scratch)
    else:
        subprocess.run(child("corner_data.py", name, args.data, folder), check=True)


def flow_of(work: Workload, folder: Path, out: Path) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The sources, then the workload's stage as many times as it says, then a target for each output."""
    chain = [f"work{i}" for i in range(work.get("repeat", 1))]
    stage = work.get("stage", {"type": "Copy"})
    stages = dict.fromkeys(chain, stage | {"python": sys.executable} if stage.get("engine") == "cpython" else stage)
    links: list[dict[str, Any]] = []
    for kind, names in (("primary", work.get("inputs", ["orders"])), ("reference", work.get("references", []))):
        for name in names:
            source = f"{name}{len(links)}"
            stages[source] = file_stage(name, input_path(name, folder))
            schema = {} if work.get("inferred") else {"schema": schema_of(name, folder, work.get("columns"))}
            links.append({"from": source, "to": chain[0], "kind": kind} | schema)
    links += [{"from": a, "to": b} for a, b in itertools.pairwise(chain)]
    for path, options in zip(outputs(work, out), work.get("outputs", [{}])):
        link = {"from": chain[-1], "to": path.name} | options
        if "adds" in link:
            link["schema"] = links[0]["schema"] + link.pop("adds")
        if "writes" in work:
            link["schema"] = schema_of(work["writes"], folder)
        stages[path.name] = file_stage(work.get("writes", "orders"), path)
        links.append(link)
    return stages, links


def is_right(args: argparse.Namespace, work: Workload, peers: list[str], folder: Path, scratch: Path) -> bool | None:
    """Whether the answers agree, or None if there is none to compare with."""
    ours = outputs(work, scratch / "penstock")
    if "writes" in work:
        source = file_stage(work["writes"], ours[0])
        ours = [scratch / "read_back"]
        convert(args.penstock, source, CSV | {"path": str(ours[0])}, schema_of(work["writes"], folder), scratch)
    answers = [outputs(work, scratch / peer) for peer in peers]
    if "equals" in work:
        answers = [[input_path(work["equals"], folder)]]
    pairs = [pair for theirs in answers for pair in zip(ours, theirs[:work.get("compared")])]
    if not pairs:
        return None
    return all(filecmp.cmp(a, b, shallow=False) or same_answer(a, b, work.get("ordered", True)) for a, b in pairs)


def print_row(cells: list[Any]) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def measure(args: argparse.Namespace, name: str, scratch: Path) -> bool:
    """Print one workload's row, and return whether nothing was wrong."""
    work = WORKLOADS[name]
    rows = min(args.rows, work.get("max_rows", args.rows))
    folder = args.inputs.resolve() / str(rows)
    folder.mkdir(parents=True, exist_ok=True)
    for needed in work.get("inputs", ["orders"]) + work.get("references", []):
        prepare(args, needed, folder, scratch)
        warm(input_path(needed, folder))
    if "writes" in work:  # the target takes that input's types
        prepare(args, work["writes"], folder, scratch)
    commands = {"penstock": flow_command(args.penstock, scratch / "flow.yaml", *flow_of(work, folder, scratch / "penstock"))}
    if all(map(importlib.util.find_spec, work.get("needs", []))):
        commands |= {p: child("corner_peers.py", p, name, folder, scratch / p, args.cap) for p in args.peers if p in work}
    if args.peers:
        commands["disk"] = child("disk.py", scratch / "disk", *outputs(work, scratch / "penstock"))
    runs: dict[str, list[Run]] = {engine: [] for engine in commands}
    for _ in range(args.reps):
        for engine, command in commands.items():
            os.sync()
            runs[engine].append(timed(command, scratch / engine, engine != "penstock"))
    ours, *theirs = (Run(*map(statistics.median, zip(*each))) for each in runs.values())
    walls = {peer: run.wall for peer, run in zip(list(runs)[1:], theirs)}
    disk = [f"{walls.pop('disk'):.2f}"] if args.peers else []
    right = is_right(args, work, [peer for peer in walls if walls[peer] < math.inf], folder, scratch)
    cells = [f"`{name}`", work["work"], f"{rows:,}", f"{ours.wall:.3f}", f"{ours.cpu:.2f}", f"{ours.rss_mb:.0f}"]
    cells += ["" if p not in walls else f"{walls[p]:.2f}" if walls[p] < math.inf else f"over {args.cap:g}" for p in args.peers]
    fastest = min(walls.values(), default=0)
    ratio = f"{'over ' * (fastest == math.inf)}{min(fastest, args.cap) / ours.wall:.1f}x" if walls else ""
    print_row([*cells, *disk, ratio, {True: "agrees", False: "WRONG", None: ""}[right]])
    return right is not False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("penstock", help="the built command")
    parser.add_argument("data", type=Path, help="the folder that gen.py wrote")
    parser.add_argument("workloads", nargs="*", default=["*"], help="names or patterns: " + ", ".join(WORKLOADS))
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--reps", type=int, default=1)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS, help="with none, Penstock runs alone")
    parser.add_argument("--cap", type=float, default=5, help="the seconds after which a peer is stopped")
    parser.add_argument("--inputs", type=Path, help="a folder that keeps the inputs for the next run")
    args = parser.parse_args()
    if unknown := [pattern for pattern in args.workloads if not fnmatch.filter(WORKLOADS, pattern)]:
        parser.error(f"no workload matches {', '.join(unknown)}")
    titles = {"duckdb": "DuckDB, s", "polars": "Polars, s"}
    header = ["Workload", "Work", "Rows", "Penstock, s", "its CPU s", "its MB", *map(titles.get, args.peers)]
    header += ["Disk alone, s"] * bool(args.peers) + ["Ratio", "Answer"]
    print_row(header)
    print_row(["---"] * len(header))
    right = True
    with tempfile.TemporaryDirectory() as inputs:
        args.inputs = args.inputs or Path(inputs)
        for name in (name for pattern in args.workloads for name in fnmatch.filter(WORKLOADS, pattern)):
            with tempfile.TemporaryDirectory() as scratch:
                right &= measure(args, name, Path(scratch))
    sys.exit(not right)


if __name__ == "__main__":
    main()
