#include "reporter/c2c/summary.h"

struct figure {
    const char *label;
    const char *key;
    struct value value;
};

static void add_block(struct document *document, struct section *parent, const char *title,
                      const char *key, const struct figure *figures, size_t count)
{
    struct section *facts = document_add_facts(
        document, parent, STYLE(.title = title, .key = key, .flags = SECTION_BANNER));

    for (size_t i = 0; i < count; i++) {
        if (figures[i].value.kind != VALUE_ABSENT) {
            document_add_fact(document, facts, figures[i].label, figures[i].key, figures[i].value);
        }
    }
}

static struct value miss_share(const struct c2c_counts *counts, uint64_t misses)
{
    return value_percent(c2c_percent_of(misses, c2c_counts_llc_misses(counts)), 1);
}

static void add_trace_block(struct document *document, struct section *parent,
                            const struct c2c_counts *all)
{
    const struct figure figures[] = {
        {"Total records", "records", value_count(all->records)},
        {"Locked Load/Store Operations", "locks", value_count(all->locks)},
        {"Load Operations", "loads", value_count(all->loads)},
        {"Loads - uncacheable", "ld_uncache", value_count(all->load_uncached)},
        {"Loads - IO", "ld_io", value_count(all->load_io)},
        {"Loads - Miss", "ld_miss", value_count(all->load_miss)},
        {"Loads - no mapping", "ld_noadrs", value_count(all->load_no_address)},
        {"Load Fill Buffer Hit", "ld_fbhit", value_count(all->fill_buffer)},
        {"Load L1D hit", "ld_l1hit", value_count(all->l1)},
        {"Load L2D hit", "ld_l2hit", value_count(all->l2)},
        {"Load LLC hit", "llc_hit", value_count(all->llc + all->local_hitm)},
        {"Load Local HITM", "lcl_hitm", value_count(all->local_hitm)},
        {"Load Remote HITM", "rmt_hitm", value_count(all->remote_hitm)},
        {"Load Remote HIT", "rmt_hit", value_count(all->remote_hit)},
        {"Load Local DRAM", "lcl_dram", value_count(all->local_dram)},
        {"Load Remote DRAM", "rmt_dram", value_count(all->remote_dram)},
        {"Load MESI State Exclusive", "ld_excl", value_count(all->exclusive)},
        {"Load MESI State Shared", "ld_shared", value_count(all->shared)},
        {"Load LLC Misses", "llc_miss", value_count(c2c_counts_llc_misses(all))},
        {"Load access blocked by data", "blk_data", value_count(all->blocked_by_data)},
        {"Load access blocked by address", "blk_addr", value_count(all->blocked_by_address)},
        {"Load HIT Local Peer", "lcl_peer", value_count(all->local_peer)},
        {"Load HIT Remote Peer", "rmt_peer", value_count(all->remote_peer)},
        {NULL, "contended_loads", value_count(all->contended)},
        {"LLC Misses to Local DRAM", "lcl_dram_percent", miss_share(all, all->local_dram)},
        {"LLC Misses to Remote DRAM", "rmt_dram_percent", miss_share(all, all->remote_dram)},
        {"LLC Misses to Remote cache (HIT)", "rmt_hit_percent", miss_share(all, all->remote_hit)},
        {"LLC Misses to Remote cache (HITM)", "rmt_hitm_percent",
         miss_share(all, all->remote_hitm)},
        {"Store Operations", "stores", value_count(all->stores)},
        {"Store - uncacheable", "st_uncache", value_count(all->store_uncached)},
        {"Store - no mapping", "st_noadrs", value_count(all->store_no_address)},
        {"Store L1D Hit", "st_l1hit", value_count(all->store_l1_hit)},
        {"Store L1D Miss", "st_l1miss", value_count(all->store_l1_miss)},
        {"Store No available memory level", "st_na", value_count(all->store_no_level)},
        {"No Page Map Rejects", "nomap", value_count(all->no_map)},
        {"Unable to parse data source", "noparse", value_count(all->unparsed)},
    };

    add_block(document, parent, "Trace Event Information", "trace", figures, LENGTH_OF(figures));
}

