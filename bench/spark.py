#!/usr/bin/env python3
"""Time Penstock on Spark beside the same work in native PySpark, on one cluster.

Run it with a Python that has pyspark. Session start is left out of both, and each session has run one small job
before the clock starts. Native PySpark writes many files in any order; Penstock writes one file, which must equal
that of a local run. Exits 1 if it does not, or if Penstock is the slower.
"""

import argparse
import filecmp
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ORDERS = (
    "order_id long, customer_id long, order_date date, updated_at timestamp_ntz, price decimal(12,2), "
    "quantity int, status string, region string, comment string"
)
CUSTOMERS = "customer_id long, name string, segment string, country string, signup_date date"
QUERIES = {
    "transform": "SELECT *, price * quantity AS total, upper(region) AS region_uc, year(order_date) AS order_year "
    "FROM orders WHERE status <> 'CANCELLED' AND quantity >= 3",
    "group_high": "SELECT customer_id, count(*) AS n, sum(price) AS revenue, avg(quantity) AS avg_qty "
    "FROM orders GROUP BY customer_id",
    "lookup": "SELECT /*+ BROADCAST(customers) */ * FROM orders LEFT JOIN customers USING (customer_id)",
    "sort": "SELECT * FROM orders ORDER BY customer_id, order_id",
}


def native(master: str, data: Path, workload: str, out: Path) -> float:
    from pyspark.sql import SparkSession

    spark = SparkSession.builder.master(master).config("spark.ui.enabled", "false").getOrCreate()
    spark.sparkContext.setLogLevel("ERROR")
    spark.sparkContext.parallelize([0], 1).first()
    start = time.perf_counter()
    for name, fields in (("orders", ORDERS), ("customers", CUSTOMERS)):
        spark.read.csv(str(data / f"{name}.csv"), fields, header=True, escape='"').createOrReplaceTempView(name)
    spark.sql(QUERIES[workload]).write.csv(str(out), header=True, escape='"')
    wall = time.perf_counter() - start
    spark.stop()
    return wall


def penstock(args: argparse.Namespace, workload: str, out: Path, *flags: str) -> float:
    flow, report = Path(__file__).parent / "flows" / f"{workload}.yaml", out.with_suffix(".json")
    values = ["-p", f"data={args.data}", "-p", f"out={out}"]
    subprocess.run([args.penstock, "run", flow, "-q", "--report", report, *values, *flags], check=True)
    return float(json.loads(report.read_text())["duration"]) / 1e9


def measure(args: argparse.Namespace, workload: str, scratch: Path) -> bool:
    local = penstock(args, workload, scratch / "local.csv")
    flags = ["--spark", args.master, "--spark-work-dir", str(scratch), "--spark-conf", "spark.ui.enabled=false"]
    ours = penstock(args, workload, scratch / "spark.csv", *flags)
    # A process of its own, so that no workload finds the JVM warm.
    command = [sys.executable, __file__, args.penstock, args.data, args.master, workload, "--native", scratch / "native"]
    theirs = float(subprocess.check_output(command, stderr=subprocess.DEVNULL).splitlines()[-1])
    right = filecmp.cmp(scratch / "local.csv", scratch / "spark.csv", shallow=False)
    verdict = f"{theirs / ours:5.2f}x" if right else "WRONG ANSWER"
    print(f"{workload:12} | {local:6.2f} s | {ours:6.2f} s | {theirs:6.2f} s | {verdict}", flush=True)
    return right and ours <= theirs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("penstock", help="the built command")
    parser.add_argument("data", type=lambda path: Path(path).resolve(), help="the folder that gen.py wrote")
    parser.add_argument("master")
    parser.add_argument("workloads", nargs="+", choices=list(QUERIES))
    parser.add_argument("--native", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.native:
        print(native(args.master, args.data, args.workloads[0], args.native))
        return
    print(f"{'workload':12} | local    | on Spark | PySpark  | ratio")
    passed = True
    for workload in args.workloads:
        with tempfile.TemporaryDirectory() as scratch:
            passed &= measure(args, workload, Path(scratch))
    sys.exit(not passed)


if __name__ == "__main__":
    main()
