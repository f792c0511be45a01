"""The benchmark's simulated workload: a program, a library and a kernel, and recordings of them.

The program is compiled and never run. 12% of the samples fall on its shared objects; the rest are a
server's background of library and kernel code on thread-private lines, a few of them contended.
"""
import hashlib
import json
import re
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

Json = dict[str, object]

PROGRAM, LIBRARY, HEAP, KERNEL = range(4)  # enum simulated_region
THREADS, THREAD_OF_LINE = 8, 2**32 - 1
LINE, FUNCTION_BYTES = 64, 320
KERNEL_TEXT, KERNEL_DATA, KERNEL_FUNCTIONS = 0xFFFFFFFF81000000, 0x2000000, 600
KERNEL_ID = hashlib.sha1(b"benchmark kernel").hexdigest()
START_SECONDS = 1767225600  # 2026-01-01

DECLARATIONS = """
#define LINE __attribute__((aligned(64)))
struct queue { long head, tail; } queue LINE;
struct settings { long limit, timeout, version; } settings LINE = {1};
struct request { long id, received, flags[3], sent; };
struct entry { long key, value, users; };
long table_lock LINE, per_thread[8] LINE, cache_hits LINE, cache_misses;
int main(void) { return 0; }
"""

# Each place gets a function that loads it and one that stores to it: name -> (parameter, place).
PLACES = {
    "head": ("struct queue *p", "p->head"), "tail": ("struct queue *p", "p->tail"),
    "limit": ("struct settings *p", "p->limit"), "version": ("struct settings *p", "p->version"),
    "received": ("struct request *p", "p->received"), "sent": ("struct request *p", "p->sent"),
    "key": ("struct entry *p", "p->key"), "users": ("struct entry *p", "p->users"),
    "lock": ("long *p", "*p"), "slot": ("long *p", "*p"), "hits": ("long *p", "*p"), "misses": ("long *p", "*p"),
}


@dataclass(frozen=True)
class Shape:
    hosts: int = 1
    samples: int = 2_000_000
    processes: int = 1
    stack_depth: int = 0
    library_functions: int = 1500
    sampled_library_code: int = 8000  # distinct addresses
    contended_lines: int = 0  # if set, all samples fall on that many heap lines, two threads to each
    scattered: bool = False  # all samples are contended loads, nearly each on a line of its own


def output_of(*argv: object, text: str | None = None) -> str:
    return subprocess.run([str(word) for word in argv], input=text, check=True, stdout=subprocess.PIPE, text=True).stdout


class Binary:
    """An ELF file, put into a perf build-id cache as if it had been recorded at `recorded_path`."""

    def __init__(self, path: Path, recorded_path: str, cache: Path) -> None:
        build_id = output_of("readelf", "-n", path).split("Build ID: ")[1].split()[0]
        loads = re.findall(r"LOAD\s+(\w+) (\w+) \w+ (\w+) (\w+) (.{3})", output_of("readelf", "-lW", path))
        segments = [{"file_offset": int(offset, 16), "address": int(address, 16), "file_bytes": int(file_bytes, 16),
                     "memory_bytes": int(memory_bytes, 16), "writable": "W" in flags, "executable": "E" in flags}
                    for offset, address, file_bytes, memory_bytes, flags in loads]
        rows = (line.split() for line in output_of("nm", "--defined-only", path).splitlines())
        self.symbols = {name: int(address, 16) for address, _, name in rows}
        self.description = {"path": recorded_path, "build_id": build_id, "segments": segments}
        shutil.copy(path, cache_folder(cache, recorded_path, build_id) / "elf")


def cache_folder(cache: Path, recorded_path: str, build_id: str) -> Path:
    relative = Path(recorded_path.lstrip("/")) / build_id
    link = cache / ".build-id" / build_id[:2] / build_id[2:]
    (cache / relative).mkdir(parents=True, exist_ok=True)
    link.parent.mkdir(parents=True, exist_ok=True)
    if not link.is_symlink():
        link.symlink_to("../.." / relative)
    return cache / relative


def build_program(folder: Path, cache: Path) -> Binary:
    """Without control-flow protection, each accessor starts with its one access."""
    accessors = "".join(f"long get_{name}({parameter}) {{ return {place}; }}\n"
                        f"void set_{name}({parameter}, long value) {{ {place} = value; }}\n"
                        for name, (parameter, place) in PLACES.items())
    (folder / "served.c").write_text(DECLARATIONS + accessors)
    output_of("gcc", "-g", "-O1", "-fPIE", "-pie", "-fno-toplevel-reorder", "-fcf-protection=none", "-Wl,--build-id",
              "-o", folder / "served", folder / "served.c")
    return Binary(folder / "served", "/opt/bench/served", cache)


def build_library(folder: Path, cache: Path, functions: int) -> Binary:
    size = FUNCTION_BYTES if functions < 10_000 else 32
    source = "".join(f".type work_{i},%function\nwork_{i}: .fill {size},1,0x90\n.size work_{i},{size}\n"
                     for i in range(functions)) + "work_end:\n"
    output_of("gcc", "-shared", "-nostdlib", "-Wl,--build-id", "-Wa,--noexecstack", "-x", "assembler", "-",
              "-o", folder / "libwork.so", text=source)
    return Binary(folder / "libwork.so", "/opt/bench/libwork.so", cache)


def write_kallsyms(cache: Path) -> Path:
    symbols = [(0, "T", "_text"), *((FUNCTION_BYTES * (i + 1), "T", f"kernel_{i}") for i in range(KERNEL_FUNCTIONS)),
               (0x100000, "T", "_etext"), (KERNEL_DATA, "D", "statistics"), (KERNEL_DATA + LINE, "D", "tables"),
               (KERNEL_DATA + 0x100000, "D", "_edata")]
    path = cache_folder(cache, "[kernel.kallsyms]", KERNEL_ID) / "kallsyms"
    path.write_text("".join(f"{KERNEL_TEXT + offset:016x} {kind} {name}\n" for offset, kind, name in symbols))
    return path


