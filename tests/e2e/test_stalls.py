"""From a timer sample to an address, on constructed code. `@` marks the sampled instruction."""
import platform

import pytest

from harness import run
from naming_programs import inspect, require_program

BIAS = 1 << 48


def register(perf_number):
    """What inspect_binary puts in it."""
    return 1 << 32 | perf_number << 12


AX, BX, CX, DX, SI, DI, BP, SP = map(register, range(8))
R12 = register(20)
X0, X1, X2, X3 = map(register, range(4))

# The address (or a symbol), the width and the direction; or a part of the obstacle's text.
X86 = {
    "lock addq $1, 8(%rdi); @": (DI + 8, 8, "rw"),
    "mov -4(%r12,%rbx,4), %eax; @": (R12 + 4 * BX - 4, 4, "r"),
    "movups %xmm0, (%rcx); @": (CX, 16, "w"),
    "testb $1, 3(%rdx); @": (DX + 3, 1, "r"),
    "xchg %eax, (%rsi); @": (SI, 4, "rw"),
    "lock cmpxchg %ecx, (%rdi); @": (DI, 4, "rw"),
    "lock cmpxchg16b (%rdi); @": (DI, 16, "rw"),
    "sete (%rdi); @": (DI, 1, "w"),
    "push %rax; @": (SP, 8, "w"),
    "mov word(%rip), %rax; @": ("word", 8, "r"),
    "mov (%rdi), %rax; @ inc %rax; mov %rax, (%rdi)": (DI, 8, "rw"),
    "mov (%rdi), %rax; @ add $8, %rdi; mov %rax, (%rdi)": (DI, 8, "r"),
    # An overwritten register
    "mov 8(%rax), %rax; @": "overwrote",
    "mov (%rdi,%rax,8), %eax; @": "overwrote",
    "lock xadd %rdi, (%rdi); @": "overwrote",
    "lock cmpxchg %ecx, (%rax); @": "overwrote",
    "mov (%rbx), %rax; mov 8(%rax), %rax; @": "overwrote",
    "mov %rbx, %rax; inc %rbx; mov 8(%rax), %rax; @": (BX + 7, 8, "r"),
    "mov %rbx, %rax; shr %rbx; mov 8(%rax), %rax; @": "overwrote",
    "mov %rbx, %rax; je 1f; inc %rcx; 1: mov 8(%rax), %rax; @": (BX + 8, 8, "r"),
    "mov %rbx, %rax; je 1f; inc %rax; 1: mov 8(%rax), %rax; @": "overwrote",
    "mov %rbx, %rdi; call *%rsi; mov 8(%rdi), %rdi; @": "overwrote",
    "mov %esi, %eax; and $7, %eax; mov (%rdi,%rax,4), %eax; @": (DI + 4 * (SI & 7), 4, "r"),
    "mov %rbx, %rax; call *%rsi; mov 8(%rax), %rax; @": "overwrote",
    "lea word(%rip), %rax; mov (%rax), %rax; @": ("word", 8, "r"),
    "lea 16(%rbx), %rax; mov 8(%rax), %rax; @": (BX + 24, 8, "r"),
    "mov %rax, %rbp; mov 8(%rax), %rax; @": (BP + 8, 8, "r"),
    "movslq %esi, %rax; mov (%rdi,%rax,4), %eax; @": (DI + 4 * (SI & 0xFFFFFFFF), 4, "r"),
    "mov %esi, %eax; mov (%rdi,%rax,4), %eax; @": (DI + 4 * (SI & 0xFFFFFFFF), 4, "r"),
    "mov %rbx, %rax; shr $12, %rax; mov (%rdi,%rax,4), %eax; @": (DI + 4 * (BX >> 12), 4, "r"),
    "mov %rbx, %rax; shr $12, %eax; mov (%rdi,%rax,4), %eax; @": (DI + 4, 4, "r"),
    "movzwl %bx, %eax; mov (%rdi,%rax), %eax; @": (DI + 0x1000, 4, "r"),
    "movzbl %bh, %eax; mov (%rdi,%rax), %eax; @": (DI + 0x10, 4, "r"),
    # A wait that shows late
    "mov (%rdi), %rax; add $8, %rdi; cmp %rax, %rcx; @": (DI - 8, 8, "r"),
    "mov (%rdi), %rax; inc %rax; inc %rax; inc %rax; inc %rax; @": "not after",
    "mov (%rdi), %rax; div %rcx; @": "not after",
    "mov %rax, (%rdi); inc %rax; @": "not after",
    # A walk along a list, where the next node stands in
    "1: mov 8(%rax), %rax; @ test %rax, %rax; jne 1b": (AX + 8, 8, "r"),
    "1: mov 8(%rax), %rax; @ mov (%rax), %rax; dec %ecx; jne 1b": "overwrote",
    "1: mov 8(%rax), %rax; @ call *%rsi; dec %ebx; jne 1b": "overwrote",
    # A fence after a store
    "mov %eax, 16(%rdi); mfence; @": (DI + 16, 4, "w"),
    "mov %eax, 16(%rdi); lock orq $0, (%rsp); @": (DI + 16, 4, "w"),
    "mov %eax, 16(%rdi); mfence; mfence; @": "not after",
    "mov %eax, 16(%rdi); lock addl $0, -0x40(%rsp); @": (DI + 16, 4, "w"),
    "mov %rax, (%rdi); mov %rbx, 8(%rsp); je 1f; inc %rcx; 1: lock addl $0, -0x40(%rsp); @": (DI, 8, "w"),
    "lock incl (%rdi); lock addl $0, -0x40(%rsp); @": (SP - 0x40, 4, "rw"),
    "mov %eax, (%rdi); lock addl $1, 8(%rsp); @": (SP + 8, 4, "rw"),
    # Branches
    "je 1f; incl (%rdi); 1: @": "branch target",
    "cmp %rbx, %rcx; je 1f; incl (%rdi); 1: @": (DI, 4, "rw"),
    "cmp %rbx, %rcx; jne 1f; incl (%rdi); 1: @": "branch target",
    "cmp %rbx, %rcx; je 1f; inc %rcx; incl (%rdi); 1: @": "branch target",
    "test %ebx, %ebx; jne 2f; inc %rdi; jmp 1f; 2: incl (%rdi); 1: @": (DI, 4, "rw"),
    "incl (%rdi); 1: @ dec %ecx; jne 1b": "branch target",
    "cmp %eax, (%rdi); jne 1f; @ nop; 1:": (DI, 4, "r"),
    "cmp %eax, (%rdi); jne 1f; ret; 1: @": (DI, 4, "r"),
    "nop; 1: @ cmp %eax, (%rdi); je 1b": (DI, 4, "r"),
    "lea 2f(%rip), %rdx; jmp *%rax; 3: incl (%rdi); 1: @ nop; .section .rodata; 2: .long 3b - 2b, 1b - 2b, 0; .text":
        "branch target",
    "lea 2f(%rip), %rdx; jmp *%rax; 3: incl (%rdi); @ nop; .section .rodata; 2: .long 3b - 2b, 0; .text": (DI, 4, "rw"),
    "jmp *%rax; incl (%rdi); @": "branch target",
    "@ incl (%rdi)": "branch target",
    # Code that nothing reaches is a landing pad, where each indirect jump is a tail call or has its table
    "incl (%rdi); @ jmp *word(%rip); incl (%rsi); ret": (DI, 4, "rw"),
    "incl (%rdi); @ pop %rbx; jmp *%rax; incl (%rsi); ret": (DI, 4, "rw"),
    "incl (%rdi); @ jmp *%rax; incl (%rsi); ret": "branch target",
    "incl (%rdi); @ lea 2f(%rip), %rdx; jmp *%rax; 1: ret; incl (%rsi); ret; "
    ".section .rodata; 2: .long 1b - 2b, 1b - 2b, 1b - 2b, 0; .text": (DI, 4, "rw"),
    # No one address
    "call *(%rdi); @": "not after",
    "lea 8(%rdi), %rax; @": "not after",
    "nopl 8(%rdi); @": "not after",
    "prefetcht0 (%rdi); @": "not after",
    "movabs $0x0000000007ff0000, %rax; @": "not after",  # its bytes contain incl (%rdi)
    "rep movsb; @": "no single address",
    "vpgatherdd %ymm2, (%rdi,%ymm1,4), %ymm0; @": "no single address",
    "incl %fs:8; @": "thread-local",
    "vpdpbusd 64(%rsi), %zmm1, %zmm2; kmovd %k1, %eax; incl (%rdi); @": (DI, 4, "rw"),
}
ARM64 = {
    "ldr x0, [x1, #16]; @": (X1 + 16, 8, "r"),
    "strh w0, [x1, x2, lsl #1]; @": (X1 + 2 * X2, 2, "w"),
    "ldr w0, [x1, w2, sxtw #2]; @": (X1 + 4 * (X2 & 0xFFFFFFFF), 4, "r"),
    "ldp q0, q1, [x3, #-32]; @": (X3 - 32, 32, "r"),
    "ldr x0, [x1], #8; @": (X1 - 8, 8, "r"),
    "str x0, [x1, #8]!; @": (X1, 8, "w"),
    "ldar w0, [x1]; @": (X1, 4, "r"),
    "ldapr x0, [x1]; @": (X1, 8, "r"),
    "ldaddal w0, w2, [x1]; @": (X1, 4, "rw"),
    "stadd x0, [x1]; @": (X1, 8, "rw"),
    "swpb w0, w2, [x1]; @": (X1, 1, "rw"),
    "casal x0, x2, [x1]; @": (X1, 8, "rw"),
    "casp x4, x5, x6, x7, [x1]; @": (X1, 16, "rw"),
    "1: ldaxr x0, [x1]; @ add x0, x0, #1; stlxr w2, x0, [x1]; cbnz w2, 1b": (X1, 8, "rw"),
    "stlxr w2, x0, [x1]; @": (X1, 8, "w"),
    "adrp x0, word; ldr x0, [x0, #:lo12:word]; @": ("word", 8, "r"),
    "ldr x0, [x0, #8]; @": "overwrote",
    "ldp x2, x1, [x1]; @": "overwrote",
    "ldadd x0, x1, [x1]; @": "overwrote",
    "cbz x0, 1f; str x0, [x1]; 1: @": "branch target",
    "prfm pldl1keep, [x1]; @": "not after",
    "blraa x1, x2; @": "not after",
}


