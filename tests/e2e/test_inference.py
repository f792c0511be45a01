"""Findings from simulated timer recordings, in which every sample's time, CPU and registers are set."""
import platform
import random
import re

import pytest

from harness import hitmap, hitmap_json, run
from naming_programs import inspect, require_program
from perfdata import KERNEL, PLAIN, Event, Field, Recording

PERIOD = 250_000
CODE, HEAP, STACK = 0x550000000000, 0x560000000000, 0x7F0000000000
PID = 10

SOURCE = """
struct pair { long left; long right; };
void bump_left(struct pair *p) { __atomic_fetch_add(&p->left, 1, __ATOMIC_RELAXED); }
void bump_right(struct pair *p) { __atomic_fetch_add(&p->right, 1, __ATOMIC_RELAXED); }
int read_left(volatile struct pair *p, long *out) { return (*out = p->left) > 5; }
int read_right(volatile struct pair *p, long *out) { return (*out = p->right) > 5; }
long set_right(struct pair *p, long *in) { return p->right = *in; }
long follow(struct pair **p) { return (*p)->left; }
__attribute__((noipa)) static long square(long x) { return x * x; }
void square_into_right(struct pair *p) { p->right = square(3); }
__attribute__((optimize("O0", "no-omit-frame-pointer"))) long unoptimized(struct pair *p) { square(3); return p->left; }
long left_then_right(volatile struct pair *p) { long left = p->left; return left + p->right; }
long left_then_maybe_bump(volatile struct pair *p, long often) {
    long left = p->left;
    if (often) __atomic_fetch_add(&p->right, 1, __ATOMIC_RELAXED);
    return left;
}
"""
# The compiler, and the number that perf gives the register of the first argument.
MACHINES = {"x86_64": (["gcc"], 5), "aarch64": (["aarch64-linux-gnu-gcc", "-march=armv8.1-a"], 0)}


class Program:
    def __init__(self, folder, arch):
        compiler, self.argument_register = MACHINES[arch]
        self.folder, self.arch, self.path = folder, arch, folder / "libpair.so"
        (folder / "pair.c").write_text(SOURCE)
        run(require_program(compiler[0]), *compiler[1:], "-g", "-O2", "-shared", "-nostdlib", "-Wl,--build-id",
            folder / "pair.c", "-o", self.path)
        self.build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", self.path).stdout)[1]
        self.stalled, self.instructions = {}, {}
        for address, function, obstacle, *_ in inspect("stalls", self.path):
            self.instructions.setdefault(function, []).append((CODE + int(address, 16), obstacle))
            if obstacle == "timer: usable":
                self.stalled.setdefault(function, CODE + int(address, 16))

    def recording(self, with_cpu=True, with_registers=True, host="one", with_stack=False):
        fields = (PLAIN if with_cpu else PLAIN & ~Field.CPU) | (Field.REGS_USER if with_registers else 0)
        fields |= Field.STACK_USER if with_stack else 0
        timer = Event("cpu-clock:u", fields, type=1, period=PERIOD, user_registers=0xFF if with_registers else 0)
        recording = Recording(timer, arch=self.arch, host=host, cpu_description="simulated")
        recording.comm(PID, "app")
        recording.mmap(PID, CODE, 0x20000, str(self.path), build_id=self.build_id)
        recording.mmap(PID, HEAP, 1 << 30, "[heap]", prot="rw")
        return recording

    def stall(self, recording, function, thread, tick, pointer=HEAP, cpu=None, ip=None, others=0, **more):
        """Each thread's timer has a phase of its own."""
        if self.arch == "aarch64" and function == "bump_right":
            pointer += 8  # ldadd takes no offset, so it was added to the register before
        registers = [pointer if number == self.argument_register else others for number in range(8)]
        recording.sample(PID, ip or self.stalled[function], tid=PID + thread, cpu=thread if cpu is None else cpu,
                         time=2 * 10**9 + tick * PERIOD + thread * 1000, registers=registers, **more)

    def side_by_side(self, *functions, ticks=100, **options):
        recording = self.recording(**options)
        for tick in range(ticks):
            for thread, function in enumerate(functions):
                self.stall(recording, function, thread, tick)
        return recording

    def write(self, recording, name="perf.data"):
        return recording.write(self.folder / name)

    def verdicts(self, recording):
        return [found["verdict"] for found in hitmap_json("hunt", self.write(recording))["findings"]]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    if platform.machine() != "x86_64":
        pytest.skip("needs the x86-64 compiler")
    return Program(tmp_path_factory.mktemp("x86"), "x86_64")


