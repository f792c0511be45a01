#include "common/profile/service_list.h"

#include "common/profile/services.h"
#include "profile.pb-c.h"

enum {
    /* From about this many samples on, more of one service add few rows. */
    SATURATING_SAMPLES = 1000000,
    LARGE_SAMPLES = 4 * SATURATING_SAMPLES,
    PARTED_SAMPLES = 100000,
};

bool service_list_index(struct service_list *list, const char *name, size_t *index)
{
    string_id id;

    if (!ARRAY_RESERVE(&list->services, list->services.count + 1) ||
        !string_pool_add(&list->names, *name ? name : SERVICE_UNKNOWN, &id)) {
        return false;
    }
    if (id > list->services.count) {
        list->services.items[list->services.count++] =
            (struct listed_service){.name = string_pool_text(&list->names, id)};
    }
    *index = id - 1;
    return true;
}

bool service_list_add(struct service_list *list, struct listed_service more)
{
    size_t index;

    if (!service_list_index(list, more.name, &index)) {
        return false;
    }
    struct listed_service *service = &list->services.items[index];
    service->recordings = add_saturating(service->recordings, more.recordings);
    service->samples = add_saturating(service->samples, more.samples);
    service->part_bytes = add_saturating(service->part_bytes, more.part_bytes);
    return true;
}

bool service_list_add_list(struct service_list *list, const struct service_list *more,
                           const string_list *globs)
{
    for (size_t i = 0; i < more->services.count; i++) {
        struct listed_service service = more->services.items[i];

        service.part_bytes = 0;
        if (services_match(globs, service.name) && !service_list_add(list, service)) {
            return false;
        }
    }
    return true;
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(((const struct listed_service *)left)->name,
                  ((const struct listed_service *)right)->name);
}

bool service_list_add_profile(struct service_list *list, const struct profile *profile)
{
    const struct service_row *rows = profile_rows(profile, TABLE_SERVICES);
    AUTO_SERVICE_LIST struct service_list own = {0};

    for (size_t i = 0; i < profile_count(profile, TABLE_SERVICES); i++) {
        const char *name = profile_text(profile, rows[i].name);

        if (!service_list_add(&own, (struct listed_service){name, 1, rows[i].samples, 0})) {
            return false;
        }
    }
    ARRAY_SORT(&own.services, compare_names);
    return service_list_add_list(list, &own, NULL);
}

Hitmap__ListedService **service_list_pack(const struct service_list *list, struct arena *arena)
{
    size_t count = list->services.count;
    Hitmap__ListedService *messages = arena_alloc(arena, count, sizeof(*messages));
    Hitmap__ListedService **pointers = arena_alloc(arena, count, sizeof(Hitmap__ListedService *));

    for (size_t i = 0; messages && pointers && i < count; i++) {
        const struct listed_service *service = &list->services.items[i];

        pointers[i] = &messages[i];
        hitmap__listed_service__init(&messages[i]);
        messages[i].name = (char *)service->name;
        messages[i].recordings = service->recordings;
        messages[i].samples = service->samples;
        messages[i].part_bytes = service->part_bytes;
        messages[i].has_part_bytes = service->part_bytes != 0;
    }
    return messages ? pointers : NULL;
}

bool service_list_unpack(struct service_list *list, Hitmap__ListedService *const *messages,
                         size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const Hitmap__ListedService *message = messages[i];

        if (!service_list_add(list,
                              (struct listed_service){message->name, message->recordings,
                                                      message->samples, message->part_bytes})) {
            return false;
        }
    }
    return true;
}

const struct listed_service *service_list_find(const struct service_list *list, const char *name)
{
    for (size_t i = 0; i < list->services.count; i++) {
        if (strcmp(list->services.items[i].name, name) == 0) {
            return &list->services.items[i];
        }
    }
    return NULL;
}

static bool passes(const struct service_list *list, uint64_t limit)
{
    uint64_t samples = 0;

    for (size_t i = 0; i < list->services.count; i++) {
        samples += min_u64(list->services.items[i].samples, SATURATING_SAMPLES);
    }
    return list->services.count > 1 && samples > limit;
}

bool service_list_is_large(const struct service_list *list)
{
    return passes(list, LARGE_SAMPLES);
}

bool service_list_is_worth_parting(const struct service_list *list)
{
    return passes(list, PARTED_SAMPLES);
}

void service_list_release(struct service_list *list)
{
    free(list->services.items);
    string_pool_release(&list->names);
    *list = (struct service_list){0};
}
