/* The schema of every table. CONTRIBUTING.md says how to add to it. */
#include <assert.h>

#include "common/profile/schema.h"

/* These describe a field of `struct ROW`. The number is the one in profile.proto. */
#define RUN(field, first, count, ...)                                                        \
    {                                                                                        \
        .name = #field, .number = (first), .word = offsetof(struct ROW, field) / WORD_BYTES, \
        .word_count = (count), __VA_ARGS__                                                   \
    }
#define NUMBER(field, number, ...) RUN(field, number, 1, __VA_ARGS__)
#define STRING(field, number, ...) NUMBER(field, number, .kind = COLUMN_STRING, __VA_ARGS__)
#define LEAST(field, number, ...) NUMBER(field, number, .kind = COLUMN_LEAST, __VA_ARGS__)
#define GREATEST(field, number, ...) NUMBER(field, number, .kind = COLUMN_GREATEST, __VA_ARGS__)
#define UNION(field, number, ...) NUMBER(field, number, .kind = COLUMN_UNION, __VA_ARGS__)
#define WIDE(field, number, ...) RUN(field, number, 2, .kind = COLUMN_WIDE, __VA_ARGS__)
#define REFERENCE(field, number, table, ...) \
    NUMBER(field, number, .kind = COLUMN_REFERENCE, .target = (table), __VA_ARGS__)
#define OWNER(field, number, table) REFERENCE(field, number, table, .required = true)
#define ENUM(field, number, count, count_in_format_1, unknown)   \
    NUMBER(field, number, .kind = COLUMN_ENUM, .limit = (count), \
           .format_1_limit = (count_in_format_1), .if_unknown = (unknown))
#define SAMPLER(number) ENUM(sampler, number, SAMPLER_COUNT, 5, SAMPLER_OTHER)

#define SERVICE(number) STRING(service, number, .dimension = DIMENSION_SERVICE, .since_format = 4)

#define FOR_NAMING .since_format = 4, .is_for_naming = true

#define WORD_BYTES sizeof(uint64_t)

enum {
    C2C_COUNTS_WORDS = 32,
    ACCESS_COUNTS_WORDS = 19,
    LONGEST_LINE_BYTES = 512,
    REGISTER_LIMIT = 32,
    OFFSET_LIMIT = 2 * LONGEST_LINE_BYTES,
};

/* clang-format off */
#define ROW recording_row
static const struct column recordings[] = {
    NUMBER(id_high, 1), NUMBER(id_low, 2), NUMBER(digest_high, 3), NUMBER(digest_low, 4),
    STRING(host, 5), NUMBER(start_ns, 6), NUMBER(duration_ns, 7), STRING(arch, 8),
    STRING(cpu_id, 9), STRING(cpu_description, 10), STRING(os_release, 11), NUMBER(cpu_count, 12),
    NUMBER(node_count, 13), NUMBER(line_bytes, 14, .limit = LONGEST_LINE_BYTES + 1), SAMPLER(15),
    NUMBER(flags, 16), STRING(problem, 17), STRING(note, 18), NUMBER(samples, 19),
    NUMBER(usable_samples, 20), NUMBER(cpu_time_ns, 21), NUMBER(lost_samples, 22),
    NUMBER(lost_records, 23), RUN(counts, 24, C2C_COUNTS_WORDS),
    UNION(missing_tables, 56, .since_format = 2), GREATEST(older_format, 57, .since_format = 2),
    NUMBER(first_sample_hash, 58, .since_format = 3),
};
#undef ROW

#define ROW label_row
static const struct column labels[] = {
    OWNER(recording, 1, TABLE_RECORDINGS), STRING(name, 2), STRING(value, 3),
};
#undef ROW

#define ROW tally_row
static const struct column tallies[] = {
    OWNER(recording, 1, TABLE_RECORDINGS), ENUM(kind, 2, TALLY_KIND_COUNT, 3, SKIP_THE_ROW),
    NUMBER(number, 3), STRING(name, 4), NUMBER(count, 5),
};
#undef ROW

