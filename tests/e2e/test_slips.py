"""A slip of the hand is refused, and costs no data. The recordings are simulated."""
import gzip
import os
import re
import shutil

import pytest

import perfdata
from cluster import Cluster, write_fleet, write_recording
from event_data import CYCLES, write_counts
from harness import HITMAP, hitmap, run

# Every command that has -o, with what else it needs. Nothing listens at the cluster of `files`.
REPORTS = ["hunt in", "c2c in", "mem in", "report in", "report in --format pprof", "report in --format folded",
           "diff in in", "fix in", "fix in --format patch", "doctor", "dump in/web-0.hitmap",
           "metrics report in --event-dir in", "metrics list --event-dir in", "metrics plan --event-dir in",
           "cluster status --cluster conf/reporter.conf"]
WRITERS = {**dict.fromkeys(REPORTS), "collect in": "a profile", "merge in": "a profile", "record": "a recording",
           "metrics record": "perf stat output", "cluster backup --data nowhere": None}
PRECIOUS = {"old.data": "a recording", "packed": "a recording", "cut": "a recording", "threads/data.0": "a recording",
            "old.hitmap": "a profile", "counts.csv": "perf stat output", "server": "a program",
            "store/shard.db": "a shard's store"}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def commands_with_help():
    pending = [()]
    while pending:
        words = pending.pop()
        text = hitmap(*words, "--help").stdout
        listed = re.search(r"Commands:\n(.*?)\n\n", text, re.S)
        if listed:
            pending += [(*words, line.split()[0]) for line in listed[1].splitlines()]
        else:
            yield words, text


@pytest.fixture
def files(tmp_path):
    for recording in write_fleet(tmp_path / "in", 2):
        hitmap("collect", recording, "-o", recording.with_name(recording.name.split(".")[0] + ".hitmap"))
    old = write_recording(tmp_path, "old").rename(tmp_path / "old.data")
    hitmap("collect", old, "-o", tmp_path / "old.hitmap")
    (tmp_path / "packed").write_bytes(gzip.compress(old.read_bytes()))
    (tmp_path / "cut").write_bytes(old.read_bytes()[:20])
    for folder, name in ("threads", "data.0"), ("store", "shard.db"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / name).write_bytes(b"no mark of its own")
    shutil.copy(old, tmp_path / "threads/data")
    write_counts(tmp_path / "counts.csv", {CYCLES: 300}, host="counter")
    shutil.copy("/bin/true", tmp_path / "server")
    Cluster(tmp_path, start=False)
    return tmp_path


def test_every_time_option_refuses_what_could_be_read_two_ways():
    options = [(*words, option) for words, text in commands_with_help()
               for option in re.findall(r"(--since|--until|--day|--recorded-at) [A-Z]", text.split("Examples:")[0])]
    assert ("cluster", "forget", "--until") in options and len(options) > 15
    for option in set(options):
        assert "write 2026-01-31 or @20260131" in hitmap(*option, "20260131", status=2).stderr
        if option[-1] != "--since" or "forget" in option:
            assert "leave the option out" in hitmap(*option, "0", status=2).stderr
    assert "write 2026-01-01" in hitmap("diff", "in", "--baseline", "20260101..20260102", status=2).stderr


@pytest.mark.parametrize("command", ["record --dry-run", "metrics record", "agent"])
def test_a_duration_of_zero_is_not_for_ever(command):
    assert "would set no bound" in hitmap(*command.split(), "--duration", "0", status=2).stderr


def test_a_report_takes_a_start_of_zero_and_an_empty_folder_name_as_format_1_did(files):
    plain = hitmap("report", "in", cwd=files).stdout
    for option in ["--since", "0"], ["--since", "9999w"], ["--buildid-dir", ""]:
        assert hitmap("report", "in", *option, cwd=files).stdout == plain


def test_no_host_no_output_and_nothing_that_deletes_takes_an_unset_variable():
    options = {(*words, option) for words, text in commands_with_help()
               for option in re.findall(r"^ +(?:-\w, )?(--[\w-]+) (?:GLOB|TIME|FILE|K=V|ID|SECONDS)\b", text, re.M)}
    assert ("cluster", "forget", "--host") in options and len(options) > 80
    for option in options:
        if option[-1] in ("--host", "--output") or "forget" in option:
            assert f"{option[-1]} is empty" in hitmap(*option, "", status=2).stderr
    assert "--out is empty" in hitmap("nightly", "--out=", status=2).stderr
    assert "--output needs a value" in hitmap("merge", "-o", "--quiet", status=2).stderr


