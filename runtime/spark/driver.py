"""Turns Penstock's jobs into Spark's. All work on rows is done by the Go program that each task starts.

A Spark row is one opaque frame; package cluster describes frames, jobs and what a task reads and writes.
"""

import base64
import json
import os
import platform
import socket
import struct
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import partial, reduce
from typing import IO, Any

from pyspark import SparkFiles, StorageLevel
from pyspark.sql import DataFrame, SparkSession

PROGRAM = "penstock-task"
ROLE = "PENSTOCK_SPARK_ROLE"
FRAMES = "channel int, task int, sequence long, rows binary"
HEADER = "<iiqq"
Message = dict[str, Any]


def feed(child: IO[bytes], spec: bytes, batches: Iterator[Any]) -> None:
    for i, batch in enumerate(batches):
        if i == 0:  # Spark's own number for a partition changes under a union
            child.write(struct.pack("<qq", batch["task"][0].as_py(), len(spec)) + spec)
        if "rows" not in batch.schema.names:
            continue
        for channel, task, sequence, rows in zip(*batch.columns, strict=True):
            payload = rows.as_buffer()
            child.write(struct.pack(HEADER, channel.as_py(), task.as_py(), sequence.as_py(), payload.size))
            child.write(payload)


def frames_from(child: IO[bytes]) -> Iterator[Any]:
    import pyarrow as pa

    types = (pa.int32(), pa.int32(), pa.int64(), pa.binary())
    size = struct.calcsize(HEADER)
    while len(header := child.read(size)) == size:
        *keys, length = struct.unpack(HEADER, header)
        columns = [pa.array([value], kind) for value, kind in zip([*keys, child.read(length)], types, strict=True)]
        yield pa.RecordBatch.from_arrays(columns, ["channel", "task", "sequence", "rows"])


def run_task(spec: bytes, folder: str, batches: Iterator[Any]) -> Iterator[Any]:
    with tempfile.TemporaryFile() as complaints:
        child = subprocess.Popen(
            [os.path.abspath(SparkFiles.get(PROGRAM))],
            cwd=folder,
            env={**os.environ, ROLE: "task"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=complaints,
        )
        assert child.stdin is not None and child.stdout is not None
        try:
            # The program reads all its frames before it writes one, so neither side waits for the other.
            with suppress(BrokenPipeError), child.stdin:
                feed(child.stdin, spec, batches)
            yield from frames_from(child.stdout)
            if child.wait():
                complaints.seek(0)
                said = complaints.read(2000).decode(errors="replace")
                raise RuntimeError(f"a task ended with status {child.returncode}: {said}")
        finally:
            child.kill()
            child.wait()
            child.stdout.close()


def probe(mark: str, folder: str, _: int) -> Message:
    import pyarrow  # noqa: F401 - so that an executor without it fails now

    found: Message = {"platform": f"{platform.system()} on {platform.machine()}", "refusal": ""}
    found["shared"] = os.access(mark, os.W_OK) and os.path.isdir(folder)
    try:
        program = os.path.abspath(SparkFiles.get(PROGRAM))
        answer = subprocess.run([program], env={**os.environ, ROLE: "probe"}, capture_output=True, timeout=60, check=False)
        if not answer.stdout.endswith(b"probe"):
            found["refusal"] = answer.stderr[:500].decode(errors="replace") or "it does not serve tasks"
    except (OSError, subprocess.TimeoutExpired) as error:
        found["refusal"] = str(error)
    return found


class Driver:
    def __init__(self, spark: SparkSession) -> None:
        self.spark = spark
        self.frames: dict[str, DataFrame] = {}

    def version(self, _: Message) -> Message:
        return {"version": self.spark.version}

    def probe(self, command: Message) -> Message:
        context = self.spark.sparkContext
        found = context.parallelize([0], 1).map(partial(probe, command["mark"], command["job"]["dir"])).first()
        return {**found, "cores": context.defaultParallelism}

    def input_of(self, job: Message) -> DataFrame:
        inputs = [self.frames[each["job"]].where(f"channel = {each['channel']}") for each in job["inputs"]]
        if not inputs:
            return self.spark.range(0, job["tasks"], 1, job["tasks"]).toDF("task")
        if len(inputs) == 1 and job["inputs"][0]["local"]:
            return inputs[0]
        return reduce(DataFrame.union, inputs).repartitionById(job["tasks"], "task")

    def run(self, command: Message) -> Message:
        job = command["job"]
        spec, folder = base64.b64decode(job["spec"]), job["dir"]
        frames = self.input_of(job).mapInArrow(lambda batches: run_task(spec, folder, batches), FRAMES)
        self.frames[job["id"]] = frames
        if not job["lazy"]:
            if job["keep"]:
                frames.persist(StorageLevel.DISK_ONLY)
            self.spark.sparkContext.setJobDescription(job["title"])
            frames.select("task").write.format("noop").mode("overwrite").save()
        return {}

    def release(self, command: Message) -> Message:
        for job in reversed(command.get("jobs", [])):
            if job in self.frames:
                self.frames.pop(job).unpersist()
        return {}


def cause_of(error: Exception) -> str:
    """The last lines of an error that are not stack frames."""
    lines = [line for line in str(error).splitlines() if line.strip() and not line[0].isspace()]
    return "\n".join(list(dict.fromkeys(lines))[:8]) or repr(error)


def main() -> None:
    host, port = sys.argv[1].rsplit(":", 1)
    spark = SparkSession.builder.getOrCreate()
    driver = Driver(spark)
    with socket.create_connection((host, int(port))) as line:
        line.sendall(os.environ["PENSTOCK_SPARK_TOKEN"].encode())

        def obey(command: Message) -> None:
            try:
                reply = getattr(driver, command["do"])(command)
            except Exception as error:  # noqa: BLE001 - whatever it is, the Go side reports it
                reply = {"error": cause_of(error)}
            with suppress(OSError):
                line.sendall(json.dumps(reply).encode() + b"\n")

        working = threading.Thread()
        for text in line.makefile():
            command = json.loads(text)
            if command["do"] != "cancel":
                working = threading.Thread(target=obey, args=(command,), daemon=True)
                working.start()
                continue
            while working.is_alive():  # its job may not have reached the scheduler yet
                spark.sparkContext.cancelAllJobs()
                working.join(0.2)
    spark.stop()


if __name__ == "__main__":
    main()
