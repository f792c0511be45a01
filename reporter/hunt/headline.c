/* The one sentence that says what a report found. */
#include "reporter/hunt/listing.h"
#include "reporter/hunt/wording.h"
#include "reporter/hunt/worth.h"

/* Follows a headline that names nothing to fix. */
static const char *describe_unjudged(struct document *document, const struct coverage *coverage)
{
    if (!unjudged_is_much(&coverage->unjudged)) {
        return "";
    }
    return document_printf(
        document, " That is not a clean result: %s of the selection could not be judged%s.",
        wording_percent(document, coverage->unjudged.share),
        unjudged_cause_words(&coverage->unjudged));
}

static const char *describe_absence(struct document *document, const struct coverage *coverage)
{
    if (coverage_is_blind(coverage)) {
        return "Nothing is known about sharing: no recording has usable memory samples. Record "
               "with hitmap record, which picks a method that the machine has.";
    }
    return document_printf(
        document, "No contended cache line was seen in %s%s.%s",
        wording_counted(document, coverage->usable_samples, "usable sample"),
        coverage->blind_hosts
            ? document_printf(document, "; nothing is known about %s",
                              wording_counted(document, coverage->blind_hosts, "host"))
            : "",
        describe_unjudged(document, coverage));
}

/* Of the notable findings, the one that is worth most, if all are known to be worth too little. */
static const struct finding *find_best_if_negligible(const struct findings *findings)
{
    const struct finding *best = NULL;

    for (size_t i = 0; i < findings->count; i++) {
        const struct finding *finding = &findings->items[i];

        if (finding->suppressed_by || !listing_is_notable(finding)) {
            continue;
        }
        if (!worth_is_negligible(&finding->worth)) {
            return NULL;
        }
        if (!best || finding->worth.cpu_share > best->worth.cpu_share) {
            best = finding;
        }
    }
    return best;
}

size_t hunt_count_added_up(const struct findings *findings)
{
    size_t count = 0;

    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++) {
        count += findings->left_out.counts[verdict];
    }
    return count;
}

const char *hunt_headline(struct document *document, const struct findings *findings)
{
    CLEANUP(buffer_release) struct buffer text = {0};
    size_t sharing[VERDICT_COUNT] = {0};
    size_t sharing_count = 0;
    size_t unclear = findings->left_out.counts[VERDICT_UNCLEAR];
    size_t suppressed = 0;

    if (findings->count == 0 && hunt_count_added_up(findings) == 0) {
        return describe_absence(document, &findings->coverage);
    }
    for (size_t i = 0; i < findings->count; i++) {
        const struct finding *finding = &findings->items[i];

        if (finding->suppressed_by) {
            suppressed++;
        } else if (finding_is_sharing(finding)) {
            sharing[finding->conclusion.verdict]++;
            sharing_count++;
        } else {
            unclear += finding->conclusion.verdict == VERDICT_UNCLEAR;
        }
    }
    const struct finding *negligible = find_best_if_negligible(findings);
    if (negligible) {
        buffer_printf(&text, "Nothing found is worth fixing: the costliest takes %s. ",
                      worth_words(document, negligible));
    }
    if (sharing_count) {
        buffer_printf(
            &text, "Threads contend for %s: ", wording_counted(document, sharing_count, "object"));
        wording_append_verdict_counts(sharing, &text);
    } else {
        buffer_printf(&text, "No %ssharing was established", suppressed ? "unsuppressed " : "");
        if (unclear) {
            buffer_printf(&text, ", but the contention on %s is unexplained",
                          wording_counted(document, unclear, "object"));
        }
    }
    if (suppressed) {
        buffer_printf(&text, "; %s suppressed", wording_counted(document, suppressed, "finding"));
    }
    buffer_printf(&text, ".%s",
                  sharing_count && !negligible ? ""
                                               : describe_unjudged(document, &findings->coverage));
    return document_copy(document, &text);
}
