/* Turns an instance's sums into the plain data that naming takes, and its sites into accesses. */
#include "collector/sharing/line_sites.h"

/* Code with this part of the most contended site's loads may give anonymous memory its name. */
enum {
    NAMING_PARTS = 8
};

bool instance_locate(struct instance *instance, struct error *error)
{
    const struct kept_sample *first = instance->extent->first;
    space_id space = instance_data_space(instance);
    struct resolution data;

    instance->mapping = block_data_mapping(instance->worker, space, first->address, first->time_ns);
    if (instance->mapping && instance->mapping->shared) {
        return true;
    }
    if (!resolver_find_data(instance->worker->collection->resolver, space, first->time_ns,
                            instance->mapping, first->address, &data, error)) {
        return false;
    }
    const struct mapped_object *object = data.at.object;
    if (object && object->kind != OBJECT_ANONYMOUS && object->kind != OBJECT_JIT) {
        instance->data = data.at;
        instance->data.address -= first->address - instance->address;
        instance->data_is_writable = data.writable;
    }
    return true;
}

static bool read_step(struct block_sums *sums, const struct site_sum *site, uint64_t address,
                      struct path_step *step, struct error *error)
{
    struct code *code =
        code_at(sums->worker, block_sums_mode(sums), block_sums_actor(sums, site->earliest)->space,
                address, site->earliest->first_ns, error);

    if (!code || !code_need_chain(sums->worker, code, error)) {
        return false;
    }
    *step = (struct path_step){.location = code->location,
                               .chain = code->details->chain,
                               .role = code_role(code),
                               .was_found = code->location.image != NULL};
    return true;
}

/* A system call hands over no pointer of the kernel's, so a path keeps to one mode. */
static bool find_path(const struct instance *instance, const struct site_sum *site,
                      struct call_path *path, struct error *error)
{
    const struct callers *callers = &block_sums_actor(instance->sums, site->earliest)->callers;
    uint8_t mode = block_sums_mode(instance->sums);
    struct path_step frames[PATH_FRAME_LIMIT];
    size_t count = 1;

    if (!read_step(instance->sums, site, site->earliest->ip, &frames[0], error)) {
        return false;
    }
    for (size_t i = 0;
         i < CALLER_LIMIT && callers->addresses[i] && callers_mode(callers, i) == mode; i++) {
        uint64_t address =
            callers->addresses[i] - !(callers->are_calls && mode == PERF_RECORD_MISC_USER);

        if (!read_step(instance->sums, site, address, &frames[count], error)) {
            return false;
        }
        if (!frames[count].location.object) {
            break;
        }
        count++;
    }
    return call_path_link(instance->naming.types, frames, count, instance->names, path, error);
}

static bool list_sites(struct instance *instance, struct error *error)
{
    struct naming_site *sites = arena_alloc(instance->names, instance->site_count, sizeof(*sites));
    uint64_t most_contended = instance_ranked_site(instance, 0)->contended;

    if (!sites) {
        return failure_memory(error);
    }
    instance->naming.sites = sites;
    for (size_t rank = 0; rank < instance->site_count; rank++) {
        const struct site_sum *sum = instance_ranked_site(instance, rank);
        struct naming_site *site = &sites[instance->ranked[rank].index];
        bool is_named = rank < instance->named_count;

        site->offset = instance_offset_of(instance, sum);
        site->samples = sum->samples;
        site->may_give_name = is_named && sum->contended * NAMING_PARTS >= most_contended;
        if (is_named && !find_path(instance, sum, &site->path, error)) {
            return false;
        }
    }
    return true;
}

static bool is_in_copied_text(const struct instance *instance)
{
    const struct site_thread_sum *sum = instance_ranked_site(instance, 0)->earliest;
    const struct mapping *code =
        worker_mapping_in_mode(instance->worker, block_sums_mode(instance->sums),
                               block_sums_actor(instance->sums, sum)->space, sum->ip, sum->first_ns)
            ->mapping;

    return code && code->is_copied_text;
}

bool instance_identify(struct instance *instance, struct typed_object *objects,
                       struct line_row *line, struct error *error)
{
    const struct collection *collection = instance->worker->collection;
    const struct mapping *mapping = instance->mapping;
    struct line_naming *naming = &instance->naming;

