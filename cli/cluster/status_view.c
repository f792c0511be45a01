#include "cli/cluster/status_view.h"

#include <inttypes.h>
#include <string.h>

#include "common/util/text.h"
#include "common/util/timestamp.h"

struct host {
    const char *name;
    uint32_t shard; /* of its latest recording */
    uint64_t recordings;
    uint64_t latest_ns;
    const char *problem;
    bool is_missing; /* some or all of its recordings are on a shard that is down */
};

typedef ARRAY_OF(struct host) host_list;

static const struct table_column shard_columns[] = {
    {.title = "Shard", .key = "shard"},
    {.title = "Endpoint", .key = "endpoint", .flags = COLUMN_LEFT},
    {.title = "State", .key = "state", .flags = COLUMN_LEFT},
    {.title = "Hosts", .key = "hosts"},
    {.title = "Recordings", .key = "recordings"},
    {.key = "rollups"},
    {.key = "awaiting_rollup"},
    {.title = "Size", .key = "store_bytes"},
    {.title = "Disk free", .key = "free_bytes"},
    {.title = "Up for", .key = "uptime_seconds"},
    {.title = "Version", .key = "version", .flags = COLUMN_LEFT},
    {.key = "problem"},
};

static const struct table_column host_columns[] = {
    {.title = "Host", .key = "host", .flags = COLUMN_LEFT},
    {.title = "Shard", .key = "shard"},
    {.title = "Recordings", .key = "recordings"},
    {.title = "Latest", .key = "latest", .flags = COLUMN_LEFT},
    {.title = "State", .key = "state", .flags = COLUMN_LEFT},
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
    static const struct {
        uint64_t seconds;
        char letter;
    } units[] = {{86400, 'd'}, {3600, 'h'}, {60, 'm'}, {1, 's'}};
    uint64_t seconds = uptime_ns / NS_PER_SECOND;
    size_t unit = 0;

    while (seconds < 2 * units[unit].seconds && unit + 1 < LENGTH_OF(units)) {
        unit++;
    }
    return document_shown(document, value_count(seconds),
                          document_printf(document, "%" PRIu64 "%c", seconds / units[unit].seconds,
                                          units[unit].letter));
}

static struct value time_value(struct document *document, uint64_t time_ns)
{
    return value_text(time_ns ? document_printf(document, "%s", timestamp_format(time_ns).text)
                              : NULL);
}

static struct value text_if_any(const char *text)
{
    return text && text[0] ? value_text(text) : value_absent();
}

static const char *shard_state(const struct survey_member *member)
{
    const Wire__Status *status = member->reply.message;

    if (member->down) {
        return member->outcome == OUTCOME_DENIED ? "denied" : "down";
    }
    if (status && status->problem[0]) {
        return "ailing";
    }
    return status && status->draining ? "draining" : "up";
}

static void add_shard_row(struct document *document, struct table *table,
                          const struct survey_member *member)
{
    const Wire__Status *status = member->reply.message;
    const struct value unknown = value_unknown();
    const char *problem = status ? status->problem : NULL;
    const struct value cells[LENGTH_OF(shard_columns)] = {
        value_count(member->shard->number),
        value_text(member->shard->endpoint.text),
        value_text(shard_state(member)),
        status ? value_count(status->n_hosts) : unknown,
        status ? value_count(status->recordings) : unknown,
        status ? value_count(status->rollups) : unknown,
        status ? value_count(status->awaiting_rollup) : unknown,
        status ? size_value(document, status->store_bytes) : unknown,
        status ? size_value(document, status->free_bytes) : unknown,
        status ? uptime_value(document, status->uptime_ns) : unknown,
        status ? value_text(status->version) : unknown,
        text_if_any(member->down ? member->error.message : problem),
    };
    struct table_row *row = document_add_row(document, table, cells);

    if (row && (member->down || (problem && problem[0]))) {
        row->tone = member->down ? TONE_BAD : TONE_WARNING;
    }
}

static void add_shards(struct document *document, const struct survey *survey)
{
    struct table *table = document_add_table(document, &document->root, STYLE(.key = "shards"),
                                             SHAPE(shard_columns, 0));

    for (size_t i = 0; i < survey->count; i++) {
        const struct survey_member *member = &survey->members[i];
        const Wire__Status *status = member->reply.message;

        if (!member->is_left_out) {
            add_shard_row(document, table, member);
        }
        if (status && status->problem[0]) {
            document_add_paragraph(document, &document->root, STYLE(.tone = TONE_WARNING),
                                   "Shard %u: %s", member->shard->number, status->problem);
        }
    }
}

static int compare_hosts(const void *left, const void *right)
{
    const struct host *a = left;
    const struct host *b = right;
    int order = strcmp(a->name, b->name);

    if (order == 0) {
        order = compare_u64(b->latest_ns, a->latest_ns);
    }
    return order ? order : compare_u64(a->shard, b->shard);
}

