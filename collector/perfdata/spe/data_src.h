/* Gives an SPE record the data_src that perf gives it. */
#ifndef COLLECTOR_PERFDATA_SPE_DATA_SRC_H
#define COLLECTOR_PERFDATA_SPE_DATA_SRC_H

#include "collector/perfdata/spe/packets.h"

/* Zero where unknown. */
struct spe_core {
    uint64_t midr;
    uint64_t supported_events;
};

uint64_t spe_data_src(const struct spe_record *record, const struct spe_core *core);

#endif
