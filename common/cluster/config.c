#include "common/cluster/config.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "common/cluster/limits.h"
#include "common/util/file.h"
#include "common/util/text.h"

#define SHARD_PREFIX "shard."
#define GRANT_PREFIX "key."

bool config_is_key_name(const char *name)
{
    size_t length =
        strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.");

    return length > 0 && length <= KEY_NAME_LIMIT_BYTES && !name[length] && name[0] != '.';
}

const struct shard_address *config_shard(const struct cluster_config *config, uint64_t number)
{
    for (size_t i = 0; i < config->shards.count; i++) {
        if (config->shards.items[i].number == number) {
            return &config->shards.items[i];
        }
    }
    return NULL;
}

static int compare_grants(const void *a, const void *b)
{
    return strcmp(((const struct grant *)a)->key.text, ((const struct grant *)b)->key.text);
}

const struct grant *config_grant(const struct cluster_config *config, const struct key *key)
{
    if (config->grants.count == 0) {
        return NULL;
    }
    return bsearch(&(struct grant){.key = *key}, config->grants.items, config->grants.count,
                   sizeof(struct grant), compare_grants);
}

static bool find_or_add_shard(struct cluster_config *config, uint32_t number,
                              struct shard_address **shard, struct error *error)
{
    const struct shard_address *known = config_shard(config, number);
    size_t index = known ? config_index_of(config, known) : config->shards.count;

    if (index == SHARD_LIMIT) {
        return failure(error, "a cluster has at most %d shards", SHARD_LIMIT);
    }
    if (!known && !ARRAY_PUSH(&config->shards, (struct shard_address){.number = number})) {
        return failure_memory(error);
    }
    *shard = &config->shards.items[index];
    return true;
}

/* `name` is what follows "shard.": N.endpoint or N.public_key. */
static bool read_shard_setting(struct cluster_config *config, const char *name, const char *value,
                               struct error *error)
{
    size_t digits = strspn(name, "0123456789");
    unsigned long number = strtoul(name, NULL, 10);
    bool is_endpoint = strcmp(name + digits, ".endpoint") == 0;
    struct shard_address *shard;

    if (digits == 0 || (digits > 1 && name[0] == '0') || number >= SHARD_NUMBER_LIMIT ||
        (!is_endpoint && strcmp(name + digits, ".public_key") != 0)) {
        return failure(error, "expected shard.N.endpoint or shard.N.public_key");
    }
    if (!find_or_add_shard(config, (uint32_t)number, &shard, error)) {
        return false;
    }
    return is_endpoint ? endpoint_parse(value, ENDPOINT_TO_CONNECT, &shard->endpoint, error)
                       : key_parse(value, &shard->public_key, error);
}

static bool read_grant(struct cluster_config *config, const char *name, const char *value,
                       struct error *error)
{
    size_t length = strcspn(value, " \t");
    const char *role = arena_strndup(&config->settings.text, value, length);

    if (!role) {
        return failure_memory(error);
    }
    struct grant grant = {.name = name, .role = role_parse(role)};
    if (!config_is_key_name(name) || grant.role == ROLE_NONE) {
        return failure(error, "expected key.NAME = collector|reporter|admin PUBLIC_KEY");
    }
    if (config->grants.count == KEY_LIMIT) {
        return failure(error, "a shard takes at most %d keys", KEY_LIMIT);
    }
    return key_parse(value + length + strspn(value + length, " \t"), &grant.key, error) &&
           (ARRAY_PUSH(&config->grants, grant) || failure_memory(error));
}

static bool read_setting(struct cluster_config *config, const struct setting *setting,
                         struct error *error)
{
    const char *name = setting->name;
    const char *value = setting->value;

    if (text_starts_with(name, SHARD_PREFIX)) {
        return read_shard_setting(config, name + strlen(SHARD_PREFIX), value, error);
    }
    if (text_starts_with(name, GRANT_PREFIX)) {
        return read_grant(config, name + strlen(GRANT_PREFIX), value, error);
    }
    if (strcmp(name, "client_public_key") == 0) {
        return key_parse(value, &config->own.public_key, error);
    }
    if (strcmp(name, "client_secret_key") == 0 || strcmp(name, "shard_secret_key") == 0) {
        return key_parse(value, &config->own.secret_key, error);
    }
    if (strcmp(name, "listen") == 0) {
        return endpoint_parse(value, ENDPOINT_TO_LISTEN, &config->listen, error);
    }
    if (strcmp(name, "generation") == 0) {
        return text_parse_u64(value, &config->generation) || failure(error, "not a whole number");
    }
    /* Which shard this is can be looked up only when all of them are known. */
    return strcmp(name, "shard") == 0 || failure(error, "unknown setting");
}

