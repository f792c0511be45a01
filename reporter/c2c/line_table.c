#include "reporter/c2c/line_table.h"

#include "reporter/c2c/names.h"
#include "reporter/c2c/pareto_table.h"

static const struct line_row *identity_of(const struct cell_source *source)
{
    const struct ranking *ranking = source->ranking;

    return profile_row(ranking->profile, ranking_table(ranking, TABLE_LINES), source->line->line);
}

static struct value cell_dso(const struct cell_source *source)
{
    return value_known_text(profile_text(source->ranking->profile, identity_of(source)->object));
}

static struct value cell_kernel(const struct cell_source *source)
{
    return value_bool(identity_of(source)->kernel != 0);
}

static struct value cell_object_line(const struct cell_source *source)
{
    const struct line_row *row = identity_of(source);

    if (row->kind == LINE_SHARED_FILE && row->line_bytes != 0) {
        return value_count(row->index / row->line_bytes);
    }
    return row->kind == LINE_SYMBOLS || row->kind == LINE_TYPE ? value_count(row->index)
                                                               : value_unknown();
}

static struct value cell_host(const struct cell_source *source)
{
    const struct profile *profile = source->ranking->profile;
    const struct recording_row *recording =
        profile_row(profile, TABLE_RECORDINGS, source->line->instance->recording);

    return value_text(profile_text(profile, recording->host));
}

static struct value cell_hosts(const struct cell_source *source)
{
    return value_count(c2c_line_host_count(source->ranking, source->line));
}

static struct value cell_instances(const struct cell_source *source)
{
    return value_count(identity_of(source)->instances);
}

static struct value cell_memory_nodes(const struct cell_source *source)
{
    return c2c_node_ranges(source->document, source->line->instance->memory_nodes);
}

static struct value cell_physical_changes(const struct cell_source *source)
{
    return value_count(source->line->instance->physical_changes);
}

static struct value cell_percent(const struct cell_source *source)
{
    return value_percent(c2c_percent_of(source->line->metric, source->ranking->total_metric), 2);
}

static struct value cell_family_total(const struct cell_source *source)
{
    struct load_split loads =
        display_line_loads(source->ranking->mode->family, source->line->counts);

    return value_count(add_saturating(loads.local, loads.remote));
}

static struct value cell_total_records(const struct cell_source *source)
{
    return value_count(c2c_counts_total_records(source->line->counts));
}

static struct value cell_total_loads(const struct cell_source *source)
{
    return value_count(c2c_counts_total_loads(source->line->counts));
}

#define PERCENT(top_word, title, when)                                                   \
    {                                                                                    \
        {title, "percent", COLUMN_HEAT | COLUMN_BAR, .top = (top_word), .min_width = 7}, \
            cell_percent, .traits = (when)                                               \
    }
#define SPLIT(heading, title, cell, when)                                   \
    {                                                                       \
        {title, .group = (heading), .min_width = 7}, cell, .traits = (when) \
    }
#define COUNTER(heading, title, key, counter, width)                                   \
    {                                                                                  \
        {title, key, .group = (heading), .min_width = (width)}, c2c_cell_line_counter, \
            .argument = LINE_COUNTER(counter)                                          \
    }
#define HIDDEN_COUNTER(key, counter) COUNTER(NULL, NULL, key, counter, 0)

