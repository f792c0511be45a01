#include "collector/record/budget.h"

#include <math.h>
#include <sys/stat.h>

#include "collector/record/perf_command.h"
#include "common/util/host_file.h"
#include "common/util/number_ranges.h"
#include "common/util/timestamp.h"

enum {
    SAMPLE_BYTES = 560,             /* with the registers and the top of the stack */
    LEAST_FREQUENCY_HZ = 1000,      /* so that an idle host still gives enough */
    USUAL_BUFFER_BYTES = 512 << 10, /* perf's own */
};

static uint64_t online_cpu_count(void)
{
    struct host_file online;
    uint64_t count = 0;

    (void)host_file_read(host_path_in_sysfs("devices/system/cpu/online").text, &online);
    struct cursor list = cursor_over(online.text, online.size);
    for (struct number_range cpus; number_ranges_next(&list, 0, &cpus);) {
        count += (uint64_t)(cpus.last - cpus.first) + 1;
    }
    return count ? count : (uint64_t)sysconf(_SC_NPROCESSORS_ONLN);
}

/* Smaller samples are more, and collecting spills them to disk: SPE's all, the others' in part. */
uint64_t budget_stop_bytes(const struct record_plan *plan)
{
    uint64_t limit = plan->request->byte_limit;

    if (plan->sampler == MEMORY_SAMPLER_SPE) {
        return limit / 6;
    }
    return plan->request->call_stacks ? limit / 2 : limit / 4 * 3;
}

/* All of them together hold a sixth of that, which leaves room for the header. */
uint64_t budget_buffer_pages(const struct record_plan *plan)
{
    uint64_t page_bytes = (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t room = budget_stop_bytes(plan) / 6 / online_cpu_count();
    uint64_t pages = USUAL_BUFFER_BYTES / page_bytes;

    while (pages > 1 && pages * page_bytes > room) {
        pages /= 2;
    }
    return pages;
}

double budget_slowdown(const struct record_plan *plan, uint64_t usual_frequency_hz)
{
    if (plan->request->byte_limit == 0) {
        return 1;
    }
    uint64_t events = plan->sampler == MEMORY_SAMPLER_PEBS ? 2 : 1; /* loads and stores */
    double busy_bytes = (double)(online_cpu_count() * events * usual_frequency_hz * SAMPLE_BYTES) *
                        timestamp_seconds(plan->request->duration_ns);
    double needed = busy_bytes / (double)budget_stop_bytes(plan);

    return fmax(1, fmin(needed, (double)usual_frequency_hz / LEAST_FREQUENCY_HZ));
}

static uint64_t recorded_bytes(const struct record_plan *plan)
{
    struct stat status;

    return stat(record_request_output(plan->request), &status) == 0 ? (uint64_t)status.st_size : 0;
}

bool budget_is_spent(const struct record_plan *plan)
{
    return plan->request->byte_limit > 0 && recorded_bytes(plan) >= budget_stop_bytes(plan);
}

uint64_t budget_room_left(const struct record_plan *plan)
{
    uint64_t most = budget_stop_bytes(plan) / 4 * 5;

    return most == 0 ? UINT64_MAX : most - min_u64(most, recorded_bytes(plan));
}
