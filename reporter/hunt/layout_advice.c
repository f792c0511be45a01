/*
 * Advice on false sharing from the accesses alone, for profiles that do not say what collides:
 * older ones, and those with no debug information or with very few samples of each object.
 */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "common/language/library.h"
#include "reporter/fix/proposal_words.h"
#include "reporter/hunt/adviser.h"
#include "reporter/hunt/wording.h"

enum {
    GROUPS_LISTED = 4
};

static void advise_allocation(struct adviser *adviser)
{
    const char *phrase = adviser->language->phrases.allocate;

    if (adviser->finding->kind >= LINE_TYPE && phrase) {
        adviser_say(adviser, "On the heap, %s.", adviser_phrase(adviser, phrase, ""));
    }
}

static bool is_own_field(const struct adviser *adviser, const struct field_use *field)
{
    const struct profile *profile = adviser->findings->profile;

    if (!field->name || !field->member) {
        return false;
    }
    const char *parent = profile_text(profile, field->member->parent_type);

    return !library_has(LIBRARY_TYPE, language_bare_type_name(parent)) &&
           !library_has(LIBRARY_SOURCE, profile_text(profile, field->member->file));
}

/* Several objects of one type lie side by side. */
static bool advise_on_crowding(struct adviser *adviser)
{
    const struct field_use *field = adviser->notable.items[0];
    const char *size = "";

    if (!hunt_line_is_crowded(adviser->line)) {
        return false;
    }
    /* Elements that are named after their holder have no type of the program's to pad. */
    if (strstr(adviser->finding->object, "[]") &&
        adviser_on_array(adviser, &(field_set){.items = &field, .count = 1})) {
        return true;
    }
    if (field->member && field->member->holder_bytes) {
        size = document_printf(
            adviser->document, ", %s each,",
            wording_counted(adviser->document, field->member->holder_bytes, "byte"));
    }
    adviser_say(
        adviser,
        "Objects of %s%s lie side by side, and different threads use them. Give each a line of its "
        "own: %s.",
        adviser->finding->object, size,
        adviser_phrase(adviser, adviser->language->phrases.separate_objects,
                       is_own_field(adviser, field) ? adviser->finding->object
                                                    : "a type of your own around it"));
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

bool adviser_on_array(struct adviser *adviser, const field_set *fields)
{
    for (size_t i = 0; i < fields->count; i++) {
        const struct field_use *field = fields->items[i];
        const char *open_index = fields->count == 1 ? strstr(field->label, "[]") : NULL;
        ptrdiff_t length = open_index ? open_index - field->label : -1;

        if (i + 1 < fields->count &&
            (field_use_is_written(field) || field_use_is_written(fields->items[i + 1]))) {
            length = common_array(field->label, fields->items[i + 1]->label);
        }
        if (length < 0) {
            continue;
        }
        const char *array =
            length ? document_printf(adviser->document, "%.*s", (int)length, field->label)
                   : adviser->finding->object;
        adviser_say(adviser, "%s",
                    proposal_words_elements(adviser->document, adviser->language,
                                            adviser->block_bytes,
                                            adviser_locate(adviser, field, array)));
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

        buffer_printf(&names, "%s%s", wording_list_separator(i, firsts.count),
                      is_whole ? adviser_locate(adviser, field, field->holder) : field->holder);
    }
    adviser_say(adviser, "%s",
                proposal_words_variables(adviser->document, adviser->language, adviser->block_bytes,
                                         document_copy(adviser->document, &names)));
    return true;
}

/*
 * A profile does not say which thread wrote a field. Fields that one function writes are taken to
 * belong together, as do those that are only read; but if that leaves a single group, the threads
 * run the same code, and each field stands alone.
 */
static bool belong_together(const struct field_use *a, const struct field_use *b, bool by_writer)
{
    if (!field_use_is_written(a) || !field_use_is_written(b)) {
        return field_use_is_written(a) == field_use_is_written(b);
    }
    const char *writer = field_use_main_writer(a);
    const char *other = field_use_main_writer(b);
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
                                  const struct field_use *leader)
{
    AUTO_ARRAY field_set group = {0};
    const char *writer = field_use_main_writer(leader);

    for (size_t i = 0; i < fields->count; i++) {
        if (belong_together(leader, fields->items[i], true)) {
            adviser_include(adviser, &group, fields->items[i]);
        }
    }
    const char *names = adviser_list(adviser, &group, false);
    if (!field_use_is_written(leader)) {
        return document_printf(adviser->document, "%s, no write sampled", names);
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

static void advise_on_groups(struct adviser *adviser, const field_set *fields,
                             const field_set *leaders)
{
    CLEANUP(buffer_release) struct buffer groups = {0};

    for (size_t i = 0; i < min_u64(leaders->count, GROUPS_LISTED); i++) {
        buffer_printf(&groups, "%s%s", i ? "; " : "",
                      describe_group(adviser, fields, leaders->items[i]));
    }
    if (leaders->count > GROUPS_LISTED) {
        buffer_printf(&groups, "; and %zu more", leaders->count - GROUPS_LISTED);
    }
    adviser_say(adviser, "Move these apart, onto lines of their own: %s.",
                document_copy(adviser->document, &groups));
}

static void advise_on_fields(struct adviser *adviser, const field_set *fields)
{
    AUTO_ARRAY field_set leaders = {0};
    bool by_writer = has_several_groups(fields);
    bool contiguous = find_leaders(adviser, fields, by_writer, &leaders);

    if (leaders.count < 2) {
        adviser_say(adviser, "Keep each thread's data at least %" PRIu64 " bytes from the others'.",
                    adviser->block_bytes);
        return;
    }
    if (by_writer) {
        advise_on_groups(adviser, fields, &leaders);
    } else {
        adviser_say(adviser,
                    "Move %s apart, onto lines of their own: different threads write them.",
                    adviser_list(adviser, fields, false));
    }

    field_set later = {.items = leaders.items + 1, .count = leaders.count - 1};
    bool are_own = true;
    for (size_t i = 0; i < later.count; i++) {
        are_own &= is_own_field(adviser, later.items[i]);
    }
    if (are_own) {
        adviser_say(adviser, "%s %s.",
                    contiguous ? "To do so," : "Declare each group's fields together, then",
                    adviser_phrase(adviser, adviser->language->phrases.separate_fields,
                                   adviser_list(adviser, &later, true)));
    } else if (!later.items[0]->name && adviser->language != language_of(LANGUAGE_UNKNOWN)) {
        adviser_say(adviser, "To do so, find the fields at those offsets, and %s.",
                    adviser_phrase(adviser, adviser->language->phrases.separate_fields,
                                   "each but the first"));
    } else {
        adviser_say(adviser, "Start each at a multiple of %" PRIu64 " bytes.",
                    adviser->block_bytes);
    }
}

void adviser_on_false_sharing(struct adviser *adviser)
{
    const field_set *fields = &adviser->notable;

    if (!advise_on_crowding(adviser) && !adviser_on_array(adviser, fields) &&
        !advise_on_neighbours(adviser, fields)) {
        advise_on_fields(adviser, fields);
    }
    advise_allocation(adviser);
}
