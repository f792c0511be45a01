"""The perf.data reader, on recordings of our own writing."""
import gzip
import random
import struct
import subprocess

import pytest

import perfdata as pd
from perfdata import Event, Field, Recording
from reading import count, read, refusal

HEAP = 0x600000


def workload(samples=3, **options):
    recording = Recording(**options)
    recording.kernel(build_id="cd" * 20)
    recording.comm(10, "app")
    recording.mmap(10, 0x400000, 0x1000, "/bin/app", offset=0x2000, build_id="ab" * 20)
    recording.mmap(10, HEAP, 0x1000, "/dev/shm/ring", prot="rw", shared=True)
    recording.load(10, 0x400010, HEAP + 64, pd.LOCAL_HITM, 120, latencies=(130, 7), cpu=5, physical=1 << 30, count=samples)
    recording.store(10, pd.KERNEL_START + 8, HEAP + 72, tid=11)
    return recording


def saved(tmp_path, content, name="perf.data"):
    (tmp_path / name).write_bytes(content)
    return tmp_path / name


def zstd(content):
    return subprocess.run(["zstd", "-1"], input=content, capture_output=True, check=True).stdout


def test_a_memory_sample_has_every_field(tmp_path):
    found = read(workload(wall_seconds=1700000000, line_bytes=128).write(tmp_path / "perf.data"))
    load, store = found.samples[0], found.samples[-1]

    assert (found.host, found.cpus, found.nodes, found.line_bytes, found.damage) == ("fixture", 8, 2, 128, None)
    assert found.wall_minus_clock == 1700000000 * 10**9 - 10**9
    assert found.records == {"MMAP": 1, "COMM": 1, "MMAP2": 2, "SAMPLE": 4}
    assert (load.event, load.ip, load.address, load.data_src) == ("cpu/mem-loads,ldlat=30/P", 0x400010, HEAP + 64, pd.LOCAL_HITM)
    assert (load.weights, load.period, load.comm) == ([120, 130, 7], 1000, "app")
    assert (load.cpu, load.node, load.socket, load.memory_node) == (5, 1, 1, 1)
    assert (load.code["name"], load.code["offset"], load.code["build_id"]) == ("app", 0x2010, "ab" * 20)
    assert (load.data["path"], load.data["offset"], load.data["shared"]) == ("/dev/shm/ring", 64, True)
    assert (store.code["name"], store.code["build_id"], store.data) == ("[kernel.kallsyms]", "cd" * 20, None)


CONTAINERS = {
    "file": lambda r: r.file_bytes(),
    "pipe": lambda r: r.pipe_bytes(),
    "compressed": lambda r: r.file_bytes(r.compressed(kind=81, piece_bytes=999)),
    "compressed2": lambda r: r.file_bytes(r.compressed()),
    "compressed pipe": lambda r: r.pipe_bytes(r.compressed()),
    "gzip": lambda r: gzip.compress(r.file_bytes(), 1),
    "gzip members": lambda r: gzip.compress(r.file_bytes()[:999]) + gzip.compress(r.file_bytes()[999:], 1),
    "zstd": lambda r: zstd(r.pipe_bytes()),
    "closing words": lambda r: r.pipe_bytes() + b"[ perf record: Woken up 1 times to write data ]\n",
}


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("big_endian", [False, True])
def test_every_container_gives_the_same_samples(tmp_path, container, big_endian):
    found = read(saved(tmp_path, CONTAINERS[container](workload(big_endian=big_endian))))

    assert found.damage is None
    assert found.samples == read(workload().write(tmp_path / "plain")).samples


@pytest.mark.parametrize("container", ["file", "compressed", "gzip", "zstd"])
def test_records_straddle_blocks_and_chunks(tmp_path, container):
    found = count(saved(tmp_path, CONTAINERS[container](workload(30000))))

    assert (found.samples, found.records["SAMPLE"], found.damage) == (30001, 30001, None)


