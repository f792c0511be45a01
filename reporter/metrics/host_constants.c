#include "reporter/metrics/host_constants.h"

#include <math.h>
#include <string.h>

#include "common/metrics/constants.h"

const char *host_constants_text(const struct profile *profile, row_id recording,
                                const string_list *defaults, const char *name)
{
    static const enum table_id tables[] = {TABLE_LABELS, TABLE_FACTS};
    size_t length = strlen(name);

    for (size_t i = 0; i < LENGTH_OF(tables); i++) {
        size_t count;
        const struct label_row *rows = profile_rows_of(profile, tables[i], recording, &count);

        for (size_t j = 0; j < count; j++) {
            if (strcasecmp(profile_text(profile, rows[j].name), name) == 0) {
                return profile_text(profile, rows[j].value);
            }
        }
    }
    for (size_t i = defaults ? defaults->count : 0; i-- > 0;) {
        const char *setting = defaults->items[i];

        if (strncasecmp(setting, name, length) == 0 && setting[length] == '=') {
            return setting + length + 1;
        }
    }
    return NULL;
}

double host_constants_parse(const char *text)
{
    char *end;

    if (!text) {
        return NAN;
    }
    if (strcasecmp(text, "true") == 0 || strcasecmp(text, "false") == 0) {
        return strcasecmp(text, "true") == 0;
    }
    double number = strtod(text, &end);
    return end != text && !*end && isfinite(number) ? number : NAN;
}

static double stated(const struct profile *profile, row_id recording, const string_list *defaults,
                     const char *name)
{
    return host_constants_parse(host_constants_text(profile, recording, defaults, name));
}

double host_constants_value(const struct profile *profile, row_id recording,
                            const string_list *defaults, const char *name)
{
    double value = stated(profile, recording, defaults, name);

    if (!isnan(value)) {
        return value;
    }
    if (strcasecmp(name, FACT_SMT_ON) == 0) {
        double threads = stated(profile, recording, defaults, FACT_THREADS_PER_CORE);

        return isnan(threads) ? threads : threads > 1;
    }
    if (strcasecmp(name, FACT_THREADS_PER_CORE) == 0) {
        return stated(profile, recording, defaults, FACT_SMT_ON) + 1; /* x86 has two at most */
    }
    if (strcasecmp(name, FACT_CORE_COUNT) == 0) {
        return stated(profile, recording, defaults, FACT_SOCKET_COUNT) *
               stated(profile, recording, defaults, FACT_CORES_PER_SOCKET);
    }
    if (strcasecmp(name, FACT_CPU_COUNT) == 0) {
        return host_constants_value(profile, recording, defaults, FACT_CORE_COUNT) *
               host_constants_value(profile, recording, defaults, FACT_THREADS_PER_CORE);
    }
    return NAN;
}
