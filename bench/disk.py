#!/usr/bin/env python3
"""Time one plain write and sync of some files' bytes: what a safe output costs Penstock, and the peers do not pay.

usage: disk.py SCRATCH_FILE FILE...
"""
import os
import sys
from pathlib import Path

from peers import report


def main() -> None:
    scratch, *files = map(Path, sys.argv[1:])
    contents = [file.read_bytes() for file in files]

    def job() -> None:
        with scratch.open("wb") as copy:
            copy.writelines(contents)
            copy.flush()
            os.fsync(copy.fileno())

    report(job)


if __name__ == "__main__":
    main()
