/* The Pareto's last column: the nodes of a row's CPUs. Programs get all of it whatever -N says. */
#ifndef REPORTER_C2C_NODE_COLUMN_H
#define REPORTER_C2C_NODE_COLUMN_H

#include "reporter/c2c/columns.h"

/* The `argument` of c2c_cell_nodes. */
enum {
    NODES_ALONE,       /* "0 1" */
    NODES_WITH_SHARES, /* "0{ 2  75.0%    n/a}" */
    NODES_WITH_CPUS,   /* "0{0-3} 1{8}" */
};

struct value c2c_cell_nodes(const struct cell_source *source);
struct value c2c_cell_node_objects(const struct cell_source *source);

#endif
