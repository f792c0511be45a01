#include "support/read_everything.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "collector/perfdata/recording.h"
#include "common/util/file.h"

/* A few compressed bytes can stand for billions of samples. */
enum {
    CHUNK_LIMIT = 4
};

#define promise(condition)                                             \
    do {                                                               \
        if (!(condition)) {                                            \
            (void)fprintf(stderr, "broken promise: %s\n", #condition); \
            abort();                                                   \
        }                                                              \
    } while (0)

static void check_address(const struct machine *machine, space_id space, uint64_t address,
                          uint64_t time_ns)
{
    const struct mapping *mapping = machine_mapping_at(machine, space, address, time_ns);
    const struct mapping *text = machine_text_below(machine, space, address, time_ns);

    if (mapping) {
        promise(mapping->start <= address && address < mapping->end);
        promise(mapping->from_ns <= time_ns);
        promise(mapping->object == machine_object(machine, mapping->object->index));
        promise(mapping->object->name && mapping->object->path);
    }
    promise(!text || (text->executable && text->start <= address));
}

static void check_sample(const struct recording *recording, const struct sample *sample)
{
    const struct recording_info *info = recording_info(recording);
    const struct machine *machine = recording_machine(recording);
    struct thread_state thread =
        machine_thread_at(machine, sample->pid, sample->tid, sample->time_ns);

    promise(sample->event < info->event_count);
    promise(thread.space != KERNEL_SPACE && thread.from_ns <= sample->time_ns);
    promise(sample->time_ns < thread.until_ns || thread.until_ns == UINT64_MAX);
    promise(recording_node_of_memory(recording, sample->physical_address) < (int)info->node_count);
    promise(recording_node_of_cpu(recording, sample->cpu) < (int)info->node_count);
    promise(recording_socket_of_cpu(recording, sample->cpu) >= -1);
    check_address(machine, KERNEL_SPACE, sample->ip, sample->time_ns);
    check_address(machine, thread.space, sample->ip, sample->time_ns);
    check_address(machine, thread.space, sample->data_address, sample->time_ns);
    if (sample->stack) {
        check_address(machine, thread.space, sample->stack[sample->stack_depth - 1],
                      sample->time_ns);
    }
    if (sample->user_registers) {
        int count = __builtin_popcountll(info->events[sample->event].user_register_mask);

        promise(count > 0);
        check_address(machine, thread.space, sample->user_registers[count - 1], sample->time_ns);
    }
}

static void check_events(const struct recording_info *info)
{
    for (size_t i = 0; i < info->event_count; i++) {
        const struct recording_event *event = &info->events[i];

        promise(strlen(event->name) > 0 && event->period_scale > 0);
        promise(event->leader <= i && info->events[event->leader].leader == event->leader);
        promise(!event->group_name || event->leader == i);
    }
}

/* What was opened was checked, so reading it cannot fail. */
static void check_samples(const struct recording *recording)
{
    struct sample_reader *reader;
    struct error error;

    promise(sample_reader_new(recording, SAMPLE_STACKS | SAMPLE_REGISTERS, &reader, &error));
    for (size_t chunk = min_u64(recording_chunk_count(recording), CHUNK_LIMIT); chunk-- > 0;) {
        const struct sample *samples;
        size_t count;

        promise(sample_reader_seek(reader, chunk, &error));
        do {
            promise(sample_reader_next(reader, &samples, &count, &error));
            for (size_t i = 0; i < count; i++) {
                check_sample(recording, &samples[i]);
            }
        } while (count > 0);
    }
    sample_reader_free(reader);
}

void read_everything(const void *bytes, size_t size)
{
    AUTO_CLOSE int file = memfd_create("recording", MFD_CLOEXEC);
    struct recording *recording;
    struct error error;

    promise(file >= 0 && file_write_all(file, bytes, size) && lseek(file, 0, SEEK_SET) == 0);
    if (!recording_open_from(&(struct recording_origin){"input", .descriptor = file}, &recording,
                             &error)) {
        promise(strncmp(error.message, "input: ", strlen("input: ")) == 0);
        return;
    }
    promise(recording_info(recording)->damage || recording_sniff(bytes, size));
    check_events(recording_info(recording));
    check_samples(recording);
    recording_close(recording);
}
