"""Reads a .hitmap file with nothing but proto/profile.proto and docs/profile-format.md, as anyone could."""
import struct

import xxhash
import zstandard

MAGIC = b"\x89HITMAP\n"
END, HEADER, STRINGS, ROWS = 0, 1, 2, 256
WRAP = 1 << 64


def files(data):
    """The file itself; or, if it is in parts, its recordings and then each part."""
    while data:
        at, kind = 12, None
        while kind != END:
            kind, _, size = struct.unpack_from("<III", data, at)
            at += 20 + size
        yield data[:at]
        data = data[at:]


def chunks(data):
    """Each chunk's kind and stored bytes, those that the last one encloses too."""
    assert data[:8] == MAGIC
    (checksum,), at, kind = struct.unpack_from("<I", data, 8), 12, None
    while kind != END:
        kind, _, size = struct.unpack_from("<III", data, at)
        checksum = xxhash.xxh3_64_intdigest(data[at:at + 12 + size], checksum)
        assert (checksum,) == struct.unpack_from("<Q", data, at + 12 + size)
        stored, at = data[at + 12:at + 12 + size], at + 20 + size
        yield kind, stored
    if stored.startswith(MAGIC):
        yield from chunks(stored)


def payloads(data, kinds):
    """Each chunk of those kinds, unpacked. None of them may be a double table."""
    seen, summary = [], []
    for kind, stored in chunks(data):
        if kind == HEADER:  # a second one starts the whole profile, after a summary
            seen, summary = [], seen
        if kind in kinds:
            prefix = next((summary.pop(at)[1] for at, chunk in enumerate(summary) if chunk[0] == kind), b"")
            dictionary = zstandard.ZstdCompressionDict(prefix, zstandard.DICT_TYPE_RAWCONTENT)
            seen.append((kind, zstandard.ZstdDecompressor(dictionary).decompress(stored)))
    return seen


def unzigzag(value):
    return value >> 1 ^ -(value & 1)


def unpack_cells(rows):
    """The cells of each row of a Rows message, by column index."""
    columns = [*rows.columns, *rows.later_columns]
    cells = [{} for _ in range(rows.count)]
    for column in columns:
        targets = [row for row in cells if not column.HasField("only_where") or row.get(column.only_where)]
        at = -1
        for number, value in enumerate(column.values):
            at += 1 + (column.gaps[number] if column.gaps else 0)
            targets[at][column.index] = value
        previous = 0
        for row in cells if column.delta else ():
            previous = row[column.index] = (previous + unzigzag(row.get(column.index, 0))) % WRAP
    for column in filter(lambda column: column.plus, columns):
        for row in cells:
            guess = sum(row.get(index, 0) for index in range(64) if column.plus >> index & 1)
            if column.HasField("times"):
                guess = guess * row.get(column.times, 0) % WRAP // (row.get(column.over) or 1)
            row[column.index] = (guess + unzigzag(row.get(column.index, 0))) % WRAP
    return cells


def read(schema, data, names):
    """The rows of the named single tables, as dictionaries. `schema` is the module that protoc makes."""
    listed = schema.Tables.DESCRIPTOR.fields
    wanted = {ROWS + field.number - 1: field for field in listed if field.name in names}

    def name_cells(message, cells, first=0):
        row = {}
        for field in message.fields:
            index = first + field.number - 1
            if field.message_type and all(field.message_type != table.message_type for table in listed):
                row[field.name] = name_cells(field.message_type, cells, index)
            else:
                cell = cells.get(index, 0)
                row[field.name] = strings[cell] if field.type == field.TYPE_STRING else cell
        return row

    strings, tables = [""], {name: [] for name in names}
    for kind, payload in payloads(data, {STRINGS, *wanted}):
        if kind == STRINGS:
            strings += schema.Strings.FromString(payload).text.decode().split("\0")[:-1]
        else:
            rows = unpack_cells(schema.Rows.FromString(payload))
            tables[wanted[kind].name] += [name_cells(wanted[kind].message_type, cells) for cells in rows]
    return tables


def contended_lines(schema, data):
    """The binary, the symbols, and the local and remote HITMs of each contended line."""
    lines = [line for file in files(data) for line in read(schema, file, ["lines"])["lines"]]
    return [(line["object"], line["name"], line["counts"]["local_hitm"], line["counts"]["remote_hitm"])
            for line in lines if line["counts"]["contended"]]
