"""Real processes, in real cgroups that are laid out as systemd, Docker and the kubelet do. None of those three runs."""
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from cluster import Cluster, wait_for
from harness import HITMAP, ROOT, hitmap, hitmap_json, run
from made_up_hosts import fake_perf, machine
from test_containers_alone import AS_A_SERVICE, recording
from test_service_names import samples_by_service

UID, STATIC_UID = "0f0e0d0c-1111-4222-8333-123456789abc", "33d556edd3ae8ef21980288cef77ae00"
DOCKER_ID, POD_ID = "d0" * 32, "c1" * 32
UNIT = "system.slice/shop.service"
DOCKER = f"system.slice/docker-{DOCKER_ID}.scope"
POD = (f"kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod{UID.replace('-', '_')}.slice/"
       f"cri-containerd-{POD_ID}.scope")
STATIC_POD = f"kubepods/besteffort/pod{STATIC_UID}/{POD_ID}"
SESSION = "user.slice/user-0.slice/session-3.scope"
SPIN = ("sh", "-c", "i=0; while [ $i -lt 20000 ]; do i=$((i + 1)); done")


def mounted(kind, option=None):
    for _, folder, found, options, *_ in map(str.split, Path("/proc/mounts").read_text().splitlines()):
        if found == kind and option in (None, *options.split(",")):
            return Path(folder)
    return None


class Host:
    """Cgroups below a folder of our own, and files that only a command started by `seeing_files` sees."""

    def __init__(self, folder):
        self.folder = folder
        self.mount = mounted("cgroup", "perf_event") or mounted("cgroup2")
        self.systemd_mount = mounted("cgroup", "name=systemd")
        self.tops = [mount / f"hitmap-test-{os.getpid()}" for mount in (self.mount, self.systemd_mount) if mount]
        for pod in f"shop_api-7d9f8c6b54-x9k2l_{UID}", f"kube-system_etcd-{os.uname().nodename}_{STATIC_UID}":
            (folder / "log/pods" / pod).mkdir(parents=True)
        config = folder / f"lib/docker/containers/{DOCKER_ID}/config.v2.json"
        config.parent.mkdir(parents=True)
        config.write_text(json.dumps({"ID": DOCKER_ID, "Name": "/cache", "Config": {"Labels": {}}}))

    def inside(self, path, tops=None):
        """The start of a command that runs in this cgroup."""
        cgroups = [top / path for top in tops or self.tops]
        for cgroup in cgroups:
            cgroup.mkdir(parents=True, exist_ok=True)
        return "sh", "-c", "".join(f"echo $$ > {cgroup}/cgroup.procs && " for cgroup in cgroups) + 'exec "$@"', "sh"

    def seeing_files(self):
        script = f'mount --bind {self.folder}/log /var/log && mount --bind {self.folder}/lib /var/lib && exec "$@"'
        return "unshare", "--mount", "sh", "-c", script, "sh"

    def remove_files(self):
        shutil.rmtree(self.folder / "log/pods")
        shutil.rmtree(self.folder / "lib/docker")

    def remove_cgroups(self, path=""):
        for top in self.tops:
            for cgroup, _, _ in os.walk(top / path, topdown=False):
                wait_for(lambda: not Path(cgroup, "cgroup.procs").read_text(), f"{cgroup} to be empty")
                os.rmdir(cgroup)


@pytest.fixture
def host(tmp_path, monkeypatch, system_perf):
    made = Host(tmp_path / "var")
    if not made.mount or not os.access(made.mount, os.W_OK) or run("unshare", "-m", "true", status=None).returncode:
        pytest.skip("needs root, to make cgroups and mount namespaces")
    monkeypatch.setenv("HOME", str(tmp_path))
    yield made
    made.remove_cgroups()


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """Each has false sharing in a struct of its own name."""
    folder = tmp_path_factory.mktemp("programs")
    for name in "orders", "entries", "requests", "jobs":
        run("gcc", "-g", "-O2", "-pthread", f"-Dtraffic={name}", ROOT / "tests/programs/sharing/heap_counters.c",
            "-o", folder / name)
    return folder


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
@pytest.mark.parametrize("recorder", ["record", "agent"])
def test_each_service_gets_its_own_findings(host, programs, tmp_path, recorder):
    """The pods and the container are gone before the recording ends, and it is read where their files never were."""
    timer = "--duration", "10m", "--method", "timer"
    source = tmp_path / "recorded"
    if recorder == "record":
        command = HITMAP, "record", "-a", *timer, "-o", source
    else:
        # As the DaemonSet runs it: in a cgroup namespace, with the node's cgroups mounted, and few capabilities.
        command = (*host.inside("kubepods/agent"), "unshare", "--cgroup", *AS_A_SERVICE, HITMAP, "agent", "--once",
                   "--cluster", Cluster(tmp_path, start=False).collector, "--spool", source, "--timeout", 0.1, *timer)
    in_unit = host.inside(UNIT)  # the others are made while it records
    with recording(*host.seeing_files(), *command):
        run(*in_unit, programs / "orders", 250)
        for path, name in (DOCKER, "entries"), (POD, "requests"), (STATIC_POD, "requests"), (SESSION, "jobs"):
            run(*host.inside(path), programs / name, 250)
            host.remove_cgroups(path)
        host.remove_files()
    expected = {"struct orders": ["shop"], "struct entries": ["cache"], "struct jobs": ["jobs"],
                "struct requests": ["kube-system/etcd", "shop/api"]}
    ours = [found for found in hitmap_json("hunt", source)["findings"] if found["object"] in expected]
    assert {found["object"]: sorted(found["services"]) for found in ours} == expected

    hitmap("nightly", source, "--out", tmp_path / "nights", "--split-by", "service", status=(0, 3))
    for service in "shop", "cache", "jobs", "kube-system/etcd", "shop/api":
        own = {name for name, services in expected.items() if service in services}
        selected = hitmap_json("hunt", source, "--service", service)["findings"]
        assert {found["object"] for found in selected} & set(expected) == own
        (page,) = (tmp_path / "nights/services" / service).glob("*-*-*/report.html")
        assert {name for name in expected if name in page.read_text()} == own


