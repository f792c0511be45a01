/*
 * The sort keys that say what memory was accessed, and how that went.
 *
 * CPU models encode one outcome in several ways. In one recording each encoding is a row, as in
 * perf; in a fleet, encodings that read alike are one row.
 */
#include <inttypes.h>

#include "reporter/hists/data_source.h"
#include "reporter/hists/sort_key.h"

enum {
    SMALLEST_PAGE_BYTES = 4096
};

static struct data_source source_of(const struct keyed_samples *keyed)
{
    return data_source_decode(keyed->hist->data_src);
}

static struct value described(struct document *document, const struct keyed_samples *keyed,
                              void (*describe)(struct buffer *, struct data_source))
{
    struct buffer text CLEANUP(buffer_release) = {0};

    describe(&text, source_of(keyed));
    return value_text(document_copy(document, &text));
}

static uint64_t outcome_word(const struct keyed_samples *keyed, unsigned bits)
{
    return keyed->in_fleet && bits == 0 ? SOURCE_NOT_AVAILABLE : bits;
}

/* perf groups by the legacy bits alone, and so can call a load from RAM an L1 hit. */
static void level_words(const struct keyed_samples *keyed, uint64_t *words)
{
    words[0] = keyed->in_fleet ? 0 : source_of(keyed).level_bits;
    words[1] = data_source_level_code(source_of(keyed));
}

static struct value level_label(struct document *document, const struct keyed_samples *keyed)
{
    return described(document, keyed, data_source_describe_level);
}

static void snoop_words(const struct keyed_samples *keyed, uint64_t *words)
{
    struct data_source source = source_of(keyed);

    words[0] = source.snoop_extra ? source.snoop : outcome_word(keyed, source.snoop);
    words[1] = source.snoop_extra;
}

static struct value snoop_label(struct document *document, const struct keyed_samples *keyed)
{
    return described(document, keyed, data_source_describe_snoop);
}

static void tlb_words(const struct keyed_samples *keyed, uint64_t *words)
{
    words[0] = outcome_word(keyed, source_of(keyed).tlb);
}

static struct value tlb_label(struct document *document, const struct keyed_samples *keyed)
{
    return described(document, keyed, data_source_describe_tlb);
}

static void lock_words(const struct keyed_samples *keyed, uint64_t *words)
{
    words[0] = source_of(keyed).lock;
}

static struct value lock_label(struct document *document, const struct keyed_samples *keyed)
{
    return described(document, keyed, data_source_describe_lock);
}

static void blocking_words(const struct keyed_samples *keyed, uint64_t *words)
{
    words[0] = outcome_word(keyed, source_of(keyed).blocked);
}

static struct value blocking_label(struct document *document, const struct keyed_samples *keyed)
{
    return described(document, keyed, data_source_describe_blocking);
}

static void data_address_words(const struct keyed_samples *keyed, uint64_t *words)
{
    const struct hist_row *hist = keyed->hist;

    words[0] = keyed->in_fleet && hist->data_symbol ? 0 : sort_key_signed_word(hist->data_address);
    if (hist->data_symbol) {
        words[1] = hist->data_symbol;
        words[2] = hist->data_object;
        words[3] = hist->data_symbol_offset;
    }
}

static const char *symbol_and_offset(struct document *document, const struct keyed_samples *keyed,
                                     uint64_t offset)
{
    return document_printf(document, "%s+0x%" PRIx64,
                           profile_text(keyed->profile, keyed->hist->data_symbol), offset);
}

static struct value data_address_label(struct document *document, const struct keyed_samples *keyed)
{
    const struct hist_row *hist = keyed->hist;
    const char *name = profile_text(keyed->profile, hist->data_symbol);

    if (!hist->data_symbol) {
        name = sort_key_padded_address(document, hist->data_address);
    } else if (hist->data_flags & DATA_SYMBOL_IS_OBJECT) {
        name = symbol_and_offset(document, keyed, hist->data_symbol_offset);
    }
    return sort_key_tagged_label(document, function_row_mode_tag(keyed->function), name);
}

