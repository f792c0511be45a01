#include "common/profile/schema.h"

#include <assert.h>

#define WORD(type, field) (offsetof(struct type, field) / sizeof(uint64_t))

#define COLUMN(type, field, ...)               \
    {                                          \
        .word = WORD(type, field), __VA_ARGS__ \
    }
#define STRING(type, field) COLUMN(type, field, .kind = COLUMN_STRING)
#define LEAST(type, field) COLUMN(type, field, .kind = COLUMN_LEAST)
#define GREATEST(type, field) COLUMN(type, field, .kind = COLUMN_GREATEST)
#define UNION(type, field) COLUMN(type, field, .kind = COLUMN_UNION)
#define WIDE(type, field) COLUMN(type, field, .kind = COLUMN_WIDE)
#define BELOW(type, field, bound) COLUMN(type, field, .limit = (bound))
#define REFERENCE(type, field, table) \
    COLUMN(type, field, .kind = COLUMN_REFERENCE, .target = (table))
#define OWNER(type, field, table) \
    COLUMN(type, field, .kind = COLUMN_REFERENCE, .target = (table), .required = true)

#define KEPT_NUMBER(field, bit) COLUMN(hist_row, field, .dimension = (bit))
#define KEPT_STRING(field, bit) COLUMN(hist_row, field, .kind = COLUMN_STRING, .dimension = (bit))
#define KEPT_REFERENCE(field, table, bit) \
    COLUMN(hist_row, field, .kind = COLUMN_REFERENCE, .target = (table), .dimension = (bit))

#define COLUMNS(...)                                 \
    .columns = (const struct column[]){__VA_ARGS__}, \
    .column_count = sizeof((const struct column[]){__VA_ARGS__}) / sizeof(struct column)

#define WORDS(type) (sizeof(struct type) / sizeof(uint64_t))
#define ROW(type, first_value) .key_words = WORD(type, first_value), .row_words = WORDS(type)
#define KEY_ONLY_ROW(type) .key_words = WORDS(type), .row_words = WORDS(type)

#define LABEL_ROWS                                                                  \
    KEY_ONLY_ROW(label_row), COLUMNS(OWNER(label_row, recording, TABLE_RECORDINGS), \
                                     STRING(label_row, name), STRING(label_row, value))

#define LATENCY_ROWS(owners)                                              \
    ROW(latency_row, samples), COLUMNS(OWNER(latency_row, owner, owners), \
                                       BELOW(latency_row, bucket, LATENCY_BUCKET_COUNT))

enum {
    LINE_BYTES_LIMIT = 2 * 512 + 1,
    OFFSET_LIMIT = 2 * 512
};

#define LINE_ROWS                                                                                 \
    ROW(line_row, address),                                                                       \
        COLUMNS(BELOW(line_row, evidence, EVIDENCE_INFERRED + 1),                                 \
                BELOW(line_row, kind, LINE_CODE + 1), STRING(line_row, object),                   \
                STRING(line_row, name), LEAST(line_row, address),                                 \
                COLUMN(line_row, line_bytes, .kind = COLUMN_GREATEST, .limit = LINE_BYTES_LIMIT), \
                GREATEST(line_row, most_threads))

#define LINE_HOST_ROWS(lines)                                                   \
    ROW(line_host_row, contended),                                              \
        COLUMNS(OWNER(line_host_row, line, lines), STRING(line_host_row, host), \
                BELOW(line_host_row, sampler, SAMPLER_COUNT), WIDE(line_host_row, cost))

#define ACCESS_ROWS(lines)                                                                    \
    ROW(access_row, line_offset),                                                             \
        COLUMNS(OWNER(access_row, line, lines), STRING(access_row, holder),                   \
                STRING(access_row, field), BELOW(access_row, naming, NAMING_COUNT),           \
                REFERENCE(access_row, site, TABLE_SITES),                                     \
                REFERENCE(access_row, callers, TABLE_FRAMES),                                 \
                COLUMN(access_row, line_offset, .kind = COLUMN_LEAST, .limit = OFFSET_LIMIT), \
                GREATEST(access_row, most_threads), GREATEST(access_row, most_cpus))

#define MEMBER_ROWS(lines)                                                        \
    ROW(member_row, line_offset),                                                 \
        COLUMNS(OWNER(member_row, line, lines), STRING(member_row, holder),       \
                STRING(member_row, field), STRING(member_row, field_type),        \
                STRING(member_row, holder_type), STRING(member_row, parent_type), \
                STRING(member_row, file),                                         \
                COLUMN(member_row, line_offset, .kind = COLUMN_LEAST, .limit = OFFSET_LIMIT))

#define PAIR_ROWS(lines)                                                                    \
    ROW(pair_row, reader_weight),                                                           \
        COLUMNS(REFERENCE(pair_row, line, lines), OWNER(pair_row, reader, TABLE_FUNCTIONS), \
                REFERENCE(pair_row, writer, TABLE_FUNCTIONS))

