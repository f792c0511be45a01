"""Names survive containers, exits and deploys, and never come from another file. All of it is really recorded."""
import os
import shutil
import subprocess
from contextlib import contextmanager

import pytest

from cluster import PATIENCE, Cluster, wait_for
from harness import HITMAP, hitmap, hitmap_json, run

# Spins for 30 ms of CPU time for each line that it reads, and answers it.
SOURCE = """
#include <stdio.h>
#include <time.h>
__attribute__((noinline)) void NAME(void) { for (volatile int i = 0; i < 200000; i++) {} }
int main(void) {
    while (getchar() == '\\n') {
        for (clock_t until = clock() + 30000; clock() < until;) NAME();
        puts("done"), fflush(stdout);
    }
}
"""
# What the agent's unit leaves it: it cannot enter a container.
AS_A_SERVICE = ("setpriv", "--bounding-set=-all,+perfmon,+sys_ptrace,+dac_read_search,+syslog,+ipc_lock")


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch, system_perf):
    if run("unshare", "--mount", "true", status=None).returncode:
        pytest.skip("needs root, to make mount namespaces")
    monkeypatch.setenv("HOME", str(tmp_path))


@pytest.fixture(params=["system_perf", "reference_perf"])
def perf(request):
    return request.getfixturevalue(request.param)


def build(path, name, *flags):
    path.parent.mkdir(parents=True, exist_ok=True)
    run("gcc", "-g", "-O1", f"-DNAME={name}", *flags, "-xc", "-", "-o", path, input=SOURCE)
    return path


def in_container(image, place, overlay=False):
    """The start of a command that sees a private copy of the image's files at `place`."""
    script = f"mount -t tmpfs none {place} && cp -a {image}/. {place}"
    if overlay:
        script = f"mount -t overlay none -o lowerdir={image}:{place} {place}"
    return "unshare", "--mount", "sh", "-c", script + ' && exec "$@"', "sh"


