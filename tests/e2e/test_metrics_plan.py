"""hitmap metrics plan: each constraint on a made-up model, and Intel's models against a checker."""
import csv
import itertools
import json
import os
import re
import shlex
import sys

import pytest

from event_data import CYCLES, INSTRUCTIONS, TOPDOWN, metric, write_model, write_perf_list
from harness import SHARED, hitmap, hitmap_json, needs_shared, run

PERFMON = SHARED / "metrics/perfmon"
WATCHDOG = ("--no-nmi-watchdog", "--nmi-watchdog")


@pytest.fixture
def plan(tmp_path):
    """plan(events, events, ..., options=...) plans a metric for each list of events."""
    folders = (tmp_path / str(n) for n in itertools.count())

    def make(*event_lists, options=()):
        folder = write_model(next(folders), [metric(f"m{i}", events) for i, events in enumerate(event_lists)])
        return hitmap_json("metrics", "plan", "--event-dir", folder, "--cpu-model", "TOY", "-M", "all",
                           "--no-nmi-watchdog", *options)

    return make


def groups(plan, pmu="cpu"):
    """The events of each of the PMU's groups, by the names that they will be printed under."""
    return [[name.rsplit(":", 1)[0] for name in group["names"]] for group in plan["groups"] if group["pmu"] == pmu]


def names(prefix, count):
    return [f"{prefix}.E{n}" for n in range(count)]


@pytest.mark.parametrize("events, options, expected", [
    (names("ANY", 4), (), 1),
    (names("ANY", 5), (), 2),
    (names("ANY", 8), ("--no-smt",), 1),
    (names("ANY", 4), ("--counters", "2"), 2),
    (names("LOW", 2) + names("ANY", 2), (), 1),
    (names("LOW", 3), (), 2),
    (names("ONLY0", 2), (), 2),
    (["ONLY0.E0", *names("LOW", 2)], (), 2),
    ([*names("ANY", 4), CYCLES, INSTRUCTIONS, "CPU_CLK_UNHALTED.REF_TSC", *TOPDOWN], (), 1),
    ([*names("ANY", 4), CYCLES + ":c1"], (), 2),
    ([*names("ANY", 4), CYCLES, CYCLES + ":SUP"], (), 2),
    ([*names("ANY", 4), CYCLES, "CPU_CLK_UNHALTED.THREAD_P"], (), 1),
    (names("ANY", 4), ("--nmi-watchdog",), 1),
    ([*names("ANY", 4), CYCLES], ("--nmi-watchdog",), 2),
    (names("OCR", 2), (), 1),
    (names("OCR", 3), (), 2),
    (["OCR.E0", "OCR.E1", "OCR.E2:ocr_msr_val=0x100:c1"], (), 1),
    (names("FRONT", 2), (), 2),
    (["FRONT.E0", "FRONT.E0:c1", "ANY.E0"], (), 1),
    (["FRONT.E0", "ANY.E0"], ("--strict-taken-alone",), 2),
    (["FRONT.E0", "CPU_CLK_UNHALTED.REF_TSC"], ("--strict-taken-alone",), 1),
])
def test_each_constraint_decides_whether_events_share_a_group(plan, events, options, expected):
    planned = plan(events, options=options)
    assert len(groups(planned)) == expected
    assert planned["metrics"][0]["split"] == (expected > 1)
    for group in planned["groups"]:
        counters = [counter for counter in group["counters"] if counter != "topdown"]
        assert len(set(counters)) == len(counters)


def test_metrics_stay_whole_unless_asked_otherwise(plan):
    metrics = [["ANY.E0", "ANY.E1", "ANY.E2"], ["ANY.E3", "ANY.E4", "ANY.E5"], ["ANY.E0", "ANY.E6", "ANY.E7"]]
    whole = groups(plan(*metrics))
    assert len(whole) == 3 and all(any(set(events) <= set(group) for group in whole) for events in metrics)
    packed = groups(plan(*metrics, options=["--split-metrics"]))
    assert len(packed) == 2 and sorted(sum(packed, [])) == names("ANY", 8)


