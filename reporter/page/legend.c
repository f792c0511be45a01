#include "reporter/page/legend.h"

#include "reporter/model/suggestion.h"

void legend_add_c2c(struct document *document, struct section *parent, enum c2c_part part)
{
    if (part == C2C_LINES) {
        suggestion_add_legend(
            document, parent,
            "A line's percentage is of the contended loads of all lines. An "
            "access's percentages are of its own line's loads or stores of that kind.");
    } else if (part == C2C_FUNCTIONS) {
        suggestion_add_legend(document, parent,
                              "Cycles is a function's part of the latency of all the listed "
                              "readers' loads from contended lines.");
    }
}

void legend_add_hists(struct document *document, struct section *parent, bool memory)
{
    suggestion_add_legend(document, parent,
                          memory
                              ? "Overhead is a row's part of the event's summed latency. A "
                                "breakdown, such as Cache or Snoop, splits the row's own overhead."
                              : "Overhead is a row's part of the event's summed period.");
}
