#include "reporter/c2c/pareto_table.h"

#include <inttypes.h>

#include "reporter/c2c/names.h"
#include "reporter/c2c/node_column.h"

enum {
    SYMBOL_COLUMNS = 30,
    /* People see this many of a row's stacks; programs get all. */
    CALLERS_FOR_PEOPLE = 5,
};

static const struct site_row *site_of(const struct cell_source *source)
{
    return profile_row(source->ranking->profile, TABLE_SITES, source->row->site);
}

static const struct thread_row *thread_of(const struct cell_source *source)
{
    return profile_row(source->ranking->profile, TABLE_THREADS, source->row->thread);
}

static struct value text_or_unknown(const struct cell_source *source, string_id id)
{
    return value_known_text(profile_text(source->ranking->profile, id));
}

static struct value cell_blank(const struct cell_source *source)
{
    (void)source;
    return value_absent();
}

static struct value cell_row_counter(const struct cell_source *source)
{
    return value_count(columns_counter_at(&source->row->counts, source->argument));
}

static struct value cell_loads(const struct cell_source *source)
{
    return value_count(access_counts_loads(&source->row->counts));
}

static struct value cell_remote_share(const struct cell_source *source)
{
    enum load_family family = source->ranking->mode->family;

    return value_percent(c2c_percent_of(display_row_loads(family, &source->row->counts).remote,
                                        display_line_loads(family, source->line->counts).remote),
                         2);
}

static struct value cell_local_share(const struct cell_source *source)
{
    enum load_family family = source->ranking->mode->family;

    return value_percent(c2c_percent_of(display_row_loads(family, &source->row->counts).local,
                                        display_line_loads(family, source->line->counts).local),
                         2);
}

/* `argument` names the line's counter, which the banner shows. */
static struct value store_share(const struct cell_source *source, uint64_t stores)
{
    return value_percent(
        c2c_percent_of(stores, columns_counter_at(source->line->counts, source->argument)), 2);
}

static struct value cell_l1_hit_share(const struct cell_source *source)
{
    return store_share(source, source->row->counts.store_l1_hit);
}

static struct value cell_l1_miss_share(const struct cell_source *source)
{
    return store_share(source, source->row->counts.store_l1_miss);
}

static struct value cell_no_level_share(const struct cell_source *source)
{
    return store_share(source, source->row->counts.store_no_level);
}

static struct value cell_offset(const struct cell_source *source)
{
    return value_address(source->row->offset);
}

static struct value cell_holder(const struct cell_source *source)
{
    return text_or_unknown(source, source->row->holder);
}

static struct value cell_holder_offset(const struct cell_source *source)
{
    return source->row->holder != 0 ? value_count(source->row->holder_offset) : value_unknown();
}

static struct value cell_field(const struct cell_source *source)
{
    const struct pareto_row *row = source->row;
    const char *holder = profile_text(source->ranking->profile, row->holder);
    const char *field = profile_text(source->ranking->profile, row->field);
    const char *path = holder;

    if (row->field != 0) {
        const char *joint = row->holder == 0 || field[0] == '[' ? "" : ".";

        path = document_printf(source->document, "%s%s%s", holder, joint, field);
    } else if (row->holder != 0 && row->holder_offset != 0) {
        path = document_printf(source->document, "%s+0x%" PRIx64, holder, row->holder_offset);
    }
    return document_shown(source->document, text_or_unknown(source, row->field), path);
}

static struct value cell_memory_nodes(const struct cell_source *source)
{
    return c2c_node_ranges(source->document, source->row->memory_nodes);
}

static struct value cell_physical_places(const struct cell_source *source)
{
    return value_count(source->row->physical_places);
}

static struct value cell_pid(const struct cell_source *source)
{
    return value_integer((int64_t)thread_of(source)->pid);
}

static struct value cell_tid(const struct cell_source *source)
{
    const struct thread_row *thread = thread_of(source);
    const char *text = document_printf(source->document, "%7" PRId64 ":%s", (int64_t)thread->tid,
                                       profile_text(source->ranking->profile, thread->name));

    return document_shown(source->document, value_integer((int64_t)thread->tid), text);
}

