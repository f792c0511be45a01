#include "aggregator/server/state.h"

#include <sys/random.h>

#include "common/util/buffer.h"
#include "common/util/timestamp.h"

enum {
    WARNINGS_PER_MINUTE = 30
};

void state_init(struct shard_state *state, const struct shard_options *options)
{
    *state = (struct shard_state){
        .options = *options,
        .started_ns = timestamp_monotonic(),
        .write_turn = PTHREAD_MUTEX_INITIALIZER,
        .store_in_use = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP,
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    if (getrandom(&state->run, sizeof(state->run), 0) != sizeof(state->run)) {
        state->run = timestamp_now();
    }
    state->run |= 1;
    meter_set(state, METER_START_SECONDS, timestamp_now() / NS_PER_SECOND);
}

void state_release(struct shard_state *state)
{
    (void)pthread_mutex_destroy(&state->write_turn);
    (void)pthread_rwlock_destroy(&state->store_in_use);
    (void)pthread_mutex_destroy(&state->lock);
}

/* Its place among this minute's warnings, from 1. */
static uint64_t count_warning(struct shard_state *state)
{
    uint64_t now_ns = timestamp_monotonic();

    (void)pthread_mutex_lock(&state->lock);
    if (state->warnings == 0 || now_ns - state->warnings_since_ns > 60 * NS_PER_SECOND) {
        state->warnings_since_ns = now_ns;
        state->warnings = 0;
    }
    uint64_t place = ++state->warnings;
    (void)pthread_mutex_unlock(&state->lock);
    return place;
}

void state_log(struct shard_state *state, enum log_level level, const char *format, ...)
{
    CLEANUP(buffer_release) struct buffer line = {0};
    uint64_t place = level == LOG_WARNING ? count_warning(state) : 0;
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(&line, format, arguments);
    va_end(arguments);
    if (place == WARNINGS_PER_MINUTE) {
        buffer_append_text(&line, " (this minute's further warnings show only with --verbose)");
    }
    if (state->options.log) {
        state->options.log(state->options.log_context,
                           place > WARNINGS_PER_MINUTE ? LOG_DETAIL : level, buffer_text(&line));
    }
}

void state_set_membership(struct shard_state *state, const struct membership *membership)
{
    (void)pthread_mutex_lock(&state->lock);
    state->membership = *membership;
    (void)pthread_mutex_unlock(&state->lock);
}

struct membership state_membership(struct shard_state *state)
{
    (void)pthread_mutex_lock(&state->lock);
    struct membership membership = state->membership;
    (void)pthread_mutex_unlock(&state->lock);
    return membership;
}

void state_set_failure(struct shard_state *state, enum shard_failure which,
                       const struct error *failure)
{
    (void)pthread_mutex_lock(&state->lock);
    state->failures[which] = failure ? *failure : (struct error){0};
    (void)pthread_mutex_unlock(&state->lock);
}

struct error state_failure(struct shard_state *state, enum shard_failure which)
{
    (void)pthread_mutex_lock(&state->lock);
    struct error failure = state->failures[which];
    (void)pthread_mutex_unlock(&state->lock);
    return failure;
}
