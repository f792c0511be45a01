"""What is installed, and the deployment guide's commands."""
import contextlib
import os
import re
import shlex
import shutil
import socket
import subprocess

import pytest

from harness import BUILD, HITMAP, ROOT, hitmap, hitmap_json, run
from perfdata import LOCAL_HITM, Recording

GUIDE = (ROOT / "docs/deployment.md").read_text()
UNITS = ROOT / "deploy/systemd"


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"not installed: {missing}")


def guide_commands(heading):
    section = GUIDE.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return [line for block in re.findall(r"```sh\n(.*?)```", section, re.DOTALL) for line in block.splitlines()]


def all_commands(*parent):
    listed = re.search(r"Commands:\n(.*?)\n\n", hitmap(*parent, "--help").stdout, re.DOTALL)
    if not listed:
        return [parent]
    return [found for line in listed[1].splitlines() for found in all_commands(*parent, line.split()[0])]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix")
    run("cmake", "--install", BUILD, "--prefix", prefix)
    return prefix


@pytest.fixture
def installed_environment(installed, tmp_path):
    return {**os.environ, "PATH": f"{installed}/bin:{os.environ['PATH']}", "HOME": str(tmp_path)}


@needs("man")
def test_every_command_has_examples_and_a_page_with_all_its_options(installed):
    for command in all_commands():
        text = hitmap(*command, "--help").stdout
        assert f"hitmap {' '.join(command)}" in text.split("\nExamples:\n")[1]
        page = installed / "share/man/man1" / ("-".join(("hitmap", *command)) + ".1")
        shown = run("man", "--warnings", "-l", page, env={**os.environ, "MANWIDTH": "200", "LC_ALL": "C"})
        assert shown.stderr == ""
        assert set(re.findall(r"--[a-z-]+", text)) <= set(re.findall(r"--[a-z-]+", shown.stdout))
    assert "EXIT STATUS" in (installed / "share/man/man1/hitmap.1").read_text()


@pytest.mark.parametrize("typed,expected", [
    ("hu", ["hunt"]), ("help rec", ["record"]), ("cluster ini", ["init"]), ("hunt --fail", ["--fail-on"]),
    ("report --no-skip", ["--no-skip-empty"]), ("hunt --format j", ["json"]), ("hunt --format = h", ["html"]),
    ("record --method t", ["timer"]), ("hunt --symfs p", ["profiles"]), ("hunt p", ["perf.data", "profiles"]),
    ("hunt --top p", []), ("nonsense --x", []),
])
def test_completion(installed, installed_environment, tmp_path, typed, expected):
    (tmp_path / "profiles").mkdir()
    (tmp_path / "perf.data").touch()
    script = ('source "$0"; COMP_WORDS=(hitmap "$@"); COMP_CWORD=$#; _hitmap; printf "%s\\n" "${COMPREPLY[@]}"')
    done = run("bash", "-c", script, installed / "share/bash-completion/completions/hitmap", *typed.split(),
               env=installed_environment, cwd=tmp_path)
    assert (sorted(done.stdout.split()), done.stderr) == (expected, "")


@needs("cpack", "dpkg-shlibdeps", "file")
def test_the_package_runs_outside_the_checkout(tmp_path):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path, timeout=300)
    [package] = tmp_path.glob("hitmap_*.deb")
    depends = set(re.findall(r"(?:^|, )([\w.+-]+)", run("dpkg-deb", "-f", package, "Depends").stdout))
    assert {"libc6", "libzmq5", "libsqlite3-0", "libprotobuf-c1", "libzstd1"} <= depends
    run("dpkg-deb", "-x", package, tmp_path / "root")
    units = [f"lib/systemd/system/{unit.name}" for unit in UNITS.glob("hitmap-*")]
    for path in *units, "lib/sysusers.d/hitmap.conf", "share/man/man1/hitmap.1":
        assert (tmp_path / "root/usr" / path).is_file()
    program = tmp_path / "root/usr/bin/hitmap"
    assert "not stripped" not in run("file", program).stdout
    shown = run(program, "demo", "--simulate", cwd=tmp_path, env={"TMPDIR": str(tmp_path)}).stdout
    assert "received" in shown and "shop.c" in shown


@needs("systemd-analyze", "man")
def test_systemd_accepts_the_units_and_finds_them_hardened(installed, tmp_path):
    for unit in (installed / "lib/systemd/system").iterdir():
        (tmp_path / unit.name).write_text(unit.read_text().replace("ExecStart=hitmap", f"ExecStart={HITMAP}"))
    units = sorted(tmp_path.iterdir())
    done = run("systemd-analyze", "verify", *units, env={**os.environ, "MANPATH": str(installed / "share/man")})
    assert len(units) == 7 and "hitmap" not in done.stdout + done.stderr
    for unit in tmp_path.glob("*.service"):
        run("systemd-analyze", "security", "--offline=true", "--threshold=40", unit)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as held:
        return held.getsockname()[1]


