"""Simulated samples at the instructions of a real Go program: goroutines, nil checks, and the runtime's table."""
import os
import platform
import random
import re

import pytest

import perfdata
from binaries import PID, Binary
from harness import hitmap, hitmap_json, run
from languages import build_go
from own_code import HEAP, findings

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the samples are of x86-64 code")

R14 = 22
SLOTS = 4


class GoProgram:
    def __init__(self, folder):
        self.binary = Binary(build_go(folder / "shop"))
        self.stripped = folder / "stripped"
        run("objcopy", "--strip-all", self.binary.path, self.stripped)

    def at(self, function, pattern):
        listing = run("objdump", f"--disassemble={function}", "--no-show-raw-insn", self.binary.path).stdout
        return int(re.search(rf"(\w+):\t{pattern}", listing)[1], 16)

    def recording(self, path=None, with_register=False):
        path = path or self.binary.path
        fields = perfdata.MEMORY | (perfdata.Field.REGS_USER if with_register else 0)
        events = perfdata.memory_events(fields)
        for event in events:
            event.user_registers = with_register << R14
        recording = perfdata.Recording(*events, cpu_description="simulated")
        status = path.stat()
        self.binary.map_into(recording, path, inode=status.st_ino,
                             device=(os.major(status.st_dev), os.minor(status.st_dev)))
        recording.mmap(PID, HEAP, 1 << 20, "//anon", prot="rw")
        return recording


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return GoProgram(tmp_path_factory.mktemp("go"))


def verdict_of(program, folder, slot_of, turn, gap_ns, with_register):
    """Two threads take two of the goroutines for each turn, and make that many samples."""
    recording = program.recording(with_register=with_register)
    add = program.at("main.(*Tally).add", "lock")
    chance = random.Random(1)
    for number in range(2000):
        if number % (2 * turn) == 0:
            running = chance.sample(range(SLOTS), 2)
        thread = number % 2
        details = {"tid": PID + thread, "cpu": thread, "time": 2 * 10**9 + number * gap_ns,
                   "registers": [0xC000000000 + 0x200 * running[thread]]}
        recording.load(PID, add, HEAP + 8 * slot_of(running[thread], chance), perfdata.LOCAL_HITM, **details)
    (finding,) = findings(recording.write(folder / "perf.data"))
    return finding["verdict"]


def own_slot(goroutine, chance):
    return goroutine


def any_slot(goroutine, chance):
    return chance.randrange(SLOTS)


def one_slot(goroutine, chance):
    return 0


@pytest.mark.parametrize("slot_of, turn, gap_ns, with_register, verdict", [
    (own_slot, 1, 10**6, True, "false-sharing"),
    (any_slot, 1, 10**6, True, "true-sharing"),
    # With no register, only samples that meet in time can tell.
    (own_slot, 20, 50_000, False, "false-sharing"),
    (own_slot, 1, 10**6, False, "unclear"),
    (any_slot, 20, 10**6, False, "unclear"),
    (any_slot, 20, 2_000, False, "true-sharing"),
    (one_slot, 20, 50_000, False, "true-sharing"),
])
def test_the_goroutine_is_who_shares(program, tmp_path, slot_of, turn, gap_ns, with_register, verdict):
    assert verdict_of(program, tmp_path, slot_of, turn, gap_ns, with_register) == verdict


def test_a_nil_check_needs_none_of_the_bytes(program, tmp_path):
    recording = program.recording(with_register=True)
    check, add = program.at("main.(*Table).hit", r"test +%al,\("), program.at("main.(*Table).hit", "lock")
    for _ in range(200):
        for thread, ip in enumerate((check, add)):
            recording.load(PID, ip, HEAP, perfdata.LOCAL_HITM, tid=PID + thread, cpu=thread, registers=[thread + 1])
    (finding,) = findings(recording.write(tmp_path / "perf.data"))
    assert (finding["verdict"], finding["object"]) == ("false-sharing", "struct main.Table")


def sampled_all_over(program, path):
    recording = program.recording(path)
    start, size = program.binary.sections[".text"]
    for address in random.Random(2).sample(range(start, start + size), 300):
        recording.load(PID, address, HEAP)
    return recording


def test_a_stripped_program_has_the_functions_and_lines_of_its_dwarf(program, tmp_path):
    def places(path):
        recording = sampled_all_over(program, path).write(tmp_path / "perf.data")
        rows = hitmap_json("report", recording, "-s", "sym,srcline")["tables"][0]["rows"]
        return {(row["sym"].removesuffix(".abi0"), row["srcline"])
                for row in rows if re.search(r"\.go:\d+$", row["srcline"])}

    # The table also gives the padding after a function to that function.
    described = {place for place in places(program.binary.path) if not place[0].startswith("0x")}
    assert len(described) > 200
    assert len(described - places(program.stripped)) <= len(described) // 50


def test_a_damaged_table_costs_only_names(program, tmp_path):
    whole = program.stripped.read_bytes()
    offset, size = (int(number, 16) for number in re.search(
        r"\.gopclntab +\w+ +\w+ (\w+) (\w+)", run("readelf", "-SW", program.stripped).stdout).groups())
    chance = random.Random(3)
    for span, count in [(72, 1)] * 6 + [(size, size // 50)] * 4:
        damaged = bytearray(whole)
        for _ in range(count):
            damaged[offset + chance.randrange(span)] = chance.randrange(256)
        (tmp_path / "shop").write_bytes(damaged)
        recording = sampled_all_over(program, tmp_path / "shop").write(tmp_path / "perf.data")
        assert "Samples: 300" in hitmap("report", recording, "-s", "sym,srcline").stdout