def test_the_id_is_of_the_content_however_it_arrives(tmp_path):
    content = workload().file_bytes()
    expected = read(saved(tmp_path, content))

    for packed in (content, gzip.compress(content), zstd(content)):
        assert read(saved(tmp_path, packed, "copy")).id == expected.id
        with subprocess.Popen(["cat", tmp_path / "copy"], stdout=subprocess.PIPE) as cat:
            assert read("/dev/stdin", stdin=cat.stdout) == expected
    assert read(workload(host="other").write(tmp_path / "other")).id != expected.id


@pytest.mark.parametrize("compress", [False, True])
def test_a_directory_is_put_in_time_order(tmp_path, compress):
    recording = workload(20)
    expected = read(recording.write(tmp_path / "plain")).samples
    folder = tmp_path / "threads"
    (folder / "kcore_dir").mkdir(parents=True)
    (folder / "kcore_dir/kallsyms").touch()
    for number in range(12):
        records = recording.records[1:][11 - number::11] if number else []
        saved(folder, recording.compressed(records) if compress else b"".join(records), f"data.{number}")
    recording.extra_features[24] = recording.words([1])
    saved(folder, recording.file_bytes(recording.records[0]), "data")

    found = read(folder)
    assert (found.damage, found.kallsyms) == (None, str(folder / "kcore_dir/kallsyms"))
    assert sorted((s.time, s.comm, s.code["name"]) for s in found.samples) == [(s.time, s.comm, s.code["name"]) for s in expected]
    assert "name the folder" in read(folder / "data").damage
    (folder / "data.3").unlink()
    assert "data.3 should come before it" in read(folder).damage


def test_a_32_bit_big_endian_writer_has_its_feature_words_swapped(tmp_path):
    content = workload(big_endian=True).file_bytes()

    assert read(saved(tmp_path, content[:72] + content[76:80] + content[72:76] + content[80:])).host == "fixture"


@pytest.mark.parametrize("attr_bytes", [64, 144, 176, 1024])
def test_what_is_new_or_empty_is_passed_over(tmp_path, attr_bytes):
    recording = workload(attr_bytes=attr_bytes)
    recording.extra_features.update({8: b"", 25: b"", 30: b"?" * 9, 200: b"?" * 40})
    for kind in (40, 120, 5000):
        recording.records.insert(5, recording.framed(kind, b"?" * 16))
    recording.records.insert(5, recording.framed(66, recording.pack("I", 24)) + b"\xff" * 24)

    for pipe in (False, True):
        found = read(recording.write(tmp_path / "perf.data", pipe))
        assert (len(found.samples), found.damage, found.nodes) == (4, None, 2)


@pytest.mark.parametrize("seed", range(12))
def test_any_mix_of_sample_fields_is_decoded(tmp_path, seed):
    rng = random.Random(seed)
    chosen = Field(2**25 - 1 if seed < 2 else rng.getrandbits(25) | Field.IDENTIFIER)
    fields = chosen & ~(Field.WEIGHT if seed % 2 else Field.WEIGHT_STRUCT)
    event = Event("b", fields, period=77, read_format=rng.getrandbits(5) | pd.READ_ID, user_registers=0b1011,
                  interrupt_registers=0xFF, branch_type=rng.choice([0, pd.BRANCH_HW_INDEX, pd.BRANCH_COUNTERS]))
    recording = Recording(Event("a"), event, big_endian=seed % 3 == 0)
    recording.sample(10, 0x1234, 1, tid=11, cpu=3, period=5, address=0x5678, source=pd.L3_HIT, weight=9, physical=0x9000,
                     stack=[pd.CONTEXT_USER, 0x1234, 0x99], registers=[4, 5, 6], branches=[(1, 2)] * 3, counters={1: 50})
    [sample] = read(recording.write(tmp_path / "perf.data")).samples

    for field, found, present, absent in [
        (Field.IP, sample.ip, 0x1234, 0), (Field.TID, (sample.pid, sample.tid), (10, 11), (-1, -1)),
        (Field.ADDR, sample.address, 0x5678, 0), (Field.CPU, sample.cpu, 3, -1),
        (Field.READ, sample.period, 50, 5 if fields & Field.PERIOD else 77),
        (Field.CALLCHAIN, sample.stack, [pd.CONTEXT_USER, 0x1234, 0x99], []), (Field.REGS_USER, sample.registers, [4, 5, 6], []),
        (Field.WEIGHT | Field.WEIGHT_STRUCT, sample.weights[0], 9, 0), (Field.DATA_SRC, sample.data_src, pd.L3_HIT, pd.NO_SOURCE),
        (Field.PHYS_ADDR, sample.physical, 0x9000, 0), (Field.DATA_PAGE_SIZE, sample.page_bytes, 4096, 0),
    ]:
        assert found == (present if fields & field else absent), field


