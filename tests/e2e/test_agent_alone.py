"""The agent's limit on scratch space. It stops an old perf by a signal, which comes late on an overloaded machine."""
import subprocess

import pytest

from harness import hitmap_json
from made_up_hosts import fake_perf
from test_agent import agent_log


@pytest.mark.parametrize("is_old", [False, True], ids=["perf", "perf before 5.12"])
def test_a_round_ends_at_its_scratch_limit_and_is_whole(tmp_path, system_perf, is_old):
    refusal = """case "$*" in *buildid-mmap*|*max-size*) echo 'unknown option `no-buildid-mmap'; exit 129;; esac; """
    _, perf = fake_perf(tmp_path, refusal * is_old + f"""{system_perf} "$@" &
        trap 'kill -INT $!' INT; wait $! || wait $!
        cat {tmp_path}/spool/.recording/perf.data 2>&- | wc -c > {tmp_path}/size""")
    with subprocess.Popen(["sh", "-c", "while :; do :; done"]) as busy:
        try:
            log = agent_log(tmp_path, "--method", "timer", "--duration", "100s", "--scratch-limit", 4, "-F", 10000,
                            HITMAP_PERF=str(perf))
        finally:
            busy.kill()
    assert "ending early at the scratch limit" in log and 3 << 20 <= int((tmp_path / "size").read_text()) <= 4 << 20
    report = hitmap_json("report", tmp_path / "spool")
    assert report["samples"] > 100 and not report["notes"]