static void add_shared_block(struct document *document, struct section *parent,
                             const struct ranking *ranking)
{
    const struct c2c_counts *sum = &ranking->shared;
    const struct figure figures[] = {
        {"Total Shared Cache Lines", "lines", value_count(ranking->shared_lines)},
        {"Instances of them on all hosts", "instances",
         ranking->is_fleet ? value_count(ranking->shared_instances) : value_absent()},
        {"Load HITs on shared lines", "loads", value_count(sum->loads)},
        {"Fill Buffer Hits on shared lines", "ld_fbhit", value_count(sum->fill_buffer)},
        {"L1D hits on shared lines", "ld_l1hit", value_count(sum->l1)},
        {"L2D hits on shared lines", "ld_l2hit", value_count(sum->l2)},
        {"LLC hits on shared lines", "llc_hit", value_count(sum->llc + sum->local_hitm)},
        {"Load hits on peer cache or nodes", "peer",
         value_count(sum->local_peer + sum->remote_peer)},
        {"Locked Access on shared lines", "locks", value_count(sum->locks)},
        {"Blocked Access on shared lines", "blocked",
         value_count(sum->blocked_by_data + sum->blocked_by_address)},
        {"Store HITs on shared lines", "stores", value_count(sum->stores)},
        {"Store L1D hits on shared lines", "st_l1hit", value_count(sum->store_l1_hit)},
        {"Store No available memory level", "st_na", value_count(sum->store_no_level)},
        {"Total Merged records", "merged_records",
         value_count(sum->local_hitm + sum->remote_hitm + sum->stores)},
    };

    add_block(document, parent, "Global Shared Cache Line Event Information", "shared", figures,
              LENGTH_OF(figures));
}

static int compare_events(const void *left, const void *right)
{
    const struct event_row *a = left;
    const struct event_row *b = right;
    int order = compare_u64(a->position, b->position);

    return order != 0 ? order : compare_u64(a->name, b->name);
}

/* One recording lists its events as recorded. A fleet names each once. */
static void add_event_names(struct document *document, struct section *facts,
                            const struct ranking *ranking)
{
    const struct profile *profile = ranking->profile;
    const struct event_row *rows = profile_rows(profile, TABLE_EVENTS);
    size_t row_count = profile_count(profile, TABLE_EVENTS);
    struct event_row *events = document_alloc(document, row_count + 1, sizeof(*events));
    const char **names = document_alloc(document, row_count + 1, sizeof(*names));
    size_t count = 0;

    if (!events || !names) {
        return;
    }
    for (size_t i = 0; i < row_count; i++) {
        if (!ranking->is_fleet || i == 0 || rows[i].name != rows[i - 1].name) {
            events[count++] = rows[i];
        }
    }
    array_sort(events, count, sizeof(*events), compare_events);
    for (size_t i = 0; i < count; i++) {
        names[i] = profile_text(profile, events[i].name);
        document_add_fact(document, facts, i == 0 ? "Events" : "", NULL, value_text(names[i]));
    }
    document_add_key(document, facts, "events", document_text_list(document, names, count));
}

static void add_details_block(struct document *document, struct section *parent,
                              const struct ranking *ranking)
{
    struct section *facts = document_add_facts(
        document, parent, STYLE(.title = "c2c details", .key = "details", .flags = SECTION_BANNER));
    const char *grouping = "offset";

    for (size_t i = 0; i < ranking->coalescing.count; i++) {
        grouping = document_printf(document, "%s,%s", grouping,
                                   coalesce_key_name(ranking->coalescing.keys[i]));
    }
    add_event_names(document, facts, ranking);
    document_add_fact(document, facts, "Cachelines sort on", NULL,
                      value_text(ranking->mode->title));
    document_add_key(document, facts, "display", value_text(c2c_display_name(ranking->display)));
    document_add_fact(document, facts, "Cacheline data grouping", "grouping", value_text(grouping));
}

void c2c_add_summary(struct document *document, struct section *parent,
                     const struct ranking *ranking)
{
    add_trace_block(document, parent, &ranking->all_samples);
    add_shared_block(document, parent, ranking);
    add_details_block(document, parent, ranking);
}