def test_vector_registers_are_stepped_over(tmp_path):
    recording = Recording(Event("a", Field.REGS_USER | Field.WEIGHT, user_registers=1))
    recording.record(9, recording.words([2 | 4, 0xAA, 2, 2, 1, 1, *[0] * 5, 42]))
    [sample] = read(recording.write(tmp_path / "perf.data")).samples

    assert (sample.registers, sample.weights[0]) == ([0xAA], 42)


@pytest.mark.parametrize("inherit", [0, pd.INHERIT])
def test_leader_sampling_carries_over_from_chunk_to_chunk(tmp_path, inherit):
    options = {"fields": pd.PLAIN | Field.READ | Field.BRANCH_STACK, "read_format": pd.READ_GROUP | pd.READ_ID,
               "flags": pd.SAMPLE_ID_ALL | inherit}
    recording = Recording(Event("leader", **options), Event("member", **options))
    recording.group(0, 2, "pair")
    rng, values, expected = random.Random(1), {}, []
    for _ in range(120):
        tid, rises = rng.choice([10, 11]), (rng.randrange(1, 9), rng.randrange(3))
        counters = values.setdefault(tid if inherit else 0, {0: 0, 1: 0})
        for event, rise in enumerate(rises):
            counters[event] += rise
        expected += [(name, tid, rise) for name, rise in zip(["leader", "member"], rises) if rise]
        recording.sample(10, 1, tid=tid, counters=counters, branches=[(1, 2)] * 1000)
    found = read(recording.write(tmp_path / "perf.data"))

    assert [(s.event, s.tid, s.period) for s in found.samples] == expected
    assert [(event["leader"], event["group"]) for event in found.events] == [(0, "pair"), (0, None)]


def test_a_member_has_registers_only_if_its_mask_is_the_leaders(tmp_path):
    options = {"fields": pd.PLAIN | Field.READ | Field.REGS_USER, "read_format": pd.READ_GROUP | pd.READ_ID}
    recording = Recording(*(Event("a", user_registers=mask, **options) for mask in (0b11, 0b11, 0b1111, 0b101, 0)))
    recording.sample(10, 1, registers=[4, 5], counters=dict.fromkeys(range(5), 1))

    assert [s.registers for s in read(recording.write(tmp_path / "perf.data")).samples] == [[4, 5], [4, 5], [], [], []]


def test_stacks_come_from_lbr_and_from_deferred_chains(tmp_path):
    fields, kernel_part = pd.PLAIN | Field.CALLCHAIN, [pd.CONTEXT_KERNEL, pd.KERNEL_START]
    recording = Recording(Event("lbr", fields | Field.BRANCH_STACK, branch_type=pd.BRANCH_CALL_STACK),
                          Event("deferred", fields, flags=pd.SAMPLE_ID_ALL | pd.DEFER_CALLCHAIN))
    recording.sample(10, 1, 0, stack=[*kernel_part, pd.CONTEXT_USER, 0x15], branches=[(0x25, 0x10), (0x35, 0x20)])
    recording.sample(10, 1, 1, stack=[*kernel_part, pd.CONTEXT_DEFERRED, 7])
    recording.sample(10, 1, 1, stack=[*kernel_part, pd.CONTEXT_DEFERRED, 8])
    recording.side_band(22, recording.words([7, 2, 0x15, 0x25]), 10, 10, event=1)

    assert [sample.stack[2:] for sample in read(recording.write(tmp_path / "perf.data")).samples] == [
        [pd.CONTEXT_USER, 0x10, 0x25, 0x35], [pd.CONTEXT_USER, 0x15, 0x25], []]


