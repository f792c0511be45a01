"""hitmap browse, driven through tmux."""
import contextlib
import os
import shlex
import shutil
import signal
import struct
import time

import pytest

from cluster import Cluster, wait_for
from harness import HITMAP, hitmap, run
from perfdata import KERNEL_START, LOCAL_HITM, Event
from report_support import address, started, with_stacks, write_symbols

needs_tmux = pytest.mark.skipif(not shutil.which("tmux"), reason="tmux is not installed")
DEADLINE_SECONDS = 60


class Terminal:
    """A tmux server of its own, whose shell runs browse and then says whether the terminal's modes were restored."""

    def __init__(self, folder):
        self.folder = folder

    def tmux(self, *argv, **options):
        return run("tmux", "-u", "-f", "/dev/null", "-S", "tmux", *argv, cwd=self.folder, **options).stdout

    def browse(self, *argv, feed=""):
        command = shlex.join(["sh", "-c", 'echo $$ > pid; exec "$@"', "sh", str(HITMAP), "browse", "-q", *map(str, argv)])
        script = (f'before=$(stty -g); {feed} LC_ALL=C.UTF-8 LINES=24 COLUMNS=80 {command}; status=$?; '
                  '[ "$before" = "$(stty -g)" ] && echo "restored, status $status"; read line')
        self.tmux("new-session", "-d", "-x", 80, "-y", 24, "sh", "-c", script)

    def expect(self, *texts, without=()):
        deadline = time.monotonic() + DEADLINE_SECONDS
        while True:
            screen = self.tmux("capture-pane", "-p")
            if all(text in screen for text in texts) and not any(text in screen for text in without):
                return screen
            assert time.monotonic() < deadline, f"wanted {texts} without {without}:\n{screen}"
            time.sleep(0.02)

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def stop_browsing(self):
        """Ends browse before its terminal goes: a hang-up during LeakSanitizer's exit check leaves it spinning."""
        with contextlib.suppress(FileNotFoundError, ProcessLookupError, ValueError):
            pid = int((self.folder / "pid").read_text())
            if os.path.samefile(f"/proc/{pid}/cwd", self.folder):
                os.kill(pid, signal.SIGTERM)
                self.expect("status")

    def expect_restored(self, status=0):
        self.expect(f"restored, status {status}")
        assert self.tmux("display", "-p", "#{alternate_on} #{cursor_flag} #{keypad_flag}").split() == ["0", "1", "0"]


@pytest.fixture
def terminal(tmp_path):
    opened = Terminal(tmp_path)
    yield opened
    opened.stop_browsing()
    opened.tmux("kill-server", status=None)


@pytest.fixture
def contended(tmp_path):
    """On one line, parse reads offset 0 while emit, on another CPU, writes offset 8."""
    recording = started()
    line = KERNEL_START + 0x100000
    for _ in range(40):
        recording.load(10, address("parse"), line, LOCAL_HITM, weight=100, cpu=0)
        recording.store(20, address("emit"), line + 8, cpu=1)
    return recording.write(tmp_path / "perf.data"), *write_symbols(tmp_path)


@needs_tmux
def test_tab_visits_every_view(terminal, contended):
    terminal.browse(*contended)
    terminal.expect("[1 Findings]", "false sharing", "80 samples")
    terminal.press("d")
    terminal.expect("no write sampled", "q back")
    for title, text in (("[2 Lines]", "0xffffffff81100000"), ("[3 Functions]", "parse"), ("[4 Hists]", "Overhead"),
                        ("[5 Mem]", "L3 hit"), ("[6 Coverage]", "Recordings"), ("[1 Findings]", "false sharing")):
        terminal.press("Tab")
        terminal.expect(title, text, "q quit")
    terminal.press("?")
    terminal.expect("unfold all")
    terminal.press("q")
    terminal.expect("false sharing", without=["unfold all"])
    terminal.press("q")
    terminal.expect_restored()


