"""What an address is called: in programs, libraries, JIT code, the kernel and its modules."""
import gzip
import lzma
import os
import platform
import re
import shutil
import struct
import subprocess
from pathlib import Path

import pytest

from binaries import PID, Binary, cache_entry, compile_to, names, place, resolve
from harness import ROOT, run
from perfdata import KERNEL_START, Event, Recording

SOURCE = ROOT / "tests/programs/symbols/places.c"
KERNEL_ID = "6b" * 20
SLIDE = 0x1A00000
MODULE_START = 0xFFFFFFFFC0400000
on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 toolchain")


@pytest.fixture(autouse=True)
def empty_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))


def data_of(rows, *keys):
    return [tuple(row["data"][key] for key in keys) for row in rows]


@pytest.mark.parametrize("flags", [["-pie"], ["-no-pie"], ["-static"], ["-fuse-ld=gold"], ["-Wl,-z,noseparate-code"]])
@pytest.mark.parametrize("data_maps", [True, False])
def test_static_data_with_or_without_its_maps(tmp_path, flags, data_maps):
    binary, recording = compile_to(tmp_path / "places", SOURCE, "-O0", "-fPIE", *flags), Recording()
    binary.map_into(recording, data=data_maps)
    expected = [("constant", 8, False), ("relocated", 8, False), ("initialized", 63, True), ("small", 0, True),
                ("large", 0, True), ("large", (1 << 20) - 1, True)]
    for name, offset, _ in expected:
        recording.load(PID, binary.at("main"), binary.at(name) + offset)
    rows = resolve(recording, tmp_path)
    assert data_of(rows, "symbol", "offset", "writable") == expected
    assert set(data_of(rows, "object")) == {("places",)}


def test_a_heap_that_starts_in_bss_and_memory_that_is_not_static(tmp_path):
    binary, recording = compile_to(tmp_path / "places", SOURCE, "-no-pie"), Recording()
    binary.map_into(recording)
    heap = (binary.at("large") + 0x8000) & -4096
    recording.mmap(PID, heap, 4 << 20, "[heap]", prot="rw")
    recording.mmap(PID, 0x7F0000000000, 4096, "/dev/shm/ring", offset=8192, prot="rw", shared=True)
    for address in heap, heap + (3 << 20), 0x7F0000000040, 0x7E0000000000:
        recording.load(PID, binary.at("main"), address)
    rows = resolve(recording, tmp_path)
    assert data_of(rows, "object", "symbol", "problem") == [
        ("places", "large", None), ("[heap]", None, None), ("ring", None, None), (None, None, None)]
    assert rows[2]["data"]["address"] == 8192 + 0x40


def test_text_in_several_segments(tmp_path):
    source = '__attribute__((section(".far"))) int distant(void) { return 1; }\nlong total = 1;\nint main(void) {}'
    binary = compile_to(tmp_path / "far", source, "-xc", "-no-pie", "-Wl,--section-start=.far=0x10000000")
    rows = resolve(binary.recorded(code=["main", "distant"], data=["total"]), tmp_path)
    assert (names(rows), names(rows, "data")) == (["main", "distant"], ["total", "total"])


def test_a_linker_marker_does_not_hide_a_variable(tmp_path):
    source = '''.data\n.type counter,@object\ncounter: .quad 0\n.size counter,8
                .globl __marker\n.type __marker,@object\n.set __marker,counter\n.size __marker,0
                .text\nentry: .long 0'''
    binary = compile_to(tmp_path / "marked", source.replace("@", "%"), "-xassembler", "-shared", "-nostdlib")
    assert names(resolve(binary.recorded(code=["entry"], data=["counter"]), tmp_path), "data") == ["counter"]


MANGLED = {
    "_ZN4shop4Cart3addEi": "shop::Cart::add(int)",
    "_ZN4shop4CartD0Ev": "shop::Cart::~Cart()",
    "_ZN4shop4CartD2Ev": "shop::Cart::~Cart()",
    "_ZN4shop4Cart3addEi.cold": "shop::Cart::add(int) [clone .cold]",
    "_ZN4core3ptr13drop_in_place17h0123456789abcdefE": "core::ptr::drop_in_place",
    "_ZN4core3ptr13drop_in_place17hfedcba9876543210E": "core::ptr::drop_in_place",
    "_RNvNtCs1234_7mycrate4cart3add": "mycrate::cart::add",
    "camlStdlib__List__map_123": "Stdlib.List.map_123",
    "ra": "ra",
    "_Znonsense": "_Znonsense",
}


