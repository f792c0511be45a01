"""Where the files of a binary are found, and that no file is used without proof that it is the recorded one."""
import functools
import http.server
import lzma
import os
import random
import re
import shutil
import socket
import subprocess
import tempfile
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

from binaries import PID, cache_entry, compile_to, names, place, resolve
from harness import ROOT, hitmap, run, tool
from perfdata import Recording

SOURCE = ROOT / "tests/programs/symbols/places.c"
RECORDED_PATH = "/usr/bin/hitmap-test-places"


@pytest.fixture(autouse=True)
def empty_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    """With `stripped` and `debug`, its two halves."""
    folder = tmp_path_factory.mktemp("program")
    binary = compile_to(folder / "places", SOURCE, "-g", "-O1", "-fPIE", "-pie")
    binary.debug, binary.stripped = folder / "linked.dbg", folder / "stripped"
    run("objcopy", "--only-keep-debug", "--compress-debug-sections", binary.path, binary.debug)
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={binary.debug}", binary.path, binary.stripped)
    return binary


@pytest.fixture(scope="module")
def other_build(tmp_path_factory):
    return compile_to(tmp_path_factory.mktemp("other") / "places", SOURCE, "-g", "-Dprivate_function=impostor", "-O1")


def assert_fully_named(rows):
    assert (names(rows), names(rows, "data")) == (["private_function"], ["initialized"])
    assert re.fullmatch(r"places\.c:1\d", rows[0]["code"]["line"])
    assert rows[0]["code"]["problem"] is None


@pytest.mark.parametrize("leaf", ["/elf", "", ".debug"])
def test_build_id_cache_in_each_layout(program, tmp_path, leaf):
    place(program.path, Path(f"{cache_entry(tmp_path / 'cache', program.build_id)}{leaf}"))
    assert_fully_named(resolve(program.recorded(path=RECORDED_PATH), tmp_path, "--buildid-dir", tmp_path / "cache"))


def test_home_cache_with_binary_and_debug_file(program, tmp_path):
    entry = cache_entry(tmp_path / "home/.debug", program.build_id)
    place(program.stripped, entry / "elf")
    place(program.debug, entry / "debug")
    assert_fully_named(resolve(program.recorded(path=RECORDED_PATH), tmp_path))


@pytest.mark.parametrize("where", [
    "usr/bin/linked.dbg", "usr/bin/.debug/linked.dbg", "usr/lib/debug/usr/bin/linked.dbg",
    "usr/lib/debug/usr/bin/{name}.debug", "usr/lib/debug/usr/bin/{name}", "usr/lib/debug/bin/{name}",
    "usr/bin/.debug/{name}", "usr/lib/debug/.build-id/{head}/{rest}.debug"])
def test_debug_file_of_a_stripped_binary(program, tmp_path, where):
    root = tmp_path / "root"
    place(program.stripped, root / RECORDED_PATH[1:])
    place(program.debug, root / where.format(name=os.path.basename(RECORDED_PATH), head=program.build_id[:2],
                                             rest=program.build_id[2:]))
    assert_fully_named(resolve(program.recorded(path=RECORDED_PATH), tmp_path, "--symfs", root))


@pytest.mark.parametrize("flags", [["-pie"], ["-no-pie"], ["-Wl,-z,noseparate-code"], ["-fuse-ld=gold"],
                                   ["-Wl,-z,max-page-size=0x10000"]])
def test_debug_file_alone_is_enough(tmp_path, flags):
    binary = compile_to(tmp_path / "places", SOURCE, "-g", "-O1", *flags)
    debug = cache_entry(tmp_path / "cache", binary.build_id) / "debug"
    debug.parent.mkdir(parents=True)
    run("objcopy", "--only-keep-debug", binary.path, debug)
    assert_fully_named(resolve(binary.recorded(path=RECORDED_PATH), tmp_path, "--buildid-dir", tmp_path / "cache"))


def test_prelinked_binary_with_the_debug_file_it_left_behind(tmp_path):
    same_id = ["-g", "-O1", "-fPIC", "-shared", "-Wl,--build-id=0x" + "5a" * 20]
    original = compile_to(tmp_path / "original", SOURCE, *same_id)
    moved = compile_to(tmp_path / "moved", SOURCE, *same_id, "-Wl,-Ttext-segment=0x3400000000")
    moved.base = 0
    run("objcopy", "--only-keep-debug", original.path, tmp_path / "moved.debug")
    run("strip", moved.path)
    assert_fully_named(resolve(moved.recorded(), tmp_path))


