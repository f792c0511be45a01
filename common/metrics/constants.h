/*
 * The names under which a recording's facts describe its machine. They are perfmon's where it has
 * one, and are matched whatever their case.
 */
#ifndef COMMON_METRICS_CONSTANTS_H
#define COMMON_METRICS_CONSTANTS_H

#define FACT_MODEL "cpu_model" /* the event data that the counts were planned from */
#define FACT_CPU_ID "cpu_id"
#define FACT_SMT_ON "HYPERTHREADING_ON"
#define FACT_THREADS_PER_CORE "THREADS_PER_CORE"
#define FACT_CORES_PER_SOCKET "CORES_PER_SOCKET"
#define FACT_CORE_COUNT "CORE_COUNT"
#define FACT_SOCKET_COUNT "SOCKET_COUNT"
#define FACT_DIE_COUNT "DIE_COUNT"
#define FACT_CPU_COUNT "CPU_COUNT"
#define FACT_CHAS_PER_SOCKET "CHAS_PER_SOCKET"
#define FACT_TSC_HZ "SYSTEM_TSC_FREQ"
#define FACT_SYSTEM_WIDE "SYSTEM_WIDE"
#define FACT_SLOTS "SLOTS"         /* Arm's issue width */
#define FACT_BOXES_PREFIX "BOXES." /* then a PMU's name: how many of it the whole host has */

#endif
