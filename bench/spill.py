#!/usr/bin/env python3
"""Time workloads under a memory limit on two sizes of input, and print how time and memory grow.

The output of the larger run must equal, byte for byte, that of a run with the default memory. Exits 1 if it does not.
"""
import argparse
import hashlib
import os
import statistics
import sys
import tempfile
from pathlib import Path

from compare import Run, timed, warm


def run(penstock: str, workload: str, data: Path, out: Path, *options: str) -> Run:
    flow = Path(__file__).parent / "flows" / f"{workload}.yaml"
    out.unlink(missing_ok=True)
    os.sync()
    warm(data / "orders.csv")
    return timed([penstock, "run", str(flow), "-p", f"data={data.resolve()}", "-p", f"out={out}", *options], out, False)


def median_run(args: argparse.Namespace, workload: str, data: Path, out: Path) -> Run:
    """The median times of some runs under the limit, and their highest peak."""
    walls, cpus, peaks = zip(*(run(args.penstock, workload, data, out, "--memory", args.memory) for _ in range(args.reps)))
    return Run(statistics.median(walls), statistics.median(cpus), max(peaks))


def digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("penstock", help="the built command")
    parser.add_argument("small", type=Path, help="a folder that gen.py wrote")
    parser.add_argument("large", type=Path, help="one that it wrote with --scale 10")
    parser.add_argument("workloads", nargs="+", help="names of files in flows/, without .yaml")
    parser.add_argument("--memory", default="512MiB")
    parser.add_argument("--reps", type=int, default=3)
    args = parser.parse_args()
    right = True
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch) / "out"
        for workload in args.workloads:
            small, large = (median_run(args, workload, data, out) for data in (args.small, args.large))
            spilled = digest(out)
            run(args.penstock, workload, args.large, out)
            same = digest(out) == spilled
            cells = (f"{m.wall:6.2f} s {m.cpu:5.1f} cpu {m.rss_mb:4.0f} MiB" for m in (small, large))
            print(f"{workload:15}", *cells, f"{large.wall / small.wall:4.1f}x" if same else "WRONG ANSWER", sep=" | ", flush=True)
            right &= same
    sys.exit(not right)


if __name__ == "__main__":
    main()
