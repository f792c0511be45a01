"""Builds small ELF files, maps them into fixture recordings as a loader would, and asks for their symbols."""
import json
import re
import shutil
from pathlib import Path

from harness import run, tool
from perfdata import Recording

PAGE = 4096
PID = 4_190_000
BASE = 0x5555_0000_0000


class Binary:
    """What binutils say about a file: the tests' independent source of truth."""

    def __init__(self, path):
        self.path = Path(path)
        headers = run("readelf", "-hlnSW", path).stdout
        found = re.search(r"Build ID: (\w+)", headers)
        self.build_id = found and found[1]
        self.base = 0 if re.search(r"Type:\s+EXEC", headers) else BASE
        loads = re.findall(r"LOAD\s+(0x\w+) (0x\w+) 0x\w+ (0x\w+) (0x\w+) (.{3})", headers)
        self.segments = [(*(int(number, 16) for number in load[:4]), load[4]) for load in loads]
        self.sections = {name: (int(address, 16), int(size, 16)) for name, address, size in
                         re.findall(r"\] (\S+)\s+\w+\s+(\w{8,16}) \w+ (\w+)", headers)}
        rows = [line.split() for line in run("nm", "--defined-only", path).stdout.splitlines()]
        self.symbols = {row[2]: int(row[0], 16) for row in rows if len(row) == 3}

    def at(self, name):
        return self.base + self.symbols[name]

    def map_into(self, recording, path=None, data=True, pid=PID, **identity):
        identity = identity or {"build_id": self.build_id}
        for offset, address, file_bytes, memory_bytes, flags in self.segments:
            start, file_end = address & -PAGE, -(-(address + file_bytes) & -PAGE)
            end = -(-(address + memory_bytes) & -PAGE)
            if not data and "E" not in flags:
                continue
            protection = "r" + "w" * ("W" in flags) + "x" * ("E" in flags)
            recording.mmap(pid, self.base + start, file_end - start, str(path or self.path), offset & -PAGE,
                           protection, **identity)
            if end > file_end:
                recording.mmap(pid, self.base + file_end, end - file_end, "//anon", prot="rw")

    def recorded(self, code=("private_function",), data=("initialized",), path=None, **identity):
        """A recording with one sample for each pair of code and data symbols."""
        recording = Recording()
        self.map_into(recording, path, **identity)
        for function in code:
            for variable in data:
                recording.load(PID, self.at(function), self.at(variable))
        return recording


def compile_to(path, source, *flags, compiler="gcc"):
    """`source` is a file, or the text of one in the language that the flags name."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    is_file = isinstance(source, Path)
    run(compiler, "-Wl,--build-id", *flags, "-o", path, source if is_file else "-", input=None if is_file else source,
        cwd=Path(path).parent)
    return Binary(path)


def place(source, destination):
    destination.parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(source, destination))


def cache_entry(cache, build_id):
    return cache / ".build-id" / build_id[:2] / build_id[2:]


def resolve(recording, folder, *options, **process_options):
    """For each sample, {"code": ..., "data": ...} as tests/tools/resolve_samples.c prints them."""
    path = recording if isinstance(recording, Path) else recording.write(folder / "perf.data")
    output = run(tool("resolve_samples"), path, *options, **process_options).stdout
    return [json.loads(line) for line in output.splitlines()]


def names(rows, side="code"):
    return [row[side]["symbol"] for row in rows]
