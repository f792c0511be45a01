"""Names in the kernel, from constructed recordings of a stand-in that is compiled as a kernel is."""
import gzip
import lzma
import os
import platform
import subprocess

import pytest

from binaries import place
from harness import hitmap, hitmap_json, run, tool
from kernels import HEAP, SLIDE, address_of, contend, kernel_recording, only_finding, return_address
from perfdata import KERNEL_START
from stand_in_kernel import MODULE_DATA, MODULE_PATH, MODULE_START, StandIn, boot_image, notes

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the stand-in kernel is for x86-64")

MEMORY_OPERAND = r"^(?!nop|lea).*\(%r(?!sp|ip)"


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    return StandIn(tmp_path_factory.mktemp("kernel"))


def access(kernel, function, offset, *calls):
    """The first access of a function through a pointer. `calls` are (caller, callee), from the inside out."""
    callers = [return_address(kernel.kcore, *call) for call in calls]
    return address_of(kernel.kcore, function, MEMORY_OPERAND), HEAP + offset, callers


def record(kernel, path, *accesses, kernel_id=None, module_id=None):
    recording = kernel_recording(kernel_id or kernel.vmlinux.build_id)
    recording.module(MODULE_PATH, MODULE_START, 0x1000, module_id or kernel.module.build_id)
    return contend(recording, *accesses).write(path)


def record_fput(kernel, path, **ids):
    return record(kernel, path, *[access(kernel, "fput", 8)] * 2, **ids)


def summary(finding):
    return finding["object"], sorted(field["name"] for field in finding["fields"] if field["name"])


def as_running(kernel, folder, kernel_id=None, module_id=None):
    """The environment of a made-up host that runs the stand-in."""
    for name in "vmlinux", "ring":
        place(kernel.btf / name, folder / "sys/kernel/btf" / name)
    for name in "kcore", "kallsyms":
        place(kernel.folder / name, folder / "proc" / name)
    (folder / "sys/kernel/notes").write_bytes(notes(kernel_id or kernel.vmlinux.build_id))
    (folder / "sys/module/ring/notes").mkdir(parents=True)
    (folder / "sys/module/ring/notes/.note.gnu.build-id").write_bytes(notes(module_id or kernel.module.build_id))
    return {**os.environ, "SYSFS_PATH": str(folder / "sys"), "PROCFS_PATH": str(folder / "proc")}


def zstd(raw):
    return subprocess.run(["zstd"], input=raw, capture_output=True, check=True).stdout


def install(kernel, root, pack=zstd):
    """The files of a distribution's kernel package. Returns the options that find them."""
    (root / "boot").mkdir(parents=True)
    (root / "boot/vmlinuz-6.12.0").write_bytes(boot_image(kernel.stripped.read_bytes(), pack))
    module = place(kernel.stripped_module, root / MODULE_PATH[1:])
    module.write_bytes(lzma.compress(module.read_bytes()))
    return "--symfs", root, "--kallsyms", kernel.kallsyms


def install_debug_files(kernel, root):
    place(kernel.vmlinux.path, root / "usr/lib/debug/boot/vmlinux-6.12.0")
    debug_file = place(kernel.module.path, root / "usr/lib/debug" / MODULE_PATH[1:].removesuffix(".xz"))
    run("objcopy", "--only-keep-debug", "--compress-debug-sections", debug_file)
    # The module's BTF would give the same fields, so it goes.
    run("objcopy", "--strip-debug", "-R", ".BTF", kernel.module.path, place(kernel.module.path, root / MODULE_PATH[1:]))
    return "--symfs", root


@pytest.fixture(params=["running host", "boot image", "perf record --kcore", "debug files"])
def hunt(request, kernel, tmp_path):
    """Gives the finding of some accesses, with each way to get the kernel's code and types."""
    path, options, environment = tmp_path / "perf.data", (), None
    if request.param == "running host":
        environment = as_running(kernel, tmp_path / "host")
    elif request.param == "boot image":
        options = install(kernel, tmp_path / "root")
    elif request.param == "debug files":
        options = install_debug_files(kernel, tmp_path / "root")
    else:
        for name in "kcore", "kallsyms":
            place(kernel.folder / name, path / "kcore_dir" / name)
        options = "--btf", kernel.btf

    def find(*accesses):
        record(kernel, path / "data" if path.is_dir() else path, *accesses)
        return only_finding(path, *options, env=environment)
    return find


def test_fput_on_a_shared_file(kernel, hunt):
    finding = hunt(*[access(kernel, "fput", 8)] * 2)
    assert summary(finding) == ("struct file", ["f_count"])
    assert finding["verdict"] == "true-sharing" and "per-CPU" in " ".join(finding["advice"])


