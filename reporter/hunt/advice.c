#include "reporter/hunt/advice.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "common/util/text.h"
#include "reporter/hunt/byte_map.h"
#include "reporter/hunt/wording.h"

enum {
    NAMES_LISTED = 4,
    GROUPS_LISTED = 4,
    /* Advice is about the fields with at least one part in this many of the writes or contention.
     */
    NOTABLE_PARTS = 50,
};

typedef ARRAY_OF(const struct field_use *) field_set;

struct adviser {
    struct document *document;
    const struct findings *findings;
    const struct finding *finding;
    const struct line_row *line;
    uint64_t block_bytes;
    field_set notable; /* of the line at hand, by holder and offset */
    struct advice advice;
};

static const struct finding_line *first_line_judged(const struct findings *findings,
                                                    const struct finding *finding,
                                                    enum verdict verdict)
{
    for (size_t i = 0; i < finding->line_count; i++) {
        const struct line_row *line = findings_line(findings, finding->lines[i].line);

        if (verdict_conclude(&line->judged).verdict == verdict) {
            return &finding->lines[i];
        }
    }
    return NULL;
}

size_t telling_lines(const struct findings *findings, const struct finding *finding,
                     const struct finding_line *lines[TELLING_LINE_LIMIT])
{
    lines[0] = first_line_judged(findings, finding, finding->conclusion.verdict);
    if (!lines[0] && finding->conclusion.verdict == VERDICT_MIXED) {
        lines[0] = first_line_judged(findings, finding, VERDICT_FALSE_SHARING);
        lines[1] = first_line_judged(findings, finding, VERDICT_TRUE_SHARING);
        if (lines[0] && lines[1]) {
            return 2;
        }
    }
    lines[0] = lines[0] ? lines[0] : &finding->lines[0];
    return 1;
}

static void add_step(struct adviser *adviser, const char *format, ...) PRINTF_LIKE(2);

static void add_step(struct adviser *adviser, const char *format, ...)
{
    CLEANUP(buffer_release) struct buffer text = {0};
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    if (adviser->advice.count < ADVICE_LIMIT) {
        adviser->advice.steps[adviser->advice.count++] = document_copy(adviser->document, &text);
    }
}

/* One field may be accessed at several offsets; it is listed once. */
static void include(struct adviser *adviser, field_set *set, const struct field_use *field)
{
    if (set->count > 0 && strcmp(set->items[set->count - 1]->label, field->label) == 0) {
        return;
    }
    adviser->document->failed |= !ARRAY_PUSH(set, field);
}

static const char *with_declaration(struct adviser *adviser, const struct field_use *field,
                                    const char *name)
{
    const char *place = field_declaration(adviser->document, adviser->findings->profile, field);

    return place ? document_printf(adviser->document, "%s (%s)", name, place) : name;
}

/* "a, b and c", or "a, b, c and 5 more" */
static const char *list_fields(struct adviser *adviser, const field_set *set, bool with_places)
{
    CLEANUP(buffer_release) struct buffer text = {0};
    size_t listed = set->count > NAMES_LISTED ? NAMES_LISTED - 1 : set->count;
    bool are_offsets =
        set->count > 1 && !set->items[0]->holder && !set->items[set->count - 1]->holder;

    for (size_t i = 0; i < listed; i++) {
        const struct field_use *field = set->items[i];

        buffer_append_text(&text, list_separator(i, min_u64(set->count, NAMES_LISTED)));
        if (are_offsets) {
            buffer_printf(&text, "%s%" PRIu64, i ? "" : "offsets ", field->offset);
        } else {
            buffer_append_text(&text, with_places ? with_declaration(adviser, field, field->label)
                                                  : field->label);
        }
    }
    if (listed < set->count) {
        buffer_printf(&text, " and %zu more", set->count - listed);
    }
    return document_copy(adviser->document, &text);
}

static bool is_written(const struct field_use *field)
{
    return field->counts.writes > 0;
}

static void advise_allocation(struct adviser *adviser)
{
    if (adviser->finding->kind >= LINE_TYPE) {
        add_step(adviser,
                 "On the heap, allocate it with aligned_alloc(%" PRIu64
                 ", ...) or C++17 new: malloc aligns to 16 bytes only.",
                 adviser->block_bytes);
    }
}

