#!/usr/bin/env python3
"""Measures how much `hitmap record --method timer` slows a program, and how much it writes.

Each program works for a fixed time, alone and then recorded, by turns. Needs two idle CPUs.
"""
import argparse
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ("heap_counters", "regression", "private_misses")
MILLISECONDS = 500
THREADS = 2


def batches_done(command: list[str], folder: Path) -> int:
    environment = {**os.environ, "HOME": str(folder)}
    done = subprocess.run(command, capture_output=True, text=True, check=True, env=environment)
    return sum(int(word) for word in done.stdout.split())


def measure(hitmap: Path, name: str, rounds: int, folder: Path) -> None:
    binary, recording = folder / name, folder / "perf.data"
    source = ROOT / "tests/programs/sharing" / f"{name}.c"
    subprocess.run(["gcc", "-O2", "-pthread", "-DPADDED", str(source), "-o", str(binary)], check=True)
    alone = [str(binary), str(MILLISECONDS)]
    recorded = [str(hitmap), "record", "--method", "timer", "-o", str(recording), "--", *alone]
    slowdowns = [batches_done(alone, folder) / batches_done(recorded, folder) - 1 for _ in range(rounds)]
    megabytes = recording.stat().st_size / 1e6 / (THREADS * MILLISECONDS / 1000)
    print(f"{name:16} slower by {statistics.median(slowdowns):6.1%} ({min(slowdowns):.1%} to {max(slowdowns):.1%}), "
          f"{megabytes:.2f} MB for each CPU second")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hitmap", type=Path, default=ROOT / "build/hitmap")
    parser.add_argument("--rounds", type=int, default=9)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in PROGRAMS:
            measure(arguments.hitmap, name, arguments.rounds, Path(folder))


if __name__ == "__main__":
    main()
