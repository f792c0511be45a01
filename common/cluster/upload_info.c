#include "common/cluster/upload_info.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/profile/codec.h"
#include "common/profile/schema.h"
#include "common/util/cursor.h"

enum {
    PROBLEM_LIMIT_BYTES = 500
};

int fingerprint_compare(struct fingerprint a, struct fingerprint b)
{
    return a.high != b.high ? compare_u64(a.high, b.high) : compare_u64(a.low, b.low);
}

struct fingerprint_text fingerprint_format(struct fingerprint fingerprint)
{
    struct fingerprint_text result;

    (void)snprintf(result.text, sizeof(result.text), "%016" PRIx64 "%016" PRIx64, fingerprint.high,
                   fingerprint.low);
    return result;
}

static bool pack_labels(const struct profile *profile, struct buffer *packed, struct error *error)
{
    const struct label_row *labels = profile_rows(profile, TABLE_LABELS);
    size_t count = profile_count(profile, TABLE_LABELS);

    for (size_t i = 0; i < count && packed->size <= LABELS_LIMIT_BYTES; i++) {
        buffer_printf(packed, "%s=%s", profile_text(profile, labels[i].name),
                      profile_text(profile, labels[i].value));
        buffer_append(packed, "", 1);
    }
    if (count > LABEL_LIMIT || packed->size > LABELS_LIMIT_BYTES) {
        return failure_refused(error, "its labels are over the limit of %d, or of %d bytes",
                               LABEL_LIMIT, LABELS_LIMIT_BYTES);
    }
    return buffer_check(packed, error);
}

static bool describe(const struct profile *profile, struct upload_info *info, struct error *error)
{
    const struct recording_row *row = profile_row(profile, TABLE_RECORDINGS, 1);
    const char *host = profile_text(profile, row->host);

    if (strlen(host) > HOST_NAME_LIMIT_BYTES) {
        return failure_refused(error, "its host name is over the limit of %d bytes",
                               HOST_NAME_LIMIT_BYTES);
    }
    if (row->start_ns > INT64_MAX) {
        return failure_refused(error, "it is dated after the year 2262");
    }
    info->id = (struct fingerprint){row->id_high, row->id_low};
    info->digest = (struct fingerprint){row->digest_high, row->digest_low};
    info->start_ns = row->start_ns;
    info->dimensions = profile->has.dimensions;
    memcpy(info->host, host, strlen(host) + 1);
    if (row->flags & RECORDING_CANNOT_SAMPLE) {
        buffer_printf(&info->problem, "%.*s", PROBLEM_LIMIT_BYTES,
                      row->problem ? profile_text(profile, row->problem) : "no reason given");
    }
    return buffer_check(&info->problem, error) && pack_labels(profile, &info->labels, error);
}

static uint64_t tables_to_read(const void *bytes, size_t size, enum upload_check check)
{
    if (check == UPLOAD_CHECK_CHECKSUMS) {
        return 0;
    }
    if (check == UPLOAD_CHECK_ON_ARRIVAL &&
        profile_most_decoded_bytes(bytes, size) <= UPLOAD_MEMORY_LIMIT_BYTES / 2) {
        return ALL_TABLES &
               ~(TABLE_BIT(TABLE_HISTS) | TABLE_BIT(TABLE_HIST_LATENCIES) | schema_double_tables());
    }
    return ALL_TABLES;
}

bool upload_info_read(const void *bytes, size_t size, enum upload_check check,
                      struct upload_info *info, struct error *error)
{
    AUTO_PROFILE struct profile *profile = NULL;

    if (size > UPLOAD_LIMIT_BYTES) {
        return failure_refused(error, "its profile is over the limit of %" PRIu64 " MiB",
                               UPLOAD_LIMIT_BYTES / MIB);
    }
    struct profile_needs needs = {tables_to_read(bytes, size, check), DIMENSION_ALL};
    if (!profile_decode(bytes, size, needs, UPLOAD_MEMORY_LIMIT_BYTES, &profile, error)) {
        error->kind = error->kind == ERROR_FAILED ? ERROR_REFUSED : error->kind;
        return false;
    }
    size_t recordings = profile_count(profile, TABLE_RECORDINGS);
    if (recordings != 1) {
        return failure_refused(
            error, "it holds %zu recordings, and a shard takes them one at a time", recordings);
    }
    return describe(profile, info, error);
}

void upload_info_release(struct upload_info *info)
{
    buffer_release(&info->labels);
    buffer_release(&info->problem);
}

bool upload_info_labels_selected(const struct selection *selection, const void *labels, size_t size)
{
    struct cursor cursor = cursor_over(labels, size);
    const char *texts[LABEL_LIMIT];
    size_t count = 0;

    while (selection->labels.count > 0 && cursor_left(&cursor) > 0 && count < LABEL_LIMIT) {
        size_t left = cursor_left(&cursor);
        size_t length;

        texts[count] = cursor_until(&cursor, '\0', &length);
        count += length < left ? 1 : 0; /* one with no NUL is no string */
    }
    return selection_takes_labels(selection, texts, count);
}
