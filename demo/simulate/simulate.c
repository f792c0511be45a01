#include "demo/simulate/simulate.h"

#include <fcntl.h>
#include <linux/perf_event.h>

#include "common/util/array.h"
#include "common/util/file.h"
#include "common/util/text.h"
#include "demo/simulate/perf_writer.h"

enum {
    PAGE_BYTES = 4096,
    LINE_BYTES = 64,
    ROUND_SAMPLES = 20000,
    TASK_LIMIT = 1 << 21,
    PROGRAM_INODE = 4001,
    LIBRARY_INODE = 4002,
    CALLERS_THAT_VARY = 3,
};

#define SOURCE(op, level, number, snoop)                                                         \
    (PERF_MEM_S(OP, op) | (uint64_t)(level) << PERF_MEM_LVL_SHIFT | PERF_MEM_S(LVLNUM, number) | \
     PERF_MEM_S(SNOOP, snoop) | PERF_MEM_S(TLB, L1) | PERF_MEM_S(TLB, HIT) | PERF_MEM_S(BLK, NA))
#define HIT_IN(place) (PERF_MEM_LVL_##place | PERF_MEM_LVL_HIT)

/* In each list the shares add up to 100. The latencies are typical ones, in cycles. */
struct access_outcome {
    unsigned percent;
    uint64_t data_src;
    uint64_t latency;
};

static const struct access_outcome plain_loads[] = {
    {38, SOURCE(LOAD, HIT_IN(L1), L1, NONE), 34},
    {19, SOURCE(LOAD, HIT_IN(LFB), LFB, NONE), 90},
    {15, SOURCE(LOAD, HIT_IN(L2), L2, NONE), 45},
    {15, SOURCE(LOAD, HIT_IN(L3), L3, HIT), 80},
    {13, SOURCE(LOAD, HIT_IN(LOC_RAM), RAM, MISS), 260},
};

static const struct access_outcome contended_loads[] = {
    {73, SOURCE(LOAD, HIT_IN(L3), L3, HITM), 140},
    {27, SOURCE(LOAD, HIT_IN(REM_CCE1), ANY_CACHE, HITM) | PERF_MEM_S(REMOTE, REMOTE), 330},
};

static const struct access_outcome stores[] = {
    {75, SOURCE(STORE, HIT_IN(L1), L1, NA), 0},
    {25, SOURCE(STORE, PERF_MEM_LVL_L1 | PERF_MEM_LVL_MISS, L1, NA), 0},
};

struct process {
    uint32_t pid;
    uint64_t bases[REGION_COUNT];
};

struct simulated_host {
    const struct simulation *simulation;
    uint64_t random;
    struct process *processes;
    size_t process_count;
    uint64_t *weight_sums; /* of the accesses up to and including each */
    uint64_t callers[WRITER_STACK_LIMIT];
    struct buffer rings[WRITER_CPUS];
    struct buffer out;
    int descriptor;
    uint64_t written_bytes;
};

/* SplitMix64, scaled to below the bound. */
static uint64_t draw_below(uint64_t *state, uint64_t bound)
{
    uint64_t mixed = *state += 0x9e3779b97f4a7c15;

    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
    return (uint64_t)((uint128)(mixed ^ mixed >> 31) * bound >> 64);
}

/* Ranks 1, 2-3, 4-7 and so on get equal shares. */
static uint64_t draw_skewed(uint64_t *state, uint64_t count)
{
    for (;;) {
        uint64_t low = UINT64_C(1) << draw_below(state, 64 - (uint64_t)__builtin_clzll(count));
        uint64_t rank = low + draw_below(state, low);

        if (rank <= count) {
            return rank - 1;
        }
    }
}

static uint64_t draw_address(uint64_t *state, const struct process *process,
                             const struct simulated_addresses *addresses)
{
    uint64_t index = 0;

    if (addresses->count > 1) {
        index = addresses->skewed ? draw_skewed(state, addresses->count)
                                  : draw_below(state, addresses->count);
    }
    return process->bases[addresses->region] + addresses->first + index * addresses->stride;
}

static const struct simulated_access *draw_access(const struct simulated_host *host,
                                                  uint64_t *state)
{
    size_t low = 0;
    size_t high = host->simulation->access_count - 1;
    uint64_t drawn = draw_below(state, host->weight_sums[high]);

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (host->weight_sums[middle] <= drawn) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return &host->simulation->accesses[low];
}

static const struct access_outcome *draw_outcome(uint64_t *state,
                                                 const struct simulated_access *access)
{
    bool is_contended = draw_below(state, 100) < access->contended_percent;
    const struct access_outcome *outcome = is_contended ? contended_loads : plain_loads;

    if (access->is_store) {
        outcome = stores;
    }
    for (uint64_t drawn = draw_below(state, 100); drawn >= outcome->percent; outcome++) {
        drawn -= outcome->percent;
    }
    return outcome;
}