#define ROW binary_row
static const struct column binaries[] = {
    OWNER(recording, 1, TABLE_RECORDINGS), STRING(name, 2), STRING(path, 3), STRING(build_id, 4),
    STRING(problem, 5), NUMBER(has_dwarf, 6), NUMBER(samples, 7), NUMBER(unsymbolized, 8),
};
#undef ROW

#define ROW service_row
static const struct column services[] = {
    OWNER(recording, 1, TABLE_RECORDINGS), STRING(name, 2), NUMBER(samples, 3),
    NUMBER(serial_samples, 4), NUMBER(missed_samples, 5), NUMBER(cpu_time_ns, 6),
};
#undef ROW

#define ROW missed_function_row
static const struct column missed_functions[] = {
    STRING(object, 1), STRING(name, 2), STRING(reason, 3), SERVICE(5), NUMBER(cpu_time_ns, 4),
};
#undef ROW

#define ROW event_row
static const struct column events[] = {
    STRING(name, 1), NUMBER(occurrence, 2), STRING(group, 3), STRING(group_name, 4),
    NUMBER(group_position, 5), SAMPLER(6), LEAST(position, 7), UNION(sample_type, 8),
    NUMBER(recordings, 9), NUMBER(samples, 10), NUMBER(period, 11), NUMBER(lost_samples, 12),
    NUMBER(filtered_samples, 13), NUMBER(wild_period, 14, .since_format = 3),
};
#undef ROW

#define ROW service_event_row
static const struct column service_events[] = {
    STRING(service, 1), OWNER(event, 2, TABLE_EVENTS), NUMBER(recordings, 3), NUMBER(samples, 4),
    NUMBER(period, 5), LEAST(position, 6), UNION(sample_type, 7),
};
#undef ROW

#define ROW service_count_row
static const struct column service_counts[] = {
    OWNER(recording, 1, TABLE_RECORDINGS), STRING(service, 2), NUMBER(samples, 3),
    NUMBER(usable_samples, 4), RUN(counts, 5, C2C_COUNTS_WORDS),
};
#undef ROW

#define ROW service_tally_row
static const struct column service_tallies[] = {
    OWNER(recording, 1, TABLE_RECORDINGS), STRING(service, 2), STRING(reason, 3), NUMBER(count, 4),
};
#undef ROW

#define ROW service_binary_row
static const struct column service_binaries[] = {
    OWNER(binary, 1, TABLE_BINARIES), STRING(service, 2), NUMBER(samples, 3),
    NUMBER(unsymbolized, 4),
};
#undef ROW

#define ROW count_row
static const struct column counts[] = {
    OWNER(recording, 1, TABLE_RECORDINGS), STRING(event, 2), NUMBER(group, 3), STRING(place, 4),
    STRING(unit, 5), WIDE(millionths, 6), NUMBER(enabled_ns, 8), NUMBER(running_ns, 9),
    NUMBER(counted, 10), NUMBER(not_counted, 11),
};
#undef ROW

#define ROW function_row
static const struct column functions[] = {
    STRING(object, 1), STRING(name, 2), NUMBER(ordinal, 3), NUMBER(address, 4), NUMBER(mode, 5),
    STRING(path, 6), STRING(build_id, 8, FOR_NAMING), NUMBER(kernel_offset, 9, FOR_NAMING),
    LEAST(start, 7),
};
#undef ROW

#define ROW site_row
static const struct column sites[] = {
    REFERENCE(function, 1, TABLE_FUNCTIONS), STRING(build_id, 2), NUMBER(address, 3),
    NUMBER(symbol_offset, 4), STRING(source, 5), NUMBER(runtime_address, 6),
};
#undef ROW

#define ROW frame_row
static const struct column frames[] = {
    NUMBER(depth, 1), REFERENCE(caller, 2, TABLE_FRAMES), REFERENCE(function, 3, TABLE_FUNCTIONS),
};
#undef ROW

#define ROW thread_row
static const struct column threads[] = {NUMBER(pid, 1), NUMBER(tid, 2), STRING(name, 3)};
#undef ROW