def test_losses_and_samples_of_no_event_are_counted(tmp_path):
    recording = workload()
    recording.lost_samples(5, event=1)
    recording.lost_samples(2, event=1, filtered=True)
    recording.lost_records(9)
    recording.records.insert(6, recording.records[5][:8] + recording.words([999]) + recording.records[5][16:])
    found = read(recording.write(tmp_path / "perf.data"))

    assert [(event["lost"], event["filtered"]) for event in found.events] == [(0, 0), (5, 2)]
    assert (found.lost_records, len(found.samples), found.discarded) == (9, 4, {"no event has the sample's id": 1})


def test_unnamed_events_are_named_from_their_attrs(tmp_path):
    user_only, precise = 1 << 5 | 1 << 6, 2 << 15
    events = [(0, 0, user_only | precise), (1, 0, 0), (3, 0x10002, 0), (4, 0x1CD, 1 << 20)]
    recording = Recording(*(Event("", type=kind, config=config, flags=flags) for kind, config, flags in events))
    recording.record(68)

    assert [event["name"] for event in read(recording.write(tmp_path / "perf.data")).events] == [
        "cycles:upp", "cpu-clock", "LLC-load-misses", "raw 0x1cd:H"]


@pytest.mark.parametrize("container", ["file", "compressed"])
@pytest.mark.parametrize("event", [Event("a", pd.PLAIN & ~Field.TIME), Event("a", flags=0)], ids=["no time", "no trailer"])
def test_without_times_the_file_gives_the_order(tmp_path, container, event):
    recording = Recording(event)
    for name in ("first", "second", "third"):
        recording.mmap(10, 0x400000, 0x1000, "/" + name)
        recording.sample(10, 0x400010, count=2)
    found = read(saved(tmp_path, CONTAINERS[container](recording)))

    assert not found.has_times
    assert [sample.code["name"] for sample in found.samples] == ["first"] * 2 + ["second"] * 2 + ["third"] * 2


# Threads and maps


def test_fork_copies_exec_empties_and_time_decides(tmp_path):
    recording = Recording(Event("cycles"))
    for pid, time in [(10, 150), (20, 250), (20, 350), (10, 350), (20, 450), (20, 550), (20, 650)]:
        recording.sample(pid, 0x400010, time=time)
    recording.fork(1, 20, time=600)
    recording.mmap(20, 0x400000, 0x1000, "/bin/child", time=500)
    recording.comm(20, "child", exec=True, time=400)
    recording.mmap(10, 0x400000, 0x1000, "/bin/plugin", time=300)
    recording.fork(10, 20, time=200)
    recording.comm(10, "parent", time=160)
    recording.mmap(10, 0x400000, 0x1000, "/bin/parent", time=100)
    samples = read(recording.write(tmp_path / "perf.data")).samples

    assert [(s.comm, s.code and s.code["name"]) for s in samples] == [
        ("parent", "parent"), ("parent", "parent"), ("parent", "parent"), ("parent", "plugin"), ("child", None),
        ("child", "child"), (None, None)]
    assert len({samples[i].space for i in (0, 1, 4, 6)}) == 4


