"""The benchmark's cluster rows: real shard processes on loopback, with CURVE and durable commits."""
import hashlib
import json
import re
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from measure import MIB, Cost, bring_into_page_cache, cost_of, median_cost, print_heading, print_row
from workload import output_of

COLLECTORS = 8
ROLLUP_BATCH = 64  # a shard leaves fewer than this many recordings of a day out of its roll-ups
DAY = ("--since", "2026-01-01", "--until", "2026-01-02")


def free_endpoints(count: int) -> list[str]:
    with ExitStack() as stack:
        listeners = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        ports = [listener.getsockname()[1] for listener in listeners]
    return [f"tcp://127.0.0.1:{port}" for port in ports]


class Cluster:
    def __init__(self, hitmap: Path, folder: Path, shard_count: int, rollup_batch: int = ROLLUP_BATCH) -> None:
        self.rollup_batch = rollup_batch
        self.hitmap, self.folder, self.shard_count = hitmap, folder, shard_count
        self.reading = ("--cluster", folder / "reporter.conf")
        self.shards: list[subprocess.Popen[bytes]] = []
        if not folder.exists():
            output_of(hitmap, "cluster", "init", folder, *free_endpoints(shard_count))

    @contextmanager
    def running(self) -> Iterator[None]:
        self.shards = []
        try:
            for n in range(self.shard_count):
                argv = [self.hitmap, "aggregate", "--cluster", self.folder / f"shard-{n}.conf", "--data", self.folder / f"data-{n}",
                        "--rollup-batch", self.rollup_batch]
                self.shards.append(subprocess.Popen([str(word) for word in argv], stderr=subprocess.DEVNULL))
            self.wait_until_settled()
            yield
        finally:
            for shard in self.shards:
                shard.terminate()
                shard.wait()

    def wait_until_settled(self, waiting: int = ROLLUP_BATCH) -> None:
        """Until every shard answers, and has fewer than that many recordings left out of its roll-ups."""
        argv = [str(word) for word in (self.hitmap, "cluster", "status", *self.reading, "--format", "json")]
        deadline = time.monotonic() + 3600
        while time.monotonic() < deadline and all(shard.poll() is None for shard in self.shards):
            status = subprocess.run(argv, capture_output=True, check=False)
            if status.returncode == 0 and all(shard["awaiting_rollup"] < waiting for shard in json.loads(status.stdout)["shards"]):
                return
            time.sleep(0.2)
        raise SystemExit("a shard ended, or never settled")

    def send(self, profiles: list[Path]) -> Cost:
        sending = [self.hitmap, "collect", "--cluster", self.folder / "collector.conf"]
        shares = [profiles[i::COLLECTORS] for i in range(min(COLLECTORS, len(profiles)))]
        return cost_of([[*sending, *share] for share in shares], COLLECTORS)

    def peak_bytes(self) -> int:
        statuses = "".join(Path(f"/proc/{shard.pid}/status").read_text() for shard in self.shards)
        return max(int(kilobytes) for kilobytes in re.findall(r"VmHWM:\s*(\d+)", statuses)) * 1024

    def disk_bytes(self) -> int:
        return sum(path.stat().st_size for path in self.folder.glob("data-*/**/*") if path.is_file())

    def check_hosts(self, expected: int) -> None:
        found = json.loads(output_of(self.hitmap, "hunt", *self.reading, *DAY, "--format", "json"))["hosts"]
        if found != expected:
            raise SystemExit(f"the cluster answered for {found} of {expected} hosts")


def make_profiles(build: Path, folder: Path, recordings: Path, cache: Path, count: int) -> list[Path]:
    """Collecting them all would take longer than the rest of the benchmark, so most are clones."""
    clones = folder / "clones"
    if len(list(clones.glob("*.hitmap"))) != count:
        clones.mkdir(parents=True, exist_ok=True)
        originals = {path: folder / f"{path.stem}.hitmap" for path in sorted(recordings.iterdir())}
        cost_of([[build / "hitmap", "collect", "--buildid-dir", cache, path, "-o", originals[path]] for path in originals], 2)
        output_of(build / "tests/clone_profiles", count, 1, clones, *originals.values())
    return sorted(clones.glob("*.hitmap"))


def measure_intake(hitmap: Path, folder: Path, profiles: list[Path]) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    bring_into_page_cache(profiles)
    cluster = Cluster(hitmap, folder, 1)
    with cluster.running():
        start = time.perf_counter()
        rate = len(profiles) / cluster.send(profiles).seconds
        cluster.wait_until_settled()
        settled_rate = len(profiles) / (time.perf_counter() - start)
        cluster.check_hosts(len(profiles))
        print_row(f"1 shard takes in {len(profiles):,} profiles from {COLLECTORS} collectors",
                  f"{rate:.0f} a second ({settled_rate:.0f} with its roll-ups), {cluster.peak_bytes() // MIB} MiB")


def measure_hunt(hitmap: Path, folder: Path, profiles: list[Path], runs: int) -> None:
    cluster = Cluster(hitmap, folder, 4)
    with cluster.running():
        if not (folder / "loaded").exists():
            cluster.send(profiles)
            cluster.wait_until_settled()
            (folder / "loaded").touch()
        cost = median_cost([[hitmap, "hunt", *cluster.reading, *DAY]], runs)
        cluster.check_hosts(len(profiles))
        print_row(f"`hunt --cluster`, a day of {len(profiles):,} hosts on 4 shards",
                  f"{cost}; largest shard {cluster.peak_bytes() // MIB} MiB")
    print_row("disk used by those shards", f"{cluster.disk_bytes() / len(profiles) / 1000:.0f} kB a profile")


def measure_cluster(build: Path, work: Path, recordings: Path, cache: Path, hosts: int, runs: int) -> None:
    hitmap = build / "hitmap"
    version = hashlib.sha1(hitmap.read_bytes() + f"{recordings} {hosts}".encode()).hexdigest()[:10]
    folder = work / f"cluster-{version}"
    for stale in set(work.glob("cluster-*")) - {folder}:
        shutil.rmtree(stale)
    profiles = make_profiles(build, folder, recordings, cache, hosts)
    print_heading("Cluster", "work", "hitmap")
    measure_intake(hitmap, folder / "one-shard", profiles[:max(1, hosts // 5)])
    measure_hunt(hitmap, folder / "four-shards", profiles, runs)