@pytest.mark.parametrize("arch", MACHINES)
@pytest.mark.parametrize("with_cpu", [True, False])
def test_false_sharing_is_named_and_costed(tmp_path, arch, with_cpu):
    program = Program(tmp_path, arch)
    recording = program.side_by_side("bump_left", "bump_right", with_cpu=with_cpu)
    for tick in range(200):
        program.stall(recording, "bump_left", 2, tick, pointer=HEAP + 4096)
    (found,) = hitmap_json("hunt", program.write(recording))["findings"]
    assert (found["object"], found["verdict"], found["evidence"]) == ("struct pair", "false-sharing", "inferred")
    assert [(field["name"], field["writers"]) for field in found["fields"]] == \
        [("left", ["bump_left"]), ("right", ["bump_right"])]
    assert (found["share"], found["contended_loads"]) == (0.5, 0)


@pytest.mark.parametrize("functions, verdicts", [
    (("bump_left", "read_right"), ["false-sharing"]),
    (("bump_left", "bump_left"), ["true-sharing"]),
    (("bump_left", "read_left"), ["true-sharing"]),
    (("bump_left", "bump_left", "bump_right"), ["mixed"]),
    (("read_left", "set_right"), ["false-sharing"]),
    (("read_right", "set_right"), ["true-sharing"]),
    (("left_then_right", "bump_right"), ["true-sharing"]),
    (("read_left", "read_right"), []),
    (("bump_left",), []),
])
def test_verdicts(program, functions, verdicts):
    assert program.verdicts(program.side_by_side(*functions)) == verdicts


def test_an_implied_store_is_named_and_costs_nothing(program):
    (found,) = hitmap_json("hunt", program.write(program.side_by_side("read_left", "set_right")))["findings"]
    assert [(field["name"], field["writers"]) for field in found["fields"]] == [("left", []), ("right", ["set_right"])]
    assert found["share"] == 0.5


@pytest.mark.parametrize("moves, verdicts", [(False, ["false-sharing"]), (True, [])])
def test_an_overwritten_pointer_is_known_from_other_samples(program, moves, verdicts):
    overwritten, _ = program.instructions["follow"][-1]
    recording = program.recording()
    for tick in range(100):
        program.stall(recording, "bump_right", 1, tick)
        if tick < 3:  # between the two loads, the pointer is in a register
            program.stall(recording, "follow", 0, tick, pointer=HEAP + 4096, others=HEAP + 64 * (moves and tick == 1))
        else:
            program.stall(recording, "follow", 0, tick, pointer=HEAP + 4096, ip=overwritten)
    assert program.verdicts(recording) == verdicts


def sample_with_stack(recording, ip, tick, stack, rbx=0):
    """Of thread 0, whose frame pointer is two words above its stack pointer."""
    registers = [0, rbx, 0, 0, 0, 0, STACK + 16, STACK]
    recording.sample(PID, ip, tid=PID, cpu=0, time=2 * 10**9 + tick * PERIOD, registers=registers, user_stack=stack)


@pytest.mark.parametrize("after_call", [True, False])
def test_a_store_in_the_caller_is_implied_through_the_return_address(program, after_call):
    listing = run("objdump", "--disassemble=square_into_right", program.path).stdout
    call, store = re.search(r"(\w+):.*call.*\n +(\w+):.*0x8\(%rbx\)", listing).groups()
    recording = program.recording(with_stack=True)
    for tick in range(100):
        program.stall(recording, "read_left", 1, tick)
        returns_to = CODE + int(store if after_call else call, 16)
        sample_with_stack(recording, program.instructions["square"][0][0], tick, [returns_to, 0], rbx=HEAP)
    assert program.verdicts(recording) == ["false-sharing"] * after_call


