"""Writes Arm SPE packets, and recordings that carry them."""
from perfdata import PLAIN, Event, Recording

NEOVERSE_V2, AMPERE_ONE, HISILICON, UNKNOWN_CORE = 0x410FD4F0, 0xC00FAC40, 0x480FD060, 0x410FD080
LOAD, STORE, BRANCH, ARITHMETIC, VECTOR = (1, 0), (1, 1), (2, 0), (0, 0), (0, 8)  # class and payload
PMU_TYPE, INTERVAL = 9, 4096


def packet(header, value):
    return bytes([header]) + value.to_bytes(1 << (header >> 4 & 3), "little")


def record(ip, operation=LOAD, address=None, physical=None, events=0, source=None, latency=0, tid=None, time=None):
    """One sampled operation. It ends with a timestamp if it has a time."""
    level = 2 if ip >> 63 else 0
    packets = [
        packet(0xB0, ip & 2**56 - 1 | 1 << 63 | level << 61),
        packet(0x64, tid) if tid is not None else b"",
        packet(0x48 | operation[0], operation[1]),
        packet(0x62, events),
        packet(0x99, 7) + packet(0x98, latency),  # the issue latency, which is not the weight
        packet(0xB2, address) if address is not None else b"",
        packet(0xB3, physical | 1 << 63) if physical is not None else b"",
        packet(0x53, source) if source is not None else b"",
        packet(0x71, time) if time is not None else b"\x01",
    ]
    return b"".join(packets)


class SpeRecording(Recording):
    """`cores` has one MIDR for each CPU. Counter values are times unless `clock` says otherwise."""

    def __init__(self, cores=(NEOVERSE_V2,) * 2, version=2, supported_events=0, clock=(0, 1, 0), fields=PLAIN, **more):
        events = Event("arm_spe_0//", fields, PMU_TYPE, period=INTERVAL), Event("dummy:u", fields, 1, 9)
        super().__init__(*events, arch="aarch64", cpu_id=f"0x{cores[0]:016x}", cpus=len(cores), nodes=1, **more)
        blocks = [word for cpu, midr in enumerate(cores)
                  for word in (0x1010101010101010, cpu, 4, midr, PMU_TYPE, 256, supported_events)]
        words = [PMU_TYPE, 1] if version == 1 else [2, 4, PMU_TYPE, len(cores), *blocks]
        self.record(79, self.words(clock))
        self.record(70, self.pack("II", 4, 0) + self.words(words))
        self.stream_bytes = {}

    def trace(self, data, cpu=0, tid=-1, pad=True):
        queue = max(cpu, 0)
        data += bytes(-len(data) % 8 if pad else 0)
        offset = self.stream_bytes.get(queue, 0)
        self.stream_bytes[queue] = offset + len(data)
        self.record(71, self.pack("QQQIiiI", len(data), offset, 1, queue, tid, cpu, 0), payload=data)

    def switch(self, cpu, next_pid, next_tid, time):
        self.side_band(15, self.pack("ii", next_pid, next_tid), 0, 0, 1 << 13, time, event=1, cpu=cpu)

    def file_bytes(self, data=None):
        """With the index through which perf finds the trace data of a file."""
        offset, entries = 104 + len(self.events) * (8 + self.attr_bytes + 16), []
        for raw in self.records:
            if raw.startswith(self.pack("I", 71)):
                entries += [offset, 48]
            offset += len(raw)
        self.extra_features[18] = self.words([len(entries) // 2, *entries])
        return super().file_bytes(data)
