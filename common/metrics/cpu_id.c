#include "common/metrics/cpu_id.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "common/metrics/event.h"
#include "common/util/file.h"
#include "common/util/text.h"

#define MIDR_REVISION_BITS UINT64_C(0x00f0000f)

enum {
    CPUINFO_SIZE_LIMIT = 64 << 20
};

/* What follows "KEY<tabs>: " in /proc/cpuinfo; empty if there is no such line. */
static const char *cpuinfo_value(const char *cpuinfo, const char *key)
{
    const char *line = strstr(cpuinfo, key);

    return line ? line + strlen(key) + strspn(line + strlen(key), "\t: ") : "";
}

struct cpu_id cpu_id_of_this_machine(void)
{
    CLEANUP(buffer_release) struct buffer contents = {0};
    struct cpu_id id = {""};
    struct error ignored;

    if (file_read("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1", 4096, &contents,
                  &ignored)) {
        const char *midr = buffer_text(&contents);

        (void)snprintf(id.text, sizeof(id.text), "%.*s", (int)strcspn(midr, "\n"), midr);
    } else if (file_read("/proc/cpuinfo", CPUINFO_SIZE_LIMIT, &contents, &ignored)) {
        const char *cpuinfo = buffer_text(&contents);
        const char *vendor = cpuinfo_value(cpuinfo, "\nvendor_id\t");

        if (vendor[0]) {
            (void)snprintf(id.text, sizeof(id.text), "%.*s-%lu-%lX-%lX", (int)strcspn(vendor, "\n"),
                           vendor, strtoul(cpuinfo_value(cpuinfo, "\ncpu family\t"), NULL, 10),
                           strtoul(cpuinfo_value(cpuinfo, "\nmodel\t"), NULL, 10),
                           strtoul(cpuinfo_value(cpuinfo, "\nstepping\t"), NULL, 10));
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