#define FIRST_OF_HISTS                                                                       \
    OWNER(event, 1, TABLE_EVENTS), REFERENCE(function, 2, TABLE_FUNCTIONS), STRING(comm, 3), \
    NUMBER(data_src, 4), STRING(data_object, 5), STRING(data_symbol, 6), NUMBER(data_page_bytes, 7)
#define LAST_OF_HISTS                                                                         \
    SERVICE(39), NUMBER(samples, 31), NUMBER(period, 32), RUN(weight, 33, 3),                 \
    NUMBER(weightless, 36), WIDE(period_weight, 37)

#define ROW narrow_hist_row
static const struct column narrow_hists[] = {FIRST_OF_HISTS, LAST_OF_HISTS};
#undef ROW

#define ROW hist_row
#define KEPT(name) .dimension = DIMENSION_##name
static const struct column hists[] = {
    FIRST_OF_HISTS,
    REFERENCE(recording, 8, TABLE_RECORDINGS, KEPT(HOST)),
    NUMBER(pid, 9, KEPT(PID)), STRING(process_name, 10, KEPT(PID)),
    NUMBER(tid, 11, KEPT(TID)), STRING(thread_name, 12, KEPT(TID)),
    NUMBER(cpu, 13, KEPT(CPU)), NUMBER(socket, 14, KEPT(CPU)),
    STRING(source, 15, KEPT(SRCLINE)), RUN(exact_weight, 16, 3, KEPT(WEIGHT)),
    NUMBER(data_address, 19, KEPT(DATA_ADDRESS)), NUMBER(data_symbol_offset, 20, KEPT(DATA_ADDRESS)),
    NUMBER(data_line, 21, KEPT(DATA_ADDRESS)), NUMBER(data_space, 22, KEPT(DATA_ADDRESS)),
    NUMBER(data_flags, 23, KEPT(DATA_ADDRESS)), REFERENCE(stack, 24, TABLE_FRAMES, KEPT(STACK)),
    NUMBER(code_address, 25, KEPT(CODE_ADDRESS)), NUMBER(code_symbol_offset, 26, KEPT(CODE_ADDRESS)),
    NUMBER(physical_address, 27, KEPT(PHYSICAL)),
    STRING(type, 28, KEPT(TYPE)), NUMBER(type_offset, 29, KEPT(TYPE)), STRING(field, 30, KEPT(TYPE)),
    LAST_OF_HISTS,
};
#undef ROW

#define ROW latency_row
#define LATENCIES(owners) {                                                        \
    OWNER(owner, 1, owners), NUMBER(bucket, 2, .limit = LATENCY_BUCKET_COUNT), NUMBER(samples, 3), \
}
static const struct column hist_latencies[] = LATENCIES(TABLE_HISTS);
static const struct column line_latencies[] = LATENCIES(TABLE_LINES);
static const struct column double_line_latencies[] = LATENCIES(TABLE_DOUBLE_LINES);
#undef ROW

#define ROW line_row
static const struct column lines[] = {
    ENUM(evidence, 1, EVIDENCE_COUNT, 2, EVIDENCE_INFERRED),
    ENUM(kind, 2, LINE_KIND_COUNT, 6, LINE_TYPE), STRING(object, 3), STRING(name, 4),
    NUMBER(index, 5), NUMBER(kernel, 6), SERVICE(63), NUMBER(variant, 64, FOR_NAMING),
    LEAST(address, 7),
    GREATEST(line_bytes, 8, .limit = 2 * LONGEST_LINE_BYTES + 1), NUMBER(instances, 9),
    NUMBER(crowded_instances, 10), GREATEST(most_threads, 11), NUMBER(stalls, 12),
    RUN(counts, 13, C2C_COUNTS_WORDS), RUN(judged.instances, 45, 9), RUN(judged.contended, 54, 9),
};
#undef ROW

#define ROW line_host_row
#define LINE_HOSTS(lines) {                                                                   \
    OWNER(line, 1, lines), STRING(host, 2), SAMPLER(3), NUMBER(contended, 4), WIDE(cost, 5), \
}
static const struct column line_hosts[] = LINE_HOSTS(TABLE_LINES);
static const struct column double_line_hosts[] = LINE_HOSTS(TABLE_DOUBLE_LINES);
#undef ROW

