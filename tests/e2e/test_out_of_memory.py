"""Whichever allocation fails, hitmap gives the same answer, or exits with 1, says why and leaves nothing half done.

The recordings are simulated. For each distinct call stack one allocation, drawn with a seed, is made to fail: alone,
and with all that follow it. A stack is tried in the first case that has it. HITMAP_TEST_THOROUGH=1 tries every
allocation of every case.
"""
import os
import platform
import random
import re
import shutil
from collections import Counter, defaultdict, namedtuple

import pytest

import scenes
import test_inference
from harness import HITMAP, ROOT, run

THOROUGH = bool(os.environ.get("HITMAP_TEST_THOROUGH"))
FOR_EVER = 2**63
OLD_OUTPUT = b"what was there before"

Outcome = namedtuple("Outcome", "status stdout stderr files")

# A command, and texts that show its undisturbed answer to be as rich as the case needs.
CASES = {
    "collect": ("collect dwarf.data -o out/result", []),
    "collect a timer recording": ("collect timer.data -o out/result", []),
    "hunt as text": ("hunt dwarf.data", ["scenes.c:", "struct connection", "bytes_written"]),
    "hunt a timer recording": ("hunt timer.data --format json", ["inferred", "struct pair", "pair.c"]),
}


def scene(program, host):
    return scenes.Scene(program, host).stats(20).total(20).connection(20)


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    run("gcc", "-O1", "-shared", "-fPIC", ROOT / "tests/programs/failing_allocator.c", "-o", folder / "allocator.so")
    program = scenes.Program(folder, "-g")
    scene(program, "web-0").write(folder).rename(folder / "dwarf.data")
    timed = test_inference.Program(folder, platform.machine())
    timed.write(timed.side_by_side("bump_left", "bump_right"), "timer.data")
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
    done = run(HITMAP, *command.split(), "-j1", "-q", cwd=folder, status=None,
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
