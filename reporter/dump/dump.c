#include "reporter/dump/dump.h"

#include <assert.h>

#include "common/profile/schema.h"
#include "profile.pb-c.h"

static bool is_row_of_a_table(const ProtobufCMessageDescriptor *message)
{
    for (size_t i = 0; i < hitmap__tables__descriptor.n_fields; i++) {
        if (hitmap__tables__descriptor.fields[i].descriptor == message) {
            return true;
        }
    }
    return false;
}

/* `cells` are by column number, and start at the first of the field's message. */
static struct value value_of_field(struct document *document, const struct profile *profile,
                                   const ProtobufCFieldDescriptor *field, const uint64_t *cells)
{
    const ProtobufCMessageDescriptor *run = field->descriptor;
    uint64_t cell = cells[field->id - 1];

    if (field->type == PROTOBUF_C_TYPE_STRING) {
        return value_text(profile_text(profile, cell));
    }
    if (field->type == PROTOBUF_C_TYPE_BOOL) {
        return value_bool(cell != 0);
    }
    if (field->type == PROTOBUF_C_TYPE_ENUM) {
        const ProtobufCEnumValue *named =
            protobuf_c_enum_descriptor_get_value(field->descriptor, (int)cell);

        assert(named);
        return value_text(named->name);
    }
    if (field->type != PROTOBUF_C_TYPE_MESSAGE) {
        return value_count(cell);
    }
    if (is_row_of_a_table(run)) {
        return value_known_count(cell);
    }
    struct member members[WIDEST_ROW_WORDS];
    for (size_t i = 0; i < run->n_fields; i++) {
        members[i].key = run->fields[i].name;
        members[i].value =
            value_of_field(document, profile, &run->fields[i], &cells[field->id - 1]);
    }
    return document_object(document, members, run->n_fields);
}

static void add_table(struct document *document, struct section *parent,
                      const struct profile *profile, enum table_id id)
{
    const ProtobufCFieldDescriptor *listed =
        protobuf_c_message_descriptor_get_field(&hitmap__tables__descriptor, id + 1);
    const ProtobufCMessageDescriptor *message = listed->descriptor;
    struct table_column *columns =
        document_alloc(document, message->n_fields + 1, sizeof(*columns));
    struct column_map map;

    if (!columns) {
        return;
    }
    columns[0].key = "row";
    for (size_t i = 0; i < message->n_fields; i++) {
        columns[i + 1].key = message->fields[i].name;
    }
    schema_map_columns(schema_of(id), &map);

    struct table *table =
        document_add_table(document, parent, STYLE(.key = listed->name),
                           (struct table_shape){columns, message->n_fields + 1, 0});
    for (row_id number = 1; number <= profile_count(profile, id); number++) {
        const uint64_t *row = profile_row(profile, id, number);
        struct value values[WIDEST_ROW_WORDS + 1];
        uint64_t cells[WIDEST_ROW_WORDS];

        for (size_t index = 0; index < map.count; index++) {
            cells[index] = row[map.word_of[index]];
        }
        values[0] = value_count(number);
        for (size_t i = 0; i < message->n_fields; i++) {
            values[i + 1] = value_of_field(document, profile, &message->fields[i], cells);
        }
        (void)document_add_row(document, table, values);
    }
}

void dump_add_profile(struct document *document, const struct profile *profile)
{
    struct section *facts = document_add_facts(document, &document->root, NO_STYLE);
    struct value dimensions = value_empty_list();

    for (uint64_t bit = 1; bit & DIMENSION_ALL; bit <<= 1) {
        if (profile->has.dimensions & bit) {
            document_append(document, &dimensions, value_text(dimension_name(bit)));
        }
    }
    document_add_key(document, facts, "schema", value_count(JSON_SCHEMA));
    document_add_key(document, facts, "format", value_count(profile->newest_format));
    document_add_key(document, facts, "dimensions", dimensions);

    struct section *tables = document_add_group(document, &document->root, STYLE(.key = "tables"));
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        if (profile_has(profile, table)) {
            add_table(document, tables, profile, table);
        }
    }
}
