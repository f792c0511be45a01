#include "collector/metrics/stat_text.h"

#include <errno.h>
#include <iconv.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <xxhash.h>

#include "collector/metrics/host_facts.h"
#include "collector/metrics/stat_scanner.h"
#include "collector/metrics/stat_totals.h"
#include "common/metrics/constants.h"
#include "common/util/text.h"

struct stat_reader {
    struct stat_scanner scanner;
    struct stat_totals *totals;
    struct host_facts facts;
    struct buffer converted;
    size_t readings;
};

/* PowerShell saves what it redirects as UTF-16, with a mark. Other text is left as it is. */
static bool convert_utf16(struct cursor *text, struct buffer *converted)
{
    struct cursor start = *text;
    uint16_t mark = cursor_u16(&start);

    if (mark != 0xfeff && mark != 0xfffe) {
        return true;
    }
    size_t room = text->size / 2 * 3;
    size_t left = text->size;
    char *in = (char *)text->bytes;
    char *out = (char *)buffer_extend(converted, room);
    iconv_t converter = out ? iconv_open("UTF-8", "UTF-16") : NULL;
    if (!out || (intptr_t)converter == -1) {
        converted->failed |= errno == ENOMEM;
        return false;
    }
    bool is_whole = iconv(converter, &in, &left, &out, &room) != SIZE_MAX || left < 4;
    (void)iconv_close(converter);
    *text = cursor_over(converted->bytes, converted->size - room);
    return is_whole;
}

bool stat_text_sniff(const void *head, size_t size)
{
    CLEANUP(buffer_release) struct buffer converted = {0};
    struct cursor text = cursor_over(head, min_u64(size, STAT_TEXT_SNIFF_BYTES));
    struct stat_scanner scanner;
    struct error ignored;

    if (!convert_utf16(&text, &converted)) {
        return converted.failed; /* so that it is read, and not passed over for a lack of memory */
    }
    if (memchr(text.bytes, '\0', min_u64(text.size, 256))) {
        return false;
    }
    stat_scanner_start(&scanner, text.bytes, text.size);
    return stat_scanner_next(&scanner, &ignored) != STAT_ITEM_END;
}

static bool take_item(struct stat_reader *reader, enum stat_item item, struct error *error)
{
    switch (item) {
    case STAT_ITEM_READING:
        reader->readings++;
        return stat_totals_add(reader->totals, &reader->scanner.reading, error);
    case STAT_ITEM_FACT:
        return host_facts_parse_line(&reader->facts, reader->scanner.text, error);
    case STAT_ITEM_NEW_RUN:
        stat_totals_end_run(reader->totals);
        return true;
    case STAT_ITEM_ELAPSED:
        stat_totals_set_elapsed(reader->totals, reader->scanner.reading.time_ns);
        return true;
    default:
        return false;
    }
}

static bool read_pass(struct stat_reader *reader, struct cursor text, struct error *error)
{
    stat_scanner_start(&reader->scanner, text.bytes, text.size);
    for (enum stat_item item; (item = stat_scanner_next(&reader->scanner, error));) {
        if (!take_item(reader, item, error)) {
            return failure_within(error, "line %zu", reader->scanner.line_number);
        }
    }
    return stat_totals_end_pass(reader->totals, error);
}

static bool read_text(struct stat_reader *reader, struct cursor text, struct error *error)
{
    if (text.size > STAT_TEXT_SIZE_LIMIT) {
        return failure(error, "it is larger than %d bytes", STAT_TEXT_SIZE_LIMIT);
    }
    if (!convert_utf16(&text, &reader->converted)) {
        return buffer_check(&reader->converted, error) &&
               failure(error, "it starts as UTF-16 text, but cannot be read as that");
    }
    if (!read_pass(reader, text, error)) {
        return false;
    }
    if (reader->readings == 0) {
        return failure(error, "it holds no counts; perf stat writes them when it ends "
                              "and unless it is given --metric-only");
    }
    return read_pass(reader, text, error);
}

static bool add_fact_text(const struct stat_reader *reader, const char *name,
                          struct profile *profile, string_id *id, struct error *error)
{
    return profile_add_text(profile, host_facts_get(&reader->facts, name), id, error);
}

static uint64_t fact_number(const struct stat_reader *reader, const char *name)
{
    const char *text = host_facts_get(&reader->facts, name);
    uint64_t number;

    return text && text_parse_u64(text, &number) ? number : 0;
}

