"""hitmap report and hitmap mem on small fixtures."""
import csv
import gzip
import io
import os
import pty
import subprocess
import termios

import pytest

from harness import HITMAP, hitmap, hitmap_json
from perfdata import KERNEL_START, MEMORY, Event, data_src, memory_events
from report_support import STACKS, address, grouped, started, with_memory, with_stacks, write_symbols


@pytest.fixture
def source(tmp_path):
    """source(recording, ...) writes them, and gives the arguments that read them with symbols."""
    symbols = write_symbols(tmp_path)

    def write(*recordings):
        return (*(recording.write(tmp_path / f"{i}.data") for i, recording in enumerate(recordings)), *symbols)

    return write


def tables(*argv):
    return hitmap_json(*argv)["tables"]


def columns(table, *keys):
    return [tuple(row[key] for key in keys) for row in table["rows"]]


def test_a_group_has_a_cell_for_each_event_with_samples(source):
    arguments = source(grouped())
    (table,) = tables("report", *arguments)
    assert table["events"] == ["cycles", "misses"]
    assert columns(table, "comm", "sym", "samples", "period", "overhead") == [
        ("app", "parse", [6, 0], [6000, 0], [60, 0]), ("app", "lex", [3, 3], [3000, 30], [30, 75]),
        ("cron", "main", [1, 0], [1000, 0], [10, 0]), ("app", "emit", [0, 1], [0, 10], [0, 25])]
    assert hitmap("report", *arguments, "-s", "sym").stdout.splitlines()[:7] == [
        "# Samples: 14  of events 'anon group { cycles, misses }'",
        "# Event count (approx.): 10040",
        "#",
        "#         Overhead  Symbol",
        "# ................  .........",
        "#",
        "    60.00%   0.00%  [k] parse"]
    (table,) = tables("report", *arguments, "--no-skip-empty")
    assert table["events"] == ["cycles", "dummy", "misses"] and table["rows"][1]["samples"] == [3, 0, 3]
    assert [table["events"] for table in tables("report", *arguments, "--no-group")] == [["cycles"], ["misses"]]


def test_groups_are_forced_only_where_none_was_recorded(source):
    arguments = source(grouped(recorded_group=False))
    assert len(tables("report", *arguments)) == 2
    assert [table["events"] for table in tables("report", *arguments, "--group")] == [["cycles", "misses"]]

    aux = started(Event("cpu/mem-loads-aux/", type=4), *memory_events())
    aux.group(0, 2)
    aux.load(10, address("lex"), 64, event=1)
    aux.store(10, address("lex"), 64, event=2)
    assert [len(table["events"]) for table in tables("mem", *source(aux), "--group")] == [1, 1]


def test_every_member_of_a_group_counts(source):
    (table,) = tables("report", *source(grouped(leader_samples=False)))
    assert table["events"] == ["misses"] and columns(table, "sym") == [("lex",), ("emit",)]
    arguments = source(grouped())
    assert columns(*tables("report", *arguments, "--percent-limit", 25), "sym") == [("parse",), ("lex",), ("emit",)]
    assert columns(*tables("report", *arguments, "--group-sort-idx", 2, "--top", 2), "sym") == [("lex",), ("emit",)]


@pytest.mark.parametrize("options, expected", [
    ("--comms cron", [("main", 10)]),
    ("--comms cron --percentage relative", [("main", 100)]),
    ("--symbols lex,main", [("lex", 30), ("main", 10)]),
    ("--symbol-filter ars", [("parse", 60)]),
    ("--dsos libc.so.6", []),
    ("--pid 20", [("main", 10)]),
    ("--tid 10 --symbols lex", [("lex", 30)]),
    ("--cpu 1-3", [("main", 100)]),
    ("--time 1.0,1.0000095", [("parse", 100)]),
])
def test_filters_hide_or_discard(source, options, expected):
    (table,) = tables("report", *source(grouped()), "--event", "cycles", *options.split())
    assert [(row["sym"], row["overhead"][0]) for row in table["rows"]] == expected


def test_a_hierarchy_sums_its_children(source):
    arguments = (*source(grouped()), "-H", "-s", "{comm,dso},sym")
    (table,) = tables("report", *arguments)
    assert columns(table, "comm", "dso", "samples") == [("app", "[kernel.kallsyms]", [9, 4]),
                                                        ("cron", "[kernel.kallsyms]", [1, 0])]
    assert [child["sym"] for child in table["rows"][0]["children"]] == ["parse", "lex", "emit"]
    assert "no entry >= 80.00%" in hitmap("report", *arguments, "--percent-limit", 80).stdout
    records = list(csv.DictReader(io.StringIO(hitmap("report", *arguments, "--format", "csv").stdout)))
    assert [(r["depth"], r["comm"], r["sym"], r["samples (misses)"]) for r in records[:3]] == [
        ("0", "app", "", "4"), ("1", "app", "parse", "0"), ("1", "app", "lex", "3")]


