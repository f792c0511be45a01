#include "common/profile/sampler_table.h"

#include <string.h>

#include "common/util/text.h"

#define AMD(family, model) ((family) << 8 | (model))
#define LINUX(major, minor) ((major) << 16 | (minor))

#define NO_HITM "IBS on Zen 3 never reports a contended load"
#define LOCAL_HITM                                                                            \
    "IBS on Zen 2 and earlier misses sharing between core complexes, and calls what it sees " \
    "remote"

/* The ranges are those of the kernel's IBS driver, arch/x86/events/amd/ibs.c. */
static const struct {
    unsigned long first_cpu;
    unsigned long last_cpu;
    unsigned long mended_in; /* 0: no kernel can */
    enum sampler_limit limit;
    const char *reason;
} ibs_limits[] = {
    {AMD(0x10, 0), AMD(0x18, 0xff), 0, SAMPLER_MISSES_CONTENTION, LOCAL_HITM},
    {AMD(0x19, 0), AMD(0x19, 0x0f), 0, SAMPLER_MISSES_CONTENTION, NO_HITM},
    {AMD(0x19, 0x20), AMD(0x19, 0x5f), 0, SAMPLER_MISSES_CONTENTION, NO_HITM},
    {0, UINT32_MAX, LINUX(6, 1), SAMPLER_MAY_LACK_ADDRESSES,
     "IBS gives data addresses only from Linux 6.1"},
    {0, UINT32_MAX, LINUX(6, 2), SAMPLER_MAY_NEED_WHOLE_SYSTEM,
     "IBS follows single processes only from Linux 6.2"},
};

/* The implementer, then the part number. */
static const struct {
    uint32_t core;
    enum spe_source_codes codes;
} spe_cores[] = {
    {0x41d0c, SPE_CODES_COMMON},    /* Neoverse N1 */
    {0x41d49, SPE_CODES_COMMON},    /* Neoverse N2 */
    {0x41d40, SPE_CODES_COMMON},    /* Neoverse V1 */
    {0x41d4f, SPE_CODES_COMMON},    /* Neoverse V2 */
    {0x41d84, SPE_CODES_COMMON},    /* Neoverse V3 */
    {0x41d4b, SPE_CODES_COMMON},    /* Cortex-A78C */
    {0x41d4d, SPE_CODES_COMMON},    /* Cortex-A715 */
    {0x41d81, SPE_CODES_COMMON},    /* Cortex-A720 */
    {0x41d89, SPE_CODES_COMMON},    /* Cortex-A720AE */
    {0x41d87, SPE_CODES_COMMON},    /* Cortex-A725 */
    {0x41d44, SPE_CODES_COMMON},    /* Cortex-X1 */
    {0x41d4c, SPE_CODES_COMMON},    /* Cortex-X1C */
    {0x41d4e, SPE_CODES_COMMON},    /* Cortex-X3 */
    {0x41d82, SPE_CODES_COMMON},    /* Cortex-X4 */
    {0x41d85, SPE_CODES_COMMON},    /* Cortex-X925 */
    {0x4e010, SPE_CODES_COMMON},    /* NVIDIA */
    {0xc0ac4, SPE_CODES_AMPERE},    /* AmpereOne A */
    {0x48d06, SPE_CODES_HISILICON}, /* HIP12 */
};

enum spe_source_codes sampler_table_spe_codes(uint64_t midr)
{
    for (size_t i = 0; i < LENGTH_OF(spe_cores); i++) {
        if (spe_cores[i].core == ((midr >> 24 & 0xff) << 12 | (midr >> 4 & 0xfff))) {
            return spe_cores[i].codes;
        }
    }
    return SPE_CODES_UNKNOWN;
}

/* "AuthenticAMD,25,33,0" or "AuthenticAMD-25-21-0". 0 if it is another maker's, or unknown. */
static unsigned long amd_cpu_of(const char *cpu_id)
{
    const char *numbers = cpu_id + strcspn(cpu_id, ",-");
    char *end;

    if (!*numbers ||
        !(text_starts_with(cpu_id, "AuthenticAMD") || text_starts_with(cpu_id, "HygonGenuine"))) {
        return 0;
    }
    unsigned long family = strtoul(numbers + 1, &end, 10);
    return *end ? AMD(family & 0xffff, strtoul(end + 1, NULL, *end == '-' ? 16 : 10) & 0xff) : 0;
}

/* An unknown kernel is taken to be new. */
static unsigned long kernel_of(const char *release)
{
    char *end;
    unsigned long major = strtoul(release, &end, 10);

    return *end == '.' ? LINUX(major, strtoul(end + 1, NULL, 10)) : UINT32_MAX;
}

const char *sampler_table_find(const struct sampler_host *host, enum sampler_limit limit)
{
    if (host->sampler == SAMPLER_SPE && limit == SAMPLER_MISSES_CONTENTION &&
        !host->has_snoop_events &&
        sampler_table_spe_codes(strtoull(host->cpu_id, NULL, 16)) == SPE_CODES_UNKNOWN) {
        return "SPE on this Arm core has no known way to report a contended load";
    }
    for (size_t i = 0; host->sampler == SAMPLER_IBS && i < LENGTH_OF(ibs_limits); i++) {
        unsigned long cpu = amd_cpu_of(host->cpu_id);
        unsigned long mended_in = ibs_limits[i].mended_in;

        if (ibs_limits[i].limit == limit && cpu >= ibs_limits[i].first_cpu &&
            cpu <= ibs_limits[i].last_cpu &&
            (mended_in == 0 || kernel_of(host->os_release) < mended_in)) {
            return ibs_limits[i].reason;
        }
    }
    return NULL;
}