/* As in real programs, the outer frames are few long chains and only the inner ones vary. */
static void draw_callers(struct simulated_host *host, const struct process *process)
{
    uint64_t trunk = draw_skewed(&host->random, 64);

    for (uint32_t i = 0; i + 1 < host->simulation->stack_depth; i++) {
        uint64_t branch = i < CALLERS_THAT_VARY ? draw_skewed(&host->random, 4) : 0;
        uint64_t state = trunk << 32 | (uint64_t)i << 8 | branch;
        const struct simulated_addresses *code = &draw_access(host, &state)->code;

        if (code->region == REGION_KERNEL) {
            code = &host->simulation->accesses[0].code;
        }
        host->callers[i] = draw_address(&state, process, code);
    }
}

static void add_sample(struct simulated_host *host, uint64_t number)
{
    const struct simulation *simulation = host->simulation;
    uint64_t *random = &host->random;
    const struct process *process = &host->processes[draw_below(random, host->process_count)];
    const struct simulated_access *access = draw_access(host, random);
    const struct access_outcome *outcome = draw_outcome(random, access);
    struct written_sample sample = {
        .time_ns = WRITER_START_NS +
                   (uint64_t)((uint128)simulation->duration_ns * number / simulation->sample_count),
        .data_src = outcome->data_src,
        .pid = process->pid,
        .is_store = access->is_store,
        .in_kernel = access->code.region == REGION_KERNEL,
        .callers = host->callers,
    };

    sample.ip = draw_address(random, process, &access->code);
    sample.address = draw_address(random, process, &access->data);
    sample.period = 900 + draw_below(random, 200);
    sample.latency = outcome->latency * (160 + draw_skewed(random, 512)) / 256;

    uint64_t page = sample.address / PAGE_BYTES * 2654435761 + process->pid;
    sample.physical_address = page % (1 << 24) * PAGE_BYTES + sample.address % PAGE_BYTES;

    /* Threads with work of their own keep to a CPU; the background moves about. */
    if (access->thread == THREAD_OF_LINE) {
        sample.tid =
            sample.pid + (uint32_t)(sample.address / LINE_BYTES % simulation->thread_count);
        sample.cpu = (uint32_t)draw_below(random, WRITER_CPUS);
    } else {
        sample.tid = sample.pid + access->thread;
        sample.cpu = sample.tid * 5 % WRITER_CPUS;
    }
    draw_callers(host, process);
    perf_writer_sample(&host->rings[sample.cpu], simulation, &sample);
}

static uint64_t page_below(uint64_t address)
{
    return address / PAGE_BYTES * PAGE_BYTES;
}

static uint64_t page_above(uint64_t address)
{
    return page_below(address + PAGE_BYTES - 1);
}

/* As the loader does it: what .bss needs beyond the file's last page is anonymous. */
static void map_file(struct buffer *out, uint32_t pid, const struct simulated_file *file,
                     uint64_t base, uint64_t inode)
{
    for (size_t i = 0; file->path && i < file->segment_count; i++) {
        const struct simulated_segment *segment = &file->segments[i];
        struct written_map map = {
            .pid = pid,
            .start = base + page_below(segment->address),
            .end = base + page_above(segment->address + segment->file_bytes),
            .file_offset = page_below(segment->file_offset),
            .inode = inode,
            .path = file->path,
            .writable = segment->writable,
            .executable = segment->executable,
        };
        struct written_map zeros = {
            .pid = pid,
            .start = map.end,
            .end = base + page_above(segment->address + segment->memory_bytes),
            .path = "//anon",
            .writable = true,
        };

        perf_writer_map(out, &map);
        if (zeros.end > zeros.start) {
            perf_writer_map(out, &zeros);
        }
    }
}

static uint64_t draw_base(uint64_t *state, const struct simulated_file *file, uint64_t lowest)
{
    bool is_fixed = file && file->segment_count > 0 && file->segments[0].address != 0;

    return is_fixed ? 0 : lowest + draw_below(state, 1 << 26) * PAGE_BYTES;
}

static void start_process(struct simulated_host *host, struct process *process)
{
    const struct simulation *simulation = host->simulation;
    uint64_t *bases = process->bases;

    bases[REGION_PROGRAM] = draw_base(&host->random, &simulation->program, 0x550000000000);
    bases[REGION_HEAP] = draw_base(&host->random, NULL, 0x560000000000);
    bases[REGION_LIBRARY] = draw_base(&host->random, &simulation->library, 0x7f0000000000);
    for (uint32_t thread = 0; thread < simulation->thread_count; thread++) {
        perf_writer_comm(&host->out, process->pid, process->pid + thread,
                         text_base_name(simulation->program.path));
    }
    map_file(&host->out, process->pid, &simulation->program, bases[REGION_PROGRAM], PROGRAM_INODE);
    map_file(&host->out, process->pid, &simulation->library, bases[REGION_LIBRARY], LIBRARY_INODE);
    perf_writer_map(&host->out,
                    &(struct written_map){.pid = process->pid,
                                          .start = bases[REGION_HEAP],
                                          .end = bases[REGION_HEAP] + SIMULATED_HEAP_BYTES,
                                          .path = "[heap]",
                                          .writable = true});
}

