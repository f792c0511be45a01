#include "collector/machine/objects.h"

#include <assert.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "common/util/text.h"

#define KERNEL_NAME "[kernel.kallsyms]"

/* A build-id that can be part of a row's key. All zero if unknown. */
union packed_build_id {
    struct build_id id;
    uint64_t words[3];
};

struct mention {
    uint64_t kind;
    string_id path;
    uint64_t device;
    uint64_t inode;
    union packed_build_id build_id;
    uint64_t jit_pid;
    /* Values */
    uint64_t object;
    uint64_t inode_generation; /* not in the key: synthesized maps lack it */
    uint64_t is_code;
};

struct mapper {
    uint64_t mention;
    uint64_t pid;
};

/* Counts stop at 2: what matters is whether there is exactly one. */
struct path_facts {
    string_id path;
    /* Values */
    uint64_t inode_count;
    uint64_t device;
    uint64_t inode;
    uint64_t build_id_count;
    union packed_build_id build_id;
    uint64_t listed; /* in the table of build-ids, which speaks for every file of that path */
};

struct object_table object_table_empty(void)
{
    return (struct object_table){.mentions = ROW_SET_OF(struct mention, object),
                                 .mappers = row_set_empty(2, 2),
                                 .paths = ROW_SET_OF(struct path_facts, inode_count)};
}

static union packed_build_id pack(const struct build_id *id)
{
    static const uint8_t zeros[BUILD_ID_BYTES];
    union packed_build_id packed = {.words = {0}};
    uint8_t size = (uint8_t)min_u64(id->size, BUILD_ID_BYTES);

    if (memcmp(id->bytes, zeros, size) != 0) {
        packed.id.size = size;
        memcpy(packed.id.bytes, id->bytes, size);
    }
    return packed;
}

static bool is_anonymous(const struct recorded_map *map)
{
    static const char *const prefixes[] = {"/dev/zero", "/anon_hugepage", "[stack",
                                           "/SYSV",     "[anon:",         "[anon_shmem:"};

    for (size_t i = 0; i < LENGTH_OF(prefixes); i++) {
        if (recorded_text_starts_with(map->path, prefixes[i])) {
            return true;
        }
    }
    /* Java's ZGC maps its heap as a shared file, which no other process has. */
    return map->huge_pages || recorded_text_starts_with(map->path, "/memfd:java_heap") ||
           recorded_text_is(map->path, "//anon") || recorded_text_is(map->path, "[heap]");
}

static enum object_kind kind_of(const struct recorded_map *map)
{
    if (map->in_kernel) {
        /* Some early writers left the closing bracket out. */
        return recorded_text_starts_with(map->path, "[kernel.kallsyms") ? OBJECT_KERNEL
                                                                        : OBJECT_MODULE;
    }
    if (is_anonymous(map)) {
        return map->executable ? OBJECT_JIT : OBJECT_ANONYMOUS;
    }
    return recorded_text_is(map->path, "[vdso]") ? OBJECT_VDSO : OBJECT_FILE;
}

bool object_table_accepts(const struct recorded_map *map)
{
    return !map->in_kernel || recorded_text_starts_with(map->path, "/") ||
           recorded_text_starts_with(map->path, "[");
}

static const char *path_text(const struct object_table *table, string_id path)
{
    return string_pool_text(&table->text, path);
}

/* Where ".ko" starts in a file name that ends with it, perhaps compressed; else NULL. */
static const char *module_suffix(const char *name)
{
    static const char *const suffixes[] = {".ko", ".ko.gz", ".ko.xz", ".ko.zst"};
    size_t length = strlen(name);

    for (size_t i = 0; i < LENGTH_OF(suffixes); i++) {
        size_t suffix_length = strlen(suffixes[i]);

        if (length > suffix_length && strcmp(name + length - suffix_length, suffixes[i]) == 0) {
            return name + length - suffix_length;
        }
    }
    return NULL;
}

/* "/lib/modules/.../snd-pcm.ko.xz" is "[snd_pcm]". */
static bool add_module_name(struct object_table *table, string_id path, string_id *name)
{
    const char *base = text_base_name(path_text(table, path));
    const char *suffix = module_suffix(base);
    char bracketed[NAME_MAX + sizeof("[]")];

    if (!suffix) {
        return string_pool_add(&table->text, base, name);
    }
    int length = (int)min_u64((size_t)(suffix - base), NAME_MAX);
    (void)snprintf(bracketed, sizeof(bracketed), "[%.*s]", length, base);
    for (char *dash = strchr(bracketed, '-'); dash; dash = strchr(dash, '-')) {
        *dash = '_';
    }
    return string_pool_add(&table->text, bracketed, name);
}

