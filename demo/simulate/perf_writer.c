#include "demo/simulate/perf_writer.h"

#include <endian.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>

#include "collector/perfdata/format.h"

enum {
    EVENT_COUNT = 2, /* loads, then stores */
    ATTR_BYTES = PERF_ATTR_SIZE_VER7,
    ID_LIST_BYTES = WRITER_CPUS * sizeof(uint64_t),
    ATTRS_OFFSET = FILE_HEADER_BYTES + EVENT_COUNT * ID_LIST_BYTES,
    ATTRS_BYTES = EVENT_COUNT * (ATTR_BYTES + SECTION_BYTES),
    TRAILER_BYTES = 4 * sizeof(uint64_t),
    NODE_COUNT = 2,
    FEATURE_TEXT_UNIT = 64,
    SAMPLE_FIELDS = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                    PERF_SAMPLE_ADDR | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD |
                    PERF_SAMPLE_WEIGHT_STRUCT | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_PHYS_ADDR,
};

static void put_u32(struct buffer *out, uint64_t value)
{
    buffer_append_le(out, value, sizeof(uint32_t));
}

static void put_u64(struct buffer *out, uint64_t value)
{
    buffer_append_le(out, value, sizeof(uint64_t));
}

/* Cut to a length that keeps any record within its 16-bit size. */
static size_t text_length(const char *text)
{
    return strnlen(text, PATH_MAX);
}

static size_t padded_bytes(const char *text, size_t unit)
{
    return (text_length(text) / unit + 1) * unit;
}

static void put_padded(struct buffer *out, const char *text, size_t unit)
{
    buffer_append(out, text, text_length(text));
    buffer_append_repeated(out, '\0', padded_bytes(text, unit) - text_length(text));
}

static void put_counted(struct buffer *out, const char *text)
{
    put_u32(out, padded_bytes(text, FEATURE_TEXT_UNIT));
    put_padded(out, text, FEATURE_TEXT_UNIT);
}

static uint64_t header_word(uint32_t type, uint64_t misc, uint64_t body_bytes)
{
    return type | misc << 32 | (RECORD_HEADER_BYTES + body_bytes) << 48;
}

static uint64_t event_id(unsigned event, uint32_t cpu)
{
    return 100 + (uint64_t)event * WRITER_CPUS + cpu;
}

static void put_ids(struct buffer *out, unsigned event)
{
    for (uint32_t cpu = 0; cpu < WRITER_CPUS; cpu++) {
        put_u64(out, event_id(event, cpu));
    }
}

static void put_attr(struct buffer *out, const struct simulation *simulation, unsigned event)
{
    static const uint64_t configs[EVENT_COUNT] = {0x1cd, 0x2cd};
    uint64_t flags = 1 << ATTR_FREQ | 2 << ATTR_PRECISE_IP | 1 << ATTR_SAMPLE_ID_ALL;

    put_u32(out, PERF_TYPE_RAW);
    put_u32(out, ATTR_BYTES);
    put_u64(out, configs[event]);
    put_u64(out, 4000); /* samples a second */
    put_u64(out, SAMPLE_FIELDS | (simulation->stack_depth ? PERF_SAMPLE_CALLCHAIN : 0));
    put_u64(out, PERF_FORMAT_ID);
    put_u64(out, flags | (event == 0 ? 1 << ATTR_MMAP : 0));
    buffer_append_repeated(out, '\0', ATTR_BYTES - offsetof(struct perf_event_attr, wakeup_events));
}

/* What perf found at the start has a trailer of zeros. */
static void put_trailer(struct buffer *out)
{
    buffer_append_repeated(out, '\0', TRAILER_BYTES);
}

void perf_writer_kernel_map(struct buffer *out, uint64_t text)
{
    const char *name = "[kernel.kallsyms]_text";
    size_t size = 4 * sizeof(uint64_t) + padded_bytes(name, 8) + TRAILER_BYTES;

    put_u64(out, header_word(PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL, size));
    put_u32(out, UINT32_MAX); /* pid */
    put_u32(out, 0);
    put_u64(out, text);
    put_u64(out, SIMULATED_KERNEL_BYTES);
    put_u64(out, text);
    put_padded(out, name, 8);
    put_trailer(out);
}

