/*
 * The inside of a recording, shared by the files of this folder.
 *
 * Opening goes through header.c, features.c, scan.c (with side_band.c and trace_data.c), spe/ and
 * describe.c, in that order. It leaves a list of chunks: runs of records that were checked, which
 * sample_reader.c decodes. Errors from these files leave the recording's name to recording.c.
 */
#ifndef COLLECTOR_PERFDATA_CONTENTS_H
#define COLLECTOR_PERFDATA_CONTENTS_H

#include "collector/machine/builder.h"
#include "collector/perfdata/counter_values.h"
#include "collector/perfdata/events.h"
#include "collector/perfdata/input.h"
#include "collector/perfdata/recording.h"
#include "collector/perfdata/topology.h"
#include "common/util/arena.h"
#include "common/util/string_pool.h"

/* The files that records lie in. Those of a directory, data.0 and so on, follow these two. */
enum {
    PART_MAIN,
    PART_SCRATCH, /* records that were expanded, or made from Arm SPE data */
    PART_FIRST_IN_FOLDER,
};

struct file_extent {
    uint32_t part;
    uint64_t offset;
    uint64_t size;
};

/* Whole records, back to back, of which the first and the last are samples. */
struct chunk {
    struct file_extent extent;
    uint64_t position;    /* of its first record; see struct moment */
    uint32_t event_count; /* as declared so far, since a pipe may add events later */
    bool is_decoded;      /* it holds no records but struct samples, made from Arm SPE data */
    size_t first_baseline;
};

/* The user part of a call chain that the kernel wrote after its samples. */
struct deferred_chain {
    uint64_t cookie;
    uint64_t tid;
    /* Values */
    uint64_t part;
    uint64_t offset; /* of the addresses */
    uint64_t depth;
};

struct recorded_cgroup {
    uint64_t id;
    /* Values */
    string_id path;
};

struct record_count {
    uint64_t type;
    uint64_t count;
};

struct recording {
    struct recording_info info;
    struct arena arena;
    bool big_endian;
    bool is_pipe;
    bool needs_no_id;
    size_t thread_count; /* for opening */
    bool has_parts;      /* the header says that data.N files go with it */

    struct input main;
    struct input scratch;
    int folder; /* -1 unless it is a directory; its parts are opened as they are needed */
    string_list part_names;

    struct event_table events;
    uint32_t ibs_type; /* the attr type of AMD's ibs_op; 0 if unknown */
    struct topology topology;
    uint32_t declared_line_bytes;
    uint32_t cache_line_bytes;

    struct machine_builder *builder; /* only while opening */
    struct machine *machine;

    ARRAY_OF(struct chunk) chunks;
    counter_baselines baselines;
    struct row_set deferred_chains;
    struct row_set record_counts;
    struct row_set cgroups;
    struct string_pool cgroup_paths;
    uint64_t ownerless_samples;
    uint64_t broken_spe_records;
    char damage[256];
};

/* Records what was lost, unless something already is. `part` says which file the offset is in. */
void recording_note_damage(struct recording *recording, uint32_t part, uint64_t offset,
                           const char *format, ...) PRINTF_LIKE(4);

/* Keeps the latest part of a directory open. Starts as NO_PART_READER; one thread's own. */
struct part_reader {
    uint32_t part;
    struct input input;
};

#define NO_PART_READER ((struct part_reader){.part = PART_MAIN, .input = NO_INPUT})

/* The input is borrowed until the reader's next use. */
MUST_CHECK bool part_reader_select(struct part_reader *reader, const struct recording *recording,
                                   uint32_t part, const struct input **input, struct error *error);

MUST_CHECK bool part_reader_read(struct part_reader *reader, const struct recording *recording,
                                 struct file_extent extent, void *bytes, struct error *error);

void part_reader_close(struct part_reader *reader);

/* A cursor in the recording's byte order. */
static inline struct cursor recording_cursor(const struct recording *recording, const void *bytes,
                                             size_t size)
{
    struct cursor cursor = cursor_over(bytes, size);

    cursor.big_endian = recording->big_endian;
    return cursor;
}

/* Copies the text into the recording. NULL when memory runs out. */
static inline const char *recording_keep_text(struct recording *recording,
                                              struct recorded_text text)
{
    return arena_strndup(&recording->arena, text.text, text.length);
}

#endif
