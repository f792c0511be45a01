"""
Real JVMs, recorded with the timer on this machine. Only JVMs that these tests start are read.

HITMAP_TEST_JAVA names the `java` of a JDK of 25 or later, if /usr/lib/jvm has none.
"""
import os
import struct
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

import jvm_captures
from cluster import Cluster
from harness import HITMAP, ROOT, hitmap, hitmap_json, run
from naming_programs import require_program

SOURCES = ROOT / "tests/programs/java"
CAPTURING = {name: value for name, value in os.environ.items() if name != "HITMAP_NO_JVM"}
NEWEST = os.environ.get("HITMAP_TEST_JAVA") or max(Path("/usr/lib/jvm").glob("*-2[5-9]-*/bin/java"), default=None)

# So that the access is in the JDK's code, and its owner has to be found on the stack.
NOT_INLINED = "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,*AtomicLong.incrementAndGet"
JVMS = [["java"], ["java", "-XX:+UseZGC"]] + [[NEWEST, "-XX:+UseCompactObjectHeaders"]] * bool(NEWEST)

pytestmark = [pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs"),
              pytest.mark.usefixtures("system_perf")]


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """The arguments for `java` that run the program."""
    require_program("javac")
    classes = tmp_path_factory.mktemp("classes")
    run("javac", "--release", "11", "-d", classes, SOURCES / "Shop.java")
    cpus = ",".join(map(str, sorted(os.sched_getaffinity(0))))
    return ["-Xmx64m", f"-Dcpus={cpus}", "-cp", classes, "shop.Shop"]


def record(path, *arguments, env=CAPTURING):
    return hitmap("record", "--method", "timer", "-o", path, *arguments, env=env)


@contextmanager
def running(*command):
    with subprocess.Popen([str(word) for word in command], stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline() == b"started\n"
            yield process
        finally:
            process.kill()


def main_findings(report):
    return [finding for finding in report["findings"] if finding["share"] >= 0.03]


def field_names(finding):
    return {field["name"] for field in finding["fields"]}


@pytest.mark.parametrize("java", JVMS, ids=lambda java: " ".join(java[1:]) or "default")
def test_fields_statics_and_elements_are_named_after_the_jvm_has_ended(tmp_path, shop, java):
    # Apart, since the objects that move could land where another scene's had been.
    moving, still = tmp_path / "moving.data", tmp_path / "still.data"
    record(moving, "--", *java, *shop, 700, "fields")
    record(still, "--", *java, *NOT_INLINED, *shop, 300, "statics", "elements", "total", "apart")
    report = hitmap_json("hunt", moving, still)
    findings = main_findings(report)

    def named(*objects):
        found = [finding for finding in findings if finding["object"] in objects]
        assert found, ([finding["object"] for finding in findings], report["coverage"])
        return found[0]

    counters, statics = named("shop.Counters"), named("shop.Shop (static)")
    slots = named("shop.Stats.slots (long[])", "long[] in shop.Shop")
    total = named("java.util.concurrent.atomic.AtomicLong in shop.Shop")
    assert [finding["verdict"] for finding in (counters, statics, slots)] == ["false-sharing"] * 3
    assert total["verdict"] == "true-sharing" and "value" in field_names(total)
    assert any(writer.startswith("shop.Shop") for field in total["fields"] for writer in field["writers"])
    assert "misses" in field_names(counters) and field_names(counters) & {"hits", "evictions"}
    assert "consumed" in field_names(statics) and field_names(statics) & {"produced", "dropped"}
    writers = {writer for field in counters["fields"] if field["name"] == "misses" for writer in field["writers"]}
    assert writers and all(writer.startswith("shop.Shop") for writer in writers)
    assert not [finding for finding in findings if "Padded" in finding["object"]]

    [of_still], [of_moving] = jvm_captures.read(still).values(), jvm_captures.read(moving).values()
    assert b"shop.Padded" in of_still, "the padded object was not seen, so its silence shows nothing"
    assert struct.pack("<I", 0x5EC2E75E) not in of_moving, "a part of the fields' value was kept"


def test_only_the_recorded_jvm_is_read_and_a_restart_keeps_the_finding(tmp_path, shop, system_perf):
    paths = [tmp_path / "first.data", tmp_path / "second.data"]
    with running("java", *shop, 60000, "idle"):
        for path in paths:
            with running("java", *shop, 60000, "statics") as recorded:
                record(path, "-p", recorded.pid, "--duration", "400ms")
                assert list(jvm_captures.read(path)) == [recorded.pid] and recorded.poll() is None
    [finding] = main_findings(hitmap_json("hunt", *paths))
    assert [finding["id"]] * 2 == [main_findings(hitmap_json("hunt", path))[0]["id"] for path in paths]
    assert (finding["object"], finding["dso"]) == ("shop.Shop (static)", "[JIT] shop.Shop")
    assert "[JIT] tid" in run(system_perf, "report", "--stdio", "-g", "none", "-s", "dso", "-i", paths[0]).stdout


def assert_blind(path, reason):
    assert reason in hitmap("hunt", path, "--fail-on", "false-sharing", status=3).stdout


@pytest.mark.parametrize("options, env", [(["--no-jvm"], CAPTURING), ([], {**CAPTURING, "HITMAP_NO_JVM": "1"})],
                         ids=["option", "variable"])
def test_it_can_be_turned_off(tmp_path, shop, options, env):
    record(tmp_path / "perf.data", *options, "--", "java", *shop, 300, "statics", env=env)
    assert not jvm_captures.read(tmp_path / "perf.data")
    assert_blind(tmp_path / "perf.data", "no JVM was captured")


def test_a_jvm_that_cannot_be_read_is_a_blind_spot(tmp_path):
    library, launcher = tmp_path / "libjvm.so", tmp_path / "java"
    run("gcc", "-shared", "-fPIC", "-pthread", SOURCES / "other_vm.c", "-o", library)
    run("gcc", "-DLAUNCHER", SOURCES / "other_vm.c", library, "-o", launcher)
    assert "could not be read: it is not a 64-bit HotSpot" in record(tmp_path / "perf.data", "--", launcher).stderr
    assert_blind(tmp_path / "perf.data", "the JVM could not be read")


def test_the_agent_captures_the_jvms_of_its_host(tmp_path, shop):
    alone = "unshare", "--pid", "--fork", "--mount-proc", "--kill-child"
    if run(*alone, "true", status=None).returncode:
        pytest.skip("cannot make a pid namespace, outside which the agent would read other people's JVMs")
    # The JVM fills both CPUs, so it runs as nicely as the agent. The namespace ends with the agent.
    script = 'mkfifo said; nice -n 19 java "$@" 20000 statics >said & read -r _ <said; exec $AGENT'
    with Cluster(tmp_path) as cluster:
        agent = f"{HITMAP} agent --cluster {cluster.collector} --spool spool --once --duration 600ms --method timer"
        run(*alone, "sh", "-c", script, "sh", *shop, cwd=tmp_path, env={**CAPTURING, "AGENT": agent})
        findings = main_findings(cluster.json("hunt"))
    assert ("shop.Shop (static)", "false-sharing") in [(each["object"], each["verdict"]) for each in findings]
