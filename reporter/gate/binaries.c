#include "reporter/gate/binaries.h"

#include "common/profile/finding_totals.h"
#include "common/util/near_names.h"

static bool is_listed(const string_list *binaries, const char *name)
{
    return finding_choice_takes_program(binaries, finding_id_program_key(name));
}

static bool is_wanted(const void *binaries, const struct finding *finding)
{
    return is_listed(binaries, finding->dso) || is_listed(binaries, finding->code_dso);
}

bool binaries_keep_findings(const string_list *binaries, struct findings *findings,
                            struct error *error)
{
    CLEANUP(buffer_release) struct buffer note = {0};
    struct coverage *coverage = &findings->coverage;

    if (binaries->count == 0) {
        return true;
    }
    for (size_t i = 0; i < binaries->count; i++) {
        buffer_printf(&note, "%s%s", i ? "," : "only findings in ", binaries->items[i]);
    }
    buffer_append_text(&note, " are given; their shares are of all binaries' cost");
    /* The sum of the minor findings is that of every binary's. */
    findings->left_out.share = 0;

    const char *text = note.failed ? NULL : arena_strdup(&coverage->text, buffer_text(&note));
    return (text && ARRAY_PUSH(&coverage->notes, text) &&
            findings_keep(findings, is_wanted, binaries)) ||
           failure_memory(error);
}

/* Lists the names of its binaries, unless one of them is wanted. False when memory runs out. */
static bool look_for_match(const string_list *binaries, const struct findings *findings,
                           string_list *existing, bool *has_match)
{
    const struct binary_row *rows = profile_rows(findings->profile, TABLE_BINARIES);

    *has_match |= findings->count > 0;
    for (size_t i = 0; !*has_match && i < profile_count(findings->profile, TABLE_BINARIES); i++) {
        const char *name = profile_text(findings->profile, rows[i].name);

        *has_match = is_listed(binaries, name);
        if (!ARRAY_PUSH(existing, name)) {
            return false;
        }
    }
    return true;
}

bool binaries_check_match(const string_list *binaries, const struct findings *findings,
                          const struct findings *other, struct error *error)
{
    AUTO_ARRAY string_list existing = {0};
    bool has_match = binaries->count == 0;

    if (!look_for_match(binaries, findings, &existing, &has_match) ||
        (other && !look_for_match(binaries, other, &existing, &has_match))) {
        return failure_memory(error);
    }
    return has_match || near_names_fail("--dsos", binaries, "sampled binary", &existing, error);
}