#define ROW line_service_row
#define LINE_SERVICES(lines) {                                                                  \
    OWNER(line, 1, lines), STRING(service, 2), SAMPLER(3),                                      \
    NUMBER(judgement, 10, .kind = COLUMN_ENUM, .limit = JUDGEMENT_COUNT, .format_1_limit = 9,   \
           .if_unknown = JUDGED_TOO_FEW, .since_format = 4),                                    \
    NUMBER(instances, 11, .since_format = 4), NUMBER(contended, 12, .since_format = 4),         \
    WIDE(cost, 4), NUMBER(cpu_time_ns, 6), NUMBER(atomic_ns, 7), WIDE(cost_squares, 8),         \
}
static const struct column line_services[] = LINE_SERVICES(TABLE_LINES);
static const struct column double_line_services[] = LINE_SERVICES(TABLE_DOUBLE_LINES);
#undef ROW

#define ROW access_row
#define ACCESSES(lines) {                                                                       \
    OWNER(line, 1, lines), STRING(holder, 2), NUMBER(offset, 3), STRING(field, 4),              \
    ENUM(naming, 5, NAMING_COUNT, 8, NAMING_NONE), NUMBER(width_bytes, 6),                      \
    REFERENCE(site, 7, TABLE_SITES), REFERENCE(callers, 8, TABLE_FRAMES),                       \
    LEAST(line_offset, 9, .limit = OFFSET_LIMIT), GREATEST(most_threads, 10),                   \
    GREATEST(most_cpus, 11), NUMBER(reads, 12), NUMBER(writes, 13), NUMBER(stalls, 14),         \
    RUN(counts, 15, ACCESS_COUNTS_WORDS),                                                       \
}
static const struct column accesses[] = ACCESSES(TABLE_LINES);
static const struct column double_accesses[] = ACCESSES(TABLE_DOUBLE_LINES);
#undef ROW

#define ROW member_row
#define MEMBERS(lines) {                                                                        \
    OWNER(line, 1, lines), STRING(holder, 2), NUMBER(offset, 3), NUMBER(bit_offset, 4),         \
    NUMBER(bytes, 5), NUMBER(bits, 6), STRING(field, 7), STRING(field_type, 8),                 \
    STRING(holder_type, 9), NUMBER(holder_bytes, 10), STRING(parent_type, 11), STRING(file, 12),\
    NUMBER(file_line, 13), LEAST(line_offset, 14, .limit = OFFSET_LIMIT),                       \
}
static const struct column members[] = MEMBERS(TABLE_LINES);
static const struct column double_members[] = MEMBERS(TABLE_DOUBLE_LINES);
#undef ROW

#define ROW origin_row
#define ORIGINS(lines) {                                                                        \
    OWNER(line, 1, lines), STRING(holder, 2), NUMBER(offset, 3),                                \
    REFERENCE(site, 4, TABLE_SITES), REFERENCE(callers, 5, TABLE_FRAMES), STRING(object, 6),    \
    STRING(function, 7), STRING(source, 8), STRING(chain, 9), NUMBER(reads, 10),                \
    NUMBER(writes, 11), NUMBER(contended, 12),                                                  \
}
static const struct column origins[] = ORIGINS(TABLE_LINES);
static const struct column double_origins[] = ORIGINS(TABLE_DOUBLE_LINES);
#undef ROW

#define ROW field_thread_row
#define FIELD_THREADS(lines) {                                                                  \
    OWNER(line, 1, lines), STRING(holder, 2), NUMBER(offset, 3), STRING(name, 4),               \
    NUMBER(samples, 5), NUMBER(writes, 6),                                                      \
}
static const struct column field_threads[] = FIELD_THREADS(TABLE_LINES);
static const struct column double_field_threads[] = FIELD_THREADS(TABLE_DOUBLE_LINES);
#undef ROW

#define ROW former_line_row
#define FORMER_LINES(lines) {                                                                   \
    OWNER(line, 1, lines), NUMBER(kind, 2, .limit = LINE_CODE + 1), STRING(object, 3),          \
    STRING(name, 4), NUMBER(index, 5), NUMBER(contended, 6),                                    \
}
static const struct column former_lines[] = FORMER_LINES(TABLE_LINES);
static const struct column double_former_lines[] = FORMER_LINES(TABLE_DOUBLE_LINES);
#undef ROW