def test_hosts_and_labels_are_keys(source, tmp_path):
    *recordings, option, kallsyms = source(grouped(host="a"), grouped(host="b", leader_samples=False))
    for name, keep in (("kept", ["--keep", "host"]), ("plain", [])):
        (tmp_path / name).mkdir()
        hitmap("collect", recordings[0], option, kallsyms, *keep, "--set-label", "rack=r1", "-o", tmp_path / name / "a")
        hitmap("collect", recordings[1], option, kallsyms, *keep, "-o", tmp_path / name / "b")
        hitmap("merge", tmp_path / name, "-o", tmp_path / f"{name}.hitmap")
    for where in ("kept.hitmap", "plain"):
        assert columns(*tables("report", tmp_path / where, "-s", "host,label:rack"), "host", "label:rack", "samples") == [
            ("a", "r1", [10, 4]), ("b", None, [0, 4])]
    assert "--keep host" in hitmap("report", tmp_path / "plain.hitmap", "-s", "host", status=2).stderr


@pytest.mark.parametrize("options, dimension", [
    ("-s cpu", "cpu"), ("-C 0", "cpu"), ("-s tgid", "pid"), ("--tid 10", "tid"), ("-s srcline", "srcline"),
    ("-s local_weight", "weight"), ("--children", "stack"), ("--format folded", "stack")])
def test_what_a_profile_did_not_keep_names_the_remedy(source, tmp_path, options, dimension):
    arguments = source(with_stacks())
    hitmap("collect", *arguments, "-o", tmp_path / "plain")
    assert f"--keep {dimension}" in hitmap("report", tmp_path / "plain", *options.split(), status=2).stderr
    hitmap("collect", *arguments, "--keep", f"{dimension},stack", "-o", tmp_path / "kept")
    assert hitmap("report", tmp_path / "kept", *options.split()).stdout == hitmap("report", *arguments, *options.split()).stdout


@pytest.mark.parametrize("options, hint", [
    ("-s bogus", "symbol_daddr"), ("-F overhead,bogus", "dtlb"), ("-s label:", "label:NAME"), ("-t both", "load, store"),
    ("-g graph,sideways", "fractal"), ("--percentage most", "relative"), ("--format xml", "pprof"), ("-C 3-1", "0-3,8"),
    ("--event bogus", "cpu/mem-stores/P"), ("--group-sort-idx 4", "counted from 0"), ("--color red", "always")])
def test_a_wrong_value_lists_the_valid_ones(source, options, hint):
    done = hitmap("mem", *source(with_memory()), *options.split(), status=2)
    assert hint in done.stderr and not done.stdout


def test_children_count_a_recursive_function_once(source):
    (table,) = tables("report", *source(with_stacks()))
    assert columns(table, "sym", "overhead_children", "overhead") == [
        ("main", [100], [0]), ("parse", [80], [25]), ("lex", [60], [60]), ("emit", [20], [0]), ("walk", [15], [15])]


def test_callers_branch_where_they_differ(source):
    arguments = (*source(with_stacks()), "--no-children", "-S", "lex")
    (trunk,) = tables("report", *arguments, "-g", "graph")[0]["rows"][0]["call_graph"]
    assert trunk["frames"] == ["lex"]
    assert [(branch["frames"], branch["percent"]) for branch in trunk["branches"]] == [
        (["parse", "main"], 55), (["emit", "main"], 5)]
    assert "11 main;parse;lex" in hitmap("report", *arguments, "-g", "folded,caller,count").stdout


def test_stacks_that_were_not_kept_are_missed_aloud(source, tmp_path):
    arguments = source(with_stacks())
    hitmap("collect", *arguments, "-o", tmp_path / "plain")
    assert "--keep stack" in hitmap_json("report", tmp_path / "plain")["remarks"][0]
    assert tables("report", tmp_path / "plain") == tables("report", *arguments, "--no-children")


def test_folded_stacks(source):
    lines = hitmap("report", *source(with_stacks()), "--format", "folded", "-n").stdout.splitlines()
    assert lines == sorted(f"app;{chain.replace(' ', ';')} {count}" for chain, count in STACKS.items())


