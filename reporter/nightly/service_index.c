#include "reporter/nightly/service_index.h"

#include <ctype.h>
#include <errno.h>
#include <fts.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <xxhash.h>

#include "common/util/file.h"
#include "reporter/render/render.h"

enum {
    /* A longer name is cut, and ends in a hash. Even all escaped, a part then fits in a file name.
     */
    LONGEST_NAME_BYTES = 75
};

static bool is_reserved(const char *part, size_t length)
{
    char name[sizeof("YYYY-MM-DD")] = "";

    if (length == sizeof(name) - 1) {
        memcpy(name, part, length);
    }
    return *part == '.' || archive_is_day(name) || strcmp(name, ARCHIVE_INDEX_FILE) == 0 ||
           (length == strlen(ARCHIVE_SERVICES_FOLDER) &&
            strncmp(part, ARCHIVE_SERVICES_FOLDER, length) == 0);
}

void service_index_append_folder(struct buffer *path, const char *name)
{
    size_t length = strlen(name);
    size_t kept = min_u64(length, LONGEST_NAME_BYTES);
    bool starts_part = true;

    for (size_t i = 0; i < kept; i++) {
        unsigned char byte = (unsigned char)name[i];
        bool ends_part = byte == '/' && !starts_part && i + 1 < kept;
        bool is_plain = byte < 0x80 && (isalnum(byte) || strchr("._-+@[]:=,", byte));

        if (ends_part ||
            (is_plain && !(starts_part && is_reserved(name + i, strcspn(name + i, "/"))))) {
            buffer_append(path, &byte, 1);
        } else {
            buffer_printf(path, "%%%02X", byte);
        }
        starts_part = ends_part;
    }
    if (kept < length) {
        buffer_printf(path, "~%016" PRIx64, XXH3_64bits(name, length));
    }
}

bool service_index_add(struct service_index *index, const char *name, const struct night *night,
                       struct error *error)
{
    CLEANUP(buffer_release) struct buffer folder = {0};
    const struct findings *findings = night->findings;

    service_index_append_folder(&folder, name);

    struct indexed_service service = {
        .name = arena_strdup(&index->text, name),
        .folder = folder.failed ? NULL : arena_strdup(&index->text, buffer_text(&folder)),
        .gate = night->gate->failing ? night_gate_result(night) : NULL,
        .hosts = findings->coverage.hosts.count,
        .new_count = night->changes.counts[CHANGE_NEW],
        .worse = night->changes.counts[CHANGE_WORSE],
    };
    for (size_t i = 0; i < findings->count; i++) {
        const struct finding *finding = &findings->items[i];

        if (finding_is_sharing(finding) && !finding->suppressed_by) {
            service.sharing++;
            service.cores += isnan(finding->worth.cores) ? 0 : finding->worth.cores;
        }
    }
    service.is_blind = coverage_is_blind(&findings->coverage);
    return (service.name && service.folder && ARRAY_PUSH(&index->services, service)) ||
           failure_memory(error);
}

static int compare_services(const void *left, const void *right)
{
    const struct indexed_service *a = left;
    const struct indexed_service *b = right;
    int order = (a->cores < b->cores) - (a->cores > b->cores);

    order = order ? order : compare_u64(b->sharing, a->sharing);
    return order ? order : strcmp(a->name, b->name);
}

/* In a link, the escapes of the folder's name are escaped in turn. */
static const char *link_to(struct document *document, const char *folder, const char *page)
{
    CLEANUP(buffer_release) struct buffer link = {0};

    buffer_append_text(&link, "./");
    for (const char *at = folder; *at; at++) {
        buffer_printf(&link, isalnum((unsigned char)*at) || strchr("/._-", *at) ? "%c" : "%%%02X",
                      (unsigned char)*at);
    }
    buffer_printf(&link, "/%s", page);
    return document_copy(document, &link);
}

