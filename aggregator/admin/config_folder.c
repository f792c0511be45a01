#include "aggregator/admin/config_folder.h"

#include <dirent.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common/cluster/limits.h"
#include "common/util/file.h"
#include "common/util/text.h"

#define SHARD_FILE "%s/shard-%u.conf"
#define REMOVED_SHARD_FILE SHARD_FILE ".removed"

struct config_file {
    const char *path;
    struct buffer text;
    struct cluster_config config; /* as it was read; empty for a new file */
    bool is_changed;
    const char *staged_path;
};

/* Starts zeroed but for `path`. */
struct folder {
    const char *path;
    ARRAY_OF(struct config_file) files;
    struct cluster_config newest; /* of the shards' configs; borrowed from `files` */
    struct arena text;
    bool is_out_of_memory;
};

static void folder_release(struct folder *folder)
{
    for (size_t i = 0; i < folder->files.count; i++) {
        buffer_release(&folder->files.items[i].text);
        config_release(&folder->files.items[i].config);
    }
    free(folder->files.items);
    arena_release(&folder->text);
}
#define AUTO_FOLDER CLEANUP(folder_release)

/* Running out of memory is sticky, and stops the saving. */
#define FORMAT(folder, ...) or_empty(folder, arena_printf(&(folder)->text, __VA_ARGS__))

static const char *or_empty(struct folder *folder, const char *text)
{
    folder->is_out_of_memory |= !text;
    return text ? text : "";
}

/* Borrowed until the next file is added. */
static struct config_file *add_file(struct folder *folder, const char *path, struct error *error)
{
    if (!ARRAY_PUSH(&folder->files, (struct config_file){.path = path})) {
        error_set(error, ERROR_NO_MEMORY, "out of memory");
        return NULL;
    }
    return &folder->files.items[folder->files.count - 1];
}

static struct config_file *add_new_file(struct folder *folder, const char *path,
                                        struct error *error)
{
    if (access(path, F_OK) == 0) {
        error_set(error, ERROR_FAILED, "%s exists, and its key would be lost", path);
        return NULL;
    }
    struct config_file *file = add_file(folder, path, error);
    if (file) {
        file->is_changed = true;
    }
    return file;
}

static bool read_file(struct folder *folder, const char *name, struct error *error)
{
    struct config_file *file = add_file(folder, FORMAT(folder, "%s/%s", folder->path, name), error);

    if (!file || !file_read(file->path, CONFIG_LIMIT_BYTES, &file->text, error) ||
        !config_parse(file->path, file->text.bytes, file->text.size, &file->config, error)) {
        return false;
    }
    if (file->config.self &&
        (!folder->newest.self || file->config.generation > folder->newest.generation)) {
        folder->newest = file->config;
    }
    return true;
}

static int is_config_name(const struct dirent *entry)
{
    return fnmatch("*.conf", entry->d_name, FNM_PERIOD) == 0;
}

static bool read_folder(struct folder *folder, struct error *error)
{
    struct dirent **entries;
    int count = scandir(folder->path, &entries, is_config_name, alphasort);
    bool read = true;

    if (count < 0) {
        return failure_errno(error, "%s: cannot open", folder->path);
    }
    for (int i = 0; i < count; i++) {
        read = read && read_file(folder, entries[i]->d_name, error);
        free(entries[i]);
    }
    free(entries);
    return read && (folder->newest.self ||
                    failure(error, "%s: has no shard-N.conf; 'hitmap cluster init' makes them",
                            folder->path));
}

/* Writes the new text beside the file, under a name that no search for configs finds. */
static bool stage_file(struct folder *folder, struct config_file *file, struct error *error)
{
    CLEANUP(config_release) struct cluster_config checked = {0};

    file->staged_path = FORMAT(folder, "%s.staged", file->path);
    if (folder->is_out_of_memory || file->text.failed) {
        return failure_memory(error);
    }
    return config_parse(file->path, file->text.bytes, file->text.size, &checked, error) &&
           file_replace(file->staged_path, file->text.bytes, file->text.size, 0600, error);
}

/* Stages every file before it renames any, so that a full disk changes nothing. */
static bool save_folder(struct folder *folder, struct error *error)
{
    bool saved = true;

    for (size_t i = 0; saved && i < folder->files.count; i++) {
        struct config_file *file = &folder->files.items[i];

        saved = !file->is_changed || stage_file(folder, file, error);
    }
    for (size_t i = 0; i < folder->files.count; i++) {
        const struct config_file *file = &folder->files.items[i];

        if (saved && file->staged_path && rename(file->staged_path, file->path) != 0) {
            saved = failure_errno(error, "%s: cannot replace", file->path);
        }
        if (!saved && file->staged_path) {
            (void)unlink(file->staged_path);
        }
    }
    return saved && file_sync_parent(folder->files.items[0].path, error);
}

static bool edit(struct config_file *file, const char *name, const char *value, struct error *error)
{
    file->is_changed = true;
    return settings_edit(&file->text, name, value, error);
}