def take_varint(stream):
    number = shift = 0
    while (byte := stream.read(1)[0]) & 0x80:
        number, shift = number | (byte & 0x7F) << shift, shift + 7
    return number | byte << shift


def message(raw):
    """A protobuf message as a list of values for each field number."""
    stream, fields = io.BytesIO(raw), {}
    while stream.tell() < len(raw):
        tag, value = take_varint(stream), take_varint(stream)
        fields.setdefault(tag >> 3, []).append(stream.read(value) if tag & 7 == 2 else value)
    return fields


def packed(raw):
    stream = io.BytesIO(raw)
    return [take_varint(stream) for byte in raw if byte < 0x80]


def test_pprof(source, tmp_path):
    hitmap("report", *source(with_stacks()), "-o", tmp_path / "out.pb.gz")
    profile = message(gzip.decompress((tmp_path / "out.pb.gz").read_bytes()))
    strings = [raw.decode() for raw in profile[6]]
    functions = {function[1][0]: strings[function[2][0]] for function in map(message, profile[5])}
    locations = {place[1][0]: functions[message(place[4][0])[1][0]] for place in map(message, profile[4])}
    assert [strings[message(kind)[1][0]] for kind in profile[1]] == ["cycles_samples", "cycles"]
    assert {" ".join(locations[i] for i in reversed(packed(sample[1][0]))): packed(sample[2][0])
            for sample in map(message, profile[2])} == {chain: [n, 1000 * n] for chain, n in STACKS.items()}


def test_memory_samples_cost_their_weight(source):
    arguments = source(with_memory())
    loads, stores = tables("mem", *arguments)
    assert columns(loads, "mem", "sym", "snoop", "samples", "overhead") == [
        ("L3 hit", "lex", "HitM", [4], [40]), ("L1 hit", "parse", "None", [60], [30]), ("RAM hit", "parse", "Miss", [1], [30])]
    assert columns(stores, "sym", "samples", "total_cost") == [("emit", [8], [8])]
    assert stores["rows"][0]["period"] == stores["period"] == tables("report", *arguments)[1]["period"] != [8]
    (loads,) = tables("mem", *arguments, "-t", "load", "-s", "sym", "--period-weighted")
    assert columns(loads, "sym", "overhead") == [("lex", [80]), ("parse", [20])]


def test_latency_averages_and_percentiles(source):
    loads, stores = tables("mem", *source(with_memory()), "-F", "overhead,weight,sym", "--percentiles")
    parse = loads["rows"][0]
    assert (parse["p50"], parse["p90"]) == ([5], [5]) and parse["p99"][0] == pytest.approx(300, rel=0.06)
    assert parse["weight1"] == [pytest.approx(600 / 61)]
    assert stores["rows"][0]["p50"] == [None]


def test_each_member_of_a_group_has_its_own_breakdown(source):
    (table,) = tables("mem", *source(with_memory()), "--group", "-F", "overhead,op,cache,snoop,sym")
    assert columns(table, "sym", "op", "cache") == [
        ("parse", [{"Load": 60}, {"Store": 0}], [{"L1": 30, "L3": 0, "Other": 30}, {"L1": 0}]),
        ("lex", [{"Load": 40}, {"Store": 0}], [{"L1": 0, "L3": 40, "Other": 0}, {"L1": 0}]),
        ("emit", [{"Load": 0}, {"Store": 100}], [{"L1": 0, "L3": 0, "Other": 0}, {"L1": 100}])]
    row = tables("mem", *source(with_memory()), "-F", "+snoop")[0]["rows"][0]
    assert row["snoop_key"] == "HitM" and row["snoop"][0]["HitM"] == 40


def test_a_row_is_never_named_after_one_of_its_samples(source):
    recording = started()
    for weight, encoding in enumerate([data_src(2, 2, 1), data_src(2, 2, 13), data_src(2, 2, 7, snoop=0, snoopx=2),
                                       data_src(2, 2, 13, snoop=0, remote=1, hops=7)]):
        recording.load(10, address("lex"), KERNEL_START, encoding, weight=10 - weight)
    for pid, path in ((10, "/bin/one"), (20, "/bin/other")):
        recording.mmap(pid, 0x400000, 0x1000, path)
        recording.store(pid, 0x400010, 64)
    arguments = source(recording)
    assert columns(tables("mem", *arguments, "-s", "mem,snoop")[0], "mem", "snoop") == [
        ("L1 hit", "None"), ("RAM hit", "None"), ("L0 hit", "Peer"), ("Remote 7 hops RAM hit", "N/A")]
    assert columns(tables("mem", *arguments, "-s", "sym")[1], "samples") == [([1],), ([1],)]


