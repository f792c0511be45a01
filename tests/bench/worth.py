#!/usr/bin/env python3
"""Compares the timer's `cpu_share` with the CPU time that padding really saves.

Each program with false sharing is built twice, as it is and padded. The two run by turns, unrecorded, and
the saving is the part of the CPU time for the same work that the padded twin does without. The estimate is
the `cpu_share` of the false or mixed sharing in a recording of the first. Both are medians over the rounds.
Needs two idle CPUs.
"""
import argparse
import fnmatch
import json
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SHARED = Path(os.environ.get("HITMAP_SHARED", ROOT.parent / "shared"))
COMPILERS = {".c": "gcc", ".cc": "g++"}
PADDING = {".c": "_Alignas(64)", ".cc": "alignas(64)"}
GAP_MARK = "/*gap*/"
MILLISECONDS = 300
TOLERANCE = 0.2
WANTED_PART = 0.8


@dataclass
class Twins:
    name: str
    plain: list[str]
    padded: list[str]
    runs_for_fixed_time: bool  # and prints each worker's batches; else it does a fixed amount of work


def output_of(*command: str | Path, **environment: str) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True, env={**os.environ, **environment}).stdout


def build(source: Path, binary: Path, *flags: str) -> str:
    output_of(COMPILERS[source.suffix], "-O2", "-g", "-pthread", source, "-o", binary, *flags)
    return str(binary)


def own_twins(folder: Path, pattern: str) -> Iterator[Twins]:
    for source in sorted((ROOT / "tests/programs/sharing").glob("*.c*")):
        has_twin = "APART" in source.read_text() or "PADDED" in source.read_text()
        if has_twin and fnmatch.fnmatch(source.stem, pattern):
            plain = build(source, folder / source.stem, "-fno-toplevel-reorder")
            padded = build(source, folder / f"{source.stem}-padded", "-fno-toplevel-reorder", "-DPADDED")
            yield Twins(source.stem, [plain, str(MILLISECONDS)], [padded, str(MILLISECONDS)], True)


def reference_twins(folder: Path, pattern: str) -> Iterator[Twins]:
    """Those in other languages run for a fixed time and do not say how much they did, so show no saving."""
    hunts = SHARED / "hunts"
    shutil.copytree(hunts / "lib", folder, dirs_exist_ok=True)
    for name, case in tomllib.loads((hunts / "cases.toml").read_text()).items():
        source = hunts / "programs" / case["source"]
        has_twin = GAP_MARK in source.read_text() and source.suffix in COMPILERS
        if not has_twin or "timer" not in case.get("methods", ["timer"]) or not fnmatch.fnmatch(name, pattern):
            continue
        commands = []
        for stem, gap in (name, ""), (f"{name}-padded", PADDING[source.suffix]):
            copy = folder / f"{stem}{source.suffix}"
            copy.write_text(source.read_text().replace(GAP_MARK, gap))
            commands.append([build(copy, folder / stem, *case.get("flags", [])), *case.get("args", [])])
        yield Twins(name, commands[0], commands[1], False)


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def cost_of_work(command: list[str], runs_for_fixed_time: bool) -> float:
    before = children_cpu_seconds()
    output = output_of(*command)
    seconds = children_cpu_seconds() - before
    return sum(seconds / int(batches) for batches in output.split()) if runs_for_fixed_time else seconds


def measure_saving(twins: Twins) -> float:
    plain = cost_of_work(twins.plain, twins.runs_for_fixed_time)
    return 1 - cost_of_work(twins.padded, twins.runs_for_fixed_time) / plain


def estimate_saving(hitmap: Path, twins: Twins, folder: Path) -> float:
    recording = folder / f"{twins.name}.data"
    output_of(hitmap, "record", "--method", "timer", "-o", recording, "--", *twins.plain, HOME=str(folder))
    findings = json.loads(output_of(hitmap, "hunt", recording, "--format", "json", HOME=str(folder)))["findings"]
    return float(sum(found["cpu_share"] for found in findings if found["verdict"] in ("false-sharing", "mixed")))


def compare(hitmap: Path, twins: Twins, rounds: int, folder: Path) -> bool:
    savings, estimates = zip(*((measure_saving(twins), estimate_saving(hitmap, twins, folder)) for _ in range(rounds)))
    saving, estimate = statistics.median(savings), statistics.median(estimates)
    is_close: bool = abs(estimate - saving) <= TOLERANCE
    print(f"{twins.name:26} cpu_share {estimate:4.0%}  saving {saving:4.0%} ({min(savings):.0%} to {max(savings):.0%})"
          f"{'' if is_close else '  miss'}", flush=True)
    return is_close


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pattern", nargs="?", default="*", help="a glob for the programs' names")
    parser.add_argument("--hitmap", type=Path, default=ROOT / "build/hitmap")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--reference", action="store_true", help="take the C and C++ twins of ../shared/hunts")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        programs = (reference_twins if arguments.reference else own_twins)(folder, arguments.pattern)
        close = [compare(arguments.hitmap, twins, arguments.rounds, folder) for twins in programs]
    print(f"{sum(close)} of {len(close)} within {100 * TOLERANCE:.0f} points")
    return 0 if close and sum(close) >= WANTED_PART * len(close) else 1


if __name__ == "__main__":
    sys.exit(main())