#define ROW line_build_row
#define LINE_BUILDS(lines) {                                                                    \
    OWNER(line, 1, lines), STRING(build_id, 2),                                                 \
    ENUM(judgement, 3, JUDGEMENT_COUNT, 9, JUDGED_TOO_FEW), NUMBER(instances, 4),               \
    NUMBER(contended, 5),                                                                       \
}
static const struct column line_builds[] = LINE_BUILDS(TABLE_LINES);
static const struct column double_line_builds[] = LINE_BUILDS(TABLE_DOUBLE_LINES);
#undef ROW

#define ROW place_row
static const struct column places[] = {
    ENUM(kind, 1, PLACE_KIND_COUNT, 3, PLACE_NOWHERE), STRING(object, 2), STRING(path, 3),
    STRING(build_id, 4), ENUM(address_base, 5, ADDRESS_BASE_COUNT, 6, ADDRESS_UNKNOWN),
    NUMBER(address, 6), NUMBER(parts, 7), STRING(symbol, 8), NUMBER(passes_arguments, 9),
    NUMBER(argument, 10, .limit = REGISTER_LIMIT + 1), NUMBER(argument_offset, 11),
    NUMBER(argument_stride, 12),
};
#undef ROW

#define ROW line_site_row
#define STEP(index) {                                                                           \
    .name = "step_" #index, .number = 6 + (index), .word_count = 1, .kind = COLUMN_REFERENCE,   \
    .word = offsetof(struct ROW, steps[index]) / WORD_BYTES, .target = TABLE_PLACES,            \
}
#define LINE_SITES(lines) {                                                                     \
    OWNER(line, 1, lines), NUMBER(offset, 2, .limit = OFFSET_LIMIT),                            \
    REFERENCE(site, 3, TABLE_SITES), REFERENCE(callers, 4, TABLE_FRAMES), NUMBER(width_bytes, 5),\
    STEP(0), STEP(1), STEP(2), STEP(3), STEP(4), STEP(5), STEP(6), STEP(7),                     \
    REFERENCE(data, 14, TABLE_PLACES), REFERENCE(process, 15, TABLE_PLACES), NUMBER(flags, 16), \
    NUMBER(naming_instances, 17), GREATEST(most_threads, 18), GREATEST(most_cpus, 19),          \
    NUMBER(samples, 20), NUMBER(reads, 21), NUMBER(writes, 22), NUMBER(stalls, 23),             \
    RUN(counts, 24, ACCESS_COUNTS_WORDS),                                                       \
}
static const struct column line_sites[] = LINE_SITES(TABLE_LINES);
static const struct column double_line_sites[] = LINE_SITES(TABLE_DOUBLE_LINES);
#undef ROW

#define ROW line_actor_row
#define LINE_ACTORS(lines) {                                                                    \
    OWNER(line, 1, lines), NUMBER(actor, 2), NUMBER(offset, 3, .limit = OFFSET_LIMIT),          \
    NUMBER(width_bytes, 4), NUMBER(writes, 5), NUMBER(contended, 6), NUMBER(needed, 7),         \
    NUMBER(sampled_reads, 8), NUMBER(sampled_writes, 9),                                        \
}
static const struct column line_actors[] = LINE_ACTORS(TABLE_LINES);
static const struct column double_line_actors[] = LINE_ACTORS(TABLE_DOUBLE_LINES);
#undef ROW

#define ROW type_row
static const struct column types[] = {
    NUMBER(hash, 1), STRING(name, 2), NUMBER(language, 3), NUMBER(flags, 4), NUMBER(bytes, 5),
    NUMBER(alignment, 6), STRING(file, 7), NUMBER(file_line, 8), SERVICE(11),
    LEAST(placed_alignment, 9), UNION(side_by_side, 10),
};
#undef ROW