def test_demangling_keeps_namesakes_apart(tmp_path):
    source = "".join(f".type {name},%function\n{name}: .long 0\n.size {name},4\n" for name in MANGLED)
    binary = compile_to(tmp_path / "mangled", source, "-xassembler", "-shared", "-nostdlib")
    recording = binary.recorded(code=MANGLED, data=["ra"])
    rows = resolve(recording, tmp_path)
    assert names(rows) == list(MANGLED.values())
    assert len({(row["code"]["symbol"], row["code"]["ordinal"]) for row in rows}) == len(MANGLED)
    assert names(resolve(recording, tmp_path, "--no-demangle")) == list(MANGLED)


CALLER = "int first(void), second(void), third(void); void *call(void) { first(); second(); third(); return third; }"


@pytest.mark.parametrize("prefix,flags", [("", []), ("", ["-fcf-protection", "-Wl,-z,ibtplt"]), ("", ["-Wl,-z,now"]),
                                          ("", ["-fuse-ld=gold"]), ("aarch64-linux-gnu-", [])])
def test_plt_stubs_are_named_as_objdump_names_them(tmp_path, prefix, flags):
    if not shutil.which(prefix + "gcc") or (flags and platform.machine() != "x86_64"):
        pytest.skip("this toolchain is not installed")
    binary = compile_to(tmp_path / "caller.so", CALLER, "-xc", "-shared", "-fPIC", *flags, compiler=prefix + "gcc")
    stubs = re.findall(r"^(\w+) <(\w+@plt)>:", run(prefix + "objdump", "-d", binary.path).stdout, re.MULTILINE)
    recording = Recording()
    binary.map_into(recording)
    for address, _ in stubs:
        recording.load(PID, binary.base + int(address, 16) + 4, 0)
    assert len(stubs) >= 2 and names(resolve(recording, tmp_path)) == [name for _, name in stubs]


@pytest.mark.parametrize("library", ["libc.so.6", "libstdc++.so.6"])
def test_every_function_of_a_system_library_has_the_name_that_perf_gives(reference_perf, tmp_path, library):
    path = Path(run("gcc", f"-print-file-name={library}").stdout.strip()).resolve()
    if not path.is_file():
        pytest.skip(f"{library} is not installed")
    binary, recording = Binary(path), Recording(Event("cycles"))
    binary.map_into(recording, data=False)
    for section, step in (".text", 61), (".plt", 16), (".plt.got", 8), (".plt.sec", 16):
        start, size = binary.sections.get(section, (0, 0))
        for address in range(start, start + size, step):
            recording.sample(PID, binary.base + address)
    data = recording.write(tmp_path / "perf.data")
    theirs = run(reference_perf, "script", "-i", data, "-F", "ip,sym", "--no-demangle").stdout.splitlines()
    ours = [name or "[unknown]" for name in names(resolve(data, tmp_path, "--no-demangle"))]
    assert ours == [line.split()[1] for line in theirs] and len(set(ours)) > 1000


def test_jit_map(tmp_path):
    (tmp_path / "tmp").mkdir()
    (tmp_path / f"tmp/perf-{PID}.map").write_text(
        "7f0000001000 40 replaced\n0x7f0000001000 0x80 LazyCompile:*add cart.js:12\r\nnonsense\n"
        "7f0000002000 100 outer\n7f0000002040 10 in\n7f0000003000 10 unfinished line")
    recording = Recording()
    recording.mmap(PID, 0x7F0000000000, 1 << 20, "//anon", prot="rwx")
    for offset in 0x1000, 0x107F, 0x1080, 0x2048, 0x2050, 0x3000:
        recording.load(PID, 0x7F0000000000 + offset, 0)
    assert names(resolve(recording, tmp_path, "--symfs", tmp_path)) == [
        "LazyCompile:*add cart.js:12", "LazyCompile:*add cart.js:12", None, "in", "outer", "unfinished line"]
    assert "JIT map" in resolve(recording, tmp_path)[0]["code"]["problem"]