static struct value cell_comm(const struct cell_source *source)
{
    return text_or_unknown(source, thread_of(source)->name);
}

static struct value cell_code_address(const struct cell_source *source)
{
    if (source->row->site == 0) {
        return value_unknown();
    }
    return value_address(pareto_code_address(source->ranking, site_of(source)));
}

/* The mean weight over the latency classes whose bits `argument` has; 0 if empty, as in perf. */
static struct value cell_cycles(const struct cell_source *source)
{
    const struct access_counts *counts = &source->row->counts;
    uint64_t weight = 0;
    uint64_t loads = 0;

    for (size_t class = 0; class < LATENCY_CLASS_COUNT; class ++) {
        if (source->argument >> class & 1) {
            weight = add_saturating(weight, counts->weight[class]);
            loads = add_saturating(loads, counts->loads[class]);
        }
    }
    return value_real(loads > 0 ? (double)weight / (double)loads : 0, 0);
}

static struct value cell_cpu_count(const struct cell_source *source)
{
    return value_count(source->row->cpu_count);
}

static struct value cell_thread_count(const struct cell_source *source)
{
    return value_count(source->row->thread_count);
}

static struct value cell_symbol(const struct cell_source *source)
{
    return c2c_function_symbol(source->document, source->ranking->profile,
                               site_of(source)->function);
}

static struct value cell_dso(const struct cell_source *source)
{
    if (source->row->site == 0) {
        return value_unknown();
    }
    return c2c_function_object(source->ranking->profile, site_of(source)->function);
}

static struct value cell_source_line(const struct cell_source *source)
{
    return c2c_site_source(source->document, source->ranking->profile, source->row->site);
}

#define LOAD_SHARE(heading, title, side, key, when)                                         \
    {                                                                                       \
        {title, key, COLUMN_HEAT, .group = (heading), .min_width = 7}, cell_##side##_share, \
            .traits = (when), .banner = c2c_cell_line_##side                                \
    }
#define STORE_SHARE(title, key, cell, counter)                                  \
    {                                                                           \
        {title, key, COLUMN_HEAT, .group = "Store Refs", .min_width = 7}, cell, \
            LINE_COUNTER(counter), .banner = c2c_cell_line_counter              \
    }
#define CYCLES(title, key, classes, when)                                                         \
    {                                                                                             \
        {title, key, .group = "cycles", .min_width = 8}, cell_cycles, (classes), .traits = (when) \
    }
#define NODES(title, detail, when)                                                \
    {                                                                             \
        {title, .flags = COLUMN_LEFT}, c2c_cell_nodes, (detail), .traits = (when) \
    }
#define HIDDEN_COUNTER(name, counter)                                             \
    {                                                                             \
        {NULL, .key = (name)}, cell_row_counter, .argument = ROW_COUNTER(counter) \
    }

enum {
    REMOTE_HITM = 1 << LATENCY_REMOTE_HITM,
    LOCAL_HITM = 1 << LATENCY_LOCAL_HITM,
    REMOTE_PEER = 1 << LATENCY_REMOTE_PEER,
    LOCAL_PEER = 1 << LATENCY_LOCAL_PEER,
    OTHER_LOAD = 1 << LATENCY_OTHER_LOAD,
};