#define ROW type_field_row
static const struct column type_fields[] = {
    OWNER(type, 1, TABLE_TYPES), NUMBER(position, 2), NUMBER(declared, 3), STRING(name, 4),
    STRING(type_name, 5), NUMBER(offset, 6), NUMBER(bytes, 7), NUMBER(bits, 8), NUMBER(alignment, 9),
    NUMBER(file_line, 10), NUMBER(reads, 11), NUMBER(writes, 12), GREATEST(used_head, 13),
    GREATEST(used_tail, 14),
};
#undef ROW

#define ROW field_pair_row
static const struct column field_pairs[] = {
    OWNER(type, 1, TABLE_TYPES), NUMBER(first, 2), NUMBER(second, 3), NUMBER(together, 4),
    NUMBER(apart, 5),
};
#undef ROW

#define ROW conflict_row
#define CONFLICTS(lines) {                                                                      \
    OWNER(line, 1, lines), NUMBER(language, 2), NUMBER(kind, 3),                                \
    REFERENCE(first_type, 4, TABLE_TYPES), NUMBER(first_field, 5),                              \
    REFERENCE(second_type, 6, TABLE_TYPES), NUMBER(second_field, 7), NUMBER(cost, 8),           \
}
static const struct column conflicts[] = CONFLICTS(TABLE_LINES);
static const struct column double_conflicts[] = CONFLICTS(TABLE_DOUBLE_LINES);
#undef ROW

#define ROW pair_row
#define PAIRS(lines) {                                                                          \
    REFERENCE(line, 1, lines), OWNER(reader, 2, TABLE_FUNCTIONS),                               \
    REFERENCE(writer, 3, TABLE_FUNCTIONS), SERVICE(6), NUMBER(reader_weight, 4),                \
    NUMBER(writer_stores, 5),                                                                   \
}
static const struct column pairs[] = PAIRS(TABLE_LINES);
static const struct column double_pairs[] = PAIRS(TABLE_DOUBLE_LINES);
#undef ROW

#define ROW instance_row
#define INSTANCES(lines, halves) {                                                              \
    OWNER(recording, 1, TABLE_RECORDINGS), NUMBER(block, 2), NUMBER(half, 3, .limit = (halves)),\
    OWNER(line, 4, lines), NUMBER(address, 5), REFERENCE(first_site, 6, TABLE_SITES),           \
    ENUM(judgement, 7, JUDGEMENT_COUNT, 9, JUDGED_TOO_FEW), NUMBER(stalls, 8),                  \
    NUMBER(physical_changes, 9), NUMBER(memory_nodes, 10), RUN(counts, 11, C2C_COUNTS_WORDS),   \
}
static const struct column instances[] = INSTANCES(TABLE_LINES, 2);
static const struct column double_instances[] = INSTANCES(TABLE_DOUBLE_LINES, 1);
#undef ROW

#define ROW instance_access_row
static const struct column instance_accesses[] = {
    OWNER(recording, 1, TABLE_RECORDINGS), NUMBER(block, 2),
    NUMBER(offset, 3, .limit = OFFSET_LIMIT), REFERENCE(site, 4, TABLE_SITES),
    REFERENCE(thread, 5, TABLE_THREADS), REFERENCE(callers, 6, TABLE_FRAMES), NUMBER(cpu_node, 7),
    NUMBER(first_cpu, 8), NUMBER(memory_node, 9), NUMBER(physical, 10), UNION(cpus, 11),
    UNION(minor, 12), RUN(counts, 13, ACCESS_COUNTS_WORDS),
};
#undef ROW

#define KEY_BEFORE(row, first_value) \
    .key_words = offsetof(struct row, first_value) / WORD_BYTES, \
    .row_words = sizeof(struct row) / WORD_BYTES
#define ALL_KEY(row) \
    .key_words = sizeof(struct row) / WORD_BYTES, .row_words = sizeof(struct row) / WORD_BYTES
