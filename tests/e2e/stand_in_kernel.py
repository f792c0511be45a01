"""Builds tests/programs/kernel into the files that a kernel and a module come as."""
import re
import struct

from binaries import Binary, compile_to
from harness import ROOT, run
from kernels import SLIDE
from perfdata import KERNEL_START

SOURCES = ROOT / "tests/programs/kernel"
MODULE_START = 0xFFFFFFFFC0400000
MODULE_DATA = MODULE_START - 0x200000
MODULE_PATH = "/lib/modules/6.12.0/kernel/ring.ko.xz"
FLAGS = ["-O2", "-g", "-gbtf", "-fno-pie", "-mcmodel=kernel", "-pg", "-mfentry", "-fno-stack-protector",
         "-fno-asynchronous-unwind-tables", "-fcf-protection=none", "-fno-ipa-ra", "-c"]


def linked_at(start):
    return "-static", "-nostdlib", f"-Wl,-e,fput,--defsym=KERNEL_START={start:#x},-T,{SOURCES}/kernel.lds"


def section(path, name):
    run("objcopy", f"--dump-section={name}={path}.section", path, f"{path}.unused")
    return path.with_name(f"{path.name}.section").read_bytes()


def btf_entries(btf):
    """Each type as (its words, the positions of the names in them, those of the type ids); and the strings."""
    header, types_at, types_bytes, strings_at, strings_bytes = struct.unpack_from("<5I", btf, 4)
    words = list(struct.unpack_from(f"<{types_bytes // 4}I", btf, header + types_at))
    entries = []
    while words:
        kind, count = words[1] >> 24 & 31, words[1] & 0xFFFF
        # Words that follow, and then for each of `count` items: its words, its name and its type.
        extra, item, name, type_ = {1: (1, 0, None, None), 3: (3, 0, None, None), 4: (0, 3, 0, 1), 5: (0, 3, 0, 1),
                                    6: (0, 2, 0, None), 13: (0, 2, 0, 1), 14: (1, 0, None, None),
                                    15: (0, 3, None, 0)}.get(kind, (0, 0, None, None))
        items = range(3, 3 + item * count, item or 1)
        names = [0] + [at + name for at in items if name is not None]
        ids = [3, 4] if kind == 3 else [2] * (kind in (2, 8, 9, 10, 11, 12, 13, 14))
        ids += [at + type_ for at in items if type_ is not None]
        entries.append((words[:3 + extra + item * count], names, ids))
        del words[:3 + extra + item * count]
    return entries, btf[header + strings_at:][:strings_bytes]


def split_btf(own, base):
    """A module's BTF goes on from the kernel's: its ids and names count from the ends of that."""
    base_entries, base_strings = btf_entries(base)
    entries, strings = btf_entries(own)
    types = b""
    for words, names, ids in entries:
        # As pahole does, it leaves to the kernel's BTF what the module only declares.
        if words[1] >> 24 & 31 in (12, 14) and not strings[words[0]:].startswith(b"ring_"):
            words[0] = 0
        for at in names:
            words[at] += len(base_strings) * bool(words[at])
        for at in ids:
            words[at] += len(base_entries) * bool(words[at])
        types += struct.pack(f"<{len(words)}I", *words)
    return struct.pack("<HBB5I", 0xEB9F, 1, 0, 24, 0, len(types), len(types), len(strings)) + types + strings


def boot_image(vmlinux, pack):
    """A bzImage: setup sectors, some code, and the packed vmlinux with its size."""
    payload = pack(vmlinux) + struct.pack("<I", len(vmlinux))
    setup = bytearray(3 * 512 + 100)
    setup[0x1F1] = 2
    setup[0x202:0x206] = b"HdrS"
    struct.pack_into("<II", setup, 0x248, 100, len(payload))
    return bytes(setup) + payload + bytes(64)


def notes(build_id):
    return struct.pack("=III4s", 4, 20, 3, b"GNU") + bytes.fromhex(build_id)


class StandIn:
    def __init__(self, folder):
        self.folder = folder
        for name in "kernel", "module":
            run("gcc", *FLAGS, "-o", folder / f"{name}.o", SOURCES / f"{name}.c")
        self.vmlinux = compile_to(folder / "vmlinux", folder / "kernel.o", *linked_at(KERNEL_START))
        self.stripped, self.without_dwarf = folder / "stripped", folder / "without-dwarf"
        run("objcopy", "--strip-all", self.vmlinux.path, self.stripped)
        run("objcopy", "--strip-debug", self.vmlinux.path, self.without_dwarf)
        self.btf = folder / "btf"
        self.btf.mkdir()
        kernel_btf = section(self.vmlinux.path, ".BTF")
        (self.btf / "vmlinux").write_bytes(kernel_btf)
        (self.btf / "ring").write_bytes(split_btf(section(folder / "module.o", ".BTF"), kernel_btf))
        self.module = compile_to(folder / "ring.debug", folder / "module.o", "-r", "-nostdlib")
        self.stripped_module = folder / "ring.ko"
        run("objcopy", "--strip-debug", "-R", ".BTF", f"--add-section=.BTF={self.btf}/ring", self.module.path,
            self.stripped_module)
        self.boot()

    def boot(self):
        """Links both where a boot would have put them. The file's segments then serve as a kcore."""
        moved, self.kcore, self.kallsyms = self.folder / "moved.o", self.folder / "kcore", self.folder / "kallsyms"
        run("objcopy", "--rename-section=.text=.ring_text", "--rename-section=.bss=.ring_bss",
            self.folder / "module.o", moved)
        run("gcc", *linked_at(KERNEL_START + SLIDE), "-o", self.kcore, self.folder / "kernel.o", moved,
            f"-Wl,--section-start=.ring_text={MODULE_START:#x}", f"-Wl,--section-start=.ring_bss={MODULE_DATA:#x}")
        self.running = Binary(self.kcore)
        listed = run("nm", "-n", self.kcore).stdout
        self.kallsyms.write_text(re.sub(r"(?m) ring_\w+$", "\\g<0>\t[ring]", listed))