# The accesses that a sample implies. CX is 0x1000 above BX, which a step of 64 covers in 64 turns.
IMPLIED_X86 = {
    "mov %rax, (%rsi); imul %rax, %rax; @ mov %rax, 8(%rdi)": [("w", DI + 8), ("w", SI)],
    "mov (%rdi), %rax; @ mov 8(%rdi), %rcx": [("r", DI + 8)],
    "nop; @ mov %rax, 8(%rsp)": [],
    "nop; @ je 1f; mov %rax, (%rdi); 1: nop": [],
    "je 1f; mov %rax, (%rdi); 1: nop; @": [],
    "nop; @ je 1f; ret; 1: mov %rax, (%rdi)": [],
    "nop; @ je 1f; inc %rsi; 1: mov %rax, (%rdi); mov %rax, (%rsi)": [("w", DI)],
    "nop; @ call *%rax; mov %rax, (%rdi); mov %rax, (%rbx)": [("w", BX)],
    "nop; @ lea 16(%rbx), %rdi; call setter": [("w", BX + 24)],
    "mov %rax, (%rsi); 1: add $64, %rbx; @ cmp %rbx, %rcx; jne 1b; mov %rax, (%rdi)": [("w", SI), ("w", DI)],
    "mov %rax, (%rsi); 1: add $1, %rbx; @ cmp %rbx, %rcx; jne 1b; mov %rax, (%rdi)": [],
    "1: nop; @ sub $64, %ecx; jne 1b; mov %rax, (%rdi)": [("w", DI)],
    "1: nop; @ cmpl $0, (%rsi); jne 1b; mov %rax, (%rdi)": [],
    "1: dec %rdx; jne 1b; add $64, %rbx; @ cmp %rbx, %rcx; jne 1b; mov %rax, (%rdi)": [],
}
# A store that a branch may skip, and whether it does. AX is 0 in its lower half, and BX is 0x1000.
SKIPS = {
    "test %eax, %eax; je": True, "test %rax, %rax; je": False, "test $3, %bl; jne": False, "test $0x1000, %ebx; jne": True,
    "cmp $-1, %ebx; jb": True, "cmp $-1, %ebx; jl": False, "cmp $-1, %rbx; jg": True, "cmp $-1, %rbx; ja": False,
    "cmp %rcx, %rbx; jl": True, "cmp %rbx, %rbx; jl": False, "cmp %rbx, %rbx; jle": True, "cmp %rbx, %rbx; jbe": True,
    "cmp %rcx, %rbx; jae": False, "cmp %bl, %cl; jge": True,
}
for branch, skips in SKIPS.items():
    IMPLIED_X86[f"nop; @ {branch} 1f; mov %rax, (%rdi); 1: nop"] = [] if skips else [("w", DI)]
    IMPLIED_X86[f"nop; @ {branch} 2f; ret; 2: mov %rax, (%rdi)"] = [("w", DI)] if skips else []
