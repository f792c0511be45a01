"""The JVM snapshots at the end of a recording, as docs/java.md describes them."""
import struct

import zstandard

MAGIC = b"HITMAPJ1"
INSTANCE, STATICS, ARRAY = range(3)


def text(string):
    return string.encode() + b"\0"


def counted(items):
    return struct.pack("<I", len(items)) + b"".join(items)


def snapshot(program="", problem="", code=(), layouts=(), accesses=(), version=1):
    """`code` has (name, start, from_ns, bytes); `layouts` (name, kind, parent, size, fields), with
    fields of (name, type, offset, size); `accesses` (code address, layout, offset)."""
    return b"".join([
        struct.pack("<I", version), text(program), text(problem),
        counted([text(name) + struct.pack("<QIQHHB", start, len(raw), since, 0, 0, 1) + raw
                 for name, start, since, raw in code]),
        counted([text(name) + struct.pack("<III", kind, parent, size)
                 + counted([text(field[0]) + text(field[1]) + struct.pack("<II", *field[2:]) for field in fields])
                 for name, kind, parent, size, fields in layouts]),
        counted([struct.pack("<QII", *access) for access in accesses])])


def append(path, pid, plain):
    frame = zstandard.ZstdCompressor(write_checksum=True).compress(plain)
    entry = struct.pack("<II", pid, len(frame)) + frame
    path.write_bytes(path.read_bytes() + entry + struct.pack("<Q", len(entry)) + MAGIC)
    return path


def read(path):
    """The expanded snapshots, by pid."""
    data = path.read_bytes()
    if not data.endswith(MAGIC):
        return {}
    entries, snapshots = data[-16 - struct.unpack("<Q", data[-16:-8])[0]:-16], {}
    while entries:
        pid, size = struct.unpack_from("<II", entries)
        snapshots[pid] = zstandard.ZstdDecompressor().decompress(entries[8:8 + size])
        entries = entries[8 + size:]
    return snapshots
