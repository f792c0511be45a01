"""hitmap metrics report on constructed counts."""
import collections
import csv
import json
import math
import random
import re

import pytest

from event_data import CYCLES, INSTRUCTIONS, metric, stat_line, write_counts, write_model, write_perf_list
from harness import SHARED, hitmap, hitmap_json, needs_shared

PERFMON = SHARED / "metrics/perfmon"


@pytest.fixture
def event_dir(tmp_path):
    threshold = {"Formula": "a > 20 & b > 50", "ThresholdMetrics": [{"Alias": "a", "Value": "metric_Memory"},
                                                                    {"Alias": "b", "Value": "metric_Backend"}]}
    write_model(tmp_path / "events", [metric("cpi", [CYCLES, INSTRUCTIONS], "10 * a / b")], "OTHER",
                "GenuineIntel-6-F1")
    return write_model(tmp_path / "events", [
        metric("cpi", [CYCLES, INSTRUCTIONS], "a / b"),
        metric("bandwidth", ["UNC_M_CAS_COUNT.RD"], "a / DURATIONTIMEINSECONDS"),
        metric("per_core", [CYCLES], "a / 2 if hyperthreading_on else a", ["HYPERTHREADING_ON"]),
        metric("Backend", ["ANY.E0", CYCLES], "100 * a / b", UnitOfMeasure="percent"),
        metric("Memory", ["ANY.E1", CYCLES], "100 * a / b", UnitOfMeasure="percent", Level=2,
               ParentCategory="Backend", Threshold=threshold)])


@pytest.fixture
def hosts(tmp_path):
    (tmp_path / "hosts").mkdir()
    return tmp_path / "hosts"


def rows(*arguments, **options):
    return {row["name"]: row for row in hitmap_json("metrics", "report", *arguments, **options)["metrics"]}


def test_the_pooled_value_comes_from_sums(hosts, event_dir):
    measured = [("a", 100, 100, 10, 1), ("b", 2700, 900, 90, 3), ("c", 50, 0, 0, 1)]
    for host, cycles, instructions, reads, seconds in measured:
        write_counts(hosts / f"{host}.csv", {CYCLES: cycles, INSTRUCTIONS: instructions, "UNC_M_CAS_COUNT.RD": reads},
                     seconds, cpu_model="TOY")
    write_counts(hosts / "d.csv", {CYCLES: 10**6, INSTRUCTIONS: "<not counted>"}, cpu_model="TOY")
    report = rows(hosts, "--event-dir", event_dir, "-M", "cpi,bandwidth", "--per-host")
    cpi = report["cpi"]
    assert (cpi["pooled"], cpi["median"], cpi["min"], cpi["max"]) == (2.85, 2, 1, 3)
    assert {row["host"]: row["value"] for row in cpi["by_host"]} == {"a": 1, "b": 3, "c": None, "d": None}
    assert (cpi["hosts"], cpi["hosts_without_value"]) == (2, 2)
    assert report["bandwidth"]["pooled"] == 20
    assert report["bandwidth"]["problem"] == "no count of UNC_M_CAS_COUNT.RD"


def test_a_hosts_recordings_are_one_host(hosts, event_dir):
    for night, (cycles, instructions) in enumerate([(100, 100), (2700, 900)]):
        write_counts(hosts / f"{night}.csv", {CYCLES: cycles, INSTRUCTIONS: instructions}, host="a", cpu_model="TOY")
    (hosts / "copy.csv").write_bytes((hosts / "0.csv").read_bytes())
    cpi = rows(hosts, "--event-dir", event_dir)["cpi"]
    assert (cpi["hosts"], cpi["median"], cpi["pooled"]) == (1, 2.8, 2.8)


def test_each_host_has_its_own_model(hosts, event_dir):
    counts = {CYCLES: 200, INSTRUCTIONS: 100}
    write_counts(hosts / "by_id.csv", counts, cpu_id="GenuineIntel-6-F1-3")
    write_counts(hosts / "by_names.csv", {f"{name}:TOY.g1": value for name, value in counts.items()})
    write_counts(hosts / "foreign.csv", counts, cpu_id="AuthenticAMD-25-1-1")
    report = hitmap_json("metrics", "report", hosts, "--event-dir", event_dir, "-M", "cpi,bandwidth", status=3)
    assert [(row["model"], row["name"], row["pooled"]) for row in report["metrics"]] == [
        ("OTHER", "cpi", 20), ("TOY", "cpi", 2), ("TOY", "bandwidth", None)]
    assert len(report["missing"]) == 1 and "foreign" in report["missing"][0]

    plain = write_counts(hosts / "plain.csv", counts)
    assert "--cpu-model" in hitmap("metrics", "report", plain, "--event-dir", event_dir, status=1).stderr
    assert rows(plain, "--event-dir", event_dir, "--cpu-model", "other")["cpi"]["pooled"] == 20
    hitmap("collect", plain, "--set-label", "cpu_model=TOY", "-o", hosts / "plain.hitmap")
    assert rows(hosts / "plain.hitmap", "--event-dir", event_dir)["cpi"]["pooled"] == 2


