#include <jansson.h>

#include "reporter/render/render.h"
#include "support/random.h"
#include "support/testing.h"

#define HOSTILE "=a,\"b\"\033[31m\xff\xc2\x9b\n"
#define HOSTILE_IN_CSV "\"'=a,\"\"b\"\"\\x1b[31m\\xff\\xc2\\x9b\\x0a\"\n"

static void assert_renders(struct document *document, enum format format, const char *expected)
{
    struct buffer out CLEANUP(buffer_release) = {0};

    assert_succeeds(
        render_document(document, format, (struct text_options){.width = 40}, &out, &error));
    assert_string_equal(buffer_text(&out), expected);
}

static void events_and_members_are_gathered(void **state)
{
    static const struct table_column columns[] = {
        {.title = "Overhead", .key = "overhead", .event = "a", .min_width = 8},
        {"", "overhead", COLUMN_JOINED, .event = "b", .event_index = 1, .min_width = 8},
        {"L1", "cache", .group = "Cache", .event = "a", .member = "L1", .min_width = 7},
        {"L2", "cache", COLUMN_TIGHT, .group = "Cache", .event = "a", .member = "L2"},
        {.title = "Symbol", .key = "sym", .flags = COLUMN_LEFT},
    };
    struct document document AUTO_DOCUMENT = {0};
    struct table *table = document_add_table(&document, &document.root, STYLE(.key = "rows"),
                                             SHAPE(columns, TABLE_PERF_HEADER));

    (void)state;
    document_add_row(&document, table,
                     (struct value[]){value_share(1, 8, 2), value_share(1, 0, 2),
                                      value_percent(10, 1), value_percent(2.5, 1),
                                      document_shown(&document, value_text("f"), "[.] f")});
    assert_renders(&document, FORMAT_TEXT,
                   "#\n"
                   "#                   -- Cache ---\n"
                   "#         Overhead       L1   L2  Symbol\n"
                   "# ................  ............  ......\n"
                   "#\n"
                   "    12.50%   0.00%    10.0% 2.5%  [.] f\n");
    assert_renders(&document, FORMAT_JSON,
                   "{\n  \"rows\": [\n    {\"overhead\": [12.5, 0.0], "
                   "\"cache\": [{\"L1\": 10.0, \"L2\": 2.5}], \"sym\": \"f\"}\n  ]\n}\n");
    assert_renders(&document, FORMAT_CSV,
                   "overhead (a),overhead (b),cache.L1,cache.L2,sym\n12.5,0.0,10.0,2.5,f\n");
}

static void children_nest_fold_and_flatten(void **state)
{
    static const struct table_column readers[] = {
        {.title = "Stores", .key = "stores"},
        {.title = "Function", .key = "sym", .flags = COLUMN_TREE},
    };
    static const struct table_column lines[] = {
        {.title = "", .key = "stores"},
        {.title = "", .key = "address"},
    };
    struct document document AUTO_DOCUMENT = {0};
    struct table *table =
        document_add_table(&document, &document.root, STYLE(.key = "functions"), SHAPE(readers, 0));

    (void)state;
    for (uint64_t i = 0; i < 2; i++) {
        struct table_row *row =
            document_add_row(&document, table, (struct value[]){value_count(i), value_text("get")});

        require(row);
        row->flags = i ? ROW_FOLDED : 0;
        document_add_row(
            &document,
            document_add_child_table(&document, row, "lines", 0, SHAPE(lines, TABLE_ALIGNED)),
            (struct value[]){value_count(7), value_address(0x40 + i)});
    }
    document_add_row(&document, table, (struct value[]){value_unknown(), value_text("idle")});
    assert_renders(&document, FORMAT_TEXT,
                   "Stores  Function\n     0  - get\n     7      0x40\n     1  + get\n"
                   "     -    idle\n");
    assert_renders(&document, FORMAT_CSV,
                   "stores,sym,lines.stores,lines.address\n0,get,7,0x40\n1,get,7,0x41\n,idle,,\n");
}

static void sections_have_titles_and_wrap(void **state)
{
    struct document document AUTO_DOCUMENT = {0};
    struct section *facts = document_add_facts(
        &document, &document.root, STYLE("Totals", .key = "totals", .flags = SECTION_BANNER));
    struct section *group =
        document_add_group(&document, &document.root, STYLE("Advice", .flags = SECTION_INDENTED));

    (void)state;
    document_add_fact(&document, facts, "Loads", "loads", value_count(12));
    document_add_key(&document, facts, "hidden", value_bool(true));
    document_add_paragraph(&document, group, STYLE(.flags = SECTION_BULLET),
                           "Move the two fields apart, so that each has a line of its own.");
    assert_renders(&document, FORMAT_TEXT,
                   "=================================================\n"
                   "                     Totals\n"
                   "=================================================\n"
                   "  Loads                             :         12\n\n"
                   "Advice\n"
                   "  - Move the two fields apart, so that\n"
                   "    each has a line of its own.\n");
    assert_renders(&document, FORMAT_CSV,
                   "section,key,value\ntotals,loads,12\ntotals,hidden,true\n");
}

