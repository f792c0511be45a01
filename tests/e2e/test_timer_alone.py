"""
Real programs, recorded with the timer on this machine and judged by hunt.

HITMAP_TIMER_RUNS=10 runs the whole suite that often and prints the tallies; use pytest -s.
"""
import os
from collections import Counter

import pytest

from harness import ROOT, hitmap, hitmap_json, run
from naming_programs import require_program

SOURCES = ROOT / "tests/programs/sharing"
RUNS = int(os.environ.get("HITMAP_TIMER_RUNS", 0))

pytestmark = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")

# The object of the one finding, and the fields that it must name.
FALSE_SHARING = {
    "heap_counters.c": ("struct traffic", "received", "sent"),
    "global_fields.c": ("totals", "orders", "refunds"),
    "neighbours.c": ("errors + retries", "errors", "retries"),
    "thread_slots.c": ("slots", "slots[0].hits", "slots[1].hits"),
    "regression.c": ("struct sums",),
    "reader_writer.c": ("limits", "max_connections", "epoch"),
    "heartbeats.c": ("heartbeats", "network", "disk"),
    "lock_stripes.c": ("stripes", "stripes[0].lock", "stripes[1].lock"),
    "stack_results.c": ("struct result", "matches"),
    "two_processes.c": ("/memfd:board (deleted)", "produced", "consumed"),
    "class_members.cc": ("class cache::Statistics", "hits", "evictions"),
    "vector_slots.cc": ("struct Shard", "served"),
    "plain_store.c": ("session", "quota", "touched"),
    "dealt_cells.c": ("cells",),
}
TRUE_SHARING = {
    "contended_mutex.c": ("account", "lock"),
    "contended_spin_lock.c": ("struct gate", "held"),
    "mailbox.c": ("mailbox",),
    "mutex_table.c": ("rows",),
}
NO_CONTENTION = ["read_only.c", "private_misses.c", "one_cpu.c", "taking_turns.c", "private_copies.c",
                 "rare_result.c", "handed_on.c"]
THINLY_SHARED = "shared_histogram.c"

# Locked instructions stall on every processor, so these do not depend on the one at hand.
ROBUST = ["heap_counters.c", "two_processes.c", "contended_spin_lock.c"]


def record(folder, source, flags=""):
    """Builds the program, and returns a function that records it and returns the findings."""
    binary = folder / source.split(".")[0]
    compiler = require_program("g++" if source.endswith(".cc") else "gcc")
    run(compiler, "-g", "-O2", "-fno-toplevel-reorder", "-pthread", *flags.split(), SOURCES / source, "-o", binary)

    def findings(milliseconds):
        environment = {**os.environ, "HOME": str(folder)}
        hitmap("record", "--method", "timer", "-o", folder / "perf.data", "--", binary, milliseconds, env=environment)
        report = hitmap_json("hunt", folder / "perf.data", env=environment)
        assert report["samples"] > 50
        return report["findings"]

    return findings


def outcome(findings, verdict=None, name=None, *fields):
    if verdict not in ("false-sharing", "mixed") and any(found["verdict"] in ("false-sharing", "mixed") for found in findings):
        return "false alarm"
    if not verdict:
        return "wrong" if findings else "right"
    if not findings:
        return "missed"
    (found, *others) = findings
    named = {field["name"] for field in found["fields"]}
    as_expected = (found["verdict"], found["object"], found["evidence"]) == (verdict, name, "inferred")
    return "right" if as_expected and named >= set(fields) and not others else "wrong"


def check(findings, *expected):
    if RUNS:
        reports = [findings(500) for _ in range(RUNS)]
        outcomes = Counter(outcome(report, *expected) for report in reports)
        shares = sorted(round(100 * report[0]["share"]) for report in reports if report)
        print(os.environ["PYTEST_CURRENT_TEST"].split("::")[1], dict(outcomes), "CPU%", shares)
        assert not outcomes["false alarm"] and outcomes["right"] >= 0.9 * RUNS, (outcomes, reports)
        return
    # On a busy machine the two threads may hardly have run side by side. Only a miss is retried.
    for milliseconds in (200, 1000, 4000):
        report = findings(milliseconds)
        if outcome(report, *expected) != "missed":
            break
    assert outcome(report, *expected) == "right", report


def chosen(sources):
    return [source for source in sources if RUNS or source in ROBUST]


@pytest.mark.parametrize("source", chosen(FALSE_SHARING))
def test_false_sharing(system_perf, tmp_path, source):
    check(record(tmp_path, source), "false-sharing", *FALSE_SHARING[source])


@pytest.mark.parametrize("source", FALSE_SHARING if RUNS else ROBUST[:1])
def test_padded_twin(system_perf, tmp_path, source):
    check(record(tmp_path, source, "-DPADDED"))


@pytest.mark.parametrize("source", chosen(TRUE_SHARING))
def test_true_sharing(system_perf, tmp_path, source):
    check(record(tmp_path, source), "true-sharing", *TRUE_SHARING[source])


@pytest.mark.parametrize("source", NO_CONTENTION if RUNS else ["one_cpu.c"])
def test_no_contention(system_perf, tmp_path, source):
    check(record(tmp_path, source))


if RUNS:

    def test_mixed(system_perf, tmp_path):
        check(record(tmp_path, "setting_beside_total.c"), "mixed", "meter", "total", "scale")

    def test_thin_true_sharing_raises_no_alarm(system_perf, tmp_path):
        findings = record(tmp_path, THINLY_SHARED)
        verdicts = Counter(found["verdict"] for _ in range(RUNS) for found in findings(1500))
        print(THINLY_SHARED, dict(verdicts))
        assert not verdicts["false-sharing"] and not verdicts["mixed"]
