#include "reporter/hunt/byte_map.h"

#include <inttypes.h>
#include <string.h>

enum {
    USUAL_LINE_BYTES = 64,
    WIDEST_BLOCK_BYTES = 1024,
    WORD_BYTES = 8,
};

struct canvas {
    struct document *document;
    const struct profile *profile;
    const struct finding *finding;
    struct field_uses fields;
    struct picture_span *spans;
    size_t span_count;
    uint64_t bytes;
    /* Heap objects lie at different places in their lines, so they are drawn as one of them may:
     * byte `window_start` of the type `anchor` is at `window_position` in the line. */
    const char *anchor;
    uint64_t window_start;
    uint64_t window_position;
    bool is_crowded;
};

uint64_t byte_map_block_bytes(const struct findings *findings, const struct finding *finding)
{
    if (finding->line_bytes == 0 || finding->line_bytes > WIDEST_BLOCK_BYTES) {
        return findings->span == SPAN_DOUBLE ? 2 * USUAL_LINE_BYTES : USUAL_LINE_BYTES;
    }
    return finding->line_bytes;
}

/* Follows the busiest field, and slides as little as it takes to keep the others in view. */
static void choose_window(struct canvas *canvas)
{
    const struct field_use *busiest = NULL;
    uint64_t low = UINT64_MAX;
    uint64_t high = 0;

    for (size_t i = 0; i < canvas->fields.count; i++) {
        const struct field_use *field = &canvas->fields.items[i];

        if (field->holder &&
            (!busiest || use_counts_compare(&field->counts, &busiest->counts) < 0)) {
            busiest = field;
        }
    }
    if (!busiest) {
        return;
    }
    for (size_t i = 0; i < canvas->fields.count; i++) {
        const struct field_use *field = &canvas->fields.items[i];

        if (field->holder == busiest->holder) {
            low = min_u64(low, field->offset);
            high = max_u64(high, add_saturating(field->offset, max_u64(field->bytes, 1)));
        }
    }
    canvas->anchor = busiest->holder;
    canvas->window_start = busiest->offset;
    canvas->window_position = busiest->line_offset;
    if (high - low <= canvas->bytes) {
        uint64_t least = busiest->offset - low;
        uint64_t most = canvas->bytes - (high - busiest->offset);

        canvas->window_position = min_u64(max_u64(canvas->window_position, least), most);
    }
}

/* Gives the span its place, cut to the line. False if none of it is in the line. */
static bool place_span(const struct canvas *canvas, const char *holder, uint64_t offset,
                       uint64_t line_offset, struct picture_span *span)
{
    span->offset = line_offset;
    if (holder && holder == canvas->anchor) {
        uint64_t shifted = add_saturating(offset, canvas->window_position);
        uint64_t cut = shifted < canvas->window_start ? canvas->window_start - shifted : 0;

        if (cut > 0 && cut >= span->bytes) {
            return false;
        }
        span->offset = shifted + cut - canvas->window_start;
        span->bytes -= cut;
    }
    if (span->offset >= canvas->bytes) {
        return false;
    }
    span->bytes = min_u64(span->bytes, canvas->bytes - span->offset);
    return true;
}

/* A field that cannot be in the line with the anchor's is in the object before it, or after. */
static bool place_in_neighbour(const struct canvas *canvas, const struct field_use *field,
                               struct picture_span *span)
{
    uint64_t bytes = field->member ? field->member->holder_bytes : 0;
    struct canvas shifted = *canvas;

    if (!canvas->is_crowded || field->holder != canvas->anchor) {
        return false;
    }
    if (field->offset > canvas->window_start) {
        shifted.window_start = add_saturating(shifted.window_start, bytes);
    } else {
        shifted.window_position = add_saturating(shifted.window_position, bytes);
    }
    return place_span(&shifted, field->holder, field->offset, field->line_offset, span);
}

static void draw_field(struct canvas *canvas, const struct field_use *field)
{
    const struct member_row *member = field->member;
    bool is_whole_member = member && field->name && member->offset == field->offset;
    struct picture_span span = {
        .bytes = field->bytes || !is_whole_member ? field->bytes : member->bytes,
        .name = field->name || field->holder ? field->label : NULL,
        .type =
            member && member->field_type ? profile_text(canvas->profile, member->field_type) : NULL,
        .reads = field->counts.reads,
        .writes = field->counts.writes,
        .threads = field->most_threads,
        .readers = field_use_functions(canvas->document, field, false),
        .writers = field_use_functions(canvas->document, field, true),
    };

    if (place_span(canvas, field->holder, field->offset, field->line_offset, &span) ||
        place_in_neighbour(canvas, field, &span)) {
        canvas->spans[canvas->span_count++] = span;
    }
}