def test_forget_deletes_nothing_on_a_slip_and_still_takes_unix_seconds(tmp_path):
    with Cluster(tmp_path) as cluster:
        cluster.send(write_fleet(tmp_path / "in", 2), "--keep", "", "--buildid-dir", "", "--timeout", 60)
        for slip in (["--since", "20260105"], ["--since", "30"], ["--until", "0"], ["--until", "@0"],
                     ["--until", "1970-01-01"], ["--until", "9999w"], ["--until", "2026010100"], ["--until", "1.5"],
                     ["--since", "1767225700.5"], ["--until", ""], ["--host", ""], ["--label", "--dry-run"]):
            cluster.manage("forget", "--host", "*", *slip, status=2)
        assert cluster.counts() == [2]
        cluster.manage("forget", "--host", "web-0", "--until", 1767312000)
        assert cluster.counts() == [1]


def test_every_command_with_an_output_is_tried():
    tried = {tuple(command.split()[:2]) for command in WRITERS} | {(command.split()[0],) for command in WRITERS}
    assert [words for words, text in commands_with_help() if "--output" in text and words not in tried] == []


@pytest.mark.parametrize("command", WRITERS)
def test_no_output_replaces_a_file_of_another_kind(files, command):
    before = contents(files)
    for name, kind in PRECIOUS.items():
        if kind != WRITERS[command]:
            done = hitmap(*command.split(), "-o", name, cwd=files, status=1 if "store" in kind else 2)
            assert f"{name}: will not write over {kind}" in done.stderr
    assert contents(files) == before


@pytest.mark.parametrize("command, victim, status", [
    ("merge old.hitmap in --host web-*", "old.hitmap", 1), ("merge - in --host web-*", "old.hitmap", 1),
    ("merge old.data in --host old", "in/web-1.hitmap", 1), ("hunt in --suppressions notes", "notes", 2),
    ("hunt in --kallsyms notes", "notes", 2), ("hunt --cluster conf/reporter.conf", "conf/reporter.conf", 2)])
def test_no_output_costs_an_input_however_it_is_spelt(files, command, victim, status):
    (files / "notes").write_text("stats\n")
    (files / "soft").symlink_to(victim)
    (files / "store/up").symlink_to("..")
    os.link(files / victim, files / "hard")
    before = (files / victim).read_bytes()
    for spelling in victim, files / victim, f"in/..//{victim}", f"store/up/{victim}", "soft", "hard":
        with open(files / "old.hitmap") as stdin:
            done = hitmap(*command.split(), "-o", spelling, cwd=files, stdin=stdin, status=status)
        assert "over an input" in done.stderr
    assert (files / victim).read_bytes() == before


def test_a_profile_is_added_to_in_place_only_if_it_loses_nothing(files):
    hitmap("merge", "old.hitmap", "in", "-o", "expected", cwd=files)
    hitmap("merge", "old.hitmap", "in", "-o", "old.hitmap", cwd=files)
    assert (files / "old.hitmap").read_bytes() == (files / "expected").read_bytes()

    hitmap("collect", "old.data", "--keep", "tid", "-o", "old.hitmap", cwd=files)
    before = contents(files)
    done = hitmap("merge", "old.hitmap", "in/web-0.hitmap", "-o", "old.hitmap", cwd=files, status=1)
    assert "lacks its --keep tid" in done.stderr
    assert contents(files) == before


def test_a_pattern_after_the_output_option_does_not_cost_its_first_file(tmp_path):
    names = [f"web-{number}.hitmap" for number in range(4)]
    for recording, name in zip(write_fleet(tmp_path / "in", 4), names):
        hitmap("collect", recording, "-o", name, cwd=tmp_path)
    before = contents(tmp_path)
    for words in names, names[:2], [tmp_path / name for name in names]:
        assert "first of the sources" in hitmap("merge", "-o", *words, cwd=tmp_path, status=2).stderr
    assert contents(tmp_path) == before

    for sources, warns in (names[:2], False), (names[:2], False), (names[2:], True), (names, False):
        assert ("taken for the output" in hitmap("merge", "-o", "all.hitmap", *sources, cwd=tmp_path).stderr) == warns
    hitmap("merge", "-o", names[3], *names[:3], cwd=tmp_path)
    hitmap("merge", *names[1:], "-o", names[0], cwd=tmp_path)


