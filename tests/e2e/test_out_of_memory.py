"""Whichever allocation fails, hitmap gives the same answer, or exits with 1, says why and leaves nothing half done.

The recordings are simulated. For each distinct call stack one allocation, drawn with a seed, is made to fail: alone,
and with all that follow it. A stack is tried in the first case that has it. HITMAP_TEST_THOROUGH=1 tries every
allocation of every case.
"""
import gzip
import lzma
import os
import platform
import random
import re
import shutil
from collections import Counter, defaultdict, namedtuple

import pytest

import perfdata
import scenes
import test_inference
from binaries import PID, compile_to, place
from harness import HITMAP, ROOT, hitmap, run

THOROUGH = bool(os.environ.get("HITMAP_TEST_THOROUGH"))
FOR_EVER = 2**63
OLD_OUTPUT = b"what was there before"

Outcome = namedtuple("Outcome", "status stdout stderr files")

# A command, and texts that show its undisturbed answer to be as rich as the case needs.
CASES = {
    "collect": ("collect dwarf.data -o out/result", []),
    "collect a timer recording": ("collect timer.data -o out/result", []),
    "merge": ("merge profiles -o out/result", []),
    "hunt as text": ("hunt dwarf.data", ["scenes.c:", "struct connection", "bytes_written"]),
    "hunt profiles as JSON": ("hunt profiles --format json", ["scenes.c", "web-2"]),
    "hunt profiles as HTML": ("hunt profiles --format html -o out/result", ["scenes.c", "</html>"]),
    "hunt a timer recording": ("hunt timer.data --format json", ["inferred", "struct pair", "pair.c"]),
    "hunt compressed recordings": ("hunt compressed --format json", ["by-gzip", "by-zstd", "by-perf"]),
    "hunt C++ with split DWARF": ("hunt split.data --format json", ["shop::Counter::miss()", "misses", "counter.cc"]),
    "hunt with symbols in xz": ("hunt mini.data --format json", ["shop::Counter::miss()"]),
}
if THOROUGH:  # it reads DWARF by way of new call stacks, and so is slow
    CASES["name later"] = ("hunt stripped.hitmap --symfs debug --format json", ["scenes.c", "struct connection"])

COUNTER = """
namespace shop {
struct Counter { long hits, misses; void hit(); void miss(); };
void Counter::hit() { hits++; }
void Counter::miss() { misses++; }
void __attribute__((alias("_ZN4shop7Counter3hitEv"))) __other_name_of_hit(Counter *);
Counter counter;
}
int main() {}
"""


def scene(program, host):
    return scenes.Scene(program, host).stats(20).total(20).connection(20)


def write_compressed(folder, program):
    """The binary is absent, which brings a warning."""
    def recording(host):
        made = scenes.Scene(program, host, path="/absent").stats(20)
        made.write(folder.parent / "plain")
        return made.recording

    folder.mkdir()
    (folder / "gzip").write_bytes(gzip.compress(recording("by-gzip").file_bytes()))
    run("zstd", recording("by-zstd").write(folder.parent / "plain/zstd"), "-o", folder / "zstd")
    by_perf = recording("by-perf")
    (folder / "perf").write_bytes(by_perf.file_bytes(by_perf.compressed()))


def write_counter_recording(path, binary, mapped_path):
    recording = perfdata.Recording(cpu_description="simulated")
    binary.map_into(recording, mapped_path)
    for _ in range(20):
        for thread, function in enumerate(["_ZN4shop7Counter3hitEv", "_ZN4shop7Counter4missEv"]):
            access = (PID, binary.at(function), binary.at("_ZN4shop7counterE") + 8 * thread)
            recording.load(*access, perfdata.LOCAL_HITM, tid=PID + thread, cpu=thread)
            recording.store(*access, tid=PID + thread, cpu=thread)
    recording.write(path)


