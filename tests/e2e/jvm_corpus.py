"""Run it to write the seeds of fuzz_jvm: the memory of a tiny simulated HotSpot, in both ways to list fields."""
import re
import struct

import jvm_captures
from harness import ROOT
from test_java import HIT_AND_MISS

CORPUS = ROOT / "tests/fuzz/corpus/jvm"
SOURCE = (ROOT / "collector/jvm/hotspot.c").read_text()
ITEMS = dict(re.findall(r'\[HOTSPOT_(\w+)\] =\s*\{"([^"]+)"', SOURCE))
EXPORTS = dict(re.findall(r'\[(\w+)\] = "(gHotSpot\w+)"', SOURCE))
LIBRARY = 0x400

# The members of each C++ object, a word apiece.
STRUCTS = [["LIST_LENGTH", "LIST_ITEMS"], ["SPACE_LOW", "SPACE_HIGH"], ["BLOCK_USED", "BLOCK_BYTES"],
           ["CODE_HEAP_MEMORY", None, "CODE_HEAP_SEGMENT_MAP", "CODE_HEAP_SEGMENT_SHIFT"],
           ["BLOB_NAME", "BLOB_CODE_OFFSET", "NMETHOD_STUB_OFFSET", "NMETHOD_METHOD", "NMETHOD_COMPILE_ID"],
           ["METHOD_POOL", "METHOD_NAME_INDEX"], ["POOL_CLASS", "POOL_LENGTH", "POOL_BYTES"],
           ["CLASS_NAME", "CLASS_SUPER", "CLASS_LAYOUT", "CLASS_POOL", "CLASS_FIELD_TABLE", "CLASS_FIELD_COUNT"],
           ["FLAG_NAME", "FLAG_VALUE", "FLAG_BYTES"], ["REGION_START", "REGION_WORDS"]]


class Memory(bytearray):
    def put(self, raw):
        self.extend(bytes(-len(self) % 8) + raw)
        return len(self) - len(raw)

    def words(self, *values):
        return self.put(struct.pack(f"<{len(values)}Q", *values))

    def text(self, string):
        return self.put(string.encode() + b"\0")

    def symbol(self, string):
        return self.put(struct.pack("<H", len(string)) + string.encode())


def add_class(memory, is_stream, name, parent, layout, fields=()):
    """Fields are (name, descriptor, offset, access). Returns the class and its pool."""
    symbols = [memory.symbol(text) for field in fields for text in field[:2]]
    if is_stream:
        numbers = [len(fields), 0] + [n for i, field in enumerate(fields) for n in (2 * i, 2 * i + 1, *field[2:], 0)]
        table = struct.pack("<I", len(numbers)) + bytes(number + 1 for number in numbers)
    else:
        table = struct.pack("<I", 6 * len(fields)) + b"".join(
            struct.pack("<4HI", field[3], 2 * i, 2 * i + 1, 0, field[2] << 2) for i, field in enumerate(fields))
    pool = memory.words(0, len(symbols), *symbols)
    address = memory.words(memory.symbol(name), parent, layout, pool, memory.put(table), len(fields))
    struct.pack_into("<Q", memory, pool, address)
    return address, pool


