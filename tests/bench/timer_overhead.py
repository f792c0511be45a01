#!/usr/bin/env python3
"""Measures how much the timer method slows a program that keeps two CPUs busy, and how much it writes.

Separate runs differ by far more than the timer costs. So the program runs once, under the perf command of
`hitmap record`, and its sampling is switched on and off by turns. Needs two idle CPUs.
"""
import argparse
import mmap
import os
import shlex
import statistics
import struct
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
KINDS = ("requests", "atomics", "page-faults")
THREADS = 2
PROGRESS_STRIDE = 128
WINDOW_SECONDS = 0.1


def batches_per_second(progress: mmap.mmap) -> float:
    def batches() -> int:
        return sum(struct.unpack_from("Q", progress, thread * PROGRESS_STRIDE)[0] for thread in range(THREADS))

    start, before = time.monotonic(), batches()
    time.sleep(WINDOW_SECONDS)
    return (batches() - before) / (time.monotonic() - start)


def measure(hitmap: Path, kind: str, rounds: int, folder: Path) -> None:
    recording, counts = folder / "perf.data", folder / "progress"
    counts.write_bytes(bytes(mmap.PAGESIZE))
    milliseconds = int(1000 * (2.5 * rounds * WINDOW_SECONDS + 2))
    program = [str(folder / "steady_work"), kind, str(milliseconds), str(counts)]
    perf = shlex.split(subprocess.check_output(
        [str(hitmap), "record", "--method", "timer", "--dry-run", "-o", str(recording), "--", *program], text=True))
    commands, to_perf = os.pipe()
    from_perf, answers = os.pipe()
    perf[2:2] = ["--control", f"fd:{commands},{answers}", "--delay=-1", "--no-buildid-cache"]

    with counts.open("r+b") as file, subprocess.Popen(
            perf, pass_fds=(commands, answers), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as running:
        progress = mmap.mmap(file.fileno(), mmap.PAGESIZE)

        def rate_after(command: bytes) -> float:
            os.write(to_perf, command)
            os.read(from_perf, 16)
            return batches_per_second(progress)

        time.sleep(1)
        pairs = [(rate_after(b"disable\n"), rate_after(b"enable\n")) for _ in range(rounds)]
        os.write(to_perf, b"stop\n")
    if running.returncode not in (0, -15):
        raise SystemExit(f"perf ended with status {running.returncode}")

    low, median, high = statistics.quantiles([1 - recorded / alone for alone, recorded in pairs])
    in_all = 1 - sum(recorded for _, recorded in pairs) / sum(alone for alone, _ in pairs)
    megabytes = recording.stat().st_size / 1e6 / (THREADS * rounds * WINDOW_SECONDS)
    print(f"{kind:12} does {in_all:5.1%} less work (median {median:.1%}, quartiles {low:.1%} and {high:.1%}), "
          f"{megabytes:.1f} MB for each CPU second")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hitmap", type=Path, default=ROOT / "build/hitmap")
    parser.add_argument("--rounds", type=int, default=100)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run(["gcc", "-O2", "-pthread", str(ROOT / "tests/programs/steady_work.c"),
                        "-o", str(folder / "steady_work")], check=True)
        for kind in KINDS:
            measure(arguments.hitmap, kind, arguments.rounds, folder)


if __name__ == "__main__":
    main()
