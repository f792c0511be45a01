#include "common/metrics/cpu_id.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "common/metrics/event.h"
#include "common/util/host_file.h"

#define MIDR_REVISION_BITS UINT64_C(0x00f0000f)

static unsigned long cpuinfo_number(const struct host_file *cpuinfo, const char *name)
{
    return strtoul(host_file_field(cpuinfo, name), NULL, 10);
}

struct cpu_id cpu_id_of_this_machine(void)
{
    struct cpu_id id = {""};
    struct host_file file;

    if (host_file_read(
            host_path_in_sysfs("devices/system/cpu/cpu0/regs/identification/midr_el1").text,
            &file)) {
        (void)snprintf(id.text, sizeof(id.text), "%.*s", (int)strcspn(file.text, "\n"), file.text);
    } else if (host_file_read(host_path_in_procfs("cpuinfo").text, &file)) {
        const char *vendor = host_file_field(&file, "vendor_id");

        if (vendor[0]) {
            (void)snprintf(id.text, sizeof(id.text), "%.*s-%lu-%lX-%lX", (int)strcspn(vendor, "\n"),
                           vendor, cpuinfo_number(&file, "cpu family"),
                           cpuinfo_number(&file, "model"), cpuinfo_number(&file, "stepping"));
        }
    }
    return id;
}

bool cpu_id_matches(const char *pattern, const char *cpu_id)
{
    char with_stepping[256];
    uint64_t wanted;
    uint64_t midr;

    if (event_parse_number(pattern, &wanted) && event_parse_number(cpu_id, &midr)) {
        return (wanted & ~MIDR_REVISION_BITS) == (midr & ~MIDR_REVISION_BITS) &&
               (midr & MIDR_REVISION_BITS) >= (wanted & MIDR_REVISION_BITS);
    }
    (void)snprintf(with_stepping, sizeof(with_stepping), "%s-*", pattern);
    return fnmatch(pattern, cpu_id, FNM_CASEFOLD) == 0 ||
           fnmatch(with_stepping, cpu_id, FNM_CASEFOLD) == 0;
}
