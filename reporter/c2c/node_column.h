/* The Pareto's last column: the nodes of a row's CPUs. Programs get all of it whatever -N says. */
#ifndef REPORTER_C2C_NODE_COLUMN_H
#define REPORTER_C2C_NODE_COLUMN_H

#include "reporter/c2c/columns.h"

struct value c2c_cell_node_numbers(const struct cell_source *source); /* "0 1" */
struct value c2c_cell_node_shares(const struct cell_source *source);  /* "0{ 2  75.0%    n/a}" */
struct value c2c_cell_node_cpus(const struct cell_source *source);    /* "0{0-3} 1{8}" */
struct value c2c_cell_node_objects(const struct cell_source *source);

#endif