static void write_shards(const struct cluster_config *cluster, struct buffer *out)
{
    buffer_printf(out, "\ngeneration = %" PRIu64 "\n", cluster->generation);
    for (size_t i = 0; i < cluster->shards.count; i++) {
        const struct shard_address *shard = &cluster->shards.items[i];

        buffer_printf(out, "shard.%u.endpoint = %s\nshard.%u.public_key = %s\n", shard->number,
                      shard->endpoint.text, shard->number, shard->public_key.text);
    }
}

static bool add_client_file(struct folder *folder, const struct cluster_config *cluster,
                            const struct grant *grant, const struct key *secret_key,
                            struct error *error)
{
    struct config_file *file =
        add_new_file(folder, FORMAT(folder, "%s/%s.conf", folder->path, grant->name), error);

    if (!file) {
        return false;
    }
    buffer_printf(&file->text,
                  "# A hitmap client with the role of %s. Keep this file private.\n"
                  "client_public_key = %s\nclient_secret_key = %s\n",
                  role_name(grant->role), grant->key.text, secret_key->text);
    write_shards(cluster, &file->text);
    return true;
}

static bool add_shard_file(struct folder *folder, const struct cluster_config *cluster,
                           uint32_t number, const struct key *secret_key, struct error *error)
{
    struct config_file *file =
        add_new_file(folder, FORMAT(folder, SHARD_FILE, folder->path, number), error);

    if (!file) {
        return false;
    }
    buffer_printf(&file->text,
                  "# A hitmap shard. Keep this file private.\nshard = %u\nshard_secret_key = %s\n",
                  number, secret_key->text);
    write_shards(cluster, &file->text);
    buffer_append_text(&file->text, "\n# Who is let in. A running shard follows changes here.\n");
    for (size_t i = 0; i < cluster->grants.count; i++) {
        const struct grant *grant = &cluster->grants.items[i];

        buffer_printf(&file->text, "key.%s = %s %s\n", grant->name, role_name(grant->role),
                      grant->key.text);
    }
    return true;
}

/* Appends to the cluster's shards, which have room for SHARD_LIMIT. */
static bool make_shard(struct cluster_config *cluster, uint32_t number, const char *endpoint,
                       struct key *secret_key, struct error *error)
{
    struct shard_address shard = {.number = number};
    struct key_pair pair;

    if (cluster->shards.count == SHARD_LIMIT) {
        return failure_usage(error, "a cluster has at most %d shards", SHARD_LIMIT);
    }
    if (!endpoint_parse(endpoint, ENDPOINT_TO_CONNECT, &shard.endpoint, error)) {
        error->kind = ERROR_USAGE;
        return false;
    }
    for (size_t i = 0; i < cluster->shards.count; i++) {
        if (strcmp(cluster->shards.items[i].endpoint.text, shard.endpoint.text) == 0) {
            return failure_usage(error, "%s is the endpoint of shard %u already", endpoint,
                                 cluster->shards.items[i].number);
        }
    }
    if (!key_pair_generate(&pair, error)) {
        return false;
    }
    shard.public_key = pair.public_key;
    *secret_key = pair.secret_key;
    cluster->shards.items[cluster->shards.count++] = shard;
    return true;
}

static bool make_client(struct folder *folder, const struct cluster_config *cluster,
                        struct grant *grant, struct error *error)
{
    struct key_pair pair;

    if (!key_pair_generate(&pair, error)) {
        return false;
    }
    grant->key = pair.public_key;
    return add_client_file(folder, cluster, grant, &pair.secret_key, error);
}

bool config_folder_create(const char *path, const string_list *endpoints, struct error *error)
{
    AUTO_FOLDER struct folder folder = {.path = path};
    struct shard_address shards[SHARD_LIMIT];
    struct key secret_keys[SHARD_LIMIT + 1];
    struct grant grants[] = {
        {.role = ROLE_COLLECTOR}, {.role = ROLE_REPORTER}, {.role = ROLE_ADMIN}};
    struct cluster_config cluster = {
        .generation = 1, .shards.items = shards, .grants = {grants, LENGTH_OF(grants), 0}};

    for (uint32_t number = 0; number < endpoints->count; number++) {
        if (!make_shard(&cluster, number, endpoints->items[number], &secret_keys[number], error)) {
            return false;
        }
    }
    for (size_t i = 0; i < LENGTH_OF(grants); i++) {
        grants[i].name = role_name(grants[i].role);
        if (!make_client(&folder, &cluster, &grants[i], error)) {
            return false;
        }
    }
    for (uint32_t number = 0; number < cluster.shards.count; number++) {
        if (!add_shard_file(&folder, &cluster, number, &secret_keys[number], error)) {
            return false;
        }
    }
    return file_make_folders(path, 0700, error) && save_folder(&folder, error);
}