@pytest.mark.parametrize("function,offset", [("fput", 8), ("ring_push", 0)])
def test_a_name_from_btf_keeps_the_id_that_the_code_gave(kernel, tmp_path, function, offset):
    path = record(kernel, tmp_path / "perf.data", *[access(kernel, function, offset)] * 2)
    by_code = only_finding(path, "--kallsyms", kernel.kallsyms)
    by_type = only_finding(path, *install(kernel, tmp_path / "root"))
    assert by_code["object"] == f"memory used by {function}" and by_type["object"].startswith("struct ")
    assert by_type["former_ids"] == [by_code["id"]]


def test_false_sharing_gets_the_kernels_advice(kernel, hunt):
    finding = hunt(access(kernel, "fput", 8), access(kernel, "seek", 24))
    assert summary(finding) == ("struct file", ["f_count", "f_pos"])
    assert "____cacheline_aligned_in_smp" in " ".join(finding["advice"])


def test_locks_are_one_field_of_their_callers_object(kernel, hunt):
    taken = ("lock_inode", "_raw_spin_lock")
    slow = access(kernel, "queued_spin_lock_slowpath", 8, ("_raw_spin_lock", "lock_slowpath"), taken)
    for spinning in access(kernel, "_raw_spin_lock", 8, taken), slow:
        assert summary(hunt(spinning, spinning)) == ("struct inode", ["i_lock"])
    sleeping = access(kernel, "mutex_lock", 16, ("lock_inode", "mutex_lock"))
    assert summary(hunt(sleeping, sleeping)) == ("struct inode", ["i_mutex"])


def test_a_modules_own_types_and_locks(kernel, hunt):
    finding = hunt(access(kernel, "ring_push", 0), access(kernel, "ring_pop", 8))
    assert (finding["dso"], *summary(finding)) == ("[ring]", "struct ring", ["head", "tail"])
    locking = access(kernel, "_raw_spin_lock", 16, ("ring_lock", "_raw_spin_lock"))
    assert summary(hunt(locking, locking)) == ("struct ring", ["lock"])


@pytest.mark.parametrize("function,offset,expected", [("count_switch", 8, ("struct task_struct", ["switches"])),
                                                      ("ring_count_switch", 8, ("struct task_struct", ["switches"])),
                                                      ("ring_rewind", 24, ("struct file", ["f_pos"]))])
@pytest.mark.parametrize("hunt", ["running host", "boot image"], indirect=True)
def test_per_cpu_variables_and_the_kernels_results_under_kaslr(kernel, hunt, function, offset, expected):
    assert summary(hunt(*[access(kernel, function, offset)] * 2)) == expected


def test_a_modules_variable_is_named_from_its_dwarf(kernel, tmp_path):
    code = kernel.running.at("ring_lock")
    path = record(kernel, tmp_path / "perf.data", (code, MODULE_DATA, []), (code, MODULE_DATA + 8, []))
    options = install_debug_files(kernel, tmp_path / "root")
    finding = only_finding(path, *options, env=as_running(kernel, tmp_path / "host"))
    assert summary(finding) == ("ring_totals", ["popped", "pushed"])
    assert {field["code"][0]["source"].split(":")[0] for field in finding["fields"]} == {"module.c"}


def test_btf_follows_pointers_and_never_contradicts_dwarf(kernel, tmp_path):
    (tmp_path / "list").write_text(run("nm", kernel.vmlinux.path).stdout)
    listing = run(tool("compare_btf"), kernel.vmlinux.path, kernel.stripped, tmp_path / "list").stdout
    rows = [line.split("\t") for line in listing.splitlines()]
    named = {(row[1], row[6], int(row[7])) for row in rows if row[6]}
    assert named >= {("seek", "struct file", 24), ("grow", "struct inode", 0), ("count_read", "struct file", 32),
                     ("mark_dirty", "struct inode", 12), ("rewind_descriptor", "struct file", 24),
                     ("put_opaque", "struct file", 0), ("repair.cold", "struct inode", 32)}
    assert "different" not in {row[3] for row in rows}
    assert address_of(kernel.vmlinux.path, "bump_version.isra.0", MEMORY_OPERAND)
    assert ["after_range", "dwarf only"] in [[row[1], row[3]] for row in rows]
    assert not [function for function, *_ in named if function.startswith(("bump_version", "after_range"))]


