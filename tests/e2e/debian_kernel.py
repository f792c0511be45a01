#!/usr/bin/python3 -B
"""Compares names from BTF with names from DWARF on Debian's kernel, and hunts a constructed recording of fput.

    tests/e2e/debian_kernel.py FOLDER [RELEASE]

Downloads the kernel and its debug package into FOLDER with apt-get, unless they are there: about 360 MB, and
1.8 GB unpacked. Needs the programs of ./run test, in build/ or $HITMAP_BUILD. Exits with 1 if a target is missed.
"""
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from harness import run, tool
from kernels import HEAP, SLIDE, address_of, contend, kernel_recording, only_finding

THROUGH_POINTER = "3", "4"  # of enum naming
LEAST_NAMED, LEAST_AGREED = 0.5, 0.99


def newest_release() -> str:
    listed = run("apt-cache", "search", "--names-only", r"^linux-image-[0-9].*-cloud-amd64-dbg$").stdout
    releases: list[str] = re.findall(r"(?m)^linux-image-(\d+\.\d+\.\d\S*)-dbg ", listed)
    if not releases:
        sys.exit("apt knows no debug package of Debian's cloud-amd64 kernel")
    return max(releases, key=lambda release: [int(number) for number in re.findall(r"\d+", release)])


def unpack(folder: Path, release: str, kind: str) -> Path:
    root, package = folder / f"{release}-{kind}", f"linux-image-{release}-{kind}"
    if not root.exists():
        if not list(folder.glob(f"{package}_*.deb")):
            subprocess.run(["apt-get", "download", package], cwd=folder, check=True)
        run("dpkg", "-x", next(folder.glob(f"{package}_*.deb")), f"{root}.part", timeout=1800)
        Path(f"{root}.part").rename(root)
    return root


def report(title: str, relations: Counter[str]) -> tuple[float, float]:
    """Returns the part of DWARF's names that BTF has too, and the part of those on which they agree."""
    both = relations["same"] + relations["nested"] + relations["different"]
    named, agreed = both / (both + relations["dwarf only"]), 1 - relations["different"] / both
    print(f"{title}: DWARF names {both + relations['dwarf only']:,}, and BTF {both:,} of them ({named:.1%})\n"
          f"  they agree on {agreed:.2%}: {relations['same']:,} same, {relations['nested']:,} nested, "
          f"{relations['different']:,} different")
    return named, agreed


def compare(vmlinux: Path, boot_image: Path, symbols: Path) -> bool:
    listing = run(tool("compare_btf"), vmlinux, boot_image, symbols, timeout=1800).stdout
    rows = [line.split("\t") for line in listing.splitlines()]
    named, agreed = report("through a pointer", Counter(row[3] for row in rows if row[2] in THROUGH_POINTER))
    _, agreed_in_all = report("with static and stack variables", Counter(row[3] for row in rows))
    print(f"BTF alone names {sum(row[3] == 'btf only' for row in rows):,} more, which nothing checks")
    return named >= LEAST_NAMED and min(agreed, agreed_in_all) >= LEAST_AGREED


def hunt_fput(release: str, vmlinux: Path, root: Path, symbols: Path) -> bool:
    """The vmlinux only says where the instruction is. hitmap gets the boot image and the symbols."""
    build_id = run("readelf", "-n", vmlinux).stdout.split("Build ID: ")[1].split()[0]
    access = address_of(vmlinux, "fput", "^lock") + SLIDE, HEAP, []
    with tempfile.TemporaryDirectory() as folder:
        path = contend(kernel_recording(build_id, release=release), access, access).write(Path(folder) / "perf.data")
        finding = only_finding(path, "--symfs", root, "--kallsyms", symbols)
    fields = [field["name"] for field in finding["fields"]]
    print(f"fput on a shared file, constructed: {finding['object']}, {fields}")
    return fields in (["f_count"], ["f_ref"]) and finding["object"] == "struct file"  # renamed in Linux 6.13


def main() -> int:
    if len(sys.argv) not in (2, 3) or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    folder = Path(sys.argv[1]).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    release = sys.argv[2] if len(sys.argv) == 3 else newest_release()
    root, debug = unpack(folder, release, "unsigned"), unpack(folder, release, "dbg") / "usr/lib/debug/boot"
    vmlinux, symbols = debug / f"vmlinux-{release}", debug / f"System.map-{release}"
    print(f"Linux {release}")
    results = compare(vmlinux, root / f"boot/vmlinuz-{release}", symbols), hunt_fput(release, vmlinux, root, symbols)
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
