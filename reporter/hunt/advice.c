#include "reporter/hunt/advice.h"

#include <inttypes.h>
#include <string.h>

#include "common/util/text.h"
#include "reporter/fix/proposal_words.h"
#include "reporter/hunt/adviser.h"
#include "reporter/hunt/byte_map.h"
#include "reporter/hunt/wording.h"

enum {
    /* Advice is about the fields with at least one part in this many of the writes or contention.
     */
    NOTABLE_PARTS = 50,
    PROPOSALS_LISTED = 4,
};

#define REMAINDER_ADVICE                                                                        \
    "Some of the contention will remain, on bytes that threads truly share. For those, keep a " \
    "copy per thread or write less often."

static const struct finding_line *first_line_judged(const struct findings *findings,
                                                    const struct finding *finding,
                                                    enum verdict verdict)
{
    for (size_t i = 0; i < finding->line_count; i++) {
        const struct line_row *line = findings_line(findings, finding->lines[i].line);

        if (verdict_conclude(&line->judged).verdict == verdict) {
            return &finding->lines[i];
        }
    }
    return NULL;
}

size_t advice_choose_lines(const struct findings *findings, const struct finding *finding,
                           const struct finding_line *lines[TYPICAL_LINE_LIMIT])
{
    lines[0] = first_line_judged(findings, finding, finding->conclusion.verdict);
    if (!lines[0] && finding->conclusion.verdict == VERDICT_MIXED) {
        lines[0] = first_line_judged(findings, finding, VERDICT_FALSE_SHARING);
        lines[1] = first_line_judged(findings, finding, VERDICT_TRUE_SHARING);
        if (lines[0] && lines[1]) {
            return 2;
        }
    }
    lines[0] = lines[0] ? lines[0] : &finding->lines[0];
    return 1;
}

static bool suggests_lock(const char *name)
{
    if (!name) {
        return false;
    }
    for (const char *at = strcasestr(name, "lock"); at; at = strcasestr(at + 1, "lock")) {
        if (at == name || !strchr("bcBC", at[-1])) {
            return true;
        }
    }
    return strcasestr(name, "mutex") != NULL;
}

static bool is_lock(const struct adviser *adviser, const struct field_use *field)
{
    const struct profile *profile = adviser->findings->profile;

    const char *library = field->code[0].dso;
    bool is_atomic_in_libc =
        adviser->line->counts.locks > 0 && !field->name &&
        (text_starts_with(library, "libc.so") || text_starts_with(library, "libpthread"));

    return is_atomic_in_libc || suggests_lock(field->label) ||
           suggests_lock(field_use_main_writer(field)) ||
           (field->member && suggests_lock(profile_text(profile, field->member->field_type)));
}

static bool is_truly_shared(const struct field_use *field)
{
    return field_use_is_written(field) && field->most_threads > 1;
}

static void advise_on_shared_bytes(struct adviser *adviser, const field_set *shared)
{
    bool any_lock = false;

    for (size_t i = 0; i < shared->count; i++) {
        any_lock |= is_lock(adviser, shared->items[i]);
    }
    adviser_say(adviser, "Padding will not help %s: the threads need the same bytes.",
                adviser_list(adviser, shared, true));
    if (any_lock) {
        adviser_say(adviser,
                    "A lock seems to be involved. Take it less often, by batching the work under "
                    "it, or split it into one per shard of the data.");
    } else {
        adviser_say(
            adviser,
            "%s, and combine the parts when the value is needed; or write less often: batch "
            "updates, and skip stores that change nothing.",
            adviser->language->phrases.copy_per_thread);
    }
}

static void advise_on_true_sharing(struct adviser *adviser)
{
    AUTO_ARRAY field_set written = {0};

    for (size_t i = 0; i < adviser->notable.count; i++) {
        if (field_use_is_written(adviser->notable.items[i])) {
            adviser_include(adviser, &written, adviser->notable.items[i]);
        }
    }
    advise_on_shared_bytes(adviser, written.count ? &written : &adviser->notable);
}

