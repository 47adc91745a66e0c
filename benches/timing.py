"""Timing a program, and printing a row of ratios."""

import hashlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Measure:
    seconds: float
    megabytes: float
    digest: str


def run_once(command: list[str], folder: Path, may_fail: bool = False) -> Measure:
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in ((0, 1) if may_fail else (0,)):
            sys.exit(f"{' '.join(command)} exited {process.returncode} in {folder}")
        output.seek(0)
        return Measure(seconds, usage.ru_maxrss / 1024, hashlib.file_digest(output, "sha256").hexdigest())


def measure(command: list[str], folder: Path, may_fail: bool = False) -> Measure:
    """Up to 21 new processes, or as many as start within five seconds."""
    runs = [run_once(command, folder, may_fail)]
    while len(runs) < 21 and sum(run.seconds for run in runs) < 5:
        runs.append(run_once(command, folder, may_fail))
    return summary(runs)


def summary(runs: Sequence[Measure]) -> Measure:
    return Measure(statistics.median(run.seconds for run in runs), max(run.megabytes for run in runs), runs[0].digest)


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.1f} ms"


def row(work: str, theirs: float, ours: float, memory: str = "") -> None:
    print(f"| {work} | {duration(theirs)} | {duration(ours)} | {theirs / ours:,.0f}x | {memory} |", flush=True)
