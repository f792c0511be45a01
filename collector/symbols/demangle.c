#include "collector/symbols/demangle.h"

#include <assert.h>
#include <ctype.h>
#include <setjmp.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1 /* or libiberty.h declares it again, differently */
#include <demangle.h>

#include "common/util/basics.h"
#include "common/util/text.h"

/* Back-references let a short name expand exponentially. */
enum {
    DEMANGLED_LIMIT_BYTES = 64 * 1024
};

typedef int demangler(const char *mangled, int options, demangle_callbackref emit, void *context);

struct output {
    struct buffer *text;
    jmp_buf too_long;
};

bool demangle_is_needed(const char *name)
{
    return name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
}

bool demangle_may_change(const char *name)
{
    return demangle_is_needed(name) || text_starts_with(name, "caml");
}

/* The callback interfaces keep their state on the stack, so they can be abandoned. */
static void emit(const char *piece, size_t length, void *context)
{
    struct output *output = context;

    if (output->text->size + length > DEMANGLED_LIMIT_BYTES || output->text->failed) {
        longjmp(output->too_long, 1);
    }
    buffer_append(output->text, piece, length);
}

static bool try_demangler(demangler *run, const char *name, struct buffer *text)
{
    struct output output = {.text = text};

    buffer_truncate(text, 0);
    if (setjmp(output.too_long) != 0) {
        return false;
    }
    return run(name, DMGL_PARAMS | DMGL_ANSI, emit, &output) != 0;
}

/* camlList__map_123 is List.map_123, and $2b is a plus sign. */
static bool demangle_ocaml(const char *name, struct buffer *text)
{
    if (!text_starts_with(name, "caml") || !isupper((unsigned char)name[4])) {
        return false;
    }
    for (const char *next = name + 4; *next;) {
        char character = *next++;

        if (character == '_' && next[0] == '_') {
            character = '.';
            next++;
        } else if (character == '$' && isxdigit((unsigned char)next[0]) &&
                   isxdigit((unsigned char)next[1])) {
            const char digits[] = {next[0], next[1], '\0'};

            character = (char)strtoul(digits, NULL, 16);
            next += 2;
        }
        buffer_append(text, &character, 1);
    }
    return true;
}

static bool demangle_stem(const char *stem, struct buffer *text)
{
    if (!demangle_is_needed(stem)) {
        return demangle_ocaml(stem, text);
    }
    /* Rust's older scheme is also valid C++, so it goes first. */
    return try_demangler(rust_demangle_callback, stem, text) ||
           try_demangler(cplus_demangle_v3_callback, stem, text);
}

bool demangle(const char *name, struct buffer *text)
{
    CLEANUP(buffer_release) struct buffer stem = {0};

    assert(text->size == 0);
    if (!demangle_may_change(name)) {
        return false;
    }
    const char *suffix = strchrnul(name, '@');
    buffer_append(&stem, name, (size_t)(suffix - name));
    text->failed |= stem.failed;
    if (stem.failed || !demangle_stem(buffer_text(&stem), text) || text->size == 0) {
        return false;
    }
    buffer_append_text(text, suffix);
    return !text->failed;
}