def test_stripped_binary_keeps_its_addresses_and_says_why(tmp_path):
    binary = compile_to(tmp_path / "places", SOURCE, "-O1")
    run("strip", binary.path)
    [row] = resolve(binary.recorded(data=["large"]), tmp_path)
    assert row["code"]["symbol"] is None and "stripped" in row["code"]["problem"]
    assert (row["data"]["object"], row["data"]["address"]) == ("places", binary.symbols["large"])


def test_mini_debug_info(program, tmp_path):
    run("objcopy", "--strip-debug", program.debug, tmp_path / "mini")
    (tmp_path / "mini.xz").write_bytes(lzma.compress((tmp_path / "mini").read_bytes()))
    run("objcopy", f"--add-section=.gnu_debugdata={tmp_path / 'mini.xz'}", program.stripped, tmp_path / "places")
    assert names(resolve(program.recorded(path=tmp_path / "places"), tmp_path)) == ["private_function"]


@pytest.mark.parametrize("compiler,flags", [("gcc", ["-gdwarf-4"]), ("gcc", ["-g", "-gsplit-dwarf"]), ("clang", ["-g"])])
def test_source_lines_from_each_kind_of_dwarf(tmp_path, compiler, flags):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    binary = compile_to(tmp_path / "places", SOURCE, "-O0", *flags, compiler=compiler)
    assert_fully_named(resolve(binary.recorded(), tmp_path))


@pytest.mark.skipif(not shutil.which("dwz"), reason="dwz is not installed")
def test_shared_dwarf_must_be_the_right_one(program, tmp_path):
    first, second = place(program.path, tmp_path / "first"), place(program.path, tmp_path / "second")
    run("dwz", "-m", "shared.debug", first, second, cwd=tmp_path)
    assert_fully_named(resolve(program.recorded(path=first), tmp_path))
    shutil.copy(program.debug, tmp_path / "shared.debug")
    [row] = resolve(program.recorded(path=first), tmp_path)
    assert (row["code"]["symbol"], row["code"]["dwarf"]) == ("private_function", False)


def test_another_build_is_refused_wherever_it_lies(program, other_build, tmp_path):
    root = tmp_path / "root"
    place(other_build.path, root / str(other_build.path)[1:])
    place(other_build.path, cache_entry(root / ".debug", program.build_id) / "elf")
    [row] = resolve(program.recorded(path=other_build.path), tmp_path, "--symfs", root)
    assert row["code"]["symbol"] is None and row["data"]["symbol"] is None
    assert "another build-id" in row["code"]["problem"]


def test_containers_with_two_builds_at_one_path(program, other_build, tmp_path):
    recording = Recording()
    for pid, binary, function in (PID, program, "private_function"), (PID + 1, other_build, "impostor"):
        place(binary.path, cache_entry(tmp_path / "cache", binary.build_id) / "elf")
        binary.map_into(recording, RECORDED_PATH, pid=pid)
        recording.load(pid, binary.at(function), 0)
    assert names(resolve(recording, tmp_path, "--buildid-dir", tmp_path / "cache")) == ["private_function", "impostor"]


@pytest.mark.parametrize("has_build_id", [True, False])
def test_deleted_program_is_read_through_its_live_process(tmp_path, has_build_id):
    source = "#include <unistd.h>\nint main(void) { char c; return (int)read(0, &c, 1); }"
    binary = compile_to(tmp_path / "waiter", source, "-xc")
    identity = {} if has_build_id else identity_of(binary.path)
    with subprocess.Popen([binary.path], stdin=subprocess.PIPE) as process:
        binary.path.unlink()
        recording = Recording()
        binary.map_into(recording, f"{binary.path} (deleted)", pid=process.pid, **identity)
        recording.load(process.pid, binary.at("main"), 0)
        assert names(resolve(recording, tmp_path)) == ["main"]


def test_short_build_id_padded_by_old_perf(tmp_path):
    binary = compile_to(tmp_path / "places", SOURCE, "-g", "-O1", "-Wl,--build-id=md5")
    place(binary.path, cache_entry(tmp_path / "cache", binary.build_id) / "elf")
    recording = binary.recorded(path=RECORDED_PATH, build_id=binary.build_id + "00" * 4)
    assert_fully_named(resolve(recording, tmp_path, "--buildid-dir", tmp_path / "cache"))