def add_program(memory, is_stream):
    """One method, with a probe after each of its atomics. tests/unit/test_jvm_capture.c has what they show."""
    root, _ = add_class(memory, is_stream, "java/lang/Object", 0, 16)
    mirror, _ = add_class(memory, is_stream, "java/lang/Class", root, 16)
    longs, _ = add_class(memory, is_stream, "[J", root, 0xC0100B03)
    own, pool = add_class(memory, is_stream, "shop/Counters", root, 24,
                          [("slots", "[J", 12, 0), ("hits", "J", 16, 0), ("total", "J", 24, 8)])
    objects = [memory.words(1, own, 0), memory.words(1, mirror, own, 0), memory.words(1, longs | 2 << 32, 0, 0)]
    instance, statics, array = objects
    # Each is the code, and the values of %rax, %rbx, %rcx, %rdx, %rsi and %rdi after it.
    steps = [("f048ff4610", 0, 0, 0, 0, instance, 0),  # lock incq 16(%rsi)
             ("f048ff4718", 0, 0, 0, 0, 0, statics),  # lock incq 24(%rdi)
             ("f048ff44ca10", 0, 0, 1, array, 0, 0),  # lock incq 16(%rdx,%rcx,8)
             ("4883c30cf0ff03", 0, instance + 12, 0, 0, 0, 0),  # add $12, %rbx; lock incl (%rbx)
             ("f048ff44ca10", 0, 0, 2, array, 0, 0),  # past the array's end
             ("f0ff4610", 0, 0, 0, 0, instance, 0),  # four bytes of a long
             ("f048ff4610", 0, 0, 0, 0, instance + 8, 0)]  # where no object starts
    code = bytes.fromhex("c3".join(step[0] for step in steps) + "c3")
    method = memory.words(memory.words(pool, 0))
    block = memory.words(1, memory.text("nmethod"), 40, 40 + len(code), method, 1)
    start = memory.put(code)
    for number, (instructions, *registers) in enumerate(steps):
        start += len(instructions) // 2 + 1
        struct.pack_into("<7Q", memory, 72 * number, start - 1, *registers)
    heap = memory.words(block, len(memory), memory.put(bytes([0, 1, 2])), 6)
    return memory.words(1, memory.words(heap))


def add_tables(memory, is_stream, heaps):
    """Returns the values of the exported variables."""
    offsets = {item: 8 * index for members in STRUCTS for index, item in enumerate(members)}
    offsets.update(SYMBOL_TEXT=2, ARRAY_DATA=4, CLASS_FIELD_STREAM=offsets["CLASS_FIELD_TABLE"])
    statics = {"CODE_HEAPS": heaps, "MIRROR_CLASS": 16, "HEAP": memory.words(0, 0), "FLAG_COUNT": 1,
               "FLAGS": memory.words(memory.text("UseCompressedOops"), memory.words(1)),
               "COMMAND": memory.text("/opt/shop-1.2.jar --port 80")}
    members, types = [], []
    for item, name in ITEMS.items():
        if item == ("CLASS_FIELD_TABLE" if is_stream else "CLASS_FIELD_STREAM"):
            continue
        value = memory.words(statics[item]) if item in statics else offsets.get(item, 0)
        texts = [memory.text(part) for part in name.rsplit("::", 1)]
        if len(texts) == 2:
            members += [*texts, item in statics, value]
        else:
            types += [*texts, value]
    return {"STRUCTS": memory.words(*members, 0), "STRUCT_STRIDE": 32, "STRUCT_MEMBER_NAME": 8, "STRUCT_IS_STATIC": 16,
            "STRUCT_OFFSET": 24, "STRUCT_ADDRESS": 24, "TYPES": memory.words(*types, 0), "TYPE_STRIDE": 16,
            "TYPE_SIZE": 8}


def simulate(is_stream, **exports):
    memory = Memory(LIBRARY + 64 + 56)
    values = add_tables(memory, is_stream, add_program(memory, is_stream)) | exports
    symbols = b"".join(struct.pack("<IBBHQQ", memory.text(name) - LIBRARY, 1, 0, 1,
                                   memory.words(values.get(export, 0)) - LIBRARY, 8)
                       for export, name in EXPORTS.items())
    dynamic = memory.words(6, memory.put(symbols), 5, LIBRARY, 0, 0)
    struct.pack_into("<5s27xQ16xH6xI12xQ", memory, LIBRARY, b"\x7fELF\2", 64, 1, 2, dynamic - LIBRARY)
    return memory


if __name__ == "__main__":
    CORPUS.mkdir(exist_ok=True)
    (CORPUS / "field-table").write_bytes(simulate(False))
    (CORPUS / "field-stream").write_bytes(simulate(True))
    (CORPUS / "before-constructors").write_bytes(simulate(True, STRUCT_STRIDE=0, TYPE_STRIDE=0))
    (CORPUS / "snapshot").write_bytes(jvm_captures.snapshot(**HIT_AND_MISS))
