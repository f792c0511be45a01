"""Findings are named after the program's own objects and code, wherever the access is made."""
import platform
import random
import re
import shutil

import pytest

import perfdata
from harness import hitmap, hitmap_json, run
from other_builds import build_format_1, report
from own_code import HEAP, PID, Host, Program, cited, findings

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="picks x86-64 instructions")

LOCKS = """
#include <pthread.h>
#include <stdlib.h>
struct account { long balance; pthread_mutex_t lock; };
struct shard { pthread_mutex_t lock; };
pthread_mutex_t *item_locks;
__attribute__((noipa)) void deposit(struct account *a)
{
    pthread_mutex_lock(&a->lock); // in deposit
    a->balance++;
}
__attribute__((noipa)) void touch(struct shard *s) { pthread_mutex_lock(&s->lock); }
__attribute__((noipa)) int visit(void *s) { touch(s); return 1; }
__attribute__((noipa)) int lock_item(unsigned hash) { return !pthread_mutex_lock(&item_locks[hash & 63]); }
__attribute__((noipa)) int discard(struct account *a) { free(a); return 1; }
int main(void) {}
"""
CONN = """
struct conn { long rx, tx; };
void receive(struct conn *c) { c->rx++; }
void transmit(struct conn *c) { c->tx++; }
int main(void) {}
"""
MEMORY = r"\(%r[^s]"


@pytest.fixture(scope="module")
def locks(tmp_path_factory):
    program = Program(tmp_path_factory.mktemp("locks") / "bank", LOCKS, "-static")
    program.take = program.at("_*pthread_mutex_lock(?=>)", "lock cmpxchg")
    return program


@pytest.fixture(scope="module")
def conn(tmp_path_factory):
    return Program(tmp_path_factory.mktemp("conn") / "app", CONN)


def use_conn(host, program, at=HEAP):
    return host.use(0, at, program.at("receive", MEMORY)).use(1, at + 8, program.at("transmit", MEMORY))


def use_locks(program, with_callers=True, **more):
    """One truly shared mutex, and two that are each one thread's own."""
    host = Host(program, **more)
    for thread in range(2):
        host.use(thread, HEAP + 8, program.take, *[program.after("deposit", "call")] * with_callers)
        host.use(thread, HEAP + 4096 + 40 * thread, program.take, *[program.after("visit", "call")] * with_callers)
    return host


def summary(found):
    return {each["object"]: (each["verdict"], [field["name"] for field in each["fields"]]) for each in found}


def test_a_lock_is_its_callers_also_through_a_tail_call(locks, tmp_path):
    recording = use_locks(locks).write(tmp_path)
    found = {each["object"]: each for each in findings(recording)}
    assert summary(found.values()) == {"struct account": ("true-sharing", ["lock"]),
                                       "struct shard": ("false-sharing", ["lock"])}
    assert cited(found["struct account"]) == {("deposit", locks.line_of("in deposit"))}
    assert cited(found["struct shard"]) == {("touch", locks.line_of("void touch"))}
    explained = hitmap("hunt", recording, "--explain", "struct account").stdout
    assert re.search(r"at \w*pthread_mutex_lock\s+in deposit", explained)


def test_an_array_of_locks_is_named_after_its_pointer(locks, tmp_path):
    host = Host(locks)
    for thread in range(2):
        host.use(thread, HEAP + 40 * thread, locks.take, locks.after("lock_item", "call"))
    assert summary(findings(host.write(tmp_path))) == {"item_locks[]": ("false-sharing", ["item_locks[]"])}


def test_a_caller_that_did_not_make_the_call_gives_no_type(locks, tmp_path):
    host = Host(locks)
    for thread in range(2):
        host.use(thread, HEAP, locks.take, locks.after("discard", "call"))
    assert [each["object"] for each in findings(host.write(tmp_path))] == ["memory used by discard"]


