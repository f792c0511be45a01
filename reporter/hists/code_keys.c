/* The sort keys that say who ran which code, and where. */
#include <inttypes.h>
#include <linux/perf_event.h>
#include <string.h>

#include "reporter/hists/sort_key.h"

struct value sort_key_tagged_label(struct document *document, char tag, const char *name)
{
    const char prefix[] = {'[', tag, ']', ' '};
    size_t size = strlen(name) + 1;
    char *shown = document_alloc(document, sizeof(prefix) + size, 1);

    if (!shown) {
        return value_text(name);
    }
    memcpy(shown, prefix, sizeof(prefix));
    memcpy(shown + sizeof(prefix), name, size);
    return document_shown(document, value_text(name), shown);
}

const char *sort_key_padded_address(struct document *document, uint64_t address)
{
    return document_printf(document, "0x%016" PRIx64, address);
}

void sort_key_unsigned_words(const struct keyed_samples *keyed, uint64_t *words)
{
    words[0] = sort_key_own_word(keyed);
}

void sort_key_signed_words(const struct keyed_samples *keyed, uint64_t *words)
{
    words[0] = sort_key_signed_word(sort_key_own_word(keyed));
}

static const char *text_or(const struct keyed_samples *keyed, string_id text, const char *otherwise)
{
    return text ? profile_text(keyed->profile, text) : otherwise;
}

static struct value comm_label(struct document *document, const struct keyed_samples *keyed)
{
    (void)document;
    return value_text(text_or(keyed, keyed->hist->comm, ""));
}

static string_id task_name(const struct keyed_samples *keyed)
{
    return keyed->key->dimensions == DIMENSION_PID ? keyed->hist->process_name
                                                   : keyed->hist->thread_name;
}

static void task_words(const struct keyed_samples *keyed, uint64_t *words)
{
    words[0] = sort_key_signed_word(sort_key_own_word(keyed));
    words[1] = task_name(keyed);
}

static struct value task_label(struct document *document, const struct keyed_samples *keyed)
{
    int64_t id = (int64_t)sort_key_own_word(keyed);
    const char *name = profile_text(keyed->profile, task_name(keyed));

    return document_shown(document, DOCUMENT_TEXT(document, "%" PRId64 ":%s", id, name),
                          document_printf(document, "%7" PRId64 ":%s", id, name));
}

static struct value service_label(struct document *document, const struct keyed_samples *keyed)
{
    (void)document;
    return value_text(text_or(keyed, keyed->hist->service, SERVICE_UNKNOWN));
}

static string_id object_of(const struct keyed_samples *keyed)
{
    const struct function_row *function = keyed->function;

    return keyed->full_paths && function->path ? function->path : function->object;
}

static void object_words(const struct keyed_samples *keyed, uint64_t *words)
{
    words[0] = sort_key_name_word(object_of(keyed));
}

static struct value object_label(struct document *document, const struct keyed_samples *keyed)
{
    (void)document;
    return value_text(text_or(keyed, object_of(keyed), "[unknown]"));
}

/* Unlike in perf, equal offsets in two objects are never one row. */
static void symbol_words(const struct keyed_samples *keyed, uint64_t *words)
{
    const struct function_row *function = keyed->function;

    words[0] = sort_key_name_word(function->name);
    words[1] = function->name ? 0 : sort_key_signed_word(function->address);
    words[2] = sort_key_name_word(object_of(keyed));
    words[3] = function->ordinal;
}

static struct value symbol_label(struct document *document, const struct keyed_samples *keyed)
{
    const struct function_row *function = keyed->function;

    return sort_key_tagged_label(document, function_row_mode_tag(function),
                                 function->name
                                     ? profile_text(keyed->profile, function->name)
                                     : sort_key_padded_address(document, function->address));
}

static uint64_t symbol_offset_of(const struct keyed_samples *keyed)
{
    return keyed->is_caller ? 0 : keyed->hist->code_symbol_offset;
}

static void symbol_offset_words(const struct keyed_samples *keyed, uint64_t *words)
{
    symbol_words(keyed, words);
    words[4] = symbol_offset_of(keyed);
}

static struct value symbol_offset_label(struct document *document,
                                        const struct keyed_samples *keyed)
{
    if (!keyed->function->name || keyed->is_caller) {
        return symbol_label(document, keyed);
    }
    return sort_key_tagged_label(
        document, function_row_mode_tag(keyed->function),
        document_printf(document, "%s+0x%" PRIx64,
                        profile_text(keyed->profile, keyed->function->name),
                        symbol_offset_of(keyed)));
}

static void code_address_words(const struct keyed_samples *keyed, uint64_t *words)
{
    words[0] =
        keyed->in_fleet || keyed->is_caller ? 0 : sort_key_signed_word(keyed->hist->code_address);
    symbol_words(keyed, words + 1);
    words[2] += symbol_offset_of(keyed);
}

static struct value code_address_label(struct document *document, const struct keyed_samples *keyed)
{
    if (keyed->in_fleet || keyed->is_caller) {
        return symbol_offset_label(document, keyed);
    }
    if (keyed->function->name) {
        return symbol_label(document, keyed);
    }
    return sort_key_tagged_label(document, function_row_mode_tag(keyed->function),
                                 sort_key_padded_address(document, keyed->hist->code_address));
}