@contextmanager
def started(*command):
    with subprocess.Popen([str(word) for word in command], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        work(process)
        yield process


def work(process):
    process.stdin.write(b"\n")
    process.stdin.flush()
    assert process.stdout.readline() == b"done\n"


def run_job(*command):
    with started(*command):
        pass


@contextmanager
def recording(*command, **environment):
    """Runs the recorder from when its samples begin until the end of the block."""
    with subprocess.Popen([str(word) for word in command], env={**os.environ, **environment}) as recorder:
        try:
            wait_for(lambda: has_started(recorder), "perf to start")
            yield
        finally:
            recorder.terminate()
        assert recorder.wait(PATIENCE) == 0


def has_started(recorder):
    """perf starts the sleep that times it once its events are on."""
    def descendants(pid):
        try:
            children = open(f"/proc/{pid}/task/{pid}/children").read().split()
            return [open(f"/proc/{pid}/comm").read().strip(), *(n for child in children for n in descendants(child))]
        except OSError:
            return []
    return "sleep" in descendants(recorder.pid)


def functions(report):
    return {row["sym"] for table in report["tables"] for row in table["rows"] if row["sym"].startswith("in_")}


@contextmanager
def by_record(folder, perf, found, launcher=()):
    output = folder / "perf.data"
    with recording(*launcher, HITMAP, "record", "-a", "--duration", "10m", "--method", "timer", "-F", 999,
                   "-o", output, HITMAP_PERF=perf):
        yield
    found.append(lambda: hitmap_json("report", output))


@contextmanager
def by_agent(folder, perf, found, launcher=()):
    with Cluster(folder, start=False) as cluster:
        with recording(*launcher, HITMAP, "agent", "--cluster", cluster.collector,
                       "--spool", folder / "spool", "--once", "--duration", "10m", "--method", "timer", "-F", 999,
                       "--timeout", 0.1, HITMAP_PERF=perf):
            yield
    found.append(lambda: hitmap_json("report", folder / "spool"))


@pytest.mark.parametrize("recorder,launcher", [(by_record, ()), (by_record, AS_A_SERVICE), (by_agent, AS_A_SERVICE)],
                         ids=["record as root", "record as a service", "agent"])
def test_names_survive_whatever_happens_to_the_file(tmp_path, perf, recorder, launcher):
    """The host has another program, which never runs, at the path that each container uses."""
    place, found, no_id = tmp_path / "opt", [], "-Wl,--build-id=none"
    app = build(place / "app", "in_the_wrong_file")

    def container(name, *flags, **options):
        return *in_container(build(tmp_path / name / "app", name, *flags).parent, place, **options), app

    jobs = [container("in_a_job"), container("in_a_job_with_no_id", no_id), container("in_a_layer", overlay=True)]
    deployed = build(tmp_path / "deployed", "in_the_old_build", no_id)
    new_build = build(tmp_path / "new", "in_the_new_build", no_id)
    with started(*container("in_a_service")) as service, started(*container("in_a_leaver")) as leaver, \
            started(deployed) as old, started(build(tmp_path / "deleted", "in_a_deleted_file")) as deleted:
        (tmp_path / "deleted").unlink()
        with recorder(tmp_path, perf, found, launcher):
            for process in service, leaver, old, deleted:
                work(process)
                work(process)
            run("nsenter", "--mount", "--target", service.pid, app, input="")
            for process in leaver, old, deleted:
                process.communicate()
            for job in jobs:
                run_job(*job)
            new_build.replace(deployed)
            run_job(deployed)
    assert functions(found[0]()) == {"in_a_service", "in_a_leaver", "in_a_job", "in_a_job_with_no_id", "in_a_layer",
                                     "in_the_old_build", "in_the_new_build", "in_a_deleted_file"}


@pytest.mark.parametrize("recorder", [by_record, by_agent])
def test_a_container_that_has_gone_still_gives_its_debug_files(tmp_path, system_perf, recorder):
    root, found = tmp_path / "root", []
    build(root / "app", "in_a_debug_file", "-static")
    run("objcopy", "--only-keep-debug", "app", "app.debug", cwd=root)
    run("objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", "app", cwd=root)
    (tmp_path / "mounted").mkdir()
    with recorder(tmp_path, system_perf, found):
        run_job(*in_container(root, tmp_path / "mounted"), "chroot", tmp_path / "mounted", "/app")
    assert functions(found[0]()) == {"in_a_debug_file"}


@pytest.mark.parametrize("flags", [(), ("-Wl,--build-id=none",)])
def test_a_file_overwritten_in_place_lends_no_names_to_what_ran_before(tmp_path, system_perf, flags):
    app, found = build(tmp_path / "app", "in_the_old_build", *flags), []
    new_build = build(tmp_path / "new", "in_the_new_build", *flags)
    with by_record(tmp_path, system_perf, found):
        run_job(app)
        shutil.copyfile(new_build, app)
    report = found[0]()
    assert functions(report) == set() and any(row["dso"] == "app" for row in report["tables"][0]["rows"])


def test_a_command_keeps_copies_only_of_what_is_gone_and_perf_reads_the_ids(tmp_path, perf):
    app = build(tmp_path / "opt/app", "in_the_wrong_file")
    job = build(tmp_path / "image/app", "in_a_job")
    record = ("record", "--method", "timer", "--perf", perf, "--")
    hitmap(*record, *in_container(job.parent, app.parent), app, input="\n", cwd=tmp_path)
    assert [kept.read_bytes() for kept in (tmp_path / "perf.data.files").iterdir()] == [job.read_bytes()]
    assert "in_the_wrong_file" not in run(perf, "report", "--stdio", "-g", "none", cwd=tmp_path).stdout
    hitmap(*record, app, input="\n", cwd=tmp_path)
    assert not (tmp_path / "perf.data.files").exists()
    assert "in_the_wrong_file" in run(perf, "report", "--stdio", "-g", "none", cwd=tmp_path).stdout
    assert functions(hitmap_json("report", tmp_path / "perf.data.old")) == {"in_a_job"}


def test_a_plain_perf_recording_is_named_through_any_process_that_still_runs(tmp_path, system_perf):
    app = build(tmp_path / "opt/app", "in_the_wrong_file")
    image = build(tmp_path / "image/app", "in_a_service").parent
    with started(*in_container(image, app.parent), app) as service:
        probe = f"echo > /proc/{service.pid}/fd/0; echo | nsenter --mount --target {service.pid} {app}"
        run(system_perf, "record", "-aB", "-e", "cpu-clock:u", "--no-bpf-event", "-o", "perf.data", "sh", "-c", probe,
            cwd=tmp_path)
        assert functions(hitmap_json("report", tmp_path / "perf.data")) == {"in_a_service"}
