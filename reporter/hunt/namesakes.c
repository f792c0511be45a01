#include "reporter/hunt/namesakes.h"

enum {
    BUILD_LIMIT = 64 /* a finding with more is left whole */
};

/* A set of a finding's builds, by their positions. */
typedef uint64_t build_set;

enum trait_kind {
    TRAIT_BUILD,
    TRAIT_PATH,
    TRAIT_FIELD,
    TRAIT_FUNCTION,
    TRAIT_HOST,
    TRAIT_FILE, /* that declares an accessed field */
};

struct trait {
    uint64_t kind;
    string_id text;
    /* Values */
    build_set builds;
};

struct program {
    build_set builds;
    string_id first_field; /* by name; 0 if it has none */
};

struct namesakes {
    struct findings *findings;
    const struct finding *finding;
    struct row_set traits;
    size_t build_count;
    struct program programs[BUILD_LIMIT];
    size_t program_count;
    bool failed;
};

static build_set builds_with(const struct namesakes *names, enum trait_kind kind, string_id text)
{
    const struct trait *trait = row_set_find(&names->traits, &(struct trait){kind, text, 0});

    return trait ? trait->builds : 0;
}

static void add_trait(struct namesakes *names, enum trait_kind kind, string_id text,
                      build_set builds)
{
    if (text && builds) {
        struct trait *trait = row_set_upsert(&names->traits, &(struct trait){kind, text, 0});

        names->failed |= !trait;
        if (trait) {
            trait->builds |= builds;
        }
    }
}

static void add_builds(struct namesakes *names, row_id line)
{
    size_t count;
    const struct line_build_row *rows =
        findings_rows_of(names->findings, TABLE_LINE_BUILDS, line, &count);

    for (size_t i = 0; i < count; i++) {
        if (rows[i].build_id && !builds_with(names, TRAIT_BUILD, rows[i].build_id) &&
            names->build_count++ < BUILD_LIMIT) {
            add_trait(names, TRAIT_BUILD, rows[i].build_id,
                      UINT64_C(1) << (names->build_count - 1));
        }
    }
}

static void add_access_traits(struct namesakes *names, row_id line)
{
    const struct profile *profile = names->findings->profile;
    struct line_accesses accesses = findings_accesses_of(names->findings, line);

    for (size_t i = 0; i < accesses.count; i++) {
        const struct site_row *site = profile_row(profile, TABLE_SITES, accesses.rows[i].site);
        const struct function_row *function = profile_row(profile, TABLE_FUNCTIONS, site->function);
        build_set build = builds_with(names, TRAIT_BUILD, site->build_id);

        add_trait(names, TRAIT_PATH, function->path, build);
        add_trait(names, TRAIT_FUNCTION, function->name, build);
        add_trait(names, TRAIT_FIELD, accesses.rows[i].field, build);
    }
}

static void add_file_traits(struct namesakes *names, row_id line)
{
    size_t count;
    const struct member_row *members =
        findings_rows_of(names->findings, TABLE_MEMBERS, line, &count);

    for (size_t i = 0; i < count; i++) {
        add_trait(names, TRAIT_FILE, members[i].file,
                  builds_with(names, TRAIT_FIELD, members[i].field));
    }
}

static void add_host_traits(struct namesakes *names)
{
    const struct profile *profile = names->findings->profile;
    const struct binary_row *binaries = profile_rows(profile, TABLE_BINARIES);

    for (size_t i = 0; i < profile_count(profile, TABLE_BINARIES); i++) {
        const struct recording_row *recording =
            profile_row(profile, TABLE_RECORDINGS, binaries[i].recording);

        add_trait(names, TRAIT_HOST, recording->host,
                  builds_with(names, TRAIT_BUILD, binaries[i].build_id));
    }
}

/* Makes one program of all those that have any of the trait's builds. */
static void unite(struct namesakes *names, const struct trait *trait)
{
    struct program united = {trait->builds, trait->kind == TRAIT_FIELD ? trait->text : 0};
    size_t kept = 0;

    for (size_t i = 0; i < names->program_count; i++) {
        struct program program = names->programs[i];

        if (!(program.builds & trait->builds)) {
            names->programs[kept++] = program;
            continue;
        }
        united.builds |= program.builds;
        if (!united.first_field ||
            (program.first_field && program.first_field < united.first_field)) {
            united.first_field = program.first_field;
        }
    }
    names->programs[kept] = united;
    names->program_count = kept + 1;
}

