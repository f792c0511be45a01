"""Constructed recordings of kernel code: two CPUs take turns at a line. No kernel runs."""
import re

from harness import hitmap_json, run
from perfdata import CONTEXT_KERNEL, CONTEXT_USER, KERNEL_START, LOCAL_HITM, MEMORY, Field, Recording, memory_events

SLIDE = 0x1AE00000
HEAP = 0xFFFF888104500000
ROUNDS = 60


def instructions(binary, function):
    """(address, text) for each instruction of a function, by objdump."""
    listing = run("objdump", "--no-show-raw-insn", f"--disassemble={function}", binary).stdout
    return [(int(address, 16), text) for address, text in re.findall(r"(?m)^ *(\w+):\t(.*)", listing)]


def address_of(binary, function, pattern):
    return next(address for address, text in instructions(binary, function) if re.search(pattern, text))


def return_address(binary, function, callee):
    code = instructions(binary, function)
    return next(after for (_, text), (after, _) in zip(code, code[1:]) if re.search(rf"call.*{callee}", text))


def kernel_recording(build_id, slide=SLIDE, release="6.12.0"):
    recording = Recording(*memory_events(MEMORY | Field.CALLCHAIN), cpu_description="simulated")
    recording.extra_features[4] = recording.counted(release)
    recording.kernel(KERNEL_START + slide, build_id=build_id)
    recording.comm(10, "app")
    recording.mmap(10, 0x400000, 0x1000, "/bin/app")
    recording.fork(10, 10, tid=11)
    return recording


def contend(recording, *accesses):
    """Each access is (code address, data address, return addresses), and gets a thread and a CPU of its own."""
    for _ in range(ROUNDS):
        for cpu, (code, data, callers) in enumerate(accesses):
            where = {"tid": 10 + cpu, "cpu": cpu, "stack": [CONTEXT_KERNEL, code, *callers, CONTEXT_USER, 0x400010]}
            recording.load(10, code, data, LOCAL_HITM, weight=200, **where)
            recording.store(10, code, data, **where)
    return recording


def only_finding(path, *options, **process_options):
    [finding] = hitmap_json("hunt", path, *options, **process_options)["findings"]
    return finding
