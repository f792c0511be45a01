/* What a page may contain. tests/e2e/test_html.py has its behaviour in a browser. */
#include "reporter/render/html.h"
#include "support/testing.h"

#define HOSTILE "<hostile a=\"b\" c='d'>&amp;\x1b\xff"
#define TAMED "&lt;hostile a=&quot;b&quot; c=&#39;d&#39;&gt;&amp;amp;\\x1b\\xff"

static const struct table_column one_column[] = {{.title = "Name", .flags = COLUMN_LEFT}};

static const char *body_of(const struct document *document, struct buffer *out)
{
    assert_succeeds(document_check(document, &error));
    render_html(document, out);
    assert_succeeds(buffer_check(out, &error));
    const char *body = strstr(buffer_text(out), "<body>");

    require(body);
    return body;
}

static size_t occurrences(const char *text, const char *part)
{
    size_t count = 0;

    for (const char *at = strstr(text, part); at; at = strstr(at + 1, part)) {
        count++;
    }
    return count;
}

static void add_hostile_table(struct document *document, struct section_style style)
{
    static const struct table_column columns[] = {
        {HOSTILE, .group = HOSTILE, .top = HOSTILE, .max_width = 4},
        {HOSTILE, .event = HOSTILE, .event_index = 1},
    };
    const struct member members[] = {{HOSTILE, value_text(HOSTILE)}};
    const struct value cells[] = {document_shown(document, value_count(1), HOSTILE),
                                  document_object(document, members, 1)};
    struct table *table = document_add_table(document, &document->root, style, SHAPE(columns, 0));
    struct table_row *row = document_add_row(document, table, cells);

    require(row);
    row->anchor = HOSTILE;
    row->link = "#" HOSTILE;
    document_add_row(document, document_add_child_table(document, row, NULL, 0, SHAPE(columns, 0)),
                     cells);
}

static void text_stays_text_wherever_it_goes(void **unused)
{
    AUTO_DOCUMENT struct document document = {.title = HOSTILE};
    CLEANUP(buffer_release) struct buffer out = {0};
    const struct section_style style = {.title = HOSTILE, .anchor = HOSTILE};
    const struct value names = document_text_list(&document, (const char *[]){HOSTILE}, 1);
    const struct picture_span span = {0, 8, HOSTILE, HOSTILE, 1, 1, names, names, .threads = 2};
    const struct line_picture picture = {64, 64, &span, 1};
    const struct histogram histogram = {HOSTILE, &(struct histogram_bar){1, 2, 3}, 1};

    (void)unused;
    document_add_fact(&document, document_add_facts(&document, &document.root, style), HOSTILE,
                      NULL, names);
    document_add_line(&document, document_add_verbatim(&document, &document.root, style), "%s",
                      HOSTILE);
    document_add_paragraph(&document, &document.root, style, "%s `%s` `%s", HOSTILE, HOSTILE,
                           HOSTILE);
    document_add_picture(&document, &document.root, style, &picture);
    document_add_histogram(&document, &document.root, style, &histogram);
    add_hostile_table(&document, style);

    (void)body_of(&document, &out);
    assert_true(occurrences(buffer_text(&out), TAMED) > 50);
    assert_int_equal(occurrences(buffer_text(&out), "hostile"),
                     occurrences(buffer_text(&out), TAMED));
}

static bool is_linked(const char *link)
{
    AUTO_DOCUMENT struct document document = {0};
    CLEANUP(buffer_release) struct buffer out = {0};
    struct table *table = document_add_table(&document, &document.root, STYLE(.anchor = "here"),
                                             SHAPE(one_column, 0));
    struct table_row *row =
        document_add_row(&document, table, (struct value[]){value_text("label")});

    require(row);
    row->link = link;
    document_add_paragraph(&document, &document.root,
                           STYLE(.anchor = "unseen", .only = FORMAT_TEXT), "x");
    return strstr(body_of(&document, &out), ">label</a>") != NULL;
}

static void links_lead_only_within_the_page_or_beside_it(void **unused)
{
    static const char *const refused[] = {
        "#absent",
        "#unseen",
        "javascript:void(0)",
        " javascript:void(0)",
        "data:text/html,x",
        "//example.invalid/",
        "\\\\example.invalid",
        "https://example.invalid/",
        "",
    };

    (void)unused;
    assert_true(is_linked("#here"));
    assert_true(is_linked("../2026-01-31/index.html#3f2a"));
    for (size_t i = 0; i < LENGTH_OF(refused); i++) {
        assert_false(is_linked(refused[i]));
    }
}

static void spans_are_clipped_to_the_line_and_split_between_strips(void **unused)
{
    AUTO_DOCUMENT struct document document = {0};
    CLEANUP(buffer_release) struct buffer out = {0};
    const struct picture_span spans[] = {
        {.offset = 3, .name = "of unknown size"},
        {.offset = 60, .bytes = UINT64_MAX, .name = "huge"},
        {.offset = 128, .bytes = 8, .name = "outside"},
    };
    const struct line_picture picture = {128, 64, spans, LENGTH_OF(spans)};

    (void)unused;
    document_add_picture(&document, &document.root, NO_STYLE, &picture);
    const char *body = body_of(&document, &out);
    assert_int_equal(occurrences(body, "grid-column:"), 3);
    assert_non_null(strstr(body, "grid-column:4/span 1\""));
    assert_non_null(strstr(body, "grid-column:61/span 4\""));
    assert_non_null(strstr(body, "grid-column:1/span 64\""));
}

static void what_only_programs_read_leaves_no_trace(void **unused)
{
    AUTO_DOCUMENT struct document document = {0};
    CLEANUP(buffer_release) struct buffer out = {0};
    struct section *group = document_add_group(&document, &document.root, STYLE(.title = "secret"));
    struct table *table =
        document_add_table(&document, &document.root, NO_STYLE, SHAPE(one_column, 0));
    struct table_row *row =
        document_add_row(&document, table, (struct value[]){value_text("secret")});

    (void)unused;
    require(row);
    row->only = FOR_PROGRAMS;
    document_add_fact(&document, document_add_facts(&document, group, NO_STYLE), NULL, "key",
                      value_text("secret"));
    assert_null(strstr(body_of(&document, &out), "secret"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_stays_text_wherever_it_goes),
        cmocka_unit_test(links_lead_only_within_the_page_or_beside_it),
        cmocka_unit_test(spans_are_clipped_to_the_line_and_split_between_strips),
        cmocka_unit_test(what_only_programs_read_leaves_no_trace),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
