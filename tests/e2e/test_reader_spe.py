"""Arm SPE. The streams are of our own writing, and perf must decode them to the same samples."""
import itertools
import random
import re

import pytest

import perfdata as pd
import spe
from harness import run
from reading import count, read

CORES = (spe.NEOVERSE_V2, spe.AMPERE_ONE, spe.HISILICON, spe.UNKNOWN_CORE)
EVENT_BITS = (2, 3, 4, 5, 8, 9, 10, 19, 20, 21, 22, 23)
START = 2 * 10**9
SPE_SAMPLER = 3


def with_process(recording):
    recording.kernel()
    recording.comm(10, "app")
    recording.fork(10, 10, tid=11)
    recording.comm(20, "other")
    recording.mmap(10, 0x400000, 0x1000, "/bin/app")
    recording.mmap(10, 0x600000, 0x1000, "[heap]", prot="rw")
    return recording


def random_records(rng, times, contexts=True):
    for source, operation in itertools.product([None, *range(20)], [spe.LOAD] * 3 + [spe.STORE] * 2 + [None]):
        in_kernel = rng.random() < 0.2
        yield spe.record(
            (pd.KERNEL_START if in_kernel else 0x400000) + 4 * rng.randrange(1024),
            operation or rng.choice([(0, rng.randrange(256)), (2, rng.randrange(8))]),
            address=rng.choice([0x600000, 0x5A << 56 | 0x600000, 0xFFFF800000000000]) + rng.randrange(4096),
            physical=rng.randrange(1 << 30), events=sum(1 << bit for bit in EVENT_BITS if rng.random() < 0.25),
            source=source, latency=rng.randrange(4096), tid=rng.choice([10, 11, 20]) if contexts else None,
            time=next(times)) + bytes(rng.randrange(3))


def perf_memory_samples(perf, path):
    text = run(perf, "script", "-i", path, "--ns", "--itrace=M", "-F", "pid,tid,cpu,time,addr,data_src,weight,ip,phys_addr").stdout
    pattern = r"(-?\d+)/(-?\d+) +\[(-?\d+)\] +(\d+)\.(\d+): +(\w+) +(\w+) \|.*?(\d+) +(\w+) +(\w+)$"
    rows = [re.search(pattern, line).groups() for line in text.splitlines()]
    return sorted((int(seconds + ns), int(pid), int(tid), int(cpu), int(weight), *(int(word, 16) for word in (ip, address, physical, source)))
                  for pid, tid, cpu, seconds, ns, address, source, weight, ip, physical in rows)


def memory_samples(path):
    return sorted((s.time, s.pid, s.tid, s.cpu, s.weights[0], s.ip, s.address, s.physical, s.data_src)
                  for s in read(path).samples if s.event == "memory")


@pytest.mark.parametrize("options", [
    {"cores": CORES}, {"cores": CORES, "supported_events": 1 << 23, "clock": (10, 3000, 12345)},
    {"cores": (spe.NEOVERSE_V2,) * 2, "version": 1},
], ids=["four kinds of core", "snoop events and a scaled clock", "version 1"])
def test_perf_decodes_the_same_samples(reference_perf, tmp_path, options):
    recording = with_process(spe.SpeRecording(fields=pd.PLAIN | pd.Field.PHYS_ADDR, **options))
    rng, times = random.Random(1), itertools.count(START, 100)
    for _, cpu in itertools.product(range(3), range(recording.cpus)):
        recording.trace(b"".join(random_records(rng, times)), cpu)
    path = recording.write(tmp_path / "perf.data")
    ours = memory_samples(path)

    assert len(ours) > 600
    assert ours == perf_memory_samples(reference_perf, path)


def test_perf_finds_the_same_threads_from_switch_records(reference_perf, tmp_path):
    recording = with_process(spe.SpeRecording(fields=pd.PLAIN | pd.Field.PHYS_ADDR))
    recording.events[1].flags |= 1 << 26  # context_switch
    for step, (pid, tid) in enumerate([(10, 10), (20, 20), (10, 11)]):
        recording.switch(0, pid, tid, START - 50 + 4000 * step)
    recording.trace(b"".join(random_records(random.Random(2), itertools.count(START, 100), contexts=False)))
    path = recording.write(tmp_path / "perf.data")
    ours = memory_samples(path)

    assert {row[2] for row in ours} == {10, 11, 20}
    assert ours == perf_memory_samples(reference_perf, path)


@pytest.mark.parametrize("pipe", [False, True])
def test_each_record_is_one_sample(tmp_path, pipe):
    recording = with_process(spe.SpeRecording())
    stream = (spe.record(0x400010, spe.LOAD, 0x600040, source=9, latency=90, tid=11, time=START)
              + spe.record(0x400014, spe.STORE, 0x600048, time=START + 1)
              + spe.record(pd.KERNEL_START, spe.BRANCH, time=START + 2))
    recording.trace(stream[:16], cpu=1)
    recording.trace(spe.record(0x400018, spe.ARITHMETIC, tid=20, time=START), cpu=0)
    recording.trace(stream[16:], cpu=1)
    found = read(recording.write(tmp_path / "perf.data", pipe))

    assert [(s.event, s.pid, s.tid, s.cpu, s.mode) for s in found.samples] == [
        ("other-operations", 20, 20, 0, pd.USER), ("memory", 10, 11, 1, pd.USER), ("memory", 10, 11, 1, pd.USER),
        ("other-operations", 10, 11, 1, pd.KERNEL)]
    load = found.samples[1]
    assert (load.data_src, load.weights[0], load.data["name"]) == (pd.data_src(2, 0x22, 2, 1, 0, 2, tlb=0, blk=0), 90, "[heap]")
    assert (found.events[2]["sampler"], found.events[2]["scale"], found.skipped) == (SPE_SAMPLER, spe.INTERVAL, None)


@pytest.mark.parametrize("fields", [pd.PLAIN, pd.PLAIN & ~pd.Field.TIME], ids=["timed", "timeless"])
def test_a_threads_stream_without_timestamps_sees_the_maps_before_it(tmp_path, fields):
    recording = with_process(spe.SpeRecording(fields=fields))
    recording.trace(spe.record(0x400010, source=8), cpu=-1, tid=11)
    recording.mmap(10, 0x400000, 0x1000, "/bin/plugin")
    recording.trace(spe.record(0x400010, source=8), cpu=-1, tid=11)
    samples = read(recording.write(tmp_path / "perf.data")).samples

    assert [(s.pid, s.cpu, s.code["name"], s.data_src >> 33 & 15) for s in samples] == [(10, -1, "app", 2), (10, -1, "plugin", 2)]


def test_calls_and_returns_are_no_memory_operations(tmp_path):
    """perf 7.3 takes them for vector arithmetic."""
    recording = with_process(spe.SpeRecording())
    recording.trace(b"".join(spe.record(0x400010, (2, payload), tid=10, time=START) for payload in range(32)))

    assert [s.event for s in read(recording.write(tmp_path / "perf.data")).samples] == ["other-operations"] * 32


def test_broken_records_are_counted_and_decoding_goes_on(tmp_path):
    whole = spe.record(0x400010, spe.LOAD, 0x600040, tid=10, time=START)
    recording = with_process(spe.SpeRecording())
    recording.trace(whole * 12000 + whole[:9] + b"\xff\xff" + whole + whole[:14])
    found = count(recording.write(tmp_path / "perf.data"))

    assert (found.samples, found.discarded) == (12001, {"the Arm SPE record is malformed": 2})
