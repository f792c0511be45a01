"""A small perf.data writer for fixtures. perf reads what it writes, `perf c2c report` included.

    recording = Recording()                       # two memory events; or Recording(Event("cycles"))
    recording.comm(10, "app")
    recording.mmap(10, 0x400000, 0x1000, "/bin/app", build_id="ab" * 20)
    recording.mmap(10, 0x600000, 0x1000, "[heap]", prot="rw")
    recording.load(10, 0x400010, 0x600040, LOCAL_HITM, weight=120, cpu=1, count=5)
    recording.store(10, 0x400020, 0x600048, tid=11, cpu=2)
    path = recording.write(tmp_path / "perf.data")

Records are written in the order of the calls, and each is later than the last unless `time` is given.
"""
import struct
import subprocess
from dataclasses import dataclass
from enum import IntFlag
from pathlib import Path

Field = IntFlag("Field", "IP TID TIME ADDR READ CALLCHAIN ID CPU PERIOD STREAM_ID RAW BRANCH_STACK REGS_USER "
                         "STACK_USER WEIGHT DATA_SRC IDENTIFIER TRANSACTION REGS_INTR PHYS_ADDR AUX CGROUP "
                         "DATA_PAGE_SIZE CODE_PAGE_SIZE WEIGHT_STRUCT")
PLAIN = Field.IDENTIFIER | Field.IP | Field.TID | Field.TIME | Field.CPU | Field.PERIOD
MEMORY = PLAIN | Field.ADDR | Field.DATA_SRC | Field.PHYS_ADDR | Field.WEIGHT_STRUCT

KERNEL, USER = 1, 2
CONTEXT_KERNEL, CONTEXT_USER, CONTEXT_DEFERRED = 2**64 - 128, 2**64 - 512, 2**64 - 640
KERNEL_START = 0xFFFFFFFF81000000
READ_TIMES, READ_ID, READ_GROUP, READ_LOST = 3, 4, 8, 16
BRANCH_CALL_STACK, BRANCH_HW_INDEX, BRANCH_COUNTERS = 1 << 11, 1 << 17, 1 << 19
INHERIT, MMAP, SAMPLE_ID_ALL, DEFER_CALLCHAIN = 1 << 1, 1 << 8, 1 << 18, 1 << 38


def data_src(op, lvl, lvl_num, snoop=0x02, remote=0, snoopx=0, tlb=0x0A, lock=0, blk=1, hops=0):
    return (op | lvl << 5 | snoop << 19 | lock << 24 | tlb << 26 | lvl_num << 33 | remote << 37 | snoopx << 38
            | blk << 40 | hops << 43)


L1_HIT = data_src(0x02, 0x0A, 1)
LFB_HIT = data_src(0x02, 0x12, 12)
L2_HIT = data_src(0x02, 0x22, 2)
L3_HIT = data_src(0x02, 0x42, 3, snoop=0x04)
LOCAL_RAM = data_src(0x02, 0x82, 13, snoop=0x08)
LOCAL_HITM = data_src(0x02, 0x42, 3, snoop=0x10)
REMOTE_HITM = data_src(0x02, 0x400, 11, snoop=0x10, remote=1)
LOCAL_PEER = data_src(0x02, 0x22, 2, snoop=0, snoopx=2)
REMOTE_PEER = data_src(0x02, 0x400, 11, snoop=0, snoopx=2, remote=1)
STORE_HIT = data_src(0x04, 0x0A, 1, snoop=0x01)
STORE_MISS = data_src(0x04, 0x0C, 1, snoop=0x01)
NO_SOURCE = 0x1E05080021


@dataclass
class Event:
    name: str
    fields: Field = PLAIN
    type: int = 0  # 0 hardware, 1 software (config 0 is cpu-clock, 9 dummy), 4 raw
    config: int = 0
    period: int = 1000
    flags: int = SAMPLE_ID_ALL
    read_format: int = READ_ID
    branch_type: int = 0
    user_registers: int = 0  # a mask, like the next
    interrupt_registers: int = 0


def memory_events(fields=MEMORY):
    return Event("cpu/mem-loads,ldlat=30/P", fields, 4, 0x1CD), Event("cpu/mem-stores/P", fields, 4, 0x2CD)


def padded(text, unit=8):
    raw = (text if isinstance(text, bytes) else text.encode()) + b"\0"
    return raw + bytes(-len(raw) % unit)