void perf_writer_map(struct buffer *out, const struct written_map *map)
{
    uint64_t misc = PERF_RECORD_MISC_USER | (map->executable ? 0 : PERF_RECORD_MISC_MMAP_DATA);
    size_t size = 8 * sizeof(uint64_t) + padded_bytes(map->path, 8) + TRAILER_BYTES;

    put_u64(out, header_word(PERF_RECORD_MMAP2, misc, size));
    put_u32(out, map->pid);
    put_u32(out, map->pid);
    put_u64(out, map->start);
    put_u64(out, map->end - map->start);
    put_u64(out, map->file_offset);
    put_u32(out, map->inode ? 8 : 0); /* the device, major and minor */
    put_u32(out, map->inode ? 1 : 0);
    put_u64(out, map->inode);
    put_u64(out, 0); /* its generation */
    put_u32(out, PROT_READ | (map->writable ? PROT_WRITE : 0) | (map->executable ? PROT_EXEC : 0));
    put_u32(out, MAP_PRIVATE);
    put_padded(out, map->path, 8);
    put_trailer(out);
}

void perf_writer_comm(struct buffer *out, uint32_t pid, uint32_t tid, const char *name)
{
    size_t size = sizeof(uint64_t) + padded_bytes(name, 8) + TRAILER_BYTES;

    put_u64(out, header_word(PERF_RECORD_COMM, 0, size));
    put_u32(out, pid);
    put_u32(out, tid);
    put_padded(out, name, 8);
    put_trailer(out);
}

static void put_words(struct buffer *out, const uint64_t *words, size_t count)
{
    uint8_t *room = buffer_extend(out, count * sizeof(*words));

    for (size_t i = 0; room && i < count; i++) {
        uint64_t word = htole64(words[i]);

        memcpy(room + i * sizeof(word), &word, sizeof(word));
    }
}

void perf_writer_sample(struct buffer *out, const struct simulation *simulation,
                        const struct written_sample *sample)
{
    uint64_t depth = simulation->stack_depth;
    uint64_t mode = sample->in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
    const uint64_t start[] = {
        event_id(sample->is_store, sample->cpu),
        sample->ip,
        (uint64_t)sample->tid << 32 | sample->pid,
        sample->time_ns,
        sample->address,
        sample->cpu,
        sample->period,
    };
    const uint64_t end[] = {sample->latency, sample->data_src, sample->physical_address};
    /* Its length, then the sample's own frame and the callers, each under its context. */
    const uint64_t chain[] = {depth + 2,
                              sample->in_kernel ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER,
                              sample->ip, PERF_CONTEXT_USER};
    size_t chain_bytes = depth ? sizeof(chain) + (depth - 1) * sizeof(uint64_t) : 0;

    put_u64(out, header_word(PERF_RECORD_SAMPLE, mode | PERF_RECORD_MISC_EXACT_IP,
                             sizeof(start) + chain_bytes + sizeof(end)));
    put_words(out, start, LENGTH_OF(start));
    if (depth) {
        put_words(out, chain, LENGTH_OF(chain));
        put_words(out, sample->callers, depth - 1);
    }
    put_words(out, end, LENGTH_OF(end));
}

void perf_writer_end_of_round(struct buffer *out)
{
    put_u64(out, header_word(RECORD_FINISHED_ROUND, 0, 0));
}

static void put_build_id(struct buffer *out, uint64_t mode, const char *path,
                         const struct build_id *id)
{
    if (!path || id->size == 0) {
        return;
    }
    size_t size = 2 * sizeof(uint32_t) + BUILD_ID_BYTES + padded_bytes(path, FEATURE_TEXT_UNIT);
    put_u64(out, header_word(0, mode | MISC_BUILD_ID_SIZE, size));
    put_u32(out, UINT32_MAX); /* the host, not a guest */
    buffer_append(out, id->bytes, BUILD_ID_BYTES);
    put_u32(out, id->size);
    put_padded(out, path, FEATURE_TEXT_UNIT);
}

static void put_event_names(struct buffer *out, const struct simulation *simulation)
{
    static const char *const names[EVENT_COUNT] = {"cpu/mem-loads,ldlat=30/P", "cpu/mem-stores/P"};

    put_u32(out, EVENT_COUNT);
    put_u32(out, ATTR_BYTES);
    for (unsigned event = 0; event < EVENT_COUNT; event++) {
        put_attr(out, simulation, event);
        put_u32(out, WRITER_CPUS);
        put_counted(out, names[event]);
        put_ids(out, event);
    }
}

static void put_nodes(struct buffer *out)
{
    static const char *const cpu_lists[NODE_COUNT] = {"0-7", "8-15"};

    put_u32(out, NODE_COUNT);
    for (unsigned node = 0; node < NODE_COUNT; node++) {
        put_u32(out, node);
        put_u64(out, 32 << 20); /* kB in all, and free */
        put_u64(out, 16 << 20);
        put_counted(out, cpu_lists[node]);
    }
}