def test_constants_are_never_guessed_or_pooled_across_a_difference(hosts, event_dir):
    command = ("--event-dir", event_dir, "--cpu-model", "TOY", "-M", "per_core")
    silent = write_counts(hosts / "silent.csv", {CYCLES: 100})
    assert rows(silent, *command)["per_core"]["problem"] == "needs the constant HYPERTHREADING_ON"
    write_counts(hosts / "smt.csv", {CYCLES: 100}, THREADS_PER_CORE=2)
    mixed = rows(hosts, *command, "--constant", "THREADS_PER_CORE=1")["per_core"]
    assert (mixed["min"], mixed["max"], mixed["pooled"]) == (50, 100, None)
    assert "differ in HYPERTHREADING_ON" in mixed["problem"]
    assert "NAME=NUMBER" in hitmap("metrics", "report", hosts, *command, "--constant", "x=y", status=2).stderr


@pytest.fixture
def fleet(hosts):
    for n in range(9):
        odd = n == 4
        write_counts(hosts / f"{n}.csv",
                     {CYCLES: 1000, "ANY.E0": 900 if odd else 300 + n, "ANY.E1": 700 if odd else 250},
                     host="<b>odd\x1b" if odd else f"web{n}", cpu_model="TOY")
    return hosts


def test_outliers_and_thresholds(fleet, event_dir):
    report = rows(fleet, "--event-dir", event_dir, "-M", "TopdownL2")
    backend, memory = report["Backend"], report["Memory"]
    assert backend["outliers"] == [{"host": "<b>odd\x1b", "value": 90}]
    assert (backend["p25"], backend["median"], backend["p75"]) == pytest.approx((30.2, 30.5, 30.7))
    assert (memory["parent"], memory["over_threshold"], memory["hosts_over_threshold"]) == ("Backend", False, 1)
    assert rows(fleet / "4.csv", "--event-dir", event_dir, "-M", "Memory")["Memory"]["over_threshold"] is True


def test_every_format_shows_the_tree_and_keeps_names_as_text(fleet, event_dir):
    command = ("metrics", "report", fleet, "--event-dir", event_dir, "-M", "TopdownL2", "--format")
    text = hitmap(*command, "text").stdout
    assert re.search(r"Backend +37\.02 +%.* 30\.50 .*outlying: <b>odd\\x1b \(90\.00\)", text)
    assert text.index("Memory") - text.rindex("\n", 0, text.index("Memory")) > \
        text.index("Backend") - text.rindex("\n", 0, text.index("Backend"))
    table = list(csv.DictReader(hitmap(*command, "csv").stdout.splitlines()))
    assert [(row["name"], float(row["median"])) for row in table] == [("Backend", 30.5), ("Memory", 25)]
    page = hitmap(*command, "html").stdout
    assert "37.02" in page and "&lt;b&gt;odd" in page and "<b>odd" not in page


def test_profiles_in_any_grouping_give_the_same_report(tmp_path, fleet, event_dir):
    files = sorted(fleet.iterdir())
    hitmap("collect", *files[:3], "-o", tmp_path / "a.hitmap")
    hitmap("merge", *files[:5:-1], tmp_path / "a.hitmap", "-o", tmp_path / "b.hitmap")
    options = ("--event-dir", event_dir, "--per-host")
    assert rows(*files[3:6], tmp_path / "b.hitmap", *options) == rows(fleet, *options)


def test_perf_list_formulas_see_raw_counts_and_seconds(tmp_path):
    listing = write_perf_list(tmp_path / "zen.json", {"ops": "cpu/event=0xc1/", "cyc": "cpu/event=0x76/"}, {
        "slots": "6 * cyc",
        "retiring": {"MetricExpr": "d_ratio(ops, slots)", "ScaleUnit": "100%", "MetricGroup": "PipelineL1",
                     "MetricThreshold": "retiring > 0.7"},
        "fast": {"MetricExpr": "retiring * d_ratio(cpu@ops\\,cmask\\=2@, ops)", "ScaleUnit": "100%",
                 "MetricGroup": "PipelineL2;retiring_group"},
        "busy": "task\\-clock / (duration_time * 1e9) / #num_cpus",
        "watts": "power@energy\\-pkg@ * 2.3283064365386963e-10 / duration_time",
        "guarded": "absent if has_event(absent) else strcmp_cpuid_str(0x410fd493) + cyc"})
    counts = write_counts(tmp_path / "host.csv", {"ops": 300, "cpu/event=0x76/": 100, "ops:cmask-2:zen.g1": 150}, 2,
                          CPU_COUNT=4, cpu_id="0x00000000411fd490")
    with counts.open("a") as more:
        more.write(stat_line("task-clock", "4000.00", unit="msec"))
        more.write(stat_line("power/energy-pkg/", "50.00", unit="Joules"))
    report = rows(counts, "--event-dir", listing)
    assert {name: row["pooled"] for name, row in report.items()} == pytest.approx(
        {"slots": 600, "retiring": 50, "fast": 25, "busy": 0.5, "watts": 25, "guarded": 101})
    assert (report["fast"]["parent"], report["retiring"]["over_threshold"]) == ("retiring", False)


