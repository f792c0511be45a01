"""Writes the seeds of fuzz_perfdata and fuzz_spe into tests/fuzz/corpus. Run it after changing them here."""
import gzip
from pathlib import Path

import perfdata as pd
import spe
from perfdata import Field


def populate(recording):
    recording.kernel(build_id="cd" * 20)
    recording.module("/lib/modules/a-b.ko.xz", 0xFFFFFFFFC0000000, 0x1000, "ef" * 20)
    recording.side_band(17, recording.pack("QIHH", 0xFFFFFFFFC1000000, 64, 1, 0) + pd.padded("bpf_prog"), 0, 0)
    recording.comm(10, "app", exec=True)
    recording.mmap(10, 0x400000, 0x3000, "/bin/app", build_id="ab" * 20)
    recording.mmap(10, 0x401000, 0x1000, "/bin/app", prot="rw")
    recording.mmap(10, 0x600000, 0x1000, "//anon", prot="rwx")
    recording.fork(10, 11)
    recording.lost_samples(3)
    recording.lost_records(2)
    return recording


def memory(**options):
    recording = populate(pd.Recording(cpus=2, wall_seconds=1, line_bytes=128, **options))
    recording.load(10, 0x400010, 0x401040, pd.LOCAL_HITM, physical=0x1000)
    recording.store(11, pd.KERNEL_START, 0x600048)
    return recording


def every_field():
    options = {"fields": Field(2**24 - 1), "read_format": 31, "user_registers": 3, "interrupt_registers": 1,
               "branch_type": pd.BRANCH_CALL_STACK | pd.BRANCH_HW_INDEX | pd.BRANCH_COUNTERS,
               "flags": pd.SAMPLE_ID_ALL | pd.INHERIT | pd.DEFER_CALLCHAIN}
    recording = populate(pd.Recording(pd.Event("a", **options), pd.Event("", **options), cpus=2))
    recording.group(0, 2)
    recording.sample(10, 0x400010, stack=[pd.CONTEXT_USER, 1], branches=[(1, 2)], registers=[1, 2], counters={0: 1, 1: 2})
    recording.sample(10, pd.KERNEL_START, stack=[pd.CONTEXT_DEFERRED, 7], counters={0: 2, 1: 2})
    recording.side_band(22, recording.words([7, 1, 0x400020]), 10, 10)
    return recording


def spe_packets():
    return (spe.record(0x400010, spe.LOAD, 0x401040, 0x5040, 0x3C, 9, 90, 10, 2 * 10**9) + b"\0\x22\0\0\0"
            + spe.record(pd.KERNEL_START, spe.STORE, 0x401048, events=0xF80700) + b"\x21\xb1" + bytes(8)
            + spe.record(0x400018, spe.VECTOR) + spe.record(0x40001C, spe.BRANCH)[:-1] + b"\xff")


def traced():
    recording = populate(spe.SpeRecording())
    recording.switch(0, 10, 10, 5)
    recording.trace(spe_packets())
    return recording


def main():
    packed = memory()
    seeds = {
        "perfdata/file": memory().file_bytes(),
        "perfdata/big-endian-pipe": memory(big_endian=True).pipe_bytes(),
        "perfdata/every-field": every_field().pipe_bytes(),
        "perfdata/compressed": packed.pipe_bytes(packed.compressed(piece_bytes=200)),
        "perfdata/gzip": gzip.compress(memory().pipe_bytes(), mtime=0),
        "perfdata/spe": traced().pipe_bytes(),
        "spe/records": spe_packets(),
    }
    for name, content in seeds.items():
        path = Path(__file__).parents[1] / "fuzz/corpus" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


if __name__ == "__main__":
    main()