/* Several objects of one type lie side by side. */
static bool advise_on_crowding(struct adviser *adviser)
{
    const struct field_use *field = adviser->notable.items[0];
    const char *size = "";

    if (adviser->finding->kind != LINE_TYPE ||
        adviser->line->crowded_instances <= adviser->line->instances / 2) {
        return false;
    }
    if (field->member && field->member->holder_bytes) {
        size = document_printf(adviser->document, ", %s each,",
                               counted(adviser->document, field->member->holder_bytes, "byte"));
    }
    add_step(adviser,
             "Objects of %s%s lie side by side, and different threads use them. Pad the type to a "
             "whole line: put alignas(%" PRIu64 ") on its first member, or on %s.",
             adviser->finding->object, size, adviser->block_bytes,
             with_declaration(adviser, field, field->label));
    return true;
}

/* The length of the array's name, if the two labels are in different elements of one; else -1. */
static ptrdiff_t common_array(const char *a, const char *b)
{
    size_t same = 0;

    while (a[same] && a[same] == b[same]) {
        same++;
    }
    if (a[same] == b[same]) {
        return -1;
    }
    while (same > 0 && isdigit((unsigned char)a[same - 1])) {
        same--;
    }
    return same > 0 && a[same - 1] == '[' ? (ptrdiff_t)same - 1 : -1;
}

/* Each thread has an element of an array. */
static bool advise_on_array(struct adviser *adviser, const field_set *fields)
{
    for (size_t i = 0; i < fields->count; i++) {
        const struct field_use *field = fields->items[i];
        const char *open_index = fields->count == 1 ? strstr(field->label, "[]") : NULL;
        ptrdiff_t length = open_index ? open_index - field->label : -1;

        if (i + 1 < fields->count && (is_written(field) || is_written(fields->items[i + 1]))) {
            length = common_array(field->label, fields->items[i + 1]->label);
        }
        if (length < 0) {
            continue;
        }
        const char *array =
            length ? document_printf(adviser->document, "%.*s", (int)length, field->label)
                   : adviser->finding->object;
        add_step(adviser,
                 "Threads use different elements of %s, and several fit in one line. Give each "
                 "element a line of its own, as a struct with alignas(%" PRIu64
                 "), or let each thread work on a local copy and store it once.",
                 with_declaration(adviser, field, array), adviser->block_bytes);
        return true;
    }
    return false;
}

/* The linker put unrelated variables together. */
static bool advise_on_neighbours(struct adviser *adviser, const field_set *fields)
{
    CLEANUP(buffer_release) struct buffer names = {0};
    AUTO_ARRAY field_set firsts = {0};

    for (size_t i = 0; i < fields->count; i++) {
        const char *holder = fields->items[i]->holder;

        if (holder && (i == 0 || holder != fields->items[i - 1]->holder)) {
            adviser->document->failed |= !ARRAY_PUSH(&firsts, fields->items[i]);
        }
    }
    if (adviser->finding->kind != LINE_SYMBOLS || firsts.count < 2) {
        return false;
    }
    for (size_t i = 0; i < firsts.count; i++) {
        const struct field_use *field = firsts.items[i];
        bool is_whole = field->member && !field->member->field;

        buffer_printf(&names, "%s%s", list_separator(i, firsts.count),
                      is_whole ? with_declaration(adviser, field, field->holder) : field->holder);
    }
    add_step(adviser,
             "%s are separate variables that the linker put in one line. Declare each with "
             "alignas(%" PRIu64 "); padding a written one to %" PRIu64
             " bytes also keeps new neighbours away.",
             document_copy(adviser->document, &names), adviser->block_bytes, adviser->block_bytes);
    return true;
}

/*
 * A profile does not say which thread wrote a field. Fields that one function writes are taken to
 * belong together, as do those that are only read; but if that leaves a single group, the threads
 * run the same code, and each field stands alone.
 */
static bool belong_together(const struct field_use *a, const struct field_use *b, bool by_writer)
{
    if (!is_written(a) || !is_written(b)) {
        return is_written(a) == is_written(b);
    }
    const char *writer = field_main_writer(a);
    const char *other = field_main_writer(b);
    return a == b || (by_writer && writer && other && strcmp(writer, other) == 0);
}

static bool has_several_groups(const field_set *fields)
{
    for (size_t i = 1; i < fields->count; i++) {
        if (!belong_together(fields->items[0], fields->items[i], true)) {
            return true;
        }
    }
    return false;
}

static const char *describe_group(struct adviser *adviser, const field_set *fields,
                                  const struct field_use *leader, bool by_writer)
{
    AUTO_ARRAY field_set group = {0};
    const char *writer = field_main_writer(leader);

    for (size_t i = 0; i < fields->count; i++) {
        if (belong_together(leader, fields->items[i], by_writer)) {
            include(adviser, &group, fields->items[i]);
        }
    }
    const char *names = list_fields(adviser, &group, false);
    if (!is_written(leader)) {
        return document_printf(adviser->document, "%s, only read", names);
    }
    return document_printf(adviser->document, "%s, written%s%s", names, writer ? " by " : "",
                           writer ? writer : "");
}

