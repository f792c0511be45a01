#include "common/profile/summary_chunks.h"

#include "common/profile/schema.h"

/* A double table has its single twin as its prefix. */
static bool may_be_prefix(uint32_t kind)
{
    uint32_t table = kind - CHUNK_ROWS;

    return kind == CHUNK_STRINGS || (table < TABLE_COUNT && !schema_of(table)->single_twin);
}

bool summary_chunks_list(struct summary_chunks *summary, struct chunk_reader *reader,
                         bool is_unfinished, struct error *error)
{
    if (!chunk_reader_start(&summary->reader, reader->file.bytes, reader->file.size, error)) {
        return false;
    }
    while (!is_unfinished || cursor_left(&reader->file)) {
        if (!chunk_next(reader, error)) {
            return false;
        }
        if (reader->kind == CHUNK_END) {
            break;
        }
        if (may_be_prefix(reader->kind) &&
            !ARRAY_PUSH(&summary->list, (struct summary_chunk){reader->kind, reader->offset})) {
            return failure_memory(error);
        }
    }
    return true;
}

const struct summary_chunk *summary_chunks_match(struct summary_chunks *summary, uint32_t kind)
{
    while (summary->next < summary->list.count && summary->list.items[summary->next].kind <= kind) {
        const struct summary_chunk *chunk = &summary->list.items[summary->next++];

        if (chunk->kind == kind) {
            return chunk;
        }
    }
    return NULL;
}

bool summary_chunks_unpack(struct summary_chunks *summary, const struct summary_chunk *chunk,
                           const struct buffer **prefix, struct error *error)
{
    *prefix = &summary->reader.payload;
    chunk_return_to(&summary->reader, chunk->offset);
    return chunk_unpack(&summary->reader, NULL, error);
}

void summary_chunks_release(struct summary_chunks *summary)
{
    free(summary->list.items);
    chunk_reader_release(&summary->reader);
}