class Machine:
    """Follows the guide with its folders moved below `root`, and does for the units what systemd would."""

    def __init__(self, root, environment, running):
        self.root, self.environment, self.running, self.port = root, environment, running, free_port()
        for folder in "sysctl.d", "default":
            (root / "etc" / folder).mkdir(parents=True)

    def moved(self, text):
        text = re.sub(r"(?<= )/(etc|var)/", rf"{self.root}/\1/", text)
        return text.replace(":7470", f":{self.port}").replace(":9470", f":{free_port()}")

    def start(self, unit):
        name, instance = re.fullmatch(r"([\w-]+@?)(\w*)\.service", unit).groups()
        settings = dict(re.findall(r"(?m)^(\w+)=(.*)", (UNITS / f"{name}.service").read_text().replace("%i", instance)))
        (self.root / "var/lib" / settings["StateDirectory"]).mkdir(parents=True, exist_ok=True)
        defaults = dict(re.findall(r"(?m)^(HITMAP_\w+_OPTIONS)=(.*)", GUIDE))
        argv = shlex.split(self.moved(re.sub(r"\$(\w+)", lambda found: defaults[found[1]], settings["ExecStart"])))
        if settings["Type"] == "oneshot":
            run(*argv, env=self.environment)
            return
        manager = self.running.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        address = f"hitmap-test-{os.getpid()}-{unit}"
        manager.bind("\0" + address)
        manager.settimeout(60)
        self.running.callback(self.stop, subprocess.Popen(argv, env={**self.environment, "NOTIFY_SOCKET": "@" + address}))
        while b"READY=1" not in manager.recv(4096):
            pass

    @staticmethod
    def stop(process):
        process.terminate()
        assert process.wait(60) == 0

    def type(self, command):
        command = command.replace("sudo ", "").replace(" -o hitmap", "")
        if command.startswith("systemctl"):
            for unit in re.findall(r"\S+\.service", command):
                self.start(unit)
        elif not command.startswith("sysctl"):
            run("bash", "-c", self.moved(command), env=self.environment, cwd=self.root)


def test_the_guide_leads_to_a_nightly_page(system_perf, installed_environment, tmp_path):
    if hitmap("record", "-a", "--duration", "1ms", "-o", "/dev/null", status=None, env=installed_environment).returncode:
        pytest.skip("may not record the whole system")
    with contextlib.ExitStack() as running:
        machine = Machine(tmp_path, installed_environment, running)
        for command in guide_commands("One machine, with systemd"):
            machine.type(command)
        for command in guide_commands("Backups"):
            machine.type(command)
    assert "Restored 0" not in hitmap("cluster", "restore", tmp_path / "var/lib/hitmap/backup/shard-0.db",
                                      "--data", tmp_path / "restored").stdout
    [night] = (tmp_path / "var/lib/hitmap/nightly").glob("????-??-??")
    assert night.name in (night.parent / "index.html").read_text()


def test_hitmap_takes_the_arguments_in_the_manifests():
    found = [words for path in (ROOT / "deploy/kubernetes").glob("*.yaml")
             for words in re.findall(r"args: \[(.*)\]", path.read_text())]
    assert len(found) == 4
    for words in found:
        # The options are understood if it gets as far as the config file.
        moved = words.replace('"', "").replace("/etc/", "/dev/null/etc/").replace("/var/", "/dev/null/var/")
        assert "/dev/null/" in hitmap(*moved.replace(" :9470", " 127.0.0.1:9470").split(", "), status=1).stderr


def test_a_shards_pod_has_room_for_its_limits():
    mib = dict(re.findall(r"(\w+)_LIMIT_BYTES \((\d+) \* MIB\)", (ROOT / "common/cluster/limits.h").read_text()))
    query, upload = int(mib["MERGE_MEMORY"]) + int(mib["REPLY"]), int(mib["UPLOAD_MEMORY"]) + int(mib["UPLOAD"])
    [gib] = re.findall(r"limits: {memory: (\d+)Gi}", (ROOT / "deploy/kubernetes/shards.yaml").read_text())
    assert int(gib) * 1024 >= 2 * query + upload


def test_the_manuals_examples_use_the_units_folder():
    for text in [page.read_text() for page in (ROOT / "docs").glob("*.md")] + \
            [hitmap(*command, "--help").stdout for command in all_commands()]:
        assert not re.search(r"--data /var/lib/hitmap(?!/shard-)", text)


def write_archive(folder, count):
    for number in range(count):
        recording = Recording(host=f"host-{number}")
        recording.mmap(10, 0x400000, 0x1000, "/bin/app", build_id="ab" * 20)
        recording.mmap(10, 0x600000, 0x1000, "/dev/shm/ring", prot="rw", shared=True)
        recording.load(10, 0x400010, 0x600040, LOCAL_HITM, weight=100 + number, count=1 + number)
        (folder / f"rack {number % 2}").mkdir(parents=True, exist_ok=True)
        recording.write(folder / f"rack {number % 2}/it's $(host)-{number}.data")
    return sorted(folder.glob("*/*.data"))


@needs("parallel")
def test_a_tree_merge_equals_a_flat_one(installed_environment, tmp_path):
    files = write_archive(tmp_path / "archive", 7)
    shutil.copy(files[0], tmp_path / "archive/copy.data")
    environment = {**installed_environment, "HITMAP_FAN_IN": "2"}
    for command in guide_commands("Many recordings, on a batch system"):
        run("bash", "-c", command, env=environment, cwd=tmp_path)
    hitmap("merge", *files, "-o", tmp_path / "flat.hitmap")
    assert (tmp_path / "archive.hitmap").read_bytes() == (tmp_path / "flat.hitmap").read_bytes()

    files[1].write_text("not a recording")
    done = run("hitmap-tree-merge", "archive", "rest.hitmap", env=installed_environment, cwd=tmp_path, status=3)
    assert files[1].name in done.stderr and hitmap_json("report", tmp_path / "rest.hitmap")["recordings"] == 6
    assert not list(tmp_path.glob(".tree-merge-*"))
