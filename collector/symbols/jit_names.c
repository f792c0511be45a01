#include "collector/symbols/jit_names.h"

#include <string.h>

#include "common/util/text.h"

const char *jit_names_program(const struct machine *machine, int32_t pid)
{
    const uint64_t end_ns = UINT64_MAX - 1;
    struct thread_state thread = machine_thread_at(machine, pid, pid, end_ns);
    const struct mapped_object *program = machine_program_of(machine, thread.space, end_ns);

    if (program) {
        return program->name;
    }
    return thread.final_process_comm ? thread.final_process_comm : "unknown program";
}

/* V8 writes "JS:*add cart.js:3", where the mark after the colon is the tier. */
static const char *skip_v8_tier(const char *method)
{
    static const char *const tags[] = {"JS:", "LazyCompile:", "Function:"};

    for (size_t i = 0; i < LENGTH_OF(tags); i++) {
        if (text_starts_with(method, tags[i])) {
            method += strlen(tags[i]);
            return method + strspn(method, "*~^+'");
        }
    }
    return method;
}

/* .NET writes "void [Shop] Cart::Add(int64)[OptimizedTier1]". */
static size_t length_without_dotnet_tier(const char *method)
{
    const char *arguments_end = strrchr(method, ')');
    bool has_tier = arguments_end && arguments_end[1] == '[' && strstr(method, "::");

    return has_tier ? (size_t)(arguments_end + 1 - method) : strlen(method);
}

/* HotSpot's "Cart$$Lambda$14/0x0000000840066840" and "LambdaForm$MH+0x00007f5c3c004400". */
static size_t serial_length(const char *start, const char *at)
{
    static const char lambda[] = "$$Lambda";
    const size_t address_digits = 16;

    if (*at == '$' && (size_t)(at - start) >= strlen(lambda) &&
        text_starts_with(at - strlen(lambda), lambda)) {
        return 1 + strspn(at + 1, "0123456789");
    }
    if ((text_starts_with(at, "/0x") || text_starts_with(at, "+0x")) &&
        strspn(at + strlen("/0x"), "0123456789abcdef") == address_digits) {
        return strlen("/0x") + address_digits;
    }
    return 0;
}

void jit_names_append_stable(struct buffer *out, const char *method)
{
    const char *start = skip_v8_tier(method);
    const char *end = start + length_without_dotnet_tier(start);

    for (const char *at = start; at < end;) {
        size_t skipped = serial_length(start, at);

        if (!skipped) {
            buffer_append(out, at, 1);
        }
        at += max_u64(skipped, 1);
    }
}
