"""hitmap demo, which needs both CPUs to itself when it records for real."""
import os
import re
import signal
import subprocess
import urllib.request
from pathlib import Path

import pytest

from harness import HITMAP, hitmap, hitmap_json


@pytest.fixture
def environment(tmp_path):
    """Afterwards, requires that the demo left no process behind."""
    yield {**os.environ, "TMPDIR": str(tmp_path), "HOME": str(tmp_path)}
    assert not [link for link in Path("/proc").glob("[0-9]*/cwd") if os.path.realpath(link).startswith(str(tmp_path))]


def assert_tells_the_story(folder, evidence):
    [finding] = hitmap_json("hunt", folder / "plain.hitmap")["findings"]
    assert (finding["object"], finding["verdict"], finding["hosts"]) == ("traffic", "false-sharing", 4)
    assert finding["evidence"] == evidence
    assert {field["name"]: field["writers"] for field in finding["fields"]} == {
        "received": ["receive_packets"], "sent": ["send_packets"]}
    assert hitmap_json("hunt", folder / "padded.hitmap")["findings"] == []
    changes = hitmap_json("diff", folder / "plain.hitmap", folder / "padded.hitmap")["changes"]
    assert [(change["object"], change["change"]) for change in changes] == [("traffic", "gone")]


def test_a_real_program_is_recorded_found_and_fixed(system_perf, environment, tmp_path):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("needs two CPUs")
    shown = hitmap("demo", "--keep", env=environment).stdout
    assert "SIMULATED" not in shown and "simulated" not in shown.split("$ hitmap hunt")[-1].lower()
    assert re.search(r"plain +[\d.]+ s\n +padded +[\d.]+ s", shown.split("$ hitmap")[-1])
    [folder] = tmp_path.iterdir()
    assert "NOT built" not in shown and "against false sharing" in (folder / "src/shop.c").read_text()
    assert_tells_the_story(folder, "inferred")


def test_with_one_cpu_it_simulates_and_says_so(environment, tmp_path):
    one_cpu = {min(os.sched_getaffinity(0))}
    shown = hitmap("demo", "--keep", env=environment, preexec_fn=lambda: os.sched_setaffinity(0, one_cpu)).stdout
    assert "SIMULATED" in shown and "second CPU" in shown and "no run times" in shown
    assert "simulated" in shown.split("$ hitmap hunt")[-1].lower()
    [folder] = tmp_path.iterdir()
    assert_tells_the_story(folder, "measured")


def test_without_perf_or_a_compiler_it_simulates_and_cleans_up(environment, tmp_path):
    done = hitmap("demo", env={**environment, "HITMAP_PERF": "/absent/perf", "PATH": "/absent"})
    assert "NOT built" in done.stdout and "+++ b/shop.c" in done.stdout
    assert "SIMULATED" in done.stdout and "traffic" in done.stdout and done.stderr == ""
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("stop", [lambda demo: demo.send_signal(signal.SIGINT), lambda demo: demo.stdout.close()])
def test_stopped_early_it_cleans_up(environment, tmp_path, stop):
    with subprocess.Popen([HITMAP, "demo", "--simulate"], stdout=subprocess.PIPE, text=True, env=environment) as demo:
        next(line for line in demo.stdout if "shard-2.conf" in line)
        stop(demo)
        assert demo.wait(60) == 1
    assert not list(tmp_path.iterdir())


def test_it_can_leave_a_server_running_on_its_data(environment, tmp_path):
    command = [HITMAP, "demo", "--simulate", "--serve", "--listen", "127.0.0.1:0"]
    get = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as demo:
        try:
            url = next(line for line in demo.stdout if line.startswith("Serving on ")).split()[-1]
            link = re.search(r'href="\./(findings/\w+)[^>]*>traffic<', get(url).read().decode())[1]
            assert "against false sharing" in get(url + link).read().decode()
        finally:
            demo.send_signal(signal.SIGINT)
        assert demo.wait(60) == 0
    assert not list(tmp_path.iterdir())