static const struct column_descriptor pareto_columns[] = {
    {{"Num", .only = FORMAT_TEXT | FORMAT_TUI, .min_width = 5},
     cell_blank,
     .banner = c2c_cell_index},
    LOAD_SHARE("HITM", "RmtHitm", remote, "rmt_percent", IF_HITM),
    LOAD_SHARE("HITM", "LclHitm", local, "lcl_percent", IF_HITM),
    LOAD_SHARE("Peer Snoop", "Rmt", remote, "rmt_percent", IF_PEER),
    LOAD_SHARE("Peer Snoop", "Lcl", local, "lcl_percent", IF_PEER),
    LOAD_SHARE("HITM + Peer", "Rmt", remote, "rmt_percent", IF_CONTENDED),
    LOAD_SHARE("HITM + Peer", "Lcl", local, "lcl_percent", IF_CONTENDED),
    STORE_SHARE("L1 Hit", "st_l1hit_percent", cell_l1_hit_share, store_l1_hit),
    STORE_SHARE("L1 Miss", "st_l1miss_percent", cell_l1_miss_share, store_l1_miss),
    STORE_SHARE("N/A", "st_na_percent", cell_no_level_share, store_no_level),

    {{"Offset", "offset", .group = "Data address", .min_width = 18},
     cell_offset,
     .traits = IF_INSTANCES,
     .banner = c2c_cell_line_address},
    {{"Node", "node", .group = "Data address"}, cell_memory_nodes, .traits = IF_INSTANCES},
    {{"PA cnt", "pa_cnt", .group = "Data address"}, cell_physical_places, .traits = IF_INSTANCES},
    {{"Offset", "offset", .group = "Data address"}, cell_offset, .traits = IF_SUMMED},
    {{"Field", "field", COLUMN_LEFT, .group = "Data address", .max_width = 48},
     cell_field,
     .traits = IF_SUMMED,
     .banner = c2c_cell_line_object},
    {{NULL, .key = "holder"}, cell_holder, .traits = IF_SUMMED},
    {{NULL, .key = "holder_offset"}, cell_holder_offset, .traits = IF_SUMMED},
    {{"Pid", "pid", .min_width = 7}, cell_pid, .traits = IF_PID},
    {{"Tid", "tid", COLUMN_LEFT, .min_width = 10}, cell_tid, .traits = IF_TID},
    {{NULL, .key = "comm"}, cell_comm, .traits = IF_TID},
    {{"Code address", "code_address", .min_width = 18}, cell_code_address, .traits = IF_IADDR},

    CYCLES("rmt hitm", "rmt_cycles", REMOTE_HITM, IF_HITM),
    CYCLES("lcl hitm", "lcl_cycles", LOCAL_HITM, IF_HITM),
    CYCLES("rmt peer", "rmt_cycles", REMOTE_PEER, IF_PEER),
    CYCLES("lcl peer", "lcl_cycles", LOCAL_PEER, IF_PEER),
    CYCLES("remote", "rmt_cycles", REMOTE_HITM | REMOTE_PEER, IF_CONTENDED),
    CYCLES("local", "lcl_cycles", LOCAL_HITM | LOCAL_PEER, IF_CONTENDED),
    CYCLES("load", "load_cycles", OTHER_LOAD, 0),

    {{"records", "records", .top = "Total", .min_width = 7},
     cell_row_counter,
     .argument = ROW_COUNTER(total_records)},
    {{NULL, .key = "loads"}, .cell = cell_loads},
    HIDDEN_COUNTER("lcl_hitm", local_hitm),
    HIDDEN_COUNTER("rmt_hitm", remote_hitm),
    HIDDEN_COUNTER("lcl_peer", local_peer),
    HIDDEN_COUNTER("rmt_peer", remote_peer),
    HIDDEN_COUNTER("stores", stores),
    HIDDEN_COUNTER("st_l1hit", store_l1_hit),
    HIDDEN_COUNTER("st_l1miss", store_l1_miss),
    HIDDEN_COUNTER("st_na", store_no_level),
    {{"cnt", "cpu_cnt", .top = "cpu", .min_width = 8}, cell_cpu_count, .traits = IF_INSTANCES},
    {{"cpus", "most_cpus", .group = "Most at once", .min_width = 7},
     cell_cpu_count,
     .traits = IF_SUMMED},
    {{"threads", "most_threads", .group = "Most at once"}, cell_thread_count, .traits = IF_SUMMED},

    {{"Symbol", "sym", COLUMN_LEFT | COLUMN_CUT_END, .max_width = SYMBOL_COLUMNS},
     cell_symbol,
     .traits = IF_IADDR},
    {{"Object", "dso", COLUMN_LEFT, .top = "Shared"}, cell_dso, .traits = IF_DSO},
    {{"Source:Line", "srcline", .flags = COLUMN_LEFT}, cell_source_line, .traits = IF_SOURCE},
    NODES("Node", NODES_ALONE, IF_NODES),
    NODES("Node{cpus %hitms %stores}", NODES_WITH_SHARES, IF_NODE_SHARES | IF_HITM),
    NODES("Node{cpus %peers %stores}", NODES_WITH_SHARES, IF_NODE_SHARES | IF_PEER),
    NODES("Node{cpus %loads %stores}", NODES_WITH_SHARES, IF_NODE_SHARES | IF_CONTENDED),
    NODES("Node{cpu list}", NODES_WITH_CPUS, IF_NODE_CPUS),
    {{NULL, "cpu_nodes", .only = FORMAT_JSON}, c2c_cell_node_objects, .traits = IF_INSTANCES},
    {{NULL, "cpu_nodes", .only = FORMAT_CSV},
     c2c_cell_nodes,
     NODES_WITH_CPUS,
     .traits = IF_INSTANCES},
};