def write_cpp_recordings(folder):
    (folder / "counter.cc").write_text(COUNTER)
    binary = compile_to(folder / "counter", folder / "counter.cc", "-O2", "-g", "-gsplit-dwarf", "-gz", "-w",
                        compiler="g++")
    write_counter_recording(folder / "split.data", binary, binary.path)
    run("objcopy", "--only-keep-debug", "--strip-debug", "counter", "symbols", cwd=folder)
    (folder / "symbols.xz").write_bytes(lzma.compress((folder / "symbols").read_bytes(), preset=0))
    run("objcopy", "--strip-all", "--add-section", ".gnu_debugdata=symbols.xz", "counter", "mini", cwd=folder)
    write_counter_recording(folder / "mini.data", binary, folder / "mini")


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    run("gcc", "-O1", "-shared", "-fPIC", ROOT / "tests/programs/failing_allocator.c", "-o", folder / "allocator.so")
    program = scenes.Program(folder, "-g")
    scene(program, "web-0").write(folder).rename(folder / "dwarf.data")
    (folder / "profiles").mkdir()
    for host in ("web-1", "web-2"):
        hitmap("collect", scene(program, host).write(folder / "plain"), "-o", folder / f"profiles/{host}.hitmap")
    place(program.path, folder / "debug/shop")
    run("strip", program.path, "-o", folder / "stripped")
    stripped = scenes.Scene(program, "web-3", path=folder / "stripped").stats(20).connection(20).write(folder / "plain")
    hitmap("collect", stripped, "-o", folder / "stripped.hitmap")
    timed = test_inference.Program(folder, platform.machine())
    timed.write(timed.side_by_side("bump_left", "bump_right"), "timer.data")
    write_compressed(folder / "compressed", program)
    write_cpp_recordings(folder)
    return folder


@pytest.fixture(scope="module")
def tried_stacks():
    return set()


def attempt(folder, command, **failing):
    """With one thread, so that allocations have the same numbers in each run."""
    shutil.rmtree(folder / "out", ignore_errors=True)
    (folder / "out").mkdir()
    (folder / "out/result").write_bytes(OLD_OUTPUT)
    environment = {"HOME": folder, "LD_PRELOAD": folder / "allocator.so", "LANG": "C.UTF-8", **failing}
    done = run(HITMAP, *command.split(), "-j1", cwd=folder, status=None,
               env={name: str(value) for name, value in environment.items()})
    files = {path.name: path.read_bytes() for path in (folder / "out").iterdir()}
    return Outcome(done.returncode, done.stdout, done.stderr, files)


def fault_of(found, wanted):
    if found == wanted:
        return None
    if found.status != 1:
        return f"status {found.status}" if found.status else "another answer, with status 0"
    if not re.search(r"^hitmap: .*(out of|allocate) memory", found.stderr, re.M):
        return "the message does not name the cause"
    if found.stdout not in ("", wanted.stdout) or found.files not in ({"result": OLD_OUTPUT}, wanted.files):
        return "half-written output"
    return None


def describe(stack):
    """hitmap's own frames by function and line, and those of libraries by file."""
    frames = re.findall(r"^(.*?)\((.*?)\)", stack, re.M)
    ours = [hex(int(place, 16) - 1) for path, place in frames if path == str(HITMAP) and place.startswith("+")]
    libraries = {os.path.basename(path) for path, _ in frames} - {HITMAP.name, "allocator.so", "libc.so.6"}
    return " ".join(libraries) + "\n" + run("addr2line", "-fpsi", "-e", HITMAP, *ours[:6]).stdout


@pytest.mark.parametrize("case", CASES)
def test_each_failure_gives_the_same_answer_or_a_clean_error(inputs, tried_stacks, case):
    command, texts = CASES[case]
    wanted = attempt(inputs, command, FAIL_LOG=inputs / "stacks")
    answer = wanted.stdout + wanted.files["result"].decode(errors="replace")
    assert wanted.status == 0, wanted.stderr
    assert [text for text in texts if text not in answer] == []
    assert wanted == attempt(inputs, command)

    stacks = re.sub(r"\[0x\w+\]", "", (inputs / "stacks").read_text()).split("\n\n")[:-1]
    new_stacks = defaultdict(list)
    for number, stack in enumerate(stacks, 1):
        if stack not in tried_stacks:
            new_stacks[stack].append(number)
    tried_stacks.update(new_stacks)
    draw = random.Random(case).choice
    chosen = range(1, len(stacks) + 1) if THOROUGH else [draw(numbers) for numbers in new_stacks.values()]

    statuses, faults = Counter(), {}
    for first in chosen:
        for last in (first, FOR_EVER):
            found = attempt(inputs, command, FAIL_FIRST=first, FAIL_LAST=last)
            statuses[found.status] += 1
            if fault := fault_of(found, wanted):
                faults.setdefault(stacks[first - 1], f"FAIL_FIRST={first} FAIL_LAST={last}: {fault}: {found.stderr}")
    print(f"{case}: {len(stacks)} allocations, {len(new_stacks)} new call stacks, runs by status {dict(statuses)}")
    if faults:
        pytest.fail("\n".join(f"{fault} {describe(stack)}" for stack, fault in faults.items()), pytrace=False)
    assert statuses[1] >= len(chosen) > 0, "too few runs failed for the allocator to have been at work"