#define INSTANCE_ROWS(lines, halves)                                                 \
    ROW(instance_row, line),                                                         \
        COLUMNS(OWNER(instance_row, recording, TABLE_RECORDINGS),                    \
                BELOW(instance_row, half, halves), OWNER(instance_row, line, lines), \
                REFERENCE(instance_row, first_site, TABLE_SITES),                    \
                BELOW(instance_row, judgement, JUDGEMENT_COUNT))

static_assert(WORDS(line_row) <= WIDEST_ROW_WORDS, "line_row is too wide");
static_assert(WORDS(recording_row) <= WIDEST_ROW_WORDS, "recording_row is too wide");

static const struct schema schemas[TABLE_COUNT] = {
    [TABLE_RECORDINGS] = {"recordings", ROW(recording_row, digest_high),
                          COLUMNS(STRING(recording_row, host), STRING(recording_row, arch),
                                  STRING(recording_row, cpu_id),
                                  STRING(recording_row, cpu_description),
                                  STRING(recording_row, os_release),
                                  BELOW(recording_row, line_bytes, 512 + 1),
                                  BELOW(recording_row, sampler, SAMPLER_COUNT),
                                  STRING(recording_row, problem), STRING(recording_row, note))},
    [TABLE_LABELS] = {"labels", LABEL_ROWS},
    [TABLE_FACTS] = {"facts", LABEL_ROWS},
    [TABLE_TALLIES] = {"tallies", ROW(tally_row, count),
                       COLUMNS(OWNER(tally_row, recording, TABLE_RECORDINGS),
                               BELOW(tally_row, kind, TALLY_UNUSABLE + 1),
                               STRING(tally_row, name))},
    [TABLE_BINARIES] = {"binaries", ROW(binary_row, samples),
                        COLUMNS(OWNER(binary_row, recording, TABLE_RECORDINGS),
                                STRING(binary_row, name), STRING(binary_row, path),
                                STRING(binary_row, build_id), STRING(binary_row, problem))},
    [TABLE_EVENTS] = {"events", ROW(event_row, position),
                      COLUMNS(STRING(event_row, name), STRING(event_row, group),
                              STRING(event_row, group_name),
                              BELOW(event_row, sampler, SAMPLER_COUNT), LEAST(event_row, position),
                              UNION(event_row, sample_type))},
    [TABLE_COUNTS] = {"counts", ROW(count_row, millionths),
                      COLUMNS(OWNER(count_row, recording, TABLE_RECORDINGS),
                              STRING(count_row, event), STRING(count_row, place),
                              STRING(count_row, unit), WIDE(count_row, millionths))},
    [TABLE_FUNCTIONS] = {"functions", ROW(function_row, start), .is_dictionary = true,
                         COLUMNS(STRING(function_row, object), STRING(function_row, name),
                                 STRING(function_row, path), LEAST(function_row, start))},
    [TABLE_SITES] = {"sites", KEY_ONLY_ROW(site_row), .is_dictionary = true,
                     COLUMNS(REFERENCE(site_row, function, TABLE_FUNCTIONS),
                             STRING(site_row, build_id), STRING(site_row, source))},
    [TABLE_FRAMES] = {"frames", KEY_ONLY_ROW(frame_row), .is_dictionary = true,
                      COLUMNS(REFERENCE(frame_row, caller, TABLE_FRAMES),
                              REFERENCE(frame_row, function, TABLE_FUNCTIONS))},
    [TABLE_THREADS] = {"threads", KEY_ONLY_ROW(thread_row), .is_dictionary = true,
                       COLUMNS(STRING(thread_row, name))},
    [TABLE_HISTS] =
        {"hists", ROW(hist_row, samples),
         COLUMNS(
             OWNER(hist_row, event, TABLE_EVENTS), REFERENCE(hist_row, function, TABLE_FUNCTIONS),
             STRING(hist_row, comm), STRING(hist_row, data_object), STRING(hist_row, data_symbol),
             KEPT_REFERENCE(recording, TABLE_RECORDINGS, DIMENSION_HOST),
             KEPT_NUMBER(pid, DIMENSION_PID), KEPT_STRING(process_name, DIMENSION_PID),
             KEPT_NUMBER(tid, DIMENSION_TID), KEPT_STRING(thread_name, DIMENSION_TID),
             KEPT_NUMBER(cpu, DIMENSION_CPU), KEPT_NUMBER(socket, DIMENSION_CPU),
             KEPT_STRING(source, DIMENSION_SRCLINE), KEPT_NUMBER(exact_weight[0], DIMENSION_WEIGHT),
             KEPT_NUMBER(exact_weight[1], DIMENSION_WEIGHT),
             KEPT_NUMBER(exact_weight[2], DIMENSION_WEIGHT),
             KEPT_NUMBER(data_address, DIMENSION_DATA_ADDRESS),
             KEPT_NUMBER(data_symbol_offset, DIMENSION_DATA_ADDRESS),
             KEPT_NUMBER(data_line, DIMENSION_DATA_ADDRESS),
             KEPT_NUMBER(data_space, DIMENSION_DATA_ADDRESS),
             KEPT_NUMBER(data_flags, DIMENSION_DATA_ADDRESS),
             KEPT_REFERENCE(stack, TABLE_FRAMES, DIMENSION_STACK),
             KEPT_NUMBER(code_address, DIMENSION_CODE_ADDRESS),
             KEPT_NUMBER(code_symbol_offset, DIMENSION_CODE_ADDRESS),
             KEPT_NUMBER(physical_address, DIMENSION_PHYSICAL), KEPT_STRING(type, DIMENSION_TYPE),
             KEPT_NUMBER(type_offset, DIMENSION_TYPE), KEPT_STRING(field, DIMENSION_TYPE),
             WIDE(hist_row, period_weight))},
    [TABLE_HIST_LATENCIES] = {"hist latencies", LATENCY_ROWS(TABLE_HISTS)},
    [TABLE_LINES] = {"lines", LINE_ROWS},
    [TABLE_LINE_HOSTS] = {"line hosts", LINE_HOST_ROWS(TABLE_LINES)},
    [TABLE_LINE_LATENCIES] = {"line latencies", LATENCY_ROWS(TABLE_LINES)},
    [TABLE_ACCESSES] = {"accesses", ACCESS_ROWS(TABLE_LINES)},
    [TABLE_MEMBERS] = {"members", MEMBER_ROWS(TABLE_LINES)},
    [TABLE_PAIRS] = {"pairs", PAIR_ROWS(TABLE_LINES)},
    [TABLE_INSTANCES] = {"instances", INSTANCE_ROWS(TABLE_LINES, 2)},
    [TABLE_DOUBLE_LINES] = {"double lines", LINE_ROWS},
    [TABLE_DOUBLE_LINE_HOSTS] = {"double line hosts", LINE_HOST_ROWS(TABLE_DOUBLE_LINES)},
    [TABLE_DOUBLE_LINE_LATENCIES] = {"double line latencies", LATENCY_ROWS(TABLE_DOUBLE_LINES)},
    [TABLE_DOUBLE_ACCESSES] = {"double accesses", ACCESS_ROWS(TABLE_DOUBLE_LINES)},
    [TABLE_DOUBLE_MEMBERS] = {"double members", MEMBER_ROWS(TABLE_DOUBLE_LINES)},
    [TABLE_DOUBLE_PAIRS] = {"double pairs", PAIR_ROWS(TABLE_DOUBLE_LINES)},
    [TABLE_DOUBLE_INSTANCES] = {"double instances", INSTANCE_ROWS(TABLE_DOUBLE_LINES, 1)},
    [TABLE_INSTANCE_ACCESSES] = {"instance accesses", ROW(instance_access_row, cpus),
                                 COLUMNS(OWNER(instance_access_row, recording, TABLE_RECORDINGS),
                                         BELOW(instance_access_row, offset, OFFSET_LIMIT),
                                         REFERENCE(instance_access_row, site, TABLE_SITES),
                                         REFERENCE(instance_access_row, thread, TABLE_THREADS),
                                         REFERENCE(instance_access_row, callers, TABLE_FRAMES),
                                         UNION(instance_access_row, cpus),
                                         UNION(instance_access_row, minor))},
};

