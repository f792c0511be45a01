/* What the two long-running commands, aggregate and agent, need from the system. */
#ifndef CLI_CLUSTER_SERVICE_H
#define CLI_CLUSTER_SERVICE_H

#include "common/util/error.h"

/* Tells systemd, if it is listening, "READY=1" or "STOPPING=1". */
void service_notify(const char *message);

/* One line on standard error, with the time unless the journal adds it. Safe from many threads. */
void service_log(const char *format, ...) PRINTF_LIKE(1);

/* A closed log pipe, or a limit on the size of files, is then an error and not the end. */
void service_ignore_write_signals(void);

#endif
