/* perf's own views of the selection: their leading rows, and links to the rest. */
#include <inttypes.h>

#include "reporter/c2c/c2c.h"
#include "reporter/coverage/view.h"
#include "reporter/hists/hists.h"
#include "reporter/page/legend.h"
#include "reporter/serve/pages/address.h"
#include "reporter/serve/pages/frame.h"
#include "reporter/serve/pages/pages.h"

#define MEMORY_FIELDS "overhead,sym,dso,op,cache,memory,snoop,dtlb"

enum {
    DEFAULT_TOP = 100,
    MORE_FACTOR = 10,
};

struct perf_view {
    const char *title;
    const char *download; /* the address of the same view, with all its rows */
    uint64_t top;
    struct serve_data *data;
};

static bool open_view(struct serve_page *page, struct perf_view *view, struct serve_needs needs,
                      struct error *error)
{
    struct document *document = &page->document;

    view->top = DEFAULT_TOP;
    if (!serve_page_read_number(page, "top", &view->top, error) ||
        !serve_page_load(page, &page->selection, needs, &view->data, error) ||
        !serve_page_require_recordings(page, view->data, error)) {
        return false;
    }
    struct section *links = frame_add(page, view->title, view->data);
    frame_add_downloads(page, links, view->download);
    if (view->top) {
        const char *more =
            document_printf(document, "%" PRIu64, min_u64(view->top, UINT32_MAX) * MORE_FACTOR);
        const struct value rows[] = {
            DOCUMENT_TEXT(document, "up to %" PRIu64 " in each table", view->top),
            document_link(document, DOCUMENT_TEXT(document, "show %s", more),
                          address_with(page,
                                       address_of(page, page->request->path + 1, &page->selection),
                                       "top", more)),
        };

        document_add_fact(document, links, "Rows", NULL,
                          document_list(document, rows, LENGTH_OF(rows)));
    }
    coverage_add_notes(document, &document->root, view->data->findings.coverage.notes);
    return true;
}

static bool fill_c2c(struct serve_page *page, enum c2c_part part, struct perf_view view,
                     struct error *error)
{
    struct c2c_options options = {
        .part = part,
        .depth = part == C2C_FUNCTIONS ? 1 : 0,
        .formats = FORMAT_HTML,
        .double_lines = page->span == SPAN_DOUBLE,
        .no_summary = true,
    };
    const struct serve_needs needs = {{.tables = c2c_tables(&options)},
                                      .tables_if_single = c2c_tables_if_single(&options)};

    if (!open_view(page, &view, needs, error)) {
        return false;
    }
    options.top = view.top;
    legend_add_c2c(&page->document, &page->document.root, part);
    return c2c_add_report(&page->document, &page->document.root, &view.data->findings.coverage,
                          &options, error);
}

static bool fill_hists(struct serve_page *page, struct hists_options options, struct perf_view view,
                       struct error *error)
{
    struct serve_needs needs = {0};

    options.format = FORMAT_HTML;
    options.call_graph = "none";
    if (!hists_needs(&options, &needs.needs, NULL, error) ||
        !open_view(page, &view, needs, error)) {
        return false;
    }
    options.top = view.top;
    legend_add_hists(&page->document, &page->document.root, options.memory);
    return hists_add_report(&page->document, &page->document.root, view.data->profile, &options,
                            error);
}

bool pages_fill_lines(struct serve_page *page, struct error *error)
{
    const char *download = address_of(page, "api/c2c", &page->selection);

    return fill_c2c(page, C2C_LINES, (struct perf_view){"cache lines", .download = download},
                    error);
}

bool pages_fill_functions(struct serve_page *page, struct error *error)
{
    const char *download =
        address_with(page, address_of(page, "api/c2c", &page->selection), "functions", "1");

    return fill_c2c(page, C2C_FUNCTIONS, (struct perf_view){"functions", .download = download},
                    error);
}

bool pages_fill_memory(struct serve_page *page, struct error *error)
{
    const char *download =
        address_with(page, address_of(page, "api/mem", &page->selection), "fields", MEMORY_FIELDS);

    return fill_hists(page, (struct hists_options){.memory = true, .fields = MEMORY_FIELDS},
                      (struct perf_view){"memory", .download = download}, error);
}

bool pages_fill_events(struct serve_page *page, struct error *error)
{
    const char *download =
        address_with(page, address_of(page, "api/report", &page->selection), "group", "1");

    return fill_hists(page, (struct hists_options){.force_group = true, .no_children = true},
                      (struct perf_view){"events", .download = download}, error);
}
