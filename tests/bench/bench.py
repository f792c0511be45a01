#!/usr/bin/env python3
"""Measures hitmap beside perf on real recordings and a simulated workload, and prints the tables of docs/performance.md."""
import argparse
import json
import os
import platform
import re
import shutil
import statistics
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from fleet import measure_cluster
from measure import (Command, Cost, bring_into_page_cache, costs_by_turns, median_cost, print_heading, print_row,
                     typical)
from real import RealRecordings
from real_reports import measure_real
from services import Day, measure_beside_other, measure_growth, measure_share
from workload import Shape, Workloads, output_of

C2C = ("c2c", "--no-source")
VIEWS = [C2C, ("hunt",), ("report", "--group"), ("mem", "-s", "mem,sym,dso")]


def label(view: tuple[str, ...]) -> str:
    return f"`{' '.join(view)}`"


class Bench:
    def __init__(self, options: argparse.Namespace, work: Path) -> None:
        self.build: Path = options.build
        self.other: str | None = options.other
        self.day: Path | None = options.day
        self.other_day: Path | None = options.other_day
        self.perf_path: str = options.perf
        self.runs: int = options.runs
        self.perf_runs: int = options.perf_runs
        self.scale: float = options.scale
        self.work = work
        self.workloads = Workloads(work, self.build / "tests/simulate_hosts")
        self.one_host = Shape(samples=self.scaled(2_000_000))
        self.fleet = Shape(hosts=self.scaled(50), samples=self.scaled(50_000))

    def scaled(self, size: int) -> int:
        return max(2, round(size * self.scale))

    def recordings(self, shape: Shape) -> Path:
        folder = self.workloads.recordings(shape)
        bring_into_page_cache(folder.iterdir())
        return folder

    def recording(self, shape: Shape) -> Path:
        return min(self.recordings(shape).iterdir())

    def hitmap(self, view: tuple[str, ...], source: object) -> Command:
        return [self.build / "hitmap", *view, "--buildid-dir", self.workloads.cache, source]

    def perf(self, view: tuple[str, ...], recording: Path) -> Command:
        tool, *options = view
        kallsyms = [] if tool == "c2c" else ["--kallsyms", self.workloads.kallsyms]  # c2c has no such option
        return [self.perf_path, "--buildid-dir", self.workloads.cache, tool, *(["report"] if tool != "report" else []),
                "--stdio", *options, *kallsyms, "-i", recording]

    def time(self, command: Command) -> Cost:
        return median_cost([command], self.runs)

    def check_agreement(self) -> None:
        """Speed counts only for the same answer."""
        recording = self.recording(replace(self.fleet, hosts=1))
        totals = [re.findall(r"^ *(Total records|Load \w+ HITM|Store Operations) *: *(\d+)", output_of(*command), re.M)
                  for command in (self.hitmap(C2C, recording), self.perf(C2C, recording))]
        if len(totals[0]) != 4 or totals[0] != totals[1]:
            raise SystemExit(f"hitmap and perf disagree: {totals}")

    def real(self) -> None:
        measure_real(RealRecordings(self.work / "real", self.perf_path, self.build / "hitmap"), self.runs, self.perf_runs)

    def beside_perf(self) -> None:
        recording, fleet = self.recording(self.one_host), self.recordings(self.fleet)
        self.check_agreement()
        print_heading(f"Beside perf: {self.one_host.samples:,} samples, {recording.stat().st_size / 1e6:.0f} MB",
                      "work", "perf", "hitmap", "faster by")

        def row(work: str, theirs: Cost, ours: Cost) -> None:
            print_row(work, theirs, ours, f"{theirs.seconds / ours.seconds:.0f}x")

        perf_c2c = median_cost([self.perf(C2C, recording)], self.perf_runs)
        for view in VIEWS:
            theirs = perf_c2c if view[0] in ("c2c", "hunt") else median_cost([self.perf(view, recording)], self.perf_runs)
            row(label(view), theirs, self.time(self.hitmap(view, recording)))
        each_host = [self.perf(C2C, path) for path in sorted(fleet.iterdir())]
        row(f"{label(C2C)}, {self.fleet.hosts} hosts of {self.fleet.samples:,} samples",
            median_cost(each_host, self.perf_runs, at_a_time=2), self.time(self.hitmap(C2C, fleet)))

    def beside_other(self) -> None:
        recording, fleet = self.recording(self.one_host), self.recordings(self.fleet)
        hosts = f"{self.fleet.hosts} hosts"
        print_heading(f"Beside {self.other}", "work", "other", "this build", "time, this to other", "range")

        def row(work: str, theirs: Command, ours: Command) -> None:
            before, after = costs_by_turns([self.other, *theirs[1:]], ours, self.runs)
            ratios = [new.seconds / old.seconds for old, new in zip(before, after)]
            print_row(work, typical(before), typical(after), f"{statistics.median(ratios):.2f}",
                      f"{min(ratios):.2f} to {max(ratios):.2f}")

        for view in VIEWS:
            row(label(view), self.hitmap(view, recording), self.hitmap(view, recording))
        row(f"{label(C2C)}, {hosts}", self.hitmap(C2C, fleet), self.hitmap(C2C, fleet))
        # Each reads the profile that it wrote itself, as their formats may differ.
        profiles = (self.work / "other.hitmap", self.work / "collected.hitmap")
        for work, source in (("`collect`", recording), (f"`collect`, {hosts}", fleet)):
            row(work, *(self.hitmap(("collect", "-o", str(profile)), source) for profile in profiles))
        row(f"`hunt`, the profile of {hosts}", *(self.hitmap(("hunt",), profile) for profile in profiles))

    def collecting(self) -> None:
        print_heading("Collecting a profile", "samples", "recording", "`collect`", "profile")
        for shape in (replace(self.fleet, hosts=1), self.one_host):
            recording, profile = self.recording(shape), self.work / "collected.hitmap"
            cost = self.time(self.hitmap(("collect", "-o", str(profile)), recording))
            reported = json.loads(output_of(self.build / "hitmap", "hunt", "--format", "json", profile))["samples"]
            if reported != shape.samples:
                raise SystemExit(f"the profile has {reported} of {shape.samples} samples")
            size = profile.stat().st_size
            print_row(f"{shape.samples:,}", f"{recording.stat().st_size / 1e6:.1f} MB", cost, f"{size / 1e6:.2f} MB")

    def memory(self) -> None:
        shape = replace(self.one_host, samples=10 * self.one_host.samples)
        recording = self.recording(shape)
        packed = self.work / f"{recording.parent.name}.zst"
        if not packed.exists():
            output_of("zstd", "-1", "-q", "-T0", recording, "-o", packed)
        bring_into_page_cache([packed])
        print_heading(f"Memory at {shape.samples:,} samples", "work", "from", "hitmap")
        cases = [(view, "a file", self.hitmap(view, recording)) for view in VIEWS]
        cases += [(C2C, "a pipe", ["sh", "-c", 'cat "$0" | "$@"', recording, *self.hitmap(C2C, "-")]),
                  (C2C, "zstd", self.hitmap(C2C, packed))]
        for view, origin, command in cases:
            print_row(label(view), origin, median_cost([command], 1))

    def compare_sizes(self, what: str, view: tuple[str, ...], size: int, shape_of: Callable[[int], Shape]) -> None:
        small, large = (median_cost([self.hitmap(view, self.recordings(shape_of(n)))], min(self.runs, 3))
                        for n in (size, 10 * size))
        growth = large.seconds / small.seconds
        print_row(f"{what}: {size:,} to {10 * size:,}", label(view), small, large, f"{growth:.1f}x")

    def growth(self) -> None:
        host, tenth = self.one_host, self.scaled(200_000)
        print_heading("Ten times the size", "what grows", "work", "before", "after", "longer by")
        self.compare_sizes("samples", C2C, host.samples, lambda n: Shape(samples=n))
        self.compare_sizes("hosts", C2C, self.fleet.hosts, lambda n: replace(self.fleet, hosts=n))
        for view in (C2C, ("hunt",)):
            self.compare_sizes("contended lines, 8 samples each", view, self.scaled(25_000),
                               lambda n: Shape(samples=8 * n, contended_lines=n))
        self.compare_sizes("samples, each a HITM on its own line", C2C, tenth,
                           lambda n: Shape(samples=n, scattered=True))
        self.compare_sizes("processes, 400 samples each", C2C, self.scaled(500),
                           lambda n: Shape(samples=400 * n, processes=n))
        self.compare_sizes(f"stack depth, {tenth:,} samples", ("report", "--children"), 12,
                           lambda n: Shape(samples=tenth, stack_depth=n))
        self.compare_sizes("symbols, 4 samples each", ("report",), self.scaled(50_000),
                           lambda n: Shape(samples=4 * n, library_functions=n, sampled_library_code=n))

    def cluster(self) -> None:
        measure_cluster(self.build, self.work, self.recordings(self.fleet), self.workloads.cache,
                        self.scaled(10_000), self.runs)

    def services(self) -> None:
        assert self.day
        theirs = Day(Path(self.other), self.other_day) if self.other and self.other_day else None
        measure_beside_other(Day(self.build / "hitmap", self.day), theirs, self.work / "services")

    def service_growth(self) -> None:
        assert self.day
        measure_growth(self.build, Day(self.build / "hitmap", self.day), self.work / "services")

    def shard_share(self) -> None:
        assert self.day
        measure_share(self.build, Day(self.build / "hitmap", self.day), self.work / "services", self.scaled(25), self.runs)


