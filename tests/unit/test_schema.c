/* The schema in C says what proto/profile.proto says, and keeps the rules by which it may grow. */
#include "common/profile/schema.h"
#include "profile.pb-c.h"
#include "support/testing.h"

static const ProtobufCFieldDescriptor *declared_table(enum table_id table)
{
    const ProtobufCFieldDescriptor *field =
        protobuf_c_message_descriptor_get_field(&hitmap__tables__descriptor, table + 1);

    require(field);
    return field;
}

/* The .proto has underscores where C has spaces and dots. */
static void assert_same_name(const char *ours, const char *declared)
{
    for (size_t i = 0; ours[i] || declared[i]; i++) {
        if ((ours[i] == ' ' || ours[i] == '.' ? '_' : ours[i]) != declared[i]) {
            stop_test("%s is declared as %s", ours, declared);
        }
    }
}

static size_t columns_in_run(const ProtobufCFieldDescriptor *field)
{
    const ProtobufCMessageDescriptor *run = field->descriptor;
    size_t count = 0;

    if (field->type != PROTOBUF_C_TYPE_MESSAGE) {
        return 1;
    }
    for (size_t i = 0; i < run->n_fields; i++) {
        assert_int_equal(run->fields[i].id, count + 1);
        count += columns_in_run(&run->fields[i]);
    }
    return count;
}

static void check_against_declaration(const struct schema *schema, const struct column *column,
                                      const ProtobufCFieldDescriptor *field)
{
    assert_same_name(column->name, field->name);
    assert_int_equal(field->label == PROTOBUF_C_LABEL_REQUIRED, column->word < schema->key_words);
    assert_int_equal(field->type == PROTOBUF_C_TYPE_STRING, column->kind == COLUMN_STRING);
    assert_int_equal(field->type == PROTOBUF_C_TYPE_ENUM, column->kind == COLUMN_ENUM);
    assert_int_equal(field->descriptor == &hitmap__wide_sum__descriptor,
                     column->kind == COLUMN_WIDE);
    if (column->kind == COLUMN_REFERENCE) {
        assert_ptr_equal(field->descriptor, declared_table(column->target)->descriptor);
    } else {
        assert_int_equal(columns_in_run(field), column->word_count);
    }
    if (column->kind == COLUMN_ENUM) {
        const ProtobufCEnumDescriptor *values = field->descriptor;

        assert_int_equal(values->n_values, column->limit);
        assert_int_equal(values->values[values->n_values - 1].value, column->limit - 1);
    }
}

static void every_table_and_column_is_as_declared(void **unused)
{
    (void)unused;
    assert_int_equal(hitmap__tables__descriptor.n_fields, TABLE_COUNT);
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        const struct schema *schema = schema_of(table);
        const ProtobufCMessageDescriptor *row = declared_table(table)->descriptor;

        assert_same_name(schema->name, declared_table(table)->name);
        assert_int_equal(row->n_fields, schema->column_count);
        for (size_t i = 0; i < schema->column_count; i++) {
            const struct column *column = &schema->columns[i];
            const ProtobufCFieldDescriptor *field =
                protobuf_c_message_descriptor_get_field(row, (unsigned)column->number);

            require(field);
            check_against_declaration(schema, column, field);
        }
    }
}

static void every_word_has_one_number(void **unused)
{
    (void)unused;
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        const struct schema *schema = schema_of(table);
        bool is_numbered[WIDEST_ROW_WORDS] = {false};
        size_t next_word = 0;
        struct column_map map;

        for (size_t i = 0; i < schema->column_count; i++) {
            assert_int_equal(schema->columns[i].word, next_word);
            next_word += schema->columns[i].word_count;
        }
        assert_int_equal(next_word, schema->row_words);
        schema_map_columns(schema, &map);
        for (size_t index = 0; index < map.count; index++) {
            assert_false(is_numbered[map.word_of[index]]);
            is_numbered[map.word_of[index]] = true;
        }
    }
}

static void references_point_to_earlier_tables(void **unused)
{
    uint64_t earlier = 0;

    (void)unused;
    for (size_t position = 0; position < TABLE_COUNT; position++) {
        enum table_id table = schema_order[position];
        const struct schema *schema = schema_of(table);

        for (size_t i = 0; i < schema->column_count; i++) {
            const struct column *column = &schema->columns[i];

            assert_true(column->kind != COLUMN_REFERENCE || earlier & TABLE_BIT(column->target) ||
                        (table == TABLE_FRAMES && column->target == table));
        }
        assert_true(schema->single_twin <= table);
        earlier |= TABLE_BIT(table);
    }
    assert_int_equal(earlier, ALL_TABLES);
}