const struct schema *schema_of(enum table_id table)
{
    assert(table < TABLE_COUNT);
    return &schemas[table];
}

static void combine_column(enum column_kind kind, uint64_t *value, const uint64_t *more)
{
    switch (kind) {
    case COLUMN_NUMBER:
        *value = add_saturating(*value, *more);
        break;
    case COLUMN_LEAST:
        *value = min_u64(*value, *more);
        break;
    case COLUMN_UNION:
        *value |= *more;
        break;
    case COLUMN_WIDE: {
        struct wide_sum sum = {value[0], value[1]};

        wide_add(&sum, wide_value((struct wide_sum){more[0], more[1]}));
        value[0] = sum.low;
        value[1] = sum.high;
        break;
    }
    default:
        *value = max_u64(*value, *more);
    }
}

void schema_combine(const struct schema *schema, uint64_t *row, const uint64_t *more)
{
    size_t word = schema->key_words;

    for (size_t i = 0; i < schema->column_count; i++) {
        const struct column *column = &schema->columns[i];

        if (column->word < schema->key_words) {
            continue;
        }
        for (; word < column->word; word++) {
            row[word] = add_saturating(row[word], more[word]);
        }
        combine_column(column->kind, &row[word], &more[word]);
        word += column->kind == COLUMN_WIDE ? 2 : 1;
    }
    for (; word < schema->row_words; word++) {
        row[word] = add_saturating(row[word], more[word]);
    }
}
