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


def compare(binary, rows, objdump, *options):
    """Each decoded instruction with objdump's text; objdump must have one at the same address."""
    decoded = [Decoded(row) for row in rows]
    start = f"--start-address={min(one.address for one in decoded)}"
    listing = run(objdump, "-d", "-z", "--no-show-raw-insn", start, *options, binary).stdout
    texts = {int(address, 16): text for address, text in re.findall(r"^ +(\w+):\t(.*)$", listing, re.M)}
    assert [hex(one.address) for one in decoded if one.address not in texts] == []
    return [(one, texts[one.address]) for one in decoded]


def assembled(folder, lines, prefix, *flags):
    """What the decoder makes of each line, in a function that it must follow to its end."""
    (folder / "f.s").write_text("\n".join([".globl f", ".type f, %function", "f:", *lines, "ret", ".size f, .-f\n"]))
    run(require_program(prefix + "gcc"), *flags, "-shared", "-nostdlib", "-o", folder / "f.so", folder / "f.s")
    compared = compare(folder / "f.so", inspect("instructions", folder / "f.so"), prefix + "objdump")
    assert len(compared) == len(lines) + 1
    return {line: one for line, (one, _) in zip(lines, compared)}


def pairs(compiler, objdump, *options):
    library = run(require_program(compiler), "-print-file-name=libc.so.6").stdout.strip()
    library = run("realpath", library).stdout.strip()
    rows = inspect("instructions", library)
    assert len(rows) >= 40000
    return compare(library, rows if os.environ.get("HITMAP_NAMING_ALL") else rows[-40000:], objdump, *options)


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


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 assembler")
def test_a_new_x86_instruction_does_not_end_its_function(tmp_path):
    newer = ["tpause %ecx", "umwait %r9d", "umonitor %rax", "serialize", "movdiri %rax, 8(%rdi,%rcx,4)", "rdpid %rax",
             "movdir64b 300(%rsi), %rdi", "enqcmd (%rsi), %rdi", "cldemote 64(%rip)", "xsusldtrk", "senduipi %rax",
             "ptwrite %rax", "wrssq %rax, (%rdi)", "aadd %rax, (%rdi)", "gf2p8affineqb $1, (%rdi), %xmm0", "rdpru",
             "hreset $1", "mcommit", "clzero", "prefetchit0 8(%rip)", "encodekey128 %eax, %ebx", "uiret", "wbnoinvd"]
    assembled(tmp_path, newer, "")


def test_arm64_extensions(tmp_path):
    # Each with its direction, width, base, index, scale, displacement and step.
    known = {
        "ldapur x1, [x2, #-8]": ("r", 8, 2, NO_REGISTER, 0, -8, 0),
        "ldapursh w1, [sp, #255]": ("r", 2, 31, NO_REGISTER, 0, 255, 0),
        "stlur w1, [x3, #-256]": ("w", 4, 3, NO_REGISTER, 0, -256, 0),
        "ld1d {z0.d}, p0/z, [x4, x5, lsl #3]": ("r", 0, 4, 5, 8, 0, 0),
        "ld1sh {z0.s}, p0/z, [x4, x5, lsl #1]": ("r", 0, 4, 5, 2, 0, 0),
        "st1b {z0.b}, p1, [x6]": ("w", 0, 6, NO_REGISTER, 0, 0, 0),
        "st1w {z0.d}, p1, [x6, x7, lsl #2]": ("w", 0, 6, 7, 4, 0, 0),
        "ld2 {v0.s, v1.s}[0], [x7], #8": ("r", 8, 7, NO_REGISTER, 0, 0, 8),
        "st1 {v0.b}[4], [x8], #1": ("w", 1, 8, NO_REGISTER, 0, 0, 1),
        "ld1r {v0.4h}, [x9]": ("r", 2, 9, NO_REGISTER, 0, 0, 0),
        "st1 {v0.16b, v1.16b}, [x9], #32": ("w", 32, 9, NO_REGISTER, 0, 0, 32),
    }
    opaque = ["ld1b {z1.b}, p0/z, [x1, #1, mul vl]", "str z1, [x0, #2, mul vl]", "ld1d {z0.d}, p0/z, [x0, z1.d]",
              "stg x0, [x1, #16]", "stgp x0, x1, [x2]", "ldrab x0, [x1]", "cpyfp [x0]!, [x1]!, x2!"]
    writes = {"cntb x3": 3, "addvl sp, sp, #-2": 31, "ldapur x1, [x2, #-8]": 1}
    decoded = assembled(tmp_path, [*{**known, **writes}, *opaque], "aarch64-linux-gnu-", "-march=armv8.8-a+sve+memtag")
    for line, expected in known.items():
        one = decoded[line]
        assert (one.direction, one.width, one.base, one.index, one.scale, one.displacement, one.step) == expected, line
    assert [line for line, one in decoded.items() if one.addressing == OPAQUE] == opaque
    assert {line: decoded[line].written for line in writes} == {line: 1 << number for line, number in writes.items()}
