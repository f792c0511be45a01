"""The benchmark's rows for real recordings."""
import json
import re
import subprocess
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from measure import bring_into_page_cache, costs_by_turns, median_cost, print_heading, print_row, typical
from real import RealRecordings
from workload import output_of

Stack = tuple[str, ...]

FEWEST_DWARF_SAMPLES = 100_000


def lines_of(*argv: object) -> Iterator[str]:
    words = [str(word) for word in argv]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        assert process.stdout
        yield from (line.rstrip("\n") for line in process.stdout)
    if process.returncode:
        raise SystemExit(f"{argv[0]} exited with {process.returncode}")


def by_name(frames: Iterable[str]) -> Stack:
    """For a frame with no symbol, perf gives [unknown] and hitmap its binary."""
    return tuple("?" if frame.startswith("[") or frame.endswith("]") else frame for frame in frames)


def stacks_of_perf(real: RealRecordings, recording: Path) -> Counter[Stack]:
    stacks: Counter[Stack] = Counter()
    frames: list[str] = []
    for line in lines_of(real.perf, "--buildid-dir", real.cache, "script", "-i", recording, "--no-inline",
                         "--no-demangle", "--max-stack", 1024, "-F", "ip,sym"):
        if line.strip():
            frames.append(line.split(None, 1)[1])
        elif frames:
            stacks[by_name(reversed(frames))] += 1
            frames = []
    return stacks


def stacks_of_hitmap(real: RealRecordings, recording: Path) -> Counter[Stack]:
    stacks: Counter[Stack] = Counter()
    for line in lines_of(real.hitmap, "report", "--buildid-dir", real.cache, recording, "--no-inline", "--no-demangle",
                         "--show-nr-samples", "--format", "folded"):
        stack, samples = line.rsplit(" ", 1)
        stacks[by_name(stack.split(";")[1:])] += int(samples)
    return stacks


def count_samples(real: RealRecordings, recording: Path) -> int:
    """Speed counts only for the same samples."""
    counts = [re.findall(r"SAMPLE events: *(\d+)", output_of(*report, "--stats", "-i", recording))[0]
              for report in ((real.perf, "report"), (real.hitmap, "report", "--quiet"))]
    if counts[0] != counts[1]:
        raise SystemExit(f"{recording}: perf and hitmap count {counts} samples")
    return int(counts[0])


def measure_report(real: RealRecordings, name: str, recording: Path, options: tuple[str, ...], runs: int) -> None:
    bring_into_page_cache([recording])
    perf = [real.perf, "--buildid-dir", real.cache, "report", "--stdio", *options, "-i", recording]
    hitmap = [real.hitmap, "report", "--buildid-dir", real.cache, *options, recording]
    theirs, ours = map(typical, costs_by_turns(perf, hitmap, runs))
    print_row(f"{name}: {count_samples(real, recording):,} samples, {recording.stat().st_size / 1e6:,.0f} MB",
              f"`report {' '.join(options)}`", theirs, ours, f"{theirs.seconds / ours.seconds:.1f}x")


def measure_hunt(real: RealRecordings, runs: int) -> None:
    recording, debug_files = real.ceph_osd(), real.ceph_root / "usr/lib/debug"
    hunt = [real.hitmap, "hunt", "--quiet", "--buildid-dir", debug_files, recording]
    report = json.loads(output_of(*hunt, "--format", "json", "--all"))
    print_row(f"a Ceph OSD: {report['samples']:,} samples, {len(report['findings'])} findings", "`hunt`", "",
              median_cost([hunt], runs), "")


def measure_real(real: RealRecordings, runs: int, perf_runs: int) -> None:
    chains, dwarf = real.build_with_chains(), real.build_with_dwarf_stacks()
    real.ceph_osd()
    if count_samples(real, dwarf) < FEWEST_DWARF_SAMPLES:
        print(f"{dwarf} has under {FEWEST_DWARF_SAMPLES:,} samples, since this machine builds fast.")
    print_heading("Real recordings", "recording", "work", "perf", "hitmap", "faster by")
    measure_report(real, "a parallel build", chains, ("--no-children", "-g", "none"), runs)
    measure_report(real, "a parallel build", chains, ("--children", "-g", "caller"), runs)
    measure_report(real, "a build with DWARF stacks", dwarf, ("--children", "--no-inline"), perf_runs)
    measure_hunt(real, perf_runs)
    theirs = stacks_of_perf(real, dwarf)
    same = theirs & stacks_of_hitmap(real, dwarf)
    print(f"\n{same.total() / theirs.total():.2%} of perf's {theirs.total():,} DWARF stacks are hitmap's too.")