/* A build with no named field could be any program's, so then nothing is told apart. */
static bool find_programs(struct namesakes *names)
{
    const struct finding *finding = names->finding;

    for (size_t i = 0; i < finding->line_count; i++) {
        add_builds(names, finding->lines[i].line);
    }
    if (names->build_count < 2 || names->build_count > BUILD_LIMIT) {
        return false;
    }
    for (size_t i = 0; i < finding->line_count; i++) {
        add_access_traits(names, finding->lines[i].line);
    }
    for (size_t i = 0; i < names->traits.count; i++) {
        unite(names, row_set_at(&names->traits, i));
    }
    for (size_t i = 0; i < names->program_count; i++) {
        if (!names->programs[i].first_field) {
            return false;
        }
    }
    return names->program_count > 1;
}

/* Whose an access is, by its code or else its field. 0 if neither tells. */
static build_set builds_of_access(const struct namesakes *names, const struct access_row *access)
{
    const struct site_row *site = profile_row(names->findings->profile, TABLE_SITES, access->site);
    build_set builds = builds_with(names, TRAIT_BUILD, site->build_id);

    return builds ? builds : builds_with(names, TRAIT_FIELD, access->field);
}

static void *allocate_rows(struct namesakes *names, size_t count, size_t row_bytes)
{
    void *rows = arena_alloc(&names->findings->arena, count + 1, row_bytes);

    names->failed |= !rows;
    return rows;
}

/* What cannot be told goes to the first program, so that the parts add up to the line. */
static bool belongs(const struct namesakes *names, const struct program *program, build_set builds)
{
    return builds ? builds & program->builds : program == names->programs;
}

static void part_accesses(struct namesakes *names, const struct program *program, row_id id,
                          struct line_part *part)
{
    struct line_accesses all = findings_accesses_of(names->findings, part->whole);
    struct access_row *rows = allocate_rows(names, all.count, sizeof(*rows));
    struct line_row *line = &part->row;

    part->accesses.rows = rows;
    for (size_t i = 0; rows && i < all.count; i++) {
        const struct access_row *access = &all.rows[i];

        if (belongs(names, program, builds_of_access(names, access))) {
            rows[part->accesses.count] = *access;
            rows[part->accesses.count++].line = id;
            line->stalls = add_saturating(line->stalls, access->stalls);
            line->counts.stores = add_saturating(line->counts.stores, access->counts.stores);
            line->counts.contended =
                add_saturating(line->counts.contended, access_counts_contended(&access->counts));
            line->most_threads = max_u64(line->most_threads, access->most_threads);
        }
    }
}

static void part_members(struct namesakes *names, const struct program *program,
                         struct line_part *part)
{
    size_t count;
    const struct member_row *all =
        findings_rows_of(names->findings, TABLE_MEMBERS, part->whole, &count);
    struct member_row *rows = allocate_rows(names, count, sizeof(*rows));

    part->members.rows = rows;
    for (size_t i = 0; rows && i < count; i++) {
        build_set builds = builds_with(names, TRAIT_FIELD, all[i].field);

        /* An unused member is drawn only if its file is this program's alone. */
        builds = builds ? builds : builds_with(names, TRAIT_FILE, all[i].file);
        if (builds && !(builds & ~program->builds)) {
            rows[part->members.count++] = all[i];
        }
    }
}

static void part_judgements(const struct namesakes *names, const struct program *program,
                            struct line_part *part)
{
    struct judgement_tally *judged = &part->row.judged;
    size_t count;
    const struct line_build_row *rows =
        findings_rows_of(names->findings, TABLE_LINE_BUILDS, part->whole, &count);

    for (size_t i = 0; i < count; i++) {
        const struct line_build_row *row = &rows[i];

        if (builds_with(names, TRAIT_BUILD, row->build_id) & program->builds) {
            judged->instances[row->judgement] =
                add_saturating(judged->instances[row->judgement], row->instances);
            judged->contended[row->judgement] =
                add_saturating(judged->contended[row->judgement], row->contended);
            part->row.instances = add_saturating(part->row.instances, row->instances);
        }
    }
}

