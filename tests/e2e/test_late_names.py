"""Profiles of stripped binaries that are named later, beside the same recordings collected with the debug files.

The samples are simulated, at the real instructions of small programs.
"""
import functools
import http.server
import json
import os
import platform
import re
import threading

import pytest

import perfdata
import test_inference
from binaries import Binary, place
from cluster import Cluster
from harness import hitmap, hitmap_json, run
from kernels import HEAP as KERNEL_HEAP, address_of, contend, kernel_recording
from other_builds import build_format_1
from own_code import HEAP, PID, Host, Program
from stand_in_kernel import StandIn

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="picks x86-64 instructions")

BANK = """
#include <pthread.h>
#define APART __attribute__((noipa))
struct conn { long rx, tx; };
struct account { long balance; pthread_mutex_t lock; };
struct shard { pthread_mutex_t lock; long size; };
struct ledger { long opened; char gap[40]; long closed; char notes[200]; };
struct { long hits, misses; } stats __attribute__((aligned(64))) = {1};
struct { char gap[8192]; long sent, lost; } totals __attribute__((aligned(64)));
static inline void bump(long *counter) { ++*counter; }
APART void receive(struct conn *c) { bump(&c->rx); }
APART void transmit(struct conn *c) { c->tx++; }
APART void open_one(struct ledger *l) { l->opened++; }
APART void close_one(struct ledger *l) { l->closed++; }
APART void hit(void) { stats.hits++; totals.sent++; }
APART void miss(void) { stats.misses++; totals.lost++; }
APART void deposit(struct account *a) { pthread_mutex_lock(&a->lock); a->balance++; }
APART void touch(struct shard *s) { pthread_mutex_lock(&s->lock); }
APART int visit(void *s) { touch(s); return 1; }
APART void clear(long *word) { *word = 0; }
APART void reset_conn(struct conn *c) { clear(&c->rx); c->tx = 1; }
APART void reset_account(struct account *a) { clear(&a->balance); a->lock.__align = 1; }
int main(void) {}
"""
MEMORY = r"\(%r[^s]"
LIBC_BASE = 0x7f00_0000_0000
OBJECTS = {"struct conn", "struct account", "struct shard", "struct ledger", "stats", "totals"}
STRIPPINGS = {"stripped": "--strip-all", "without DWARF": "--strip-debug"}


class Fleet:
    """Three hosts that run `installed`, with a libc of their own. `debug` has the program as it was built."""

    def __init__(self, folder):
        self.folder, self.debug = folder, folder / "debug"
        self.program = Program(self.debug / "bank", BANK)
        self.installed = folder / "root/bank"
        self.system_libc = run("gcc", "-print-file-name=libc.so.6").stdout.strip()
        self.libc = Binary(place(self.system_libc, folder / "root/libc.so.6"))
        self.libc.base = LIBC_BASE
        listing = "".join(run("objdump", "-d", "--no-show-raw-insn", f"--disassemble={name}", self.libc.path).stdout
                          for name in ("__pthread_mutex_lock", "pthread_mutex_lock"))
        self.take = LIBC_BASE + int(re.search(r"(\w+):\tlock cmpxchg", listing)[1], 16)
        self.recordings = [self.host(number).write(folder / "recordings") for number in range(3)]
        self.full = self.collect("full", "--strip-symbol=none")
        self.profiles = {name: self.collect(name, flag) for name, flag in STRIPPINGS.items()}
        self.absent = self.collect("absent", None)

    def host(self, number):
        program, symbol = self.program, self.program.binary.at
        host = Host(program, f"web-{number}", self.installed)
        self.libc.map_into(host.recording, pid=PID)
        use = functools.partial(host.use, loads=20 + number, stores=20)
        # The allocator puts a struct anywhere in a line.
        for at in HEAP + 16 * number, HEAP + 1024 + 48:
            use(0, at, program.at("receive", MEMORY))
            use(1, at + 8, program.at("transmit", MEMORY), loads=20)
        use(0, HEAP + 2048, program.at("open_one", MEMORY))
        use(1, HEAP + 2048 + 48, program.at("close_one", MEMORY))
        for thread, function in enumerate(["hit", "miss"]):
            use(thread, symbol("stats") + 8 * thread, program.at(function, "<stats"))
            use(thread, symbol("totals") + 8192 + 8 * thread, program.at(function, "<totals"))
            use(thread, HEAP + 4096 + 8, self.take, program.after("deposit", "call"))
            use(thread, HEAP + 8192 + 48 * thread, self.take, program.after("visit", "call"))
        return host

    def install(self, strip_flag):
        self.installed.unlink(missing_ok=True)
        if strip_flag:
            run("objcopy", strip_flag, self.program.binary.path, self.installed)

    def collect(self, name, strip_flag, *options):
        """Afterwards the program is gone from its path, as it is on a reporter's machine."""
        self.install(strip_flag)
        (self.folder / name).mkdir()
        for recording in self.recordings:
            hitmap("collect", recording, "-o", self.folder / name / f"{recording.stem}.hitmap", *options)
        self.install(None)
        return self.folder / name


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    return Fleet(tmp_path_factory.mktemp("fleet"))


