#include "reporter/hunt/fields.h"

#include <inttypes.h>
#include <string.h>

#include "common/util/text.h"
#include "reporter/hunt/code_use.h"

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
        row_id nearest_caller; /* in TABLE_FUNCTIONS. If set, it stands for `callers` in the key. */
    } code;
    string_id chain;
    struct use_counts counts; /* of the row, or of the part of it that has this code */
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

/* Callers in no map are what a chain of frame pointers found in code that has none. */
static row_id known_callers(const struct profile *profile, row_id callers)
{
    const struct frame_row *frame = profile_row(profile, TABLE_FRAMES, callers);
    const struct function_row *function = profile_row(profile, TABLE_FUNCTIONS, frame->function);

    return function->object ? callers : 0;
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
                 known_callers(profile, access->callers), 0},
        .counts = {access->reads, access->writes, hunt_access_contention(access)},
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
    order = order ? order : compare_u64(a->code.nearest_caller, b->code.nearest_caller);
    return order || a->code.nearest_caller ? order : compare_u64(a->code.callers, b->code.callers);
}

static int compare_placed(const void *left, const void *right)
{
    const struct placed_access *a = left;
    const struct placed_access *b = right;
    int order = compare_fields(a, b);

    order = order ? order : compare_code(a, b);
    order = order ? order : use_counts_compare(&a->counts, &b->counts);
    order = order ? order : compare_u64(a->chain, b->chain);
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

static void add_counts(struct use_counts *counts, const struct use_counts *more)
{
    counts->reads = add_saturating(counts->reads, more->reads);
    counts->writes = add_saturating(counts->writes, more->writes);
    counts->contention = add_saturating(counts->contention, more->contention);
}

static const char *optional_text(const struct profile *profile, string_id id)
{
    return id ? profile_text(profile, id) : NULL;
}

static void gather_code(struct document *document, const struct profile *profile,
                        const struct placed_access *run, size_t count, struct code_use *code,
                        struct field_use *field)
{
    for (size_t i = 0; i < count; i++) {
        const struct placed_access *access = &run[i];

        if (i == 0 || compare_code(access, access - 1) != 0) {
            code[field->code_count++] = (struct code_use){
                .function = access->row->site
                                ? code_use_name(document, profile, access->code.function,
                                                access->code.dso, access->code.address)
                                : NULL,
                .dso = profile_text(profile, access->code.dso),
                .source = optional_text(profile, access->code.source),
                .callers = access->code.callers,
                .chain = optional_text(profile, access->chain),
            };
        }
        add_counts(&code[field->code_count - 1].counts, &access->counts);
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

        add_counts(&field->counts, &run[i].counts);
        field->line_offset = min_u64(field->line_offset, run[i].line_offset);
        field->bytes = max_u64(field->bytes, run[i].bytes);
        field->most_threads = max_u64(field->most_threads, access->most_threads);
        if (field->naming == NAMING_NONE && access->naming < NAMING_COUNT) {
            field->naming = (enum naming)access->naming;
        }
    }
}

static int compare_places(string_id holder, uint64_t offset, const struct access_row *access)
{
    return holder != access->holder ? compare_u64(holder, access->holder)
                                    : compare_u64(offset, access->offset);
}

static int compare_thread_uses(const void *left, const void *right)
{
    const struct thread_use *a = left;
    const struct thread_use *b = right;
    int order = compare_u64(b->samples, a->samples);

    return order ? order : strcmp(a->name, b->name);
}

/* `seen` has the places, as the first words of their rows, whose threads `sums` has already. */
static bool add_threads(const struct findings *findings, const struct access_row *access,
                        struct row_set *seen, struct row_set *sums)
{
    size_t seen_before = seen->count;
    size_t count;
    const struct field_thread_row *rows =
        findings_rows_of(findings, TABLE_FIELD_THREADS, access->line, &count);

    if (count && !row_set_upsert(seen, access)) {
        return false;
    }
    for (size_t i = 0; seen->count > seen_before && i < count; i++) {
        const char *name = profile_text(findings->profile, rows[i].name);

        if (compare_places(rows[i].holder, rows[i].offset, access) == 0) {
            struct thread_use *sum = row_set_upsert(sums, &name);

            if (!sum) {
                return false;
            }
            sum->samples = add_saturating(sum->samples, rows[i].samples);
            sum->writes = add_saturating(sum->writes, rows[i].writes);
        }
    }
    return true;
}

static void gather_threads(struct document *document, const struct findings *findings,
                           const struct placed_access *run, size_t count, struct field_use *field)
{
    const size_t place_words = offsetof(struct access_row, field) / sizeof(uint64_t);
    CLEANUP(row_set_release) struct row_set seen = row_set_empty(place_words, place_words);
    CLEANUP(row_set_release) struct row_set sums = ROW_SET_OF(struct thread_use, samples);

    for (size_t i = 0; i < count; i++) {
        document->failed |= !add_threads(findings, run[i].row, &seen, &sums);
    }
    struct thread_use *threads =
        sums.count ? document_alloc(document, sums.count, sizeof(*threads)) : NULL;
    if (threads) {
        memcpy(threads, sums.words, sums.count * sizeof(*threads));
        array_sort(threads, sums.count, sizeof(*threads), compare_thread_uses);
        field->threads = threads;
        field->thread_count = sums.count;
    }
}

/* The callers of the function that holds the program's own line: the last of the chain. */
static row_id callers_of_origin(const struct profile *profile, const struct access_row *access,
                                const struct origin_row *origin)
{
    const char *chain = profile_text(profile, origin->chain);
    const char *last = strrchr(chain, '\n') ? strrchr(chain, '\n') + 1 : chain;
    size_t length = strcspn(last, "\t");
    const struct site_row *site = profile_row(profile, TABLE_SITES, access->site);
    row_id function = site->function;

    for (row_id callers = access->callers; callers;) {
        const struct function_row *row = profile_row(profile, TABLE_FUNCTIONS, function);
        const char *name = profile_text(profile, row->name);
        const struct frame_row *frame = profile_row(profile, TABLE_FRAMES, callers);

        if (strlen(name) == length && strncmp(name, last, length) == 0) {
            return known_callers(profile, callers);
        }
        function = frame->function;
        callers = frame->caller;
    }
    return 0;
}

static uint64_t take_up_to(uint64_t *whole, uint64_t wanted)
{
    uint64_t taken = min_u64(*whole, wanted);

    *whole -= taken;
    return taken;
}

/*
 * Deals an access out to its origins, which are among the first of `origins`. What is left, as from
 * older collectors, stays with the site. Rows that differ only in how they were named have their
 * origins in common, so an origin may be larger than the access.
 */
static bool place_by_origin(const struct profile *profile, struct placed_access whole,
                            const struct origin_row *origins, size_t count, placed_list *placed)
{
    const struct access_row *access = whole.row;
    const struct use_counts none = {0};

    for (size_t i = 0; i < count && !compare_places(origins[i].holder, origins[i].offset, access);
         i++) {
        const struct origin_row *origin = &origins[i];
        struct placed_access part = whole;

        if (origin->site != access->site || origin->callers != access->callers) {
            continue;
        }
        part.counts.reads = take_up_to(&whole.counts.reads, origin->reads);
        part.counts.writes = take_up_to(&whole.counts.writes, origin->writes);
        part.counts.contention = take_up_to(&whole.counts.contention, origin->contended);
        part.code.function = origin->function;
        part.code.dso = origin->object;
        part.code.address = 0;
        part.code.source = origin->source;
        part.code.callers = callers_of_origin(profile, access, origin);
        /* How many callers are left depends on how deep in the library the access was. */
        const struct frame_row *nearest = profile_row(profile, TABLE_FRAMES, part.code.callers);
        part.code.nearest_caller = nearest->function;
        part.chain = origin->chain;
        if (!ARRAY_PUSH(placed, part)) {
            return false;
        }
        if (use_counts_compare(&whole.counts, &none) == 0) {
            return true;
        }
    }
    return ARRAY_PUSH(placed, whole);
}

static bool place_accesses(const struct findings *findings, const struct finding_line *lines,
                           size_t line_count, placed_list *placed)
{
    for (size_t i = 0; i < line_count; i++) {
        const struct line_row *line = findings_line(findings, lines[i].line);
        size_t count;
        const struct access_row *rows =
            findings_rows_of(findings, TABLE_ACCESSES, lines[i].line, &count);
        size_t origin_count;
        const struct origin_row *origins =
            findings_rows_of(findings, TABLE_ORIGINS, lines[i].line, &origin_count);

        for (size_t j = 0; j < count; j++) {
            for (; origin_count && compare_places(origins->holder, origins->offset, &rows[j]) < 0;
                 origin_count--) {
                origins++;
            }
            if (!place_by_origin(findings->profile, place_access(findings, line, &rows[j]), origins,
                                 origin_count, placed)) {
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
        gather_threads(document, findings, run, end - start, field);
        name_field(document, finding, optional_text(findings->profile, run->field.path),
                   several_holders, field);
    }
    return fields;
}

/* Their code lies in one array, in their order. */
static int compare_field_places(const void *left, const void *right)
{
    const struct field_use *a = left;
    const struct field_use *b = right;

    return (a->code > b->code) - (a->code < b->code);
}

static int compare_field_counts(const void *left, const void *right)
{
    const struct field_use *a = left;
    const struct field_use *b = right;
    int order = use_counts_compare(&a->counts, &b->counts);

    return order ? order : compare_field_places(a, b);
}

struct field_uses fields_busiest(struct document *document, struct field_uses fields, size_t most)
{
    if (fields.count <= most) {
        return fields;
    }
    struct field_use *ranked = document_alloc(document, fields.count, sizeof(*ranked));
    if (!ranked) {
        return (struct field_uses){0};
    }
    memcpy(ranked, fields.items, fields.count * sizeof(*ranked));
    array_sort(ranked, fields.count, sizeof(*ranked), compare_field_counts);
    array_sort(ranked, most, sizeof(*ranked), compare_field_places);
    return (struct field_uses){ranked, most};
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
