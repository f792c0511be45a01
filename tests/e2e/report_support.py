"""Fixtures for report and mem whose every figure can be worked out by hand."""
from perfdata import (CONTEXT_KERNEL, KERNEL_START, L1_HIT, LOCAL_HITM, LOCAL_RAM, PLAIN, STORE_HIT, Event, Field,
                      Recording)

FUNCTIONS = ["main", "parse", "lex", "emit", "walk"]


def address(name, offset=4):
    return KERNEL_START + 0x100 * (1 + FUNCTIONS.index(name)) + offset


def write_symbols(folder, names=FUNCTIONS):
    """Functions are the kernel's, because a kallsyms file names them with no binary. Returns the option."""
    lines = [b"%x T _text\n" % KERNEL_START]
    lines += [b"%x T %s\n" % (KERNEL_START + 0x100 * (1 + i), name.encode("utf-8", "surrogateescape"))
              for i, name in enumerate([*names, "_etext"])]
    (folder / "kallsyms").write_bytes(b"".join(lines))
    return "--kallsyms", folder / "kallsyms"


def started(*events, **machine):
    recording = Recording(*events, **machine)
    recording.kernel()
    recording.comm(10, "app")
    recording.comm(20, "cron")
    return recording


def grouped(recorded_group=True, leader_samples=True, **machine):
    """cycles: parse 6, lex 3, main 1. dummy: none. misses: lex 3, emit 1. Only main runs in cron, on CPU 1."""
    recording = started(Event("cycles"), Event("dummy", type=1, config=9), Event("misses", config=3, period=10),
                        **machine)
    if recorded_group:
        recording.group(0, 3)
    if leader_samples:
        recording.sample(10, address("parse"), count=6)
        recording.sample(10, address("lex"), count=3)
        recording.sample(20, address("main"), cpu=1)
    recording.sample(10, address("lex"), event=2, count=3)
    recording.sample(10, address("emit"), event=2)
    return recording


STACKS = {"main parse lex": 11, "main parse": 5, "main emit walk walk walk": 3, "main emit lex": 1}


def with_stacks(fields=PLAIN):
    recording = started(Event("cycles", fields | Field.CALLCHAIN))
    for chain, count in STACKS.items():
        frames = [address(name) for name in reversed(chain.split())]
        recording.sample(10, frames[0], stack=[CONTEXT_KERNEL, *frames], count=count)
    return recording


def with_memory(**machine):
    """Loads weigh 1000 in all: parse 60 x 5 from L1 and 1 x 300 from RAM, lex 4 x 100 HITM. emit stores 8 times."""
    recording = started(**machine)
    data = KERNEL_START + 0x100000
    recording.load(10, address("parse"), data, L1_HIT, weight=5, count=60, period=1)
    recording.load(10, address("parse"), data + 64, LOCAL_RAM, weight=300, period=1)
    recording.load(10, address("lex"), data + 128, LOCAL_HITM, weight=100, count=4, period=6)
    recording.store(10, address("emit"), data + 128, STORE_HIT, count=8)
    return recording
