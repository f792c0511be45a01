"""hitmap record. Hardware methods are checked on made-up sysfs trees, and never against a real PMU."""
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import time

import pytest

from harness import HITMAP, hitmap, run, tool
from made_up_hosts import AUXILIARY, CAP_PERFMON, CAP_SYS_ADMIN, PEBS, fake_perf, machine

SPE_OPTIONS = "load_filter=1,store_filter=1,min_latency=30,jitter=1/"


def dry_run(*arguments, **options):
    return shlex.split(hitmap("record", "--dry-run", *arguments, **options).stdout)


@pytest.mark.parametrize("pmus,privileged,unprivileged", [
    ({"cpu": PEBS}, "cpu/mem-loads,ldlat=30/P,cpu/mem-stores/P", "cpu/mem-loads,ldlat=30/Pu,cpu/mem-stores/Pu"),
    ({"cpu": AUXILIARY}, "{cpu/mem-loads-aux/,cpu/mem-loads,ldlat=30/}:pp,cpu/mem-stores/P",
     "{cpu/mem-loads-aux/,cpu/mem-loads,ldlat=30/}:ppu,cpu/mem-stores/Pu"),
    ({"cpu_core": AUXILIARY, "cpu_atom": PEBS},
     "{cpu_core/mem-loads-aux/,cpu_core/mem-loads,ldlat=30/}:pp,cpu_core/mem-stores/P,"
     "cpu_atom/mem-loads,ldlat=30/P,cpu_atom/mem-stores/P", None),
    ({"cpu": {"type": "4"}, "ibs_op": {"type": "11", "format/swfilt": "config2:0"}}, "ibs_op//GH", "ibs_op/swfilt=1/uGH"),
    ({"arm_spe_0": {"type": "9"}}, f"arm_spe_0/ts_enable=1,pa_enable=1,{SPE_OPTIONS}",
     f"arm_spe_0/ts_enable=1,{SPE_OPTIONS}u"),
    ({"cpu": {**PEBS, "caps/max_precise": "0"}}, "cpu-clock:u", "cpu-clock:u"),
    ({}, "cpu-clock:u", "cpu-clock:u"),
])
def test_events_follow_the_machine_and_the_permissions(tmp_path, pmus, privileged, unprivileged):
    for capabilities, expected in (CAP_PERFMON, privileged), (0, unprivileged):
        words = dry_run("true", env=machine(tmp_path, pmus, capabilities=capabilities))
        events = words[words.index("-e") + 1]
        is_timer = events == "cpu-clock:u"
        assert expected in (None, events) and "-d" in words and "--sample-cpu" in words
        assert ("dwarf,256" in words, "-W" in words) == ("spe" not in events, not is_timer)
        assert ("--phys-data" in words) == (capabilities != 0 and not is_timer)
        assert ("-k" in words) == ("spe" not in events)
        times_kernel = is_timer and capabilities != 0
        assert sum(word.startswith("cpu-clock") for word in words) == 1 + times_kernel
        assert any("kernel_time" in word for word in words) == times_kernel


@pytest.mark.parametrize("options", [(), ("-g",)])
def test_a_user_without_privileges_records_with_registers_and_no_warning(system_perf, tmp_path, options):
    with open("/proc/sys/kernel/perf_event_paranoid") as level:
        if int(level.read()) > 2 or os.geteuid() != 0:
            pytest.skip("needs root, to drop privileges on a host that lets users record")
    done = run("setpriv", "--bounding-set=-all", HITMAP, "record", "--method", "timer", *options, "true", cwd=tmp_path)
    assert "warning" not in done.stderr.lower()
    assert "REGS_USER" in run(system_perf, "evlist", "-v", cwd=tmp_path).stdout


@pytest.mark.parametrize("pmus", [{"cpu": PEBS}, {"cpu": AUXILIARY}])
def test_perf_parses_the_intel_events(reference_perf, tmp_path, pmus):
    environment = machine(tmp_path, {**pmus, "software": {"type": "1"}})
    words = dry_run("-o", tmp_path / "out", "true", env=environment)
    run(reference_perf, "record", "--dry-run", *words[2:], env=environment)
    misspelt = [word.replace("ldlat", "ldlot") for word in words[2:]]
    assert run(reference_perf, "record", "--dry-run", *misspelt, env=environment, status=None).returncode != 0