def test_locks_with_no_callers_are_the_programs_and_keep_their_verdicts(locks, tmp_path):
    found = findings(use_locks(locks, with_callers=False).write(tmp_path))
    assert sorted(each["verdict"] for each in found) == ["false-sharing", "true-sharing"]
    assert all(each["dso"] == "bank" and "pthread" not in each["object"] for each in found)


def test_a_branch_stack_gives_the_calls_themselves(locks, tmp_path):
    events = perfdata.memory_events(perfdata.MEMORY | perfdata.Field.CALLCHAIN | perfdata.Field.BRANCH_STACK)
    for event in events:
        event.branch_type = 1 << 11
    host = Host(locks, events=events)
    for thread in range(2):
        host.use(thread, HEAP + 8, locks.take, branches=[(locks.at("deposit", "call"), locks.take)])
    assert summary(findings(host.write(tmp_path))) == {"struct account": ("true-sharing", ["lock"])}


@pytest.mark.parametrize("late, name", [(False, "struct account"), (True, "memory used by unknown callers of locks")])
def test_a_copy_of_the_stack_is_unwound_if_it_is_the_accesss(locks, tmp_path, late, name):
    fields = perfdata.MEMORY | perfdata.Field.CALLCHAIN | perfdata.Field.REGS_USER | perfdata.Field.STACK_USER
    events = perfdata.memory_events(fields)
    for event in events:
        event.user_registers = 0b111 << 6  # bp, sp, ip
    # One word stands wherever the return address may be, so the test need not know the frame's size.
    details = {"registers": [0, 0x7000_0000, locks.at("visit", "call") if late else locks.take],
               "user_stack": [locks.after("deposit", "call")] * 16, "stack": ()}
    host = Host(locks, events=events).use(0, HEAP + 8, locks.take, **details).use(1, HEAP + 8, locks.take, **details)
    assert [each["object"] for each in findings(host.write(tmp_path))] == [name]


def test_an_outline_atomic_of_arm64_is_its_callers(tmp_path):
    program = Program(tmp_path / "app", """
struct conn { long rx, tx; };
long receive(struct conn *c) { return __sync_fetch_and_add(&c->rx, 1) + 1; }
long transmit(struct conn *c) { return __sync_fetch_and_add(&c->tx, 1) + 1; }
int main(void) {}
""", "-moutline-atomics", compiler="aarch64-linux-gnu-gcc")
    host = Host(program, arch="aarch64")
    for thread, function in enumerate(["receive", "transmit"]):
        host.use(thread, HEAP + 8 * thread, program.at("__aarch64_ldadd8", "^ldadd"), program.after(function, "bl"))
    assert summary(findings(host.write(tmp_path))) == {"struct conn": ("false-sharing", ["rx", "tx"])}


@pytest.mark.parametrize("declaration, element, name", [
    ("struct Pool { std::vector<long> busy; };", "p->busy[i]", "Pool::busy[]"),
    ("struct Pool { std::vector<std::atomic<long>> busy; };", "p->busy[i]", "Pool::busy[]"),
    ("struct Pool { std::unique_ptr<long[]> busy; };", "p->busy[i]", "Pool::busy[]"),
    ("struct Inner { long *busy; }; struct Pool { int size; Inner in; };", "p->in.busy[i]", "Inner::busy[]"),
    ("struct Pool { long (*busy)[100]; };", "p->busy[i / 8][i]", "Pool::busy[][]"),
    ("struct Pool; std::vector<long> busy;", "busy[i]", "busy[]"),
    ("typedef long Pool;", "p[i]", "Pool[] in tick"),
])
def test_elements_are_named_after_their_holder_and_cite_the_programs_line(tmp_path, declaration, element, name):
    program = Program(tmp_path / "app", f"""
#include <atomic>
#include <memory>
#include <vector>
{declaration}
extern "C" void tick(Pool *p, int i) {{ {element}++; }}
int main() {{}}
""", compiler="g++")
    host = Host(program)
    for thread in range(4):
        host.use(thread, HEAP + 8 * thread, program.at("tick", r"add\w* .*\(", -1))
    (finding,) = findings(host.write(tmp_path))
    assert (finding["object"], cited(finding)) == (name, {("tick", program.line_of("void tick"))})
    assert "different elements" in finding["advice"][0]
    chain = [frame["source"] for frame in finding["fields"][0]["code"][0]["inlined"]]
    assert chain[0].startswith("atomic_base.h") if "atomic" in declaration else chain == []