@pytest.mark.parametrize("copied_words", [1, 2])
def test_an_overwritten_pointer_is_known_from_the_stack(program, copied_words):
    listing = run("objdump", "--disassemble=unoptimized", program.path).stdout
    after_load = re.search(r"-0x8\(%rbp\),%rax\n.*\(%rax\),%rax\n +(\w+):", listing)[1]
    recording = program.recording(with_stack=True)
    for tick in range(100):
        program.stall(recording, "bump_right", 1, tick)
        sample_with_stack(recording, CODE + int(after_load, 16), tick, [0, HEAP][:copied_words])
    assert program.verdicts(recording) == ["false-sharing"] * (copied_words - 1)


def test_a_busy_setting_beside_a_shared_counter_is_mixed(program):
    *_, bump = [ip for ip, obstacle in program.instructions["left_then_maybe_bump"] if obstacle == "timer: usable"]
    recording = program.recording()
    for tick in range(200):
        for thread in range(2):
            program.stall(recording, "left_then_maybe_bump", thread, tick, ip=bump if tick % 2 else None)
    assert program.verdicts(recording) == ["mixed"]


@pytest.mark.parametrize("functions, apart, verdicts", [
    (("bump_left", "bump_right"), 0, ["false-sharing"]),
    (("read_left", "set_right"), 0, ["false-sharing"]),
    (("bump_left", "bump_left"), 0, ["true-sharing"]),
    (("read_left", "read_right"), 0, []),
    (("bump_left", "bump_right"), 1 << 20, []),
])
def test_thin_contention_is_pooled_and_costed_in_full(program, functions, apart, verdicts):
    numbers = random.Random(1)
    recording = program.recording()
    for tick in range(1500):
        for thread, function in enumerate(functions):
            program.stall(recording, function, thread, tick, pointer=HEAP + thread * apart + 64 * numbers.randrange(500))
    findings = hitmap_json("hunt", program.write(recording))["findings"]
    assert [found["verdict"] for found in findings] == verdicts
    assert all(found["share"] > (0.45 if "set_right" in functions else 0.9) for found in findings)