def kallsyms(slide, module_start=MODULE_START):
    core = [(0, "T", "_text"), (0, "T", "startup"), (0x1000, "t", "schedule"), (0x1200, "T", ".Llabel"),
            (0x2000, "T", "_etext"), (0x3000, "D", "__start_rodata"), (0x3040, "d", "operations"),
            (0x4000, "D", "__end_rodata"), (0x5000, "D", "jiffies"), (0x5040, "b", "counters"), (0x6000, "B", "_end")]
    lines = [f"{0x1000:016x} D per_cpu_offset"]
    lines += [f"{KERNEL_START + slide + offset:016x} {kind} {name}" for offset, kind, name in core]
    lines += [f"{module_start + offset:016x} {kind} {name}\t[my_driver]" for offset, kind, name in
              [(0x100, "t", "driver_poll"), (0, "t", "driver_open"), (-0x200000, "b", "driver_statistics")]]
    return "\n".join(lines) + "\n"


def kernel_recording(*samples, module_id=None, module_path="/lib/modules/6.12.0/my-driver.ko"):
    recording = Recording()
    recording.kernel(KERNEL_START + SLIDE, 0x2000, KERNEL_ID)
    recording.module(module_path, MODULE_START, 0x4000, module_id)
    for code, data in samples:
        recording.load(0, code, data)
    return recording


def cached_kallsyms(folder, text):
    entry = cache_entry(folder / "cache", KERNEL_ID)
    entry.mkdir(parents=True, exist_ok=True)
    (entry / "kallsyms").write_text(text)
    return "--buildid-dir", folder / "cache"


def test_kallsyms_from_any_boot_gives_the_same_kernel_addresses(tmp_path):
    text = KERNEL_START + SLIDE
    recording = kernel_recording((text + 4, text + 0x3048), (text + 0x1300, text + 0x5048), (text, 0xFFFF888000001000))
    answers = [resolve(recording, tmp_path, *cached_kallsyms(tmp_path, kallsyms(slide))) for slide in (SLIDE, 0x400000)]
    assert answers[0] == answers[1]
    assert names(answers[0]) == ["startup", "schedule", "startup"]
    assert data_of(answers[0], "object", "symbol", "offset", "writable") == [
        ("[kernel.kallsyms]", "operations", 8, False), ("[kernel.kallsyms]", "counters", 8, True), (None, None, 0, False)]


def test_modules_are_named_only_by_a_list_of_that_load(tmp_path):
    recording = kernel_recording((MODULE_START + 0x108, MODULE_START - 0x200000 + 8))
    [row] = resolve(recording, tmp_path, *cached_kallsyms(tmp_path, kallsyms(SLIDE)))
    assert (row["code"]["symbol"], row["code"]["problem"]) == ("driver_poll", None)
    assert (row["data"]["object"], row["data"]["symbol"], row["data"]["offset"]) == ("[my_driver]", "driver_statistics", 8)
    for other_load in kallsyms(0x400000), kallsyms(SLIDE, MODULE_START - 0x1000):
        [row] = resolve(recording, tmp_path, *cached_kallsyms(tmp_path, other_load))
        assert (row["code"]["symbol"], row["data"]["symbol"], row["code"]["problem"]) == (None, None, "not found")


def test_a_foreign_kernel_is_not_named_from_ours_unless_the_user_says(tmp_path):
    recording = kernel_recording((KERNEL_START + SLIDE + 0x1000, 0))
    [row] = resolve(recording, tmp_path)
    assert (row["code"]["symbol"], row["code"]["problem"]) == (None, "not found")
    assert names(resolve(recording, tmp_path, "--kallsyms", "/dev/stdin", input=kallsyms(0))) == ["schedule"]


@pytest.mark.parametrize("text,problem", [(re.sub(r"(?m)^\w+", "0" * 16, kallsyms(0)), "kptr_restrict"),
                                          (kallsyms(0).replace(" _text", " other"), "lacks the symbol")])
def test_useless_kallsyms_says_why(tmp_path, text, problem):
    [row] = resolve(kernel_recording((KERNEL_START + SLIDE + 0x1000, 0)), tmp_path, *cached_kallsyms(tmp_path, text))
    assert row["code"]["symbol"] is None and problem in row["code"]["problem"]