def test_the_counts_and_payload_of_make_shared_are_one_object(tmp_path):
    program = Program(tmp_path / "app", """
#include <memory>
struct Tariff { long base, rate; };
extern "C" void share(const std::shared_ptr<Tariff> &from, void *to) { new (to) auto(from); }
extern "C" long price(const Tariff &t) { return t.rate; }
int main() {}
""", compiler="g++")
    host = Host(program).use(0, HEAP + 8, program.at("share", "lock"))
    (finding,) = findings(host.use(1, HEAP + 24, program.at("price", MEMORY), stores=0).write(tmp_path))
    assert finding["object"] == "shared_ptr<Tariff> block"
    assert [(field["offset"], field["name"]) for field in finding["fields"]] == [(8, "_M_use_count"), (24, "rate")]


@pytest.mark.parametrize("moves, name", [
    ("movdqu (%1), %%xmm0; movq %%xmm0, %0", "struct first"),
    ("movups (%1), %%xmm9; movhlps %%xmm9, %%xmm1; movq %%xmm1, %0", "struct second"),
    ("vmovdqu (%1), %%xmm0; vpextrq $1, %%xmm0, %0", "struct second"),
    ("movdqu (%1), %%xmm0; pshufd $78, %%xmm0, %%xmm0; movq %%xmm0, %0", None),
    ("movdqu (%1), %%xmm0; vpermq $78, %%ymm0, %%ymm0; movq %%xmm0, %0", None),
    ("movdqu (%1), %%xmm0; call main; movq %%xmm0, %0", None),
])
def test_a_pointer_keeps_its_type_in_a_vector_register_until_that_changes(tmp_path, moves, name):
    program = Program(tmp_path / "app", f"""
struct first {{ long a, b; }};
struct second {{ long c, d; }};
struct pair {{ struct first *first; struct second *second; }};
void tick(struct pair *p) {{ __asm__ volatile("{moves}; lock incq 8(%0)" : : "a"(0L), "r"(p)); }}
int main() {{}}
""")
    host = Host(program).use(0, HEAP + 8, program.at("tick", "lock")).use(1, HEAP + 8, program.at("tick", "lock"))
    (finding,) = findings(host.write(tmp_path))
    assert finding["object"] == name if name else "struct" not in finding["object"]


@pytest.mark.parametrize("gap, name", [(0, "tally[63]"), (8, "tally[]")])
def test_an_index_is_given_only_where_it_is_certain(tmp_path, gap, name):
    program = Program(tmp_path / "app", """
struct job { long limit; int tally[64]; };
void count(struct job *j, long bin) { j->tally[bin]++; }
long limit(struct job *j) { return j->limit; }
int main(void) {}
""")
    host = Host(program).use(0, HEAP + 28 - gap, program.at("count", MEMORY))
    (finding,) = findings(host.use(1, HEAP + 32, program.at("limit", MEMORY), stores=0).write(tmp_path))
    assert [field["name"] for field in finding["fields"]] == ["limit", name]
    assert gap or (28, name) in [(span["offset"], span["name"]) for span in finding["lines"][0]["layout"]]


def test_each_field_says_which_threads_use_it(conn, tmp_path):
    host = Host(conn)
    host.recording.comm(PID, "sender", tid=PID + 1)
    recording = use_conn(host, conn).write(tmp_path)
    (finding,) = findings(recording)
    names = [[thread["name"] for thread in field["thread_names"]] for field in finding["fields"]]
    assert names == [["app"], ["sender"]]
    assert re.search(r"threads +sender \(writes\)", hitmap("hunt", recording).stdout)