IMPLIED_X86["nop; @ test $0x10, %bh; jne 1f; mov %rax, (%rdi); 1: nop"] = []
IMPLIED_ARM64 = {
    "nop; @ add x0, x1, #16; bl setter": [("w", X1 + 24)],
    "nop; @ cbz x0, 1f; str x0, [x1]; 1: nop": [],
    "1: add x1, x1, #64; @ cmp x1, x2; b.ne 1b; str x0, [x3]": [("w", X3)],
    "1: add x1, x1, #1; @ cmp x1, x2; b.ne 1b; str x0, [x3]": [],
}


def assemble(folder, compiler, cases, setter="nop"):
    lines = [".data; .balign 8; word: .quad 0; .text",
             f".type setter, %function; setter: {setter}; ret; .size setter, . - setter"]
    for number, code in enumerate(cases):
        body = code.replace("@", f".Lsampled{number}:")
        lines.append(f".type case{number}, %function; case{number}: {body}; ret; .size case{number}, . - case{number}")
        # An absolute symbol, so that it is no label in the code.
        lines.append(f".set distance{number}, .Lsampled{number} - case{number}")
    (folder / "cases.s").write_text("\n".join(lines) + "\n")
    run(*compiler, "-shared", "-nostdlib", folder / "cases.s", "-o", folder / "cases.so")
    return folder / "cases.so"


