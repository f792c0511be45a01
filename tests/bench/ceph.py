"""A busy Ceph storage daemon, from Debian's packages: a large C++ program with its DWARF.

Nothing is installed. The daemons listen on loopback, and keep their objects in memory.
"""
import os
import re
import shutil
import subprocess
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from fleet import free_endpoints
from workload import output_of

PROGRAMS = ("ceph-mon", "ceph-osd")
SHARED_FILES = ("ceph-base", "ceph-common", "librados2")
DEBUG_FILES = ("ceph-osd-dbg", "librados2-dbg")
BUSY_SECONDS = 35

CONFIG = """
[global]
fsid = {fsid}
mon_host = {monitor}
public_addr = 127.0.0.1
cluster_addr = 127.0.0.1
auth_cluster_required = none
auth_service_required = none
auth_client_required = none
run_dir = {folder}
admin_socket =
crash_dir = {folder}
log_file = {folder}/$name.log
mon_cluster_log_file = {folder}/cluster.log
mon_data = {folder}/mon
osd_data = {folder}/osd
plugin_dir = {libraries}/ceph
erasure_code_dir = {libraries}/ceph/erasure-code
osd_class_dir = {libraries}/rados-classes
osd_objectstore = memstore
memstore_device_bytes = 4G
osd_pool_default_size = 1
osd_crush_chooseleaf_type = 0
"""


def unpack(root: Path) -> None:
    """The programs, their debug files, and whatever they need that this machine lacks."""
    if root.exists():
        return
    partial = root.with_suffix(".partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    plan = output_of("apt-get", "--simulate", "install", "--no-install-recommends", *PROGRAMS)
    packages = {*re.findall(r"^Inst (\S+)", plan, re.M), *PROGRAMS, *SHARED_FILES, *DEBUG_FILES}
    subprocess.run(["apt-get", "download", "-qq", *sorted(packages)], cwd=partial, check=True)
    for package in partial.glob("*.deb"):
        output_of("dpkg-deb", "-x", package, partial)
        package.unlink()
    partial.rename(root)


class Programs:
    def __init__(self, root: Path, folder: Path) -> None:
        self.root, self.config = root, folder / "ceph.conf"
        self.libraries = next(root.glob("usr/lib/*/ceph/erasure-code")).parents[1]
        searched = [self.libraries, self.libraries / "ceph", *root.glob("lib/*-linux-gnu")]
        self.environment = {**os.environ, "CEPH_CONF": str(self.config),
                            "LD_LIBRARY_PATH": ":".join(map(str, searched)),
                            "PYTHONPATH": str(root / "usr/lib/python3/dist-packages")}

    def start(self, name: str, *arguments: object) -> subprocess.Popen[bytes]:
        argv = [str(word) for word in (self.root / "usr/bin" / name, *arguments)]
        return subprocess.Popen(argv, env=self.environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    @contextmanager
    def running(self, name: str, *arguments: object) -> Iterator[subprocess.Popen[bytes]]:
        with self.start(name, *arguments) as process:
            try:
                yield process
            finally:
                process.kill()

    def run(self, name: str, *arguments: object) -> None:
        with self.running(name, *arguments) as process:
            if process.wait(timeout=120):
                raise SystemExit(f"{name} {arguments} failed; its log is in {self.config.parent}")


@contextmanager
def busy_osd(root: Path, folder: Path) -> Iterator[int]:
    """Gives the pid of an OSD that takes small writes for BUSY_SECONDS."""
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "osd").mkdir(parents=True)
    programs, fsid, osd_id = Programs(root, folder), uuid.uuid4(), uuid.uuid4()
    monitor = f"[v2:{free_endpoints(1)[0].removeprefix('tcp://')}]"
    programs.config.write_text(CONFIG.format(fsid=fsid, monitor=monitor, folder=folder, libraries=programs.libraries))
    programs.run("monmaptool", "--create", "--fsid", fsid, "--addv", "a", monitor, folder / "monmap")
    programs.run("ceph-mon", "-i", "a", "--mkfs", "--monmap", folder / "monmap")
    with ExitStack() as stack:
        stack.enter_context(programs.running("ceph-mon", "-i", "a", "--foreground"))
        programs.run("ceph", "osd", "new", osd_id)
        programs.run("ceph-osd", "-i", "0", "--mkfs", "--osd-uuid", osd_id)
        osd = stack.enter_context(programs.running("ceph-osd", "-i", "0", "--foreground"))
        programs.run("ceph", "osd", "pool", "create", "bench", "32")
        programs.run("rados", "-p", "bench", "put", "first", programs.config)  # waits until the pool is served
        writes = ("bench", BUSY_SECONDS, "write", "-b", "4096", "-t", "32")
        stack.enter_context(programs.running("rados", "-p", "bench", *writes))
        yield osd.pid