def test_callers_in_no_map_neither_show_nor_split_a_row(conn, tmp_path):
    host, junk = Host(conn), random.Random(1)
    for _ in range(200):
        host.use(0, HEAP, conn.at("receive", MEMORY), junk.randrange(1 << 50, 1 << 55), loads=1, stores=1)
    (finding,) = findings(host.use(1, HEAP + 8, conn.at("transmit", MEMORY)).write(tmp_path))
    assert [(code["callers"], code["contended_loads"]) for code in finding["fields"][0]["code"]] == [([], 200)]


def test_every_source_of_a_name_has_words(tmp_path):
    program = Program(tmp_path / "app", CONN + "void take(int *word) { ++*word; }")
    host = Host(program).use(0, HEAP, program.at("take", MEMORY)).use(1, HEAP + 8, program.at("transmit", MEMORY))
    (finding,) = findings(host.write(tmp_path))
    assert "neighbouring access" in finding["naming"] and finding["fields"][0]["named_by"] == "neighbour"


def test_long_names_lose_their_middle(tmp_path):
    stem = "f" * 60
    program = Program(tmp_path / "app", CONN.replace("receive", f"{stem}_east").replace("transmit", f"{stem}_west"))
    host = Host(program).use(0, HEAP, program.at("f+_east", MEMORY)).use(1, HEAP + 8, program.at("f+_west", MEMORY))
    assert re.findall(r"f+\.\.\.f+_(\w+) +reads", hitmap("hunt", host.write(tmp_path)).stdout) == ["east", "west"]


@pytest.mark.parametrize("before_recording", [False, True])
def test_code_that_was_moved_to_huge_pages_keeps_its_names(conn, tmp_path, before_recording):
    host = Host(conn)
    start = conn.at("receive", MEMORY) & -4096
    if before_recording:
        host.recording.comm(PID, "app", exec=True)
        for page in -4096, 0, 4096:
            if page:
                host.recording.mmap(PID, start + page, 4096, str(conn.binary.path), start + page - conn.binary.base,
                                    "r", build_id=conn.binary.build_id)
            else:
                host.recording.mmap(PID, start, 4096, "//anon")
    else:
        host.recording.mmap(PID, start, 4096, "//anon", prot="rw")
        host.recording.mmap(PID, start, 4096, "//anon")
    assert [(each["object"], each["dso"]) for each in findings(use_conn(host, conn).write(tmp_path))] == [
        ("struct conn", "app")]


@pytest.mark.parametrize("place, options", [
    ("recordings/renamed", []),
    ("tree/deep/renamed", ["--buildid-dir", "tree"]),
    ("tree/deep/renamed", ["--symfs", "tree", "--symfs", "recordings"]),
])
def test_a_loose_binary_is_found_by_its_build_id(conn, tmp_path, place, options):
    recording = use_conn(Host(conn, path="/elsewhere/app"), conn).write(tmp_path / "recordings")
    Program(tmp_path / "tree/app", CONN.replace("conn", "impostor"))
    options = [word if word.startswith("-") else tmp_path / word for word in options]
    assert findings(recording, *options)[0]["kind"] == "code"
    (tmp_path / "tree/deep").mkdir()
    shutil.copy(conn.binary.path, tmp_path / place)
    assert findings(recording, *options)[0]["object"] == "struct conn"


def test_a_deleted_binary_is_the_same_program(conn, tmp_path):
    use_conn(Host(conn), conn).write(tmp_path)
    deleted = use_conn(Host(conn, "web-1", f"{conn.binary.path} (deleted)"), conn).write(tmp_path)
    (finding,) = findings(tmp_path)
    (old,) = run_old("hunt", deleted)["findings"]
    assert (finding["dso"], finding["hosts"], finding["former_ids"]) == ("app", 2, [old["id"]])


