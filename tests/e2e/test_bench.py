"""The simulator and the benchmark work. Nothing here depends on how long anything takes."""
import importlib.util
import re
import sys

import pytest

from harness import BUILD, HITMAP, ROOT, hitmap, run, tool
from reading import as_perf_script, perf_script, read
from scenes import Scene


@pytest.fixture(scope="module")
def workload():
    spec = importlib.util.spec_from_file_location("bench_workload", ROOT / "tests/bench/workload.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def test_simulated_recordings_are_reproducible_labelled_and_read_by_perf(workload, system_perf, tmp_path):
    shape = workload.Shape(hosts=2, samples=500, processes=3, stack_depth=5)
    first, second = sorted(workload.Workloads(tmp_path, tool("simulate_hosts")).recordings(shape).iterdir())
    again = workload.Workloads(tmp_path, tool("simulate_hosts")).recording(workload.Shape(1, 500, 3, 5))
    found = read(first)

    assert first.read_bytes() == again.read_bytes()
    assert not {sample.pid for sample in found.samples} & {sample.pid for sample in read(second).samples}
    assert len(found.samples) == 500 and len({sample.pid for sample in found.samples}) == 3
    assert all(sample.code and sample.data and len(sample.stack) == 7 for sample in found.samples)
    assert as_perf_script(found.samples) == perf_script(system_perf, first)
    header = run(system_perf, "report", "--header-only", "-i", first)
    assert re.search("cpudesc : simulated", header.stdout) and not header.stderr
    assert "cmdline : hitmap-simulated-recording" in header.stdout


COST = r"[\d.]+ s, \d+ MiB"
# The start of each table's title, its number of rows, and what follows the first cell of each.
TABLES = {
    "Beside perf": (5, rf"{COST} \| {COST} \| \d+x"),
    f"Beside {HITMAP}": (8, rf"{COST} \| {COST} \| [\d.]+ \| [\d.]+ to [\d.]+"),
    "Collecting a profile": (2, rf"[\d.]+ MB \| {COST} \| [\d.]+ MB"),
    "Memory at": (6, rf"(a file|a pipe|zstd) \| {COST}"),
    "Ten times the size": (8, rf"`.+` \| {COST} \| {COST} \| [\d.]+x"),
    "Cluster": (3, rf"\d+ a second \(\d+ with its roll-ups\), \d+ MiB|{COST}; largest shard \d+ MiB|\d+ kB a profile"),
    "A day of many services": (5, rf"{COST} \| {COST} \| [\d.]+x|((\d+ a CPU second, )?\d+ MiB \| ){{2}}-"),
    "One of 8 shards": (7, rf"{COST}|(\d+ a CPU second, )?\d+ MiB|\d+ kB a profile"),
}


def test_the_benchmark_fills_in_every_row(system_perf, shop, tmp_path):
    day = tmp_path / "day"
    day.mkdir()
    for number, service in enumerate(["cart", "search"]):
        hitmap("collect", Scene(shop, f"web-{number}").stats().write(tmp_path), "--set-label", f"service={service}",
               "-o", day / f"{service}.hitmap")
    output = run(sys.executable, "-B", ROOT / "tests/bench/bench.py", "--build", BUILD, "--perf", system_perf,
                 "--day", day, "--other-day", day,
                 "--other", HITMAP, "--scale", 0.001, "--runs", 1, "--perf-runs", 1, timeout=500).stdout
    preamble, *tables = output.split("\n### ")

    assert preamble.startswith("Simulated workload") and len(tables) == len(TABLES)
    for table, (title_start, (row_count, cells)) in zip(tables, TABLES.items()):
        title, _, heading, _, *rows = table.splitlines()
        assert title.startswith(title_start) and len(rows) == row_count, table
        for row in rows:
            assert re.fullmatch(rf"\| [^|]+ \| ({cells}) \|", row) and row.count("|") == heading.count("|"), table
