"""The agent, with the real perf where that can record."""
import os
import signal
import subprocess
from contextlib import contextmanager

import pytest

from cluster import PATIENCE, Cluster, wait_for
from harness import HITMAP, hitmap, hitmap_json, run
from made_up_hosts import IBS, fake_perf, machine, perf_with_ibs
from scenes import PID, Scene, shop  # noqa: F401


@contextmanager
def running_agent(cluster, *options, **environment):
    command = [HITMAP, "agent", "--cluster", cluster.collector, "--spool", cluster.folder / "spool", *options]
    with open(cluster.folder / "agent.log", "w") as log:
        agent = subprocess.Popen([str(word) for word in command], stderr=log, env={**os.environ, **environment})
    try:
        yield agent
        agent.terminate()
        assert agent.wait(PATIENCE) == 0
    finally:
        agent.kill()
        agent.wait()


def test_a_round_records_sends_and_leaves_nothing_behind(tmp_path, system_perf):
    probe = run(system_perf, "record", "-aN", "--no-bpf-event", "-e", "cpu-clock", "-o", tmp_path / "probe", "true",
                status=None)
    if probe.returncode:
        pytest.skip("perf cannot record the whole system here")
    spool = tmp_path / "spool"
    (spool / ".recording").mkdir(parents=True)
    (spool / ".recording/perf.data").write_text("left by a crash")
    with Cluster(tmp_path) as cluster:
        hitmap("agent", "--cluster", cluster.collector, "--spool", spool, "--once", "--duration", "200ms",
               "--method", "timer", "--set-host", "here", "--set-label", "tier=gold")
        report = cluster.json("report", "--host", "here", "--label", "tier=gold", "--since", "1h")
        assert report["recordings"] == 1 and report["samples"] > 0
    assert [path.name for path in spool.iterdir()] == [".agent.lock"]


def test_a_host_that_cannot_sample_says_so_through_an_outage(tmp_path):
    spool = tmp_path / "spool"
    options = ("--interval", "300ms", "--set-host", "blind", "--timeout", 0.2)
    with Cluster(tmp_path, start=False) as cluster:
        with running_agent(cluster, *options, HITMAP_PERF=str(tmp_path / "no-perf")) as agent:
            wait_for(lambda: len(list(spool.glob("*.hitmap"))) >= 2, "two rounds")
            assert os.getpriority(os.PRIO_PROCESS, agent.pid) >= 10
            second = hitmap("agent", "--cluster", cluster.collector, "--spool", spool, "--once", status=1)
            assert "another agent" in second.stderr
            cluster.start()
            wait_for(lambda: cluster.counts()[0] >= 2, "the spool to be sent")
        [host] = cluster.status()["host_list"]
        assert (host["host"], host["state"]) == ("blind", "cannot sample") and "no-perf" in host["problem"]
        assert "no-perf" in hitmap("hunt", "--cluster", cluster.reporter, status=(0, 3)).stdout


def test_the_first_round_comes_at_a_random_point_of_the_interval(tmp_path):
    def first_round():
        with running_agent(cluster, "--interval", "5000d"):
            return wait_for(lambda: (tmp_path / "agent.log").read_text().partition("first at ")[2], "its plan")

    with Cluster(tmp_path, start=False) as cluster:
        assert len({first_round()[:10] for _ in range(3)}) > 1


@pytest.mark.parametrize("options", [("--interval", 0), ("--interval", 1, "--duration", 2), ("--method", "guess"),
                                     ("--set-label", "bare"), ("--scratch-limit", 0), ("--memory-limit", 1)])
def test_wrong_usage(tmp_path, options):
    hitmap("agent", "--cluster", tmp_path / "none.conf", "--spool", tmp_path / "spool", *options, status=2)


def agent_log(folder, *options, launcher=(), rounds=1, **environment):
    """What the agent logs. Its shard is down, so the profile stays in the spool."""
    with Cluster(folder, start=False) as cluster:
        return run(*launcher, HITMAP, "agent", "--cluster", cluster.collector, "--spool", folder / "spool", "--now",
                   "--count", rounds, "--timeout", 0.01, *options, status=3, env={**os.environ, **environment}).stderr


def log_of(cluster):
    return (cluster.folder / "agent.log").read_text()


