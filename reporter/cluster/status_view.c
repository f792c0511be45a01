#include "reporter/cluster/status_view.h"

#include "common/util/text.h"
#include "common/util/timestamp.h"

static const struct table_column shard_columns[] = {
    {.title = "Shard", .key = "shard"},
    {.title = "Endpoint", .key = "endpoint", .flags = COLUMN_LEFT},
    {.title = "State", .key = "state", .flags = COLUMN_LEFT},
    {.title = "Hosts", .key = "hosts"},
    {.title = "Recordings", .key = "recordings"},
    {.key = "rollups"},
    {.key = "awaiting_rollup"},
    {.title = "Unarchived", .key = "awaiting_archive"},
    {.key = "awaiting_archive_since"},
    {.title = "Size", .key = "store_bytes"},
    {.title = "Disk free", .key = "free_bytes"},
    {.title = "Up for", .key = "uptime_seconds"},
    {.title = "Version", .key = "version", .flags = COLUMN_LEFT},
    {.key = "problem"},
    {.key = "damaged"},
    {.key = "expiry_waiting"},
};

static const struct table_column host_columns[] = {
    {.title = "Host", .key = "host", .flags = COLUMN_LEFT},
    {.title = "Shard", .key = "shard"},
    {.title = "Recordings", .key = "recordings"},
    {.title = "Latest", .key = "latest", .flags = COLUMN_LEFT},
    {.title = "State", .key = "state", .flags = COLUMN_LEFT},
    {.title = "Version", .key = "version", .flags = COLUMN_LEFT},
    {.title = "Key", .key = "key", .flags = COLUMN_LEFT},
    {.key = "from_the_future"},
    {.title = "Problem", .key = "problem", .flags = COLUMN_LEFT},
};

static const struct table_column recording_columns[] = {
    {.title = "Recording", .key = "id", .flags = COLUMN_LEFT},
    {.title = "Host", .key = "host", .flags = COLUMN_LEFT},
    {.title = "Recorded", .key = "recorded_at", .flags = COLUMN_LEFT},
    {.title = "Samples", .key = "samples"},
};

static struct value size_value(struct document *document, uint64_t bytes)
{
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB"};
    double size = (double)bytes / 1024;
    size_t unit = 0;

    for (; size >= 1024 && unit + 1 < LENGTH_OF(units); unit++) {
        size /= 1024;
    }
    return document_shown(document, value_count(bytes),
                          document_printf(document, "%.1f %s", size, units[unit]));
}

static struct value uptime_value(struct document *document, uint64_t uptime_ns)
{
    return document_shown(
        document, value_count(uptime_ns / NS_PER_SECOND),
        document_printf(document, "%s", timestamp_format_duration(uptime_ns, DURATION_ROUGH).text));
}

static struct value text_if_any(const char *text)
{
    return text && text[0] ? value_text(text) : value_absent();
}

static const char *shard_state(const struct survey_member *member, bool has_lost)
{
    const Wire__Status *status = member->reply.message;

    if (member->down) {
        return member->outcome == OUTCOME_DENIED ? "denied" : "down";
    }
    if (status && status->refilling) {
        return "refilling";
    }
    if (has_lost) {
        return "lost data";
    }
    if (status && status->problem[0]) {
        return "ailing";
    }
    return status && status->draining ? "draining" : "up";
}

static void add_shard_row(struct document *document, struct table *table,
                          const struct survey_member *member, bool has_lost)
{
    const Wire__Status *status = member->reply.message;
    const struct value unknown = value_unknown();
    const char *problem = status ? status->problem : NULL;
    const struct value cells[LENGTH_OF(shard_columns)] = {
        value_count(member->shard->number),
        value_text(member->shard->endpoint.text),
        value_text(shard_state(member, has_lost)),
        status ? value_count(status->n_hosts) : unknown,
        status ? value_count(status->recordings) : unknown,
        status ? value_count(status->rollups) : unknown,
        status ? value_count(status->awaiting_rollup) : unknown,
        status && status->has_awaiting_archive ? value_count(status->awaiting_archive)
                                               : value_absent(),
        status && status->has_awaiting_archive_since_ns
            ? document_time(document, status->awaiting_archive_since_ns)
            : value_absent(),
        status ? size_value(document, status->store_bytes) : unknown,
        status ? size_value(document, status->free_bytes) : unknown,
        status ? uptime_value(document, status->uptime_ns) : unknown,
        status ? value_text(status->version) : unknown,
        text_if_any(member->down ? member->error.message : problem),
        status && status->has_damaged ? value_count(status->damaged) : unknown,
        status && status->has_expiry_waiting ? value_count(status->expiry_waiting) : unknown,
    };
    struct table_row *row = document_add_row(document, table, cells);

    if (row && (member->down || has_lost || (problem && problem[0]))) {
        row->tone = member->down || has_lost ? TONE_BAD : TONE_WARNING;
    }
}