static void advise_on_mixed_sharing(struct adviser *adviser)
{
    AUTO_ARRAY field_set shared = {0};
    AUTO_ARRAY field_set others = {0};
    size_t private_count = 0;

    for (size_t i = 0; i < adviser->notable.count; i++) {
        const struct field_use *field = adviser->notable.items[i];

        adviser_include(adviser, is_truly_shared(field) ? &shared : &others, field);
        private_count += field_use_is_written(field) && !is_truly_shared(field);
    }
    if (shared.count == 0 || others.count == 0) {
        adviser_on_false_sharing(adviser);
        adviser_say(adviser, REMAINDER_ADVICE);
        return;
    }
    adviser_say(adviser,
                "Move %s%s at least %" PRIu64 " bytes away from %s, which several threads share.",
                adviser_list(adviser, &others, true),
                private_count >= others.count ? ", each used by one thread," : "",
                adviser->block_bytes, adviser_list(adviser, &shared, false));
    if (private_count > 1 && !adviser_on_array(adviser, &others)) {
        adviser_say(adviser, "Of those, keep what different threads write on different lines too.");
    }
    advise_on_shared_bytes(adviser, &shared);
}

/* Makes it the line at hand. */
static void find_notable(struct adviser *adviser, const struct finding_line *line)
{
    struct field_uses fields =
        fields_of(adviser->document, adviser->findings, adviser->finding, line, 1);
    uint128 writes = 0;
    uint128 contention = 0;

    for (size_t i = 0; i < fields.count; i++) {
        writes += fields.items[i].counts.writes;
        contention += fields.items[i].counts.contention;
    }
    adviser->line = findings_line(adviser->findings, line->line);
    adviser->notable.count = 0;
    for (size_t i = 0; i < fields.count; i++) {
        const struct use_counts *counts = &fields.items[i].counts;

        if ((uint128)counts->writes * NOTABLE_PARTS > writes ||
            (uint128)counts->contention * NOTABLE_PARTS > contention) {
            adviser_include(adviser, &adviser->notable, &fields.items[i]);
        }
    }
    /* Evenly used bytes, such as those of a char array, are all alike. */
    for (size_t i = 0, wanted = adviser->notable.count ? 0 : fields.count; i < wanted; i++) {
        adviser_include(adviser, &adviser->notable, &fields.items[i]);
    }
}

static void advise_on_line(struct adviser *adviser, const struct finding_line *line,
                           enum verdict verdict)
{
    find_notable(adviser, line);
    if (adviser->notable.count == 0) {
        return;
    }
    if (verdict == VERDICT_FALSE_SHARING) {
        adviser_on_false_sharing(adviser);
    } else if (verdict == VERDICT_TRUE_SHARING) {
        advise_on_true_sharing(adviser);
    } else {
        advise_on_mixed_sharing(adviser);
    }
}

static void advise_on_proposals(struct adviser *adviser, const struct proposals *proposals)
{
    struct document *document = adviser->document;
    bool may_patch = false;

    for (size_t i = 0; i < min_u64(proposals->list.count, PROPOSALS_LISTED); i++) {
        const struct proposal *proposal = &proposals->list.items[i];
        const char *effect = proposal_words_effect(document, proposal);

        adviser_say(adviser, "%s%s%s", proposal_words_edit(document, proposal, adviser->language),
                    effect ? " " : "", effect ? effect : "");
        may_patch |=
            proposal->kind == PROPOSAL_LAYOUT && effect && proposal->shape->language->syntax;
    }
    if (adviser->finding->kind == LINE_SHARED_FILE) {
        adviser_say(adviser,
                    "It lives in a shared file, so all that use the file must change too.");
    } else if (may_patch) {
        adviser_say(adviser, "hitmap fix shows the new layout, and writes the patch.");
    }
}