/* Finds the first field of each group. False if the groups are interleaved. */
static bool find_leaders(struct adviser *adviser, const field_set *fields, bool by_writer,
                         field_set *leaders)
{
    bool contiguous = true;

    for (size_t i = 0; i < fields->count; i++) {
        size_t group = 0;

        while (group < leaders->count &&
               !belong_together(leaders->items[group], fields->items[i], by_writer)) {
            group++;
        }
        if (group == leaders->count) {
            adviser->document->failed |= !ARRAY_PUSH(leaders, fields->items[i]);
        }
        contiguous &= group + 1 == leaders->count;
    }
    return contiguous;
}

static void advise_on_fields(struct adviser *adviser, const field_set *fields)
{
    CLEANUP(buffer_release) struct buffer groups = {0};
    AUTO_ARRAY field_set leaders = {0};
    bool by_writer = has_several_groups(fields);
    bool contiguous = find_leaders(adviser, fields, by_writer, &leaders);

    if (leaders.count < 2) {
        add_step(adviser, "Keep each thread's data at least %" PRIu64 " bytes from the others'.",
                 adviser->block_bytes);
        return;
    }
    for (size_t i = 0; i < min_u64(leaders.count, GROUPS_LISTED); i++) {
        buffer_printf(&groups, "%s%s", i ? "; " : "",
                      describe_group(adviser, fields, leaders.items[i], by_writer));
    }
    if (leaders.count > GROUPS_LISTED) {
        buffer_printf(&groups, "; and %zu more", leaders.count - GROUPS_LISTED);
    }
    add_step(adviser, "Move these apart, onto lines of their own: %s.",
             document_copy(adviser->document, &groups));

    field_set later = {.items = leaders.items + 1, .count = leaders.count - 1};
    if (!later.items[0]->name) {
        add_step(adviser, "Start each at a multiple of %" PRIu64 " bytes.", adviser->block_bytes);
    } else {
        add_step(adviser, "%s alignas(%" PRIu64 ") on %s.",
                 contiguous ? "To do so, put" : "Declare each group's fields together, then put",
                 adviser->block_bytes, list_fields(adviser, &later, true));
    }
}

static void advise_on_false_sharing(struct adviser *adviser)
{
    const field_set *fields = &adviser->notable;

    if (!advise_on_crowding(adviser) && !advise_on_array(adviser, fields) &&
        !advise_on_neighbours(adviser, fields)) {
        advise_on_fields(adviser, fields);
    }
    advise_allocation(adviser);
}

static bool suggests_lock(const char *name)
{
    if (!name) {
        return false;
    }
    for (const char *at = strcasestr(name, "lock"); at; at = strcasestr(at + 1, "lock")) {
        if (at == name || !strchr("bcBC", at[-1])) {
            return true;
        }
    }
    return strcasestr(name, "mutex") != NULL;
}

static bool is_lock(const struct adviser *adviser, const struct field_use *field)
{
    const struct profile *profile = adviser->findings->profile;

    const char *library = field->code[0].dso;
    bool is_atomic_in_libc =
        adviser->line->counts.locks > 0 && !field->name &&
        (text_starts_with(library, "libc.so") || text_starts_with(library, "libpthread"));

    return is_atomic_in_libc || suggests_lock(field->label) ||
           suggests_lock(field_main_writer(field)) ||
           (field->member && suggests_lock(profile_text(profile, field->member->field_type)));
}

static bool is_truly_shared(const struct field_use *field)
{
    return is_written(field) && field->most_threads > 1;
}

static void advise_on_shared_bytes(struct adviser *adviser, const field_set *shared)
{
    bool any_lock = false;

    for (size_t i = 0; i < shared->count; i++) {
        any_lock |= is_lock(adviser, shared->items[i]);
    }
    add_step(adviser, "Padding will not help %s: the threads need the same bytes.",
             list_fields(adviser, shared, true));
    if (any_lock) {
        add_step(adviser,
                 "A lock seems to be involved. Take it less often, by batching the work under "
                 "it, or split it into one per shard of the data.");
    } else {
        add_step(adviser, "Keep a copy per thread and combine the copies when the value is "
                          "needed, or write less often: batch updates, and skip stores that "
                          "change nothing.");
    }
}