/* An older hitmap gives a later column 0, so 0 must be harmless there. */
static void later_columns_can_be_skipped(void **unused)
{
    (void)unused;
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        const struct schema *schema = schema_of(table);
        struct column_map map;

        schema_map_columns(schema, &map);
        assert_in_range(schema->since_format, 0, PROFILE_FORMAT);
        for (size_t i = 0; i < schema->column_count; i++) {
            const struct column *column = &schema->columns[i];
            bool is_key = column->word < schema->key_words;

            assert_in_range(column->since_format, 0, PROFILE_FORMAT);
            assert_int_equal(column->since_format != 0, column->number > map.original_count);
            assert_false(column->since_format &&
                         (column->kind == COLUMN_LEAST || column->required));
            assert_false(column->since_format && is_key && table == TABLE_RECORDINGS);
            /* Rows are sorted by the older keys first. */
            assert_true(!is_key || i == 0 || column[-1].number < column->number);
        }
    }
}

#define SAME(type, value) assert_int_equal(value, HITMAP__##type##__##value)

static void enums_have_their_declared_numbers(void **unused)
{
    (void)unused;
    SAME(SAMPLER, SAMPLER_OTHER);
    SAME(SAMPLER, SAMPLER_PEBS);
    SAME(SAMPLER, SAMPLER_IBS);
    SAME(SAMPLER, SAMPLER_SPE);
    SAME(SAMPLER, SAMPLER_TIMER);
    SAME(RECORDING_FLAG, RECORDING_DAMAGED);
    SAME(RECORDING_FLAG, RECORDING_CANNOT_SAMPLE);
    SAME(RECORDING_FLAG, RECORDING_SIMULATED);
    SAME(RECORDING_FLAG, RECORDING_BRANCH_STACKS);
    SAME(RECORDING_FLAG, RECORDING_CALL_STACKS);
    SAME(RECORDING_FLAG, RECORDING_COUNTS_ONLY);
    SAME(TALLY_KIND, TALLY_RECORD);
    SAME(TALLY_KIND, TALLY_DISCARDED);
    SAME(TALLY_KIND, TALLY_UNUSABLE);
    SAME(DIMENSION, DIMENSION_HOST);
    SAME(DIMENSION, DIMENSION_PID);
    SAME(DIMENSION, DIMENSION_TID);
    SAME(DIMENSION, DIMENSION_CPU);
    SAME(DIMENSION, DIMENSION_SRCLINE);
    SAME(DIMENSION, DIMENSION_WEIGHT);
    SAME(DIMENSION, DIMENSION_DATA_ADDRESS);
    SAME(DIMENSION, DIMENSION_STACK);
    SAME(DIMENSION, DIMENSION_CODE_ADDRESS);
    SAME(DIMENSION, DIMENSION_PHYSICAL);
    SAME(DIMENSION, DIMENSION_TYPE);
    SAME(DATA_FLAG, DATA_MAPPED);
    SAME(DATA_FLAG, DATA_SYMBOL_IS_OBJECT);
    SAME(DATA_FLAG, DATA_SHARED_NO_DEVICE);
    SAME(EVIDENCE, EVIDENCE_MEASURED);
    SAME(EVIDENCE, EVIDENCE_INFERRED);
    SAME(LINE_KIND, LINE_SYMBOLS);
    SAME(LINE_KIND, LINE_STATIC);
    SAME(LINE_KIND, LINE_SHARED_FILE);
    SAME(LINE_KIND, LINE_TYPE);
    SAME(LINE_KIND, LINE_FUNCTION);
    SAME(LINE_KIND, LINE_CODE);
    SAME(NAMING, NAMING_NONE);
    SAME(NAMING, NAMING_SYMBOL);
    SAME(NAMING, NAMING_VARIABLE);
    SAME(NAMING, NAMING_REGISTER);
    SAME(NAMING, NAMING_FOLLOWED);
    SAME(NAMING, NAMING_STACK);
    SAME(NAMING, NAMING_FILE);
    SAME(NAMING, NAMING_NEIGHBOUR);
    SAME(JUDGEMENT, JUDGED_TOO_FEW);
    SAME(JUDGEMENT, JUDGED_FALSE);
    SAME(JUDGEMENT, JUDGED_TRUE);
    SAME(JUDGEMENT, JUDGED_MIXED);
    SAME(JUDGEMENT, JUDGED_SINGLE_THREAD);
    SAME(JUDGEMENT, JUDGED_HINTS_FALSE);
    SAME(JUDGEMENT, JUDGED_HINTS_TRUE);
    SAME(JUDGEMENT, JUDGED_NO_WRITER);
    SAME(JUDGEMENT, JUDGED_READ_ONLY);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_table_and_column_is_as_declared),
        cmocka_unit_test(every_word_has_one_number),
        cmocka_unit_test(references_point_to_earlier_tables),
        cmocka_unit_test(later_columns_can_be_skipped),
        cmocka_unit_test(enums_have_their_declared_numbers),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