def test_static_functions_of_one_name_get_no_prototype(kernel, tmp_path):
    (tmp_path / "list").write_text(kernel.kallsyms.read_text().replace(" grow\n", " fput\n"))
    path = record_fput(kernel, tmp_path / "perf.data")
    finding = only_finding(path, "--kallsyms", tmp_path / "list", "--vmlinux", kernel.stripped)
    assert finding["object"] == "memory used by fput"


def legacy_lz4(raw):
    """Two blocks, each of them one run of literals."""
    halves = raw[:len(raw) // 2], raw[len(raw) // 2:]
    blocks = [b"\xf0" + b"\xff" * ((len(half) - 15) // 255) + bytes([(len(half) - 15) % 255]) + half for half in halves]
    return b"\x02\x21\x4c\x18" + b"".join(len(block).to_bytes(4, "little") + block for block in blocks)


@pytest.mark.parametrize("pack", [gzip.compress, lzma.compress, legacy_lz4])
def test_a_boot_image_may_be_named(kernel, tmp_path, pack):
    (tmp_path / "bzImage").write_bytes(boot_image(kernel.stripped.read_bytes(), pack))
    path = record_fput(kernel, tmp_path / "perf.data")
    finding = only_finding(path, "--kallsyms", kernel.kallsyms, "--vmlinux", tmp_path / "bzImage")
    assert finding["object"] == "struct file"
    (tmp_path / "bzImage").write_bytes(boot_image(kernel.stripped.read_bytes(), lambda raw: pack(raw)[:-40]))
    finding = only_finding(path, "--kallsyms", kernel.kallsyms, "--vmlinux", tmp_path / "bzImage")
    assert finding["object"] == "memory used by fput"


def test_a_vmlinux_with_no_dwarf_is_enough(kernel, tmp_path):
    path = record_fput(kernel, tmp_path / "perf.data")
    assert only_finding(path, "--vmlinux", kernel.without_dwarf)["object"] == "struct file"


def test_another_kernels_code_and_types_are_not_used(kernel, tmp_path):
    path = record_fput(kernel, tmp_path / "perf.data", kernel_id="77" * 20)
    options = *install(kernel, tmp_path / "root"), "--vmlinux", kernel.stripped
    finding = only_finding(path, *options, env=as_running(kernel, tmp_path / "host"))
    assert summary(finding) == ("memory used by fput", [])


def test_another_build_of_a_module_is_not_used(kernel, tmp_path):
    path = record(kernel, tmp_path / "perf.data", *[access(kernel, "ring_push", 0)] * 2, module_id="77" * 20)
    finding = only_finding(path, *install(kernel, tmp_path / "root"), env=as_running(kernel, tmp_path / "host"))
    assert summary(finding) == ("memory used by ring_push", [])


def test_with_symbols_alone_a_lock_goes_by_its_caller(kernel, tmp_path):
    for calls, name in ([("lock_inode", "_raw_spin_lock")], "lock_inode"), ([], "unknown callers of locks"):
        path = record(kernel, tmp_path / "perf.data", *[access(kernel, "_raw_spin_lock", 8, *calls)] * 2)
        finding = only_finding(path, "--kallsyms", kernel.kallsyms)
        assert (finding["dso"], finding["object"]) == ("[kernel.kallsyms]", f"memory used by {name}")


def test_callers_with_no_symbol_count_from_the_kernels_start(tmp_path):
    for host, slide in ("a", SLIDE), ("b", 0x400000):
        recording, start = kernel_recording("77" * 20, slide), KERNEL_START + slide
        recording.host = host
        contend(recording, *[(start + 0x1000, HEAP, [start + 0x2345])] * 2).write(tmp_path / f"{host}.data")
    [finding] = hitmap_json("hunt", tmp_path / "a.data", tmp_path / "b.data")["findings"]
    assert [code["callers"][0] for code in finding["fields"][0]["code"]] == ["[kernel.kallsyms]+0x2345"]
    assert "<- [kernel.kallsyms]+0x2345" in hitmap("c2c", "--stdio", tmp_path / "a.data").stdout


@pytest.mark.parametrize("contents", [None, b"", b"\x9f\xeb\x01\x00\x18\x00\x00\x00" + b"\xff" * 40])
def test_btf_that_cannot_be_read_is_an_error(kernel, tmp_path, contents):
    if contents is not None:
        (tmp_path / "types").write_bytes(contents)
    done = hitmap("hunt", record_fput(kernel, tmp_path / "perf.data"), "--btf", tmp_path / "types", status=1)
    assert done.stderr.count("\n") == 1 and f"--btf {tmp_path / 'types'}: " in done.stderr