PARTS = ("real", "beside_perf", "beside_other", "collecting", "memory", "growth", "cluster", "services",
         "service_growth", "shard_share")
NEEDED_OPTIONS = {"beside_other": "other", "services": "day", "service_growth": "day", "shard_share": "day"}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)} (default: all)")
    parser.add_argument("--build", type=Path, default=Path(__file__).parents[2] / "build",
                        help="a build with -DHITMAP_TESTS=ON, as ./run test makes (default: build)")
    parser.add_argument("--perf", default="perf", help="the perf to compare with (default: the installed one)")
    parser.add_argument("--other", help="a second hitmap, such as the last release, for beside_other")
    parser.add_argument("--day", type=Path, help="a folder of one day's profiles, each with a service label")
    parser.add_argument("--other-day", type=Path, help="the same recordings, as --other collected them")
    parser.add_argument("--work", type=Path, help="keep the workloads here for the next run; they take about 15 GB")
    parser.add_argument("--runs", type=int, default=5, help="of each hitmap command (default: 5)")
    parser.add_argument("--perf-runs", type=int, default=3, help="of each perf command (default: 3)")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the size of each simulated workload (default: 1)")
    options = parser.parse_args()
    if set(options.parts) - set(PARTS):
        parser.error(f"the parts are {', '.join(PARTS)}")
    lacking = [part for part, option in NEEDED_OPTIONS.items() if not getattr(options, option)]
    for part in set(options.parts) & set(lacking):
        parser.error(f"{part} needs --{NEEDED_OPTIONS[part]}")
    options.parts = options.parts or [part for part in PARTS if part not in lacking]
    programs = (options.perf, options.build / "hitmap", options.build / "tests/simulate_hosts", "gcc", "zstd")
    for program in (*programs, options.other):
        if program and not shutil.which(program):
            parser.error(f"{program} is missing")
    return options


def main() -> None:
    options = parse_options()
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(f"All but the real recordings are simulated; {output_of(options.perf, '--version').strip()}; "
          f"{len(os.sched_getaffinity(0))} CPUs, {model[1] if model else platform.machine()}; "
          f"load average {os.getloadavg()[0]:.1f} at the start.")
    with tempfile.TemporaryDirectory(prefix="hitmap-bench-") as temporary:
        bench = Bench(options, (options.work or Path(temporary)).resolve())
        for part in options.parts:
            getattr(bench, part)()


if __name__ == "__main__":
    main()
