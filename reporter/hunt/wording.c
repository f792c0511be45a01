#include "reporter/hunt/wording.h"

#include "common/util/text.h"

const char *wording_verdict(enum verdict verdict)
{
    static const char *const words[VERDICT_COUNT] = {
        "false sharing", "true sharing", "mixed", "single thread", "unclear",
    };

    return words[verdict];
}

enum tone wording_verdict_tone(enum verdict verdict)
{
    static const enum tone tones[VERDICT_COUNT] = {
        TONE_BAD, TONE_WARNING, TONE_BAD, TONE_FAINT, TONE_FAINT,
    };

    return tones[verdict];
}

struct value wording_verdict_value(struct document *document, enum verdict verdict)
{
    return document_shown(document, value_text(verdict_name(verdict)), wording_verdict(verdict));
}

const char *wording_counted(struct document *document, uint64_t count, const char *noun)
{
    return document_printf(document, "%s %s%s", text_grouped(count).text, noun, text_plural(count));
}

const char *wording_percent(struct document *document, double fraction)
{
    if (fraction > 0 && fraction < 0.0005) {
        return "<0.1%";
    }
    return document_printf(document, "%.1f%%", 100 * fraction);
}

const char *wording_list_separator(size_t index, size_t count)
{
    if (index == 0) {
        return "";
    }
    return index + 1 == count ? " and " : ", ";
}

const char *wording_title(struct document *document, const struct finding *finding)
{
    bool names_its_binary = finding->kind == LINE_STATIC || finding->kind == LINE_CODE;

    if (names_its_binary || finding->kind == LINE_SHARED_FILE) {
        return finding->object;
    }
    return document_printf(document, "%s in %s", finding->object, finding->dso);
}

static const char *explain_verdict(struct conclusion conclusion)
{
    switch (conclusion.verdict) {
    case VERDICT_FALSE_SHARING:
        return "Threads touch different bytes of one line, and at least one of them writes.";
    case VERDICT_TRUE_SHARING:
        return "Threads touch the very bytes that another one writes.";
    case VERDICT_MIXED:
        return "Some bytes are truly shared, and others only lie in the same line.";
    case VERDICT_SINGLE_THREAD:
        return "One thread uses each line; the line follows it from CPU to CPU.";
    default:
        break;
    }
    if (conclusion.because == JUDGED_READ_ONLY) {
        return "The memory is read-only, so no writer can be the cause.";
    }
    if (conclusion.because == JUDGED_NO_WRITER) {
        return "Its loads were contended, but no write to it by another thread was sampled.";
    }
    return "There are too few samples to tell which threads touch which bytes.";
}

const char *wording_evidence(struct document *document, const struct finding *finding)
{
    static const struct {
        enum judgement judgement;
        const char *words;
    } kinds[] = {
        {JUDGED_FALSE, "false sharing"},
        {JUDGED_TRUE, "true sharing"},
        {JUDGED_MIXED, "mixed"},
        {JUDGED_HINTS_FALSE, "hinting at false sharing"},
        {JUDGED_HINTS_TRUE, "hinting at true sharing"},
        {JUDGED_SINGLE_THREAD, "single thread"},
        {JUDGED_NO_WRITER, "with no writer"},
        {JUDGED_READ_ONLY, "read-only"},
        {JUDGED_TOO_FEW, "too rarely sampled"},
    };
    CLEANUP(buffer_release) struct buffer text = {0};
    const char *separator = "";

    buffer_append_text(&text, explain_verdict(finding->conclusion));
    if (finding->conclusion.pooled) {
        buffer_append_text(&text,
                           " This is pooled from instances too rarely sampled to stand alone.");
    }
    buffer_printf(&text,
                  " Judged in %s: ", wording_counted(document, finding->instances, "instance"));
    for (size_t i = 0; i < LENGTH_OF(kinds); i++) {
        uint64_t instances = finding->judged.instances[kinds[i].judgement];

        if (instances) {
            buffer_printf(&text, "%s%s %s", separator, text_grouped(instances).text,
                          kinds[i].words);
            separator = ", ";
        }
    }
    buffer_append_text(&text, ".");
    return document_copy(document, &text);
}

