"""Call stacks that are unwound from a copy of the stack, inlined frames, and junk in a chain of frame pointers."""
import platform
import re
import struct
import subprocess
from collections import Counter

import pytest

import perfdata
from harness import ROOT, hitmap, run
from other_builds import build_format_1

STACK_AND_INSTRUCTION_POINTERS = 1 << 7 | 1 << 8  # in perf's mask of x86-64 registers
ARM64_LAST_FOUR = 0xF << 29  # x29, x30, sp and pc


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("unwinding") / "unwinding"
    run("gcc", "-O2", "-g", "-fomit-frame-pointer", "-Wl,-z,lazy", "-o", path, ROOT / "tests/programs/unwinding.c")
    return path


def record(perf, program, style):
    path = program.with_name(f"{style.split(',')[0]}.data")
    run(perf, "record", "-N", "-e", "cpu-clock:u", "-c", 250_000, "--call-graph", style, "-o", path,
        "env", "LD_BIND_NOT=1", program)
    return path


@pytest.fixture(scope="module")
def recording(system_perf, program):
    return record(system_perf, program, "dwarf,16384")


def folded(*arguments):
    """The period of each stack, outermost frame first."""
    lines = (line.rsplit(" ", 1) for line in hitmap("report", *arguments, "--format", "folded").stdout.splitlines())
    return Counter({tuple(stack.split(";")[1:]): int(period) for stack, period in lines})


def own_frames(stacks):
    own = re.compile(r"(main|recurse|leaf|with_array|sort|compare|handle|interrupted|spin)( \(inlined\))?")
    return {" ".join(filter(own.fullmatch, stack)) for stack in stacks}


def test_every_kind_of_frame_is_unwound(recording):
    assert own_frames(folded(recording, "--no-inline")) >= {
        "main recurse recurse recurse recurse leaf", "main with_array leaf", "main sort compare",
        "main interrupted handle"}
    stacks = folded(recording)
    assert "main with_array leaf spin (inlined)" in own_frames(stacks)
    assert all("main" in stack for stack in stacks if {"leaf", "compare", "handle"} & set(stack))


def test_lazy_binding_is_unwound(recording):
    binding = [stack for stack in folded(recording) if any(frame.startswith("_dl_runtime_resolve") for frame in stack)]
    assert any("call_lazily" in stack for stack in binding)
    assert not any(stack[0].startswith("_dl_runtime_resolve") for stack in binding)


def test_every_instruction_of_a_plt_stub_is_unwound(program, tmp_path):
    """A timer seldom lands on each of them, so these samples are made up."""
    listing = run("objdump", "-d", "-j", ".plt", program).stdout.split("<strtoul@plt>:")[1]
    jump, push, second_jump = (int(address, 16) for address in re.findall(r"^ +(\w+):", listing, re.M)[:3])
    caller = int(re.search(r"(\w+) . call_lazily", run("nm", program).stdout)[1], 16)
    base = 0x5555_0000_0000
    fields = perfdata.PLAIN | perfdata.Field.CALLCHAIN | perfdata.Field.REGS_USER | perfdata.Field.STACK_USER
    recording = perfdata.Recording(perfdata.Event("cycles", fields, user_registers=STACK_AND_INSTRUCTION_POINTERS))
    recording.comm(10, "app")
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", program).stdout)[1]
    recording.mmap(10, base, 0x10000, str(program), build_id=build_id)
    for address, pushed in (jump, []), (push, []), (second_jump, [7]):
        recording.sample(10, base + address, period=1, registers=[0x7FFF_0000, base + address],
                         user_stack=[*pushed, base + caller + 1])
    assert folded(recording.write(tmp_path / "perf.data")) == {("call_lazily", "strtoul@plt"): 3}


@pytest.mark.parametrize("flags", ["-fomit-frame-pointer", "-fno-omit-frame-pointer",
                                   "-mbranch-protection=pac-ret+leaf"])
