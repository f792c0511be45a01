/* What every served page starts from: the selection in its address, and the recordings in that. */
#ifndef REPORTER_SERVE_PAGES_PAGE_H
#define REPORTER_SERVE_PAGES_PAGE_H

#include "common/util/timestamp.h"
#include "reporter/hunt/findings.h"
#include "reporter/serve/routes.h"
#include "reporter/serve/site.h"

/* What one selection holds. */
struct serve_data {
    struct profile *profile;
    struct gaps gaps;
    struct findings findings; /* unless they were asked for, only their coverage */
    size_t known_keys;        /* how many the page had once it was read */
    struct serve_data *next;
};

/* The caller zeroes it and sets the first three fields, which are borrowed. */
struct serve_page {
    const struct serve_site *site;
    const struct serve_route *route;
    const struct serve_request *request;

    struct document document; /* also owns the lists of selections */
    enum format format;
    struct selection selection;
    enum line_span span;
    /* Of a large fleet, only these findings are read, and those that any earlier query read. */
    struct finding_choice choice;
    bool needs_every_finding;
    struct row_set keys;
    struct serve_data *loaded; /* a list, since the document borrows from them all */
    struct gaps gaps;          /* for a page that joins those of several */
    uint64_t started_ns;
    bool is_partial;
    bool is_not_found;
    bool has_frame;
};

/* With no time in its address, a cluster's page has the newest day and the one before. */
MUST_CHECK bool serve_page_open(struct serve_page *page, struct error *error);
void serve_page_release(struct serve_page *page);

/* Reads since, until, host and label, each with `prefix` before its name, and service. */
MUST_CHECK bool serve_page_read_selection(struct serve_page *page, const char *prefix,
                                          struct selection *selection, struct error *error);

/* Leaves `number` as it is if the parameter is not given. */
MUST_CHECK bool serve_page_read_number(const struct serve_page *page, const char *name,
                                       uint64_t *number, struct error *error);

/* The page owns what these two load, which may hold no recording. */
MUST_CHECK bool serve_page_load(struct serve_page *page, const struct selection *selection,
                                struct serve_needs needs, struct serve_data **data,
                                struct error *error);
MUST_CHECK bool serve_page_load_findings(struct serve_page *page, const struct selection *selection,
                                         struct serve_data **data, struct error *error);

/*
 * Reads the findings again if later queries have read some that it may have added up, so that a
 * comparison does not take them for gone. The document must not borrow from it yet.
 */
MUST_CHECK bool serve_page_catch_up(struct serve_page *page, const struct selection *selection,
                                    struct serve_data *data, struct error *error);

/* Frees what it holds now, for data from which the document borrows nothing. */
void serve_data_release(struct serve_data *data);

static inline bool serve_data_is_empty(const struct serve_data *data)
{
    return data->findings.coverage.recordings == 0;
}

/* Fails, as not found, if the selection holds no recording. */
MUST_CHECK bool serve_page_require_recordings(struct serve_page *page,
                                              const struct serve_data *data, struct error *error);

/* Whether a part that the page can do without may still begin a query. */
bool serve_page_has_time(const struct serve_page *page);

/* Makes the page say this, under the form with which to ask something else. */
void serve_page_show_failure(struct serve_page *page, const char *message);

static inline uint64_t serve_day_of(uint64_t time_ns)
{
    return time_ns - time_ns % NS_PER_DAY;
}

#endif