static void variable_words(const struct keyed_samples *keyed, uint64_t *words)
{
    words[0] = sort_key_name_word(keyed->hist->data_symbol);
    words[1] = sort_key_name_word(keyed->hist->data_object);
}

static struct value data_object_label(struct document *document, const struct keyed_samples *keyed)
{
    string_id object = keyed->hist->data_object;

    (void)document;
    return value_text(object ? profile_text(keyed->profile, object) : "[unknown]");
}

static struct value variable_label(struct document *document, const struct keyed_samples *keyed)
{
    if (!keyed->hist->data_symbol) {
        return data_object_label(document, keyed);
    }
    return value_text(profile_text(keyed->profile, keyed->hist->data_symbol));
}

static void data_object_words(const struct keyed_samples *keyed, uint64_t *words)
{
    words[0] = ~sort_key_name_word(keyed->hist->data_object);
}

static void cache_line_words(const struct keyed_samples *keyed, uint64_t *words)
{
    const struct hist_row *hist = keyed->hist;

    words[0] = keyed->function->mode;
    words[1] = !(hist->data_flags & DATA_MAPPED);
    /* A process's own memory is one place, whether its map is called [heap] or //anon. */
    words[2] = hist->data_space ? 0 : hist->data_object;
    words[3] = sort_key_signed_word(hist->data_address ? hist->data_space : 0);
    words[4] = hist->data_line;
}

static struct value cache_line_label(struct document *document, const struct keyed_samples *keyed)
{
    const struct hist_row *hist = keyed->hist;
    /* Maps are page-aligned, so the two kinds of address agree within a page. */
    uint64_t line_offset = (hist->data_address - hist->data_line) % SMALLEST_PAGE_BYTES;
    uint64_t offset = hist->data_symbol_offset - min_u64(hist->data_symbol_offset, line_offset);
    char tag = function_row_mode_tag(keyed->function);

    if (!(hist->data_flags & DATA_MAPPED)) {
        tag = 'X';
    } else if (hist->data_flags & DATA_SHARED_NO_DEVICE) {
        tag = 's';
    }
    return sort_key_tagged_label(document, tag,
                                 hist->data_symbol
                                     ? symbol_and_offset(document, keyed, offset)
                                     : sort_key_padded_address(document, hist->data_line));
}

static void physical_words(const struct keyed_samples *keyed, uint64_t *words)
{
    words[0] = sort_key_signed_word(keyed->hist->physical_address);
}

static struct value physical_label(struct document *document, const struct keyed_samples *keyed)
{
    return sort_key_tagged_label(document, function_row_mode_tag(keyed->function),
                                 sort_key_padded_address(document, keyed->hist->physical_address));
}

static void page_size_words(const struct keyed_samples *keyed, uint64_t *words)
{
    words[0] = keyed->hist->data_page_bytes;
}

static struct value page_size_label(struct document *document, const struct keyed_samples *keyed)
{
    uint64_t size = keyed->hist->data_page_bytes;
    const char *unit = "BKMG";

    if (size == 0) {
        return value_text("N/A");
    }
    for (; size > 1024 && unit[1]; unit++) {
        size /= 1024;
    }
    return value_text(document_printf(document, "%" PRIu64 "%c", size, *unit));
}

static void type_words(const struct keyed_samples *keyed, uint64_t *words)
{
    words[0] = keyed->hist->type;
}

static struct value type_label(struct document *document, const struct keyed_samples *keyed)
{
    string_id type = keyed->hist->type;

    (void)document;
    return value_text(type ? profile_text(keyed->profile, type) : "(unknown)");
}

static void type_offset_words(const struct keyed_samples *keyed, uint64_t *words)
{
    words[0] = keyed->hist->type;
    words[1] = keyed->hist->type_offset;
    words[2] = keyed->hist->field;
}

static struct value type_offset_label(struct document *document, const struct keyed_samples *keyed)
{
    const struct hist_row *hist = keyed->hist;

