#include "aggregator/store/backup.h"

#include <errno.h>
#include <poll.h>
#include <sys/stat.h>

#include "aggregator/store/history.h"
#include "aggregator/store/partial_store.h"
#include "aggregator/store/repair.h"

enum {
    STEPS_BETWEEN_POLLS = 100
};

void backup_result_release(struct backup_result *result)
{
    check_result_release(&result->contents);
    gaps_release(&result->notes);
}

static int is_interrupted(void *request)
{
    struct pollfd stop = {((const struct backup_request *)request)->stop_descriptor, POLLIN, 0};

    return poll(&stop, 1, 0) > 0;
}

static void heed_interruption(struct store *store, const struct backup_request *request)
{
    sqlite3_progress_handler(store->database, STEPS_BETWEEN_POLLS, is_interrupted, (void *)request);
}

/* VACUUM INTO reads one snapshot, where the backup API would start over after every upload. */
static bool write_copy(struct store *source, const char *path, struct error *error)
{
    AUTO_STATEMENT struct statement vacuum = statement_prepare(source, "VACUUM INTO ?");

    statement_bind_text(&vacuum, path);
    return statement_run(&vacuum, error);
}

static bool write_checked_copy(const struct backup_request *request, struct store *source,
                               const struct partial_store *partial, struct check_result *contents,
                               struct error *error)
{
    const char *path = buffer_text(&partial->path);
    AUTO_STORE struct store copy = {0};

    /* A scan of a damaged table can end early with no error, and its copy would look sound. */
    heed_interruption(source, request);
    if (!store_check_pages(source, error) || !write_copy(source, path, error) ||
        !store_open_file(&copy, path, STORE_BACKUP, error)) {
        return false;
    }
    heed_interruption(&copy, request);
    return store_check_pages(&copy, error) &&
           store_check_recordings(&copy, UPLOAD_CHECK_CHECKSUMS, contents, error) &&
           (!is_interrupted((void *)request) || failure(error, "interrupted"));
}

static bool check_history_is_kept(struct store *source, struct store *earlier, struct error *error)
{
    AUTO_ARRAY run_list ours = {0};
    AUTO_ARRAY run_list theirs = {0};

    if (!history_read(earlier, &theirs, error) || !history_read(source, &ours, error)) {
        return earlier->is_damaged;
    }
    history_sort(&ours);
    for (size_t i = 0; i < theirs.count; i++) {
        if (!history_covers(&ours, theirs.items[i])) {
            return failure(error,
                           "it has history that the store lacks: the store was emptied or rolled "
                           "back, or is another shard's. Restore it, or replace it with --force");
        }
    }
    return true;
}

static bool check_destination(const struct backup_request *request, struct store *source,
                              struct error *error)
{
    AUTO_STORE struct store earlier = {0};
    struct stat destination;
    struct stat live;

    if (stat(request->path, &destination) != 0) {
        return true;
    }
    if (!S_ISREG(destination.st_mode)) {
        return failure(error, "not a plain file");
    }
    if (stat(buffer_text(&source->path), &live) == 0 && live.st_dev == destination.st_dev &&
        live.st_ino == destination.st_ino) {
        return failure(error, "this is the store itself");
    }
    if (destination.st_size == 0) {
        return true;
    }
    if (!store_open_file(&earlier, request->path, STORE_BACKUP, error)) {
        return sqlite3_errcode(earlier.database) == SQLITE_CORRUPT ||
               failure_within(error,
                              "it is there already, and is no backup that this hitmap reads");
    }
    return request->force || check_history_is_kept(source, &earlier, error);
}

/* The earlier backup may have the only sound copies. One that was kept before stays. */
static bool keep_earlier(const char *path, struct gaps *notes, struct error *error)
{
    CLEANUP(buffer_release) struct buffer kept = {0};

    buffer_printf(&kept, "%s.before-damage", path);
    if (!buffer_check(&kept, error)) {
        return false;
    }
    if (link(path, buffer_text(&kept)) == 0) {
        return gaps_add(notes, error, "the earlier backup is kept as %s", buffer_text(&kept));
    }
    return errno == ENOENT || errno == EEXIST ||
           failure_errno(error, "cannot keep the earlier backup as %s", buffer_text(&kept));
}

static bool back_up(const struct backup_request *request, struct store *source,
                    struct backup_result *result, struct error *error)
{
    AUTO_PARTIAL_STORE struct partial_store partial = {0};

    if (!store_open(source, request->folder, STORE_EXISTING, NULL, error)) {
        return false;
    }
    if (!check_destination(request, source, error) ||
        !partial_store_begin(&partial, request->path, error) ||
        !write_checked_copy(request, source, &partial, &result->contents, error) ||
        (result->contents.damaged_serials.count > 0 &&
         !keep_earlier(request->path, &result->notes, error))) {
        return failure_within(error, "%s: not written", request->path);
    }
    return partial_store_commit(&partial, request->path, error);
}

bool store_backup(const struct backup_request *request, struct backup_result *result,
                  struct error *error)
{
    CLEANUP(buffer_release) struct buffer summary = {0};
    AUTO_STORE struct store source = {0};

    if (back_up(request, &source, result, error)) {
        return true;
    }
    if (!source.is_damaged) {
        return false;
    }
    store_close(&source);
    return repair_or_request(request->folder, &summary, error) &&
           gaps_add(&result->notes, error, "%s", buffer_text(&summary)) &&
           back_up(request, &source, result, error);
}

/* A log that an earlier store left would be replayed into the new one. */
static bool check_vacant(const char *path, struct error *error)
{
    static const char *const suffixes[] = {"", "-wal", "-journal"};

    for (size_t i = 0; i < LENGTH_OF(suffixes); i++) {
        CLEANUP(buffer_release) struct buffer name = {0};

        buffer_printf(&name, "%s%s", path, suffixes[i]);
        if (!buffer_check(&name, error)) {
            return false;
        }
        if (access(buffer_text(&name), F_OK) == 0) {
            return failure(error,
                           "%s exists: restore into an empty folder, or into the running "
                           "shard with --cluster and --shard",
                           buffer_text(&name));
        }
    }
    return true;
}

bool store_restore(const struct backup_request *request, struct backup_result *result,
                   struct error *error)
{
    CLEANUP(buffer_release) struct buffer destination = {0};
    AUTO_STORE struct store source = {0};
    AUTO_CLOSE int lock = -1;
    AUTO_PARTIAL_STORE struct partial_store partial = {0};

    buffer_printf(&destination, "%s/" STORE_FILE_NAME, request->folder);
    return buffer_check(&destination, error) &&
           store_open_file(&source, request->path, STORE_BACKUP, error) &&
           store_claim_folder(request->folder, &lock, error) &&
           check_vacant(buffer_text(&destination), error) &&
           partial_store_begin(&partial, buffer_text(&destination), error) &&
           write_checked_copy(request, &source, &partial, &result->contents, error) &&
           partial_store_commit(&partial, buffer_text(&destination), error);
}