def sample_cases(binary, cases):
    """The symbols, and what inspect_binary says of each case's sample."""
    symbols = {name: int(address, 16) for address, _, name in map(str.split, run("nm", binary).stdout.splitlines())}
    rows = {int(row[0], 16): row[2:] for row in inspect("stalls", binary)}
    return symbols, {code: rows[symbols[f"case{number}"] + symbols[f"distance{number}"]] for number, code in enumerate(cases)}


def check_implied(folder, compiler, cases, setter):
    _, rows = sample_cases(assemble(folder, compiler, cases, setter), cases)
    found = {code: [(access[0], int(access[1:], 16)) for access in row[-1].split()[:-1]] for code, row in rows.items()}
    assert found == cases


def check_cases(folder, compiler, cases):
    symbols, rows = sample_cases(assemble(folder, compiler, cases), cases)
    found, wanted = {}, {}
    for code, expected in cases.items():
        obstacle, _, address, width, direction, _ = rows[code]
        if isinstance(expected, str):
            wanted[code], found[code] = expected, expected if expected in obstacle else obstacle
        else:
            wanted[code] = ("timer: usable", BIAS + symbols["word"] if expected[0] == "word" else expected[0], *expected[1:])
            found[code] = (obstacle, int(address, 16), int(width), direction)
    assert found == wanted


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs the x86-64 assembler")
def test_x86_64(tmp_path):
    check_cases(tmp_path, ["gcc"], X86)
    check_implied(tmp_path, ["gcc"], IMPLIED_X86, "mov %rax, 8(%rdi)")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs the x86-64 assembler")
def test_bounds_come_from_unwind_tables_but_not_from_a_signal_frame(tmp_path):
    (tmp_path / "labels.s").write_text("""
        .cfi_startproc; je 1f; inner: incl (%rdi); 1: ret; .cfi_endproc
        .byte 0x0f, 0x1f, 0x40; .cfi_startproc; .cfi_signal_frame; .byte 0
        restore: incl (%rdi); ret; .cfi_endproc
    """)
    run("gcc", "-shared", "-nostdlib", tmp_path / "labels.s", "-o", tmp_path / "labels.so")
    last_obstacles = {function: obstacle for _, function, obstacle, *_ in inspect("stalls", tmp_path / "labels.so")}
    assert last_obstacles["inner"] == "timer: at a branch target"
    assert "timer: usable" in [row[2] for row in inspect("stalls", tmp_path / "labels.so") if row[1] == "restore"]


def test_arm64(tmp_path):
    compiler = [require_program("aarch64-linux-gnu-gcc"), "-march=armv8.3-a"]
    check_cases(tmp_path, compiler, ARM64)
    check_implied(tmp_path, compiler, IMPLIED_ARM64, "str x1, [x0, #8]")