/* Sets or removes a shard's lines in every config but its own. */
static bool edit_membership(struct folder *folder, uint32_t number, const char *endpoint,
                            const char *public_key, struct error *error)
{
    const char *generation = FORMAT(folder, "%" PRIu64, folder->newest.generation + 1);
    const char *endpoint_name = FORMAT(folder, "shard.%u.endpoint", number);
    const char *key_name = FORMAT(folder, "shard.%u.public_key", number);

    for (size_t i = 0; i < folder->files.count; i++) {
        struct config_file *file = &folder->files.items[i];
        bool is_own = file->config.self && file->config.self->number == number;

        if (!is_own && (!edit(file, "generation", generation, error) ||
                        !edit(file, endpoint_name, endpoint, error) ||
                        !edit(file, key_name, public_key, error))) {
            return false;
        }
    }
    return true;
}

bool config_folder_add_shard(const char *path, const char *endpoint, uint32_t *number,
                             struct error *error)
{
    AUTO_FOLDER struct folder folder = {.path = path};
    struct shard_address shards[SHARD_LIMIT];
    struct key secret_key;

    if (!read_folder(&folder, error)) {
        return false;
    }
    struct cluster_config cluster = folder.newest;
    cluster.shards.items =
        memcpy(shards, cluster.shards.items, cluster.shards.count * sizeof(*shards));
    cluster.generation++;
    *number = shards[cluster.shards.count - 1].number + 1;
    while (access(FORMAT(&folder, REMOVED_SHARD_FILE, path, *number), F_OK) == 0) {
        ++*number;
    }
    if (!make_shard(&cluster, *number, endpoint, &secret_key, error)) {
        return false;
    }
    const struct shard_address *shard = &shards[cluster.shards.count - 1];
    return edit_membership(&folder, *number, shard->endpoint.text, shard->public_key.text, error) &&
           add_shard_file(&folder, &cluster, *number, &secret_key, error) &&
           save_folder(&folder, error);
}

bool config_folder_remove_shard(const char *path, uint32_t number, struct error *error)
{
    AUTO_FOLDER struct folder folder = {.path = path};
    const char *own = FORMAT(&folder, SHARD_FILE, path, number);
    const char *removed = FORMAT(&folder, REMOVED_SHARD_FILE, path, number);

    if (!read_folder(&folder, error) || !edit_membership(&folder, number, NULL, NULL, error) ||
        !save_folder(&folder, error)) {
        return false;
    }
    return (rename(own, removed) == 0 || failure_errno(error, "%s: cannot rename", own)) &&
           file_sync_parent(removed, error);
}

/* Sets or removes a key's line in every shard's config, and counts those that had it. */
static bool edit_grant(struct folder *folder, const char *name, const char *value, size_t *had,
                       struct error *error)
{
    const char *setting = FORMAT(folder, "key.%s", name);

    *had = 0;
    for (size_t i = 0; i < folder->files.count; i++) {
        struct config_file *file = &folder->files.items[i];

        *had += settings_find(&file->config.settings, setting) ? 1 : 0;
        if (file->config.self && !edit(file, setting, value, error)) {
            return false;
        }
    }
    return true;
}

bool config_folder_add_key(const char *path, const char *name, enum role role, struct error *error)
{
    AUTO_FOLDER struct folder folder = {.path = path};
    struct grant grant = {.name = name, .role = role};
    size_t had;

    if (!config_is_key_name(name) || text_starts_with(name, "shard-")) {
        return failure_usage(error, "a key's name is letters, digits, '-', '_' and '.', and does "
                                    "not begin with '.' or 'shard-'");
    }
    if (!read_folder(&folder, error) || !make_client(&folder, &folder.newest, &grant, error) ||
        !edit_grant(&folder, name, FORMAT(&folder, "%s %s", role_name(role), grant.key.text), &had,
                    error)) {
        return false;
    }
    if (had > 0) {
        return failure(error, "%s: there is a key named %s already; revoke it first", path, name);
    }
    return save_folder(&folder, error);
}

bool config_folder_revoke_key(const char *path, const char *name, struct error *error)
{
    AUTO_FOLDER struct folder folder = {.path = path};
    size_t had;

    if (!read_folder(&folder, error) || !edit_grant(&folder, name, NULL, &had, error)) {
        return false;
    }
    if (had == 0) {
        return failure(error, "%s: no shard's config has a key named %s", path, name);
    }
    return save_folder(&folder, error);
}

bool config_folder_find_admin(const char *path, struct buffer *found, struct error *error)
{
    AUTO_FOLDER struct folder folder = {.path = path};

    if (!read_folder(&folder, error)) {
        return false;
    }
    for (size_t i = 0; i < folder.files.count; i++) {
        const struct config_file *file = &folder.files.items[i];
        const struct grant *grant = config_grant(&folder.newest, &file->config.own.public_key);

        if (grant && grant->role == ROLE_ADMIN) {
            buffer_append_text(found, file->path);
            return buffer_check(found, error);
        }
    }
    return failure(error, "%s: has no config with an admin key", path);
}
