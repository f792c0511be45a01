/* docs/java.md describes the stored form. */
#include "collector/jvm/snapshot.h"

#include <zstd.h>

#include "collector/compression/decompressor.h"

enum {
    FORMAT = 1,
    FIELD_LEAST_BYTES = 10,
};

void jvm_snapshot_release(struct jvm_snapshot *snapshot)
{
    free(snapshot->code.items);
    free(snapshot->layouts.items);
    free(snapshot->accesses.items);
    arena_release(&snapshot->arena);
    *snapshot = (struct jvm_snapshot){0};
}

void *jvm_snapshot_alloc(struct jvm_snapshot *snapshot, size_t count, size_t item_size)
{
    snapshot->kept_bytes += count * item_size;
    return arena_alloc(&snapshot->arena, max_u64(count, 1), item_size);
}

const char *jvm_snapshot_keep_text(struct jvm_snapshot *snapshot, const char *text)
{
    snapshot->kept_bytes += strlen(text) + 1;
    return arena_strdup(&snapshot->arena, text);
}

const struct jvm_code *jvm_code_in(const struct jvm_code *code, size_t count, uint64_t start,
                                   uint64_t end)
{
    size_t begun = ARRAY_COUNT_UP_TO(code, count, start, end - 1);

    return begun && code[begun - 1].start + code[begun - 1].size > start ? &code[begun - 1] : NULL;
}

uint64_t jvm_snapshot_address_at(const struct jvm_snapshot *snapshot, uint64_t address,
                                 uint64_t time_ns)
{
    size_t count = snapshot->code.count;
    uint64_t generation = count ? snapshot->code.items[count - 1].start >> JVM_GENERATION_SHIFT : 0;

    for (; generation > 0; generation--) {
        uint64_t moved = address | generation << JVM_GENERATION_SHIFT;
        const struct jvm_code *code = jvm_code_in(snapshot->code.items, count, moved, moved + 1);

        if (code && !time_ns) {
            return address | (uint64_t)JVM_GENERATION_LIMIT << JVM_GENERATION_SHIFT;
        }
        if (code && time_ns >= code->from_ns) {
            return moved;
        }
    }
    return address;
}

const struct jvm_access *jvm_snapshot_access_at(const struct jvm_snapshot *snapshot,
                                                uint64_t code_address)
{
    const struct jvm_access *accesses = snapshot->accesses.items;
    size_t end = ARRAY_COUNT_UP_TO(accesses, snapshot->accesses.count, code_address, code_address);

    return end && accesses[end - 1].code_address == code_address ? &accesses[end - 1] : NULL;
}

const struct jvm_field *jvm_snapshot_field_of(const struct jvm_snapshot *snapshot,
                                              const struct jvm_access *access)
{
    const struct jvm_layout *layout = jvm_snapshot_layout(snapshot, access->layout);

    for (size_t i = 0; i < layout->field_count; i++) {
        if (layout->fields[i].offset == access->offset) {
            return &layout->fields[i];
        }
    }
    return NULL;
}

static void put_u32(struct buffer *out, uint64_t number)
{
    buffer_append_le(out, number, sizeof(uint32_t));
}

static void put_text(struct buffer *out, const char *text)
{
    buffer_append_text(out, text ? text : "");
    buffer_append_le(out, 0, 1);
}

static void put_layout(struct buffer *out, const struct jvm_layout *layout)
{
    put_text(out, layout->name);
    put_u32(out, layout->kind);
    put_u32(out, layout->parent);
    put_u32(out, layout->bytes);
    put_u32(out, layout->field_count);
    for (size_t i = 0; i < layout->field_count; i++) {
        put_text(out, layout->fields[i].name);
        put_text(out, layout->fields[i].type);
        put_u32(out, layout->fields[i].offset);
        put_u32(out, layout->fields[i].bytes);
    }
}

static void put_snapshot(struct buffer *out, const struct jvm_snapshot *snapshot)
{
    put_u32(out, FORMAT);
    put_text(out, snapshot->program);
    put_text(out, snapshot->problem);
    put_u32(out, snapshot->code.count);
    for (size_t i = 0; i < snapshot->code.count; i++) {
        const struct jvm_code *code = &snapshot->code.items[i];

        put_text(out, code->name);
        buffer_append_le(out, code->start, sizeof(uint64_t));
        put_u32(out, code->size);
        buffer_append_le(out, code->from_ns, sizeof(uint64_t));
        buffer_append_le(out, code->frame_words, sizeof(uint16_t));
        buffer_append_le(out, code->prologue_bytes, sizeof(uint16_t));
        buffer_append_le(out, code->bytes != NULL, 1);
        if (code->bytes) {
            buffer_append(out, code->bytes, code->size);
        }
    }
    put_u32(out, snapshot->layouts.count);
    for (size_t i = 0; i < snapshot->layouts.count; i++) {
        put_layout(out, &snapshot->layouts.items[i]);
    }
    put_u32(out, snapshot->accesses.count);
    for (size_t i = 0; i < snapshot->accesses.count; i++) {
        const struct jvm_access *access = &snapshot->accesses.items[i];

        buffer_append_le(out, access->code_address, sizeof(uint64_t));
        put_u32(out, access->layout);
        put_u32(out, access->offset);
    }
}

void jvm_snapshot_append(const struct jvm_snapshot *snapshot, struct buffer *snapshots)
{
    CLEANUP(buffer_release) struct buffer plain = {0};

    put_snapshot(&plain, snapshot);

    size_t size = ZSTD_compressBound(plain.size);
    AUTO_FREE uint8_t *frame = array_new(size, 1);
    ZSTD_CCtx *context = ZSTD_createCCtx();
    bool compressed = !plain.failed && frame && context &&
                      !ZSTD_isError(ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1));

    size = compressed ? ZSTD_compress2(context, frame, size, plain.bytes, plain.size) : 0;
    (void)ZSTD_freeCCtx(context);
    if (!compressed || ZSTD_isError(size)) {
        snapshots->failed = true;
        return;
    }
    put_u32(snapshots, (uint32_t)snapshot->pid);
    put_u32(snapshots, size);
    buffer_append(snapshots, frame, size);
}