def test_objects_are_named_as_in_perf(tmp_path):
    recording = Recording(Event("cycles"))
    recording.module("/lib/modules/snd-pcm.ko.xz", pd.KERNEL_START + 0x1000, 0x1000, "ef" * 20)
    recording.kernel()
    bpf = recording.pack("QIH", 0xFFFFFFFFC0000000, 64, 1)
    recording.side_band(17, bpf + recording.pack("H", 0) + pd.padded("bpf_prog_1"), 0, 0)
    user = [("//anon", "rwx"), ("//anon", "rw"), ("[stack]", "rw"), ("[vdso]", "rx"), ("/lib/a.so (deleted)", "rx")]
    for i, (path, prot) in enumerate(user, 1):
        recording.mmap(10, i << 12, 0x1000, path, offset=0x7000, prot=prot)
        recording.sample(10, (i << 12) + 8)
    for address in (pd.KERNEL_START + 0x1008, pd.KERNEL_START + 0x2008, 0xFFFFFFFFC0000008):
        recording.sample(0, address)
    recording.side_band(17, bpf + recording.pack("H", 1) + pd.padded("bpf_prog_1"), 0, 0)
    recording.sample(0, 0xFFFFFFFFC0000008)
    *mapped, unmapped = read(recording.write(tmp_path / "perf.data")).samples

    assert [(s.code["name"], s.code["offset"] % 2**64) for s in mapped] == [
        ("[JIT] tid 10", 0x1008), ("anon", 0x2008), ("[stack]", 0x3008), ("[vdso]", 8), ("a.so (deleted)", 0x7008),
        ("[snd_pcm]", 8), ("[kernel.kallsyms]", pd.KERNEL_START + 0x2008), ("bpf_prog_1", 8)]
    assert (mapped[5].code["build_id"], unmapped.code, unmapped.comm) == ("ef" * 20, None, "swapper")


A, B = "aa" * 20, "bb" * 20


@pytest.mark.parametrize("maps, listed, expected", [
    ([{"build_id": A}, {"inode": 0}], [], [A, A]),
    ([{"build_id": A}, {"inode": 5, "prot": "r"}], [], [A, A]),
    ([{"build_id": A}, {"inode": 5}], [], [A, ""]),  # such as another container's /bin/app, linked with no id
    ([{"build_id": A}, {"build_id": B}, {"inode": 5}], [], [A, B, ""]),
    ([{"build_id": A}, {"inode": 5}, {"inode": 6}], [], [A, "", ""]),
    ([{"inode": 5}, {"inode": 6}], [A], [A, A]),
    ([{"inode": 5}, {"inode": 6}], [A, B], ["", ""]),
])
def test_a_map_borrows_a_build_id_only_where_there_is_no_doubt(tmp_path, maps, listed, expected):
    recording = Recording(Event("cycles"))
    for pid, identity in enumerate(maps, 10):
        recording.mmap(pid, 0x400000, 0x1000, "/bin/app", **identity)
        recording.sample(pid, 0x400010)
    for digits in listed:
        recording.build_id("/bin/app", digits)

    assert [sample.code["build_id"] for sample in read(recording.write(tmp_path / "perf.data")).samples] == expected


# Damage


def test_a_killed_recording_is_salvaged(tmp_path):
    recording = workload()
    content, data = recording.file_bytes(), b"".join(recording.records)
    found = read(saved(tmp_path, content[:48] + bytes(8) + content[56:content.index(data) + len(data) - 5]))

    assert "never finished" in found.damage
    assert [sample.code["name"] for sample in found.samples] == ["app"] * 3


def test_a_file_cut_anywhere_keeps_its_whole_samples(tmp_path):
    recording = workload(8)
    content, data = recording.file_bytes(), b"".join(recording.records)
    ends = [content.index(record) + len(record) for record in recording.records[4:]]

    for size in range(1, len(content), 53):
        path = saved(tmp_path, content[:size])
        if size < content.index(data):
            assert refusal(path).startswith(f"{path}: offset ")
        else:
            found = count(path)
            assert found.damage.startswith(f"offset {size}: the file is cut short")
            assert found.samples == sum(end <= size for end in ends)


