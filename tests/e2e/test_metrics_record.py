"""hitmap metrics record with the real perf, and on machines described by a mock sysfs."""
import json
import os
import re
import signal
import socket
import subprocess
import sys
import time

import pytest

from event_data import CYCLES, TOPDOWN, metric, write_model
from harness import HITMAP, SHARED, hitmap, hitmap_json, run

PAGES = 3000
TOUCH_PAGES = (sys.executable, "-S", "-c",
               f"import mmap; m = mmap.mmap(-1, {PAGES} * mmap.PAGESIZE); m[::mmap.PAGESIZE] = bytes({PAGES})")


@pytest.fixture
def software(tmp_path):
    folder = write_model(tmp_path / "events", [
        metric("faults", ["page-faults"]),
        metric("faults_per_ms", ["page-faults", "task-clock"], "a / b"),
        metric("busy", ["task-clock"], "a / durationtimeinmilliseconds / cpu_count",
               ["DURATIONTIMEINMILLISECONDS", "CPU_COUNT"])])
    return ("--event-dir", folder, "--cpu-model", "TOY", "-M", "all")


def values(*arguments):
    return {row["name"]: row["pooled"] for row in hitmap_json("metrics", "report", *arguments)["metrics"]}


@pytest.mark.parametrize("perf", ["system_perf", "reference_perf"])
def test_a_command_is_counted(request, tmp_path, system_perf, software, perf):
    done = hitmap("metrics", "record", *software, "--perf", request.getfixturevalue(perf), "--no-all-cpus", "--",
                  *TOUCH_PAGES, cwd=tmp_path)
    assert f"# hitmap: host={socket.gethostname()}\n" in (tmp_path / "counts.csv").read_text()
    measured = values(tmp_path / "counts.csv", *software[:2])
    assert PAGES < measured["faults"] < 2 * PAGES
    if re.search(r"^0;\w*;duration_time", (tmp_path / "counts.csv").read_text(), re.M):
        assert "no duration" in done.stderr and "busy" not in measured
    else:
        assert 0 < measured["busy"] <= 1


def test_the_whole_machine_is_counted_for_a_while(tmp_path, system_perf, software):
    if run(system_perf, "stat", "-a", "-e", "task-clock", "true", status=None).returncode:
        pytest.skip("perf may not count the whole machine")
    counts = hitmap("metrics", "record", *software, "--duration", "200ms", "-o", "-").stdout
    report = hitmap_json("metrics", "report", "-", *software[:2], "-M", "busy", input=counts)
    clock, duration = (float(re.search(rf"([\d.]+);\w*;{name}", counts)[1]) for name in ("task-clock", "duration_time"))
    assert duration >= 2e8
    assert report["metrics"][0]["pooled"] == pytest.approx(clock * 1e6 / duration / os.cpu_count())
    assert "status 3" in hitmap("metrics", "record", *software, "--", "sh", "-c", "sleep .1; exit 3",
                                cwd=tmp_path).stderr


def test_a_signal_keeps_the_counts(tmp_path, system_perf, software):
    command = ("metrics", "record", *software, "--no-all-cpus", "--", "sh", "-c", "touch started; exec sleep 40")
    with subprocess.Popen([HITMAP, *command], cwd=tmp_path, stderr=subprocess.DEVNULL) as recorder:
        deadline = time.monotonic() + 30
        while not (tmp_path / "started").exists() and time.monotonic() < deadline:
            time.sleep(0.01)
        recorder.send_signal(signal.SIGTERM)
        assert recorder.wait(30) == 0
    assert values(tmp_path / "counts.csv", *software[:2])["faults"] > 0


def test_a_failed_run_leaves_the_old_file(tmp_path, system_perf, software):
    (tmp_path / "counts.csv").write_text("old")
    command = ("metrics", "record", *software, "--no-all-cpus")
    broken = write_tree(tmp_path, {"broken": "#!/no/such/interpreter"}) / "broken"
    broken.chmod(0o755)
    assert "counted nothing" in hitmap(*command, "--", broken, cwd=tmp_path, status=1).stderr
    assert "counted nothing" in hitmap(*command, "--perf", "false", "true", cwd=tmp_path, status=1).stderr
    assert "no such program" in hitmap(*command, "--", "/no/such/program", cwd=tmp_path, status=1).stderr
    assert "no such program" in hitmap(*command, "--perf", "/no/perf", "true", cwd=tmp_path, status=1).stderr
    assert "cannot write" in hitmap(*command, "-o", "no/folder", "touch", "ran", cwd=tmp_path, status=1).stderr
    assert (tmp_path / "counts.csv").read_text() == "old" and not (tmp_path / "ran").exists()