def test_a_plain_perf_recording_is_named_from_the_local_files(host, system_perf, tmp_path):
    data, profile = tmp_path / "perf.data", tmp_path / "named.hitmap"
    run(system_perf, "record", "--all-cgroups", "-NB", "--no-bpf-event", "-e", "cpu-clock:u", "-o", data,
        *host.inside(POD), "sh", "-c", f'{SPIN[2]}; exec "$@"', "sh", *host.inside(DOCKER), *SPIN)
    assert {f"pod/{UID}", DOCKER_ID[:12]} <= set(samples_by_service(data))
    run(*host.seeing_files(), HITMAP, "collect", data, "-o", profile)
    assert {"shop/api", "cache"} <= {row["name"] for row in hitmap_json("dump", profile)["tables"]["services"]}


def busiest_service(path):
    counts = samples_by_service(path)
    return max(counts, key=counts.get)


def test_a_cgroup_that_perf_never_hears_of_is_named(host, tmp_path):
    """As with systemd-run: another process makes it, once the recording has begun."""
    script = f"echo; read made; echo $$ > {host.tops[0]}/{UNIT}/cgroup.procs; {SPIN[2]}"
    with subprocess.Popen([HITMAP, "record", "--method", "timer", "sh", "-c", script], cwd=tmp_path,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as recorder:
        recorder.stdout.readline()
        host.inside(UNIT)
    assert recorder.returncode == 0 and busiest_service(tmp_path / "perf.data") == "shop"


def refusing_cgroups(folder, perf):
    return fake_perf(folder, 'case "$*" in *--all-cgroups*) echo "Invalid argument" >&2; exit 255;; esac\n'
                             f'exec {perf} "$@"')


def test_without_cgroups_in_samples_a_process_still_gets_its_name(host, system_perf, tmp_path):
    run(*host.seeing_files(), HITMAP, "record", "--method", "timer", *refusing_cgroups(tmp_path, system_perf),
        *host.inside(DOCKER), *SPIN, cwd=tmp_path)
    assert "CGROUP" not in run(system_perf, "evlist", "-v", cwd=tmp_path).stdout
    assert busiest_service(tmp_path / "perf.data") == "cache"


def test_a_unit_of_cgroup_v1_is_named_though_its_samples_are_in_no_unit(host, tmp_path):
    """Where systemd has no tree of its own, the unit is one that samples do show."""
    hitmap("record", "--method", "timer", *host.inside(SESSION), *host.inside(UNIT, host.tops[-1:]), *SPIN,
           cwd=tmp_path)
    assert busiest_service(tmp_path / "perf.data") == "shop"


@pytest.mark.parametrize("own,mounts,is_used", [
    ("0::/", "none /sys cgroup2 rw 0 0", True),
    ("0::/", "none /sys cgroup rw,name=systemd 0 0", False),
    ("4:cpu,perf_event:/\n0::/", "none /sys cgroup2 rw 0 0\nnone /sys cgroup rw,cpu,perf_event 0 0", True),
    ("4:perf_event:/\n0::/", "none /sys cgroup2 rw 0 0", False),  # perf would list the ids of the wrong tree
])
def test_cgroups_are_asked_for_where_their_tree_is_mounted(tmp_path, own, mounts, is_used):
    made_up = machine(tmp_path, more={"proc/self/cgroup": own, "proc/mounts": mounts})
    assert ("--all-cgroups" in hitmap("record", "--dry-run", env=made_up).stdout) == is_used


def test_doctor_says_why_a_service_gets_no_name(host, system_perf, tmp_path):
    def findings(*launcher, options=()):
        report = json.loads(run(*launcher, HITMAP, "doctor", "--format", "json", *options).stdout)
        return " ".join(check["finding"] for check in report["checks"] if check["check"] == "services")

    host.inside(POD)
    host.inside(DOCKER)
    said = findings(*host.seeing_files())
    assert said and UID not in said and DOCKER_ID[:12] not in said
    host.remove_files()
    said = findings(*host.seeing_files(), options=refusing_cgroups(tmp_path, system_perf))
    assert all(part in said for part in ("by UID", "/var/log/pods: No such file", "by id", "--all-cgroups fails"))
    own_part = f'mount --bind {host.tops[0]} {host.mount} && exec "$@"'
    assert "only this container's cgroups" in findings("unshare", "--mount", "sh", "-c", own_part, "sh")