def findings(*arguments, **options):
    return {each["object"]: each for each in hitmap_json("hunt", *arguments, **options)["findings"]}


def comparable(found):
    """All of each finding, but for the layouts of the structs that are larger than a line."""
    assert set(found) == OBJECTS
    return {**found, **{name: {**found[name], "advice": None} for name in ("struct ledger", "totals")}}


def outline(found):
    return {name: (each["id"], each["contended_loads"], each["stores"], [field["name"] for field in each["fields"]])
            for name, each in found.items()}


@pytest.mark.parametrize("stripping", STRIPPINGS)
@pytest.mark.parametrize("lines", [(), ("--double-cl",)])
def test_findings_are_those_of_a_collector_that_had_the_files(fleet, stripping, lines):
    named = findings(fleet.profiles[stripping], "--buildid-dir", fleet.debug, *lines)
    assert comparable(named) == comparable(findings(fleet.full, *lines))
    assert not any(name.startswith("struct") for name in findings(fleet.profiles[stripping], *lines))


def test_a_binary_that_was_not_found_is_named_and_its_verdicts_are_doubted(fleet):
    result = hitmap("hunt", fleet.absent, "--symfs", fleet.debug, "--format", "json")
    named = {each["object"]: each for each in json.loads(result.stdout)["findings"]}
    assert outline(named) == outline(findings(fleet.full))
    assert "bank was not found when it was collected" in result.stderr and "no symbols" not in result.stderr


@pytest.mark.parametrize("command,key", [("report", "tables"), ("mem", "tables"), ("c2c", "lines")])
def test_other_reports_have_the_functions_and_source_lines(fleet, command, key):
    named = hitmap_json(command, fleet.profiles["stripped"], "--buildid-dir", fleet.debug)[key]
    assert named == hitmap_json(command, fleet.full)[key] and '"transmit"' in json.dumps(named)


def test_the_function_view_says_what_it_lacks(fleet):
    result = hitmap("c2c", "--functions", fleet.profiles["stripped"], "--buildid-dir", fleet.debug)
    assert "leaves out the functions that had no symbols" in result.stderr


def test_fix_gives_the_same_layouts_and_says_why_a_large_struct_has_none(fleet):
    def fixes(*arguments):
        return {each["object"]: each for each in hitmap_json("fix", *arguments, "--source-dir", fleet.debug)["fixes"]}

    named, wanted = fixes(fleet.profiles["stripped"], "--buildid-dir", fleet.debug), fixes(fleet.full)
    for name in "struct conn", "stats":
        assert named[name] == wanted[name] and named[name]["patch"]
    assert wanted["struct ledger"]["patch"] and not named["struct ledger"]["patch"]
    assert "larger than a cache line" in named["struct ledger"]["reason"]


def test_merging_and_sharding_change_nothing(fleet, tmp_path):
    first, *others = sorted(fleet.profiles["stripped"].iterdir())
    wanted = findings(first, *others, "--buildid-dir", fleet.debug)
    hitmap("merge", *others, "-o", tmp_path / "others.hitmap")
    assert findings(tmp_path / "others.hitmap", first, "--buildid-dir", fleet.debug) == wanted
    hitmap("merge", *others, "-o", tmp_path / "named.hitmap", "--buildid-dir", fleet.debug)
    assert findings(tmp_path / "named.hitmap", first, "--buildid-dir", fleet.debug) == wanted
    assert outline(findings(tmp_path / "named.hitmap")).keys() == OBJECTS
    with Cluster(tmp_path, shards=2) as cluster:
        cluster.send([first, *others])
        assert findings("--cluster", cluster.reporter, "--buildid-dir", fleet.debug) == wanted
        assert findings("--cluster", cluster.reporter) == findings(first, *others)