struct cursor jvm_snapshot_find(struct cursor snapshots, int32_t pid)
{
    while (cursor_left(&snapshots) && !snapshots.overrun) {
        uint32_t owner = cursor_u32(&snapshots);
        struct cursor frame = cursor_slice(&snapshots, cursor_u32(&snapshots));

        if (owner == (uint32_t)pid) {
            return frame;
        }
    }
    return cursor_over(NULL, 0);
}

/*
 * Each reader below sets the cursor's `overrun` for anything that makes no sense, and is false only
 * when memory runs out. The cursor's bytes are in the snapshot's arena, and a NUL follows them.
 */
static const char *take_text(struct cursor *in)
{
    size_t length;

    return cursor_until(in, '\0', &length);
}

static bool take_code(struct cursor *in, struct jvm_snapshot *snapshot)
{
    uint64_t free_from = 0;

    for (uint32_t left = cursor_u32(in); left > 0 && !in->overrun; left--) {
        struct jvm_code code = {.name = take_text(in)};

        code.start = cursor_u64(in);
        code.size = cursor_u32(in);
        code.from_ns = cursor_u64(in);
        code.frame_words = cursor_u16(in);
        code.prologue_bytes = cursor_u16(in);
        code.bytes = cursor_u8(in) ? cursor_bytes(in, code.size) : NULL;
        in->overrun |= code.start < free_from ||
                       code.start >> JVM_GENERATION_SHIFT >= JVM_GENERATION_LIMIT || !code.size;
        free_from = code.start + code.size;
        if (!ARRAY_PUSH(&snapshot->code, code)) {
            return false;
        }
    }
    return true;
}

static bool take_fields(struct cursor *in, struct jvm_snapshot *snapshot, struct jvm_layout *layout)
{
    uint32_t count = cursor_u32(in);

    in->overrun |=
        count > cursor_left(in) / FIELD_LEAST_BYTES || (layout->kind == JVM_ARRAY && !count);
    layout->field_count = in->overrun ? 0 : count;

    struct jvm_field *fields = jvm_snapshot_alloc(snapshot, layout->field_count, sizeof(*fields));
    for (size_t i = 0; fields && i < layout->field_count; i++) {
        fields[i].name = take_text(in);
        fields[i].type = take_text(in);
        fields[i].offset = cursor_u32(in);
        fields[i].bytes = cursor_u32(in);
        in->overrun |=
            !fields[i].bytes || (uint64_t)fields[i].offset + fields[i].bytes > layout->bytes;
    }
    layout->fields = fields;
    return fields != NULL;
}

static bool take_layouts(struct cursor *in, struct jvm_snapshot *snapshot)
{
    for (uint32_t left = cursor_u32(in); left > 0 && !in->overrun; left--) {
        struct jvm_layout layout = {.name = take_text(in)};

        layout.kind = (enum jvm_layout_kind)min_u64(cursor_u32(in), JVM_LAYOUT_KIND_COUNT);
        layout.parent = cursor_u32(in);
        layout.bytes = cursor_u32(in);
        in->overrun |=
            layout.kind == JVM_LAYOUT_KIND_COUNT || layout.parent > snapshot->layouts.count;
        if (!take_fields(in, snapshot, &layout) || !ARRAY_PUSH(&snapshot->layouts, layout)) {
            return false;
        }
    }
    return true;
}

static bool take_accesses(struct cursor *in, struct jvm_snapshot *snapshot)
{
    uint64_t previous = 0;

    for (uint32_t left = cursor_u32(in); left > 0 && !in->overrun; left--) {
        struct jvm_access access = {.code_address = cursor_u64(in)};

        access.layout = cursor_u32(in);
        access.offset = cursor_u32(in);
        in->overrun |= access.code_address <= previous || !access.layout ||
                       access.layout > snapshot->layouts.count ||
                       access.offset >= jvm_snapshot_layout(snapshot, access.layout)->bytes;
        previous = access.code_address;
        if (!ARRAY_PUSH(&snapshot->accesses, access)) {
            return false;
        }
    }
    return true;
}

bool jvm_snapshot_read(struct cursor compressed, struct jvm_snapshot *snapshot, struct error *error)
{
    CLEANUP(buffer_release) struct buffer plain = {0};
    /* The limit is checked before each class or method is added, and so is overshot a little. */
    bool is_whole =
        decompressor_read_frame(compressed, (size_t)4 * JVM_SNAPSHOT_LIMIT_BYTES, &plain);
    uint8_t *kept = jvm_snapshot_alloc(snapshot, plain.size + 1, 1);

    if (plain.failed || !kept) {
        return failure_memory(error);
    }
    struct cursor in = cursor_over(memcpy(kept, buffer_text(&plain), plain.size), plain.size);
    bool is_newer = is_whole && cursor_u32(&in) > FORMAT;

    in.overrun |= !is_whole || is_newer;
    snapshot->program = take_text(&in);
    snapshot->problem = take_text(&in);
    if (!take_code(&in, snapshot) || !take_layouts(&in, snapshot) ||
        !take_accesses(&in, snapshot)) {
        return failure_memory(error);
    }
    if (in.overrun) {
        jvm_snapshot_release(snapshot);
        snapshot->problem = is_newer ? "the JVM was captured by a newer hitmap"
                                     : "the capture of the JVM is damaged";
    }
    return true;
}
