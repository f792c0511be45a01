#include "reporter/hunt/fields.h"

#include <inttypes.h>
#include <string.h>

#include "common/util/text.h"

enum {
    CALLERS_SHOWN = 4
};

/* An access with the keys that sort it into a field, and within that into a code use. */
struct placed_access {
    struct {
        string_id holder;
        uint64_t offset;
        string_id path;
    } field;
    struct {
        string_id function;
        string_id dso;
        uint64_t address; /* only if the function has no name */
        string_id source;
        row_id callers;
    } code;
    const struct access_row *row;
    const struct member_row *member;
    uint64_t line_offset;
    uint64_t bytes;
};

typedef ARRAY_OF(struct placed_access) placed_list;

/* Of overlapping members, such as a union's, the one that the access was named after. */
static const struct member_row *find_member(const struct findings *findings,
                                            const struct access_row *access)
{
    const struct member_row *found = NULL;
    size_t count;
    const struct member_row *members =
        findings_rows_of(findings, TABLE_MEMBERS, access->line, &count);

    for (size_t i = 0; i < count; i++) {
        const struct member_row *member = &members[i];

        if (member->holder == access->holder && access->offset >= member->offset &&
            access->offset - member->offset < max_u64(member->bytes, 1) &&
            (!found || member->field == access->field)) {
            found = member;
        }
    }
    return found;
}

/* A mutex is accessed at several offsets, and is still one field. */
static bool is_taken_whole(const struct profile *profile, const struct member_row *member,
                           const struct access_row *access)
{
    return member && member->field_type && member->field == access->field &&
           member->bytes > sizeof(uint64_t) &&
           !strchr(profile_text(profile, member->field_type), '[');
}

static struct placed_access place_access(const struct findings *findings,
                                         const struct line_row *line,
                                         const struct access_row *access)
{
    const struct profile *profile = findings->profile;
    const struct site_row *site = profile_row(profile, TABLE_SITES, access->site);
    const struct function_row *function = profile_row(profile, TABLE_FUNCTIONS, site->function);
    bool is_in_file = line->kind == LINE_SHARED_FILE && !access->holder;
    struct placed_access placed = {
        .field = {access->holder, access->offset + (is_in_file ? line->index : 0), access->field},
        .code = {function->name, function->object, function->name ? 0 : site->address, site->source,
                 access->callers},
        .row = access,
        .member = find_member(findings, access),
        .line_offset = access->line_offset,
        .bytes = access->width_bytes,
    };

    if (is_taken_whole(profile, placed.member, access)) {
        uint64_t within = access->offset - placed.member->offset;
        uint64_t in_earlier_line = within - min_u64(within, access->line_offset);

        placed.field.offset = placed.member->offset;
        placed.line_offset -= within - in_earlier_line;
        placed.bytes = placed.member->bytes - (line->kind == LINE_SYMBOLS ? in_earlier_line : 0);
    }
    return placed;
}

static int compare_fields(const struct placed_access *a, const struct placed_access *b)
{
    int order = compare_u64(a->field.holder, b->field.holder);

    order = order ? order : compare_u64(a->field.offset, b->field.offset);
    return order ? order : compare_u64(a->field.path, b->field.path);
}

static int compare_code(const struct placed_access *a, const struct placed_access *b)
{
    int order = compare_u64(a->code.function, b->code.function);

    order = order ? order : compare_u64(a->code.dso, b->code.dso);
    order = order ? order : compare_u64(a->code.address, b->code.address);
    order = order ? order : compare_u64(a->code.source, b->code.source);
    return order ? order : compare_u64(a->code.callers, b->code.callers);
}

static int compare_placed(const void *left, const void *right)
{
    const struct placed_access *a = left;
    const struct placed_access *b = right;
    int order = compare_fields(a, b);

    order = order ? order : compare_code(a, b);
    return order ? order : (a->row > b->row) - (a->row < b->row);
}

int use_counts_compare(const struct use_counts *a, const struct use_counts *b)
{
    int order = compare_u64(b->contention, a->contention);

    order = order ? order : compare_u64(b->writes, a->writes);
    return order ? order : compare_u64(b->reads, a->reads);
}

