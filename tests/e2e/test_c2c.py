"""hitmap c2c on recordings whose contents are known. test_c2c_against_perf.py has perf as the oracle."""
import csv
import io

import pytest

from c2c_support import FUNCTIONS, HEAP, build_program, parse_report, random_recording
from harness import SHARED, hitmap, hitmap_json, needs_shared
from perfdata import L1_HIT, LOCAL_HITM, LOCAL_PEER, MEMORY, REMOTE_HITM, REMOTE_PEER, Event, Field, Recording

PID = 10


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build_program(tmp_path_factory.mktemp("program"))


def false_sharing(program, source=LOCAL_HITM, loads=10, **machine):
    """step_a reads counters.hits; step_b, on another thread, writes counters.misses."""
    recording = program.start(Recording(**machine), PID)
    recording.fork(PID, PID, PID + 1)
    recording.load(PID, program["step_a"] + 4, program["counters"], source, 100, count=loads)
    recording.store(PID, program["step_b"] + 4, program["counters"] + 8, tid=PID + 1, cpu=5, count=7)
    return recording


@pytest.fixture(scope="module")
def mixed_fleet(program, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fleet")
    false_sharing(program, LOCAL_HITM, 10, host="intel").write(folder / "intel.data")
    false_sharing(program, REMOTE_HITM, 20, host="amd").write(folder / "amd.data")
    false_sharing(program, LOCAL_PEER, 30, host="arm", arch="aarch64").write(folder / "arm.data")
    return folder


def pick(row, keys):
    return [row[key] for key in keys.split()]


def test_one_recording(program, tmp_path):
    report = hitmap_json("c2c", false_sharing(program).write(tmp_path / "perf.data"))
    (line,) = report["lines"]
    assert pick(line, "address object hosts") == [hex(program["counters"]), "counters", 1]
    assert pick(line, "lcl_hitm rmt_hitm lcl_peer rmt_peer loads stores") == [10, 0, 0, 0, 10, 7]
    assert [pick(access, "offset sym lcl_hitm lcl_cycles stores") for access in line["accesses"]] == [
        ["0x0", "step_a", 10, 100, 0], ["0x8", "step_b", 0, 0, 7]]
    assert line["accesses"][0]["srcline"] == f"app.c:{3 + FUNCTIONS.index('step_a')}"
    assert line["accesses"][1]["cpu_nodes"] == [{"node": 1, "cpu_cnt": 1, "cpus": "5", "loads": 0, "stores": 7}]


@pytest.mark.parametrize("stored", [False, True])
def test_the_cutoff_is_a_tenth_of_a_percent_and_the_footer_counts_the_rest(program, tmp_path, stored):
    recording = false_sharing(program, loads=1997)
    recording.load(PID, program["step_a"], HEAP, LOCAL_HITM, count=2)
    recording.load(PID, program["step_a"], HEAP + 0x100, LOCAL_HITM)
    recording.load(PID, program["step_a"], HEAP + 0x140, L1_HIT)
    path = recording.write(tmp_path / "perf.data")
    if stored:
        hitmap("collect", path, "-o", tmp_path / "one.hitmap")
        path = tmp_path / "one.hitmap"

    def loads(*options):
        return [line["lcl_hitm"] for line in hitmap_json("c2c", path, *options)["lines"]]

    assert loads() == [1997, 2]
    assert loads("--show-all") == loads("--percent-limit", 0.01) == [1997, 2, 1]
    assert loads("--top", 1) == loads("--percent-limit", 1) == [1997]
    assert pick(hitmap_json("c2c", path)["below_cutoff"], "lines loads percent") == [1, 1, 0.05]
    assert "Below the 0.1% cut-off: 1 line with 1 of 2000 HITMs (0.05%)" in hitmap("c2c", path).stdout
    assert hitmap_json("c2c", path, "--stats")["shared"]["lines"] == 3


def test_line_size_comes_from_the_recording(program, tmp_path):
    def offsets(line_bytes, *options):
        recording = program.start(Recording(line_bytes=line_bytes), PID)
        for offset in (0, 72, 136):
            recording.load(PID, program["step_a"], HEAP + offset, LOCAL_HITM)
        lines = hitmap_json("c2c", recording.write(tmp_path / "perf.data"), *options)["lines"]
        return [[int(access["offset"], 16) for access in line["accesses"]] for line in lines]

    assert offsets(64) == [[0], [8], [8]]
    assert offsets(128) == offsets(64, "--double-cl") == [[0, 72], [8]]
    assert offsets(128, "--double-cl") == [[0, 72, 136]]


def test_cpu_lists_cross_words_and_nodes(program, tmp_path):
    recording = program.start(Recording(cpus=256, nodes=2), PID)
    for cpu in (62, 63, 64, 65, 70, 127, 128, 255, 63):
        recording.load(PID, program["step_a"], HEAP, LOCAL_HITM, cpu=cpu)
    (line,) = parse_report(hitmap("c2c", recording.write(tmp_path / "perf.data"), "-NN").stdout).pareto
    assert line.rows[0][-2:] == ["0{62-65,70,127}", "1{128,255}"]
    assert line.rows[0][13] == "8"


def test_callers(program, tmp_path):
    recording = program.start(Recording(Event("cpu/mem-loads/P", MEMORY | Field.CALLCHAIN, 4)), PID)
    ip = program["step_a"] + 4
    for caller, count in (("step_b", 1), ("step_c", 3)):
        stack = [ip, program[caller] + 8, program["main"] + 4]
        recording.load(PID, ip, HEAP, LOCAL_HITM, stack=stack, count=count)
    path = recording.write(tmp_path / "perf.data")
    assert hitmap_json("c2c", path)["lines"][0]["accesses"][0]["callers"] == [
        {"percent": 75, "samples": 3, "stack": ["step_c", "main"]},
        {"percent": 25, "samples": 1, "stack": ["step_b", "main"]}]
    assert "75.00%  <- step_c <- main" in hitmap("c2c", path).stdout
    assert "step_c" not in hitmap("c2c", path, "-g", "none").stdout


def test_long_symbols_are_cut_for_people_only(program, tmp_path):
    recording = program.start(Recording(), PID)
    recording.load(PID, program[FUNCTIONS[-1]], HEAP, LOCAL_HITM)
    path = recording.write(tmp_path / "perf.data")
    assert FUNCTIONS[-1] not in hitmap("c2c", path, "--no-source").stdout
    assert FUNCTIONS[-1] in hitmap("c2c", path, "--no-source", "--full-symbols").stdout
    assert hitmap_json("c2c", path)["lines"][0]["accesses"][0]["sym"] == FUNCTIONS[-1]


def test_a_mixed_fleet_counts_hitm_and_peer_loads_on_one_line(mixed_fleet):
    report = hitmap_json("c2c", mixed_fleet)
    (line,) = report["lines"]
    assert report["details"]["display"] == "all"
    assert pick(line, "object hosts instances percent") == ["counters", 3, 3, 100]
    assert pick(line, "lcl_hitm rmt_hitm lcl_peer contended_loads stores") == [10, 20, 30, 60, 21]
    assert [pick(access, "field sym lcl_percent rmt_percent stores") for access in line["accesses"]] == [
        ["hits", "step_a", 100, 100, 0], ["misses", "step_b", 0, 0, 21]]
    assert "counters.misses" in hitmap("c2c", mixed_fleet).stdout
    assert "`-d all` counts all 60 contended loads" in hitmap("c2c", mixed_fleet, "-d", "tot").stdout


def test_instances_of_a_fleet(mixed_fleet):
    lines = hitmap_json("c2c", mixed_fleet, "--instances", "-c", "tid,iaddr")["lines"]
    assert [pick(line, "host contended_loads") for line in lines] == [["arm", 30], ["amd", 20], ["intel", 10]]
    assert [access["tid"] for access in lines[0]["accesses"]] == [PID, PID + 1]


def test_instances_that_a_merge_dropped_are_owned_up_to(program, tmp_path):
    for host in range(1, 11):
        false_sharing(program, loads=host, host=f"h{host}").write(tmp_path / f"{host}.data")
    report = hitmap_json("c2c", tmp_path, "--instances")
    assert [line["lcl_hitm"] for line in report["lines"]] == list(range(10, 2, -1))
    assert any("2 instances with 3 of 55 HITMs" in remark for remark in report["remarks"])


def test_function_view_of_a_fleet_pairs_within_hosts(program, mixed_fleet, tmp_path):
    lonely_reader = program.start(Recording(host="other"), PID)
    lonely_reader.load(PID, program["step_c"], program["counters"], REMOTE_PEER, 1000, count=2)
    sources = [mixed_fleet, lonely_reader.write(tmp_path / "other.data")]
    (reader,) = hitmap_json("c2c", "--functions", *sources)["functions"]
    (writer,) = reader["writers"]
    assert pick(reader, "sym cycles cycles_percent stores") == ["step_a", 6000, 100, 21]
    assert pick(writer, "sym stores") == ["step_b", 21]
    assert [pick(line, "object stores") for line in writer["lines"]] == [["counters", 21]]
    assert "25.00% of the readers' cycles" in hitmap("c2c", "--functions", *sources).stdout


def test_a_fleets_readers_are_the_sum_of_its_hosts(program, tmp_path):
    paths = [random_recording(program, seed, host=f"h{seed}").write(tmp_path / f"{seed}.data") for seed in (1, 2)]

    def readers(*sources):
        functions = hitmap_json("c2c", "--functions", "-d", "all", "--show-all", *sources)["functions"]
        return {row["sym"]: (row["cycles"], row["stores"]) for row in functions}

    first, second = readers(paths[0]), readers(paths[1])
    assert len(first) == len(FUNCTIONS)
    for options in ([], ["--show-all"]):
        for reader in hitmap_json("c2c", "--functions", *paths, *options)["functions"]:
            assert reader["stores"] == sum(line["stores"] for writer in reader["writers"] for line in writer["lines"])
    assert readers(*paths) == {name: tuple(map(sum, zip(first[name], second[name]))) for name in first}


def test_depth_folds_and_verbose_adds_code_addresses(program, tmp_path):
    path = false_sharing(program).write(tmp_path / "perf.data")

    def rows(*options):
        lines = hitmap("c2c", "--functions", path, *options).stdout.splitlines()
        return [" ".join(line.split()) for line in lines if "step_" in line or "0x" in line]

    assert rows() == ["100.00% 7 - [.] step_a", "7 - [.] step_b", f"7 {program['counters']:#x}"]
    assert rows("--depth", 2) == ["100.00% 7 - [.] step_a", "7 + [.] step_b"]
    assert rows("--depth", 1, "-v") == [f"100.00% 7 {program['step_a']:#x} + [.] step_a"]


@pytest.mark.parametrize("options", ["", "--functions", "--stats", "--double-cl --show-all", "--instances -c pid,dso"])
@pytest.mark.parametrize("hosts", [1, 3])
def test_profiles_give_what_recordings_give(program, tmp_path, options, hosts):
    paths = [random_recording(program, seed, 300, host=f"h{seed}").write(tmp_path / f"{seed}.data")
             for seed in range(hosts)]
    hitmap("merge", *reversed(paths), "-o", tmp_path / "all.hitmap")
    assert hitmap_json("c2c", tmp_path / "all.hitmap", *options.split()) == hitmap_json("c2c", *paths, *options.split())


def test_csv_has_a_record_for_each_access_and_each_pair(mixed_fleet):
    def records(*options):
        return list(csv.DictReader(io.StringIO(hitmap("c2c", mixed_fleet, "--format", "csv", *options).stdout)))

    assert [pick(row, "object hosts accesses.sym") for row in records()] == [
        ["counters", "3", "step_a"], ["counters", "3", "step_b"]]
    (pair,) = records("--functions")
    assert pick(pair, "sym writers.sym") == ["step_a", "step_b"]
    assert {"section": "trace", "key": "lcl_peer", "value": "30"} in records("--stats")


def test_no_data_is_not_shown_as_no_contention(program, mixed_fleet, tmp_path):
    timer = program.start(Recording(Event("cpu-clock", type=1), host="blind"), PID)
    timer.sample(PID, program["step_a"], count=5)
    blind = timer.write(tmp_path / "blind.data")
    quiet = false_sharing(program, L1_HIT).write(tmp_path / "quiet.data")
    for view in ([], ["--functions"], ["--stats"]):
        assert "contention is unknown" in hitmap("c2c", blind, *view).stdout
        assert "no memory samples: 1 of 4" in hitmap("c2c", blind, mixed_fleet, *view).stdout
    assert "None of the sampled loads was contended" in hitmap("c2c", quiet).stdout


@pytest.mark.parametrize("options, hint", [
    ("-d hitm", "tot, lcl, rmt, peer, all"),
    ("-c pid,sym", "pid, tid, iaddr, dso"),
    ("-c pid,", "pid, tid, iaddr, dso"),
    ("-g tree", "none, graph"),
    ("-c tid", "--instances"),
    ("--functions -c dso", "iaddr"),
    ("--functions --instances", "--host"),
    ("--functions --stats", "either"),
    ("--depth 1", "--functions"),
])
def test_wrong_usage_says_what_would_work(mixed_fleet, options, hint):
    done = hitmap("c2c", mixed_fleet, *options.split(), status=2)
    assert hint in done.stderr and done.stdout == ""


@needs_shared
def test_a_real_recording():
    report = hitmap_json("c2c", SHARED / "recordings/c2c-intel-cfl-hitm-6.8.data")
    assert report["trace"]["records"] == 12247
    assert [line["lcl_hitm"] for line in report["lines"]] == [295, 4]


@needs_shared
def test_a_real_recording_that_perf_rejects():
    trace = hitmap_json("c2c", "--stats", SHARED / "recordings/c2c-intel-tgl-empty-bpf-features-6.17.data")["trace"]
    assert pick(trace, "records lcl_hitm rmt_hitm") == [4477, 16, 0]


def test_a_simulated_fleet_equals_what_was_planted(make_fleet):
    fleet = make_fleet("--hosts", 3, "--cpu", "mixed", "--samples", 20000)
    report = hitmap_json("c2c", fleet.hosts, *fleet.symbols)
    totals = pick(report["trace"], "records contended_loads stores")
    assert totals == pick(fleet.truth, "samples contended_loads stores")
    for name in ("traffic", "errors + retries", "order_lock", "struct session", "/dev/shm/ring"):
        lines = [line for line in report["lines"] if line["object"] == name]
        assert sum(line["contended_loads"] for line in lines) == fleet.truth["planted"][name]["contended_loads"]
    assert [line["hosts"] for line in report["lines"] if line["object"] == "traffic"] == [3]


def test_a_huge_function_tree_is_abridged_for_people_and_still_adds_up(program, tmp_path):
    recording = program.start(Recording(), PID)
    for line in range(850):  # 11 readers x 11 writers on each: over 100,000 rows
        for name in FUNCTIONS:
            recording.load(PID, program[name], HEAP + 64 * line, LOCAL_HITM)
            recording.store(PID, program[name], HEAP + 64 * line)
    path = recording.write(tmp_path / "perf.data")
    text = hitmap("c2c", "--functions", path).stdout
    rows = [" ".join(line.split()) for line in text.splitlines()]
    assert len(rows) < 1000 and "The tree is large" in text
    assert rows.count(f"{3 * 850} (3 more functions)") == 11
    assert rows.count("846 (846 more lines)") == 11 * 8
    (reader,) = hitmap_json("c2c", "--functions", "--top", 1, path)["functions"]
    assert [len(writer["lines"]) for writer in reader["writers"]] == [850] * 11