    *naming = (struct line_naming){
        .profile = instance->worker->profile,
        .types = collection->types,
        .resolver = collection->resolver,
        .machine = collection->machine,
        .arena = instance->names,
        .span = instance->span,
        .bytes = instance->bytes,
        .judgement = instance->judgement,
        .ip_skids = collection->ip_skids,
        .in_file_map = mapping && mapping->object->kind == OBJECT_FILE,
        .in_copied_text = is_in_copied_text(instance),
        .data = instance->data,
        .site_count = instance->site_count,
        .ranked = instance->ranked,
        .named_count = instance->named_count,
        .objects = objects,
    };
    if (naming->in_file_map && mapping->shared) {
        naming->shared_path = mapping->object->path;
        naming->shared_offset = instance->address - mapping->start + mapping->file_offset;
    }
    if (!list_sites(instance, error)) {
        return false;
    }
    if (!line_naming_site(naming, 0)->path.own) {
        naming->process = instance_process(instance);
    }
    return line_naming_identify(naming, line, error) && line_sites_prepare(instance, line, error);
}

static void count_site(const struct instance *instance, const struct site_sum *site,
                       const struct memory_operand *operand, struct access_row *row)
{
    row->most_threads = max_u64(row->most_threads, block_sums_thread_count(instance->sums, site));
    row->most_cpus = max_u64(row->most_cpus, site_sum_cpu_count(site));
    for (size_t i = 0; i < site->by_thread_count; i++) {
        const struct site_thread_sum *sum = &site->by_thread[i];

        row->reads += sum->reads;
        row->writes += site_thread_sum_writes(sum, operand);
        row->stalls += sum->stalls;
        access_counts_add(&row->counts, &sum->counts);
    }
}

static bool add_threads(const struct instance *instance, const struct site_sum *site,
                        const struct memory_operand *operand, const struct access_row *access,
                        struct error *error)
{
    if (!instance_is_shared(instance) || !instance_wants(instance, TABLE_FIELD_THREADS)) {
        return true;
    }
    for (size_t i = 0; i < site->by_thread_count; i++) {
        const struct site_thread_sum *sum = &site->by_thread[i];
        const char *name = block_sums_actor(instance->sums, sum)->name;
        struct field_thread_row row = {
            .line = access->line,
            .holder = access->holder,
            .offset = access->offset,
            .samples = sum->samples,
            .writes = site_thread_sum_writes(sum, operand),
        };

        if (name && (!profile_add_text(instance->worker->profile, name, &row.name, error) ||
                     !line_naming_add_row(&instance->naming, TABLE_FIELD_THREADS, &row, error))) {
            return false;
        }
    }
    return true;
}

static bool add_named(const struct instance *instance, size_t rank, struct error *error)
{
    const struct site_sum *site = instance_ranked_site(instance, rank);
    const struct naming_site *named = line_naming_site(&instance->naming, rank);
    const struct site_thread_sum *sum = site->earliest;
    const struct actor *actor = block_sums_actor(instance->sums, sum);
    struct memory_operand operand;
    struct access_row row = {0};

    if (!block_sums_operand(instance->sums, sum, &operand, error)) {
        return false;
    }
    struct code *code = block_sums_code(instance->sums, sum, error);
    if (!code || !code_need_site(instance->worker, code, error)) {
        return false;
    }
    row.site = code->details->site;
    row.width_bytes = operand.width_bytes;
    count_site(instance, site, &operand, &row);
    return stacks_add_callers(instance->worker, &actor->callers, actor->space, sum->first_ns,
                              &row.callers, error) &&
           line_naming_add_access(&instance->naming, named, &row, error) &&
           line_sites_add(instance, named, &row, error) &&
           add_threads(instance, site, &operand, &row, error);
}

/* Sites are in order of offset, so each offset's lesser ones make one row. */
static bool add_lesser(const struct instance *instance, struct error *error)
{
    const struct memory_operand unknown = {0};
    const struct naming_site *sites = instance->naming.sites;

    for (size_t start = 0, end = 0; start < instance->site_count; start = end) {
        const struct naming_site *example = NULL;
        struct access_row row = {0};

        for (; end < instance->site_count && sites[end].offset == sites[start].offset; end++) {
            if (sites[end].path.count == 0) {
                example = &sites[end];
                count_site(instance, &instance->sites[end], &unknown, &row);
            }
        }
        if (example && (!line_naming_add_access(&instance->naming, example, &row, error) ||
                        !line_sites_add(instance, example, &row, error))) {
            return false;
        }
    }
    return true;
}

bool instance_add_accesses(const struct instance *instance, struct error *error)
{
    struct judgement_tally judged = {0};

    for (size_t rank = 0; rank < instance->named_count; rank++) {
        if (!add_named(instance, rank, error)) {
            return false;
        }
    }
    judged.instances[instance->judgement] = 1;
    judged.contended[instance->judgement] =
        instance->extent->counts.contended + instance->extent->stalls;
    return add_lesser(instance, error) &&
           line_naming_add_history(&instance->naming, &judged, error);
}