def write_tree(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{text}\n")
    return root


def test_the_machine_decides_the_plan_and_the_facts(tmp_path):
    """Two sockets of two cores of two threads, three CHAs a socket, no slots, no memory controller."""
    files = {"bus/event_source/devices/cpu/type": 4, "proc/sys/kernel/nmi_watchdog": 1}
    for cpu in range(8):
        files[f"devices/system/cpu/cpu{cpu}/topology/thread_siblings_list"] = f"{cpu % 4},{cpu % 4 + 4}"
        files[f"devices/system/cpu/cpu{cpu}/topology/core_siblings_list"] = ("0-1,4-5", "2-3,6-7")[cpu % 4 // 2]
    for box in range(3):
        files[f"bus/event_source/devices/uncore_cha_{box}/type"] = 9
        files[f"bus/event_source/devices/uncore_cha_{box}/cpumask"] = "0,2"
    sysfs = write_tree(tmp_path / "sys", files)
    perf = write_tree(tmp_path, {"perf": '#!/bin/sh\necho "$@" > "$0.arguments"\n'
                                         'echo "1200;;UNC_CHA_CLOCKTICKS:TOY.g3;1;50.00;;" >> "/dev/fd/$5"'}) / "perf"
    perf.chmod(0o755)
    folder = write_model(tmp_path / "events", [
        metric("box", ["UNC_CHA_CLOCKTICKS:one_unit"]), metric("topdown", TOPDOWN),
        metric("imc", ["UNC_M_CAS_COUNT.RD"]),
        metric("full", [CYCLES, "ANY.E0", "ANY.E1", "ANY.E2", "ANY.E3"])])

    done = hitmap("metrics", "record", "--event-dir", folder, "--cpu-model", "TOY", "-M", "all", "--perf", perf,
                  cwd=tmp_path,
                  env={**os.environ, "SYSFS_PATH": str(sysfs), "PROCFS_PATH": str(sysfs / "proc")})
    assert "topdown is left out" in done.stderr and "imc is left out" in done.stderr
    assert (tmp_path / "perf.arguments").read_text().count("-e {cpu/") == 2
    facts = dict(re.findall(r"# hitmap: (.*)=(.*)", (tmp_path / "counts.csv").read_text()))
    assert facts.items() >= {"CPU_COUNT": "8", "SOCKET_COUNT": "2", "CORES_PER_SOCKET": "2", "THREADS_PER_CORE": "2",
                             "CHAS_PER_SOCKET": "3"}.items()
    assert values(tmp_path / "counts.csv", "--event-dir", folder) == {"box": 200}


def test_perf_takes_an_intel_plan_as_it_is_and_has_the_same_encodings(tmp_path, system_perf, reference_perf):
    core = {"event": "0-7", "umask": "8-15", "edge": "18", "inv": "23", "cmask": "24-31"}
    uncore = {"event": "0-7", "umask": "8-15,32-63", "thresh": "24-31", "ch_mask": "36-47", "fc_mask": "48-50"}
    files = {"software/type": 1, "cpu/events/slots": "event=0,umask=4",
             **{f"cpu/format/{name}": "config1:0-63" for name in ("offcore_rsp", "frontend", "ldlat")}}
    # No kernel has PMUs of these numbers, so perf parses each event and then finds it unsupported.
    units = ("cha", "imc", "iio", "upi", "pcu", "m2m", "irp")
    for number, pmu in enumerate(["cpu", *(f"uncore_{unit}_0" for unit in units)]):
        files[f"{pmu}/type"] = 90000 + number
        files |= {f"{pmu}/format/{name}": f"config:{bits}" for name, bits in (uncore if number else core).items()}
        files |= {f"{pmu}/cpumask": 0} if number else {}
    write_tree(tmp_path / "bus/event_source/devices", files)
    environment = {**os.environ, "SYSFS_PATH": str(tmp_path), "PERF_CPUID": "GenuineIntel-6-8F-0"}
    plan = hitmap_json("metrics", "plan", "--event-dir", SHARED / "metrics/perfmon", "--cpu-model", "SPR", "-M", "all",
                       "--split-metrics", "--counters", "msr=0,power=0")
    planned = {name: event for group in plan["groups"][:-1] for name, event in zip(group["names"], group["events"])}

    events = [word for group in plan["perf_events"][:-1] for word in ("-e", group)]
    printed = run(reference_perf, "stat", "-x;", *events, "-e", "task-clock", "true", env=environment).stderr
    assert re.findall(r"^<not \w+>;;([^;]+)", printed, re.M) == list(planned) and "regrouped" not in printed

    def terms(encoding):
        return {name: int(value, 0) for name, value in re.findall(r"(\w+)=(\d\w*)", encoding)
                if name != "period" and int(value, 0)}

    entries = json.loads(run(reference_perf, "list", "-j", "pmu", env=environment).stdout)
    listed = {entry["EventName"].strip("/").split("/")[-1].upper(): terms(entry["Encoding"])
              for entry in entries if "Encoding" in entry}
    ours = {name.rsplit(":", 1)[0].upper(): terms(event) for name, event in planned.items()}
    common = ours.keys() & listed.keys()
    assert len(common) > 200 and {name: ours[name] for name in common} == {name: listed[name] for name in common}
