"""What a captured JVM gives to hardware samples. The recordings and the captures are constructed."""
import pytest

import jvm_captures
import perfdata
from harness import hitmap, hitmap_json
from jvm_captures import ARRAY, INSTANCE

PID = 4100000
CODE = 0x7F0000000000
HEAP = 0x700000000
SECOND_GENERATION = 1 << 56

ADD_AT_16, ADD_AT_24 = bytes.fromhex("f048ff4610"), bytes.fromhex("f048ff4618")  # lock incq N(%rsi)
LOAD_AT_12 = bytes.fromhex("8b760c")  # mov 12(%rsi), %esi
RETURN = b"\xc3"

LAYOUTS = [
    ("java.lang.Object", INSTANCE, 0, 12, [("(lock word)", "header", 0, 8), ("(class)", "header", 8, 4)]),
    ("shop.Counters", INSTANCE, 1, 32, [("hits", "long", 16, 8), ("misses", "long", 24, 8)]),
    ("long[]", ARRAY, 1, 24, [("length", "int", 12, 4), ("[]", "long", 16, 8)]),
    ("shop.Stats", INSTANCE, 1, 16, [("slots", "long[]", 12, 4)]),
    ("shop.Cursor", INSTANCE, 1, 16, [("index", "int", 12, 4)]),
]
COUNTERS, LONGS, STATS, CURSOR = 2, 3, 4, 5

HIT_AND_MISS = {
    "program": "shop.Main", "layouts": LAYOUTS,
    "code": [("shop.Counters.hit", CODE, 0, ADD_AT_16 + RETURN),
             ("shop.Counters.miss", CODE + 64, 0, ADD_AT_24 + RETURN)],
    "accesses": [(CODE, COUNTERS, 16), (CODE + 64, COUNTERS, 24)],
}


def record(path, plain, ips=(CODE, CODE + 64), heap="//anon", wall_seconds=1767225600):
    """Two threads write bytes 16 and 24 of a line, for 400 microseconds from second 2 on."""
    recording = perfdata.Recording(*perfdata.memory_events(), cpu_description="simulated", wall_seconds=wall_seconds)
    recording.comm(PID, "java")
    recording.mmap(PID, CODE, 1 << 20, "//anon", prot="rwx", offset=CODE)
    recording.mmap(PID, HEAP, 1 << 20, heap, prot="rw", shared=heap != "//anon")
    for tick in range(400):
        thread = tick % 2
        details = {"ip": ips[thread], "address": HEAP + 16 + 8 * thread, "tid": PID + 1 + thread, "cpu": thread,
                   "time": 2 * 10**9 + 1000 * tick}
        recording.load(PID, source=perfdata.LOCAL_HITM, **details)
        recording.store(PID, **details)
    return jvm_captures.append(recording.write(path), PID, plain)


def only_finding(path):
    [finding] = hitmap_json("hunt", path)["findings"]
    return finding


@pytest.mark.parametrize("heap", ["//anon", "/memfd:java_heap (deleted)"])
def test_fields_and_methods(tmp_path, heap):
    finding = only_finding(record(tmp_path / "perf.data", jvm_captures.snapshot(**HIT_AND_MISS), heap=heap))
    assert (finding["object"], finding["dso"]) == ("shop.Counters", "[JIT] shop.Main")
    assert finding["verdict"] == "false-sharing"
    assert [(field["name"], field["writers"]) for field in finding["fields"]] == [
        ("hits", ["shop.Counters.hit"]), ("misses", ["shop.Counters.miss"])]


@pytest.mark.parametrize("method, loaded_from, name", [
    ("shop.Main.run", STATS, "shop.Stats.slots (long[])"),
    ("shop.Main.run", CURSOR, "long[] in shop.Main"),
    ("shop.Main$$Lambda.run", None, "long[] in shop.Main"),
    ("java.util.Arrays.fill", None, "long[] in unknown callers"),
])
def test_an_array_is_named_after_its_owner(tmp_path, method, loaded_from, name):
    add = CODE + len(LOAD_AT_12)
    plain = jvm_captures.snapshot(
        layouts=LAYOUTS, code=[(method, CODE, 0, LOAD_AT_12 + ADD_AT_16 + RETURN)],
        accesses=[(CODE, loaded_from, 12)] * bool(loaded_from) + [(add, LONGS, 16)])
    assert only_finding(record(tmp_path / "perf.data", plain, ips=(add, add)))["object"] == name


@pytest.mark.parametrize("wall_seconds, wanted", [(1767225600, {"old": 100, "new": 300}), (None, {None: 400})])
def test_reused_memory_is_named_by_time_or_not_at_all(tmp_path, wall_seconds, wanted):
    plain = jvm_captures.snapshot(code=[("old", CODE, 0, ADD_AT_16),
                                        ("new", CODE + SECOND_GENERATION, 2 * 10**9 + 100_000, ADD_AT_16)])
    path = record(tmp_path / "perf.data", plain, ips=(CODE, CODE), wall_seconds=wall_seconds)
    rows = hitmap_json("report", path, "--sort", "sym")["tables"][0]["rows"]
    assert {None if row["sym"].startswith("0x") else row["sym"]: row["samples"][0] for row in rows} == wanted


def test_a_jit_map_names_what_was_not_captured(tmp_path):
    (tmp_path / "tmp").mkdir()
    (tmp_path / f"tmp/perf-{PID}.map").write_text(f"{CODE:x} 10 listed hit\n{CODE + 128:x} 10 listed pay\n")
    path = record(tmp_path / "perf.data", jvm_captures.snapshot(**HIT_AND_MISS), ips=(CODE, CODE + 128))
    rows = hitmap_json("report", path, "--sort", "sym", "--symfs", tmp_path)["tables"][0]["rows"]
    assert {row["sym"] for row in rows} == {"shop.Counters.hit", "listed pay"}


@pytest.mark.parametrize("plain, problem", [
    (jvm_captures.snapshot(**HIT_AND_MISS)[:-1], "damaged"),
    (jvm_captures.snapshot(**{**HIT_AND_MISS, "accesses": [(CODE, len(LAYOUTS) + 1, 0)]}), "damaged"),
    (jvm_captures.snapshot(**{**HIT_AND_MISS, "layouts": [("loop", INSTANCE, 1, 32, [])] * 2}), "damaged"),
    (jvm_captures.snapshot(**HIT_AND_MISS, version=2), "newer hitmap"),
], ids=["cut", "no such layout", "its own parent", "newer"])
def test_a_capture_that_cannot_be_used_gives_no_names_and_says_why(tmp_path, plain, problem):
    path = record(tmp_path / "perf.data", plain)
    assert only_finding(path)["object"] == "memory used by unnamed JIT code"
    assert problem in hitmap("hunt", path).stdout


def test_a_jvm_that_is_no_longer_read_is_not_called_fixed(tmp_path):
    before = record(tmp_path / "before.data", jvm_captures.snapshot(**HIT_AND_MISS))
    after = record(tmp_path / "after.data", jvm_captures.snapshot("shop.Main", "the JVM could not be read"),
                   ips=(CODE + 1, CODE + 65))
    changes = {change["object"]: change["change"] for change in hitmap_json("diff", before, after)["changes"]}
    assert changes["shop.Counters"] == "unknown"