class IntelHost:
    """Constructed counts for one of Intel's models, and its formulas evaluated by Python itself."""
    SECONDS, TSC_HZ, SOCKETS, CHAS, CPUS = 2.5, 2.1e9, 2, 28, 112
    ENERGY = {"FREERUN_PKG_ENERGY_STATUS": ("power/energy-pkg/", 61e-6),
              "FREERUN_DRAM_ENERGY_STATUS": ("power/energy-ram/", 15.6e-6)}

    def __init__(self, model, threads):
        self.threads = threads
        self.metrics = json.loads(next((PERFMON / model).glob("metrics/*_metrics.json")).read_text())["Metrics"]
        self.latencies = {}
        for path in (PERFMON / model).glob("metrics/*_retire_latency.json"):
            self.latencies = {name: row["MEAN"] for name, row in json.loads(path.read_text())["Data"].items()}
        # The checker knows which names are one event, and those must have one count.
        checker = {"__name__": "check_plan"}
        exec((SHARED / "metrics/check_plan.py").read_text(), checker)
        resolve = checker["Model"](str(PERFMON), model).resolve
        self.identity = lambda text: tuple(resolve(text)[field] for field in checker["FIELDS"])
        numbers = random.Random(f"{model} {threads}")
        self.counts = collections.defaultdict(lambda: numbers.randrange(10**6, 10**numbers.randrange(7, 11)))
        self.counts[self.identity("TSC")] = round(self.TSC_HZ * self.SECONDS * self.CPUS)

    def write(self, path, plan):
        lines = [f"# hitmap: {name}={value}\n" for name, value in {
            "THREADS_PER_CORE": self.threads, "SOCKET_COUNT": self.SOCKETS, "CHAS_PER_SOCKET": self.CHAS,
            "CPU_COUNT": self.CPUS}.items()]
        for group in plan["groups"]:
            for name, spelling in zip(group["names"], group["events"]):
                value = round(self.SECONDS * 10**9) if name == "duration_time" else self.counts[self.identity(spelling)]
                lines.append(stat_line(name, value, round(self.SECONDS * self.CPUS * 10**9),
                                       unit="Joules" if group["pmu"] == "power" else ""))
        path.write_text("".join(lines))
        return path

    def event(self, name):
        if name.endswith(":retire_latency"):
            return self.latencies[name.split(":")[0]]
        count = self.counts[self.identity(name)]
        if name in self.ENERGY:
            return count / self.ENERGY[name][1]
        return count / (self.SOCKETS * self.CHAS) if ":one_unit" in name else count

    def evaluate(self, entry):
        constants = {
            "HYPERTHREADING_ON": self.threads > 1, "THREADS_PER_CORE": self.threads, "SOCKET_COUNT": self.SOCKETS,
            "CHAS_PER_SOCKET": self.CHAS, "DURATIONTIMEINMILLISECONDS": self.SECONDS * 1000, "20": 20,
            "SYSTEM_TSC_FREQ": self.TSC_HZ * (self.SECONDS if entry["Category"] == "TMA" else 1),
            "system.sockets[0].cpus.count * system.socket_count": self.CPUS}
        names = {"DURATIONTIMEINSECONDS": self.SECONDS, "sockets": self.SOCKETS}
        names |= {each["Alias"]: constants[each["Name"]] for each in entry["Constants"]}
        names |= {each["Alias"]: self.event(each["Name"]) for each in entry["Events"]
                  if ":retire_latency" not in each["Name"] or each["Name"].split(":")[0] in self.latencies}
        try:
            # Only the power unit, of which a socket has one, is read box by box.
            return eval(re.sub(r"(\w+)\[0\]", r"(\1 / sockets)", entry["Formula"].replace("> =", ">=")), names)
        except (ZeroDivisionError, NameError):
            return None


@needs_shared
@pytest.mark.parametrize("model", ["ICX", "SPR", "GNR"])
def test_every_intel_formula_agrees_with_python(tmp_path, model):
    plan = hitmap_json("metrics", "plan", "--event-dir", PERFMON, "--cpu-model", model, "-M", "all", "--split-metrics")
    for threads in 1, 2:
        host = IntelHost(model, threads)
        report = rows(host.write(tmp_path / "counts.csv", plan), "--event-dir", PERFMON, "-M", "all")
        expected = {entry["MetricName"]: host.evaluate(entry) for entry in host.metrics}
        assert len(report) == len(expected) and sum(value is None for value in expected.values()) < 10
        for name, value in expected.items():
            got = report[name]["pooled"]
            assert got is None if value is None else math.isclose(got, value, rel_tol=1e-9, abs_tol=1e-9), name
