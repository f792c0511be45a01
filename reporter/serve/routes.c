#include "reporter/serve/routes.h"

#include <string.h>

#include "common/profile/finding_id.h"
#include "common/util/text.h"
#include "reporter/serve/metrics.h"
#include "reporter/serve/pages/pages.h"

#define SELECTING " since until service host label "
#define HISTS_VALUES                                                                             \
    " format sort fields group-sort-idx percent-limit top comms dsos symbols symbol-filter pid " \
    "tid socket-filter percentage event cpu time call-graph max-stack "
#define HISTS_FLAGS                                                                          \
    " hierarchy show-nr-samples show-total-period show-cpu-utilization percentiles verbose " \
    "group skip-empty stats header header-only hide-unresolved children inverted inline "

enum {
    SHORTEST_ID = 4
};

static const struct serve_route routes[] = {
    {"/", .fill_page = pages_fill_overview, .values = " verdict top ", .flags = " all double-cl "},
    {ROUTE_FINDINGS_PATH, .fill_page = pages_fill_finding, .values = " ",
     .flags = " double-cl reorder "},
    {"/compare", .fill_page = pages_fill_comparison,
     .values = " build against old-since old-until old-host old-label old-build format ",
     .flags = " all double-cl "},
    {"/c2c", .fill_page = pages_fill_lines, .values = " top ", .flags = " double-cl "},
    {"/functions", .fill_page = pages_fill_functions, .values = " top ", .flags = " double-cl "},
    {"/mem", .fill_page = pages_fill_memory, .values = " top ", .flags = " double-cl "},
    {"/report", .fill_page = pages_fill_events, .values = " top ", .flags = " double-cl "},
    {"/metrics", .write_metrics = serve_metrics_write, .values = " ", .flags = " double-cl "},
    {"/api/hunt", "hunt", .values = " format explain top percent-limit verdict dsos ",
     .flags = " all double-cl "},
    {"/api/diff", "diff", .values = " format baseline top percent-limit min-change dsos ",
     .flags = " all any-host double-cl "},
    {"/api/fix", "fix", .values = " format finding ", .flags = " all reorder double-cl "},
    {"/api/c2c", "c2c",
     .values = " format display coalesce percent-limit top call-graph depth time cpu ",
     .flags =
         " stats functions node-info double-cl show-all instances full-symbols source verbose "},
    {"/api/mem", "mem", .values = HISTS_VALUES "type ",
     .flags = HISTS_FLAGS "period-weighted phys-data data-page-size type-profile "},
    {"/api/report", "report", .values = HISTS_VALUES, .flags = HISTS_FLAGS "mem-mode "},
};

static bool is_finding_path(const char *path)
{
    if (!text_starts_with(path, ROUTE_FINDINGS_PATH)) {
        return false;
    }
    const char *id = path + strlen(ROUTE_FINDINGS_PATH);
    size_t digits = strspn(id, "0123456789abcdef");
    return !id[digits] && digits >= SHORTEST_ID && digits <= FINDING_ID_DIGITS;
}

const struct serve_route *serve_route_find(const char *path)
{
    for (size_t i = 0; i < LENGTH_OF(routes); i++) {
        bool takes_id = strcmp(routes[i].path, ROUTE_FINDINGS_PATH) == 0;

        if (takes_id ? is_finding_path(path) : strcmp(routes[i].path, path) == 0) {
            return &routes[i];
        }
    }
    return NULL;
}

static bool is_listed(const char *names, const char *name)
{
    size_t length = strlen(name);

    if (length == 0 || strchr(name, ' ')) {
        return false;
    }
    for (const char *at = strstr(names, name); at; at = strstr(at + 1, name)) {
        if (at[-1] == ' ' && at[length] == ' ') {
            return true;
        }
    }
    return false;
}

bool serve_route_selects(const char *name)
{
    return is_listed(SELECTING, name);
}

bool serve_route_is_flag(const struct serve_route *route, const char *name)
{
    bool is_negated = route->command && text_starts_with(name, "no-");

    return is_listed(route->flags, is_negated ? name + strlen("no-") : name);
}

bool serve_route_check(const struct serve_route *route, const struct serve_request *request,
                       const char **wrong, struct error *error)
{
    for (size_t i = 0; i < request->parameters.count; i++) {
        const char *name = request->parameters.items[i].name;
        const char *value = request->parameters.items[i].value;
        bool is_flag = serve_route_is_flag(route, name);

        *wrong = name;
        if (is_flag && !serve_request_means_on(value) && !serve_request_means_off(value)) {
            return failure_usage(error, "%s: it is a flag, so give it no value, 1 or 0", name);
        }
        if (!is_flag && !serve_route_selects(name) && !is_listed(route->values, name)) {
            return failure_usage(error, "unknown parameter '%.100s'; this address takes:%s%s%.*s",
                                 name, SELECTING, route->values + 1,
                                 (int)max_u64(strlen(route->flags), 2) - 2, route->flags + 1);
        }
    }
    return true;
}