@pytest.mark.parametrize("lag, stay", [(20, 1), (100, 1), (8, 8)])
def test_objects_that_are_handed_on_are_not_pooled(program, lag, stay):
    recording = program.recording()
    for tick in range(lag, 3000):
        program.stall(recording, "bump_left", 0, tick, pointer=HEAP + 64 * (tick // stay % 300))
        program.stall(recording, "bump_right", 1, tick, pointer=HEAP + 64 * ((tick - lag) // stay % 300))
    assert program.verdicts(recording) == []


def test_a_reader_of_the_other_threads_entries_is_judged_apart_from_their_owner(program):
    """As in a hash chain: one instruction reads every key, and each thread counts in its own entries."""
    numbers = random.Random(1)
    recording = program.recording()
    for tick in range(4000):
        program.stall(recording, "read_left", 0, tick, pointer=HEAP + 64 * numbers.randrange(200))
        function = numbers.choice(["read_left", "bump_right", "bump_right"])
        program.stall(recording, function, 1, tick, pointer=HEAP + 64 * numbers.randrange(200))
    assert program.verdicts(recording) in (["false-sharing"], ["mixed"])


@pytest.mark.parametrize("stride, turn, verdicts", [(8, 10, ["false-sharing"]), (64, 1, []), (64, 4, [])])
def test_tasks_that_move_among_threads_do_not_share_their_own_slots(program, stride, turn, verdicts):
    recording = program.recording()
    for tick in range(4000):
        for thread in range(2):
            task = (tick // turn + 4 * thread) % 8
            program.stall(recording, "bump_left", thread, tick, pointer=HEAP + stride * task)
    assert program.verdicts(recording) == verdicts


def test_a_few_meetings_are_no_finding(program):
    assert program.verdicts(program.side_by_side("bump_left", "bump_right", ticks=5)) == []


def test_a_glance_at_the_other_counter_is_still_false_sharing(program):
    recording = program.side_by_side("bump_left", "bump_right", ticks=200)
    program.stall(recording, "read_left", 1, 50)
    assert program.verdicts(recording) == ["false-sharing"]


@pytest.mark.parametrize("with_cpu", [True, False])
def test_time_slices_of_one_cpu_are_no_contention(program, with_cpu):
    recording = program.recording(with_cpu=with_cpu)
    for tick in range(600):
        thread = tick // 2 % 2
        program.stall(recording, ("bump_left", "bump_right")[thread], thread, tick, cpu=0)
    assert program.verdicts(recording) == []


def test_only_the_episode_of_contention_is_costed(program):
    recording = program.side_by_side("bump_left", "bump_right")
    for tick in range(1000, 1600):
        program.stall(recording, "bump_left", 0, tick)
    assert hitmap_json("hunt", program.write(recording))["findings"][0]["share"] == 0.25


@pytest.mark.parametrize("option", [[], ["--double-cl"]])
def test_neighbouring_lines_are_no_contention(program, option):
    recording = program.recording()
    for tick in range(100):
        program.stall(recording, "bump_left", 0, tick)
        program.stall(recording, "bump_left", 1, tick, pointer=HEAP + 64)
    assert hitmap_json("hunt", program.write(recording), *option)["findings"] == []


@pytest.mark.parametrize("seed", range(3))
def test_a_table_that_all_threads_use_is_never_false_sharing(program, seed):
    numbers = random.Random(seed)
    recording = program.recording()
    for tick in range(600):
        for thread in range(2):
            program.stall(recording, "bump_left", thread, tick, pointer=HEAP + 8 * numbers.randrange(32 << seed))
    assert program.verdicts(recording) in ([], ["true-sharing"], ["unclear"])


def test_unusable_samples_are_counted_by_reason(program):
    recording = program.side_by_side("bump_left", "bump_right")
    program.stall(recording, "bump_left", 0, 200, pointer=8, count=2)
    program.stall(recording, "bump_left", 0, 201, mode=KERNEL, count=3)
    recording.sample(PID, program.stalled["bump_left"], count=4)
    recording.sample(PID, program.stalled["bump_left"] - 1, registers=[HEAP] * 8, count=5)
    recording.sample(PID, 0x1000, registers=[HEAP] * 8, count=6)
    coverage = hitmap_json("hunt", program.write(recording))["coverage"]
    assert coverage["usable_samples"] == 200
    assert coverage["kernel_cpu_seconds"] == pytest.approx(3 * PERIOD / 1e9)
    assert {row["reason"]: row["samples"] for row in coverage["unusable_samples"]} == {
        "timer: the address is not in the process": 2,
        "timer: in the kernel": 3,
        "timer: no user registers": 4,
        "timer: not at a known instruction": 5,
        "timer: the code is missing or cannot be decoded": 6,
    }


def test_without_registers_the_host_is_blind_not_clean(program):
    path = program.write(program.side_by_side("bump_left", "bump_right", with_registers=False))
    coverage = hitmap_json("hunt", path)["coverage"]
    assert (coverage["inferred_hosts"], len(coverage["blind_hosts"])) == (0, 1)


def test_stalls_are_never_counted_as_hitm(program):
    path = program.write(program.side_by_side("bump_left", "bump_right"))
    assert hitmap_json("c2c", path)["lines"] == []
    for command in ("c2c", "mem"):
        done = hitmap(command, path, status=None)
        assert "timer" in (done.stdout + done.stderr).lower()


def test_hosts_merge_and_threads_do_not_matter(program):
    numbers = random.Random(1)
    large = program.side_by_side("bump_left", "bump_right", ticks=200)
    for tick in range(300):
        program.stall(large, "bump_left", tick % 2, tick, pointer=HEAP + 64 * numbers.randrange(1 << 12), count=2)
    large.records += large.records[-1000:] * 25  # several chunks
    paths = [program.write(large), program.write(program.side_by_side("bump_left", "bump_right", host="two"), "two")]
    reports = [hitmap_json("hunt", paths[0], "-j", threads) for threads in (1, 3)]
    assert reports[0] == reports[1]
    hitmap("merge", *paths, "-o", program.folder / "fleet.hitmap")
    (found,) = hitmap_json("hunt", program.folder / "fleet.hitmap")["findings"]
    assert (found["verdict"], found["hosts"]) == ("false-sharing", 2)