def test_a_diff_and_a_nightly_see_the_same_ids(fleet, tmp_path):
    ids = {each["id"] for each in findings(fleet.full).values()}
    later = fleet.host(3).write(tmp_path)
    fleet.install("--strip-all")
    hitmap("collect", later, "-o", tmp_path / "later.hitmap")
    fleet.install(None)
    changes = hitmap_json("diff", fleet.full, tmp_path / "later.hitmap", "--buildid-dir", fleet.debug)["changes"]
    assert {each["id"] for each in changes} == ids and not {each["change"] for each in changes} & {"new", "gone"}
    hitmap("nightly", fleet.profiles["stripped"], "--buildid-dir", fleet.debug, "--out", tmp_path / "nights")
    page = (tmp_path / "nights/2026-01-01/report.json").read_text()
    assert all(each in page for each in ids)


def test_the_reporter_needs_no_copy_of_the_hosts_libc(fleet):
    fleet.libc.path.unlink()
    try:
        named = findings(fleet.profiles["stripped"], "--buildid-dir", fleet.debug)
    finally:
        place(fleet.system_libc, fleet.libc.path)
    assert outline(named) == outline(findings(fleet.full))


def test_one_helper_that_serves_two_types_gives_two_findings(fleet, tmp_path):
    program, host = fleet.program, Host(fleet.program, path=fleet.installed)
    for at, function in (HEAP, "reset_conn"), (HEAP + 4096, "reset_account"):
        host.use(0, at, program.at("clear", MEMORY)).use(1, at + 8, program.at(function, r"\$0x1,"))
    recording = host.write(tmp_path)
    fleet.install("--strip-all")
    hitmap("collect", recording, "-o", tmp_path / "app.hitmap")
    fleet.install(None)
    assert len(findings(tmp_path / "app.hitmap")) == 1
    named = findings(tmp_path / "app.hitmap", "--buildid-dir", fleet.debug)
    assert named == findings(recording, "--buildid-dir", fleet.debug) and len(named) == 2


def test_files_are_used_only_on_request_and_with_the_right_build_id(fleet, tmp_path):
    stripped = fleet.profiles["stripped"]
    plain = findings(stripped)
    other = Program(tmp_path / "other/bank", BANK.replace("long rx, tx;", "long tx, rx;"))
    place(other.binary.path, tmp_path / "other" / str(fleet.installed)[1:])
    assert outline(findings(stripped, "--symfs", tmp_path / "other")) == outline(plain)
    place(fleet.program.binary.path, fleet.installed)
    try:
        assert findings(stripped) == plain
    finally:
        fleet.install(None)


def test_two_builds_at_one_path_each_get_their_own_names(fleet, tmp_path):
    canary = Program(tmp_path / "debug/bank", BANK.replace("receive", "deliver"))
    assert canary.at("deliver", MEMORY) == fleet.program.at("receive", MEMORY)
    for program, name, function in (fleet.program, "old", "receive"), (canary, "canary", "deliver"):
        host = Host(program, name, fleet.installed).use(0, HEAP, program.at(function, MEMORY))
        hitmap("collect", host.write(tmp_path / name), "-o", tmp_path / f"{name}.hitmap")
    hitmap("merge", tmp_path / "old.hitmap", tmp_path / "canary.hitmap", "-o", tmp_path / "both.hitmap")

    def functions(*options):
        rows = hitmap_json("report", tmp_path / "both.hitmap", "--sort", "sym", *options)["tables"][0]["rows"]
        return sorted((row["sym"] if "0x" not in row["sym"] else "?", row["samples"][0]) for row in rows)

    assert functions() == [("?", 200)]
    assert functions("--buildid-dir", fleet.debug) == [("?", 100), ("receive", 100)]
    assert functions("--buildid-dir", fleet.debug, "--buildid-dir", tmp_path / "debug") == [("deliver", 100),
                                                                                            ("receive", 100)]


def test_a_debug_file_alone_names_static_data_and_leaves_the_rest_for_later(fleet, tmp_path):
    (tmp_path / "alone").mkdir()
    run("objcopy", "--only-keep-debug", fleet.program.binary.path, tmp_path / "alone/bank.debug")
    merged = tmp_path / "merged.hitmap"
    result = hitmap("merge", fleet.profiles["stripped"], "--buildid-dir", tmp_path / "alone", "-o", merged)
    assert "need the binary too" in result.stderr
    assert {"stats", "totals", "memory used by receive"} <= set(findings(merged))
    assert comparable(findings(merged, "--buildid-dir", fleet.debug)) == comparable(findings(fleet.full))


def test_debuginfod(fleet, tmp_path):
    for part in "debuginfo", "executable":
        place(fleet.program.binary.path, tmp_path / "served/buildid" / fleet.program.binary.build_id / part)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        environment = {**os.environ, "DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}", "no_proxy": "*",
                       "DEBUGINFOD_CACHE_PATH": str(tmp_path / "downloads")}
        named = findings(fleet.profiles["stripped"], env=environment)
        server.shutdown()
    assert comparable(named) == comparable(findings(fleet.full))


