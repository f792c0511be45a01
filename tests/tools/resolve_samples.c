/*
 * Prints where each sample's code and data addresses lie, as JSON lines. Takes the recording, then
 * the options that say where symbols are. Fails if a resolution's range does not hold what it
 * claims, unless --unchecked says that the binaries are damaged and their segments may overlap.
 */
#include <inttypes.h>
#include <jansson.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>

#include "collector/symbols/resolver.h"
#include "common/util/text.h"

struct question {
    struct resolver *resolver;
    const struct machine *machine;
    space_id space;
    uint64_t time_ns;
    bool is_data;
    bool is_unchecked;
};

static bool ask(const struct question *question, uint64_t address, struct resolution *found,
                struct error *error)
{
    const struct mapping *mapping =
        machine_mapping_at(question->machine, question->space, address, question->time_ns);

    return question->is_data
               ? resolver_find_data(question->resolver, question->space, question->time_ns, mapping,
                                    address, found, error)
               : resolver_find_code(question->resolver, mapping, address, found, error);
}

static bool check_range(const struct question *question, uint64_t address,
                        const struct resolution *found, struct error *error)
{
    const uint64_t ends[] = {found->same_from, found->same_until - 1};

    for (size_t i = 0; i < LENGTH_OF(ends); i++) {
        struct resolution other;

        if (!ask(question, ends[i], &other, error)) {
            return false;
        }
        if (ends[0] > address || ends[1] < address || other.at.object != found->at.object ||
            other.at.image != found->at.image || other.at.symbol != found->at.symbol ||
            other.at.address - ends[i] != found->at.address - address) {
            return failure(error, "%#" PRIx64 " is not like %#" PRIx64, ends[i], address);
        }
    }
    return true;
}

/* NULL, which shows as null, if it is not UTF-8. */
static json_t *text_or_null(const char *text)
{
    return text ? json_string(text) : NULL;
}

static json_t *describe(const struct question *question, const struct resolution *found)
{
    const struct mapped_object *object = found->at.object;
    const struct symbol *symbol = found->at.symbol;
    struct image *image = found->at.image;
    json_t *line = NULL;
    const char *file;
    uint32_t number;

    if (image && !question->is_data &&
        image_source_line(image, found->at.address, &file, &number)) {
        line = json_sprintf("%s:%" PRIu32, text_base_name(file), number);
    }
    return json_pack(
        "{ss? so? sI sI sI sb sb so? ss? ss}", "object", object ? object->name : NULL, "symbol",
        text_or_null(symbol ? image_symbol_name(image, symbol) : NULL), "offset",
        (json_int_t)(symbol ? found->at.address - symbol->start : 0), "ordinal",
        (json_int_t)(symbol ? symbol->ordinal : 0), "address", (json_int_t)found->at.address,
        "writable", found->writable, "dwarf", image && image_has_dwarf(image), "line", line,
        "problem", object ? resolver_problem(question->resolver, object) : NULL, "build_id",
        object ? build_id_format(resolver_build_id(question->resolver, object)).text : "");
}

static bool print_sample(struct question question, const struct sample *sample, struct error *error)
{
    json_t *line = json_object();
    bool done = true;

    question.time_ns = sample->time_ns;
    question.space =
        sample->mode == PERF_RECORD_MISC_KERNEL
            ? KERNEL_SPACE
            : machine_thread_at(question.machine, sample->pid, sample->tid, sample->time_ns).space;
    for (int is_data = 0; done && is_data <= 1; is_data++) {
        uint64_t address = is_data ? sample->data_address : sample->ip;
        struct resolution found;

        question.is_data = is_data;
        done = ask(&question, address, &found, error) &&
               (question.is_unchecked || check_range(&question, address, &found, error));
        if (done) {
            json_object_set_new(line, is_data ? "data" : "code", describe(&question, &found));
        }
    }
    done = done && ((json_dumpf(line, stdout, JSON_COMPACT) == 0 && putchar('\n') != EOF) ||
                    failure(error, "cannot print"));
    json_decref(line);
    return done;
}

static bool print_chunk(struct question question, struct sample_reader *reader, struct error *error)
{
    const struct sample *samples;
    size_t count;

    do {
        if (!sample_reader_next(reader, &samples, &count, error)) {
            return false;
        }
        for (size_t i = 0; i < count; i++) {
            if (!print_sample(question, &samples[i], error)) {
                return false;
            }
        }
    } while (count > 0);
    return true;
}

static bool print_recording(const char *path, const struct symbol_options *options,
                            bool is_unchecked, struct error *error)
{
    struct symbol_cache *cache = NULL;
    struct recording *recording = NULL;
    struct sample_reader *reader = NULL;
    struct question question = {.is_unchecked = is_unchecked};
    bool done = symbol_cache_new(options, &cache, error) &&
                recording_open(path, &recording, error) &&
                resolver_new(cache, recording, &question.resolver, error) &&
                sample_reader_new(recording, 0, &reader, error);

    for (size_t chunk = 0; done && chunk < recording_chunk_count(recording); chunk++) {
        question.machine = recording_machine(recording);
        done = sample_reader_seek(reader, chunk, error) && print_chunk(question, reader, error);
    }
    sample_reader_free(reader);
    resolver_free(question.resolver);
    recording_close(recording);
    symbol_cache_free(cache);
    return done;
}

int main(int argc, char **argv)
{
    const char *buildid_dir;
    struct symbol_options options = {.buildid_dirs.items = &buildid_dir};
    bool is_unchecked = false;
    struct error error;

    if (argc < 2) {
        return 2;
    }
    for (int i = 2; i < argc; i++) {
        if (strcmp(argv[i], "--no-demangle") == 0) {
            options.no_demangle = true;
        } else if (strcmp(argv[i], "--unchecked") == 0) {
            is_unchecked = true;
        } else if (strcmp(argv[i], "--buildid-dir") == 0) {
            buildid_dir = argv[++i];
            options.buildid_dirs.count = 1;
        } else if (strcmp(argv[i], "--symfs") == 0) {
            options.symfs = (string_list){.items = (const char **)&argv[++i], .count = 1};
        } else if (strcmp(argv[i], "--kallsyms") == 0) {
            options.kallsyms = argv[++i];
        } else if (strcmp(argv[i], "--vmlinux") == 0) {
            options.vmlinux = argv[++i];
        } else {
            return 2;
        }
    }
    if (!print_recording(argv[1], &options, is_unchecked, &error)) {
        (void)fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    return 0;
}
