"""What the c2c and HTML tests share: a program with symbols, recordings of it, and a parser of perf's layout."""
import random
import re
from dataclasses import dataclass, field

import perfdata
from harness import run

FUNCTIONS = [f"step_{letter}" for letter in "hcajebgdif"] + ["a_function_whose_name_is_longer_than_thirty_columns"]
SOURCE = "\n".join([
    "struct counters { long hits, misses, spare[6]; } counters __attribute__((aligned(128)));",
    "long table[32] __attribute__((aligned(128)));",
    *(f"void {name}(void) {{ counters.hits += {number}; table[{number}]++; }}"
      for number, name in enumerate(FUNCTIONS)),
    "int main(void) { return 0; }\n",
])
HEAP, RING = 0x10000000, 0x7F0000000000


@dataclass
class Program:
    path: str
    build_id: str
    symbols: dict
    segments: list

    def __getitem__(self, name):
        return self.symbols[name]

    def start(self, recording, pid, name="app"):
        """Maps the program and a heap into a new process."""
        if not recording.build_ids:
            recording.build_id(self.path, self.build_id)
        recording.comm(pid, name)
        for offset, address, size, prot in self.segments:
            recording.mmap(pid, address & ~0xFFF, (address % 0x1000 + size + 0xFFF) & ~0xFFF, self.path,
                           offset & ~0xFFF, prot)
        recording.mmap(pid, HEAP, 0x1000000, "[heap]", prot="rw")
        return recording


def build_program(folder):
    source, path = folder / "app.c", folder / "app"
    source.write_text(SOURCE)
    run("cc", "-g", "-O0", "-no-pie", "-fno-zero-initialized-in-bss", "-Wl,--build-id", "-o", path, source)
    headers = run("readelf", "-lnW", path).stdout
    segments = [(int(offset, 16), int(address, 16), int(size, 16), flags.replace("E", "x").replace(" ", "").lower())
                for offset, address, size, flags in re.findall(r"LOAD +(\S+) (\S+) \S+ \S+ (\S+) (...)", headers)]
    listing = run("nm", path).stdout
    symbols = {name: int(address, 16) for address, name in re.findall(r"^(\w+) \w (\S+)$", listing, re.M)}
    return Program(str(path), re.search(r"Build ID: (\w+)", headers)[1], symbols, segments)


def random_data_src(rng):
    """Any mix of the bits that c2c reads, sensible or not."""
    level = sum(1 << bit for bit in rng.sample(range(14), rng.randint(1, 2))) | rng.choice([0, 2, 2])
    return perfdata.data_src(rng.choice([1, 2, 2, 2, 4, 6]), level, rng.randrange(16), snoop=1 << rng.randrange(5),
                             remote=rng.random() < 0.2, snoopx=rng.choice([0, 0, 2]), lock=rng.choice([0, 2]),
                             blk=rng.choice([1, 2, 4]), hops=rng.choice([0, 0, 2]))


def random_recording(program, seed, samples=1500, **machine):
    """Three processes on private, shared and static lines. Counts are small, so that ties are common."""
    rng = random.Random(seed)
    recording = perfdata.Recording(**{"cpus": 160, "nodes": 4, **machine})
    threads, lines = [], {}
    for pid in (700, 300, 500):
        program.start(recording, pid, f"app{pid}")
        recording.mmap(pid, RING + pid * 0x1000, 0x1000, "/dev/shm/ring", prot="rw", shared=True)
        for tid in (pid + 2, pid + 1):
            recording.fork(pid, pid, tid)
            recording.comm(pid, f"worker{tid}", tid)
        threads += [(pid, tid) for tid in range(pid, pid + 3)]
        lines[pid] = [RING + pid * 0x1000 + 64 * i for i in range(3)] + [HEAP + 64 * i for i in (0, 1, 2, 5, 8, 70)]
    # perf would merge several processes' copies of a variable.
    lines[300] += [program["counters"], program["table"], program["table"] + 64]
    code = [program[name] + offset for name in FUNCTIONS for offset in (4, 11)]
    loads = [perfdata.L1_HIT, perfdata.LFB_HIT, perfdata.L3_HIT, perfdata.LOCAL_RAM, perfdata.LOCAL_HITM,
             perfdata.REMOTE_HITM, perfdata.LOCAL_PEER, perfdata.REMOTE_PEER]
    for _ in range(samples):
        pid, tid = rng.choice(threads)
        index = min(rng.randrange(len(lines[pid])), rng.randrange(len(lines[pid])))
        address = lines[pid][index] + rng.choice([0, 8, 8, 36])
        is_shared = address >= RING
        page = (0 if is_shared else pid) + (address >> 12) % 7 * (not is_shared)
        common = {"tid": tid, "cpu": (tid * 37 + rng.choice([0, 1, 2, 70])) % recording.cpus,
                  "physical": (page % recording.nodes << 30) + ((page + 1) << 12) + address % 0x1000}
        ip = code[(index * 3 + rng.randrange(7)) % len(code)]
        kind = rng.random()
        if kind < 0.3:
            recording.store(pid, ip, address, rng.choice([perfdata.STORE_HIT, perfdata.STORE_MISS]), **common)
        else:
            source = rng.choice(loads) if kind < 0.85 else random_data_src(rng)
            recording.load(pid, ip, address, source, rng.randrange(20, 900), **common)
    return recording


@dataclass
class ParetoLine:
    banner: list
    rows: list = field(default_factory=list)


@dataclass
class TextReport:
    """The words of a report in perf's layout, ours or perf's own."""
    figures: list  # (label, value)
    headers: list
    lines: list
    pareto: list


def parse_report(text):
    report, title = TextReport([], [], [], []), None
    rows = text.splitlines()
    for above, row, below in zip(["", *rows], rows, [*rows[1:], ""]):
        words = row.split()
        if row.startswith("====") or not words:
            continue
        if above.startswith("====") and below.startswith("===="):
            title = row.strip()
        elif row.startswith("#"):
            if title and re.search(r"Cacheline|Index|Store Refs|Num ", row):
                report.headers.append(re.sub(r"(?<!\w)-+", " ", row).split())
        elif title == "Shared Data Cache Line Table":
            report.lines.append(words)
        elif title != "Shared Cache Line Distribution Pareto":
            label, _, value = row.partition(" : ")
            report.figures.append((label.strip(), value.strip()))
        elif words[0].isdigit():
            report.pareto.append(ParetoLine(words))
        elif len(words) > 5 and all(word.endswith("%") for word in words[:5]):
            report.pareto[-1].rows.append(words)
    return report
