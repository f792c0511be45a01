/*
 * Prints what the reader makes of a recording, as JSON lines: first its description, then each
 * sample with its thread and its maps. With --count, only the description and the sample counts,
 * in all and by chunk. With THREADS it is opened by so many, and gets no id.
 */
#include <inttypes.h>
#include <jansson.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>

#include "collector/perfdata/recording.h"

/* JSON integers are signed; the tests mask them back. */
#define WIDE(number) ((json_int_t)(number))

static bool print_line(json_t *line, struct error *error)
{
    bool printed = line && json_dumpf(line, stdout, JSON_COMPACT) == 0 && putchar('\n') != EOF;

    json_decref(line);
    return printed || failure(error, "cannot print");
}

static json_t *describe_events(const struct recording_info *info)
{
    json_t *events = json_array();

    for (size_t i = 0; i < info->event_count; i++) {
        const struct recording_event *event = &info->events[i];

        json_array_append_new(
            events, json_pack("{ss si sI ss? sI sI sI}", "name", event->name, "sampler",
                              (int)event->sampler, "leader", WIDE(event->leader), "group",
                              event->group_name, "lost", WIDE(event->lost_samples), "filtered",
                              WIDE(event->filtered_samples), "scale", WIDE(event->period_scale)));
    }
    return events;
}

static json_t *describe_tallies(const struct recording_info *info, enum tally_kind kind)
{
    json_t *tallies = json_object();

    for (size_t i = 0; i < info->tally_count; i++) {
        if (info->tallies[i].kind == kind) {
            json_object_set_new(tallies, info->tallies[i].name,
                                json_integer(WIDE(info->tallies[i].count)));
        }
    }
    return tallies;
}

static json_t *describe(const struct recording_info *info)
{
    return json_pack(
        "{s[II] ss ss ss? ss? ss? si si si sb sb sI sI so so so}", "id", WIDE(info->id_high),
        WIDE(info->id_low), "host", info->host, "arch", info->arch, "damage", info->damage,
        "skipped", info->skipped, "kallsyms", info->kallsyms_path, "cpus", (int)info->cpu_count,
        "nodes", (int)info->node_count, "line_bytes", (int)info->line_bytes, "has_times",
        info->has_times, "has_wall_clock", info->has_wall_clock, "wall_minus_clock",
        WIDE(info->wall_minus_clock_ns), "lost_records", WIDE(info->lost_records), "events",
        describe_events(info), "records", describe_tallies(info, TALLY_RECORD), "discarded",
        describe_tallies(info, TALLY_DISCARDED));
}

static json_t *describe_place(const struct machine *machine, space_id space, uint64_t address,
                              uint64_t time_ns)
{
    const struct mapping *mapping = machine_mapping_at(machine, space, address, time_ns);

    if (!mapping) {
        return json_null();
    }
    const struct mapped_object *object = mapping->object;
    struct build_id_text build_id = build_id_format(&object->build_id);
    return json_pack("{ss ss ss si sI sb sb}", "name", object->name, "path", object->path,
                     "build_id", build_id.text, "object", (int)object->index, "offset",
                     WIDE(mapping_relative_address(mapping, address)), "shared", mapping->shared,
                     "writable", mapping->writable);
}

static json_t *describe_words(const uint64_t *words, size_t count)
{
    json_t *list = json_array();

    for (size_t i = 0; words && i < count; i++) {
        json_array_append_new(list, json_integer(WIDE(words[i])));
    }
    return list;
}

static json_t *describe_sample(const struct recording *recording, const struct sample *sample)
{
    const struct machine *machine = recording_machine(recording);
    const struct recording_event *event = &recording_info(recording)->events[sample->event];
    struct thread_state thread =
        machine_thread_at(machine, sample->pid, sample->tid, sample->time_ns);
    space_id space = sample->mode == PERF_RECORD_MISC_KERNEL ? KERNEL_SPACE : thread.space;
    size_t register_count = (size_t)__builtin_popcountll(event->user_register_mask);

    return json_pack(
        "{ss sI sI sI sI sI sI sI s[Iii] si si si si si si si sb ss? sI so so so so}", "event",
        event->name, "ip", WIDE(sample->ip), "time", WIDE(sample->time_ns), "period",
        WIDE(sample->period), "address", WIDE(sample->data_address), "physical",
        WIDE(sample->physical_address), "data_src", WIDE(sample->data_src), "page_bytes",
        WIDE(sample->data_page_bytes), "weights", WIDE(sample->weight), sample->instruction_latency,
        sample->retire_latency, "pid", sample->pid, "tid", sample->tid, "cpu", (int)sample->cpu,
        "node", recording_node_of_cpu(recording, sample->cpu), "socket",
        recording_socket_of_cpu(recording, sample->cpu), "memory_node",
        recording_node_of_memory(recording, sample->physical_address), "mode", sample->mode,
        "exact", sample->exact_ip, "comm", thread.comm, "space", WIDE(thread.space), "code",
        describe_place(machine, space, sample->ip, sample->time_ns), "data",
        describe_place(machine, space, sample->data_address, sample->time_ns), "stack",
        describe_words(sample->stack, sample->stack_depth), "registers",
        describe_words(sample->user_registers, register_count));
}

static bool read_chunk(const struct recording *recording, struct sample_reader *reader,
                       bool count_only, uint64_t *total, struct error *error)
{
    const struct sample *samples;
    size_t count;

    do {
        if (!sample_reader_next(reader, &samples, &count, error)) {
            return false;
        }
        for (size_t i = 0; !count_only && i < count; i++) {
            if (!print_line(describe_sample(recording, &samples[i]), error)) {
                return false;
            }
        }
        *total += count;
    } while (count > 0);
    return true;
}

static bool dump(const struct recording *recording, bool count_only, struct error *error)
{
    struct sample_reader *reader;
    uint64_t total = 0;

    if (!print_line(describe(recording_info(recording)), error) ||
        !sample_reader_new(recording, SAMPLE_STACKS | SAMPLE_REGISTERS, &reader, error)) {
        return false;
    }
    json_auto_t *chunk_ends = json_array();
    bool done = true;
    for (size_t chunk = 0; done && chunk < recording_chunk_count(recording); chunk++) {
        done = sample_reader_seek(reader, chunk, error) &&
               read_chunk(recording, reader, count_only, &total, error);
        json_array_append_new(chunk_ends, json_integer(WIDE(total)));
    }
    sample_reader_free(reader);
    return done && (!count_only || print_line(json_pack("{sI sO}", "samples", WIDE(total),
                                                        "chunk_ends", chunk_ends),
                                              error));
}

int main(int argc, char **argv)
{
    bool count_only = (argc == 3 || argc == 4) && strcmp(argv[1], "--count") == 0;
    struct recording *recording = NULL;
    struct error error;

    if (argc != 2 && !count_only) {
        (void)fprintf(stderr, "usage: %s [--count [THREADS]] RECORDING\n", argv[0]);
        return 2;
    }
    const struct recording_origin origin = {
        .name = argv[argc - 1],
        .descriptor = -1,
        .needs_no_id = argc == 4,
        .thread_count = argc == 4 ? strtoul(argv[2], NULL, 10) : 0,
    };
    bool done =
        recording_open_from(&origin, &recording, &error) && dump(recording, count_only, &error);
    if (!done) {
        (void)fprintf(stderr, "%s\n", error.message);
    }
    recording_close(recording);
    return done ? 0 : 1;
}