static void add_shards(struct document *document, const struct survey *survey,
                       const struct losses *losses)
{
    struct table *table = document_add_table(document, &document->root, STYLE(.key = "shards"),
                                             SHAPE(shard_columns, 0));

    for (size_t i = 0; i < survey->count; i++) {
        const struct survey_member *member = &survey->members[i];
        const Wire__Status *status = member->reply.message;

        if (!member->is_left_out) {
            add_shard_row(document, table, member, losses_include(losses, member->shard->number));
        }
        if (status && status->problem[0]) {
            document_add_paragraph(document, &document->root, STYLE(.tone = TONE_WARNING),
                                   "Shard %u: %s", member->shard->number, status->problem);
        }
    }
}

/* NULL if all is well. */
static const char *host_trouble(const struct status_view_options *options,
                                const struct host_status *host)
{
    if (host->is_missing) {
        return "shard down";
    }
    if (host->has_lost) {
        return "lost data";
    }
    if (host->latest_ns < options->quiet_before_ns) {
        return "quiet";
    }
    if (host->problem[0]) {
        return "cannot sample";
    }
    return host->from_the_future > 0 ? "dated ahead" : NULL;
}

static void add_host_row(struct document *document, struct table *table,
                         const struct status_view_options *options, const struct host_status *host)
{
    const char *trouble = host_trouble(options, host);
    const struct value cells[LENGTH_OF(host_columns)] = {
        value_text(host->name),
        value_count(host->shard),
        host->is_missing ? value_unknown() : value_count(host->recordings),
        document_time(document, host->latest_ns),
        value_text(trouble ? trouble : "ok"),
        text_if_any(host->version),
        text_if_any(host->key_name),
        value_count(host->from_the_future),
        text_if_any(host->problem),
    };
    struct table_row *row = document_add_row(document, table, cells);

    if (row && !trouble && !options->lists_all_hosts) {
        row->only = FORMAT_JSON;
    }
}

static void add_hosts(struct document *document, const struct cluster_status *status,
                      const struct status_view_options *options)
{
    size_t troubled = 0;
    size_t quiet = 0;

    for (size_t i = 0; i < status->hosts.count; i++) {
        troubled += host_trouble(options, &status->hosts.items[i]) ? 1 : 0;
        quiet += !status->hosts.items[i].is_missing &&
                 status->hosts.items[i].latest_ns < options->quiet_before_ns;
    }
    document_add_paragraph(document, &document->root, NO_STYLE,
                           "%zu host%s; %zu gone quiet, with no recording since %s.",
                           status->hosts.count, text_plural(status->hosts.count), quiet,
                           timestamp_format(options->quiet_before_ns).text);

    bool is_for_people = troubled > 0 || (options->lists_all_hosts && status->hosts.count > 0);
    struct section_style style = {.key = "host_list",
                                  .only = FORMAT_JSON | (is_for_people ? FOR_PEOPLE : 0)};
    struct table *table =
        document_add_table(document, &document->root, style, SHAPE(host_columns, 0));
    for (size_t i = 0; i < status->hosts.count; i++) {
        add_host_row(document, table, options, &status->hosts.items[i]);
    }
}

static void add_recordings(struct document *document, const struct profile *profile)
{
    const struct recording_row *recordings = profile_rows(profile, TABLE_RECORDINGS);
    struct table *table = document_add_table(
        document, &document->root, STYLE(.key = "recording_list", .only = FOR_PEOPLE | FORMAT_JSON),
        SHAPE(recording_columns, 0));

    for (size_t i = 0; i < profile_count(profile, TABLE_RECORDINGS); i++) {
        const struct recording_row *recording = &recordings[i];
        struct fingerprint id = {recording->id_high, recording->id_low};
        const struct value cells[LENGTH_OF(recording_columns)] = {
            DOCUMENT_TEXT(document, "%s", fingerprint_format(id).text),
            value_text(profile_text(profile, recording->host)),
            document_time(document, recording->start_ns),
            value_count(recording->samples),
        };

        (void)document_add_row(document, table, cells);
    }
}

void status_view_add(struct document *document, const struct cluster_status *status,
                     const struct status_view_options *options)
{
    struct section *envelope =
        document_add_facts(document, &document->root, STYLE(.only = FORMAT_JSON));
    const string_list *gaps = &status->gaps.lines;

    document->title = "hitmap cluster status";
    document_add_key(document, envelope, "schema", value_count(JSON_SCHEMA));
    document_add_key(document, envelope, "recordings",
                     status->has_details ? value_count(status->recordings) : value_unknown());
    document_add_key(document, envelope, "hosts",
                     status->has_details ? value_count(status->hosts.count) : value_unknown());
    document_add_key(document, envelope, "missing",
                     document_text_list(document, gaps->items, gaps->count));
    add_shards(document, status->survey, &status->losses);
    if (status->has_details) {
        add_hosts(document, status, options);
    } else if (gaps->count == 0) {
        document_add_paragraph(document, &document->root, NO_STYLE,
                               "This key may not read, so it is told only who answers.");
    }
    if (options->recordings) {
        add_recordings(document, options->recordings);
    }
}
