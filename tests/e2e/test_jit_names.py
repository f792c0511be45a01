"""JIT code is named after its program and its method, never its pid. The recordings are simulated."""
import pytest

import perfdata
from harness import hitmap_json

CODE = 0x7F0000000000
HEAP = 0x7E0000000000


def write_host(folder, number, program, method):
    """Two threads write neighbouring words, from code that lies elsewhere on each host."""
    pid = 4100000 + number
    start = CODE + 0x1000 * (number + 1)
    recording = perfdata.Recording(*perfdata.memory_events(), host=f"web-{number}", cpu_description="simulated")
    recording.comm(pid, program)
    recording.mmap(pid, CODE, 1 << 20, "//anon", prot="rwx", offset=CODE)
    recording.mmap(pid, HEAP, 1 << 20, "//anon", prot="rw")
    for tick in range(400):
        thread = tick % 2
        details = {"ip": start + 16, "address": HEAP + 8 * thread, "tid": pid + 100 + thread, "cpu": thread}
        recording.load(pid, source=perfdata.LOCAL_HITM, **details)
        recording.store(pid, **details)
    (folder / "tmp").mkdir(exist_ok=True)
    if method:
        (folder / f"tmp/perf-{pid}.map").write_text(f"{start:x} 100 {method}\n")
    return recording.write(folder / f"{number}.data")


def hunt(folder, *hosts):
    paths = [write_host(folder, number, *host) for number, host in enumerate(hosts)]
    findings = hitmap_json("hunt", *paths, "--symfs", folder)["findings"]
    return sorted((finding["dso"], finding["object"], finding["hosts"]) for finding in findings)


@pytest.mark.parametrize("one, other, shown", [
    ("void shop.Cart.add(long)", "void shop.Cart.add(long)", "void shop.Cart.add(long)"),
    ("void Cart$$Lambda$14/0x0000000840066840.run()", "void Cart$$Lambda/0x00007f5c3c004400.run()",
     "void Cart$$Lambda.run()"),
    ("JS:*add /app/cart.js:3:9", "JS:^add /app/cart.js:3:9", "add /app/cart.js:3:9"),
    ("void [Shop] Cart::Add(int64)[QuickJitted]", "void [Shop] Cart::Add(int64)[OptimizedTier1]",
     "void [Shop] Cart::Add(int64)"),
])
def test_a_method_is_one_finding_across_hosts(tmp_path, one, other, shown):
    assert hunt(tmp_path, ("vm", one), ("vm", other)) == [("[JIT] vm", f"memory used by {shown}", 2)]


def test_code_with_no_map_merges_only_within_a_program(tmp_path):
    assert hunt(tmp_path, ("java", None), ("node", None), ("java", None)) == [
        ("[JIT] java", "memory used by unnamed JIT code", 2), ("[JIT] node", "memory used by unnamed JIT code", 1)]


def test_reports_keep_the_name_that_perf_gives(tmp_path):
    path = write_host(tmp_path, 0, "java", "add")
    rows = hitmap_json("report", path, "--symfs", tmp_path)["tables"][0]["rows"]
    assert {(row["dso"], row["sym"]) for row in rows} == {("[JIT] tid 4100000", "add")}