static uint64_t scaled(uint64_t number, uint64_t part, uint64_t whole)
{
    return part < whole ? (uint64_t)((uint128)number * part / whole) : number;
}

/* A host that ran several of the programs has its cost dealt out as the line's contention is. */
static void part_hosts(struct namesakes *names, struct line_part *parts, size_t which)
{
    struct line_part *part = &parts[which];
    uint64_t own = hunt_line_contention(&part->row);
    size_t count;
    const struct line_host_row *all =
        findings_rows_of(names->findings, TABLE_LINE_HOSTS, part->whole, &count);
    struct line_host_row *rows = allocate_rows(names, count, sizeof(*rows));

    part->hosts.rows = rows;
    for (size_t i = 0; rows && own && i < count; i++) {
        build_set ran = builds_with(names, TRAIT_HOST, all[i].host);
        uint64_t total = 0;

        if (!belongs(names, &names->programs[which], ran)) {
            continue;
        }
        for (size_t j = 0; j < names->program_count; j++) {
            if (belongs(names, &names->programs[j], ran)) {
                total = add_saturating(total, hunt_line_contention(&parts[j].row));
            }
        }
        struct line_host_row *row = &rows[part->hosts.count++];
        *row = all[i];
        if (own < total) {
            row->contended = scaled(row->contended, own, total);
            row->cost = (struct wide_sum){0};
            wide_add(&row->cost, wide_value(all[i].cost) / total * own);
        }
    }
}

static void part_line(struct namesakes *names, row_id id)
{
    struct findings *findings = names->findings;
    const struct line_row *whole = findings_line(findings, id);
    size_t first = findings->parts.count;

    for (size_t i = 0; i < names->program_count; i++) {
        const struct program *program = &names->programs[i];
        struct line_part part = {
            .row = {whole->evidence, whole->kind, whole->object, whole->name, whole->index,
                    whole->kernel, .line_bytes = whole->line_bytes},
            .whole = id,
            .mark = profile_text(findings->profile, program->first_field),
        };

        part_accesses(names, program, findings->whole_line_count + first + i + 1, &part);
        part_members(names, program, &part);
        part_judgements(names, program, &part);
        part.row.crowded_instances =
            scaled(part.row.instances, whole->crowded_instances, whole->instances);
        part.row.counts.remote_contended = scaled(
            part.row.counts.contended, whole->counts.remote_contended, whole->counts.contended);
        names->failed |= !ARRAY_PUSH(&findings->parts, part);
    }
    for (size_t i = 0; !names->failed && i < names->program_count; i++) {
        part_hosts(names, &findings->parts.items[first], i);
    }
}

/* Parts are summed from accesses. If those do not account for a finding, it must stay whole. */
static bool parts_add_up(const struct findings *findings, const struct finding *finding,
                         size_t first_part)
{
    uint128 whole = 0;
    uint128 parted = 0;

    for (size_t i = 0; i < finding->line_count; i++) {
        whole += hunt_line_contention(findings_line(findings, finding->lines[i].line));
    }
    for (size_t i = first_part; i < findings->parts.count; i++) {
        parted += hunt_line_contention(&findings->parts.items[i].row);
    }
    return parted == whole;
}

bool namesakes_part_lines(struct findings *findings, const struct finding *list, size_t count,
                          struct error *error)
{
    struct namesakes names = {.findings = findings, .traits = ROW_SET_OF(struct trait, builds)};

    for (size_t i = 0; !names.failed && i < count; i++) {
        names.finding = &list[i];
        names.build_count = 0;
        names.program_count = 0;
        row_set_clear(&names.traits);
        if (!find_programs(&names)) {
            continue;
        }
        size_t first_part = findings->parts.count;
        add_host_traits(&names);
        for (size_t j = 0; j < list[i].line_count; j++) {
            add_file_traits(&names, list[i].lines[j].line);
        }
        for (size_t j = 0; !names.failed && j < list[i].line_count; j++) {
            part_line(&names, list[i].lines[j].line);
        }
        if (!parts_add_up(findings, &list[i], first_part)) {
            findings->parts.count = first_part;
        }
    }
    row_set_release(&names.traits);
    return !names.failed || failure_memory(error);
}
