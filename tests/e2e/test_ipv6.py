"""Shards that are reached by name or address over either kind of IP, in a network of their own."""
import subprocess

import pytest

from cluster import FIRST_PORT, METRICS_PORT, Cluster, write_fleet
from harness import HITMAP, run

HOSTS = "::1 six.test both.test\n127.0.0.1 four.test both.test\n"
ASK = """import http.client, sys
connection = http.client.HTTPConnection(sys.argv[1], int(sys.argv[2]), timeout=60)
connection.request(sys.argv[3], "/healthz")
answer = connection.getresponse()
print(answer.status, answer.read())"""


@pytest.fixture
def inside(tmp_path):
    """The start of a command that runs in new network and mount namespaces, where HOSTS are known."""
    if run("unshare", "--net", "--mount", "ip", "link", "set", "lo", "up", status=None).returncode:
        pytest.skip("may not make network and mount namespaces")
    (tmp_path / "hosts").write_text(HOSTS)
    script = 'ip link set lo up && mount --bind "$0" /etc/hosts && echo ready && read -r _'
    with subprocess.Popen(["unshare", "--net", "--mount", "sh", "-c", script, tmp_path / "hosts"],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"ready\n"
        yield "nsenter", "--net", "--mount", "--target", str(holder.pid)


@pytest.mark.parametrize("host, listen", [
    ("six.test", None), ("four.test", None), ("both.test", None), ("[::1]", None),
    ("both.test", "127.0.0.1"), ("both.test", "[::1]"),
])
def test_a_shard_is_reached(tmp_path, inside, host, listen):
    options = ("--listen", f"tcp://{listen}:{FIRST_PORT}") if listen else ()
    with Cluster(tmp_path, address=host, launcher=inside, options=options) as cluster:
        run(*inside, HITMAP, "collect", *write_fleet(tmp_path / "fleet", 2), "--cluster", cluster.collector)
        assert "web-1" in run(*inside, HITMAP, "cluster", "status", "--hosts", "--cluster", cluster.reporter).stdout


def test_metrics_are_served_on_every_address(tmp_path, inside):
    with Cluster(tmp_path, address="six.test", launcher=inside, options=("--metrics", f":{METRICS_PORT}")):
        for host in "::1", "127.0.0.1":
            assert run(*inside, "python3", "-c", ASK, host, METRICS_PORT, "GET").stdout == "200 b'ok\\n'\n"
        assert run(*inside, "python3", "-c", ASK, "::1", METRICS_PORT, "HEAD").stdout == "200 b''\n"