static bool overlaps_any(const struct canvas *canvas, const struct picture_span *span)
{
    for (size_t i = 0; i < canvas->span_count; i++) {
        const struct picture_span *other = &canvas->spans[i];

        if (span->offset < other->offset + max_u64(other->bytes, 1) &&
            other->offset < span->offset + max_u64(span->bytes, 1)) {
            return true;
        }
    }
    return false;
}

/* A member at the very start may have begun in an earlier line, and ends where the next begins. */
static uint64_t room_at_start(const struct member_row *members, size_t count)
{
    uint64_t room = UINT64_MAX;

    for (size_t i = 0; i < count; i++) {
        if (members[i].line_offset > 0) {
            room = min_u64(room, members[i].line_offset);
        }
    }
    return room;
}

static void draw_bystander(struct canvas *canvas, const struct member_row *member, uint64_t room)
{
    const struct profile *profile = canvas->profile;
    const char *holder = member->holder ? profile_text(profile, member->holder) : NULL;
    bool is_neighbour = holder && strcmp(holder, canvas->finding->object) != 0;
    struct picture_span span = {
        .bytes =
            member->line_offset || canvas->anchor ? member->bytes : min_u64(member->bytes, room),
        .name = fields_member_label(canvas->document, canvas->finding, holder,
                                    profile_text(profile, member->field), is_neighbour),
        .type = member->field_type ? profile_text(profile, member->field_type) : NULL,
    };

    if (place_span(canvas, holder, member->offset, member->line_offset, &span) &&
        !overlaps_any(canvas, &span)) {
        canvas->spans[canvas->span_count++] = span;
    }
}

static int compare_spans(const void *left, const void *right)
{
    const struct picture_span *a = left;
    const struct picture_span *b = right;
    int order = compare_u64(a->offset, b->offset);

    order = order ? order : compare_u64(a->bytes, b->bytes);
    order = order ? order : strcmp(a->name ? a->name : "", b->name ? b->name : "");
    order = order ? order : compare_u64(a->writes, b->writes);
    return order ? order : compare_u64(a->reads, b->reads);
}

const struct line_picture *byte_map_of(struct document *document, const struct findings *findings,
                                       const struct finding *finding, row_id line,
                                       struct field_uses fields)
{
    size_t member_count;
    const struct member_row *members =
        findings_rows_of(findings, TABLE_MEMBERS, line, &member_count);
    struct line_picture *picture = document_alloc(document, 1, sizeof(*picture));
    struct canvas canvas = {
        .document = document,
        .profile = findings->profile,
        .finding = finding,
        .fields = fields,
        .is_crowded = hunt_line_is_crowded(findings_line(findings, line)),
        .spans = document_alloc(document, fields.count + member_count + 1, sizeof(*canvas.spans)),
        .bytes = byte_map_block_bytes(findings, finding),
    };

    if (!picture || !canvas.spans) {
        return NULL;
    }
    if (finding->kind != LINE_SYMBOLS) {
        choose_window(&canvas);
    }
    for (size_t i = 0; i < fields.count; i++) {
        draw_field(&canvas, &fields.items[i]);
    }
    uint64_t room = room_at_start(members, member_count);
    for (size_t i = 0; i < member_count; i++) {
        draw_bystander(&canvas, &members[i], room);
    }
    array_sort(canvas.spans, canvas.span_count, sizeof(*canvas.spans), compare_spans);
    *picture = (struct line_picture){
        .bytes = canvas.bytes,
        .line_bytes = findings->span == SPAN_DOUBLE ? max_u64(canvas.bytes / 2, 1) : canvas.bytes,
        .spans = canvas.spans,
        .span_count = canvas.span_count,
    };
    return picture;
}

const struct line_picture *byte_map_for_people(struct document *document,
                                               const struct line_picture *picture, bool *presumed)
{
    size_t count = picture ? picture->span_count : 0;
    struct line_picture *copy = document_alloc(document, 1, sizeof(*copy));
    struct picture_span *spans = document_alloc(document, count + 1, sizeof(*spans));

    *presumed = false;
    if (!picture || !copy || !spans) {
        return NULL;
    }
    for (size_t i = 0; i < count; i++) {
        struct picture_span span = picture->spans[i];
        uint64_t end = span.offset - span.offset % WORD_BYTES + WORD_BYTES;

        if (span.bytes == 0) {
            end = i + 1 < count ? min_u64(end, picture->spans[i + 1].offset) : end;
            span.bytes = max_u64(end - span.offset, 1);
            *presumed = true;
        }
        span.name = span.name ? span.name : document_printf(document, "+%" PRIu64, span.offset);
        spans[i] = span;
    }
    *copy = *picture;
    copy->spans = spans;
    return copy;
}