def test_slots_lead_every_group_with_topdown_events(plan):
    planned = plan([*names("LOW", 2), TOPDOWN[0]], [TOPDOWN[1], "LOW.E2", "LOW.E3"])
    assert [group[0] for group in groups(planned)] == ["TOPDOWN.SLOTS"] * 2
    assert len(planned["perf_events"]) == len(planned["groups"])


def test_encodings(plan):
    planned = plan(["ANY.E1:c4:e1:USER", "OCR.E1", "FRONT.E0", "UNC_CHA_OCCUPANCY.E0:c1", "UNC_IIO_DATA", "TSC",
                    "FREERUN_PKG_ENERGY_STATUS", "page-faults"])
    spelled = {re.sub(",name=[^/]*", "", event) for group in planned["groups"] for event in group["events"]}
    assert spelled == {
        "cpu/event=0x10,umask=0x2,cmask=0x4,edge=0x1/u", "cpu/event=0x2a,umask=0x1,offcore_rsp=0x101/",
        "cpu/event=0xc6,umask=0x1,frontend=0x11/", "uncore_cha/event=0x36,umask=0xc81701,thresh=0x1/",
        "uncore_iio/event=0x83,umask=0x4,ch_mask=0x2,fc_mask=0x7/", "msr/tsc/", "power/energy-pkg/", "page-faults",
        "duration_time"}


@pytest.mark.parametrize("first, second, expected", [
    ("filter1=0x40431", "filter1=0x40432", 2), ("filter1=0x40431", "filter1=0x40431:c1", 1),
    ("opc=0x182", "opc=0x180", 2)])
def test_a_box_has_one_filter(plan, first, second, expected):
    planned = plan([f"UNC_CHA_CLOCKTICKS:{first}", f"UNC_CHA_CLOCKTICKS:{second}", "UNC_CHA_OCCUPANCY.E0"])
    assert len(groups(planned, "uncore_cha")) == expected


def test_pmus_take_their_turns_apart(plan):
    planned = plan([CYCLES, "UNC_CHA_OCCUPANCY.E0", "UNC_CHA_OCCUPANCY.E1", "UNC_M_CAS_COUNT.RD"])
    assert [(group["pmu"], group["running_percent"]) for group in planned["groups"]] == [
        ("cpu", 100), ("uncore_cha", 50), ("uncore_cha", 50), ("uncore_imc", 100), ("tool", 100)]


@pytest.mark.parametrize("events, options, cause", [
    (["NO.SUCH"], (), "NO.SUCH is not in the event data"),
    (["ANY.E0:zz9"], (), "cannot be read"),
    (["TOPDOWN.SLOTS:c1"], (), "fixed counter"),
    (TOPDOWN, ("--counters", "slots=0"), "no counter"),
    (["UNC_M_CAS_COUNT.RD"], ("--counters", "imc=0"), "does not have"),
])
def test_an_uncountable_metric_is_left_out_of_a_set_and_refused_by_name(tmp_path, events, options, cause):
    folder = write_model(tmp_path, [metric("good", [CYCLES]), metric("bad", events)])
    command = ("metrics", "plan", "--event-dir", folder, "--cpu-model", "TOY", *options, "-M")
    done = hitmap(*command, "all", "--format", "json")
    assert cause in done.stderr and groups(json.loads(done.stdout)) == [[CYCLES]]
    assert cause in hitmap(*command, "good,bad", status=1).stderr


