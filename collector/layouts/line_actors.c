#include "collector/layouts/line_actors.h"

#include "collector/layouts/field_pairs.h"

enum {
    /* More actors than this with one busiest offset take turns with the numbers. */
    ACTORS_PER_OFFSET = 8,
    LONGEST_BLOCK_BYTES = 1024,
    /* Where a stored line is taken to be, so that objects can start before it. */
    STORED_LINE_ADDRESS = 1 << 20,
};

/* The use of fields goes by what samples say, and not by their instructions. */
struct sampled_use {
    uint64_t thread;
    uint64_t offset;
    /* Values */
    uint64_t reads;
    uint64_t writes;
};

static bool add_up_uses(const struct instance *instance, struct row_set *uses)
{
    for (size_t i = 0; i < instance->site_count; i++) {
        const struct site_sum *site = &instance->sites[i];

        for (size_t j = 0; j < site->by_thread_count; j++) {
            const struct site_thread_sum *sum = &site->by_thread[j];
            uint64_t thread = actor_identity(block_sums_actor(instance->sums, sum));
            struct sampled_use *use = row_set_upsert(uses, (uint64_t[]){thread, sum->offset});

            if (!use) {
                return false;
            }
            use->reads += sum->reads;
            use->writes += sum->writes;
        }
    }
    return true;
}

static bool keep_sum(const struct instance *instance, const struct thread_offset_sum *sum,
                     uint64_t actor, const struct row_set *uses, struct error *error)
{
    struct sampled_use *use = row_set_find(uses, (uint64_t[]){sum->thread, sum->offset});
    struct line_actor_row row = {
        .line = instance->line,
        .actor = actor,
        .offset = sum->offset - instance->start,
        .width_bytes = sum->width_bytes,
        .writes = sum->writes,
        .contended = sum->contended,
        .needed = sum->needed,
    };

    if (use) {
        row.sampled_reads = use->reads;
        row.sampled_writes = use->writes;
        use->reads = 0;
        use->writes = 0;
    }
    return row.offset >= instance->bytes ||
           line_naming_add_row(&instance->naming, TABLE_LINE_ACTORS, &row, error);
}

bool line_actors_keep(const struct instance *instance, const struct thread_offset_sum *sums,
                      size_t count, struct error *error)
{
    CLEANUP(row_set_release) struct row_set uses = ROW_SET_OF(struct sampled_use, reads);
    uint8_t actors_at[LONGEST_BLOCK_BYTES] = {0};

    if (!add_up_uses(instance, &uses)) {
        return failure_memory(error);
    }
    for (size_t start = 0, end = 0; start < count; start = end) {
        const struct thread_offset_sum *busiest = &sums[start];

        for (; end < count && sums[end].thread == sums[start].thread; end++) {
            busiest = sums[end].samples > busiest->samples ? &sums[end] : busiest;
        }
        uint64_t offset = (busiest->offset - instance->start) % LONGEST_BLOCK_BYTES;
        uint64_t actor = offset * ACTORS_PER_OFFSET + actors_at[offset]++ % ACTORS_PER_OFFSET;

        for (size_t i = start; i < end; i++) {
            if (!keep_sum(instance, &sums[i], actor, &uses, error)) {
                return false;
            }
        }
    }
    return true;
}

static bool add_uses(struct conflict_writer *writer, const struct conflict_source *source,
                     const struct contended_object *object, const struct line_actor_row *rows,
                     struct error *error)
{
    struct actor_use *uses = arena_alloc(source->naming->arena, source->count, sizeof(*uses));
    size_t count = 0;

    if (!uses) {
        return failure_memory(error);
    }
    for (size_t i = 0; i < source->count; i++) {
        uint64_t offset = STORED_LINE_ADDRESS + rows[i].offset - object->start;

        if (offset < data_type_bytes(object->record) &&
            (rows[i].sampled_reads || rows[i].sampled_writes)) {
            uses[count++] = (struct actor_use){0, rows[i].actor, offset, rows[i].sampled_reads,
                                               rows[i].sampled_writes};
        }
    }
    const struct written_type *type =
        type_rows_add_record(&writer->types, object->record, source->setting, error);
    return type && field_pairs_add(&writer->types, type, uses, count, error);
}

bool line_actors_add_conflicts(struct conflict_writer *writer, const struct line_naming *naming,
                               struct type_setting setting, const struct line_actor_row *rows,
                               size_t count, struct error *error)
{
    struct thread_offset_sum *sums = arena_alloc(naming->arena, count, sizeof(*sums));
    const struct conflict_source source = {
        .naming = naming,
        .setting = setting,
        .block.address = STORED_LINE_ADDRESS |
                         (setting.in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER),
        .largest_record_bytes = naming->bytes,
        .sums = sums,
        .count = count,
    };

    if (!sums) {
        return failure_memory(error);
    }
    for (size_t i = 0; i < count; i++) {
        sums[i] = (struct thread_offset_sum){
            .thread = rows[i].actor,
            .offset = rows[i].offset,
            .width_bytes = rows[i].width_bytes,
            .writes = rows[i].writes,
            .contended = rows[i].contended,
            .needed = min_u64(rows[i].needed, rows[i].contended),
        };
    }
    row_set_clear(&writer->objects);
    if (!conflicts_add_from(writer, &source, error) ||
        !field_use_note_neighbours(&writer->objects, &writer->types, error)) {
        return false;
    }
    row_set_drop_index(&writer->objects);
    /* A pair of lines has the samples of its single ones. */
    if (naming->span == SPAN_DOUBLE && profile_has(naming->profile, TABLE_CONFLICTS)) {
        return true;
    }
    for (size_t i = 0; i < writer->objects.count; i++) {
        if (!add_uses(writer, &source, row_set_at(&writer->objects, i), rows, error)) {
            return false;
        }
    }
    return true;
}
