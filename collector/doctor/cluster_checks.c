#include <math.h>

#include "collector/doctor/checkup.h"
#include "common/util/text.h"
#include "common/util/timestamp.h"

/* A recording is filed by its host's clock, so it would land in the wrong hour or day. */
#define CLOCK_LIMIT_NS (60 * NS_PER_SECOND)

static void check_shard_that_is_down(struct checkup *checkup, const struct survey_member *member,
                                     enum check_state state)
{
    bool is_denied = member->outcome == OUTCOME_DENIED;

    checkup_add(checkup, is_denied ? "key" : "reach", state, "%s", member->error.message);
    if (is_denied) {
        checkup_add_remedy(checkup, "hitmap cluster add-key DIR NAME --role collector, where the "
                                    "shards' configs are; then copy DIR/NAME.conf here");
    } else {
        checkup_add_remedy(checkup,
                           "sudo systemctl start hitmap-shard@%u on that host, and open "
                           "its port; or copy a current config here",
                           member->shard->number);
    }
}

static void check_key(struct checkup *checkup, const struct cluster_config *config,
                      const struct survey_member *answering)
{
    CLEANUP(buffer_release) struct buffer command = {0};

    if (answering) {
        enum role role = role_parse(buffer_text(&answering->reply.body));
        bool may_send = role == ROLE_COLLECTOR || role == ROLE_ADMIN;

        checkup_add(checkup, "key", may_send ? CHECK_OK : CHECK_NOTE, "accepted, as %.20s%s",
                    buffer_text(&answering->reply.body),
                    may_send ? "" : ", which may not send: an agent needs collector.conf");
    }
    if (config->exposed) {
        text_append_command_line(&command, (const char *[]){"chmod", "600", config->path, NULL});
        checkup_add(checkup, "key", CHECK_NOTE, "%s is open to every user", config->path);
        checkup_add_remedy(checkup, "%s", buffer_text(&command));
    }
}

static void check_clock(struct checkup *checkup, const struct survey *survey)
{
    const struct survey_member *furthest = NULL;

    for (size_t i = 0; i < survey->count; i++) {
        const struct survey_member *member = &survey->members[i];

        if (!member->down && member->reply.has_clock &&
            (!furthest || member->reply.clock_gap_ns > furthest->reply.clock_gap_ns)) {
            furthest = member;
        }
    }
    if (!furthest) {
        checkup_add(checkup, "clock", CHECK_NOTE, "unknown: the shards are too old to tell theirs");
        return;
    }
    uint64_t gap_ns = furthest->reply.clock_gap_ns;
    if (gap_ns <= CLOCK_LIMIT_NS) {
        checkup_add(checkup, "clock", CHECK_OK, "within %.0f s of the shards'",
                    floor(timestamp_seconds(gap_ns)) + 1);
        return;
    }
    checkup_add(checkup, "clock", CHECK_PARTIAL,
                "%s apart from that of shard %u, so recordings are filed under the wrong time",
                timestamp_format_duration(gap_ns, DURATION_PRECISE).text, furthest->shard->number);
    checkup_add_remedy(checkup, "sudo timedatectl set-ntp true, here and there");
}

void checkup_cluster(struct checkup *checkup, struct survey *survey)
{
    const struct survey_member *answering = NULL;
    struct error error;

    if (!survey_ask(survey, &(struct call){.operation = OPERATION_PING}, &error)) {
        checkup->failed |= error.kind == ERROR_NO_MEMORY;
        checkup_add(checkup, "reach", CHECK_FAILED, "%s", error.message);
        return;
    }
    size_t up_count = survey->count - survey_down_count(survey);
    if (up_count > 0) {
        checkup_add(checkup, "reach", CHECK_OK, "%zu of %zu shard%s answered", up_count,
                    survey->count, text_plural(survey->count));
    }
    for (size_t i = 0; i < survey->count; i++) {
        if (survey->members[i].down) {
            check_shard_that_is_down(checkup, &survey->members[i],
                                     up_count > 0 ? CHECK_PARTIAL : CHECK_FAILED);
        } else {
            answering = &survey->members[i];
        }
    }
    check_key(checkup, client_config(survey->client), answering);
    if (answering) {
        check_clock(checkup, survey);
    }
}