/* What is left of mixed sharing once the proposals are followed. */
static void advise_on_remainder(struct adviser *adviser, const struct finding_line *line)
{
    AUTO_ARRAY field_set shared = {0};

    find_notable(adviser, line);
    for (size_t i = 0; i < adviser->notable.count; i++) {
        if (is_truly_shared(adviser->notable.items[i])) {
            adviser_include(adviser, &shared, adviser->notable.items[i]);
        }
    }
    if (shared.count) {
        advise_on_shared_bytes(adviser, &shared);
    } else {
        adviser_say(adviser, REMAINDER_ADVICE);
    }
}

static const char *advice_without_sharing(struct conclusion conclusion)
{
    if (conclusion.verdict == VERDICT_SINGLE_THREAD) {
        return "The layout is not at fault. If the cost matters, keep the thread on one CPU or "
               "node, with taskset or sched_setaffinity.";
    }
    if (conclusion.because == JUDGED_READ_ONLY) {
        return "Change nothing: some Intel CPUs report the forwarding of a clean line as a HITM.";
    }
    if (conclusion.because == JUDGED_NO_WRITER) {
        return "Find the writer before changing anything: record stores as well as loads, for "
               "longer, and on the whole system, in case the kernel or another process writes it.";
    }
    return "Record for longer, or on more hosts, before changing anything.";
}

static enum language_id language_of_line(const struct findings *findings, row_id line)
{
    const struct profile *profile = findings->profile;
    struct line_accesses accesses = findings_accesses_of(findings, line);
    enum language_id language = findings_line(findings, line)->kernel ? LANGUAGE_KERNEL : 0;
    size_t count;
    const struct conflict_row *conflicts =
        findings_rows_of(findings, TABLE_CONFLICTS, line, &count);

    for (size_t i = 0; i < count && !language; i++) {
        language =
            conflicts[i].language < LANGUAGE_COUNT ? (enum language_id)conflicts[i].language : 0;
    }
    for (size_t i = 0; i < accesses.count && !language; i++) {
        const struct site_row *site = profile_row(profile, TABLE_SITES, accesses.rows[i].site);

        language = language_of_source(profile_text(profile, site->source));
    }
    return language;
}

const struct language *advice_language(const struct findings *findings,
                                       const struct finding *finding)
{
    return language_of(language_of_line(findings, finding->lines[0].line));
}

struct advice advice_make(struct document *document, const struct findings *findings,
                          const struct finding *finding)
{
    CLEANUP(proposals_release) struct proposals proposals = {0};
    const struct finding_line *lines[TYPICAL_LINE_LIMIT];
    struct adviser adviser = {
        .document = document,
        .findings = findings,
        .finding = finding,
        .language = advice_language(findings, finding),
        .block_bytes = byte_map_block_bytes(findings, finding),
    };

    size_t line_count = advice_choose_lines(findings, finding, lines);

    if (!proposals_make(findings, finding, false, &proposals)) {
        document->failed = true;
    } else if (!finding_is_sharing(finding) && proposals.paired_line_share > 0.5) {
        adviser_say(&adviser,
                    "Another thread writes the neighbouring line, and many CPUs fetch lines in "
                    "aligned pairs. Add --double-cl to judge the two as one.");
    } else if (!finding_is_sharing(finding)) {
        adviser_say(&adviser, "%s", advice_without_sharing(finding->conclusion));
    } else if (proposals.list.count > 0) {
        advise_on_proposals(&adviser, &proposals);
        if (finding->conclusion.verdict == VERDICT_MIXED) {
            advise_on_remainder(&adviser, lines[line_count - 1]);
        }
    } else if (line_count == 1) {
        advise_on_line(&adviser, lines[0], finding->conclusion.verdict);
    } else {
        advise_on_line(&adviser, lines[0], VERDICT_FALSE_SHARING);
        advise_on_line(&adviser, lines[1], VERDICT_TRUE_SHARING);
    }
    free(adviser.notable.items);
    return adviser.advice;
}
