"""hitmap c2c and perf c2c report, word by word. Each exception here is in docs/perf-differences.md."""
import re
import shlex
import shutil
import time

import pytest

from c2c_support import build_program, parse_report, random_recording
from harness import SHARED, hitmap, hitmap_json, run

OPTIONS = [
    "", "--show-all", "-d lcl", "-d rmt -N", "-d peer -N", "--double-cl -NN", "-c pid", "-c tid,iaddr -N",
    "-c dso", "-c iaddr,pid,dso -d lcl", "-c pid,tid,iaddr --full-symbols --double-cl",
]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build_program(tmp_path_factory.mktemp("program"))


def figures_of(report):
    """perf's count of unmapped samples depends on the local kernel, and it divides by zero."""
    return [(label, value.replace("-nan", "0.0")) for label, value in report.figures if label != "No Page Map Rejects"]


def assert_same_row(ours, perfs, keys, trusted):
    """`trusted` says of an object's name whether perf's symbols for it are right; None trusts all."""
    place_count = 7
    cycles = 8 + sum(key in keys for key in ("pid", "tid", "iaddr"))
    names = cycles + 5
    assert ours[:place_count] + ours[8:cycles] == perfs[:place_count] + perfs[8:cycles]
    # We count physical places, and perf counts the changes between them.
    assert ours[place_count] == perfs[place_count] or 1 < int(ours[place_count]) < int(perfs[place_count])
    # perf's running mean may round an exact half the other way.
    assert all(abs(int(a) - int(b)) <= 1 for a, b in zip(ours[cycles:cycles + 3], perfs[cycles:cycles + 3]))
    assert ours[cycles + 3:names] == perfs[cycles + 3:names]
    if trusted is None or "iaddr" not in keys or any(trusted(word) for word in ours[names:]):
        assert ours[names:] == perfs[names:]
    else:
        node_words = [word for word in ours[names + 3:] if re.fullmatch(r"[-\d{},.%]+|n/a}?", word)]
        assert [ours[names], *node_words] == [perfs[names], *perfs[len(perfs) - len(node_words):]]


def compare(perf, path, options, trusted=None, cache=()):
    """Returns how many Pareto rows were compared."""
    words = ["--no-source", *options.split()]
    ours = parse_report(hitmap("c2c", path, *cache, *words).stdout)
    perfs = parse_report(run(perf, *cache, "c2c", "report", "-f", "--stdio", "-i", path, *words).stdout)
    keys = dict(perfs.figures)["Cacheline data grouping"].split(",")
    if "--show-all" in words:  # perf lists the uncontended lines too
        del perfs.lines[len(ours.lines):], perfs.pareto[len(ours.lines):]
        assert len(ours.lines) == int(dict(perfs.figures)["Total Shared Cache Lines"])
    assert figures_of(ours) == figures_of(perfs)
    assert ours.lines == perfs.lines
    assert ours.headers == perfs.headers or not perfs.lines
    assert [line.banner for line in ours.pareto] == [line.banner for line in perfs.pareto]
    for our_line, perfs_line in zip(ours.pareto, perfs.pareto):
        assert len(our_line.rows) == len(perfs_line.rows), our_line.banner
        for our_row, perfs_row in zip(our_line.rows, perfs_line.rows):
            assert_same_row(our_row, perfs_row, keys, trusted)
    return sum(len(line.rows) for line in ours.pareto)


@pytest.mark.parametrize("seed, options", enumerate(OPTIONS))
def test_random_accesses(reference_perf, program, tmp_path, seed, options):
    path = random_recording(program, seed).write(tmp_path / "perf.data")
    assert compare(reference_perf, path, options) > 50


def test_arm_defaults_to_peer_loads(reference_perf, program, tmp_path):
    path = random_recording(program, 99, arch="aarch64").write(tmp_path / "perf.data")
    assert compare(reference_perf, path, "") > 50


@pytest.mark.parametrize("host, options", [(0, ""), (1, "-N -c tid,iaddr"), (2, "--double-cl")])
def test_simulated_hosts(reference_perf, make_fleet, host, options):
    fleet = make_fleet("--hosts", 3, "--cpu", "mixed", "--samples", 20000)
    assert compare(reference_perf, fleet.files[host], options, "shopd".__eq__, fleet.symbols) > 50


