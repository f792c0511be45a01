"""hitmap doctor, on this host and on made-up ones, with real shards."""
import os
import subprocess

import pytest

from cluster import Cluster
from harness import HITMAP, hitmap, hitmap_json, run
from made_up_hosts import IBS, amd, fake_perf, machine, perf_with_ibs


def checks(*options, **more):
    """The checks of each name."""
    found = {}
    for check in hitmap_json("doctor", *options, **more)["checks"]:
        found.setdefault(check["check"], []).append(check)
    return found


def test_this_host_fits_on_one_screen(system_perf, tmp_path):
    lines = hitmap("doctor", "--spool", tmp_path).stdout.splitlines()
    assert len(lines) <= 24 and any(line.startswith("ok     whole system") for line in lines)


@pytest.mark.parametrize("cpu,trial,state,finding", [
    (amd(0x19, 0x11), {}, "ok", "AMD IBS, which gave loads"), (amd(0x19, 0x11), None, "note", "yields no samples"),
    (amd(0x19, 0x01), {}, "note", "Zen 3")])
def test_it_says_which_sampler_and_why(system_perf, tmp_path, cpu, trial, state, finding):
    hidden = {"proc/kallsyms": "0000000000000000 T _text"}
    found = checks(*perf_with_ibs(tmp_path, system_perf, trial),
                   env=machine(tmp_path, {"ibs_op": IBS}, more=cpu | hidden))
    assert all(check["state"] == state and finding in check["finding"]
               for check in found["a command"] + found["whole system"])
    assert "kptr_restrict" in found["kernel"][0]["remedy"]


def test_without_perf_it_says_how_to_install_it(tmp_path):
    for perf in ("--perf", tmp_path / "absent"), fake_perf(tmp_path, "echo 'perf not found for this kernel'; exit 2"):
        [check] = checks(*perf, status=1)["perf"]
        assert check["state"] == "failed" and " install " in check["remedy"]


def test_without_privileges_it_names_what_is_refused(system_perf):
    with open("/proc/sys/kernel/perf_event_paranoid") as level:
        if int(level.read()) != 2 or os.geteuid() != 0:
            pytest.skip("needs root, to drop privileges that matter here")
    text = " ".join(run("setpriv", "--bounding-set=-all", HITMAP, "doctor", status=3).stdout.split())
    assert "ok a command" in text and "sysctl kernel.perf_event_paranoid=0" in text and "CAP_SYS_PTRACE" in text


def test_it_finds_the_symbols_that_running_programs_lack(tmp_path):
    if run("unshare", "--pid", "--fork", "--mount-proc", "true", status=None).returncode:
        pytest.skip("needs root, to be alone with its programs")
    source = '#include <stdio.h>\n#include <unistd.h>\nint main(void) { puts(""); fclose(stdout); pause(); }'
    for name, flag in ("full", "-g"), ("plain", "-g0"), ("stripped", "-s"):
        run("gcc", flag, "-xc", "-", "-o", tmp_path / name, input=source)
    script = ("for name in full plain stripped; do echo $(./$name 2>&- &) >/dev/null; done; "
              f"exec {HITMAP} doctor --perf absent")
    done = subprocess.run(["unshare", "--pid", "--fork", "--mount-proc", "sh", "-c", script], cwd=tmp_path,
                          capture_output=True, text=True)
    text = " ".join(done.stdout.split())
    assert "/full has functions" in text and "/plain has no DWARF" in text and "/stripped is stripped" in text
    assert text.count("Mend: build it with -g") == 2


def test_it_checks_keys_reach_and_clock(system_perf, tmp_path):
    (tmp_path / "ahead.c").write_text("""#include <time.h>
        #include <sys/syscall.h>
        #include <unistd.h>
        int clock_gettime(clockid_t clock, struct timespec *time) {
            int result = syscall(SYS_clock_gettime, clock, time);
            time->tv_sec += clock == CLOCK_REALTIME ? 7200 : 0;
            return result;
        }""")
    run("cc", "-shared", "-fPIC", "-o", tmp_path / "ahead.so", tmp_path / "ahead.c")
    ahead = {**os.environ, "LD_PRELOAD": str(tmp_path / "ahead.so"), "ASAN_OPTIONS": "verify_asan_link_order=0"}
    with Cluster(tmp_path, shards=2) as cluster:
        def examine(config, **more):
            found = checks("--cluster", config, "--timeout", 1, **more)
            names = "reach", "key", "clock"
            return {name: [check["state"] for check in found.get(name, [])] for name in names}, found

        assert examine(cluster.collector)[0] == {"reach": ["ok"], "key": ["ok"], "clock": ["ok"]}
        states, found = examine(cluster.reporter, env=ahead, status=3)
        assert states == {"reach": ["ok"], "key": ["note"], "clock": ["wrong"]}
        assert "2.0 h" in found["clock"][0]["finding"]
        hitmap("cluster", "add-key", cluster.collector.parent, "old", "--role", "collector")
        revoked = tmp_path / "revoked.conf"
        revoked.write_text((cluster.collector.parent / "old.conf").read_text())
        hitmap("cluster", "revoke-key", cluster.collector.parent, "old")
        cluster.stop(0)
        cluster.start(0)
        cluster.stop(1)
        assert examine(cluster.collector, status=3)[0]["reach"] == ["ok", "wrong"]
        states, found = examine(revoked, status=1)
        assert states["key"] == ["failed", "note"] and "add-key" in found["key"][0]["remedy"]
        assert found["key"][1]["remedy"].startswith("chmod 600")