def test_a_fleet_joins_encodings_that_read_alike(source):
    old, new = started(host="old"), started(host="new")
    old.load(10, address("lex"), KERNEL_START, data_src(2, 0x0A, 0))
    new.load(10, address("lex"), KERNEL_START, data_src(2, 0x02, 1))
    assert columns(*tables("mem", *source(old, new), "-s", "mem"), "mem", "samples") == [("L1 hit", [2])]


def test_sums_pass_64_bits(source):
    recording = started()
    recording.load(10, address("lex"), KERNEL_START, weight=2**20, period=2**50, count=3)
    recording.load(10, address("parse"), KERNEL_START, weight=2**20, period=2**50)
    (table,) = tables("mem", *source(recording), "--period-weighted")
    assert columns(table, "overhead") == [([75],), ([25],)] and table["total_cost"] == [pytest.approx(2**72)]


def test_no_memory_data_is_not_an_empty_report(source):
    assert "no event has memory data" in hitmap("mem", *source(grouped()), status=1).stderr
    timer = started(Event("cpu-clock", MEMORY, type=1), Event("dummy", MEMORY, type=1, config=9))
    timer.sample(10, address("lex"))
    assert "timer samples" in hitmap("mem", *source(timer), status=1).stderr


def test_stats_and_header(source):
    recording = grouped(host="web-1")
    recording.lost_samples(5, event=2)
    report = hitmap_json("report", *source(recording), "--stats", "--header")
    assert {"type": "SAMPLE", "count": 14} in report["records"]
    assert [(e["event"], e["samples"], e["lost_samples"]) for e in report["events"]] == [("cycles", 10, 0), ("misses", 4, 5)]
    assert report["headers"][0]["host"] == "web-1" and report["lost_samples"] == 5


@pytest.mark.parametrize("options", ["", "-H", "--stats", "--header", "-g folded", "--format csv", "--format folded",
                                     "--format json"])
def test_names_from_recordings_stay_text(tmp_path, options):
    hostile = b"=1+1\x1b[2J\xff\r"
    recording = with_stacks()
    recording.events[0].name = recording.host = hostile
    recording.comm(10, hostile, time=0)
    recording.comm(30, hostile)
    recording.sample(30, address("lex"))
    symbols = write_symbols(tmp_path, ["@main\x07", "parse\x1b[0m", "-lex\udcff", "emit", "walk"])
    output = hitmap("report", recording.write(tmp_path / "perf.data"), *symbols, *options.split(), errors=None).stdout
    assert b"1+1" in output and all(byte == 10 or 32 <= byte < 127 for byte in output)
    if "csv" in options:
        assert not any(cell.startswith(tuple("=+-@")) for row in csv.reader(io.StringIO(output.decode())) for cell in row)


def on_terminal(*argv, **environment):
    primary, secondary = pty.openpty()
    termios.tcsetwinsize(secondary, (5, 80))
    plain = {name: value for name, value in os.environ.items() if name not in ("NO_COLOR", "HITMAP_PAGER")}
    subprocess.run([HITMAP, *map(str, argv)], stdout=secondary, env=plain | {"TERM": "xterm"} | environment, check=True,
                   timeout=60)
    os.write(secondary, b"END")
    output = b""
    while not output.endswith(b"END"):
        output += os.read(primary, 65536)
    os.close(primary)
    os.close(secondary)
    return output.decode()


def test_colour_and_the_pager_are_for_terminals_only(source):
    arguments = ("report", *source(grouped()))
    pager = "sed s/^/paged:/"
    shown = on_terminal(*arguments, PAGER=pager)
    assert "\x1b[31m60.00%" in shown and "paged:" in shown
    assert "\x1b" not in on_terminal(*arguments, PAGER=pager, NO_COLOR="1")
    assert "paged:" not in on_terminal(*arguments, "--no-pager", PAGER=pager)
    assert "60.00%" in on_terminal(*arguments, PAGER="no-such-pager")
    piped = hitmap(*arguments, env=os.environ | {"PAGER": pager}).stdout
    assert "\x1b" not in piped and "paged:" not in piped


def test_a_failed_write_is_an_error(source):
    with open("/dev/full", "w") as full:
        done = subprocess.run([HITMAP, "report", *map(str, source(grouped()))], stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1 and "No space left" in done.stderr
