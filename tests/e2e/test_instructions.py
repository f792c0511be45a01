"""The decoder against objdump, on the C library: its last part, or all with HITMAP_NAMING_ALL=1."""
import os
import platform
import re

import pytest

from harness import run
from naming_programs import inspect, require_program

NONE, PLAIN, THREAD, PER_CPU, OPAQUE = range(5)
NO_REGISTER = 255

X86_WORDS = "ax dx cx bx si di bp sp".split()
X86_REGISTERS = {
    **{prefix + word: number for number, word in enumerate(X86_WORDS) for prefix in ("r", "e", "")},
    **{word.rstrip("x") + half: number for number, word in enumerate(X86_WORDS) for half in "lh"},
    **{f"r{number}{suffix}": number for number in range(8, 16) for suffix in ("", "d", "w", "b")},
}
X86_WIDTHS = dict(BYTE=1, WORD=2, DWORD=4, QWORD=8, TBYTE=10, XMMWORD=16, OWORD=16, YMMWORD=32, ZMMWORD=64)


class Decoded:
    def __init__(self, row):
        self.address = int(row[0], 16)
        self.size, self.written, self.addressing, self.width = map(int, row[2:6])
        self.direction = row[6]
        self.base, self.index, self.scale, self.displacement, self.step = map(int, row[7:])


def pairs(compiler, objdump, *options):
    """Each decoded instruction with objdump's text; objdump must have one at the same address."""
    library = run(require_program(compiler), "-print-file-name=libc.so.6").stdout.strip()
    library = run("realpath", library).stdout.strip()
    rows = inspect("instructions", library)
    decoded = [Decoded(row) for row in (rows if os.environ.get("HITMAP_NAMING_ALL") else rows[-40000:])]
    start = f"--start-address={min(one.address for one in decoded)}"
    listing = run(objdump, "-d", "-z", "--no-show-raw-insn", start, *options, library).stdout
    texts = {int(address, 16): text for address, text in re.findall(r"^ +(\w+):\t(.*)$", listing, re.M)}
    assert len(decoded) >= 40000
    assert [hex(one.address) for one in decoded if one.address not in texts] == []
    return [(one, texts[one.address]) for one in decoded]


def x86_address(text):
    base, index, scale, displacement = NO_REGISTER, NO_REGISTER, 0, 0
    for sign, term in re.findall(r"([+-]?)([\w*]+)", text):
        if term.startswith("0x"):
            displacement = int(sign + term, 16)
        elif "*" in term:
            index, scale = X86_REGISTERS[term[:-2]], int(term[-1])
        else:
            base = X86_REGISTERS[term]
    return base, index, scale, displacement


def x86_agrees(one, text):
    name, _, operands = re.sub(r"^(lock|rep\w*|notrack|bnd) ", "", text.split("#")[0]).strip().partition(" ")
    operands = operands.strip().split(",")
    only_reads_first = re.fullmatch(r"cmp|test|bt|push|pop|call|jmp|i?div|i?mul|xchg|scas", name)
    if operands[0] in X86_REGISTERS and not only_reads_first and not one.written >> X86_REGISTERS[operands[0]] & 1:
        return False
    memory = re.search(r"(?:(\w+) PTR )?(?:\w\w:)?\[(.*?)\]", text)
    if not memory or "nop" in text or name.startswith(("lea", "prefetch")):
        return one.addressing == NONE or name in ("push", "pop") or "s:0x" in text or one.addressing == OPAQUE
    if one.addressing == OPAQUE:
        return True
    expected = (NO_REGISTER, NO_REGISTER, 0, int(text.split("#")[1].split()[0], 16)) if "rip" in memory[2] \
        else x86_address(memory[2])
    if "mov" in name and one.direction != ("w" if "[" in operands[0] else "r"):
        return False
    return (one.base, one.index, one.scale, one.displacement) == expected and \
        one.width == X86_WIDTHS.get(memory[1], one.width)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs the x86-64 C library")
def test_x86_64():
    compared = pairs("gcc", "objdump", "-Mintel")
    assert [(text, vars(one)) for one, text in compared if not x86_agrees(one, text)][:10] == []
    # Only vector instructions, those with two operands in memory, and 32-bit addresses may be given up.
    excused = re.compile(r"^(v|k|push|pop|(rep\w* )?(movs|cmps) )|\[(e|r\d+d)")
    assert [text for one, text in compared if one.addressing == OPAQUE and not excused.search(text)][:10] == []


def arm64_register(name):
    return 31 if name in ("sp", "wsp") else NO_REGISTER if name.endswith("zr") else int(name[1:])


def arm64_agrees(one, text):
    name, _, operands = text.split("//")[0].strip().partition("\t")
    first = re.match(r"[wx]\d+\b", operands)
    only_reads_first = re.match(r"st|cmp|cmn|tst|ccm|cbn?z|tbn?z|bl?r|ret|swp|ld(add|set|clr|eor)|cas", name)
    if first and not only_reads_first and not one.written >> arm64_register(first[0]) & 1:
        return False
    memory = re.search(r"\[(x\d+|sp)(?:, #(-?\d+))?(?:, ([wx]\w+)(?:, \w+(?: #(\d))?)?)?\](!)?(?:, #(-?\d+))?", operands)
    if not memory or name.startswith("prf") or one.addressing == OPAQUE:
        return one.addressing in (NONE, OPAQUE) or name.startswith("ldr")
    base, displacement, index, shift, write_back, post_step = memory.groups()
    expected = (
        arm64_register(base),
        arm64_register(index) if index else NO_REGISTER,
        1 << int(shift or 0) if index else 0,
        int(displacement or 0),
        int(displacement if write_back else post_step or 0),
    )
    if transfer := re.fullmatch(r"(ld|st)(?:u?r|(p))(?:s?([bhw]))?", name):
        width = dict(b=1, h=2, w=4, s=4, x=8, d=8, q=16)[transfer[3] or operands[0]] * (2 if transfer[2] else 1)
        if (one.width, one.direction) != (width, "r" if transfer[1] == "ld" else "w"):
            return False
    return (one.base, one.index, one.scale, one.displacement, one.step) == expected


def test_arm64():
    compared = pairs("aarch64-linux-gnu-gcc", "aarch64-linux-gnu-objdump")
    assert [(text, vars(one)) for one, text in compared if not arm64_agrees(one, text)][:10] == []
    operands = [one.addressing for one, _ in compared if one.addressing]
    assert operands.count(OPAQUE) < len(operands) / 10