    if (!hist->type) {
        return type_label(document, keyed);
    }
    return value_text(document_printf(
        document, "%s +%#" PRIx64 " (%s)", profile_text(keyed->profile, hist->type),
        hist->type_offset, hist->field ? profile_text(keyed->profile, hist->field) : "no field"));
}

/* Each of a sample's three weights has two keys: one shows it, and one its sum over the row. */
#define WEIGHT_KEY_FUNCTIONS(name, index)                                                          \
    static void name##_words(const struct keyed_samples *keyed, uint64_t *words)                   \
    {                                                                                              \
        words[0] = ~keyed->hist->exact_weight[index];                                              \
    }                                                                                              \
    static struct value name##_label(struct document *document, const struct keyed_samples *keyed) \
    {                                                                                              \
        (void)document;                                                                            \
        return value_count(keyed->hist->exact_weight[index]);                                      \
    }                                                                                              \
    static struct value name##_sum(struct document *document, const struct keyed_samples *keyed)   \
    {                                                                                              \
        (void)document;                                                                            \
        return value_count(keyed->hist->exact_weight[index] * keyed->row_samples);                 \
    }

WEIGHT_KEY_FUNCTIONS(weight, 0)
WEIGHT_KEY_FUNCTIONS(instruction, 1)
WEIGHT_KEY_FUNCTIONS(retire, 2)

#define WEIGHT_KEY(name, title, words_function, label_function)                           \
    {                                                                                     \
        name, NULL, title, DIMENSION_WEIGHT, 1, .words = (words_function), label_function \
    }

/* An abbreviation means the first key that it fits, so the order matters. */
const struct sort_key memory_keys[] = {
    WEIGHT_KEY("local_weight", "Local Weight", weight_words, weight_label),
    WEIGHT_KEY("weight", "Weight", weight_words, weight_sum),
    WEIGHT_KEY("local_ins_lat", "Local INSTR Latency", instruction_words, instruction_label),
    WEIGHT_KEY("ins_lat", "INSTR Latency", instruction_words, instruction_sum),
    WEIGHT_KEY("local_p_stage_cyc", "Local Retire Latency", retire_words, retire_label),
    WEIGHT_KEY("p_stage_cyc", "Retire Latency", retire_words, retire_sum),
    WEIGHT_KEY("local_retire_lat", "Local Retire Latency", retire_words, retire_label),
    WEIGHT_KEY("retire_lat", "Retire Latency", retire_words, retire_sum),
    {"type", NULL, "Data Type", DIMENSION_TYPE, 1, .words = type_words, type_label},
    {"typeoff", NULL, "Data Type Offset", DIMENSION_TYPE, 3, .words = type_offset_words,
     type_offset_label},
    {"symbol_daddr", NULL, "Data Symbol", DIMENSION_DATA_ADDRESS, 4, .words = data_address_words,
     data_address_label},
    {"dso_daddr", NULL, "Data Object", 0, 1, .words = data_object_words, data_object_label},
    {"variable", NULL, "Variable", 0, 2, .words = variable_words, variable_label},
    {"locked", NULL, "Locked", 0, 1, .words = lock_words, lock_label},
    {"blocked", NULL, "Blocked", 0, 1, .words = blocking_words, blocking_label},
    {"tlb", NULL, "TLB access", 0, 1, .words = tlb_words, tlb_label},
    {"mem", NULL, "Memory access", 0, 2, .words = level_words, level_label},
    {"snoop", NULL, "Snoop", 0, 2, .words = snoop_words, snoop_label},
    {"dcacheline", NULL, "Data Cacheline", DIMENSION_DATA_ADDRESS, 5, .words = cache_line_words,
     cache_line_label},
    {"phys_daddr", NULL, "Data Physical Address", DIMENSION_PHYSICAL, 1, .words = physical_words,
     physical_label},
    {"data_page_size", NULL, "Data Page Size", 0, 1, .words = page_size_words, page_size_label},
    {0},
};
