"""Which sampler is used, and which is called blind. No real PMU is involved: its drivers or its samples are made up.

HITMAP_TEST_PERFS names further builds of perf to try, with colons between.
"""
import json
import os
import subprocess

import pytest

import perfdata
import spe
from harness import ROOT, hitmap, hitmap_json, run
from made_up_hosts import ATOM, AUXILIARY, FILTERING_IBS, IBS, PEBS, amd, fake_perf, machine, perf_with_ibs
from scenes import Scene, shop  # noqa: F401

MIDR = "sys/devices/system/cpu/cpu0/regs/identification/midr_el1"
NEOVERSE_N3, SNOOP_EVENT = 0x410FD8E0, 1 << 23
AMD_CORE = {"type": "4", "format/event": "config:0-7"}


@pytest.fixture(params=["system_perf", "reference_perf",
                        *filter(None, os.environ.get("HITMAP_TEST_PERFS", "").split(":"))])
def perf(request, system_perf):
    return request.param if "/" in request.param else request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def drivers(tmp_path_factory):
    library = tmp_path_factory.mktemp("drivers") / "drivers.so"
    run("cc", "-shared", "-fPIC", "-o", library, ROOT / "tests/programs/mock_drivers.c")
    return library


def record_on_mock(folder, perf, drivers, pmus, *options, setting=""):
    """What hitmap says, and perf's attempts to open a sampling event."""
    environment = machine(folder, {**pmus, "software": {"type": "1"}})
    (folder / "sys/devices").mkdir()
    for name in "devices/system", "kernel":
        (folder / "sys" / name).symlink_to(f"/sys/{name}")
    for pmu in pmus:
        (folder / "sys/devices" / pmu).symlink_to(f"../bus/event_source/devices/{pmu}")
    (folder / "log").touch()
    wrapped = fake_perf(folder,
                        f'unset PROCFS_PATH; {setting} MOCK_LOG={folder}/log LD_PRELOAD={drivers} exec {perf} "$@"')
    said = hitmap("record", *wrapped, *options, "true", env=environment, cwd=folder).stderr
    attempts = [json.loads(line) for line in (folder / "log").read_text().splitlines()]
    return said, [attempt for attempt in attempts if attempt["addresses"]]


@pytest.mark.parametrize("pmus,options,events", [
    ({"cpu": PEBS}, (), {(0x1cd, 3), (0x2cd, 3)}),
    # Only one event may have precision 3, which confines it to the first counter.
    ({"cpu_core": {**AUXILIARY, "cpus": 0}, "cpu_atom": {**ATOM, "type": 10, "cpus": 1}}, (),
     {(0x8203, 2), (0x1cd, 2), (0x2cd, 3), (0x5d0, 2), (0x6d0, 3)}),
    ({"cpu": AMD_CORE, "ibs_op": IBS}, (), {(0, 0)}),
    ({"cpu": AMD_CORE, "ibs_op": FILTERING_IBS}, ("-u",), {(0, 0)}),
], ids=["Intel", "hybrid Intel", "AMD", "AMD in user space"])
def test_the_sampler_opens_with_the_wall_clock_and_its_silence_leads_to_the_timer(tmp_path, perf, drivers, pmus,
                                                                                  options,
                                                                                  events):
    said, attempts = record_on_mock(tmp_path, perf, drivers, pmus, *options)
    assert {(attempt["config"], attempt["precise"]) for attempt in attempts} == events
    assert all(attempt["opens"] and attempt["wall_clock"] and attempt["user_only"] == bool(options)
               for attempt in attempts)
    assert "cannot be used: it opens but yields no samples" in said and "recording with the timer" in said


def test_ibs_that_cannot_follow_a_process_is_tried_on_the_whole_system(tmp_path, perf, drivers):
    said, attempts = record_on_mock(tmp_path, perf, drivers, {"cpu": AMD_CORE, "ibs_op": IBS},
                                    setting="MOCK_WHOLE_SYSTEM_ONLY=1")
    opened = [attempt for attempt in attempts if attempt["opens"]]
    assert opened and all(attempt["whole_system"] and attempt["wall_clock"] for attempt in opened)
    assert "yields no samples" in said and "recording with the timer" in said


def test_a_recording_that_was_widened_says_so_and_ends_with_its_processes(tmp_path, system_perf):
    simulated = perf_with_ibs(tmp_path, system_perf, trial={})[1].rename(tmp_path / "simulated")
    perf = fake_perf(tmp_path, f"""
        case "$*" in *while*) exec {simulated} "$@";; *" -p "*) exit 1;; *" true") exit 0;; esac
        unset SYSFS_PATH PROCFS_PATH
        exec {system_perf} record -a -e cpu-clock:u -F 9 --no-bpf-event -o perf.data""")
    environment = machine(tmp_path, {"ibs_op": IBS}, more={"proc/sys/kernel/osrelease": "6.1.0-30-amd64"})
    script = 'until [ -s perf.data ]; do sleep 0.05; done >/dev/null 2>&1 & echo $!'
    target = subprocess.check_output(["sh", "-c", script], cwd=tmp_path, text=True).strip()
    said = hitmap("record", *perf, "-p", target, env=environment, cwd=tmp_path).stderr
    assert "only from Linux 6.2, so other processes are recorded too" in said
    assert "the whole system with AMD IBS" in said


