/* The -g option: how the call chains under a row are shown. */
#ifndef REPORTER_HISTS_CALL_GRAPH_STYLE_H
#define REPORTER_HISTS_CALL_GRAPH_STYLE_H

#include "reporter/hists/options.h"

enum graph_kind {
    GRAPH_NONE,
    GRAPH_TREE,    /* percentages of the event's total */
    GRAPH_FRACTAL, /* percentages of the branch above */
    GRAPH_FLAT,    /* whole chains, a frame to a line */
    GRAPH_FOLDED,  /* whole chains, each on one line */
};

enum graph_value {
    GRAPH_PERCENT,
    GRAPH_PERIOD,
    GRAPH_SAMPLES,
};

struct call_graph_style {
    enum graph_kind kind;
    enum graph_value value;
    double threshold;     /* percent */
    uint64_t print_limit; /* chains or branches under one row; 0: all */
    bool rows_by_depth;   /* at equal Children; perf cannot do this under -g none */
    bool callers_first;   /* from the outermost frame inward */
};

MUST_CHECK bool call_graph_style_parse(const struct hists_options *options,
                                       struct call_graph_style *style, struct error *error);

#endif
