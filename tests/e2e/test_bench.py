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


SIMULATED_PARTS = "beside_perf beside_other collecting memory growth cluster services service_growth shard_share".split()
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
    "Ten times the services": (4, rf"{COST} \| {COST} \| [\d.]+x|(\d+ MiB \| ){{2}}-"),
    "One of 8 shards": (7, rf"{COST}|(\d+ a CPU second, )?\d+ MiB|\d+ kB a profile"),
}


def test_the_benchmark_fills_in_every_row(system_perf, shop, tmp_path):
    day = tmp_path / "day"
    day.mkdir()
    for number, service in enumerate(["cart", "search"]):
        hitmap("collect", Scene(shop, f"web-{number}").stats().write(tmp_path), "--set-label", f"service={service}",
               "-o", day / f"{service}.hitmap")
    output = run(sys.executable, "-B", ROOT / "tests/bench/bench.py", *SIMULATED_PARTS, "--build", BUILD, "--perf", system_perf,
                 "--day", day, "--other-day", day,
                 "--other", HITMAP, "--scale", 0.001, "--runs", 1, "--perf-runs", 1, timeout=500).stdout
    preamble, *tables = output.split("\n### ")

    assert preamble.startswith("All but the real recordings are simulated") and len(tables) == len(TABLES)
    for table, (title_start, (row_count, cells)) in zip(tables, TABLES.items()):
        title, _, heading, _, *rows = table.splitlines()
        assert title.startswith(title_start) and len(rows) == row_count, table
        for row in rows:
            assert re.fullmatch(rf"\| [^|]+ \| ({cells}) \|", row) and row.count("|") == heading.count("|"), table


def test_a_real_recording_is_timed_and_its_stacks_are_compared(reference_perf, system_perf, tmp_path, monkeypatch, capsys):
    """Of a small program: the benchmark's own take minutes to make."""
    monkeypatch.syspath_prepend(ROOT / "tests/bench")
    reports = importlib.import_module("real_reports")
    real, recording = reports.RealRecordings(tmp_path, reference_perf, HITMAP), tmp_path / "dwarf.data"
    run("gcc", "-O2", "-o", tmp_path / "unwinding", ROOT / "tests/programs/unwinding.c")
    run(system_perf, "record", "-N", "-e", "cpu-clock:u", "--call-graph", "dwarf", "-o", recording, tmp_path / "unwinding")

    reports.measure_report(real, "small", recording, ("--children",), 1)
    assert re.fullmatch(rf"\| small: [\d,]+ samples, \d+ MB \| `report --children` \| {COST} \| {COST} \| [\d.]+x \|\n",
                        capsys.readouterr().out)
    theirs, ours = reports.stacks_of_perf(real, recording), reports.stacks_of_hitmap(real, recording)
    assert any("recurse" in stack for stack in theirs & ours)


@pytest.mark.parametrize("view", [
    "c2c", "c2c --double-cl", "c2c --stats", "c2c -d rmt", "report", "report -s dso", "report -s sym -c served", "mem -s mem,sym",
    "mem -s variable", "mem -s dso_daddr", "mem -s sym -t store", "mem -F overhead,cache,sym", "mem -s data_page_size"])
def test_what_is_left_out_for_speed_changes_no_report(workload, view, tmp_path_factory):
    """A report on one recording skips the keys and the lines that it does not show. A profile has them all."""
    workloads = workload.Workloads(tmp_path_factory.getbasetemp() / "left-out", tool("simulate_hosts"))
    recording, profile = workloads.recording(workload.Shape(samples=60_000)), workloads.folder / "whole.hitmap"
    if not profile.exists():
        hitmap("collect", "--buildid-dir", workloads.cache, recording, "-o", profile)
    direct, stored = (hitmap(*view.split(), "--buildid-dir", workloads.cache, source).stdout for source in (recording, profile))
    assert direct == stored and direct.count("\n") > 8
