"""The benchmark's rows for a day of many services, whose profiles are given."""
import json
import os
import shutil
import time
from dataclasses import dataclass
from pathlib import Path

from fleet import Cluster
from measure import MIB, Cost, bring_into_page_cache, cost_of, median_cost, print_heading, print_row
from workload import output_of

TIMED = {"`nightly` from files": "from_files", "`merge`": "merge", "`nightly --cluster`": "through_shard"}
SHARDS = 8  # among which a large fleet's day is shared
ROLLUP_BATCH = 24  # a host's day; a part of a batch would be sealed only after five quiet minutes


@dataclass
class Day:
    """The profiles that a hitmap collected on one day, each with a `service` label."""
    hitmap: Path
    folder: Path

    def profiles(self) -> list[Path]:
        profiles = sorted(self.folder.glob("*.hitmap"))
        bring_into_page_cache(profiles)
        return profiles

    def first_recording(self) -> tuple[str, str]:
        """Its day and its service."""
        tables = json.loads(output_of(self.hitmap, "dump", self.profiles()[0]))["tables"]
        day = time.strftime("%Y-%m-%d", time.gmtime(tables["recordings"][0]["start_ns"] // 10**9))
        return day, next(label["value"] for label in tables["labels"] if label["name"] == "service")


def cpu_seconds(cluster: Cluster) -> float:
    fields = [Path(f"/proc/{shard.pid}/stat").read_text().rsplit(")", 1)[1].split() for shard in cluster.shards]
    return sum(int(of_shard[11]) + int(of_shard[12]) for of_shard in fields) / os.sysconf("SC_CLK_TCK")


def fresh(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    return folder


def sharing_of(night: Path) -> list[tuple[str, str, int]]:
    """What must not depend on how the night was made."""
    report = json.loads(next(night.glob("*/report.json")).read_text())
    findings = [(found["id"], found["verdict"], found["contended_loads"]) for found in report["findings"][:100]]
    return [("samples", "", report["samples"]), *sorted(findings)]


def take_in(cluster: Cluster, profiles: list[Path]) -> str:
    cluster.send(profiles)
    cluster.wait_until_settled(max(ROLLUP_BATCH, len(profiles) // 4))
    before = -1.0
    while cpu_seconds(cluster) > before + 0.1:
        before = cpu_seconds(cluster)
        time.sleep(min(3, len(profiles) / 100))
    return f"{len(profiles) / max(cpu_seconds(cluster), 0.01):.0f} a CPU second, {cluster.peak_bytes() // MIB} MiB"


@dataclass
class Nights:
    from_files: Cost
    merge: Cost
    intake: str
    through_shard: Cost
    shard_bytes: int


def measure_nights(day: Day, date: str, work: Path) -> Nights:
    profiles = day.profiles()
    nightly = (day.hitmap, "nightly", "--day", date, "--out")
    work.mkdir(parents=True, exist_ok=True)
    (work / "merged.hitmap").unlink(missing_ok=True)
    from_files = cost_of([[*nightly, fresh(work / "of-files"), day.folder]])
    merge = cost_of([[day.hitmap, "merge", day.folder, "-o", work / "merged.hitmap"]])
    cluster = Cluster(day.hitmap, fresh(work / "shard"), 1, ROLLUP_BATCH)
    with cluster.running():
        intake = take_in(cluster, profiles)
        through_shard = cost_of([[*nightly, fresh(work / "of-shard"), *cluster.reading, "--timeout", 3600]])
        shard_bytes = cluster.peak_bytes()
    if sharing_of(work / "of-files") != sharing_of(work / "of-shard"):
        raise SystemExit(f"{day.hitmap}: the night from the shard is not that from the files")
    return Nights(from_files, merge, intake, through_shard, shard_bytes)


def measure_beside_other(ours: Day, theirs: Day | None, work: Path) -> None:
    print_heading(f"A day of many services: {len(ours.profiles()):,} profiles",
                  "work", "other", "this build", "faster by")
    date, _ = ours.first_recording()
    before = measure_nights(theirs, date, work) if theirs else None
    after = measure_nights(ours, date, work)
    for title, name in TIMED.items():
        old, new = getattr(before, name, None), getattr(after, name)
        print_row(title, old or "-", new, f"{old.seconds / new.seconds:.1f}x" if old else "-")
    print_row("a shard takes them in", before.intake if before else "-", after.intake, "-")
    print_row("the shard, after that night", f"{before.shard_bytes // MIB} MiB" if before else "-",
              f"{after.shard_bytes // MIB} MiB", "-")


def clone(build: Path, day: Day, folder: Path, rounds: int, variants: int) -> list[Path]:
    profiles = day.profiles()
    fresh(folder).mkdir(parents=True)
    output_of(build / "tests/clone_profiles", rounds * len(profiles), variants, folder, *profiles)
    return sorted(folder.iterdir())


def measure_growth(build: Path, day: Day, work: Path) -> None:
    """Ten times the profiles and the services. The added ones are copies, with their programs renamed."""
    date, _ = day.first_recording()
    larger = Day(day.hitmap, clone(build, day, work / "tenfold", 10, 10)[0].parent)
    print_heading(f"Ten times the services: {len(day.profiles()):,} to {len(larger.profiles()):,} profiles",
                  "work", "before", "after", "longer by")
    before, after = measure_nights(day, date, work), measure_nights(larger, date, work)
    for title, name in TIMED.items():
        small, large = getattr(before, name), getattr(after, name)
        print_row(title, small, large, f"{large.seconds / small.seconds:.1f}x")
    print_row("the shard, after that night", f"{before.shard_bytes // MIB} MiB", f"{after.shard_bytes // MIB} MiB", "-")


def measure_share(build: Path, day: Day, work: Path, rounds: int, runs: int) -> None:
    """One shard's part of a fleet that is `rounds` times SHARDS copies of the day, with four times the services."""
    (date, service), profiles = day.first_recording(), clone(build, day, work / "share", rounds, 4)
    print_heading(f"One of {SHARDS} shards: {len(profiles):,} copied profiles", "work", "hitmap")
    cluster = Cluster(day.hitmap, fresh(work / "shard"), 1, ROLLUP_BATCH)
    reading = (*cluster.reading, "--since", date, "--timeout", 3600)
    with cluster.running():
        print_row("it takes them in", take_in(cluster, profiles))
        for view in ("hunt", "--service", service), ("hunt",):
            print_row(f"`{' '.join(view[:2])}`", median_cost([[day.hitmap, *view, *reading]], runs))
        print_row("the shard, after those", f"{cluster.peak_bytes() // MIB} MiB")
        print_row("`nightly`", cost_of([[day.hitmap, "nightly", "--day", date, "--out", fresh(work / "of-shard"),
                                         *cluster.reading, "--timeout", 3600]]))
        print_row("the shard, after that", f"{cluster.peak_bytes() // MIB} MiB")
    print_row("its disk", f"{cluster.disk_bytes() / len(profiles) / 1000:.0f} kB a profile")