def test_a_profile_of_format_1_gets_functions_and_static_data(fleet, tmp_path):
    fleet.install("--strip-all")
    run(build_format_1(), "collect", *fleet.recordings, "-o", tmp_path / "old.hitmap")
    fleet.install(None)
    result = hitmap("hunt", tmp_path / "old.hitmap", "--buildid-dir", fleet.debug, "--format", "json")
    named, wanted = outline({each["object"]: each for each in json.loads(result.stdout)["findings"]}), outline(
        findings(fleet.full))
    assert [named[name] for name in ("stats", "totals")] == [wanted[name] for name in ("stats", "totals")]
    assert "memory used by receive" in named and not any(name.startswith("struct") for name in named)
    assert sum(each[1] for each in named.values()) == sum(each[1] for each in wanted.values())
    assert "heap memory gets no types" in result.stderr
    assert "transmit" in hitmap("report", tmp_path / "old.hitmap", "--buildid-dir", fleet.debug).stdout


def test_what_is_kept_follows_the_code_and_not_the_objects(fleet, tmp_path):
    def rows(objects):
        host = Host(fleet.program, f"objects-{objects}", fleet.installed)
        for at in range(HEAP, HEAP + 144 * objects, 144):
            host.use(0, at, fleet.program.at("receive", MEMORY), loads=6, stores=6)
            host.use(1, at + 8, fleet.program.at("transmit", MEMORY), loads=6, stores=6)
        hitmap("collect", host.write(tmp_path), "-o", tmp_path / f"{objects}.hitmap")
        tables = hitmap_json("dump", tmp_path / f"{objects}.hitmap")["tables"]
        return [len(tables[name]) for name in ("lines", "places", "line_sites", "line_actors")]

    assert rows(40) == rows(400) and min(rows(8)) > 0


def test_timer_evidence(tmp_path):
    program = test_inference.Program(tmp_path, platform.machine())
    recording = program.write(program.side_by_side("bump_left", "bump_right"))
    wanted = findings(recording)
    place(program.path, tmp_path / "debug/files/pair")
    run("strip", program.path)
    hitmap("collect", recording, "-o", tmp_path / "timer.hitmap")
    assert findings(tmp_path / "timer.hitmap", "--buildid-dir", tmp_path / "debug") == wanted
    assert wanted["struct pair"]["evidence"] == "inferred" and "struct pair" not in findings(tmp_path / "timer.hitmap")


def test_the_kernel(tmp_path):
    (tmp_path / "kernel").mkdir()
    kernel = StandIn(tmp_path / "kernel")
    access = address_of(kernel.kcore, "fput", r"^(?!nop|lea).*\(%r(?!sp|ip)"), KERNEL_HEAP + 8, []
    recording = contend(kernel_recording(kernel.vmlinux.build_id), access, access).write(tmp_path / "perf.data")
    place(kernel.kallsyms, tmp_path / "cache/[kernel.kallsyms]" / kernel.vmlinux.build_id / "kallsyms")
    for name, options in ("bare", ()), ("listed", ("--kallsyms", kernel.kallsyms)):
        hitmap("collect", recording, *options, "-o", tmp_path / f"{name}.hitmap")
        named = findings(tmp_path / f"{name}.hitmap", "--vmlinux", kernel.vmlinux.path)
        assert outline(named) == outline(findings(recording, "--vmlinux", kernel.vmlinux.path))
        assert list(named) == ["struct file"]
    assert list(findings(tmp_path / "bare.hitmap", "--buildid-dir", tmp_path / "cache")) == ["memory used by fput"]
    assert "fput" in hitmap("report", tmp_path / "bare.hitmap", "--vmlinux", kernel.vmlinux.path).stdout


def test_the_binary_that_a_finding_lacks_is_listed_first(fleet, tmp_path):
    host = fleet.host(0)
    for number in range(4):
        at = 0x7e00_0000_0000 + (number << 20)
        host.recording.mmap(PID, at, 4096, f"/absent/busy-{number}", prot="rx", build_id=f"{number + 1:02}" * 20)
        host.samples += [(host.recording.store, {"ip": at, "address": HEAP + 65536,
                                                 "stack": (perfdata.CONTEXT_USER, at)})] * 2000
    result = hitmap("hunt", host.write(tmp_path), "--format", "json")
    first, second, *_ = json.loads(result.stdout)["coverage"]["binaries_to_supply"]
    assert first["dso"] == "bank" and first["samples"] < second["samples"]
    assert f"no symbols for {fleet.installed}" in result.stderr.splitlines()[0]