static void learn_build_id(struct path_facts *facts, const union packed_build_id *id)
{
    if (facts->build_id_count == 0) {
        facts->build_id = *id;
        facts->build_id_count = 1;
    } else if (memcmp(facts->build_id.words, id->words, sizeof(id->words)) != 0) {
        facts->build_id_count = 2;
    }
}

static void learn_inode(struct path_facts *facts, uint64_t device, uint64_t inode)
{
    if (facts->inode_count == 0) {
        facts->device = device;
        facts->inode = inode;
        facts->inode_count = 1;
    } else if (facts->device != device || facts->inode != inode) {
        facts->inode_count = 2;
    }
}

static uint64_t combine_generations(uint64_t a, uint64_t b)
{
    return a && b && a != b ? INODE_GENERATION_UNCLEAR : max_u64(a, b);
}

static bool note(struct object_table *table, const struct mention *mention, uint32_t *number)
{
    struct path_facts *facts = row_set_upsert(&table->paths, &mention->path);
    struct mention *row = row_set_upsert(&table->mentions, mention);

    if (!facts || !row) {
        return false;
    }
    if (mention->build_id.id.size) {
        learn_build_id(facts, &mention->build_id);
    }
    if (mention->device || mention->inode) {
        learn_inode(facts, mention->device, mention->inode);
    }
    row->inode_generation = combine_generations(row->inode_generation, mention->inode_generation);
    row->is_code |= mention->is_code;
    *number = (uint32_t)row_set_index_of(&table->mentions, row);
    return true;
}

bool object_table_note_map(struct object_table *table, const struct recorded_map *map,
                           uint32_t *mention)
{
    struct mention noted = {.kind = kind_of(map), .is_code = map->executable};

    if (noted.kind == OBJECT_JIT) {
        noted.jit_pid = (uint32_t)map->pid;
    } else {
        noted.device = map->device;
        noted.inode = map->inode;
        noted.inode_generation = map->inode_generation;
        noted.build_id = pack(&map->build_id);
    }
    return string_pool_add_bytes(&table->text, map->path.text, map->path.length, &noted.path) &&
           note(table, &noted, mention) &&
           (noted.kind != OBJECT_FILE || !map->executable ||
            row_set_upsert(&table->mappers, &(struct mapper){*mention, (uint32_t)map->pid}));
}

bool object_table_note_kernel_symbol(struct object_table *table, struct recorded_text name,
                                     uint32_t *mention)
{
    struct mention noted = {.kind = OBJECT_KERNEL_SYMBOL};

    return string_pool_add_bytes(&table->text, name.text, name.length, &noted.path) &&
           note(table, &noted, mention);
}

static bool list_build_id(struct object_table *table, string_id path,
                          const union packed_build_id *id)
{
    struct path_facts *facts = row_set_upsert(&table->paths, &path);

    if (!facts) {
        return false;
    }
    learn_build_id(facts, id);
    facts->listed = true;
    return true;
}

bool object_table_note_build_id(struct object_table *table, struct recorded_text path,
                                bool in_kernel, const struct build_id *id)
{
    union packed_build_id packed = pack(id);
    string_id listed;

    if (!packed.id.size) {
        return true;
    }
    if (!string_pool_add_bytes(&table->text, path.text, path.length, &listed) ||
        !list_build_id(table, listed, &packed)) {
        return false;
    }
    if (!in_kernel) {
        return true;
    }
    /* A module may be listed by its path and mapped by its name. */
    if (module_suffix(path_text(table, listed))) {
        string_id name;

        return add_module_name(table, listed, &name) && list_build_id(table, name, &packed);
    }
    bool is_image = recorded_text_is(path, KERNEL_NAME) ||
                    strstr(path_text(table, listed), "vmlinux") ||
                    (!table->kernel_path && recorded_text_starts_with(path, "/"));
    if (is_image) {
        table->kernel_path = listed;
        table->kernel_build_id = packed.id;
    }
    return true;
}

static struct mention complete(const struct object_table *table, struct mention mention)
{
    const struct path_facts *facts = row_set_find(&table->paths, &mention.path);
    bool one_build = facts->build_id_count == 1;