def identity_of(path):
    status = os.stat(path)
    return {"inode": status.st_ino, "device": (os.major(status.st_dev), os.minor(status.st_dev))}


def test_without_a_build_id_the_inode_or_the_user_must_vouch(program, tmp_path):
    rows = resolve(program.recorded(**identity_of(program.path)), tmp_path)
    assert_fully_named(rows)
    assert rows[0]["code"]["build_id"] == program.build_id
    stranger = program.recorded(**{**identity_of(program.path), "inode": 1})
    [row] = resolve(stranger, tmp_path)
    assert row["code"]["symbol"] is None and "--symfs /" in row["code"]["problem"]
    assert_fully_named(resolve(stranger, tmp_path, "--symfs", "/"))


def test_without_a_build_id_a_file_written_since_is_refused(program, other_build, tmp_path):
    path = place(program.path, tmp_path / "places")
    recorded = program.recorded(path=path, **identity_of(path)).write(tmp_path / "perf.data")
    path.write_bytes(other_build.path.read_bytes())
    os.utime(path, (recorded.stat().st_mtime + 5,) * 2)
    assert names(resolve(recorded, tmp_path)) == [None]


def test_without_any_build_id_a_debug_link_is_held_to_its_checksum(tmp_path):
    binary = compile_to(tmp_path / "places", SOURCE, "-g", "-O1", "-Wl,--build-id=none")
    run("objcopy", "--only-keep-debug", binary.path, tmp_path / "places.dbg")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=places.dbg", binary.path, cwd=tmp_path)
    recording = binary.recorded(**identity_of(binary.path))
    assert_fully_named(resolve(recording, tmp_path))
    with open(tmp_path / "places.dbg", "ab") as debug:
        debug.write(b"changed")
    assert names(resolve(recording, tmp_path)) == [None]


def test_only_regular_files_are_opened(program, tmp_path):
    os.mkfifo(tmp_path / "fifo")
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(tmp_path / "socket"))
        for path in tmp_path / "fifo", tmp_path / "socket", tmp_path, "/dev/null", "/" + "long/" * 1000:
            [row] = resolve(program.recorded(path=path), tmp_path, timeout=30)
            assert (row["code"]["symbol"], row["code"]["problem"]) == (None, "not found")


@pytest.mark.parametrize("version", ["-gdwarf-4", "-gdwarf-5"])
def test_a_split_debug_file_that_is_a_fifo_is_not_opened(tmp_path, version):
    binary = compile_to(tmp_path / "places", SOURCE, version, "-gsplit-dwarf")
    [split] = tmp_path.glob("*.dwo")
    split.unlink()
    os.mkfifo(split)
    recorded = binary.recorded().write(tmp_path / "perf.data")
    assert "private_function" in hitmap("mem", recorded, "-s", "sym,type", timeout=30).stdout


def test_damaged_binaries_never_crash(program, tmp_path):
    whole, generator, recording = program.path.read_bytes(), random.Random(1), Recording()
    for number in range(150):
        damaged = bytearray(whole[:generator.randrange(len(whole))] if number % 10 == 0 else whole)
        for _ in range(20 * (len(damaged) == len(whole))):
            damaged[generator.choice([generator.randrange(1024), -generator.randrange(1, 6000)])] = generator.randrange(256)
        (tmp_path / str(number)).write_bytes(damaged)
        program.map_into(recording, tmp_path / str(number), pid=PID + number, inode=7)
        recording.load(PID + number, program.at("main"), program.at("small"))
    path = recording.write(tmp_path / "perf.data")
    output = run(tool("resolve_samples"), path, "--symfs", "/", "--unchecked").stdout
    assert output.count("\n") == 150 and '"main"' in output


class QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        self.server.requests.append(self.path)


def test_debuginfod_is_asked_only_when_configured(program, other_build, tmp_path):
    place(program.debug, tmp_path / "served/buildid" / program.build_id / "debuginfo")
    place(program.stripped, tmp_path / "served/buildid" / program.build_id / "executable")
    place(program.path, tmp_path / "served/buildid" / other_build.build_id / "debuginfo")
    handler = functools.partial(QuietHandler, directory=tmp_path / "served")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        recording = program.recorded(path=RECORDED_PATH)
        assert names(resolve(recording, tmp_path)) == [None] and not server.requests
        environment = {**os.environ, "DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}", "no_proxy": "*",
                       "DEBUGINFOD_CACHE_PATH": str(tmp_path / "downloads")}
        assert_fully_named(resolve(recording, tmp_path, env=environment))
        served_wrongly = other_build.recorded(code=["impostor"], path=RECORDED_PATH)
        assert names(resolve(served_wrongly, tmp_path, env=environment)) == [None]
        server.shutdown()