def test_sighup_reloads_and_sigusr1_starts_a_round(tmp_path):
    with Cluster(tmp_path) as cluster:
        with running_agent(cluster, "--interval", "5000d", HITMAP_PERF="absent") as agent:
            wait_for(lambda: "first at" in log_of(cluster), "its plan")
            good = cluster.collector.read_text()
            cluster.collector.write_text("nonsense")
            agent.send_signal(signal.SIGHUP)
            wait_for(lambda: "going on with the earlier config" in log_of(cluster), "the reload")
            cluster.collector.write_text(good)
            for rounds in 1, 2:
                agent.send_signal(signal.SIGUSR1)
                wait_for(lambda: log_of(cluster).count("delivered") == rounds, "a round")
        assert cluster.counts() == [2]


@pytest.mark.parametrize("number", [signal.SIGSEGV, signal.SIGKILL])
def test_a_crash_in_a_round_is_reported_and_the_next_round_comes(tmp_path, system_perf, number):
    crash = f"mkdir {tmp_path}/crashed 2>&- && kill -{int(number)} $PPID"
    _, perf = fake_perf(tmp_path, f'case "$*" in *sleep*) {crash};; esac; exec {system_perf} "$@"')
    log = agent_log(tmp_path, "--method", "timer", "--duration", "50ms", "--interval", "50ms", rounds=2,
                    HITMAP_PERF=str(perf), ASAN_OPTIONS="handle_segv=0")
    assert f"the round was ended by a signal: {signal.strsignal(number)}" in log and "samples with the timer" in log
    assert not (tmp_path / "spool/.recording").exists()
    assert "ended by a signal" in hitmap("hunt", tmp_path / "spool", status=(0, 3)).stdout


def test_an_empty_round_is_made_again_with_the_timer(tmp_path, system_perf):
    _, perf = perf_with_ibs(tmp_path, system_perf, trial={}, recording=None)
    log = agent_log(tmp_path, "--duration", "50ms", HITMAP_PERF=str(perf), **machine(tmp_path, {"ibs_op": IBS}))
    assert "with the timer: AMD IBS cannot be used: a whole round gave no usable sample" in log


@pytest.mark.parametrize("cpus,hertz,pages", [(4, 2500, 128), (16, 2246, 128), (128, 1000, 64), (1024, 1000, 8)])
def test_the_rate_and_the_buffers_follow_the_number_of_cpus(tmp_path, cpus, hertz, pages):
    _, perf = fake_perf(tmp_path, f'echo "$*" > {tmp_path}/command')
    agent_log(tmp_path, HITMAP_PERF=str(perf), **machine(tmp_path, more={"sys/devices/system/cpu/online": f"0-{cpus - 1}"}))
    words = (tmp_path / "command").read_text().split()
    assert [words[words.index(option) + 1] for option in ("-F", "-m", "--max-size")] == [
        str(hertz), str(pages * 4096 // os.sysconf("SC_PAGESIZE")), f"{192 << 20}B"]


@pytest.mark.parametrize("size,message", [("6m", "a round needs 8"), ("12m", "this round keeps to half")])
def test_free_space_is_checked_first(tmp_path, system_perf, size, message):
    if run("unshare", "--mount", "true", status=None).returncode:
        pytest.skip("needs root, to mount a small file system")
    (tmp_path / "spool").mkdir()
    small = ("unshare", "--mount", "sh", "-c", f'mount -t tmpfs -o size={size} none {tmp_path}/spool && exec "$@"', "sh")
    assert message in agent_log(tmp_path, "--method", "timer", "--duration", "50ms", launcher=small)


def test_a_round_is_held_to_its_memory_limit(tmp_path, shop):  # noqa: F811
    """Its recording is simulated, and has a sample in code whose JIT map takes 64 MiB to read."""
    scene = Scene(shop)
    scene.recording.mmap(PID, 0x7000_0000, 0x1000, "//anon")
    scene.recording.load(PID, 0x7000_0000, 0x7000)
    (tmp_path / "tmp").mkdir()
    with open(tmp_path / f"tmp/perf-{PID}.map", "w") as huge:
        huge.truncate(64 << 20)
    _, perf = fake_perf(tmp_path, f'while [ "$1" != -o ]; do shift; done; cat {scene.write(tmp_path)} > "$2"')
    log = agent_log(tmp_path, "--method", "timer", "--memory-limit", 32, "--symfs", tmp_path, HITMAP_PERF=str(perf))
    is_sanitized = b"__asan_init" in HITMAP.read_bytes()  # that build cannot have the limit
    assert ("recorded 21 samples" if is_sanitized else "ran out of memory; its --memory-limit is 32 MiB") in log