def at(region: int, first: int, count: int = 1, stride: int = LINE, skewed: bool = False) -> Json:
    return {"region": region, "first": first, "count": count, "stride": stride, "skewed": skewed}


def access(thread: int, code: Json, data: Json, weight: int, contended: int, is_store: bool = False) -> Json:
    return {"thread": thread, "code": code, "data": data, "weight": weight, "contended_percent": contended,
            "is_store": is_store}


def touch(program: Binary, thread: int, place: str, data: Json, weight: int, loads: int = 2, stores: int = 1) -> Iterator[Json]:
    yield access(thread, at(PROGRAM, program.symbols[f"get_{place}"]), data, weight * loads, 55)
    yield access(thread, at(PROGRAM, program.symbols[f"set_{place}"]), data, weight * stores, 0, is_store=True)


def shared_objects(program: Binary) -> Iterator[Json]:
    """Weights are in 100,000ths of all samples."""
    def static(name: str, offset: int = 0) -> Json:
        return at(PROGRAM, program.symbols[name] + offset)

    yield from touch(program, 0, "head", static("queue"), 500)
    yield from touch(program, 1, "tail", static("queue", 8), 500)
    yield from touch(program, 0, "version", static("settings", 16), 280, loads=0)
    yield from touch(program, 6, "hits", static("cache_hits"), 100)
    yield from touch(program, 7, "misses", static("cache_misses"), 100)
    for thread in range(THREADS):
        yield from touch(program, thread, "lock", static("table_lock"), 100)
        yield from touch(program, thread, "slot", static("per_thread", 8 * thread), 50)
        yield from touch(program, thread, "limit", static("settings"), 70, stores=0)
    yield from touch(program, 2, "received", at(HEAP, 8, 4, 4096), 300)
    yield from touch(program, 3, "sent", at(HEAP, 40, 4, 4096), 300)
    yield from touch(program, 4, "key", at(HEAP, 1 << 20, 2000), 300, stores=0)
    yield from touch(program, 5, "users", at(HEAP, (1 << 20) + 16, 2000), 400, loads=0)
    for i in range(2):
        code, data = at(KERNEL, FUNCTION_BYTES * (i + 1)), at(KERNEL, KERNEL_DATA + 8 * i)
        yield from (access(4 + i, code, data, 200, 55), access(4 + i, code, data, 100, 0, is_store=True))


def library_code(library: Binary, shape: Shape) -> Json:
    """Drawn with a skew, but for a huge library, where the point is to meet many symbols."""
    first, size = library.symbols["work_0"], library.symbols["work_end"] - library.symbols["work_0"]
    count = shape.sampled_library_code
    return at(LIBRARY, first, count, size // count, skewed=count < 10_000)


def background(code: Json) -> Iterator[Json]:
    kernel_code = at(KERNEL, 3 * FUNCTION_BYTES, 3000, 60, skewed=True)
    for where, data, weight in [(code, at(HEAP, 1 << 30, 20_000, 53_688, skewed=True), 43_000),
                                (code, at(HEAP, 1 << 31, 1 << 27, 8), 30_000),
                                (kernel_code, at(KERNEL, KERNEL_DATA + LINE, 0x1F000, 8), 15_000)]:
        yield access(THREAD_OF_LINE, where, data, weight * 44 // 100, 0)
        yield access(THREAD_OF_LINE, where, data, weight * 21 // 100, 1)
        yield access(THREAD_OF_LINE, where, data, weight * 35 // 100, 0, is_store=True)


def accesses(program: Binary, library: Binary, shape: Shape) -> list[Json]:
    if shape.scattered:
        return [access(THREAD_OF_LINE, library_code(library, shape), at(HEAP, 0, 1 << 32), 1, 100)]
    if shape.contended_lines:
        return [*touch(program, 0, "received", at(HEAP, 8, shape.contended_lines), 1),
                *touch(program, 1, "sent", at(HEAP, 40, shape.contended_lines), 1)]
    return [*shared_objects(program), *background(library_code(library, shape))]


class Workloads:
    """Makes recordings in a folder, once each."""

    def __init__(self, folder: Path, simulator: Path) -> None:
        self.folder, self.simulator, self.cache = folder, simulator, folder / "buildid"
        self.kallsyms = write_kallsyms(self.cache)
        self.program = build_program(folder, self.cache)

    def recordings(self, shape: Shape) -> Path:
        """A folder with one recording for each host."""
        digest = hashlib.sha1(repr((shape, self.program.description)).encode() + Path(__file__).read_bytes())
        finished = self.folder / f"hosts-{digest.hexdigest()[:10]}"
        if not finished.exists():
            partial = self.folder / "partial"
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            output_of(self.simulator, partial, text=json.dumps(self.describe(shape)))
            partial.rename(finished)
        return finished

    def recording(self, shape: Shape) -> Path:
        return self.recordings(shape) / "host-00000.data"

    def describe(self, shape: Shape) -> Json:
        library = build_library(self.folder, self.cache, shape.library_functions)
        return {"hosts": shape.hosts, "seed": 1, "sample_count": shape.samples, "start_ns": START_SECONDS * 10**9,
                "duration_ns": 30 * 10**9, "program": self.program.description, "library": library.description,
                "kernel_build_id": KERNEL_ID, "process_count": shape.processes, "thread_count": THREADS,
                "stack_depth": shape.stack_depth, "accesses": accesses(self.program, library, shape)}