static void advise_on_true_sharing(struct adviser *adviser)
{
    AUTO_ARRAY field_set written = {0};

    for (size_t i = 0; i < adviser->notable.count; i++) {
        if (is_written(adviser->notable.items[i])) {
            include(adviser, &written, adviser->notable.items[i]);
        }
    }
    advise_on_shared_bytes(adviser, written.count ? &written : &adviser->notable);
}

static void advise_on_mixed_sharing(struct adviser *adviser)
{
    AUTO_ARRAY field_set shared = {0};
    AUTO_ARRAY field_set others = {0};
    size_t private_count = 0;

    for (size_t i = 0; i < adviser->notable.count; i++) {
        const struct field_use *field = adviser->notable.items[i];

        include(adviser, is_truly_shared(field) ? &shared : &others, field);
        private_count += is_written(field) && !is_truly_shared(field);
    }
    if (shared.count == 0 || others.count == 0) {
        advise_on_false_sharing(adviser);
        add_step(adviser, "Some of the contention will remain, on bytes that threads truly share. "
                          "For those, keep a copy per thread or write less often.");
        return;
    }
    add_step(adviser,
             "Move %s%s at least %" PRIu64 " bytes away from %s, which several threads share.",
             list_fields(adviser, &others, true),
             private_count >= others.count ? ", each used by one thread," : "",
             adviser->block_bytes, list_fields(adviser, &shared, false));
    if (private_count > 1 && !advise_on_array(adviser, &others)) {
        add_step(adviser, "Of those, keep what different threads write on different lines too.");
    }
    advise_on_shared_bytes(adviser, &shared);
}

static void advise_on_line(struct adviser *adviser, const struct finding_line *line,
                           enum verdict verdict)
{
    struct field_uses fields =
        fields_of(adviser->document, adviser->findings, adviser->finding, line, 1);
    uint128 writes = 0;
    uint128 contention = 0;

    for (size_t i = 0; i < fields.count; i++) {
        writes += fields.items[i].counts.writes;
        contention += fields.items[i].counts.contention;
    }
    adviser->line = findings_line(adviser->findings, line->line);
    adviser->notable.count = 0;
    for (size_t i = 0; i < fields.count; i++) {
        const struct use_counts *counts = &fields.items[i].counts;

        if ((uint128)counts->writes * NOTABLE_PARTS > writes ||
            (uint128)counts->contention * NOTABLE_PARTS > contention) {
            include(adviser, &adviser->notable, &fields.items[i]);
        }
    }
    /* Evenly used bytes, such as those of a char array, are all alike. */
    for (size_t i = 0, wanted = adviser->notable.count ? 0 : fields.count; i < wanted; i++) {
        include(adviser, &adviser->notable, &fields.items[i]);
    }
    if (adviser->notable.count == 0) {
        return;
    }
    if (verdict == VERDICT_FALSE_SHARING) {
        advise_on_false_sharing(adviser);
    } else if (verdict == VERDICT_TRUE_SHARING) {
        advise_on_true_sharing(adviser);
    } else {
        advise_on_mixed_sharing(adviser);
    }
}

static const char *advice_without_sharing(struct conclusion conclusion)
{
    if (conclusion.verdict == VERDICT_SINGLE_THREAD) {
        return "The layout is not at fault. If the cost matters, keep the thread on one CPU or "
               "node, with taskset or sched_setaffinity.";
    }
    if (conclusion.because == JUDGED_READ_ONLY) {
        return "Change nothing: some Intel CPUs report the forwarding of a clean line as a HITM.";
    }
    if (conclusion.because == JUDGED_NO_WRITER) {
        return "Find the writer before changing anything: record stores as well as loads, for "
               "longer, and on the whole system, in case the kernel or another process writes it.";
    }
    return "Record for longer, or on more hosts, before changing anything.";
}

struct advice advise(struct document *document, const struct findings *findings,
                     const struct finding *finding)
{
    const struct finding_line *lines[TELLING_LINE_LIMIT];
    struct adviser adviser = {
        .document = document,
        .findings = findings,
        .finding = finding,
        .block_bytes = finding_block_bytes(findings, finding),
    };

    if (!finding_is_sharing(finding)) {
        return (struct advice){.steps = {advice_without_sharing(finding->conclusion)}, .count = 1};
    }
    if (telling_lines(findings, finding, lines) == 1) {
        advise_on_line(&adviser, lines[0], finding->conclusion.verdict);
    } else {
        advise_on_line(&adviser, lines[0], VERDICT_FALSE_SHARING);
        advise_on_line(&adviser, lines[1], VERDICT_TRUE_SHARING);
    }
    free(adviser.notable.items);
    return adviser.advice;
}