@needs_tmux
def test_the_function_view_folds_its_three_levels(terminal, contended):
    terminal.browse(*contended, "--view", "functions")
    terminal.expect("100.00%", "+ [k] parse", "Code address", without=["emit"])
    terminal.press("e")
    terminal.expect("- [k] parse", "+ [k] emit", f"{address('emit', 0):#x}", without=["0xffffffff81100000"])
    terminal.press("+")
    terminal.expect("+ [k] parse", without=["emit"])
    terminal.press("E")
    terminal.expect("- [k] parse", "- [k] emit", "0xffffffff81100000")
    terminal.press("Down", "Down", "d")
    terminal.expect("Offset", "q back")
    terminal.press("Escape")
    terminal.expect("q quit")
    terminal.press("C")
    terminal.expect("+ [k] parse", without=["emit"])
    terminal.press("/", "EMIX", "BSpace", "T", "Enter")
    terminal.expect("- [k] parse", "emit")
    terminal.press("/", "absent", "Enter")
    terminal.expect("Not found")


@needs_tmux
def test_a_recording_with_no_memory_data_opens_at_its_hists(terminal, tmp_path):
    recording = with_stacks()
    recording.comm(30, "\x1b[2J日本")
    recording.sample(30, address("lex"))
    terminal.browse("-", *write_symbols(tmp_path), feed=f"cat {recording.write(tmp_path / 'perf.data')} |")
    terminal.expect("[4 Hists]", "Children", "\\x1b[2J日本", without=["---main"])
    terminal.press("e")
    terminal.expect("---main")
    terminal.press("5")
    terminal.expect("no event has memory data")


@needs_tmux
def test_100000_rows_and_resizing(terminal, tmp_path):
    recording = started(Event("cycles"), Event("misses", config=3))
    recording.sample(10, 0x1000)
    template = recording.records.pop()
    recording.records += [template[:16] + struct.pack("<Q", 0x100000 + i) + template[24:] for i in range(100_000)]
    recording.sample(20, 0x2000, event=1)
    terminal.browse(recording.write(tmp_path / "perf.data"))
    terminal.expect("0x0000000000100000")
    terminal.press("/", "10c350", "Enter")
    terminal.expect("0x000000000010c351", "Overhead")
    terminal.press("]")
    terminal.expect("cron")
    terminal.press("Home", "NPage")
    terminal.expect("0x0000000000100020", "Overhead", without=["0x0000000000100000"])
    device = terminal.tmux("display", "-p", "#{pane_tty}").strip()
    for width, height in ((3, 2), (1, 1), (30, 10)):
        terminal.tmux("resize-window", "-x", width, "-y", height)
        # tmux 3.5 holds back a resize that follows another.
        wait_for(lambda: run("stty", "-F", device, "size").stdout == f"{height} {width}\n", "the resize")
        terminal.press("Down")
    terminal.press("Right", "Right", "Right")
    terminal.expect("0x00000000001000", without=["Overhead"])
    terminal.tmux("resize-window", "-x", 120, "-y", 40)
    terminal.press("Left", "End")
    assert "q quit" in terminal.expect("cron", "0x000000000011869f", "100001 samples").splitlines()[39]


@needs_tmux
@pytest.mark.parametrize("how", ["C-c", signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_the_terminal_is_restored(terminal, contended, tmp_path, how):
    terminal.browse(*contended)
    terminal.expect("[1 Findings]", "q quit")
    if isinstance(how, str):
        terminal.press(how)
    else:
        os.kill(int((tmp_path / "pid").read_text()), how)
    terminal.expect_restored()


@needs_tmux
def test_a_partial_result_says_so(terminal, contended, tmp_path):
    (tmp_path / "bad.data").write_bytes(b"PERFILE2 and no more")
    terminal.browse(*contended, tmp_path / "bad.data", "--view", "coverage")
    terminal.expect("PARTIAL", "Missing")
    terminal.press("q")
    terminal.expect_restored(3)


def test_it_refuses_a_pipe(contended):
    assert "needs a terminal" in hitmap("browse", *contended, status=2).stderr


@needs_tmux
def test_it_browses_a_cluster(terminal, contended, tmp_path):
    with Cluster(tmp_path) as cluster:
        cluster.send(contended)
        terminal.browse("--cluster", cluster.reporter)
        terminal.expect("[1 Findings]", "false sharing")
    terminal.press("3")
    terminal.expect("+ [k] parse")