def test_an_oversized_list_of_kernel_symbols_is_refused_as_that(tmp_path):
    recording = perfdata.Recording()
    recording.comm(10, "app")
    recording.kernel()
    recording.load(10, perfdata.KERNEL_START + 0x10, 0x1000)
    with open(tmp_path / "kallsyms", "wb") as sparse:
        sparse.truncate(3 << 30)
    done = hitmap("report", recording.write(tmp_path / "perf.data"), "--kallsyms", tmp_path / "kallsyms", status=1)
    assert "kallsyms: larger than the limit" in done.stderr


def test_record_spares_its_script_and_a_profile_under_its_default_name(files):
    (files / "script").write_text("#!/bin/sh\n")
    assert "over an input" in hitmap("record", "-o", "script", "--", "./script", cwd=files, status=2).stderr
    (files / "old.hitmap").rename(files / "perf.data")
    assert "over a profile" in hitmap("record", "--", "true", cwd=files, status=2).stderr


def test_the_refusal_comes_before_the_sources_are_read(files):
    os.mkfifo(files / "never-written")
    for command in "hunt", "collect", "dump":
        hitmap(command, "never-written", "-o", "old.data", cwd=files, status=2)


def test_an_output_replaces_its_own_kind(files):
    for command in *REPORTS[:8], *(f"{view} in --format {form}" for view in ("hunt", "report", "mem", "c2c")
                                   for form in ("csv", "json", "html")), "hunt in":
        hitmap(*command.split(), "-o", "result", cwd=files)
    hitmap("merge", "in", "-o", "result", cwd=files)
    hitmap("merge", "in", "-o", "old.hitmap", cwd=files)
    assert (files / "old.hitmap").read_bytes() == (files / "result").read_bytes()


def test_nightly_rewrites_a_night_from_itself_and_replaces_no_recording(files):
    hitmap("nightly", "in", "--out", "out", cwd=files)
    before = contents(files)
    night = files / "out/2026-01-01/profile.hitmap"
    hitmap("nightly", night, "--out=./out/", cwd=files)
    assert night.read_bytes() == before[night]
    for name in "out/2026-01-01/report.txt", "out/index.html":
        (files / name).unlink()
        (files / name).symlink_to(files / "old.data")
        done = hitmap("nightly", "in", "--out", "out", cwd=files, status=2)
        assert f"{name}: will not write over a recording" in done.stderr
    assert (files / "old.data").read_bytes() == before[files / "old.data"]


@pytest.mark.parametrize("command, name, gibibytes", [
    ("hunt big", "old.hitmap", 5), ("hunt -", "old.hitmap", 5), ("dump big", "old.hitmap", 5),
    ("merge big -o new", "counts.csv", 2), ("merge - -o new", "counts.csv", 2),
    ("collect big --cluster conf/collector.conf", "old.hitmap", 1),
    ("collect - --cluster conf/collector.conf", "old.hitmap", 1),
    ("hunt in --suppressions big", "counts.csv", 1), ("hunt --cluster big", "conf/reporter.conf", 1)])
def test_an_oversized_file_is_refused_unread(files, command, name, gibibytes):
    big = shutil.copy(files / name, files / "big")
    with open(big, "ab") as file:
        file.write(b"\n" * 300)
        file.truncate(gibibytes << 30)

    def bytes_read_by(words, status):
        """A shell's count takes in that of its children."""
        done = run("sh", "-c", '"$@" <big >/dev/null; status=$?; cat /proc/$$/io; exit $status', "sh", HITMAP, *words,
                   cwd=files, status=status)
        return int(re.search(r"rchar: (\d+)", done.stdout)[1]), done.stderr

    read, message = bytes_read_by(command.split(), 1)
    assert "larger than the limit" in message
    assert read < bytes_read_by(["--version"], 0)[0] + (1 << 20)