/* An unknown one is -1, which perf prints as -001. */
static struct value place_label(struct document *document, const struct keyed_samples *keyed)
{
    uint64_t number = sort_key_own_word(keyed);
    struct value value = (int64_t)number < 0 ? value_unknown() : value_count(number);

    return document_shown(document, value,
                          document_printf(document, "%.3" PRId64, (int64_t)number));
}

static string_id source_of(const struct keyed_samples *keyed)
{
    return keyed->is_caller ? 0 : keyed->hist->source;
}

/* Code with no line information stays apart by function. */
static void source_line_words(const struct keyed_samples *keyed, uint64_t *words)
{
    words[0] = sort_key_name_word(source_of(keyed));
    if (!source_of(keyed)) {
        symbol_words(keyed, words + 1);
    }
}

static struct value source_line_label(struct document *document, const struct keyed_samples *keyed)
{
    const struct function_row *function = keyed->function;

    if (source_of(keyed) || function->name) {
        return value_text(text_or(keyed, source_of(keyed), text_or(keyed, function->name, "")));
    }
    return DOCUMENT_TEXT(document, "%s[%" PRIx64 "]", text_or(keyed, function->object, "[unknown]"),
                         function->address);
}

/* The length of "file.c:" in "file.c:12". */
static size_t file_prefix_length(const char *source)
{
    const char *colon = strrchr(source, ':');

    return colon ? (size_t)(colon - source) + 1 : strlen(source) + 1;
}

/* A file's lines are neighbours among the sorted strings, so the first one stands for the file. */
static void source_file_words(const struct keyed_samples *keyed, uint64_t *words)
{
    const char *source = text_or(keyed, source_of(keyed), "");
    size_t length = file_prefix_length(source);
    string_id low = 0;
    string_id high = source_of(keyed);

    while (low < high) {
        string_id middle = low + (high - low) / 2;

        if (strncmp(profile_text(keyed->profile, middle), source, length) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    words[0] = sort_key_name_word(low);
}

static struct value source_file_label(struct document *document, const struct keyed_samples *keyed)
{
    const char *source = text_or(keyed, source_of(keyed), "[unknown]");

    return DOCUMENT_TEXT(document, "%.*s", (int)file_prefix_length(source) - 1, source);
}

static string_id host_of(const struct profile *profile, row_id recording, const char *argument)
{
    const struct recording_row *row = profile_row(profile, TABLE_RECORDINGS, recording);

    (void)argument;
    return row->host;
}

static string_id label_of(const struct profile *profile, row_id recording, const char *name)
{
    size_t count;
    const struct label_row *labels = profile_rows_of(profile, TABLE_LABELS, recording, &count);

    for (size_t i = 0; i < count; i++) {
        if (strcmp(profile_text(profile, labels[i].name), name) == 0) {
            return labels[i].value;
        }
    }
    return 0;
}

static void origin_words(const struct keyed_samples *keyed, uint64_t *words)
{
    words[0] = sort_key_name_word(keyed->origin);
}

static struct value origin_label(struct document *document, const struct keyed_samples *keyed)
{
    (void)document;
    return value_text(text_or(keyed, keyed->origin, NULL));
}

/* An abbreviation means the first key that it fits, so the order matters. */
const struct sort_key code_keys[] = {
    {"pid", NULL, "    Pid:Command", DIMENSION_TID, 2, .words = task_words, task_label,
     OWN_WORD(tid)},
    {"tgid", NULL, "   Tgid:Command", DIMENSION_PID, 2, .words = task_words, task_label,
     OWN_WORD(pid)},
    {"tid", NULL, "    Tid:Command", DIMENSION_TID, 2, .words = task_words, task_label,
     OWN_WORD(tid)},
    {"comm", NULL, "Command", 0, 1, .words = sort_key_unsigned_words, comm_label, OWN_WORD(comm),
     .hist_keys = HIST_KEY_COMM},
    {"service", NULL, "Service", DIMENSION_SERVICE, 1, .words = sort_key_unsigned_words,
     service_label, OWN_WORD(service)},
    {"dso", NULL, "Shared Object", 0, 1, .words = object_words, object_label},
    {"symbol", "sym", "Symbol", 0, 4, .tie_words = 3, symbol_words, symbol_label,
     .labels_function = true},
    {"cpu", NULL, "CPU", DIMENSION_CPU, 1, .words = sort_key_signed_words, place_label,
     OWN_WORD(cpu), .right_aligned = true},
    {"socket", NULL, "Socket", DIMENSION_CPU, 1, .words = sort_key_signed_words, place_label,
     OWN_WORD(socket), .right_aligned = true},
    {"srcline", NULL, "Source:Line", DIMENSION_SRCLINE, 5, .words = source_line_words,
     source_line_label},
    {"srcfile", NULL, "Source File", DIMENSION_SRCLINE, 1, .words = source_file_words,
     source_file_label},
    {"symoff", NULL, "Symbol Offset", DIMENSION_CODE_ADDRESS, 5, .words = symbol_offset_words,
     symbol_offset_label},
    {"symbol_iaddr", NULL, "Code Symbol", DIMENSION_CODE_ADDRESS, 5, .words = code_address_words,
     code_address_label},
    {"host", NULL, "Host", DIMENSION_HOST, 1, .words = origin_words, origin_label,
     .origin_of = host_of},
    {"label:NAME", NULL, NULL, DIMENSION_HOST, 1, .words = origin_words, origin_label,
     .origin_of = label_of},
    {0},
};