@pytest.mark.parametrize("name, options, has_rows", [
    ("c2c-intel-cfl-hitm-6.8", "", True),
    ("c2c-intel-cfl-hitm-6.8", "--double-cl -c tid,iaddr -NN", True),
    ("c2c-intel-cfl-fixed-6.8", "", False),
    ("c2c-intel-cfl-callchain-throttle-6.8", "-N", True),
    ("c2c-intel-make-multiproc-6.15", "", True),
    ("c2c-amd-ibs-ring-6.8", "-d rmt", True),
    ("mem-intel-loads-4.4", "", False),
    ("mem-intel-weight-struct-5.17", "", False),
])
def test_real_recordings(reference_perf, name, options, has_rows):
    rows = compare(reference_perf, SHARED / f"recordings/{name}.data", options, lambda word: False)
    assert (rows > 0) == has_rows


def test_fresh_recording_with_no_contention(reference_perf, system_perf, tmp_path):
    path = tmp_path / "perf.data"
    run(system_perf, "record", "-N", "-e", "page-faults:u", "-c", 1, "-d", "-o", path, "ls", "/")
    assert compare(reference_perf, path, "") == 0


def test_source_lines(reference_perf, program, tmp_path):
    path = random_recording(program, 5, samples=200).write(tmp_path / "perf.data")
    ours = parse_report(hitmap("c2c", path).stdout)
    perfs = parse_report(run(reference_perf, "c2c", "report", "-f", "--stdio", "-i", path).stdout)

    def sources(report):
        return [word for line in report.pareto for row in line.rows for word in row if word.startswith("app.c:")]

    assert sources(ours) == sources(perfs) != []


class Terminal:
    """A program in a private tmux server."""

    def __init__(self, folder, *argv):
        self.tmux = ["tmux", "-S", folder / "tmux", "-f", "/dev/null"]
        # perf's screen library garbles a much taller window.
        run(*self.tmux, "new-session", "-d", "-x", 200, "-y", 500, shlex.join(map(str, argv)))

    def press(self, key):
        run(*self.tmux, "send-keys", key)

    def settled_screen(self, pattern):
        deadline, before = time.monotonic() + 60, None
        while time.monotonic() < deadline:
            screen = run(*self.tmux, "capture-pane", "-p").stdout
            if re.search(pattern, screen) and screen == before:
                return screen
            before = screen
            time.sleep(0.05)
        pytest.fail(f"never saw {pattern}:\n{before.rstrip()}")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        run(*self.tmux, "kill-server", status=None)


def function_rows(text):
    """[cycles %, stores, name or address] for each row. perf cuts names, so only their start is kept."""
    rows = re.findall(r"^[-+]? *(?:([\d.]+)% +)?(\d+) +(?:[-+] )?(?:(0x\w+) +(?:[-+B] +)*)?(?:\[.\] |(?=0x))(\S+)",
                      text, re.M)
    return [(percent, stores, address or name[:18]) for percent, stores, address, name in rows]


def perfs_function_view(perf, folder, path, words, cache=(), unfold=True):
    if not shutil.which("tmux"):
        pytest.skip("tmux is not installed")
    with Terminal(folder, "env", "TERM=xterm", perf, *cache, "c2c", "report", "-f", "--no-source", "-i", path,
                  *words) as terminal:
        terminal.settled_screen("Shared Data Cache Line Table")
        terminal.press("Tab")
        folded = terminal.settled_screen(r"(?s)Shared Data Functions Table.*\[\.\]")
        if not unfold:
            return folded
        terminal.press("E")
        return terminal.settled_screen(r"(?m)^ +\d+ +0x")


@pytest.mark.parametrize("seed, options", enumerate(["", "-d rmt -c tid,iaddr", "--double-cl -d peer", "-v"]))
def test_function_view(reference_perf, program, tmp_path, seed, options):
    path = random_recording(program, seed, samples=700).write(tmp_path / "perf.data")
    perfs = perfs_function_view(reference_perf, tmp_path, path, options.split())
    ours = hitmap("c2c", "--functions", path, *options.split()).stdout
    assert function_rows(ours) == function_rows(perfs)
    assert len(function_rows(ours)) > 200
    assert re.search(r"\(\d+ entries", ours)[0] == re.search(r"\(\d+ entries", perfs)[0]


def test_function_view_of_a_simulated_host(reference_perf, make_fleet, tmp_path):
    """perf names the kernel from the local kallsyms, so only shopd's own functions are compared."""
    fleet = make_fleet("--hosts", 3, "--cpu", "mixed", "--samples", 20000)
    perfs = function_rows(perfs_function_view(reference_perf, tmp_path, fleet.files[0], [], fleet.symbols, False))
    functions = hitmap_json("c2c", "--functions", fleet.files[0], *fleet.symbols)["functions"]
    ours = [(str(row["stores"]), row["sym"]) for row in functions
            if row["sym"].endswith("_get") and row["dso"] == "shopd"]
    names = {name for _, name in ours}
    assert len(ours) > 8
    assert ours == [(stores, name) for percent, stores, name in perfs if percent and name in names]