@pytest.mark.parametrize("container", ["pipe", "compressed pipe", "gzip", "zstd"])
def test_a_stream_that_breaks_off_is_salvaged(tmp_path, container):
    content = CONTAINERS[container](workload(10000))
    found = count(saved(tmp_path, content[:len(content) * 3 // 4 + 1]))

    assert "cut short" in found.damage
    assert 0 < found.samples < 10000


@pytest.mark.parametrize("bad, cause, samples", [
    (bytes(64), "the bytes here are not a record", 2),
    (b"\xff" * 64, "the bytes here are not a record", 2),
    (struct.pack("<IHH", 9, 0, 44) + bytes(36), "the bytes here are not a record", 2),
    (struct.pack("<IHHQ", 9, 0, 16, 100), "a sample is too short", 2),
    (struct.pack("<IHH", 9, 0, 8), "a sample is too short", 2),
    (struct.pack("<IHHQ", 83, 0, 16, 999), "a compressed record is malformed", 2),
    (struct.pack("<IHHQ", 81, 0, 16, 999), "the zstd data is corrupt", 2),
    (struct.pack("<IHHQ", 71, 0, 16, 8), "a record of trace data is too short", 2),
    (struct.pack("<IHHQ", 10, 0, 16, 0), "a MMAP2 record is too short", 4),
])
def test_a_bad_record_is_reported_at_its_offset(tmp_path, bad, cause, samples):
    recording = workload()
    recording.records.insert(6, bad)
    content = recording.file_bytes()
    found = count(saved(tmp_path, content))

    assert found.damage.startswith(f"offset {content.index(recording.records[5]) + len(recording.records[5])}: {cause}")
    assert found.samples == samples


@pytest.mark.parametrize("feature", [2, 3, 12, 13, 14, 16, 17, 29])
def test_a_malformed_feature_costs_no_samples(tmp_path, feature):
    recording = workload()
    recording.extra_features[feature] = b"\xff" * 12
    found = count(recording.write(tmp_path / "perf.data"))

    assert "section is malformed" in found.damage and found.samples == 4


@pytest.mark.parametrize("content, cause", [
    (b"", "offset 0: the file is empty"),
    (b"just some text", "offset 0: not a perf recording"),
    (b"PERFILE2" + struct.pack("<Q", 24), "offset 8: no perf writes a header of 24 bytes"),
    (b"PERFILE2" + struct.pack("<Q", 104) + bytes(88), "offset 16: the header lists no events"),
    (b"PERFILE2" + struct.pack("<Q", 16), "offset 16: it declares no events"),
    (b"\x1f\x8b" + bytes(40), "offset 0: the gzip data is corrupt"),
    (Recording(Event("a"), Event("b", Field.IP | Field.ID)).file_bytes(), "offset 264: the events disagree"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_refusal_names_the_file_the_offset_and_the_cause(tmp_path, content, cause):
    path = saved(tmp_path, content)

    assert refusal(path).startswith(f"{path}: {cause}")


def mixed_records(recording, rng):
    """Several megabytes of runs of samples, among other records, some of which hold what looks like samples."""
    recording.load(10, 0x400010, HEAP, stack=(1, 2, 3))
    sample = recording.records[-1]
    recording.store(10, 0x400020, HEAP)
    other_sample, records = recording.records[-1], recording.records
    ownerless = sample.replace(recording.words([recording.event_id(0)]), recording.words([999]))
    for _ in range(150):
        records.append(rng.choice([sample, sample, other_sample]) * rng.choice([1, 30, 300, 1500]))
        rng.choice([
            lambda: recording.comm(10, "renamed"),
            lambda: records.append(ownerless),
            lambda: recording.record(200, sample * 300),
            lambda: recording.record(66, recording.pack("II", 400 * len(sample), 0), payload=sample * 400),
            lambda: None,
        ])()
    return records


@pytest.mark.parametrize("seed", range(12))
def test_several_threads_open_a_recording_as_one_does(tmp_path, seed):
    rng = random.Random(seed)
    fields = pd.MEMORY | (Field.CALLCHAIN if seed % 2 else 0)
    recording = Recording(*pd.memory_events(fields), big_endian=seed % 3 == 0)
    records = mixed_records(recording, rng)
    trouble = [b"", b"", recording.framed(9, recording.words([recording.event_id(0)])), b"\xff" * 8,
               recording.framed(68, b"odd"), recording.framed(64, recording.attr(0) + recording.words([999]))]
    records.insert(rng.randrange(len(records) // 2, len(records)), trouble[seed // 2])
    data = b"".join(records)
    path = saved(tmp_path, recording.file_bytes(data[:-20] if seed < 2 else data))
    alone = count(path, 1)
    assert len(alone.chunk_ends) > 3 and alone.samples == count(path).samples
    assert count(path, 4) == alone