static void append_derivations(struct buffer *text, struct field_uses fields)
{
    static const char *const sources[NAMING_COUNT] = {
        [NAMING_SYMBOL] = "the symbol table",
        [NAMING_VARIABLE] = "the DWARF of the static variable",
        [NAMING_REGISTER] = "the type of the instruction's base register",
        [NAMING_FOLLOWED] = "the types of pointers, followed through the code",
        [NAMING_STACK] = "the DWARF of the function's frame",
        [NAMING_FILE] = "the shared file's path and offsets",
        [NAMING_NEIGHBOUR] = "the type of a neighbouring access in the same line",
    };
    bool used[NAMING_COUNT] = {false};
    size_t count = 0;

    for (size_t i = 0; i < fields.count; i++) {
        enum naming naming = fields.items[i].naming;

        count += naming != NAMING_NONE && !used[naming];
        used[naming] = true;
    }
    buffer_append_text(text, count ? "From " : "From addresses and code sites alone");
    for (size_t naming = NAMING_NONE + 1, listed = 0; naming < NAMING_COUNT; naming++) {
        if (used[naming]) {
            buffer_printf(text, "%s%s", wording_list_separator(listed++, count), sources[naming]);
        }
    }
    buffer_append_text(text, ".");
}

static void append_what_is_missing(struct buffer *text, const struct findings *findings,
                                   const struct finding *finding)
{
    const struct covered_program *program = coverage_program(&findings->coverage, finding->dso);
    const char *options =
        text_starts_with(finding->dso, "[kernel") ? "--vmlinux" : "--buildid-dir or --symfs";

    if (program && program->recordings[DEBUG_LEVEL_TYPES]) {
        buffer_printf(text, " The debug information of %s gives no type for these accesses.",
                      finding->dso);
    } else if (program && program->recordings[DEBUG_LEVEL_SYMBOLS]) {
        buffer_printf(text, " For field names, supply the debug information of %s (%s).",
                      finding->dso, options);
    } else {
        buffer_printf(text, " For names, supply %s with its debug information (%s).", finding->dso,
                      options);
    }
}

const char *wording_naming(struct document *document, const struct findings *findings,
                           const struct finding *finding, struct field_uses fields)
{
    CLEANUP(buffer_release) struct buffer text = {0};
    bool any_name = false;

    for (size_t i = 0; i < fields.count; i++) {
        any_name |= fields.items[i].name != NULL;
    }
    append_derivations(&text, fields);
    if (!any_name) {
        append_what_is_missing(&text, findings, finding);
    }
    return document_copy(document, &text);
}

const char *wording_use(struct document *document, const struct field_use *field)
{
    const char *use = field->counts.writes ? "written" : "no write sampled";

    return document_printf(document, "%s, %s", use,
                           wording_counted(document, max_u64(field->most_threads, 1), "thread"));
}

const char *wording_naming_name(enum naming naming)
{
    static const char *const names[NAMING_COUNT] = {
        "none", "symbol", "variable", "register", "followed", "stack", "file", "neighbour",
    };

    return names[naming];
}

const char *wording_line_kind_name(enum line_kind kind)
{
    static const char *const names[] = {
        [LINE_SYMBOLS] = "symbols",         [LINE_STATIC] = "static",
        [LINE_SHARED_FILE] = "shared-file", [LINE_TYPE] = "type",
        [LINE_FUNCTION] = "function",       [LINE_CODE] = "code",
    };

    return names[kind];
}

void wording_append_verdict_counts(const size_t counts[VERDICT_COUNT], struct buffer *text)
{
    const char *separator = "";

    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++) {
        if (counts[verdict]) {
            buffer_printf(text, "%s%s %s", separator, text_grouped(counts[verdict]).text,
                          wording_verdict(verdict));
            separator = ", ";
        }
    }
}
