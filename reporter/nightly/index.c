#include "reporter/nightly/index.h"

#include <string.h>

#include "common/util/file.h"
#include "common/util/text.h"
#include "reporter/hunt/findings.h"
#include "reporter/nightly/summary.h"

enum {
    SUMMARY_LIMIT_BYTES = 1 << 20,
    /* A summary opens with a line each on the changes, the findings and the coverage. */
    CHANGES_LINE = 0,
    COVERAGE_LINE = 2,
};

/* A line that ends with "[ID]" links to that finding on the night's page. */
static const char *link_of_line(struct document *document, const char *day, const char *line)
{
    const char *bracket = strrchr(line, '[');

    if (!bracket || strlen(bracket) != FINDING_ID_DIGITS + strlen("[]")) {
        return NULL;
    }
    return document_printf(document, "%s/" NIGHT_PAGE_FILE "#%.*s", day, FINDING_ID_DIGITS,
                           bracket + 1);
}

static bool is_warning(const char *line, size_t number)
{
    return (number == COVERAGE_LINE && strchr(line, ';')) ||
           text_starts_with(line, "Missing hosts: ") || text_starts_with(line, "Incomplete: ") ||
           text_starts_with(line, "Gate: failed");
}

/* `items` is the list that the last line with a colon at its end opened, and `label` that line. */
struct summary_reader {
    struct document *document;
    struct section *card;
    const char *day;
    struct section *items;
    const char *label;
};

static void add_line(struct summary_reader *reader, const char *line, size_t number)
{
    struct document *document = reader->document;
    size_t length = strlen(line);

    if (length == 0 || text_starts_with(line, "Report: ")) {
        return;
    }
    if (number > COVERAGE_LINE && line[length - 1] == ':') {
        reader->items = document_add_facts(document, reader->card, NO_STYLE);
        reader->label = document_printf(document, "%.*s", (int)length - 1, line);
    } else if (reader->items && text_starts_with(line, "- ")) {
        document_add_fact(document, reader->items, reader->label, NULL,
                          document_link(document, value_text(line + strlen("- ")),
                                        link_of_line(document, reader->day, line)));
        reader->label = "";
    } else {
        enum tone plain = number == CHANGES_LINE ? TONE_STRONG : TONE_PLAIN;

        document_add_paragraph(document, reader->card,
                               STYLE(.tone = is_warning(line, number) ? TONE_WARNING : plain), "%s",
                               line);
    }
}

static enum tone tone_of_changes(const char *headline)
{
    bool has_counts = *headline >= '0' && *headline <= '9';

    return has_counts && (strstr(headline, " new") || strstr(headline, " worse")) ? TONE_BAD
                                                                                  : TONE_FAINT;
}

/* A summary that cannot be read says so: the night is still worth its link. */
static void add_night(struct document *document, struct archive *archive, const char *day,
                      const char *service)
{
    CLEANUP(buffer_release) struct buffer summary = {0};
    CLEANUP(buffer_release) struct buffer prefix = {0};
    struct error error = {0};
    const char *path = archive_path(archive, day, NIGHT_SUMMARY_FILE);
    bool is_read = path && file_read(path, SUMMARY_LIMIT_BYTES, &summary, &error);

    nightly_write_summary_prefix(day, service, &prefix);
    document->failed |= !path || prefix.failed || (!is_read && error.kind == ERROR_NO_MEMORY);

    const char *rest = is_read && text_starts_with(buffer_text(&summary), buffer_text(&prefix))
                           ? buffer_text(&summary) + prefix.size
                           : "Its summary cannot be read.";
    const char *first_sentence = document_printf(document, "%.*s", (int)strcspn(rest, ".\n"), rest);
    struct summary_reader reader = {
        .document = document,
        .day = day,
        .card = document_add_group(
            document, &document->root,
            STYLE(.title = day, .anchor = day, .flags = SECTION_INDENTED,
                  .tone = tone_of_changes(first_sentence),
                  .link = document_printf(document, "%s/" NIGHT_PAGE_FILE, day))),
    };
    for (size_t number = 0; *rest; number++) {
        size_t length = strcspn(rest, "\n");

        add_line(&reader, document_printf(document, "%.*s", (int)length, rest), number);
        rest += length + (rest[length] ? 1 : 0);
    }
}

static void add_forward(struct document *document, const char *anchor, const char *from,
                        const char *to)
{
    document_append(document, &document->page.forwards,
                    document_link(document, DOCUMENT_TEXT(document, "%s%s", anchor, from),
                                  document_printf(document, "%s/" NIGHT_PAGE_FILE, to)));
}

void nightly_add_index(struct document *document, struct archive *archive, const char *service)
{
    const char *services = archive_path(archive, ARCHIVE_SERVICES_FOLDER, ARCHIVE_INDEX_FILE);
    const char *const *days = archive->days.items;

    document->title = "hitmap nightly reports";
    document->page.site = value_empty_list();
    document->page.forwards = value_empty_list();
    document->page.absent_anchor = "This folder has no such night. Here are all that it has.";
    document->failed |= !services;
    if (services && access(services, F_OK) == 0) {
        document_append(document, &document->page.site,
                        document_link(document, value_text("Each service's nights"),
                                      ARCHIVE_SERVICES_FOLDER "/" ARCHIVE_INDEX_FILE));
    }
    for (size_t i = archive->days.count; i-- > 0;) {
        add_night(document, archive, days[i], service);
        if (i > 0) {
            add_forward(document, INDEX_BEFORE_ANCHOR, days[i], days[i - 1]);
            add_forward(document, INDEX_AFTER_ANCHOR, days[i - 1], days[i]);
        }
    }
}
