/* Writes described types into a profile, each once. */
#ifndef COLLECTOR_LAYOUTS_TYPE_ROWS_H
#define COLLECTOR_LAYOUTS_TYPE_ROWS_H

#include "collector/types/description.h"
#include "common/profile/profile.h"

struct written_type {
    const struct data_type *type;
    uint64_t variable_address; /* 0 for a record */
    string_id service;
    /* Values */
    struct type_description description;
    struct type_row row;
    uint64_t key_hash; /* stands for its row in every worker's profile */
    row_id id;
};

/* For one profile. */
struct type_rows {
    struct profile *profile; /* borrowed */
    struct row_set written;
    struct arena arena;
};

void type_rows_init(struct type_rows *types, struct profile *profile);
void type_rows_release(struct type_rows *types);

/* Where a type's objects collide. */
struct type_setting {
    const char *service; /* the key of their lines; "" where services are not kept */
    bool in_kernel;
};

/* The result is borrowed until the next call. NULL on failure. */
const struct written_type *type_rows_add_record(struct type_rows *types,
                                                const struct data_type *record,
                                                struct type_setting setting, struct error *error);
const struct written_type *type_rows_add_variable(struct type_rows *types,
                                                  const struct data_type *type, uint64_t address,
                                                  const char *name, struct type_setting setting,
                                                  struct error *error);

/* Adds the values of `use` to those of a field. */
MUST_CHECK bool type_rows_add_use(struct type_rows *types, const struct written_type *type,
                                  size_t field, struct type_field_row use, struct error *error);

#endif