/* A host has recordings on several shards once one has been added or drained. */
static void join_hosts(host_list *hosts)
{
    size_t kept = 0;

    ARRAY_SORT(hosts, compare_hosts);
    for (size_t i = 0; i < hosts->count; i++) {
        const struct host *host = &hosts->items[i];

        if (kept > 0 && strcmp(hosts->items[kept - 1].name, host->name) == 0) {
            hosts->items[kept - 1].recordings += host->recordings;
            hosts->items[kept - 1].is_missing |= host->is_missing;
        } else {
            hosts->items[kept++] = *host;
        }
    }
    hosts->count = kept;
}

static bool gather_hosts(const struct cluster_status *status, host_list *hosts)
{
    bool gathered = true;

    for (size_t i = 0; i < status->survey->count; i++) {
        const struct survey_member *member = &status->survey->members[i];
        const Wire__Status *reply = member->reply.message;

        for (size_t j = 0; gathered && reply && j < reply->n_hosts; j++) {
            const Wire__HostStatus *host = reply->hosts[j];

            gathered =
                ARRAY_PUSH(hosts, (struct host){host->name, member->shard->number, host->recordings,
                                                host->latest_ns, host->problem, false});
        }
    }
    for (size_t i = 0; gathered && i < status->missing_hosts->list.count; i++) {
        const struct missing_host *host = &status->missing_hosts->list.items[i];

        gathered =
            ARRAY_PUSH(hosts, (struct host){host->name, host->shard, 0, host->latest_ns, "", true});
    }
    join_hosts(hosts);
    return gathered;
}

/* NULL if all is well. */
static const char *host_trouble(const struct cluster_status *status, const struct host *host)
{
    if (host->is_missing) {
        return "shard down";
    }
    if (host->latest_ns < status->quiet_before_ns) {
        return "quiet";
    }
    return host->problem[0] ? "cannot sample" : NULL;
}

static void add_host_row(struct document *document, struct table *table,
                         const struct cluster_status *status, const struct host *host)
{
    const char *trouble = host_trouble(status, host);
    const struct value cells[LENGTH_OF(host_columns)] = {
        value_text(host->name),
        value_count(host->shard),
        host->is_missing ? value_unknown() : value_count(host->recordings),
        time_value(document, host->latest_ns),
        value_text(trouble ? trouble : "ok"),
        text_if_any(host->problem),
    };
    struct table_row *row = document_add_row(document, table, cells);

    if (row && !trouble && !status->lists_all_hosts) {
        row->only = FORMAT_JSON;
    }
}

static void add_hosts(struct document *document, const struct cluster_status *status,
                      const host_list *hosts)
{
    size_t troubled = 0;
    size_t quiet = 0;

    for (size_t i = 0; i < hosts->count; i++) {
        troubled += host_trouble(status, &hosts->items[i]) ? 1 : 0;
        quiet += !hosts->items[i].is_missing && hosts->items[i].latest_ns < status->quiet_before_ns;
    }
    document_add_paragraph(document, &document->root, NO_STYLE,
                           "%zu host%s; %zu gone quiet, with no recording since %s.", hosts->count,
                           text_plural(hosts->count), quiet,
                           timestamp_format(status->quiet_before_ns).text);

    bool is_for_people = troubled > 0 || (status->lists_all_hosts && hosts->count > 0);
    struct section_style style = {.key = "host_list",
                                  .only = FORMAT_JSON | (is_for_people ? FOR_PEOPLE : 0)};
    struct table *table =
        document_add_table(document, &document->root, style, SHAPE(host_columns, 0));
    for (size_t i = 0; i < hosts->count; i++) {
        add_host_row(document, table, status, &hosts->items[i]);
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
            value_text(document_printf(document, "%s", fingerprint_format(id).text)),
            value_text(profile_text(profile, recording->host)),
            time_value(document, recording->start_ns),
            value_count(recording->samples),
        };

        (void)document_add_row(document, table, cells);
    }
}

void add_cluster_status(struct document *document, const struct cluster_status *status)
{
    struct section *envelope =
        document_add_facts(document, &document->root, STYLE(.only = FORMAT_JSON));
    const string_list *gaps = &status->gaps->lines;
    AUTO_ARRAY host_list hosts = {0};
    uint64_t recordings = 0;
    bool has_details = false;

    document->title = "hitmap cluster status";
    document->failed |= !gather_hosts(status, &hosts);
    for (size_t i = 0; i < status->survey->count; i++) {
        const Wire__Status *reply = status->survey->members[i].reply.message;

        has_details |= reply != NULL;
        recordings += reply ? reply->recordings : 0;
    }
    document_add_key(document, envelope, "schema", value_count(1));
    document_add_key(document, envelope, "recordings",
                     has_details ? value_count(recordings) : value_unknown());
    document_add_key(document, envelope, "hosts",
                     has_details ? value_count(hosts.count) : value_unknown());
    document_add_key(document, envelope, "missing",
                     document_text_list(document, gaps->items, gaps->count));
    add_shards(document, status->survey);
    if (has_details) {
        add_hosts(document, status, &hosts);
    } else if (gaps->count == 0) {
        document_add_paragraph(document, &document->root, NO_STYLE,
                               "This key may not read, so it is told only who answers.");
    }
    if (status->recordings) {
        add_recordings(document, status->recordings);
    }
}
