#include "reporter/nightly/publish.h"

#include "common/profile/codec.h"
#include "common/util/file.h"
#include "common/util/stop_signals.h"
#include "common/util/timestamp.h"
#include "reporter/metrics/view.h"
#include "reporter/nightly/details.h"
#include "reporter/nightly/index.h"
#include "reporter/nightly/replacement.h"
#include "reporter/nightly/service_nights.h"
#include "reporter/nightly/summary.h"
#include "reporter/nightly/view.h"
#include "reporter/page/appendix.h"
#include "reporter/render/render.h"

/* In the order in which a repeated night replaces them. */
enum night_file_index {
    FILE_PROFILE,
    FILE_JSON,
    FILE_TEXT,
    FILE_PAGE,
    FILE_SUMMARY,
    FILE_COUNT,
};

/* `metrics` may be NULL. */
static bool render_night(const struct night *night, const struct metrics_results *metrics,
                         enum format format, struct buffer *out, struct error *error)
{
    AUTO_DOCUMENT struct document document = {0};

    nightly_add_view(&document, night, format);
    if (night->gate->failing) {
        document_add_key(&document, document_add_facts(&document, &document.root, NO_STYLE), "gate",
                         value_text(night_gate_result(night)));
    }
    if (metrics) {
        struct section *group = document_add_group(&document, &document.root,
                                                   STYLE(.title = "Metrics", .anchor = "metrics"));

        metrics_add_view(&document, group, metrics, false);
    }
    if (format == FORMAT_HTML && !appendix_add(&document, &document.root, night->findings, error)) {
        return false;
    }
    return render_document(&document, format, (struct text_options){0}, out, error);
}

static bool write_index(struct archive *archive, const char *service, struct error *error)
{
    AUTO_DOCUMENT struct document document = {0};
    CLEANUP(buffer_release) struct buffer page = {0};
    const char *path = archive_path(archive, NULL, ARCHIVE_INDEX_FILE);

    nightly_add_index(&document, archive, service);
    document.failed |= !path;
    return render_document(&document, FORMAT_HTML, (struct text_options){0}, &page, error) &&
           file_replace(path, page.bytes, page.size, 0666, error);
}

/* Once begun, this is finished before a signal to stop takes effect. */
static bool update_archive(struct archive *archive, const struct night *night,
                           const struct night_file *files, uint64_t kept_nights,
                           struct error *error)
{
    STOP_SIGNALS_DEFER_IN_SCOPE;
    struct timestamp_text today = timestamp_format_day(timestamp_now());

    return archive_publish(archive, night->day, files, FILE_COUNT, error) &&
           (!kept_nights || archive_prune(archive, kept_nights, night->day, today.text, error)) &&
           write_index(archive, night->service, error);
}

static bool write_night(const struct night *night, const struct metrics_results *metrics,
                        struct archive *archive, uint64_t kept_nights, struct buffer *summary,
                        struct error *error)
{
    struct night_file files[FILE_COUNT] = {
        [FILE_PROFILE] = {.name = NIGHT_PROFILE_FILE, .stored = night->file},
        [FILE_JSON] = {.name = NIGHT_JSON_FILE},
        [FILE_TEXT] = {.name = NIGHT_TEXT_FILE},
        [FILE_PAGE] = {.name = NIGHT_PAGE_FILE},
        [FILE_SUMMARY] = {.name = NIGHT_SUMMARY_FILE},
    };
    struct buffer *own_summary = &files[FILE_SUMMARY].contents;

    nightly_write_summary(night, own_summary);
    buffer_append(summary, buffer_text(own_summary), own_summary->size);

    bool written = buffer_check(summary, error) &&
                   (night->file || profile_encode(night->profile, COMPRESS_WELL,
                                                  &files[FILE_PROFILE].contents, error)) &&
                   render_night(night, metrics, FORMAT_JSON, &files[FILE_JSON].contents, error) &&
                   render_night(night, metrics, FORMAT_TEXT, &files[FILE_TEXT].contents, error) &&
                   render_night(night, metrics, FORMAT_HTML, &files[FILE_PAGE].contents, error) &&
                   update_archive(archive, night, files, kept_nights, error);
    for (size_t i = 0; i < FILE_COUNT; i++) {
        buffer_release(&files[i].contents);
    }
    return written;
}

/* Counts that cannot be evaluated are no reason to lose the night's findings. */
static bool evaluate_metrics(const struct night *night, const struct metrics_options *options,
                             struct metrics_results *results, bool *has_metrics,
                             struct error *error)
{
    if (!*has_metrics || metrics_evaluate(night->profile, options, night->gaps, results, error)) {
        return true;
    }
    const struct error cause = *error;

    *has_metrics = false;
    return cause.kind == ERROR_FAILED &&
           gaps_add(night->gaps, error, "no metrics: %s", cause.message);
}

bool publish_night(struct night *night, const struct publish_options *options,
                   struct publish_outcome *outcome, struct error *error)
{
    CLEANUP(metrics_results_release) struct metrics_results results = {0};
    CLEANUP(archive_close) struct archive archive = {0};
    bool has_metrics = options->metrics.event_dir != NULL;

    return archive_open(options->folder, &archive, error) && night_find(night, &archive, error) &&
           (night->service ||
            binaries_check_match(&night->gate->binaries, night->findings, NULL, error)) &&
           evaluate_metrics(night, &options->metrics, &results, &has_metrics, error) &&
           (options->overwrite || replacement_check(night, &archive, error)) &&
           night_look_back(night, &archive, error) &&
           (!options->splits_by_service ||
            service_nights_publish(night, options, &archive, &outcome->service_matches, error)) &&
           details_read_for_night(night, error) &&
           write_night(night, has_metrics ? &results : NULL, &archive, options->kept_nights,
                       &outcome->summary, error);
}

void publish_outcome_release(struct publish_outcome *outcome)
{
    buffer_release(&outcome->summary);
    gaps_release(&outcome->service_matches);
}