@pytest.mark.parametrize("trial,release,said", [
    ({}, "5.14.0-500.el9", "recording with AMD IBS"),
    ({"address": 0}, "5.10.0", "only from Linux 6.1: its samples have no loads with an address"),
    ({"source": 2}, "6.12.0", "cannot be used: its samples have no loads with an address and a data source"),
])
def test_a_trial_must_yield_a_usable_load(tmp_path, system_perf, trial, release, said):
    environment = machine(tmp_path, {"ibs_op": IBS}, more={"proc/sys/kernel/osrelease": release})
    record = ("record", *perf_with_ibs(tmp_path, system_perf, trial))
    assert said in hitmap(*record, "true", env=environment, cwd=tmp_path).stderr
    assert said in hitmap(*record, "--method", "hardware", "true", env=environment, cwd=tmp_path,
                          status=1 if trial else 0).stderr


def events_of(environment, *options, **more):
    words = hitmap("record", "--dry-run", *options, "true", env=environment, **more).stdout.split()
    return words[words.index("-e") + 1]


def test_ibs_that_cannot_leave_the_kernel_out_is_not_used_for_user_space(tmp_path):
    environment = machine(tmp_path, {"ibs_op": IBS})
    assert events_of(environment, "-u") == "cpu-clock:u"
    assert "--all-user" in hitmap("record", "-u", "--method", "hardware", "true", env=environment, status=1).stderr


def assert_blind_or_clean(path, is_blind, reason):
    report = hitmap_json("hunt", path, "--fail-on", "false-sharing", status=3 if is_blind else 0)
    assert bool(report["coverage"]["blind_hosts"]) == is_blind
    assert (reason in hitmap("hunt", path).stdout) == is_blind
    assert any("cannot show contention" in remark for remark in hitmap_json("c2c", path)["remarks"]) == is_blind


def on_amd(program, family, model):
    scene = Scene(program)
    scene.recording.cpu_id = f"AuthenticAMD,{family},{model},1"
    return scene


@pytest.mark.parametrize("family,model,flaw", [
    (0x17, 0x31, "Zen 2"), (0x19, 0x00, "Zen 3"), (0x19, 0x0F, "Zen 3"), (0x19, 0x10, None), (0x19, 0x1F, None),
    (0x19, 0x20, "Zen 3"), (0x19, 0x5F, "Zen 3"), (0x19, 0x61, None), (0x19, 0xA0, None), (0x1A, 0x02, None)])
def test_recording_and_reports_agree_on_each_amd_model(shop, tmp_path, family, model, flaw):  # noqa: F811
    environment = machine(tmp_path, {"ibs_op": IBS}, more=amd(family, model))
    assert events_of(environment) == ("cpu-clock:u" if flaw else "ibs_op//GH")
    assert events_of(environment, "--method", "hardware") == "ibs_op//GH"
    quiet = on_amd(shop, family, model).stats(source=perfdata.L1_HIT).write(tmp_path)
    assert_blind_or_clean(quiet, bool(flaw), flaw or "IBS on")


def test_what_zen_2_does_see_is_reported_with_what_it_misses(shop, tmp_path):  # noqa: F811
    report = hitmap_json("hunt", on_amd(shop, 0x17, 0x31).stats(source=perfdata.REMOTE_HITM).write(tmp_path))
    assert report["findings"][0]["verdict"] == "false-sharing" and not report["coverage"]["blind_hosts"]
    assert "between core complexes" in " ".join(report["notes"])


def test_a_finding_is_not_gone_on_a_host_that_could_not_show_it(shop, tmp_path):  # noqa: F811
    before = on_amd(shop, 0x19, 0x11).stats(loads=400).write(tmp_path / "before")
    for model, change in (0x11, "gone"), (0x01, "unknown"):
        after = on_amd(shop, 0x19, model).stats(loads=400, source=perfdata.L1_HIT).write(tmp_path / f"after-{model}")
        assert [row["change"] for row in hitmap_json("diff", before, after, status=(0, 3))["changes"]] == [change]


@pytest.mark.parametrize("core,events,is_blind", [(spe.NEOVERSE_V2, 0, False), (NEOVERSE_N3, 0, True),
                                                  (NEOVERSE_N3, SNOOP_EVENT, False)])
def test_recording_and_reports_agree_on_each_arm_core(tmp_path, core, events, is_blind):
    environment = machine(tmp_path, {"arm_spe_0": {"type": "9", "caps/event_filter": hex(events)}},
                          more={MIDR: f"0x{core:016x}"})
    assert (events_of(environment) == "cpu-clock:u") == is_blind
    recording = spe.SpeRecording(cores=(core,) * 2, supported_events=events)
    recording.mmap(10, 0x7000, 0x1000, "[heap]", prot="rw")
    first_level_hit = 1 << 2
    recording.trace(b"".join(spe.record(0x400000, address=0x7000, events=first_level_hit, source=0, tid=10,
                                        time=1000 + n)
                             for n in range(20)))
    path = recording.write(tmp_path / "perf.data")
    hitmap("merge", path, "-o", tmp_path / "stored.hitmap")
    for source in path, tmp_path / "stored.hitmap":
        assert_blind_or_clean(source, is_blind, "SPE on this Arm core")