def test_arm64_stacks_are_unwound(flags, tmp_path):
    """The program, emulated if need be, dumps its own registers and stack. The sample in a stub is made up."""
    program = tmp_path / "arm64"
    emulator = [] if platform.machine() == "aarch64" else ["qemu-aarch64", "-cpu", "max,pauth-impdef=on"]
    run("aarch64-linux-gnu-gcc", "-O2", "-g", "-static", "-Wl,--build-id", flags, "-o", program,
        ROOT / "tests/programs/unwinding.c", ROOT / "tests/programs/arm64_stack_dumps.c")
    dumps = subprocess.run([*emulator, program], capture_output=True, check=True, timeout=120).stdout
    fields = perfdata.PLAIN | perfdata.Field.CALLCHAIN | perfdata.Field.REGS_USER | perfdata.Field.STACK_USER
    recording = perfdata.Recording(perfdata.Event("cycles", fields, user_registers=ARM64_LAST_FOUR), arch="aarch64")
    recording.comm(10, "app")
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", program).stdout)[1]
    recording.mmap(10, 0x400000, program.stat().st_size, str(program), build_id=build_id)
    symbol = re.search(r"(\w+) (\w+) . leaf", run("nm", "-S", program).stdout)
    address, size = (int(word, 16) for word in symbol.groups())
    leaf, start = range(address, address + size), 0
    while start < len(dumps):
        *registers, size = struct.unpack_from("<5Q", dumps, start)
        stack = struct.unpack_from(f"<{size // 8}Q", dumps, start + 40)
        recording.sample(10, registers[-1], period=1, registers=registers, user_stack=stack)
        start += 40 + size
        if registers[-1] in leaf:
            in_leaf = registers, stack
    stub = int(re.search(r"\.plt +PROGBITS +(\w+)", run("readelf", "-SW", program).stdout)[1], 16)
    recording.sample(10, stub, period=1, registers=[*in_leaf[0][:-1], stub], user_stack=in_leaf[1])
    stacks = folded(recording.write(tmp_path / "perf.data"), "--no-inline")
    assert own_frames(stacks) >= {"main recurse recurse recurse recurse leaf", "main with_array leaf",
                                  "main sort compare"}
    assert all("main" in stack for stack in stacks if {"leaf", "compare", "call_lazily"} & set(stack))
    assert any(stack[-2:-1] == ("with_array",) for stack in stacks if stack[-1].endswith("@plt"))
    outside_signals = [stack for stack in stacks.elements() if "handle" not in stack]
    assert sum(stack[0] == "_start" for stack in outside_signals) >= 0.99 * len(outside_signals)


def test_a_profile_and_any_number_of_threads_give_the_same(recording, tmp_path):
    profile = tmp_path / "stacks.hitmap"
    hitmap("collect", recording, "--keep", "stack", "-o", profile)
    assert folded(profile) == folded(recording, "-j", 1) == folded(recording, "-j", 4)
    assert folded(profile, "--no-inline") == folded(recording, "--no-inline") != folded(recording)
    assert "did not unwind" not in hitmap("report", profile).stdout
    run(build_format_1(), "collect", recording, "--keep", "stack", "-o", tmp_path / "older.hitmap")
    assert "an older hitmap did not unwind" in hitmap("report", tmp_path / "older.hitmap").stdout


def test_recorded_chains_get_inlined_frames_on_request(system_perf, program):
    chains = record(system_perf, program, "fp")
    assert not any("spin (inlined)" in stack for stack in folded(chains))
    assert any(stack[-2:] == ("leaf", "spin (inlined)") for stack in folded(chains, "--inline"))


def named_only(stacks):
    """perf shows a frame with no symbol as [unknown], and hitmap by its address."""
    merged = Counter()
    for stack, period in stacks.items():
        merged[tuple("?" if re.search(r"\[unknown\]|0x[0-9a-f]+$", frame) else frame for frame in stack)] += period
    return merged


def test_the_stacks_are_those_of_perf(reference_perf, recording):
    theirs = Counter()
    script = run(reference_perf, "script", "-i", recording, "--no-inline", "-F", "period,ip,sym").stdout
    for period, *frames in (sample.splitlines() for sample in script.split("\n\n") if sample.strip()):
        theirs[tuple(frame.split(None, 1)[1] for frame in reversed(frames))] += int(period)
    same = named_only(theirs) & named_only(folded(recording, "--no-inline"))
    assert sum(same.values()) >= 0.99 * sum(theirs.values()) > 0


def test_junk_in_a_chain_is_dropped_and_splits_no_row(tmp_path):
    recording = perfdata.Recording(perfdata.Event("cycles", perfdata.PLAIN | perfdata.Field.CALLCHAIN))
    for pid in 10, 20:
        recording.comm(pid, "app")
    recording.mmap(10, 0x400000, 0x1000, "/nowhere/app")
    recording.mmap(10, 0x600000, 0x1000, "[heap]", prot="rw")
    for junk in (), (0,), (0x600010, 0x1234), (0x7777_0000_0000,):
        recording.sample(10, 0x400010, stack=[perfdata.CONTEXT_USER, 0x400010, *junk, 0x400020], period=1)
    recording.sample(20, 0x500010, stack=[perfdata.CONTEXT_USER, 0x500010, 0x500020], period=1)  # its maps are missing
    stacks = folded(recording.write(tmp_path / "perf.data"))
    assert sorted((len(stack), period) for stack, period in stacks.items()) == [(2, 1), (2, 4)]