/* 64 blocks of a gigabyte, half on each node. */
static void put_memory(struct buffer *out)
{
    put_u64(out, 1); /* version */
    put_u64(out, 1 << 30);
    put_u64(out, NODE_COUNT);
    for (unsigned node = 0; node < NODE_COUNT; node++) {
        const uint64_t words[] = {node, 64, 64, (uint64_t)UINT32_MAX << 32 * node};

        put_words(out, words, LENGTH_OF(words));
    }
}

static uint64_t feature_bits(const struct simulation *simulation)
{
    return 1 << FEATURE_BUILD_ID | 1 << FEATURE_HOSTNAME | 1 << FEATURE_OSRELEASE |
           1 << FEATURE_ARCH | 1 << FEATURE_NRCPUS | 1 << FEATURE_CPUDESC | 1 << FEATURE_CPUID |
           1 << FEATURE_CMDLINE | 1 << FEATURE_EVENT_DESC | 1 << FEATURE_NUMA_TOPOLOGY |
           1 << FEATURE_MEM_TOPOLOGY | (simulation->start_ns ? 1 << FEATURE_CLOCK_DATA : 0);
}

static void put_feature(struct buffer *out, const struct simulation *simulation, int feature)
{
    static const char *const texts[] = {
        [FEATURE_OSRELEASE] = "6.12.0-simulated",
        [FEATURE_ARCH] = "x86_64",
        [FEATURE_CPUDESC] = "simulated Intel server",
        [FEATURE_CPUID] = "GenuineIntel,6,143,8",
    };
    const struct simulated_file *program = &simulation->program;
    const struct simulated_file *library = &simulation->library;

    switch (feature) {
    case FEATURE_BUILD_ID:
        put_build_id(out, PERF_RECORD_MISC_KERNEL, "[kernel.kallsyms]",
                     &simulation->kernel_build_id);
        put_build_id(out, PERF_RECORD_MISC_USER, program->path, &program->build_id);
        put_build_id(out, PERF_RECORD_MISC_USER, library->path, &library->build_id);
        break;
    case FEATURE_HOSTNAME:
        put_counted(out, simulation->host);
        break;
    case FEATURE_NRCPUS:
        put_u32(out, WRITER_CPUS);
        put_u32(out, WRITER_CPUS);
        break;
    case FEATURE_CMDLINE:
        put_u32(out, 1);
        put_counted(out, FEATURE_SIMULATED_COMMAND);
        break;
    case FEATURE_EVENT_DESC:
        put_event_names(out, simulation);
        break;
    case FEATURE_NUMA_TOPOLOGY:
        put_nodes(out);
        break;
    case FEATURE_MEM_TOPOLOGY:
        put_memory(out);
        break;
    case FEATURE_CLOCK_DATA:
        put_u32(out, 1); /* version */
        put_u32(out, 1); /* CLOCK_MONOTONIC */
        put_u64(out, simulation->start_ns);
        put_u64(out, WRITER_START_NS);
        break;
    default:
        put_counted(out, texts[feature]);
    }
}

void perf_writer_features(struct buffer *out, const struct simulation *simulation, uint64_t offset)
{
    CLEANUP(buffer_release) struct buffer sections = {0};
    uint64_t bits = feature_bits(simulation);

    offset += SECTION_BYTES * (uint64_t)__builtin_popcountll(bits);
    for (; bits; bits &= bits - 1) {
        size_t start = sections.size;

        put_feature(&sections, simulation, __builtin_ctzll(bits));
        put_u64(out, offset + start);
        put_u64(out, sections.size - start);
    }
    buffer_append(out, sections.bytes, sections.size);
    out->failed |= sections.failed;
}

void perf_writer_header(struct buffer *out, const struct simulation *simulation,
                        uint64_t record_bytes)
{
    const uint64_t sections[] = {ATTRS_OFFSET, ATTRS_BYTES, ATTRS_OFFSET + ATTRS_BYTES,
                                 record_bytes, 0,           0};
    const uint64_t features[FEATURE_BITS / 64] = {feature_bits(simulation)};

    buffer_append_text(out, "PERFILE2");
    put_u64(out, FILE_HEADER_BYTES);
    put_u64(out, ATTR_BYTES + SECTION_BYTES);
    put_words(out, sections, LENGTH_OF(sections));
    put_words(out, features, LENGTH_OF(features));
    for (unsigned event = 0; event < EVENT_COUNT; event++) {
        put_ids(out, event);
    }
    for (unsigned event = 0; event < EVENT_COUNT; event++) {
        put_attr(out, simulation, event);
        put_u64(out, FILE_HEADER_BYTES + (uint64_t)event * ID_LIST_BYTES);
        put_u64(out, ID_LIST_BYTES);
    }
}
