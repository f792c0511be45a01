"""Simulated recordings of scenes.c with chosen sharing in them, for hunt, diff and nightly."""
import platform
import random
import re

import pytest

import perfdata
from harness import ROOT, run

SOURCE = ROOT / "tests/programs/scenes.c"
HEAP = 0x10000000
PAGE = 4096
PID = 100
NEW_YEAR = 1767225600  # 2026-01-01
DAY = 86400


class Program:
    def __init__(self, folder, *flags, name="shop"):
        self.path = folder / name
        run("gcc", "-O1", "-no-pie", "-fno-pie", "-fcf-protection=none", "-fno-toplevel-reorder", "-Wl,--build-id",
            *flags, "-o", self.path, SOURCE)
        rows = [line.split() for line in run("nm", "--defined-only", self.path).stdout.splitlines()]
        self.symbols = {name: int(address, 16) for address, _, name in rows}
        headers = run("readelf", "-nlW", self.path).stdout
        self.build_id = re.search(r"Build ID: (\w+)", headers)[1]
        self.segments = [(int(offset, 16), int(address, 16), int(size, 16), flags) for offset, address, size, flags
                         in re.findall(r"LOAD\s+(0x\w+) (0x\w+) 0x\w+ 0x\w+ (0x\w+) (.{3})", headers)]
        self.mutex_bytes = 48 if platform.machine() == "aarch64" else 40
        self.sent_offset = 64 if "-DPADDED" in flags else 8


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    return Program(tmp_path_factory.mktemp("shop"), "-g")


@pytest.fixture(scope="session")
def padded_shop(tmp_path_factory):
    return Program(tmp_path_factory.mktemp("padded"), "-g", "-DPADDED")


def line_of(text):
    """Where scenes.c last has this text."""
    return max(number for number, line in enumerate(SOURCE.read_text().splitlines(), 1) if text in line)


class Scene:
    """One host's recording. Its samples are shuffled and spread evenly over `seconds`."""

    def __init__(self, program, host="web-0", seconds=1, day=0, period=1000, seed=0, events=(), path=None):
        self.program, self.seconds, self.period, self.samples = program, seconds, period, []
        self.random = random.Random(f"{host}/{day}/{seed}")
        self.recording = perfdata.Recording(*events, host=host, cpu_description="simulated",
                                            wall_seconds=None if day is None else NEW_YEAR + int(day * DAY))
        self.recording.comm(PID, "shop")
        for offset, address, size, flags in program.segments:
            start = address & -PAGE
            self.recording.mmap(PID, start, -(-(address + size) & -PAGE) - start, str(path or program.path),
                                offset & -PAGE, "r" + "w" * ("W" in flags) + "x" * ("E" in flags),
                                build_id=program.build_id)
        self.recording.mmap(PID, HEAP, 1 << 24, "[heap]", prot="rw")
        self.use(0, HEAP + (1 << 23), loads=10, stores=10, source=perfdata.L1_HIT)

    def use(self, thread, place, offset=0, loads=0, stores=0, code="word", weight=100, source=perfdata.LOCAL_HITM,
            cpu=None):
        address = self.program.symbols.get(place, place) + offset
        common = {"address": address, "tid": PID + thread, "cpu": cpu or thread, "period": self.period}
        self.samples += [(self.recording.load, self.program.symbols[f"read_{code}"],
                          {**common, "source": source, "weight": weight})] * loads
        self.samples += [(self.recording.store, self.program.symbols[f"write_{code}"], common)] * stores
        return self

    def stats(self, loads=100, **more):
        """False sharing, until the build is padded."""
        if self.program.sent_offset == 64:
            more["source"] = perfdata.L1_HIT
        self.use(0, "stats", 0, loads // 2, loads // 2, "received", **more)
        return self.use(1, "stats", self.program.sent_offset, loads // 2, loads // 2, "sent", **more)

    def total(self, loads=100, **more):
        """True sharing."""
        for thread in range(4):
            self.use(thread, "total", 0, loads // 4, loads // 4, **more)
        return self

    def connection(self, loads=100, at=HEAP):
        """False sharing on the heap."""
        self.use(0, at, 8, loads // 2, loads // 2, "bytes_read")
        return self.use(1, at, 32, loads // 2, loads // 2, "bytes_written")

    def write(self, folder):
        self.random.shuffle(self.samples)
        step = self.seconds * 10**9 // (len(self.samples) - 1)
        first = self.recording.now + 1000
        for number, (add, ip, details) in enumerate(self.samples):
            add(PID, ip, time=first + number * step, **details)
        folder.mkdir(parents=True, exist_ok=True)
        return self.recording.write(folder / f"{self.random.getrandbits(64):016x}.data")


def blind_recording(folder, host, day=0):
    """Cycles only: it can say nothing about sharing."""
    recording = perfdata.Recording(perfdata.Event("cycles"), host=host, wall_seconds=NEW_YEAR + day * DAY)
    recording.sample(PID, 0x1000, count=5)
    folder.mkdir(parents=True, exist_ok=True)
    return recording.write(folder / f"{host}.data")


def by_object(rows):
    found = {row["object"]: row for row in rows}
    assert len(found) == len(rows), "an object is listed twice"
    return found


def prose(text):
    """Undoes the wrapping of lines."""
    return " ".join(text.split())