static int compare_optional(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) : (a == NULL) - (b == NULL);
}

static int compare_code_uses(const void *left, const void *right)
{
    const struct code_use *a = left;
    const struct code_use *b = right;
    int order = (a->function == NULL) - (b->function == NULL);

    order = order ? order : use_counts_compare(&a->counts, &b->counts);
    order = order ? order : compare_optional(a->function, b->function);
    order = order ? order : strcmp(a->dso, b->dso);
    order = order ? order : compare_optional(a->source, b->source);
    return order ? order : compare_u64(a->callers, b->callers);
}

static void count_access(struct use_counts *counts, const struct access_row *access)
{
    counts->reads = add_saturating(counts->reads, access->reads);
    counts->writes = add_saturating(counts->writes, access->writes);
    counts->contention = add_saturating(counts->contention, hunt_access_contention(access));
}

static const char *optional_text(const struct profile *profile, string_id id)
{
    return id ? profile_text(profile, id) : NULL;
}

static const char *name_code(struct document *document, const struct profile *profile,
                             string_id function, string_id dso, uint64_t address)
{
    if (function) {
        return profile_text(profile, function);
    }
    return document_printf(document, "%s%s0x%" PRIx64, profile_text(profile, dso), dso ? "+" : "",
                           address);
}

static void gather_code(struct document *document, const struct profile *profile,
                        const struct placed_access *run, size_t count, struct code_use *code,
                        struct field_use *field)
{
    for (size_t i = 0; i < count; i++) {
        const struct placed_access *access = &run[i];

        if (i == 0 || compare_code(access, access - 1) != 0) {
            code[field->code_count++] = (struct code_use){
                .function = access->row->site ? name_code(document, profile, access->code.function,
                                                          access->code.dso, access->code.address)
                                              : NULL,
                .dso = profile_text(profile, access->code.dso),
                .source = optional_text(profile, access->code.source),
                .callers = access->code.callers,
            };
        }
        count_access(&code[field->code_count - 1].counts, access->row);
    }
    array_sort(code, field->code_count, sizeof(*code), compare_code_uses);
    field->code = code;
}

const char *fields_member_label(struct document *document, const struct finding *finding,
                                const char *holder, const char *path, bool with_holder)
{
    if (!path || !*path) {
        return holder;
    }
    if (finding->kind != LINE_SYMBOLS || !holder || (path[0] != '[' && !with_holder)) {
        return path;
    }
    return document_printf(document, "%s%s%s", holder, path[0] == '[' ? "" : ".", path);
}

static void name_field(struct document *document, const struct finding *finding, const char *path,
                       bool with_holder, struct field_use *field)
{
    /* With no path, a typed access is either to a scalar variable or to padding. */
    bool is_scalar_variable =
        field->naming == NAMING_VARIABLE && field->holder && field->member && !field->member->field;

    if (path || is_scalar_variable) {
        field->name = fields_member_label(document, finding, field->holder, path, false);
        field->label = fields_member_label(document, finding, field->holder, path, with_holder);
    } else if (field->holder) {
        field->label = document_printf(document, "%s+%" PRIu64, field->holder, field->offset);
    } else {
        field->label = document_printf(document, "offset %" PRIu64, field->offset);
    }
}

static void gather_field(const struct findings *findings, const struct placed_access *run,
                         size_t count, struct field_use *field)
{
    field->holder = optional_text(findings->profile, run->field.holder);
    field->offset = run->field.offset;
    field->line_offset = UINT64_MAX;
    field->member = run->member;
    for (size_t i = 0; i < count; i++) {
        const struct access_row *access = run[i].row;

        count_access(&field->counts, access);
        field->line_offset = min_u64(field->line_offset, run[i].line_offset);
        field->bytes = max_u64(field->bytes, run[i].bytes);
        field->most_threads = max_u64(field->most_threads, access->most_threads);
        if (field->naming == NAMING_NONE && access->naming < NAMING_COUNT) {
            field->naming = (enum naming)access->naming;
        }
    }
}

