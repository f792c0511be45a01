/*
 * The sort keys that say what memory was accessed, and how that went.
 *
 * CPU models encode one outcome in several ways. In one recording each encoding is a row, as in
 * perf; in a fleet, encodings that read alike are one row.
 */
#include <inttypes.h>

#include "reporter/hists/sort_key.h"

enum {
    SMALLEST_PAGE_BYTES = 4096
};

static struct data_source source_of(const struct keyed_samples *keyed)
{
    return data_source_decode(keyed->hist->data_src);
}

static struct value source_label(struct document *document, const struct keyed_samples *keyed)
{
    struct buffer text CLEANUP(buffer_release) = {0};

    keyed->key->describe(&text, source_of(keyed));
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

static void snoop_words(const struct keyed_samples *keyed, uint64_t *words)
{
    struct data_source source = source_of(keyed);

    words[0] = source.snoop_extra ? source.snoop : outcome_word(keyed, source.snoop);
    words[1] = source.snoop_extra;
}

static void tlb_words(const struct keyed_samples *keyed, uint64_t *words)
{
    words[0] = outcome_word(keyed, source_of(keyed).tlb);
}

static void lock_words(const struct keyed_samples *keyed, uint64_t *words)
{
    words[0] = source_of(keyed).lock;
}

static void blocking_words(const struct keyed_samples *keyed, uint64_t *words)
{
    words[0] = outcome_word(keyed, source_of(keyed).blocked);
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

static struct value physical_label(struct document *document, const struct keyed_samples *keyed)
{
    return sort_key_tagged_label(document, function_row_mode_tag(keyed->function),
                                 sort_key_padded_address(document, keyed->hist->physical_address));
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
    return DOCUMENT_TEXT(document, "%" PRIu64 "%c", size, *unit);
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
    return DOCUMENT_TEXT(document, "%s +%#" PRIx64 " (%s)",
                         profile_text(keyed->profile, hist->type), hist->type_offset,
                         hist->field ? profile_text(keyed->profile, hist->field) : "no field");
}

/* Each of a sample's three weights has two keys: one shows it, and one its sum over the row. */
static void weight_words(const struct keyed_samples *keyed, uint64_t *words)
{
    words[0] = ~sort_key_own_word(keyed);
}

static struct value weight_label(struct document *document, const struct keyed_samples *keyed)
{
    (void)document;
    return value_count(sort_key_own_word(keyed));
}

static struct value weight_sum(struct document *document, const struct keyed_samples *keyed)
{
    (void)document;
    return value_count(sort_key_own_word(keyed) * keyed->row_samples);
}

#define WEIGHT_KEY(name, title, index, label_function)                                 \
    {                                                                                  \
        name, NULL, title, DIMENSION_WEIGHT, 1, .words = weight_words, label_function, \
                                                OWN_WORD(exact_weight[index])          \
    }
#define SOURCE_KEY(name, title, count, part)                                  \
    {                                                                         \
        name, NULL, title, 0, count, .words = part##_words, source_label,     \
                                     .describe = data_source_describe_##part, \
                                     .hist_keys = HIST_KEY_DATA_SOURCE        \
    }

/* An abbreviation means the first key that it fits, so the order matters. */
const struct sort_key memory_keys[] = {
    WEIGHT_KEY("local_weight", "Local Weight", 0, weight_label),
    WEIGHT_KEY("weight", "Weight", 0, weight_sum),
    WEIGHT_KEY("local_ins_lat", "Local INSTR Latency", 1, weight_label),
    WEIGHT_KEY("ins_lat", "INSTR Latency", 1, weight_sum),
    WEIGHT_KEY("local_p_stage_cyc", "Local Retire Latency", 2, weight_label),
    WEIGHT_KEY("p_stage_cyc", "Retire Latency", 2, weight_sum),
    WEIGHT_KEY("local_retire_lat", "Local Retire Latency", 2, weight_label),
    WEIGHT_KEY("retire_lat", "Retire Latency", 2, weight_sum),
    {"type", NULL, "Data Type", DIMENSION_TYPE, 1, .words = sort_key_unsigned_words, type_label,
     OWN_WORD(type)},
    {"typeoff", NULL, "Data Type Offset", DIMENSION_TYPE, 3, .words = type_offset_words,
     type_offset_label},
    {"symbol_daddr", NULL, "Data Symbol", DIMENSION_DATA_ADDRESS, 4, .words = data_address_words,
     data_address_label, .hist_keys = HIST_KEY_DATA},
    {"dso_daddr", NULL, "Data Object", 0, 1, .words = data_object_words, data_object_label,
     .hist_keys = HIST_KEY_DATA},
    {"variable", NULL, "Variable", 0, 2, .words = variable_words, variable_label,
     .hist_keys = HIST_KEY_DATA},
    SOURCE_KEY("locked", "Locked", 1, lock),
    SOURCE_KEY("blocked", "Blocked", 1, blocking),
    SOURCE_KEY("tlb", "TLB access", 1, tlb),
    SOURCE_KEY("mem", "Memory access", 2, level),
    SOURCE_KEY("snoop", "Snoop", 2, snoop),
    {"dcacheline", NULL, "Data Cacheline", DIMENSION_DATA_ADDRESS, 5, .words = cache_line_words,
     cache_line_label, .hist_keys = HIST_KEY_DATA},
    {"phys_daddr", NULL, "Data Physical Address", DIMENSION_PHYSICAL, 1,
     .words = sort_key_signed_words, physical_label, OWN_WORD(physical_address)},
    {"data_page_size", NULL, "Data Page Size", 0, 1, .words = sort_key_unsigned_words,
     page_size_label, OWN_WORD(data_page_bytes), .hist_keys = HIST_KEY_DATA},
    {0},
};