class Recording:
    def __init__(self, *events, host="fixture", arch="x86_64", cpu_id="GenuineIntel,6,143,8",
                 cpu_description="test fixture", cpus=8, nodes=2, line_bytes=None, wall_seconds=None,
                 big_endian=False, attr_bytes=128):
        """`wall_seconds` dates the first record. CPUs, and gigabytes of memory, are dealt to nodes in blocks."""
        self.events = list(events or memory_events())
        self.host, self.arch, self.cpu_id, self.cpu_description = host, arch, cpu_id, cpu_description
        self.cpus, self.nodes, self.line_bytes, self.wall_seconds = cpus, nodes, line_bytes, wall_seconds
        self.order, self.attr_bytes = ">" if big_endian else "<", attr_bytes
        self.now = self.start = 10**9
        self.records, self.groups, self.build_ids, self.inodes = [], [], [], {}
        self.extra_features = {}  # bit -> payload, or None to leave a feature out

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def words(self, values):
        return self.pack(f"{len(values)}Q", *values)

    def counted(self, text):
        return self.pack("I", len(padded(text, 64))) + padded(text, 64)

    def framed(self, kind, body=b"", misc=0):
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def record(self, kind, body=b"", misc=0, payload=b""):
        """Any record, as it is; `payload` follows it outside its size."""
        self.records.append(self.framed(kind, body, misc) + payload)

    def tick(self, time):
        self.now += 1000
        return self.now if time is None else time

    @staticmethod
    def event_id(event):
        return 100 + event

    # Threads and maps

    def side_band(self, kind, body, pid, tid, misc=0, time=None, event=0, cpu=0):
        attr, identity = self.events[event], self.words([self.event_id(event)])
        trailer = {Field.TID: self.pack("ii", pid, tid), Field.TIME: self.words([self.tick(time)]), Field.ID: identity,
                   Field.STREAM_ID: identity, Field.CPU: self.pack("II", cpu, 0), Field.IDENTIFIER: identity}
        if attr.flags & SAMPLE_ID_ALL:
            body += b"".join(raw for field, raw in trailer.items() if attr.fields & field)
        self.record(kind, body, misc)

    def comm(self, pid, name, tid=None, exec=False, time=None):
        self.side_band(3, self.pack("ii", pid, tid or pid) + padded(name), pid, tid or pid, exec << 13, time)

    def fork(self, parent, pid, tid=None, synthesized=False, time=None):
        """A new process; or, with pid == parent and a tid, a new thread."""
        body = self.pack("iiiiQ", pid, parent, tid or pid, parent, self.now if time is None else time)
        self.side_band(7, body, parent, parent, synthesized << 13, time)

    def exit(self, pid, tid=None, time=None):
        self.side_band(4, self.pack("iiiiQ", pid, pid, tid or pid, pid, self.now), pid, tid or pid, time=time)

    def mmap(self, pid, start, size, path, offset=0, prot="rx", shared=False, build_id=None, inode=None,
             device=(8, 1), generation=0, time=None):
        """With `build_id` (hex) the record has no inode. Otherwise each file's path gets one of its own."""
        if inode is None:
            is_file = path[:1] in ("/", b"/") and path != "//anon"
            inode = self.inodes.setdefault(path, 1000 + len(self.inodes)) if is_file else 0
        identity = self.pack("IIQQ", *(device if inode else (0, 0)), inode, generation)
        if build_id:
            identity = self.pack("B3x20s", len(build_id) // 2, bytes.fromhex(build_id))
        protection = ("r" in prot) | ("w" in prot) << 1 | ("x" in prot) << 2
        body = self.pack("iiQQQ", pid, pid, start, size, offset) + identity + self.pack("II", protection, 2 - shared)
        self.side_band(10, body + padded(path), pid, pid, USER | ("x" not in prot) << 13 | bool(build_id) << 14, time)

    def kernel(self, start=KERNEL_START, size=0x4000000, build_id=None, reference="_text"):
        self.module("[kernel.kallsyms]" + reference, start, size, offset=start)
        if build_id:
            self.build_id("[kernel.kallsyms]", build_id, KERNEL)

    def module(self, path, start, size, build_id=None, offset=0):
        self.side_band(1, self.pack("iiQQQ", -1, 0, start, size, offset) + padded(path), 0, 0, KERNEL, time=0)
        if build_id:
            self.build_id(path, build_id, KERNEL)

    def build_id(self, path, digits, mode=USER):
        """An entry of the table of build-ids, which is where older perfs put them."""
        body = self.pack("i20sB3x", -1, bytes.fromhex(digits), len(digits) // 2) + padded(path, 64) + bytes(4)
        self.build_ids.append(self.framed(67, body, mode | 1 << 15))

    def group(self, leader, size, name="{anon_group}"):
        self.groups.append(self.counted(name) + self.pack("II", leader, size))

    def lost_samples(self, count, event=0, filtered=False):
        self.side_band(13, self.words([count]), 0, 0, filtered << 15, event=event)

    def lost_records(self, count):
        self.side_band(2, self.words([self.event_id(0), count]), 0, 0)

    # Samples

    def sample(self, pid, ip, event=0, tid=None, cpu=0, time=None, period=None, address=0, source=NO_SOURCE, weight=0,
               latencies=(0, 0), physical=0, page_bytes=4096, mode=None, stack=(), registers=None, branches=(),
               counters=None, count=1):
        """`stack` is innermost first, with CONTEXT_* markers. `branches` are (from, to). `counters` maps events to
        their running values. `registers` has one value per bit of the event's mask."""
        attr, identity = self.events[event], self.words([self.event_id(event)])
        parts = {
            Field.IDENTIFIER: identity, Field.IP: self.words([ip]), Field.TID: self.pack("ii", pid, tid or pid),
            Field.TIME: b"", Field.ADDR: self.words([address]), Field.ID: identity, Field.STREAM_ID: identity,
            Field.CPU: self.pack("II", cpu, 0), Field.PERIOD: self.words([attr.period if period is None else period]),
            Field.READ: self.counter_values(attr, counters or {event: 0}),
            Field.CALLCHAIN: self.words([len(stack), *stack]), Field.RAW: self.pack("I12s", 12, b"raw"),
            Field.BRANCH_STACK: self.branch_stack(attr, branches),
            Field.REGS_USER: self.words([2, *registers] if registers else [0]),
            Field.STACK_USER: self.words([16, 1, 2, 16]), Field.WEIGHT: self.words([weight]),
            Field.WEIGHT_STRUCT: self.words([weight | latencies[0] << 32 | latencies[1] << 48]),
            Field.DATA_SRC: self.words([source]), Field.TRANSACTION: self.words([3]),
            Field.REGS_INTR: self.words([2] + [7] * bin(attr.interrupt_registers).count("1")),
            Field.PHYS_ADDR: self.words([physical]), Field.CGROUP: self.words([1]),
            Field.DATA_PAGE_SIZE: self.words([page_bytes]), Field.CODE_PAGE_SIZE: self.words([2 << 20]),
            Field.AUX: self.words([8, 5]),
        }
        present = [field for field in parts if int(attr.fields) & int(field)]
        misc = (mode or (KERNEL if ip >> 63 else USER)) | 1 << 14
        for _ in range(count):
            parts[Field.TIME] = self.words([self.tick(time)])
            self.record(9, b"".join(parts[field] for field in present), misc)

    def load(self, pid, ip, address, source=L1_HIT, weight=40, **more):
        self.sample(pid, ip, address=address, source=source, weight=weight, **more)

    def store(self, pid, ip, address, source=STORE_HIT, **more):
        self.sample(pid, ip, address=address, source=source, **{"event": min(1, len(self.events) - 1), **more})

    def counter_values(self, attr, counters):
        times = [5, 5] if attr.read_format & READ_TIMES else []
        members = [[value, self.event_id(event)] + [0] * bool(attr.read_format & READ_LOST)
                   for event, value in counters.items()]
        if attr.read_format & READ_GROUP:
            return self.words([len(members), *times, *(word for member in members for word in member)])
        return self.words([members[0][0], *times, *members[0][1:]])

    def branch_stack(self, attr, branches):
        index = [0] if attr.branch_type & BRANCH_HW_INDEX else []
        counters = [1] * len(branches) if attr.branch_type & BRANCH_COUNTERS else []
        return self.words([len(branches), *index, *(word for pair in branches for word in (*pair, 0)), *counters])

    # Containers

    def attr(self, index):
        event = self.events[index]
        flags = (event.flags | (MMAP if index == 0 else 0)).to_bytes(8, "little")
        if self.order == ">":
            flags = bytes(int(f"{byte:08b}"[::-1], 2) for byte in flags)
        raw = self.pack("IIQQQQ8s24xQQQQ", event.type, self.attr_bytes, event.config, event.period, event.fields,
                        event.read_format, flags, event.branch_type, event.user_registers, 0, event.interrupt_registers)
        return raw.ljust(self.attr_bytes, b"\0")[:self.attr_bytes]

    def features(self):
        count, per_node = len(self.events), self.cpus // self.nodes
        cpu_lists = [self.counted(f"{node * per_node}-{(node + 1) * per_node - 1}") for node in range(self.nodes)]
        found = {
            2: b"".join(self.build_ids) or None, 3: self.counted(self.host), 4: self.counted("6.12.0"),
            6: self.counted(self.arch), 7: self.pack("II", self.cpus, self.cpus),
            8: self.counted(self.cpu_description), 9: self.counted(self.cpu_id),
            12: self.pack("II", count, self.attr_bytes) + b"".join(
                self.attr(i) + self.pack("I", 1) + self.counted(self.events[i].name) + self.words([self.event_id(i)])
                for i in range(count)),
            13: (self.pack("I", self.nodes) + b"".join(cpu_lists)) * 2 + b"".join(
                self.pack("II", cpu % per_node, cpu // per_node) for cpu in range(self.cpus)),
            14: self.pack("I", self.nodes) + b"".join(
                self.pack("IQQ", node, 1 << 20, 1 << 19) + cpu_lists[node] for node in range(self.nodes)),
            17: self.pack("I", len(self.groups)) + b"".join(self.groups) if self.groups else None,
            22: self.words([1, 1 << 30, self.nodes]) + b"".join(
                self.words([node, 64, 64, 1 << node]) for node in range(self.nodes)),
            29: self.wall_seconds and self.pack("IIQQ", 1, 1, self.wall_seconds * 10**9, self.start),
            34: self.line_bytes and self.pack("I", self.line_bytes),
            **self.extra_features,
        }
        return {bit: found[bit] for bit in sorted(found) if found[bit] is not None}

    def magic(self):
        return b"PERFILE2" if self.order == "<" else b"2ELIFREP"

    def file_bytes(self, data=None):
        data = b"".join(self.records) if data is None else data
        count, features = len(self.events), self.features()
        attrs = b"".join(self.attr(i) + self.words([104 + 8 * i, 8]) for i in range(count))
        attrs_at = 104 + 8 * count
        index, at = b"", attrs_at + len(attrs) + len(data) + 16 * len(features)
        for payload in features.values():
            index += self.words([at, len(payload)])
            at += len(payload)
        bitmap = [sum(1 << bit % 64 for bit in features if bit // 64 == word) for word in range(4)]
        header = self.words([104, len(attrs) // count, attrs_at, len(attrs), attrs_at + len(attrs), len(data), 0, 0])
        ids = self.words([self.event_id(i) for i in range(count)])
        return self.magic() + header + self.words(bitmap) + ids + attrs + data + index + b"".join(features.values())

    def pipe_bytes(self, data=None):
        attrs = [self.framed(64, self.attr(i) + self.words([self.event_id(i)])) for i in range(len(self.events))]
        features = [self.framed(80, self.words([bit]) + payload + bytes(-len(payload) % 8))
                    for bit, payload in self.features().items() if bit != 2]
        records = self.records if data is None else [data]
        return b"".join([self.magic(), self.words([16]), *attrs, *features, *self.build_ids, *records])

    def compressed(self, records=None, kind=83, piece_bytes=4000):
        """Records as `perf record -z` writes them, for file_bytes or pipe_bytes. Needs the zstd program."""
        self.extra_features[27] = self.pack("5I", 1, 1, 1, 1, 1 << 24)
        plain = b"".join(self.records if records is None else records)
        stream = subprocess.run(["zstd", "-1"], input=plain, capture_output=True, check=True).stdout
        pieces = [stream[at:at + piece_bytes] for at in range(0, len(stream), piece_bytes)]
        if kind == 83:
            pieces = [self.words([len(piece)]) + piece + bytes(-len(piece) % 8) for piece in pieces]
        return b"".join(self.framed(kind, piece) for piece in pieces)

    def write(self, path, pipe=False):
        Path(path).write_bytes(self.pipe_bytes() if pipe else self.file_bytes())
        return Path(path)