@pytest.mark.parametrize("paths, names", [
    (["ring.4711", "ring.90210 (deleted)"], ["ring.*"]),
    (["ring-a8Xk2Q", "ring-ZZpqLm"], ["ring-*"]),
    (["5f1c9e2a-77b0-4c1d-9e55-0a1b2c3d4e5f", "0e8a9c51-abcd-4aaa-8bbb-ffffffffffff"], ["*"]),
    (["orders-v2", "my.Queues", "sha256sums", "orderBookCache"],
     ["my.Queues", "orderBookCache", "orders-v2", "sha256sums"]),
])
def test_a_shared_file_is_named_without_what_is_random(conn, tmp_path, paths, names):
    for number, path in enumerate(paths):
        host = Host(conn, f"web-{number}")
        host.recording.mmap(PID, 2 * HEAP, 4096, f"/dev/shm/{path}", prot="rw", shared=True)
        use_conn(host, conn, 2 * HEAP).write(tmp_path)
    assert sorted(each["object"] for each in findings(tmp_path)) == [f"/dev/shm/{name}" for name in names]


@pytest.mark.parametrize("text, expected", [
    (CONN.replace("rx", "hits").replace("tx", "misses").replace("receive", "hit").replace("transmit", "miss"),
     [("false-sharing", 2, 400, ["rx", "tx"]), ("true-sharing", 1, 200, ["hits"])]),
    (CONN.replace("rx", "hits").replace("tx", "misses"), [("mixed", 3, 600, ["hits", "rx", "tx"])]),
], ids=["another program", "another build"])
def test_programs_of_one_name_stay_apart(conn, tmp_path, text, expected):
    other = Program(tmp_path / "other/app", text)
    for name in "web-0", "web-1":
        use_conn(Host(conn, name), conn).write(tmp_path / "fleet")
    first = other.at("(?:hit|receive)", MEMORY)
    Host(other, "cache-0").use(0, HEAP, first).use(1, HEAP, first).write(tmp_path / "fleet")
    found = findings(tmp_path / "fleet")
    assert [(each["verdict"], each["hosts"], each["contended_loads"], sorted(field["name"] for field in each["fields"]))
            for each in found] == expected
    assert sum(each["share"] for each in found) == pytest.approx(1)
    (alone,) = findings(tmp_path / "fleet/web-0.data")
    assert all(alone["id"] in [each["id"], *each["former_ids"]] for each in found)
    changes = hitmap_json("diff", tmp_path / "fleet/web-0.data", tmp_path / "fleet")["changes"]
    assert not {"new", "gone"} & {change["change"] for change in changes}


def run_old(*arguments):
    return report(build_format_1(), *arguments)


def test_an_upgrade_keeps_rules_and_links_and_raises_nothing(locks, tmp_path):
    recording = use_locks(locks).write(tmp_path)
    (old,) = run_old("hunt", recording)["findings"]
    assert [each["former_ids"] for each in findings(recording)] == [[old["id"]]] * 2
    assert hitmap("hunt", recording, "--format", "html").stdout.count(f'id="{old["id"]}"') == 1
    assert "fits 2 findings" in hitmap("hunt", recording, "--explain", old["id"], status=(1, 2)).stderr

    gate = "hunt", recording, "--fail-on", "false-sharing,true-sharing"
    hitmap(*gate, status=4)
    for rule in old["id"], old["object"]:
        (tmp_path / "rules").write_text(rule)
        hitmap(*gate, "--suppressions", tmp_path / "rules")

    before = tmp_path / "before.hitmap"
    run(build_format_1(), "collect", recording, "-o", before)
    for sides, count in ((before, recording), 2), ((recording, before), 1):
        assert [change["change"] for change in hitmap_json("diff", *sides)["changes"]] == ["same"] * count


def test_a_former_id_hides_no_growth(locks, tmp_path):
    before = tmp_path / "before.hitmap"
    run(build_format_1(), "collect", use_locks(locks).write(tmp_path / "old"), "-o", before)
    host = use_locks(locks)
    host.samples *= 4
    assert {change["change"] for change in hitmap_json("diff", before, host.write(tmp_path))["changes"]} == {"worse"}