@contextmanager
def debuginfod_that(action, cache):
    """The environment for a server that has no files, and does this when it is asked for one."""
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            action()
            self.send_error(404)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield {**os.environ, "DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}", "no_proxy": "*",
               "DEBUGINFOD_CACHE_PATH": str(cache)}
        server.shutdown()


@pytest.mark.parametrize("change", ["emptied", "halved", "emptied and removed", "overwritten", "replaced"])
def test_a_binary_that_changes_while_it_is_read(program, other_build, tmp_path, change):
    """Its DWARF is asked for after it is mapped, and before its symbols are read."""
    path = tmp_path / "places"
    run("objcopy", "--strip-debug", program.path, path)
    steps = {"emptied": [lambda: os.truncate(path, 0)], "halved": [lambda: os.truncate(path, 8192)],
             "emptied and removed": [lambda: os.truncate(path, 0), path.unlink],
             "overwritten": [lambda: shutil.copyfile(other_build.path, path)],
             "replaced": [path.unlink, lambda: shutil.copyfile(other_build.path, path)]}[change]

    def change_once():
        while steps:
            steps.pop(0)()

    recorded = program.recorded(path=path).write(tmp_path / "perf.data")
    with debuginfod_that(change_once, tmp_path / "downloads") as environment:
        done = hitmap("report", recorded, env=environment)
    assert not steps and "impostor" not in done.stdout
    assert ("private_function" in done.stdout) == (change == "replaced")
    assert change == "replaced" or re.search("changed while it was read|stripped", done.stderr)


def test_a_debuginfod_that_cannot_work_is_named_as_the_cause(program, tmp_path):
    recorded = program.recorded(path=RECORDED_PATH).write(tmp_path / "perf.data")
    with debuginfod_that(lambda: None, recorded / "cache") as environment:
        assert "DEBUGINFOD_CACHE_PATH" in hitmap("report", recorded, env=environment).stderr


@pytest.mark.parametrize("compression", ["zlib", "zstd"])
def test_compressed_dwarf(program, tmp_path, compression):
    run("objcopy", f"--compress-debug-sections={compression}", program.path, tmp_path / "places")
    assert compression.upper() in run("readelf", "-t", tmp_path / "places").stdout
    assert_fully_named(resolve(program.recorded(path=tmp_path / "places"), tmp_path))


def test_without_a_build_id_the_same_inode_on_another_device_is_another_file(program, tmp_path):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        path = place(program.path, Path(folder) / "places")
        for device, name in (identity_of(path)["device"], "private_function"), ((200, 1), None):
            recording = program.recorded(path=path, inode=path.stat().st_ino, device=device)
            recording.host = socket.gethostname()
            assert names(resolve(recording, tmp_path)) == [name]


def test_archived_cache_of_a_real_recording(system_perf, program, tmp_path):
    path = place(program.path, tmp_path / "places")
    run(system_perf, "--buildid-dir", tmp_path / "recorder", "record", "--no-bpf-event", "-e", "page-faults:u", "-c", 1,
        "-d", "-o", "perf.data", path, cwd=tmp_path)
    path.unlink()
    # What perf archive does; Debian does not ship that script.
    archive = tmp_path / "perf.data.tar"
    run("tar", "-cf", archive, "-C", tmp_path / "recorder", ".")
    refusal = run(tool("resolve_samples"), tmp_path / "perf.data", "--buildid-dir", archive, status=1)
    assert "tar -xf" in refusal.stderr
    (tmp_path / "unpacked").mkdir()
    run("tar", "-xf", archive, "-C", tmp_path / "unpacked")
    rows = resolve(tmp_path / "perf.data", tmp_path, "--buildid-dir", tmp_path / "unpacked")
    touched = {row["data"]["symbol"] for row in rows if row["code"]["symbol"] == "private_function"}
    assert touched == {"large"}


@pytest.mark.parametrize("option", ["--kallsyms", "--vmlinux", "--symfs"])
def test_a_named_file_that_is_missing_is_an_error(program, tmp_path, option):
    path = program.recorded().write(tmp_path / "perf.data")
    assert f"{option} {tmp_path}/absent" in run(tool("resolve_samples"), path, option, tmp_path / "absent", status=1).stderr