static int compare_shards(const void *a, const void *b)
{
    return compare_u64(((const struct shard_address *)a)->number,
                       ((const struct shard_address *)b)->number);
}

static bool check_shards(struct cluster_config *config, struct error *error)
{
    ARRAY_SORT(&config->shards, compare_shards);
    for (size_t i = 0; i < config->shards.count; i++) {
        const struct shard_address *shard = &config->shards.items[i];

        if (!shard->endpoint.text[0] || !shard->public_key.text[0]) {
            return failure(error, "shard.%u.%s is not set", shard->number,
                           shard->endpoint.text[0] ? "public_key" : "endpoint");
        }
    }
    return config->shards.count > 0 ||
           failure(error, "names no shard; 'hitmap cluster init' writes such files");
}

static bool check_grants(struct cluster_config *config, struct error *error)
{
    ARRAY_SORT(&config->grants, compare_grants);
    for (size_t i = 1; i < config->grants.count; i++) {
        const struct grant *grant = &config->grants.items[i];

        if (compare_grants(grant - 1, grant) == 0) {
            return failure(error, "key.%s and key.%s are the same key", grant[-1].name,
                           grant->name);
        }
    }
    return true;
}

static bool is_set(const struct cluster_config *config, const char *name)
{
    return settings_find(&config->settings, name) != NULL;
}

static bool check_pair(const struct cluster_config *config, const char *secret_name,
                       struct error *error)
{
    struct key derived;

    if (!is_set(config, secret_name)) {
        return failure(error, "%s is not set", secret_name);
    }
    if (!key_derive_public(&config->own.secret_key, &derived, error)) {
        return false;
    }
    return strcmp(derived.text, config->own.public_key.text) == 0 ||
           failure(error, "%s does not belong to its public key", secret_name);
}

static bool complete_for_shard(struct cluster_config *config, const struct setting *which,
                               struct error *error)
{
    uint64_t number;

    config->self = text_parse_u64(which->value, &number) ? config_shard(config, number) : NULL;
    if (!config->self) {
        return failure(error, "line %zu: shard: not the number of a shard in this file",
                       which->line);
    }
    if (is_set(config, "client_public_key") || is_set(config, "client_secret_key")) {
        return failure(error, "sets both 'shard' and a client's key");
    }
    if (!config->listen.text[0]) {
        config->listen = endpoint_for_listening(&config->self->endpoint);
    }
    config->own.public_key = config->self->public_key;
    return check_pair(config, "shard_secret_key", error) && check_grants(config, error);
}

static bool complete_for_client(const struct cluster_config *config, struct error *error)
{
    if (is_set(config, "shard_secret_key") || is_set(config, "listen") || config->grants.count) {
        return failure(error, "has a shard's settings, but 'shard' is not set");
    }
    if (!is_set(config, "client_public_key")) {
        return failure(error, "client_public_key is not set");
    }
    return check_pair(config, "client_secret_key", error);
}

static bool read_settings(struct cluster_config *config, struct error *error)
{
    for (size_t i = 0; i < config->settings.list.count; i++) {
        const struct setting *setting = &config->settings.list.items[i];

        if (!read_setting(config, setting, error)) {
            return failure_within(error, "line %zu: %.120s", setting->line, setting->name);
        }
    }
    if (!check_shards(config, error)) {
        return false;
    }
    const struct setting *which = settings_find(&config->settings, "shard");
    return which ? complete_for_shard(config, which, error) : complete_for_client(config, error);
}

bool config_parse(const char *path, const void *text, size_t size, struct cluster_config *config,
                  struct error *error)
{
    *config = (struct cluster_config){0};
    config->path = arena_strdup(&config->settings.text, path);
    if (!config->path) {
        return failure_memory(error);
    }
    if (!settings_parse(text, size, &config->settings, error) || !read_settings(config, error)) {
        config_release(config);
        return failure_within(error, "%s", path);
    }
    return true;
}

bool config_load(const char *path, struct cluster_config *config, struct error *error)
{
    CLEANUP(buffer_release) struct buffer text = {0};
    AUTO_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;

    *config = (struct cluster_config){0};
    if (descriptor < 0 || fstat(descriptor, &status) != 0) {
        return failure_errno(error, "%s: cannot open", path);
    }
    if (!file_read_descriptor(descriptor, path, CONFIG_LIMIT_BYTES, &text, error) ||
        !config_parse(path, text.bytes, text.size, config, error)) {
        return false;
    }
    config->exposed = S_ISREG(status.st_mode) && (status.st_mode & (S_IROTH | S_IWOTH));
    return true;
}

void config_release(struct cluster_config *config)
{
    free(config->shards.items);
    free(config->grants.items);
    settings_release(&config->settings);
    *config = (struct cluster_config){0};
}
