"""The benchmark's real recordings, made on this machine with the timer."""
import os
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

import ceph
from workload import output_of

SOURCE = Path(__file__).parents[2]


class RealRecordings:
    """Makes each recording in a folder, once."""

    def __init__(self, folder: Path, perf: str, hitmap: Path) -> None:
        self.folder, self.perf, self.hitmap = folder, perf, hitmap
        self.cache = folder / "buildid"
        self.ceph_root = folder / "ceph-packages"

    def made_once(self, name: str, record: Callable[[Path], None]) -> Path:
        finished = self.folder / name
        if not finished.exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            partial = self.folder / "partial.data"
            record(partial)
            partial.rename(finished)
        return finished

    def record_build(self, output: Path, target: str, *options: str) -> None:
        build = self.folder / "build"
        shutil.rmtree(build, ignore_errors=True)
        output_of("cmake", "-S", SOURCE, "-B", build, "-G", "Ninja")
        argv = [self.perf, "--buildid-dir", self.cache, "record", "-q", "-e", "cpu-clock", *options, "-o", output, "--",
                "cmake", "--build", build, "--target", target, "--parallel", len(os.sched_getaffinity(0))]
        subprocess.run([str(word) for word in argv], check=True, stdout=subprocess.DEVNULL,
                       env={**os.environ, "CCACHE_DISABLE": "1"})

    def build_with_chains(self) -> Path:
        """This project's build. The compiler has no frame pointers, so many of its chains are broken."""
        return self.made_once("build.data", lambda output: self.record_build(output, "hitmap", "-g", "-F", "4000"))

    def build_with_dwarf_stacks(self) -> Path:
        options = ("--call-graph", "dwarf", "-F", "4000", "--mmap-pages", "64M")
        return self.made_once("dwarf.data", lambda output: self.record_build(output, "reporter", *options))

    def ceph_osd(self) -> Path:
        def record(output: Path) -> None:
            ceph.unpack(self.ceph_root)
            with ceph.busy_osd(self.ceph_root, self.folder / "ceph-cluster") as pid:
                output_of(self.hitmap, "record", "-q", "--method", "timer", "--perf", self.perf, "-p", pid,
                          "--duration", f"{ceph.BUSY_SECONDS - 5}s", "-o", output)

        return self.made_once("ceph.data", record)