struct c2c_columns pareto_table_choose_columns(struct document *document,
                                               const struct ranking *ranking)
{
    return columns_choose(document, ranking, pareto_columns, LENGTH_OF(pareto_columns));
}

static void add_callers(struct table_row *parent, const struct cell_source *source)
{
    static const struct table_column columns[] = {
        {"Share", "percent", .min_width = 16},
        {NULL, .key = "samples"},
        {"Callers", "stack", .flags = COLUMN_LEFT},
    };
    struct document *document = source->document;
    const struct pareto_row *row = source->row;
    uint64_t samples = add_saturating(access_counts_loads(&row->counts), row->counts.stores);
    struct table *table = document_add_child_table(
        document, parent, "callers", FOR_PEOPLE | FORMAT_JSON, SHAPE(columns, TABLE_NO_HEADER));

    for (size_t i = 0; i < row->caller_count; i++) {
        const struct caller_use *use = &row->callers[i];
        const struct value cells[] = {
            value_percent(c2c_percent_of(use->samples, samples), 2),
            value_count(use->samples),
            c2c_caller_chain(document, source->ranking->profile, use->callers),
        };
        struct table_row *added = document_add_row(document, table, cells);

        if (added) {
            added->tone = TONE_FAINT;
            added->only = i < CALLERS_FOR_PEOPLE ? 0 : FORMAT_JSON;
        }
    }
}

static void add_rows(struct table *table, const struct c2c_columns *columns,
                     const struct pareto *pareto, struct cell_source source)
{
    for (size_t i = 0; i < pareto->rows.count; i++) {
        source.row = &pareto->rows.items[i];
        struct table_row *row = columns_add_row(columns, table, source);

        if (source.row->caller_count > 0 && !source.ranking->options->no_callers) {
            add_callers(row, &source);
        }
    }
}

struct table *pareto_table_add(struct document *document, struct section *parent,
                               const struct c2c_columns *columns, unsigned only)
{
    return document_add_table(document, parent,
                              STYLE(.title = "Shared Cache Line Distribution Pareto",
                                    .flags = SECTION_BANNER, .only = only),
                              columns_shape(columns, TABLE_PERF_HEADER));
}

void pareto_table_add_line(struct table *table, const struct c2c_columns *columns,
                           const struct pareto *pareto, struct cell_source source)
{
    struct table_row *banner = columns_add_banner(columns, table, source);

    add_rows(document_add_child_table(source.document, banner, NULL, 0,
                                      columns_shape(columns, TABLE_ALIGNED)),
             columns, pareto, source);
}

void pareto_table_add_under(struct table_row *line_row, const struct c2c_columns *columns,
                            const struct pareto *pareto, struct cell_source source)
{
    line_row->flags |= ROW_FOLDED;
    add_rows(document_add_child_table(source.document, line_row, "accesses",
                                      FOR_PROGRAMS | FORMAT_HTML, columns_shape(columns, 0)),
             columns, pareto, source);
}

const struct section *pareto_table_detail(const struct c2c_columns *columns,
                                          const struct pareto *pareto, struct cell_source source)
{
    struct document *document = source.document;
    const char *title = document_printf(document, "Cacheline %zu: %s", source.index,
                                        c2c_text_for_people(c2c_cell_line_object(&source)));
    struct section *detail =
        document_detached_group(document, STYLE(.title = title, .only = FORMAT_TUI));
    struct table *table =
        document_add_table(document, detail, NO_STYLE, columns_shape(columns, TABLE_PERF_HEADER));

    pareto_table_add_line(table, columns, pareto, source);
    return detail;
}