def test_targets_and_quoting(tmp_path):
    environment = machine(tmp_path, {"cpu": PEBS})
    awkward = ["./server", "-p", "80", "it's $(here)", "", "--help"]
    assert dry_run("-go", "a b", *awkward, env=environment)[-9:] == ["-o", "a b", "--", *awkward]
    assert dry_run("--duration", "1.5s", env=environment)[-6:] == ["-a", "-o", "perf.data", "--", "sleep", "1.5"]
    assert dry_run("-p", "1,2", env=environment)[-4:] == ["-p", "1,2", "-o", "perf.data"]
    assert "cpu-clock:u" in dry_run("--method", "timer", env=environment)


@pytest.mark.parametrize("arguments,status,message", [
    (["--method", "magic"], 2, "auto, hardware or timer"), (["-p", "1", "-a"], 2, "--pid cannot"),
    (["-p", "1;id"], 2, "takes numbers"), (["--duration", "1s", "true"], 2, "--duration cannot"),
    (["-F", "9", "-c", "9"], 2, "not both"), (["--method", "hardware"], 1, "--method timer works"),
    (["--perf", "/absent/perf"], 1, "apt install linux-perf"), (["--perf", "true", "absent-program"], 1, "no such program"),
    (["--perf", "true", "-p", "2147483000"], 1, "no process 2147483000"),
    (["--perf", "true", "true"], 1, "perf.data: perf record failed"),
])
def test_mistakes_get_one_line(tmp_path, arguments, status, message):
    done = hitmap("record", "-q", *arguments, status=status, env=machine(tmp_path), cwd=tmp_path)
    assert message in done.stderr and done.stderr.count("\n") == 1


@pytest.mark.parametrize("target,paranoid,capabilities,remedy", [
    (["-a"], 2, 0, "sysctl kernel.perf_event_paranoid=0"), (["true"], 3, 0, "sysctl kernel.perf_event_paranoid=2"),
    (["true"], 3, CAP_PERFMON, "at level 2 or less"), (["-p", "1"], 2, 0, "run as its user"),
    (["true"], 3, CAP_SYS_ADMIN, "seccomp"), (["-a"], 3, CAP_PERFMON, "sysctl kernel.perf_event_paranoid=2"),
    (["-a"], 2, CAP_PERFMON, "Podman and CRI-O wants CAP_SYS_ADMIN"),
])
def test_each_refusal_has_its_remedy(tmp_path, target, paranoid, capabilities, remedy):
    perf = fake_perf(tmp_path, "echo 'Access to performance monitoring is limited' >&2; exit 255")
    environment = machine(tmp_path, paranoid=paranoid, capabilities=capabilities)
    assert remedy in hitmap("record", *perf, *target, status=1, env=environment).stderr


def test_a_real_refusal_is_recognized(system_perf, tmp_path):
    with open("/proc/sys/kernel/perf_event_paranoid") as level:
        if int(level.read()) < 1 or not shutil.which("setpriv") or os.geteuid() != 0:
            pytest.skip("needs root, to drop privileges that matter here")
    done = run("setpriv", "--bounding-set=-all", HITMAP, "record", "-a", "--duration", "1", cwd=tmp_path, status=1)
    assert "sysctl kernel.perf_event_paranoid=0" in done.stderr


def description(path):
    return json.loads(run(tool("dump_recording"), "--count", path).stdout.splitlines()[0])


def test_a_sampler_that_fails_gives_way_to_the_timer(system_perf, tmp_path):
    perf = fake_perf(tmp_path, 'case "$*" in *ibs_op*) echo "Invalid event" >&2; exit 255;; esac\n'
                               f'unset SYSFS_PATH PROCFS_PATH; exec {system_perf} "$@"')
    environment = {**machine(tmp_path, {"ibs_op": {"type": "11"}}), "HOME": str(tmp_path)}
    done = hitmap("record", *perf, "sh", "-c", "echo from the command; exit 7", env=environment, cwd=tmp_path)
    assert re.search("AMD IBS cannot be used.*Invalid event", done.stderr) and "status 7" in done.stderr
    assert done.stdout == "from the command\n"
    assert description(tmp_path / "perf.data")["has_wall_clock"]
    hitmap("record", *perf, "--method", "hardware", "true", env=environment, cwd=tmp_path, status=1)


def test_a_signal_ends_the_recording_of_a_pid_and_leaves_it_whole(system_perf, tmp_path):
    output = tmp_path / "perf.data"
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as target:
        with subprocess.Popen([HITMAP, "record", "--method", "timer", "-p", str(target.pid), "-o", output],
                              env={**os.environ, "HOME": str(tmp_path)}) as recorder:
            deadline = time.monotonic() + 60
            while not (output.exists() and b"[stack]" in output.read_bytes()) and time.monotonic() < deadline:
                time.sleep(0.02)
            recorder.send_signal(signal.SIGTERM)
            assert recorder.wait(60) == 0
        assert target.poll() is None
    assert description(output)["damage"] is None