static void add_services(struct document *document, const struct service_index *index,
                         const char *day)
{
    static const struct table_column columns[] = {
        {.title = "Service", .flags = COLUMN_LEFT},
        {.title = "Cores lost"},
        {.title = "Sharing"},
        {.title = "New"},
        {.title = "Worse"},
        {.title = "Hosts"},
        {.title = "Nights", .flags = COLUMN_LEFT},
        {.title = "Gate", .flags = COLUMN_LEFT},
    };
    const char *page = document_printf(document, "%s/" NIGHT_PAGE_FILE, day);
    struct table_shape shape = SHAPE(columns, 0);

    shape.column_count -= index->services.count && index->services.items[0].gate ? 0 : 1;
    document_add_paragraph(document, &document->root, STYLE(.tone = TONE_FAINT),
                           "Each service's night of %s. Sharing counts its false, true and mixed "
                           "findings. A dash is a figure that its recordings cannot give.",
                           day);

    struct table *table = document_add_table(document, &document->root, NO_STYLE, shape);
    for (size_t i = 0; i < index->services.count; i++) {
        const struct indexed_service *service = &index->services.items[i];

        document_add_row(document, table,
                         (struct value[]){
                             document_link(document, value_text(service->name),
                                           link_to(document, service->folder, page)),
                             service->cores > 0 ? value_real(service->cores, 2) : value_unknown(),
                             service->is_blind ? value_unknown() : value_count(service->sharing),
                             value_count(service->new_count),
                             value_count(service->worse),
                             value_count(service->hosts),
                             document_link(document, value_text("all"),
                                           link_to(document, service->folder, ARCHIVE_INDEX_FILE)),
                             value_text(service->gate),
                         });
    }
}

static bool is_listed(const struct service_index *index, const char *folder)
{
    for (size_t i = 0; i < index->services.count; i++) {
        if (strcmp(index->services.items[i].folder, folder) == 0) {
            return true;
        }
    }
    return false;
}

static void close_walk(FTS **walk)
{
    if (*walk) {
        (void)fts_close(*walk);
    }
}

/* Appends the folders below `root` that have an index, by their paths from it. */
static bool find_other_folders(struct service_index *index, const char *root, string_list *folders,
                               struct error *error)
{
    char *roots[] = {(char *)root, NULL};
    CLEANUP(close_walk)
    FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR | FTS_COMFOLLOW, NULL);

    if (!walk) {
        return failure_errno(error, "%s: cannot list", root);
    }
    for (FTSENT *entry = fts_read(walk); entry; entry = fts_read(walk)) {
        if (entry->fts_info == FTS_D && entry->fts_level > 0 && archive_is_day(entry->fts_name)) {
            (void)fts_set(walk, entry, FTS_SKIP);
        }
        if (entry->fts_level < 2 || strcmp(entry->fts_name, ARCHIVE_INDEX_FILE) != 0) {
            continue;
        }
        const char *path = entry->fts_path + strlen(root) + 1;
        const char *folder =
            arena_strndup(&index->text, path, strlen(path) - strlen("/" ARCHIVE_INDEX_FILE));
        if (!folder || (!is_listed(index, folder) && !ARRAY_PUSH(folders, folder))) {
            return failure_memory(error);
        }
    }
    string_list_sort_unique(folders);
    return errno == 0 || failure_errno(error, "%s: cannot list", root);
}

static void add_others(struct document *document, const string_list *folders, const char *day)
{
    if (folders->count == 0) {
        return;
    }
    struct section *list =
        document_add_facts(document, &document->root,
                           STYLE(.title = document_printf(document, "With no night of %s", day),
                                 .tone = TONE_WARNING));
    for (size_t i = 0; i < folders->count; i++) {
        document_add_fact(document, list, "", NULL,
                          document_link(document, value_text(folders->items[i]),
                                        link_to(document, folders->items[i], ARCHIVE_INDEX_FILE)));
    }
}

bool service_index_write(struct service_index *index, const char *folder, const char *day,
                         bool is_latest, struct error *error)
{
    AUTO_DOCUMENT struct document document = {.title = "hitmap nightly reports by service"};
    CLEANUP(buffer_release) struct buffer page = {0};
    AUTO_ARRAY string_list others = {0};
    const char *path = arena_printf(&index->text, "%s/" ARCHIVE_INDEX_FILE, folder);

    if (!path) {
        return failure_memory(error);
    }
    if (!is_latest && access(path, F_OK) == 0) {
        return true;
    }
    if (!file_make_folders(folder, 0777, error) ||
        !find_other_folders(index, folder, &others, error)) {
        return false;
    }
    ARRAY_SORT(&index->services, compare_services);
    document.page.site = value_empty_list();
    document_append(
        &document, &document.page.site,
        document_link(&document, value_text("The fleet's nights"), "../" ARCHIVE_INDEX_FILE));
    add_services(&document, index, day);
    add_others(&document, &others, day);
    return render_document(&document, FORMAT_HTML, (struct text_options){0}, &page, error) &&
           file_replace(path, page.bytes, page.size, 0666, error);
}

void service_index_release(struct service_index *index)
{
    free(index->services.items);
    arena_release(&index->text);
}
