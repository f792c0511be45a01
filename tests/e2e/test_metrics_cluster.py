"""Real perf stat runs with software events, from several hosts through the shards to a metric."""
import re
import statistics
import sys

import pytest

from cluster import Cluster
from event_data import metric, write_model
from harness import hitmap, hitmap_json, run

PAGES = {"web-0": 500, "web-1": 510, "web-2": 520, "web-3": 530, "db": 8000}


def touch_pages(count):
    program = f"import mmap; mmap.mmap(-1, {count} * mmap.PAGESIZE)[::mmap.PAGESIZE] = bytes({count})"
    return (sys.executable, "-S", "-c", program)


def total(path, event):
    lines = re.findall(rf"([\d.]+);\w*;{event}", path.read_text())
    return sum(float(value) for value in lines)


def test_counts_reach_a_correct_metric_through_the_shards(tmp_path, system_perf):
    events = write_model(tmp_path / "events", [metric("faults", ["page-faults"]),
                                               metric("faults_per_ms", ["page-faults", "task-clock"], "a / b")])
    options = ("--event-dir", events, "--cpu-model", "TOY", "-M", "all")
    files = {host: tmp_path / f"{host}.csv" for host in PAGES}
    for host, pages in PAGES.items():
        if host == "db":
            hitmap("metrics", "record", *options, "--no-all-cpus", "-o", files[host], "--", *touch_pages(pages))
        else:
            run(system_perf, "stat", "-x;", "-o", files[host], "-e", "page-faults,task-clock", *touch_pages(pages),
                env={"LC_ALL": "C"})
    faults = {host: total(path, "page-faults") for host, path in files.items()}
    clock = {host: total(path, "task-clock") for host, path in files.items()}
    assert all(faults[host] > PAGES[host] for host in PAGES)

    with Cluster(tmp_path, shards=2) as cluster:
        for _ in range(2):
            for host, path in files.items():
                cluster.send([path], "--set-host", host, "--set-label", f"role={host.split('-')[0]}")
        report = cluster.json("metrics", "report", *options, "--per-host")
        web = cluster.json("metrics", "report", *options, "--label", "role=web")

    assert (report["recordings"], report["hosts"], report["missing"]) == (5, 5, [])
    count, rate = report["metrics"]
    assert {row["host"]: row["value"] for row in count["by_host"]} == faults
    assert [outlier["host"] for outlier in count["outliers"]] == ["db"]
    assert rate["pooled"] == pytest.approx(sum(faults.values()) / sum(clock.values()))
    assert rate["median"] == pytest.approx(statistics.median(faults[host] / clock[host] for host in PAGES))
    assert web["metrics"][0]["pooled"] == sum(faults.values()) - faults["db"]
    local = hitmap_json("metrics", "report", *files.values(), *options)
    assert [row["pooled"] for row in local["metrics"]] == pytest.approx([count["pooled"], rate["pooled"]])