static const struct column_descriptor line_columns[] = {
    {{"Index", "index", .min_width = 5}, .cell = c2c_cell_index},
    {{"Host", "host", .flags = COLUMN_LEFT}, cell_host, .traits = IF_FLEET | IF_INSTANCES},
    {{"Object", "object", COLUMN_LEFT, .group = "Cacheline", .max_width = 48},
     c2c_cell_line_object,
     .traits = IF_FLEET},
    {{"Address", "address", .group = "Cacheline", .min_width = 18},
     c2c_cell_line_address,
     .traits = IF_INSTANCES},
    {{NULL, .key = "address"}, c2c_cell_line_address, .traits = IF_SUMMED},
    /* perf has no such column, and text keeps to its layout. */
    {{"Object", "object", COLUMN_LEFT, ~(unsigned)FORMAT_TEXT, .group = "Cacheline",
      .max_width = 48},
     c2c_cell_line_object,
     .traits = IF_SINGLE},
    {{NULL, .key = "object_line"}, .cell = cell_object_line},
    {{"Shared Object", "dso", COLUMN_LEFT, .group = "Cacheline"}, cell_dso, .traits = IF_SUMMED},
    {{NULL, .key = "dso"}, cell_dso, .traits = IF_INSTANCES},
    {{NULL, .key = "kernel"}, .cell = cell_kernel},
    {{"Hosts", "hosts", .group = "Cacheline"}, cell_hosts, .traits = IF_SUMMED},
    {{NULL, .key = "hosts"}, cell_hosts, .traits = IF_INSTANCES},
    {{"Instances", "instances", .group = "Cacheline"}, cell_instances, .traits = IF_SUMMED},
    {{"Node", "node", .group = "Cacheline"}, cell_memory_nodes, .traits = IF_INSTANCES},
    {{"PA cnt", "pa_cnt", .group = "Cacheline"}, cell_physical_changes, .traits = IF_INSTANCES},

    PERCENT("Tot", "Hitm", IF_HITM | IF_BOTH),
    PERCENT("Lcl", "Hitm", IF_HITM | IF_LOCAL),
    PERCENT("Rmt", "Hitm", IF_HITM | IF_REMOTE),
    PERCENT("Peer", "Snoop", IF_PEER),
    PERCENT("Hitm +", "Peer", IF_CONTENDED),
    SPLIT("Load Hitm", "Total", cell_family_total, IF_HITM),
    SPLIT("Load Hitm", "LclHitm", c2c_cell_line_local, IF_HITM),
    SPLIT("Load Hitm", "RmtHitm", c2c_cell_line_remote, IF_HITM),
    SPLIT("Load Peer", "Total", cell_family_total, IF_PEER),
    SPLIT("Load Peer", "Local", c2c_cell_line_local, IF_PEER),
    SPLIT("Load Peer", "Remote", c2c_cell_line_remote, IF_PEER),
    SPLIT("Load Hitm + Peer", "Total", cell_family_total, IF_CONTENDED),
    SPLIT("Load Hitm + Peer", "Local", c2c_cell_line_local, IF_CONTENDED),
    SPLIT("Load Hitm + Peer", "Remote", c2c_cell_line_remote, IF_CONTENDED),
    HIDDEN_COUNTER("contended_loads", contended),
    HIDDEN_COUNTER("lcl_peer", local_peer),
    HIDDEN_COUNTER("rmt_peer", remote_peer),

    {{"records", "records", .top = "Total", .min_width = 7}, .cell = cell_total_records},
    {{"Loads", "loads", .top = "Total", .min_width = 7}, .cell = cell_total_loads},
    {{"Stores", "stores", .top = "Total", .min_width = 7},
     c2c_cell_line_counter,
     .argument = LINE_COUNTER(stores)},
    COUNTER("Stores", "L1Hit", "st_l1hit", store_l1_hit, 7),
    COUNTER("Stores", "L1Miss", "st_l1miss", store_l1_miss, 7),
    COUNTER("Stores", "N/A", "st_na", store_no_level, 7),
    COUNTER("Core Load Hit", "FB", "ld_fbhit", fill_buffer, 7),
    COUNTER("Core Load Hit", "L1", "ld_l1hit", l1, 7),
    COUNTER("Core Load Hit", "L2", "ld_l2hit", l2, 7),
    COUNTER("LLC Load Hit", "LclHit", "ld_llchit", llc, 8),
    COUNTER("LLC Load Hit", "LclHitm", "lcl_hitm", local_hitm, 7),
    COUNTER("RMT Load Hit", "RmtHit", "rmt_hit", remote_hit, 8),
    COUNTER("RMT Load Hit", "RmtHitm", "rmt_hitm", remote_hitm, 7),
    COUNTER("Load Dram", "Lcl", "lcl_dram", local_dram, 8),
    COUNTER("Load Dram", "Rmt", "rmt_dram", remote_dram, 8),
};

bool line_table_add(struct document *document, struct section *parent,
                    const struct ranking *ranking, size_t count, struct error *error)
{
    CLEANUP(pareto_release) struct pareto pareto = {0};
    struct c2c_columns columns =
        columns_choose(document, ranking, line_columns, LENGTH_OF(line_columns));
    struct c2c_columns pareto_columns = pareto_table_choose_columns(document, ranking);
    struct table *lines =
        document_add_table(document, parent,
                           STYLE(.title = "Shared Data Cache Line Table", .key = "lines",
                                 .flags = SECTION_BANNER, .anchor = "line-table"),
                           columns_shape(&columns, TABLE_PERF_HEADER));
    struct table *text_pareto = pareto_table_add(document, parent, &pareto_columns, FORMAT_TEXT);

    for (size_t i = 0; i < count; i++) {
        struct cell_source source = {document, ranking, i, .line = &ranking->lines.items[i]};
        struct table_row *row = columns_add_row(&columns, lines, source);

        if (!row) {
            return failure_memory(error);
        }
        if (!pareto_fill(&pareto, ranking, source.line, error)) {
            return false;
        }
        if (columns_formats_wanted(ranking, FORMAT_TEXT)) {
            pareto_table_add_line(text_pareto, &pareto_columns, &pareto, source);
        }
        if (columns_formats_wanted(ranking, FOR_PROGRAMS | FORMAT_HTML)) {
            pareto_table_add_under(row, &pareto_columns, &pareto, source);
        }
        row->anchor = c2c_line_anchor(document, i);
        if (columns_formats_wanted(ranking, FORMAT_TUI)) {
            row->detail = pareto_table_detail(&pareto_columns, &pareto, source);
        }
    }
    return true;
}