    if (mention.kind != OBJECT_FILE && mention.kind != OBJECT_VDSO &&
        mention.kind != OBJECT_MODULE) {
        return mention;
    }
    /* Beside maps with ids, code with an inode may be another container's file, which has none. */
    bool may_borrow =
        facts->listed || (facts->inode_count < 2 && !(mention.is_code && mention.inode));
    if (!mention.build_id.id.size && one_build && may_borrow) {
        mention.build_id = facts->build_id;
    }
    if (!mention.device && !mention.inode && facts->inode_count == 1 && facts->build_id_count < 2) {
        mention.device = facts->device;
        mention.inode = facts->inode;
    }
    return mention;
}

static void describe_kernel(const struct object_table *table, struct mapped_object *object)
{
    const char *bracket = strchr(object->path, ']');

    object->reference_symbol = bracket ? bracket + 1 : "";
    object->path = table->kernel_path ? path_text(table, table->kernel_path) : KERNEL_NAME;
    object->name = strstr(object->path, "vmlinux") ? "[kernel.vmlinux]" : KERNEL_NAME;
    if (!object->build_id.size) {
        object->build_id = table->kernel_build_id;
    }
}

static bool add_object(struct object_table *table, const struct mention *mention)
{
    struct mapped_object object = {
        .index = (uint32_t)table->objects.count,
        .kind = (enum object_kind)mention->kind,
        .path = path_text(table, mention->path),
        .build_id = mention->build_id.id,
        .device = mention->device,
        .inode = mention->inode,
        .jit_pid = (int32_t)mention->jit_pid,
    };
    string_id module_name;

    switch (object.kind) {
    case OBJECT_KERNEL:
        describe_kernel(table, &object);
        break;
    case OBJECT_MODULE:
        if (add_module_name(table, mention->path, &module_name)) {
            object.name = path_text(table, module_name);
        }
        break;
    case OBJECT_JIT:
        object.name = arena_printf(&table->text.text, "[JIT] tid %" PRId32, object.jit_pid);
        break;
    case OBJECT_KERNEL_SYMBOL:
        object.name = object.path;
        break;
    default:
        object.name = text_base_name(object.path);
    }
    return object.name && ARRAY_PUSH(&table->objects, object);
}

static struct mapped_object *object_of(struct object_table *table, const struct mapper *mapper)
{
    const struct mention *mention = row_set_at(&table->mentions, mapper->mention);

    return &table->objects.items[mention->object];
}

/* Each object gets a stretch of one array, which is filled from its end. */
static bool list_pids(struct object_table *table)
{
    table->pids = array_new(table->mappers.count, sizeof(*table->pids));
    if (!table->pids) {
        return false;
    }
    for (size_t i = 0; i < table->mappers.count; i++) {
        object_of(table, row_set_at(&table->mappers, i))->pid_count++;
    }
    for (size_t i = 0, end = 0; i < table->objects.count; i++) {
        end += table->objects.items[i].pid_count;
        table->objects.items[i].pids = table->pids + end;
    }
    for (size_t i = 0; i < table->mappers.count; i++) {
        const struct mapper *mapper = row_set_at(&table->mappers, i);
        struct mapped_object *object = object_of(table, mapper);

        object->pids--;
        table->pids[object->pids - table->pids] = (int32_t)mapper->pid;
    }
    row_set_release(&table->mappers);
    return true;
}

bool object_table_finish(struct object_table *table)
{
    CLEANUP(row_set_release) struct row_set distinct = ROW_SET_OF(struct mention, object);

    for (size_t i = 0; i < table->mentions.count; i++) {
        struct mention *mention = row_set_at(&table->mentions, i);
        struct mention completed = complete(table, *mention);
        const struct mention *row = row_set_upsert(&distinct, &completed);

        if (!row || (distinct.count > table->objects.count && !add_object(table, &completed))) {
            return false;
        }
        mention->object = row_set_index_of(&distinct, row);

        struct mapped_object *object = &table->objects.items[mention->object];
        object->inode_generation =
            combine_generations(object->inode_generation, mention->inode_generation);
    }
    return list_pids(table);
}

const struct mapped_object *object_table_get(const struct object_table *table, uint32_t mention)
{
    const struct mention *row = row_set_at(&table->mentions, mention);

    assert(mention < table->mentions.count && row->object < table->objects.count);
    return &table->objects.items[row->object];
}

void object_table_release(struct object_table *table)
{
    string_pool_release(&table->text);
    row_set_release(&table->mentions);
    row_set_release(&table->paths);
    row_set_release(&table->mappers);
    free(table->pids);
    free(table->objects.items);
    *table = object_table_empty();
}
