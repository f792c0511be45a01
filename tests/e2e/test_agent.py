"""The agent, with the real perf where that can record."""
import os
import subprocess
from contextlib import contextmanager

import pytest

from cluster import PATIENCE, Cluster, wait_for
from harness import HITMAP, hitmap, run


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
                                     ("--set-label", "bare")])
def test_wrong_usage(tmp_path, options):
    hitmap("agent", "--cluster", tmp_path / "none.conf", "--spool", tmp_path / "spool", *options, status=2)