def test_names_groups_and_levels_choose_metrics(tmp_path):
    folder = write_model(tmp_path, [
        metric("Root", [CYCLES], Category="TMA"),
        metric("Child", [CYCLES], Level=2, ParentCategory="Root", MetricGroup="Mem;Snoop"),
        metric("False_Sharing", [CYCLES], Level=3, ParentCategory="Child"),
        metric("Detached", [CYCLES], Level=2),
        metric("Info_Slots", [CYCLES], Category="TMA", MetricGroup="TmaL1")])
    for wanted, expected in {"TopdownL1": ["Root"], "topdownl2": ["Root", "Child"], "snoop": ["Child"],
                             "tma_child,Root": ["Root", "Child"], "contention": ["False_Sharing"],
                             "tma_child_group": ["False_Sharing"]}.items():
        listed = hitmap_json("metrics", "list", "--event-dir", folder, "--cpu-model", "genuineintel-6-f0-2", "-M",
                             wanted)
        assert [row["name"] for row in listed["metrics"]] == expected


def test_mistakes_are_named(tmp_path):
    folder = write_model(tmp_path / "data", [metric("lock_latency", [CYCLES])])
    command = ("metrics", "plan", "--event-dir", folder, "--cpu-model")
    assert "lock_latency" in hitmap(*command, "TOY", "-M", "latency", status=2).stderr
    assert "-M is required" in hitmap(*command, "TOY", status=2).stderr
    assert "no PMU called" in hitmap(*command, "TOY", "-M", "all", "--counters", "chaa=1", status=2).stderr
    assert "can name: TOY" in hitmap(*command, "GenuineIntel-6-F", "-M", "all", status=1).stderr
    assert "mapfile.csv" in hitmap("metrics", "plan", "--event-dir", tmp_path, "-M", "all", status=1).stderr
    (folder / "TOY/core.json").write_text('{"Events": [\n{')
    assert "core.json: line 2" in hitmap(*command, "TOY", "-M", "all", status=1).stderr


def test_the_printed_command_survives_a_shell(tmp_path):
    odd = "it's $(odd)"
    listing = write_perf_list(tmp_path / "my list.json", {odd: "cpu/event=1/"}, {"m": re.sub(r"(\W)", r"\\\1", odd)})
    command = ("metrics", "plan", "--event-dir", listing, "--counters", "4", "-M", "m")
    planned, text = hitmap_json(*command), hitmap(*command).stdout
    for line in planned["command"], text[text.index("perf stat"):]:
        words = run("sh", "-c", 'perf() { printf "%s\\n" "$@"; }\n' + line).stdout.splitlines()
        assert [word for before, word in zip(words, words[1:]) if before == "-e"] == planned["perf_events"]
    assert odd in planned["perf_events"][0]
    rows = list(csv.DictReader(hitmap(*command, "--format", "csv").stdout.splitlines()))
    assert [row["pmu"] for row in rows] == ["cpu", "tool"]


@pytest.fixture
def listed(tmp_path):
    events = {"ex_ret_brn": "cpu/event=0xc2/", "l3_miss": "amd_l3/event=4,umask=1/",
              **{f"e{n}": f"cpu/event=0x10,umask={n + 1}/" for n in range(6)},
              **{f"flops{n}": f"cpu/event=3,umask={n + 1}/" for n in range(3)}}
    path = write_perf_list(tmp_path / "zen.json", events, {
        "three": "e0 + e1 + cpu@e2\\,cmask\\=2@", "six": "three + e3 + e4 + e5", "with_cycles": "six / cpu\\-cycles",
        "pairs": "flops0 + flops1 + flops2", "pairs_and_one": "pairs + e0", "l3": "l3_miss / duration_time",
        "guarded": "absent if has_event(absent) else e0", "circle": "1 + circle",
        "one_box": "uncore_cha_0@event\\=1@", "false_zero": "absent if has_event(absent) else 0"})
    return ("metrics", "plan", "--event-dir", path, "--no-nmi-watchdog", "-M")


@pytest.mark.parametrize("name, options, expected", [
    ("six", (), 1), ("six", ("--nmi-watchdog",), 2), ("six", ("--nmi-watchdog", "--cycle-counter"), 1),
    ("with_cycles", (), 2), ("with_cycles", ("--cycle-counter",), 1),
    ("pairs", (), 1), ("pairs_and_one", (), 2), ("guarded", (), 1),
])
def test_perf_list_data_with_stated_counters(listed, name, options, expected):
    assert len(groups(hitmap_json(*listed, name, "--counters", "6", *options))) == expected