@on_x86
def test_vmlinux_under_kaslr(tmp_path):
    source = 'asm(".globl _text; _text: nop");\nlong jiffies = 1;\nvoid schedule(void) { jiffies++; }'
    flags = ["-xc", "-g", "-static", "-nostdlib", "-fno-pie", "-mcmodel=kernel", "-Wl,-e,schedule",
             f"-Wl,-Ttext={KERNEL_START:#x}"]
    kernel = compile_to(tmp_path / "vmlinux", source, *flags, f"-Wl,--build-id=0x{KERNEL_ID}")
    recording = kernel_recording((kernel.at("schedule") + SLIDE, kernel.at("jiffies") + SLIDE))
    place(kernel.path, tmp_path / "root/usr/lib/debug/boot/vmlinux-6.12.0")
    for options in ("--vmlinux", kernel.path), ("--symfs", tmp_path / "root"):
        [row] = resolve(recording, tmp_path, *options)
        assert (row["code"]["symbol"], row["code"]["line"], row["data"]["symbol"]) == ("schedule", "<stdin>:3", "jiffies")
    (tmp_path / "vmlinux").unlink()  # or it would be found beside the recording
    [row] = resolve(recording, tmp_path, "--vmlinux", compile_to(tmp_path / "other", source, *flags).path)
    assert row["code"]["symbol"] is None and "another build-id" in row["code"]["problem"]


def zstd(raw):
    return subprocess.run(["zstd"], input=raw, capture_output=True, check=True).stdout


@pytest.mark.parametrize("suffix,pack", [("", bytes), (".gz", gzip.compress), (".xz", lzma.compress), (".zst", zstd)])
def test_module_file_is_laid_out_as_the_kernel_does(tmp_path, suffix, pack):
    parts = [(".text", "driver_open", 0x24), (".init.text", "driver_init", 0x100), (".text.unlikely", "driver_fail", 8)]
    source = "".join(f'.section {section},"ax"\n.balign 16\n.type {name},%function\n{name}: .skip {size}\n'
                     f".size {name},{size}\n" for section, name, size in parts)
    module = compile_to(tmp_path / "object", source, "-xassembler", "-r", "-nostdlib", "-Wl,--unique=.text.*")
    path = tmp_path / f"my-driver.ko{suffix}"
    path.write_bytes(pack(module.path.read_bytes()))
    recording = kernel_recording(*[(MODULE_START + offset, 0) for offset in (0x20, 0x30, 0x40)],
                                 module_id=module.build_id, module_path=str(path))
    assert names(resolve(recording, tmp_path)) == ["driver_open", "driver_fail", None]


def running_kernel_id():
    notes = Path("/sys/kernel/notes").read_bytes()
    found = notes.find(struct.pack("=III4s", 4, 20, 3, b"GNU"))
    return notes[found + 16:found + 36].hex() if found >= 0 else None


def test_the_running_kernel_names_its_own_recordings(tmp_path):
    listed = dict(re.findall(r"(?m)^(\w+) T (_text|schedule)$", Path("/proc/kallsyms").read_text()))
    addresses = {name: int(address, 16) for address, name in listed.items()}
    if len(addresses) < 2 or not running_kernel_id():
        pytest.skip("the kernel hides its addresses, or has no build-id")
    recording = Recording()
    recording.kernel(addresses["_text"], build_id=running_kernel_id())
    recording.load(0, addresses["schedule"] + 1, 0)
    assert names(resolve(recording, tmp_path)) == ["schedule"]


def test_our_own_vdso_names_a_recording_of_it(tmp_path):
    start, end = (int(part, 16) for part in re.search(r"(\w+)-(\w+) .*\[vdso\]", Path("/proc/self/maps").read_text()).groups())
    with open("/proc/self/mem", "rb", buffering=0) as memory:
        (tmp_path / "vdso").write_bytes(os.pread(memory.fileno(), end - start, start))
    address = re.search(r"(\w+) T __\w+_clock_getres", run("nm", "-D", tmp_path / "vdso").stdout)[1]
    for build_id, is_named in (Binary(tmp_path / "vdso").build_id, True), ("77" * 20, False):
        recording = Recording()
        recording.mmap(PID, start, end - start, "[vdso]", build_id=build_id)
        recording.load(PID, start + int(address, 16), 0)
        assert ("clock_getres" in str(names(resolve(recording, tmp_path)))) == is_named
