/* The subcommands of `hitmap metrics`. Each is defined in the file of its name. */
#ifndef CLI_METRICS_SUBCOMMANDS_H
#define CLI_METRICS_SUBCOMMANDS_H

#include "cli/command.h"

#define DEFAULT_COUNTS_FILE "counts.csv"

extern const struct command metrics_list_command;
extern const struct command metrics_plan_command;
extern const struct command metrics_record_command;
extern const struct command metrics_report_command;

#endif
