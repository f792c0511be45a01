#include "collector/jvm/memory.h"

#include "common/util/cursor.h"

static size_t read_some(int memory, uint64_t address, void *bytes, size_t size)
{
    ssize_t got = address && address <= INT64_MAX ? pread(memory, bytes, size, (off_t)address) : 0;

    return got > 0 ? (size_t)got : 0;
}

bool jvm_read(int memory, uint64_t address, void *bytes, size_t size)
{
    return read_some(memory, address, bytes, size) == size;
}

uint64_t jvm_read_number(int memory, uint64_t address, size_t width_bytes)
{
    uint8_t bytes[sizeof(uint64_t)] = {0};
    struct cursor number = cursor_over(bytes, sizeof(bytes));

    return jvm_read(memory, address, bytes, width_bytes) ? cursor_u64(&number) : 0;
}

struct jvm_text jvm_read_text(int memory, uint64_t address, size_t limit)
{
    struct jvm_text read;

    read.text[read_some(memory, address, read.text, min_u64(limit, JVM_TEXT_BYTES - 1))] = '\0';
    return read;
}