static void start_host(struct simulated_host *host)
{
    const struct simulation *simulation = host->simulation;
    uint64_t kernel_text = 0xffffffff81000000 + (draw_below(&host->random, 256) << 21);
    uint32_t first_pid = 1000 + (uint32_t)draw_below(&host->random, 900000);
    uint64_t sum = 0;

    perf_writer_kernel_map(&host->out, kernel_text);
    for (uint32_t i = 0; i < host->process_count; i++) {
        host->processes[i].pid = first_pid + i * simulation->thread_count;
        host->processes[i].bases[REGION_KERNEL] = kernel_text;
        start_process(host, &host->processes[i]);
    }
    for (size_t i = 0; i < simulation->access_count; i++) {
        sum += simulation->accesses[i].weight;
        host->weight_sums[i] = sum;
    }
}

static bool drain(struct simulated_host *host, struct buffer *buffer, struct error *error)
{
    if (!buffer_check(buffer, error)) {
        return false;
    }
    if (!file_write_all(host->descriptor, buffer->bytes, buffer->size)) {
        return failure_errno(error, "cannot write");
    }
    host->written_bytes += buffer->size;
    buffer_truncate(buffer, 0);
    return true;
}

/* Like perf record, which empties one ring for each CPU in turn: the file is not in time order. */
static bool end_round(struct simulated_host *host, struct error *error)
{
    for (size_t cpu = 0; cpu < WRITER_CPUS; cpu++) {
        if (!drain(host, &host->rings[cpu], error)) {
            return false;
        }
    }
    perf_writer_end_of_round(&host->out);
    return drain(host, &host->out, error);
}

static bool write_recording(struct simulated_host *host, struct error *error)
{
    const struct simulation *simulation = host->simulation;

    perf_writer_header(&host->out, simulation, 0);
    uint64_t header_bytes = host->out.size;
    start_host(host);
    if (!drain(host, &host->out, error)) {
        return false;
    }
    for (uint64_t done = 1; done <= simulation->sample_count; done++) {
        add_sample(host, done - 1);
        if ((done % ROUND_SAMPLES == 0 || done == simulation->sample_count) &&
            !end_round(host, error)) {
            return false;
        }
    }
    uint64_t records_end = host->written_bytes;
    perf_writer_features(&host->out, simulation, records_end);
    if (!drain(host, &host->out, error)) {
        return false;
    }
    if (lseek(host->descriptor, 0, SEEK_SET) != 0) {
        return failure_errno(error, "cannot go back to the header");
    }
    perf_writer_header(&host->out, simulation, records_end - header_bytes);
    return drain(host, &host->out, error);
}

static bool check_simulation(const struct simulation *simulation, struct error *error)
{
    uint64_t tasks = max_u64(simulation->process_count, 1) * simulation->thread_count;
    bool any_weight = false;

    for (size_t i = 0; i < simulation->access_count; i++) {
        const struct simulated_access *access = &simulation->accesses[i];

        if ((access->thread >= simulation->thread_count && access->thread != THREAD_OF_LINE) ||
            access->code.region >= REGION_COUNT || access->data.region >= REGION_COUNT) {
            return failure(error, "simulated access %zu has no such thread or region", i);
        }
        any_weight |= access->weight > 0;
    }
    if (!any_weight || !simulation->host || !simulation->program.path) {
        return failure(error, "a simulation needs a host, a program and an access with a weight");
    }
    if (tasks == 0 || tasks > TASK_LIMIT || simulation->stack_depth > WRITER_STACK_LIMIT) {
        return failure(error, "a simulation has 1 to %d threads, and stacks of at most %d frames",
                       TASK_LIMIT, WRITER_STACK_LIMIT);
    }
    return true;
}

static void host_release(struct simulated_host *host)
{
    free(host->processes);
    free(host->weight_sums);
    for (size_t cpu = 0; cpu < WRITER_CPUS; cpu++) {
        buffer_release(&host->rings[cpu]);
    }
    buffer_release(&host->out);
}

bool simulate_recording(const struct simulation *simulation, const char *path, struct error *error)
{
    CLEANUP(host_release)
    struct simulated_host host = {.simulation = simulation, .random = simulation->seed};

    if (!check_simulation(simulation, error)) {
        return false;
    }
    host.process_count = max_u64(simulation->process_count, 1);
    host.processes = array_new(host.process_count, sizeof(*host.processes));
    host.weight_sums = array_new(simulation->access_count, sizeof(*host.weight_sums));
    if (!host.processes || !host.weight_sums) {
        return failure_memory(error);
    }
    host.descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (host.descriptor < 0) {
        return failure_errno(error, "%s: cannot create", path);
    }
    bool written = write_recording(&host, error);
    if (close(host.descriptor) != 0 && written) {
        written = failure_errno(error, "cannot write");
    }
    if (!written) {
        (void)unlink(path);
        return failure_within(error, "%s", path);
    }
    return true;
}