#define TABLE(id, text, list, ...) \
    [TABLE_##id] = {.name = text, .columns = list, .column_count = LENGTH_OF(list), __VA_ARGS__}
#define TWINS(id, text, list, double_list, ...)                             \
    TABLE(id, text, list, .double_twin = TABLE_DOUBLE_##id, __VA_ARGS__),   \
    TABLE(DOUBLE_##id, "double " text, double_list, .single_twin = TABLE_##id, __VA_ARGS__)
#define ON_REQUEST .since_format = 4, .is_annotation = true, .only_on_request = true

static const struct schema schemas[TABLE_COUNT] = {
    TABLE(RECORDINGS, "recordings", recordings, KEY_BEFORE(recording_row, digest_high)),
    TABLE(LABELS, "labels", labels, ALL_KEY(label_row)),
    TABLE(FACTS, "facts", labels, ALL_KEY(label_row)),
    TABLE(TALLIES, "tallies", tallies, KEY_BEFORE(tally_row, count)),
    TABLE(BINARIES, "binaries", binaries, KEY_BEFORE(binary_row, samples)),
    TABLE(EVENTS, "events", events, KEY_BEFORE(event_row, position)),
    TABLE(COUNTS, "counts", counts, KEY_BEFORE(count_row, millionths)),
    TABLE(FUNCTIONS, "functions", functions, KEY_BEFORE(function_row, start), .is_dictionary = true),
    TABLE(SITES, "sites", sites, ALL_KEY(site_row), .is_dictionary = true),
    TABLE(FRAMES, "frames", frames, ALL_KEY(frame_row), .is_dictionary = true),
    TABLE(THREADS, "threads", threads, ALL_KEY(thread_row), .is_dictionary = true),
    TABLE(HISTS, "hists", hists, KEY_BEFORE(hist_row, samples)),
    TABLE(HIST_LATENCIES, "hist latencies", hist_latencies, KEY_BEFORE(latency_row, samples)),
    TWINS(LINES, "lines", lines, lines, KEY_BEFORE(line_row, address)),
    TWINS(LINE_HOSTS, "line hosts", line_hosts, double_line_hosts,
          KEY_BEFORE(line_host_row, contended)),
    TWINS(LINE_LATENCIES, "line latencies", line_latencies, double_line_latencies,
          KEY_BEFORE(latency_row, samples)),
    TWINS(ACCESSES, "accesses", accesses, double_accesses, KEY_BEFORE(access_row, line_offset)),
    TWINS(MEMBERS, "members", members, double_members, KEY_BEFORE(member_row, line_offset)),
    TWINS(PAIRS, "pairs", pairs, double_pairs, KEY_BEFORE(pair_row, reader_weight)),
    TWINS(INSTANCES, "instances", instances, double_instances, KEY_BEFORE(instance_row, line)),
    TABLE(INSTANCE_ACCESSES, "instance accesses", instance_accesses,
          KEY_BEFORE(instance_access_row, cpus)),
    TWINS(ORIGINS, "origins", origins, double_origins, KEY_BEFORE(origin_row, reads),
          .since_format = 3, .is_annotation = true),
    TWINS(FIELD_THREADS, "field threads", field_threads, double_field_threads,
          KEY_BEFORE(field_thread_row, samples), .since_format = 3, .is_annotation = true),
    TWINS(LINE_BUILDS, "line builds", line_builds, double_line_builds,
          KEY_BEFORE(line_build_row, instances), .since_format = 3, .is_annotation = true),
    TWINS(FORMER_LINES, "former lines", former_lines, double_former_lines,
          KEY_BEFORE(former_line_row, contended), .since_format = 3, .is_annotation = true),
    TABLE(TYPES, "types", types, KEY_BEFORE(type_row, placed_alignment), .since_format = 3,
          .is_annotation = true),
    TABLE(TYPE_FIELDS, "type fields", type_fields, KEY_BEFORE(type_field_row, reads),
          .since_format = 3, .is_annotation = true),
    TABLE(FIELD_PAIRS, "field pairs", field_pairs, KEY_BEFORE(field_pair_row, together),
          .since_format = 3, .is_annotation = true),
    TWINS(CONFLICTS, "conflicts", conflicts, double_conflicts, KEY_BEFORE(conflict_row, cost),
          .since_format = 3, .is_annotation = true),
    TABLE(SERVICES, "services", services, KEY_BEFORE(service_row, samples),
          .since_format = 3, .is_annotation = true),
    TWINS(LINE_SERVICES, "line services", line_services, double_line_services,
          KEY_BEFORE(line_service_row, instances), .since_format = 3, .is_annotation = true),
    TABLE(MISSED_FUNCTIONS, "missed functions", missed_functions,
          KEY_BEFORE(missed_function_row, cpu_time_ns), .since_format = 3, .is_annotation = true),
    TABLE(SERVICE_EVENTS, "service events", service_events,
          KEY_BEFORE(service_event_row, recordings), ON_REQUEST),
    TABLE(SERVICE_COUNTS, "service counts", service_counts,
          KEY_BEFORE(service_count_row, samples), ON_REQUEST),
    TABLE(SERVICE_TALLIES, "service tallies", service_tallies,
          KEY_BEFORE(service_tally_row, count), ON_REQUEST),
    TABLE(SERVICE_BINARIES, "service binaries", service_binaries,
          KEY_BEFORE(service_binary_row, samples), ON_REQUEST),
    TABLE(PLACES, "places", places, ALL_KEY(place_row), .is_dictionary = true, ON_REQUEST),
    TWINS(LINE_SITES, "line sites", line_sites, double_line_sites,
          KEY_BEFORE(line_site_row, naming_instances), ON_REQUEST),
    TWINS(LINE_ACTORS, "line actors", line_actors, double_line_actors,
          KEY_BEFORE(line_actor_row, writes), ON_REQUEST),
};

const enum table_id schema_order[TABLE_COUNT] = {
    TABLE_RECORDINGS, TABLE_LABELS, TABLE_FACTS, TABLE_TALLIES, TABLE_BINARIES, TABLE_EVENTS,
    TABLE_COUNTS, TABLE_FUNCTIONS, TABLE_FRAMES, TABLE_SITES, TABLE_THREADS, TABLE_HISTS,
    TABLE_HIST_LATENCIES, TABLE_LINES, TABLE_LINE_HOSTS, TABLE_LINE_LATENCIES, TABLE_ACCESSES,
    TABLE_MEMBERS, TABLE_PAIRS, TABLE_INSTANCES, TABLE_DOUBLE_LINES, TABLE_DOUBLE_LINE_HOSTS,
    TABLE_DOUBLE_LINE_LATENCIES, TABLE_DOUBLE_ACCESSES, TABLE_DOUBLE_MEMBERS, TABLE_DOUBLE_PAIRS,
    TABLE_DOUBLE_INSTANCES, TABLE_INSTANCE_ACCESSES, TABLE_ORIGINS, TABLE_DOUBLE_ORIGINS,
    TABLE_FIELD_THREADS, TABLE_DOUBLE_FIELD_THREADS, TABLE_FORMER_LINES, TABLE_DOUBLE_FORMER_LINES,
    TABLE_LINE_BUILDS, TABLE_DOUBLE_LINE_BUILDS,
    TABLE_TYPES, TABLE_TYPE_FIELDS, TABLE_FIELD_PAIRS, TABLE_CONFLICTS, TABLE_DOUBLE_CONFLICTS,
    TABLE_SERVICES, TABLE_LINE_SERVICES, TABLE_DOUBLE_LINE_SERVICES, TABLE_MISSED_FUNCTIONS,
    TABLE_SERVICE_EVENTS, TABLE_SERVICE_COUNTS, TABLE_SERVICE_TALLIES, TABLE_SERVICE_BINARIES,
    TABLE_PLACES, TABLE_LINE_SITES, TABLE_DOUBLE_LINE_SITES, TABLE_LINE_ACTORS,
    TABLE_DOUBLE_LINE_ACTORS,
};
/* clang-format on */

const struct schema *schema_of(enum table_id table)
{
    assert(table < TABLE_COUNT);
    return &schemas[table];
}

const struct schema *schema_of_narrow_hists(void)
{
    static const struct schema narrow = {.name = "hists",
                                         .columns = narrow_hists,
                                         .column_count = LENGTH_OF(narrow_hists),
                                         KEY_BEFORE(narrow_hist_row, samples)};

    return &narrow;
}
