"""Builds the programs in tests/programs/naming, and reads the truth that they print."""
import re
import shutil
from collections import defaultdict, namedtuple

import pytest

from harness import ROOT, run, tool
from perfdata import Event, Recording

SOURCES = ROOT / "tests/programs/naming"

Name = namedtuple("Name", "function width naming type offset field")


def require_program(name):
    if not shutil.which(name):
        pytest.skip(f"{name} is not installed")
    return name


def inspect(view, binary):
    return [line.split("\t") for line in run(tool("inspect_binary"), view, binary).stdout.splitlines()]


def names_in(binary):
    """What each instruction with a memory operand is said to touch, by its address."""
    return {
        int(address, 16): Name(function, int(width), int(naming), type_name, int(offset), field)
        for address, function, width, naming, type_name, offset, field in inspect("names", binary)
    }


def build(folder, compiler, flags):
    """The C++ program for a C++ compiler, else the C one."""
    is_cpp = "++" in compiler
    sources = ["classes.cc", "service.cc"] if is_cpp else ["shapes.c"]
    c_compiler = compiler.replace("clang++", "clang").replace("g++", "gcc")
    run(require_program(c_compiler), "-fPIC", "-c", SOURCES / "watch.c", cwd=folder)
    run(require_program(compiler), "-g", *flags.split(), "-Wl,--build-id", "-o", "program", "watch.o",
        *(SOURCES / source for source in sources), cwd=folder)
    return folder / "program"


def truth_of(output):
    """For each instruction that touched watched memory, the leaves at each address that it touched."""
    rows = [line.split() for line in output.splitlines()]
    leaves = [(int(row[1], 16), int(row[2]), row[3]) for row in rows if row[0] == "leaf"]
    touched = defaultdict(list)
    for row in rows:
        if row[0] == "access":
            address = int(row[2], 16)
            touched[int(row[1], 16)].append([path for start, size, path in leaves if 0 <= address - start < size])
    return touched


def parts(path):
    return [part for part in re.split(r"->|\.", re.sub(r"\[\w*\]", "", path)) if part]


def is_right(field, paths):
    """Whether the name, up to where it spills into the next field, is the tail of a true path."""
    claims = [parts(claim) for claim in field.split(" + ")[0].split(" | ")]
    return all(any(parts(path)[-len(claim):] == claim for path in paths) for claim in claims)


def perf_names(perf, binary, addresses, folder):
    """perf's type, offset and field for a sample at each address; it too needs no data address."""
    base = 0x7F0000000000
    headers = run("readelf", "-lW", binary).stdout
    offset, start, size = (int(word, 16) for word in re.search(r"LOAD +(\w+) (\w+) \w+ (\w+) \w+ R E", headers).groups())
    base = 0 if "EXEC (" in headers else base
    recording = Recording(Event("page-faults", type=1, config=2))
    recording.comm(10, "program")
    recording.mmap(10, base + start, size, str(binary), offset=offset)
    for address in addresses:
        recording.sample(10, base + address, period=address)
    report = run(perf, "report", "-i", recording.write(folder / "sites.data"), "--stdio", "-s", "symoff,typeoff",
                 "-F", "period,symoff,typeoff", "-w", "20,20,400", timeout=900).stdout
    rows = re.findall(r"^ +(\d+)  .*?\+0x\w+  +(.*) \+(0x\w+|0) \((.*)\) *$", report, re.M)
    return {int(address): (type_name, int(at, 16), field) for address, type_name, at, field in rows if field != "no field"}
