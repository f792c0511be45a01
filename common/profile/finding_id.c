#include "common/profile/finding_id.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

#include "common/profile/stable_name.h"

enum {
    /* A neighbour with less than one part in this many of a line's reads, of its writes and of its
     * contention is sampled on some nights and not on others, so it stays out of the name. */
    BYSTANDER_PARTS = 32,
};

struct activity {
    uint128 reads;
    uint128 writes;
    uint128 contention;
};

static void activity_add(struct activity *sum, const struct access_row *access)
{
    sum->reads += access->reads;
    sum->writes += access->writes;
    sum->contention += hunt_access_contention(access);
}

static bool is_notable_part(uint128 part, uint128 whole)
{
    return part > 0 && part * BYSTANDER_PARTS >= whole;
}

static bool takes_part(const struct activity *symbol, const struct activity *line)
{
    return is_notable_part(symbol->reads, line->reads) ||
           is_notable_part(symbol->writes, line->writes) ||
           is_notable_part(symbol->contention, line->contention);
}

/* Compilers number the clones and the promoted statics that they make anew in each build. */
static size_t length_without_clone_suffix(const char *symbol)
{
    static const char *const suffixes[] = {
        ".lto_priv.", ".llvm.", ".__uniq.", ".constprop.", ".isra.", ".part.", ".cold", " [clone ",
    };
    size_t length = strlen(symbol);

    for (size_t i = 0; i < LENGTH_OF(suffixes); i++) {
        const char *found = strstr(symbol, suffixes[i]);

        if (found && found != symbol) {
            length = min_u64(length, (size_t)(found - symbol));
        }
    }
    return length;
}

static void append_symbol(struct buffer *object, const char *symbol)
{
    buffer_append(object, symbol, length_without_clone_suffix(symbol));
}

/* A line's accesses are sorted by holder, so the names come out sorted. */
static void name_accessed_symbols(const struct profile *profile, const struct line_row *line,
                                  struct line_accesses accesses, struct buffer *object)
{
    struct activity whole = {0};

    for (size_t i = 0; i < accesses.count; i++) {
        activity_add(&whole, &accesses.rows[i]);
    }
    for (size_t i = 0; i < accesses.count;) {
        string_id holder = accesses.rows[i].holder;
        struct activity symbol = {0};

        for (; i < accesses.count && accesses.rows[i].holder == holder; i++) {
            activity_add(&symbol, &accesses.rows[i]);
        }
        if (holder && takes_part(&symbol, &whole)) {
            buffer_append_text(object, object->size ? " + " : "");
            append_symbol(object, profile_text(profile, holder));
        }
    }
    if (object->size == 0) {
        buffer_append_text(object, profile_text(profile, line->name));
    }
}

static size_t binary_length(const char *name, enum id_rules rules)
{
    return rules == ID_RULES_NOW ? stable_name_length(name) : strlen(name);
}

static void append_place(struct buffer *object, const char *binary, enum id_rules rules,
                         uint64_t address)
{
    buffer_append(object, binary, binary_length(binary, rules));
    buffer_printf(object, "%s0x%" PRIx64, *binary ? "+" : "", address);
}

static uint64_t hash_program(const char *name, enum id_rules rules)
{
    const char *suffix = strstr(name, ".so.");
    bool has_version = suffix && isdigit((unsigned char)suffix[4]);

    return XXH3_64bits(name, has_version ? (size_t)(suffix - name) + strlen(".so")
                                         : binary_length(name, rules));
}

static void name_object(const struct profile *profile, const struct line_row *line,
                        struct line_accesses accesses, enum id_rules rules, struct buffer *object)
{
    const char *binary = profile_text(profile, line->object);

    switch (line->kind) {
    case LINE_SYMBOLS:
        name_accessed_symbols(profile, line, accesses, object);
        break;
    case LINE_STATIC:
        buffer_append_text(object, "static data at ");
        append_place(object, binary, rules, line->index);
        break;
    case LINE_FUNCTION:
        buffer_append_text(object, "memory used by ");
        append_symbol(object, profile_text(profile, line->name));
        break;
    case LINE_CODE:
        buffer_append_text(object, "memory used at ");
        append_place(object, binary, rules, line->index);
        break;
    default:
        if (line->kind == LINE_SHARED_FILE && rules == ID_RULES_NOW) {
            stable_name_append_path(object, profile_text(profile, line->name));
        } else {
            buffer_append_text(object, profile_text(profile, line->name));
        }
        break;
    }
}

/* Users keep ids in suppressions files: what goes into this hash must never change. */
static uint64_t hash_identity(const struct profile *profile, const struct line_row *line,
                              enum id_rules rules, const struct buffer *object)
{
    uint64_t seed = line->kind << 1 | (line->evidence == EVIDENCE_INFERRED);

    if (line->kind == LINE_STATIC || line->kind == LINE_CODE) {
        const char *build_id = profile_text(profile, line->name);

        seed = XXH3_64bits_withSeed(build_id, strlen(build_id), seed);
    }
    /* A shared file is one object, whichever programs map it. */
    if (line->kind != LINE_SHARED_FILE) {
        seed ^= hash_program(profile_text(profile, line->object), rules);
    }
    return XXH3_64bits_withSeed(buffer_text(object), object->size, seed);
}

bool finding_id_of_line(const struct profile *profile, const struct line_row *line,
                        struct line_accesses accesses, enum id_rules rules, struct buffer *object,
                        uint64_t *key, struct error *error)
{
    buffer_truncate(object, 0);
    name_object(profile, line, accesses, rules, object);
    *key = hash_identity(profile, line, rules, object);
    return buffer_check(object, error);
}

uint64_t finding_id_with_mark(uint64_t key, const char *mark)
{
    return XXH3_64bits_withSeed(mark, strlen(mark), key);
}

struct finding_id_text finding_id_format(uint64_t key)
{
    struct finding_id_text id;

    (void)snprintf(id.text, sizeof(id.text), "%0*" PRIx64, FINDING_ID_DIGITS,
                   key >> (64 - 4 * FINDING_ID_DIGITS));
    return id;
}

bool finding_id_is_whole(const char *text)
{
    return strlen(text) == FINDING_ID_DIGITS &&
           strspn(text, "0123456789abcdef") == FINDING_ID_DIGITS;
}

uint64_t finding_id_program_key(const char *name)
{
    return hash_program(name, ID_RULES_NOW);
}

uint64_t finding_id_host_key(const char *name)
{
    return XXH3_64bits(name, strlen(name));
}
