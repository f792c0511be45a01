"""Timing commands, and the table of results."""
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[object]
MIB = 1 << 20


@dataclass
class Cost:
    seconds: float
    peak_bytes: int  # resident, in the largest process

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.peak_bytes // MIB} MiB"


def bring_into_page_cache(paths: Iterable[Path]) -> None:
    for path in paths:
        with path.open("rb") as file:
            while file.read(MIB):
                pass


def peak_of(command: Command) -> int:
    """Runs it, with its output thrown away. A command that fails has no speed."""
    argv = [str(word) for word in command]
    # A child's peak starts at its parent's size, so the parent must be smaller than this script.
    with tempfile.NamedTemporaryFile("r") as peak:
        done = subprocess.run(["time", "-f", "%M", "-o", peak.name, *argv], stdin=subprocess.DEVNULL,
                              stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, errors="replace", check=False)
        if done.returncode:
            raise SystemExit(f"{' '.join(argv[:12])} exited with {done.returncode}:\n{done.stderr}")
        return int(peak.read()) * 1024


def cost_of(commands: Sequence[Command], at_a_time: int = 1) -> Cost:
    start = time.perf_counter()
    with ThreadPoolExecutor(at_a_time) as pool:
        peaks = list(pool.map(peak_of, commands))
    return Cost(time.perf_counter() - start, max(peaks))


def typical(costs: Sequence[Cost]) -> Cost:
    """The median time, and the highest peak."""
    return Cost(statistics.median(cost.seconds for cost in costs), max(cost.peak_bytes for cost in costs))


def median_cost(commands: Sequence[Command], runs: int, at_a_time: int = 1) -> Cost:
    return typical([cost_of(commands, at_a_time) for _ in range(runs)])


def costs_by_turns(first: Command, second: Command, runs: int) -> tuple[list[Cost], list[Cost]]:
    """They take turns to go first, so that a change in the machine's load falls on both alike."""
    commands = (first, second)
    costs: tuple[list[Cost], list[Cost]] = ([], [])
    for run in range(runs):
        for side in (run % 2, 1 - run % 2):
            costs[side].append(cost_of([commands[side]]))
    return costs


def print_heading(title: str, *columns: str) -> None:
    print(f"\n### {title}\n")
    print_row(*columns)
    print("|" + "---|" * len(columns))


def print_row(*cells: object) -> None:
    print("| " + " | ".join(str(cell) for cell in cells) + " |", flush=True)