static void a_line_is_drawn_as_boxes(void **state)
{
    static const struct picture_span spans[] = {
        {.offset = 0, .bytes = 8, .name = "stats.rx_packets", .reads = 1, .writes = 1},
        {.offset = 8, .bytes = 4, .name = "limit", .reads = 1},
        {.offset = 14, .bytes = UINT64_MAX, .name = "tail"},
    };
    static const struct line_picture picture = {16, 16, spans, LENGTH_OF(spans)};
    struct document document AUTO_DOCUMENT = {0};

    (void)state;
    document_add_picture(&document, &document.root, NO_STYLE, &picture);
    assert_renders(&document, FORMAT_TEXT,
                   "    +---------------+-------+---+---+\n"
                   "  0 |rx_packets     |limit  |...|tai|\n"
                   "    |read+written   |read   |...|   |\n"
                   "    +---------------+-------+---+---+\n");
}

static void add_hostile_text_everywhere(struct document *document)
{
    static const struct table_column columns[] = {
        {.title = HOSTILE, .key = HOSTILE, .group = HOSTILE},
    };
    static const struct picture_span span = {.bytes = 32, .name = HOSTILE};
    static const struct line_picture picture = {64, 64, &span, 1};
    struct section *root = &document->root;

    document_add_fact(document, document_add_facts(document, root, STYLE(.title = HOSTILE)),
                      HOSTILE, "fact", value_text(HOSTILE));
    document_add_paragraph(document, root, STYLE(.key = "prose"), HOSTILE);
    document_add_line(document, document_add_verbatim(document, root, STYLE(.key = "lines")),
                      HOSTILE);
    document_add_picture(document, root, STYLE(.key = "picture"), &picture);
    document_add_row(document,
                     document_add_table(document, root, STYLE(.key = "rows"), SHAPE(columns, 0)),
                     (struct value[]){value_text(HOSTILE)});
}

static void untrusted_text_stays_text(void **state)
{
    struct document document AUTO_DOCUMENT = {0};
    struct buffer out CLEANUP(buffer_release) = {0};

    (void)state;
    add_hostile_text_everywhere(&document);
    assert_renders(&document, FORMAT_CSV, HOSTILE_IN_CSV HOSTILE_IN_CSV);

    render_json(&document, &out);
    json_t *parsed = json_loads(buffer_text(&out), 0, NULL);
    require(parsed);
    assert_string_equal(json_string_value(json_object_get(parsed, "fact")),
                        "=a,\"b\"\033[31m\xef\xbf\xbd\xc2\x9b\n");
    json_decref(parsed);

    render_text(&document, (struct text_options){0}, &out);
    for (size_t i = 0; i < out.size; i++) {
        assert_true(out.bytes[i] == '\n' || (out.bytes[i] >= ' ' && out.bytes[i] <= '~'));
    }
}

static void people_get_the_first_rows_and_programs_all(void **state)
{
    static const struct table_column columns[] = {{"N", .key = "n"}};
    struct document document AUTO_DOCUMENT = {0};
    struct table *table =
        document_add_table(&document, &document.root, STYLE(.key = "rows"), SHAPE(columns, 0));
    struct value list = value_empty_list();

    (void)state;
    for (uint64_t i = 0; i < 5; i++) {
        document_append(&document, &list, value_count(i));
        document_add_row(&document, table, &list);
    }
    table_limit_rows(table, 2, 3);
    assert_renders(&document, FORMAT_TEXT, "   N\n   0\n0, 1\n");
    assert_int_equal(table->row_count, 5);
    assert_true(format_is_in(table->last_row->only, FORMAT_JSON));
    assert_false(format_is_in(table->last_row->only, FORMAT_HTML));
    for (uint32_t i = 0; i < 5; i++) {
        assert_int_equal(list.items[i].count, i);
    }
}

static void decimals_are_rounded_as_by_printf(void **unused)
{
    uint64_t state = 1;

    (void)unused;
    for (int i = 0; i < 200000; i++) {
        CLEANUP(buffer_release) struct buffer ours = {0};
        CLEANUP(buffer_release) struct buffer expected = {0};
        /* Many such fractions lie exactly between two roundings, or nearly so. */
        double real = ((double)(random_next(&state) >> random_below(&state, 64)) - 100) /
                      (double)(1 + random_below(&state, 2) * random_below(&state, 4000));
        uint8_t decimals = (uint8_t)random_below(&state, 6);

        value_append_display(&ours, value_real(real, decimals));
        buffer_printf(&expected, "%.*f", decimals, real);
        assert_string_equal(buffer_text(&ours), buffer_text(&expected));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(events_and_members_are_gathered),
        cmocka_unit_test(children_nest_fold_and_flatten),
        cmocka_unit_test(sections_have_titles_and_wrap),
        cmocka_unit_test(a_line_is_drawn_as_boxes),
        cmocka_unit_test(decimals_are_rounded_as_by_printf),
        cmocka_unit_test(untrusted_text_stays_text),
        cmocka_unit_test(people_get_the_first_rows_and_programs_all),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