def test_perf_list_data_does_not_guess(listed):
    assert "--counters amd_l3=" in hitmap(*listed, "l3", "--counters", "6", status=2).stderr
    assert "none of its events" in hitmap(*listed, "false_zero", "--counters", "6", status=1).stderr
    assert "single box" in hitmap(*listed, "one_box", "--counters", "6", status=1).stderr
    assert "in terms of itself" in hitmap(*listed, "circle", "--counters", "6", status=1).stderr
    planned = hitmap_json(*listed, "three,l3", "--counters", "6,amd_l3=6")
    assert planned["perf_events"] == [
        "{e0/name=e0:zen.g1/,e1/name=e1:zen.g1/,e2/cmask=0x2,name=e2:cmask-2:zen.g1/}",
        "{amd_l3/l3_miss,name=l3_miss:zen.g2/}", "duration_time"]


def test_intel_cores_are_not_planned_without_their_constraints(tmp_path):
    listing = write_perf_list(tmp_path / "xeon.json", {"inst_retired.any": "cpu/event=0xc0/"},
                              {"m": "inst_retired.any"})
    assert "perfmon" in hitmap("metrics", "plan", "--event-dir", listing, "--counters", "8", "-M", "m", status=1).stderr


def baselines():
    """(model, -M, metric count, watchdog, split, most core groups) for each published figure."""
    table = SHARED / "metrics/metric-grouping.md"
    for line in table.read_text().splitlines() if table.exists() else ():
        if row := re.match(r"\| (ICX|SPR|GNR) (\w+) \|", line):
            cells = line.split("|")
            chosen = {"MEM": "contention", "ALL": "all"}.get(row[2], "Topdown" + row[2])
            for split, watchdog in itertools.product((True, False), (0, 1)):
                most = int(cells[8 if split else 10].split("/")[watchdog].split()[0])
                yield row[1], chosen, int(cells[2]), watchdog, split, most


def check_plan(model, planned, *options):
    chosen = ",".join(row["name"] for row in planned["metrics"])
    run(sys.executable, SHARED / "metrics/check_plan.py", PERFMON, model, "--nmi", int(planned["nmi_watchdog"]),
        "--metrics", chosen, *options, *planned["perf_events"])


# Every eleventh meets each model, set, mode and watchdog setting. HITMAP_ALL_PLANS=1 checks all 96.
@needs_shared
@pytest.mark.parametrize("model, chosen, count, watchdog, split, most",
                         list(baselines())[::1 if os.environ.get("HITMAP_ALL_PLANS") else 11])
def test_intel_plans_are_valid_and_no_longer_than_the_baselines(model, chosen, count, watchdog, split, most):
    planned = hitmap_json("metrics", "plan", "--event-dir", PERFMON, "--cpu-model", model, "-M", chosen,
                          WATCHDOG[watchdog], *["--split-metrics"] * split)
    assert [row["problem"] for row in planned["metrics"]] == [None] * count
    assert len(groups(planned)) <= most
    check_plan(model, planned, *["--together"] * (not split))


@needs_shared
def test_a_strict_plan_is_valid_and_repeats():
    command = ("metrics", "plan", "--event-dir", PERFMON, "--nmi-watchdog", "--strict-taken-alone")
    planned = hitmap_json(*command, "--cpu-model", "GNR", "-M", "TopdownL4,contention")
    assert planned == hitmap_json(*command, "--cpu-model", "GenuineIntel-6-AD-1", "-M", "contention", "-M", "TopdownL4")
    check_plan("GNR", planned, "--together", "--strict-taken-alone")
    assert shlex.split(planned["command"]).count("-e") == len(planned["groups"])