static bool place_accesses(const struct findings *findings, const struct finding_line *lines,
                           size_t line_count, placed_list *placed)
{
    for (size_t i = 0; i < line_count; i++) {
        const struct line_row *line = findings_line(findings, lines[i].line);
        size_t count;
        const struct access_row *rows =
            findings_rows_of(findings, TABLE_ACCESSES, lines[i].line, &count);

        for (size_t j = 0; j < count; j++) {
            if (!ARRAY_PUSH(placed, place_access(findings, line, &rows[j]))) {
                return false;
            }
        }
    }
    ARRAY_SORT(placed, compare_placed);
    return true;
}

struct field_uses fields_of(struct document *document, const struct findings *findings,
                            const struct finding *finding, const struct finding_line *lines,
                            size_t line_count)
{
    AUTO_ARRAY placed_list placed = {0};
    size_t field_count = 0;

    document->failed |= !place_accesses(findings, lines, line_count, &placed);
    if (document->failed || placed.count == 0) {
        return (struct field_uses){0};
    }
    for (size_t i = 0; i < placed.count; i++) {
        field_count += i == 0 || compare_fields(&placed.items[i], &placed.items[i - 1]) != 0;
    }
    struct field_uses fields = {document_alloc(document, field_count, sizeof(*fields.items)), 0};
    struct code_use *code = document_alloc(document, placed.count, sizeof(*code));
    if (!fields.items || !code) {
        return (struct field_uses){0};
    }
    bool several_holders =
        placed.items[0].field.holder != placed.items[placed.count - 1].field.holder;
    for (size_t start = 0, end = 0; start < placed.count; start = end) {
        const struct placed_access *run = &placed.items[start];
        struct field_use *field = &fields.items[fields.count++];

        while (end < placed.count && compare_fields(run, &placed.items[end]) == 0) {
            end++;
        }
        gather_field(findings, run, end - start, field);
        gather_code(document, findings->profile, run, end - start, code + start, field);
        name_field(document, finding, optional_text(findings->profile, run->field.path),
                   several_holders, field);
    }
    return fields;
}

struct value field_use_functions(struct document *document, const struct field_use *field,
                                 bool writers)
{
    CLEANUP(string_pool_release) struct string_pool seen = {0};
    AUTO_ARRAY string_list names = {0};

    for (size_t i = 0; i < field->code_count; i++) {
        const struct code_use *code = &field->code[i];
        string_id id = 0;

        if (!code->function || (writers ? code->counts.writes : code->counts.reads) == 0) {
            continue;
        }
        if (!string_pool_add(&seen, code->function, &id) ||
            (id > names.count && !ARRAY_PUSH(&names, code->function))) {
            document->failed = true;
        }
    }
    return document_text_list(document, names.items, names.count);
}

const char *field_use_main_writer(const struct field_use *field)
{
    const struct code_use *busiest = NULL;

    for (size_t i = 0; i < field->code_count; i++) {
        const struct code_use *code = &field->code[i];

        if (code->function && code->counts.writes > (busiest ? busiest->counts.writes : 0)) {
            busiest = code;
        }
    }
    return busiest ? busiest->function : NULL;
}

const char *field_use_declaration(struct document *document, const struct profile *profile,
                                  const struct field_use *field)
{
    if (!field->member || !field->member->file) {
        return NULL;
    }
    return document_printf(document, "%s:%" PRIu64,
                           text_base_name(profile_text(profile, field->member->file)),
                           field->member->file_line);
}

struct value code_use_callers(struct document *document, const struct profile *profile,
                              const struct code_use *code)
{
    const char *names[CALLERS_SHOWN];
    size_t count = 0;

    for (row_id id = code->callers; id && count < CALLERS_SHOWN;) {
        const struct frame_row *frame = profile_row(profile, TABLE_FRAMES, id);
        const struct function_row *function =
            profile_row(profile, TABLE_FUNCTIONS, frame->function);

        names[count++] =
            name_code(document, profile, function->name, function->object, function->address);
        id = frame->caller;
    }
    return document_text_list(document, names, count);
}