static bool add_host(const struct stat_reader *reader, const char *path, struct profile *profile,
                     string_id *id, struct error *error)
{
    const char *host = host_facts_get(&reader->facts, FACT_HOST);
    const char *name = text_base_name(path);
    const char *dot = strrchr(name, '.');
    char stem[NAME_MAX + 1];

    (void)snprintf(stem, sizeof(stem), "%.*s", dot && dot != name ? (int)(dot - name) : NAME_MAX,
                   name);
    return profile_add_text(profile, host ? host : stem, id, error);
}

static bool describe_recording(const struct stat_reader *reader, const char *path,
                               struct profile *profile, struct recording_row *row,
                               struct error *error)
{
    CLEANUP(buffer_release) struct buffer note = {0};
    struct stat_summary summary = stat_totals_summary(reader->totals);

    row->flags = RECORDING_COUNTS_ONLY;
    row->start_ns = fact_number(reader, FACT_START_NS);
    row->duration_ns = summary.duration_ns;
    row->cpu_count = fact_number(reader, FACT_CPU_COUNT);
    if (summary.intervals_left_out) {
        buffer_printf(&note, "%" PRIu64 " of %" PRIu64 " intervals lack a count and are left out",
                      summary.intervals_left_out, summary.intervals);
    }
    return buffer_check(&note, error) &&
           profile_add_text(profile, buffer_text(&note), &row->note, error) &&
           add_host(reader, path, profile, &row->host, error) &&
           add_fact_text(reader, FACT_ARCH, profile, &row->arch, error) &&
           add_fact_text(reader, FACT_CPU_ID, profile, &row->cpu_id, error) &&
           add_fact_text(reader, FACT_OS_RELEASE, profile, &row->os_release, error);
}

static bool add_fact_rows(struct stat_reader *reader, struct profile *profile, row_id recording,
                          struct error *error)
{
    const char *model = stat_totals_summary(reader->totals).model;

    if (model[0] && !host_facts_set(&reader->facts, FACT_MODEL, model, error)) {
        return false;
    }
    for (size_t i = 0; i < reader->facts.entries.count; i++) {
        const struct host_fact *fact = &reader->facts.entries.items[i];
        struct label_row row = {.recording = recording};

        if (!profile_add_text(profile, fact->name, &row.name, error) ||
            !profile_add_text(profile, fact->value, &row.value, error) ||
            !profile_add_row(profile, TABLE_FACTS, &row, NULL, error)) {
            return false;
        }
    }
    return true;
}

static void reader_release(struct stat_reader *reader)
{
    stat_totals_free(reader->totals);
    host_facts_release(&reader->facts);
    buffer_release(&reader->converted);
}

bool stat_text_collect(const char *path, const void *bytes, size_t size,
                       const struct recording_stamp *stamp, struct profile_needs needs,
                       struct profile **collected, struct error *error)
{
    CLEANUP(reader_release) struct stat_reader reader = {.totals = stat_totals_new()};
    AUTO_PROFILE struct profile *profile = profile_new(needs);
    const struct recording_stamp no_stamp = {0};
    row_id recording;

    if (!reader.totals || !profile) {
        return failure_memory(error);
    }
    if (!read_text(&reader, cursor_over(bytes, size), error)) {
        return failure_within(error, "%s", path);
    }
    /* Unlike perf.data, the text need not name its host, and two idle hosts can count alike. */
    const char *host = stamp && !host_facts_get(&reader.facts, FACT_HOST) ? stamp->host : NULL;
    XXH128_hash_t id =
        XXH3_128bits_withSeed(bytes, size, host ? XXH3_64bits(host, strlen(host)) : 0);
    struct recording_row row = {.id_high = id.high64, .id_low = id.low64};
    if (!describe_recording(&reader, path, profile, &row, error) ||
        !collect_add_recording(profile, &row, stamp ? stamp : &no_stamp, &recording, error) ||
        (profile_has(profile, TABLE_FACTS) && !add_fact_rows(&reader, profile, recording, error)) ||
        (profile_has(profile, TABLE_COUNTS) &&
         !stat_totals_add_rows(reader.totals, profile, recording, error)) ||
        !profile_finish(profile, error)) {
        return false;
    }
    *collected = TAKE(profile);
    return true;
}
