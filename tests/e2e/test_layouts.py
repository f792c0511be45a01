"""The leaves of static variables, and debug information that is damaged."""
import os
import random
import re

import pytest

from harness import run, tool
from naming_programs import SOURCES, build, inspect, require_program

# path, offset, bytes, first bit, bits, type
LEAVES = {
    ("flags", "struct flags"): [
        ("ready", 0, 1, 0, 1, "unsigned int"), ("state", 0, 2, 1, 10, "unsigned int"), ("wide", 1, 6, 3, 40, "uint64_t")],
    ("packet", "struct packet"): [
        ("kind", 0, 1, 0, 0, "char"), ("length", 1, 4, 0, 0, "uint32_t"), ("name", 5, 11, 0, 0, "char[11]")],
    ("shape", "shape_t"): [
        ("corner[0].x", 0, 2, 0, 0, "short"), ("corner[0].y", 2, 2, 0, 0, "short"),
        ("corner[1].x", 4, 2, 0, 0, "short"), ("corner[1].y", 6, 2, 0, 0, "short"),
        ("whole", 8, 4, 0, 0, "int"), ("low", 8, 1, 0, 0, "uint8_t"), ("high", 9, 1, 0, 0, "uint8_t")],
    ("guarded", "struct guarded"): [
        ("lock", 0, 40, 0, 0, "pthread_mutex_t"), ("callback", 40, 8, 0, 0, "(function) *"),
        ("children", 48, 8, 0, 0, "struct guarded **"), ("colour", 56, 4, 0, 0, "enum colour")],
    ("matrix", "short[2][2]"): [(f"[{i // 2}][{i % 2}]", 2 * i, 2, 0, 0, "short") for i in range(4)],
    ("marked", "struct marked"): [("before", 0, 4, 0, 0, "int"), ("after", 4, 4, 0, 0, "int")],
    ("ticket", "int"): [("", 0, 4, 0, 0, "int")],
}


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("flags", ["-gdwarf-2", "-gdwarf-4 -gsplit-dwarf", "-gdwarf-5", "-gdwarf-5 -gsplit-dwarf"])
def test_leaves_and_declarations(tmp_path, compiler, flags):
    source = SOURCES / "layouts.c"
    run(require_program(compiler), "-g", *flags.split(), "-c", source, cwd=tmp_path)
    run(compiler, "layouts.o", "-o", "layouts", cwd=tmp_path)
    lines = source.read_text().splitlines()
    found = {}
    for _, symbol, holder, path, *numbers, type_name, _, file, line in inspect("variables", tmp_path / "layouts"):
        symbol = "ticket" if "ticket" in symbol else symbol
        key = (symbol, holder.replace("short int", "short"))
        found.setdefault(key, []).append((path, *map(int, numbers), type_name.replace("short int", "short")))
        assert file.endswith("layouts.c")
        assert re.findall(r"[a-z]\w*", f"{symbol} {path}")[-1] in lines[int(line) - 1]
    assert found == LEAVES


def section_spans(binary, pattern):
    headers = re.findall(r"\] (\S+) +\w+ +\w+ (\w+) (\w+)", run("readelf", "-SW", binary).stdout)
    return [(int(offset, 16), int(size, 16)) for name, offset, size in headers if re.match(pattern, name)]


@pytest.mark.parametrize("compiler", ["gcc", "g++"])
def test_damaged_code_and_dwarf_never_crash_or_hang(tmp_path, compiler):
    binary = build(tmp_path, compiler, "-O2")
    original = binary.read_bytes()
    spans = section_spans(binary, r"\.(debug_(info|loc|rng|abbrev)|text|eh_frame|rela\.dyn|rodata)")
    assert len(spans) >= 7
    for seed in range(int(os.environ.get("HITMAP_DAMAGED_BINARIES", 15))):
        numbers = random.Random(seed)
        damaged = bytearray(original)
        for offset, size in numbers.choices(spans, [size**0.5 for _, size in spans], k=numbers.choice((3, 30, 300))):
            at = offset + numbers.randrange(size)
            damaged[at] = numbers.choice((0, 0xFF, damaged[at] ^ 1 << numbers.randrange(8), numbers.randrange(256)))
        (tmp_path / "damaged").write_bytes(damaged)
        done = run(tool("inspect_binary"), ("names", "names", "stalls", "variables")[seed % 4], tmp_path / "damaged",
                   status=None, timeout=30)
        assert done.returncode == 0, f"seed {seed}: {done.stderr}"
