/* One finding: its line and code, its history, its fix, and its cost by build, service and host. */
#include <string.h>

#include "reporter/fix/view.h"
#include "reporter/hunt/breakdown.h"
#include "reporter/hunt/detail.h"
#include "reporter/hunt/wording.h"
#include "reporter/model/suggestion.h"
#include "reporter/serve/pages/address.h"
#include "reporter/serve/pages/frame.h"
#include "reporter/serve/pages/history.h"
#include "reporter/serve/pages/pages.h"

static bool can_be_padded(const struct finding *finding)
{
    return finding_is_sharing(finding) && finding->conclusion.verdict != VERDICT_TRUE_SHARING;
}

static bool add_fix(struct serve_page *page, struct section *links, const struct findings *findings,
                    const struct finding *finding, struct error *error)
{
    CLEANUP(source_tree_release) struct source_tree tree = {0};
    CLEANUP(fix_patch_release) struct fix_patch patch = {0};
    struct document *document = &page->document;
    const struct fix_options options = {
        .wanted = address_list_of(page, finding->id.text),
        .may_reorder = serve_request_has_flag(page->request, "reorder"),
        .tree = page->site->source_folders.count ? &tree : NULL,
    };
    const char *here = address_of(page, page->request->path + 1, &page->selection);
    const char *download = address_with(page, address_of(page, "api/fix", &page->selection),
                                        "finding", finding->id.text);
    struct value list = value_empty_list();

    if (!source_tree_open(&page->site->source_folders, &tree, error) ||
        !fix_add_fixes(document, findings, &options, &patch, error)) {
        return false;
    }
    if (patch.diff.size > 0) {
        document_append(
            document, &list,
            address_download(
                page, options.may_reorder ? address_with(page, download, "reorder", "1") : download,
                "patch", "download the patch"));
    }
    document_append(
        document, &list,
        document_link(document,
                      value_text(options.may_reorder ? "only pad" : "allow moving fields"),
                      document_printf(
                          document, "%s#fixes",
                          options.may_reorder ? here : address_with(page, here, "reorder", "1"))));
    document_add_fact(document, links, "Fix", NULL, list);
    if (!options.tree) {
        suggestion_add(
            document, &document->root, 0,
            "This server has no --source-dir. To get the patch, run this in the source folder.",
            "fix", document_printf(document, "--finding %s --format patch", finding->id.text));
    }
    return true;
}

static struct section *add_chapter(struct serve_page *page, const char *title, const char *anchor)
{
    return hunt_add_part(&page->document, &page->document.root,
                         STYLE(.title = title, .anchor = anchor));
}

static void add_builds(struct serve_page *page, const struct finding_facts *facts)
{
    struct section *group = add_chapter(page, "Builds", "builds");
    struct table *table = breakdown_add_builds(&page->document, group, facts, SIZE_MAX);
    const struct build_cost *build = facts->builds.items;
    const char *compare =
        address_with(page, address_of(page, "compare", &page->selection), "against", "rest");

    if (facts->builds.count < 2) {
        return;
    }
    for (struct table_row *row = table ? table->rows : NULL; row; row = row->next, build++) {
        row->link = *build->build_id ? address_with(page, compare, "build", build->build_id) : NULL;
    }
    suggestion_add_legend(&page->document, group, "A build's link compares it with the rest.");
}

static void add_services(struct serve_page *page, const struct finding *finding)
{
    struct table *table = breakdown_add_services(
        &page->document, add_chapter(page, "Services", "services"), finding, SIZE_MAX);
    const char *const *name = finding->worth.services;
    struct selection own = page->selection;

    for (struct table_row *row = table ? table->rows : NULL; row; row = row->next, name++) {
        own.services = address_list_of(page, address_literal(page, *name));
        row->link = address_of(page, "", &own);
    }
}

static void add_hosts(struct serve_page *page, const struct finding_facts *facts)
{
    const char *title = document_printf(&page->document, "Hosts (%zu)", facts->worst_hosts.count);
    struct table *table =
        breakdown_add_hosts(&page->document, add_chapter(page, title, "hosts"), facts);
    const struct host_burden *host = facts->worst_hosts.items;
    struct selection own = page->selection;

    for (struct table_row *row = table ? table->rows : NULL; row; row = row->next, host++) {
        own.hosts = address_list_of(page, address_literal(page, host->name));
        row->link = address_of(page, "", &own);
    }
}

static bool find_finding(struct serve_page *page, const struct serve_data *data,
                         const struct finding **finding, struct error *error)
{
    const char *id = page->choice.id;

    if (findings_choose(&data->findings, id, finding, error)) {
        return true;
    }
    page->is_not_found = true;
    frame_add(page, id, data);
    /* With several that start so, the message lists them. */
    return *finding ? false
                    : failure(error,
                              "this selection has no finding %s. It has gone, or was not sampled "
                              "here: try a longer time, or the whole fleet",
                              id);
}

bool pages_fill_finding(struct serve_page *page, struct error *error)
{
    struct document *document = &page->document;
    const struct finding *finding = NULL;
    struct finding_facts facts;
    struct serve_data *data;

    page->choice.id = page->request->path + strlen(ROUTE_FINDINGS_PATH);
    if (!serve_page_load_findings(page, &page->selection, &data, error) ||
        !serve_page_require_recordings(page, data, error) ||
        !find_finding(page, data, &finding, error)) {
        return false;
    }
    struct section *links = frame_add(page, wording_title(document, finding), data);
    const char *download = address_with(page, address_of(page, "api/hunt", &page->selection),
                                        "explain", finding->id.text);
    frame_add_downloads(page, links, address_with(page, download, "all", "1"));

    const char *verdict = document_printf(
        document, "%s: %s%s", finding->object, wording_verdict(finding->conclusion.verdict),
        finding->evidence == EVIDENCE_INFERRED ? " (inferred)" : "");
    detail_add(
        document,
        document_add_group(document, &document->root,
                           STYLE(.title = verdict, .anchor = "finding", .flags = SECTION_INDENTED,
                                 .tone = wording_verdict_tone(finding->conclusion.verdict))),
        &data->findings, finding, DETAIL_WITHOUT_BREAKDOWNS);
    if (!history_add(page, links, data, finding, error) ||
        (can_be_padded(finding) && !add_fix(page, links, &data->findings, finding, error))) {
        return false;
    }
    finding_facts_gather(document, &data->findings, finding,
                         (struct facts_request){.hosts = SIZE_MAX, .builds = true}, &facts);
    add_builds(page, &facts);
    add_services(page, finding);
    add_hosts(page, &facts);
    hunt_add_coverage(document, &document->root, &data->findings, NULL);
    return true;
}
