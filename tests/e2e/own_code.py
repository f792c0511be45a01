"""Simulated samples at the real instructions of a small program, with the callers that it would have."""
import random
import re

import perfdata
from binaries import compile_to
from harness import hitmap_json, run

HEAP = 0x10000000
PID = 100
WITH_CALLERS = perfdata.MEMORY | perfdata.Field.CALLCHAIN


class Program:
    def __init__(self, path, text, *flags, compiler="gcc"):
        path.parent.mkdir(parents=True, exist_ok=True)
        self.source = path.with_suffix(".cc" if "++" in compiler else ".c")
        self.source.write_text(text)
        self.binary = compile_to(path, self.source, "-O2", "-g", "-pthread", *flags, compiler=compiler)
        objdump = re.sub(r"g(cc|\+\+)$", "objdump", compiler)
        self.listing = run(objdump, "-dC", "--no-show-raw-insn", path).stdout

    def instructions(self, function):
        body = re.search(rf"^\w+ <{function}[^\n]*>:\n(.*?)\n\n", self.listing + "\n", re.S | re.M)[1]
        return [(self.binary.base + int(address, 16), text) for address, text in re.findall(r"(\w+):\t(.*)", body)]

    def at(self, function, pattern, number=0):
        return [address for address, text in self.instructions(function) if re.search(pattern, text)][number]

    def after(self, function, pattern):
        call = self.at(function, pattern)
        return next(address for address, _ in self.instructions(function) if address > call)

    def line_of(self, text):
        (number,) = [number for number, line in enumerate(self.source.read_text().splitlines(), 1) if text in line]
        return f"{self.source.name}:{number}"


class Host:
    def __init__(self, program, name="web-0", path=None, events=None, **more):
        self.samples = []
        self.recording = perfdata.Recording(*(events or perfdata.memory_events(WITH_CALLERS)), host=name,
                                            cpu_description="simulated", wall_seconds=1767225600, **more)
        self.recording.comm(PID, program.binary.path.name)
        program.binary.map_into(self.recording, path, pid=PID)
        self.recording.mmap(PID, HEAP, 1 << 24, "[heap]", prot="rw")

    def use(self, thread, address, ip, *callers, loads=100, stores=100, **more):
        details = {"ip": ip, "address": address, "tid": PID + thread, "cpu": thread,
                   "stack": (perfdata.CONTEXT_USER, ip, *callers), **more}
        self.samples += [(self.recording.load, {**details, "source": perfdata.LOCAL_HITM})] * loads
        self.samples += [(self.recording.store, details)] * stores
        return self

    def write(self, folder):
        random.Random(0).shuffle(self.samples)
        first = self.recording.now + 1000
        for number, (add, details) in enumerate(self.samples):
            add(PID, time=first + number * 10**9 // len(self.samples), **details)
        folder.mkdir(parents=True, exist_ok=True)
        return self.recording.write(folder / f"{self.recording.host}.data")


def findings(*arguments):
    return hitmap_json("hunt", *arguments)["findings"]


def cited(finding):
    return {(code["sym"], code["source"]) for field in finding["fields"] for code in field["code"]}
