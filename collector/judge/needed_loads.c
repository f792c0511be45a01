/* Contended loads that padding would only move to another field. judge.h says why. */
#include <math.h>

#include "collector/judge/judge.h"

enum {
    /* A thread with no store sampled, where this many were due, only reads. */
    TELLING_STORES = 4
};

/* All that is done to the bytes of one sum. */
struct byte_use {
    uint64_t plain_stores;
    uint64_t contended;
    bool is_loaded;
    bool is_written;
    bool has_other_writer;
};

static struct byte_use use_of_bytes(const struct thread_offset_sum *own,
                                    const struct thread_offset_sum *sums, size_t count)
{
    struct byte_use use = {0};

    for (const struct thread_offset_sum *sum = sums; sum < sums + count; sum++) {
        if (judge_bytes_overlap(own, sum)) {
            use.plain_stores += sum->plain_stores;
            use.contended += sum->contended;
            use.is_loaded |= sum->is_loaded != 0;
            use.is_written |= sum->writes != 0;
            use.has_other_writer |= sum->writes && judge_may_compete(own, sum);
        }
    }
    return use;
}

/* The visits to shared bytes whose miss was taken elsewhere, as a number of sampled loads. */
static double count_unseen_misses(const struct thread_offset_sum *sums, size_t count,
                                  double loads_per_store)
{
    double most = 0;

    for (size_t i = 0; i < count; i++) {
        if (!sums[i].plain_stores) {
            continue;
        }
        struct byte_use use = use_of_bytes(&sums[i], sums, count);
        /* Stores are sampled thinly, and the doubt must not turn into an alarm. */
        double stores = (double)use.plain_stores + sqrt((double)use.plain_stores);

        if (use.has_other_writer && use.is_loaded) {
            most = fmax(most, stores * loads_per_store - (double)use.contended);
        }
    }
    return most;
}

/* Sets `needed` to all that could be, and returns its sum. */
static uint64_t mark_thread(struct thread_offset_sum *own, size_t own_count,
                            const struct thread_offset_sum *sums, size_t count,
                            double loads_per_store)
{
    uint64_t contended = 0;
    uint64_t marked = 0;
    bool updates = false;

    for (size_t i = 0; i < own_count; i++) {
        contended += own[i].contended;
        updates =
            updates || (own[i].plain_stores && use_of_bytes(&own[i], sums, count).has_other_writer);
    }
    if (!updates && (double)contended >= TELLING_STORES * loads_per_store) {
        return 0;
    }
    for (size_t i = 0; i < own_count; i++) {
        if (own[i].contended && !use_of_bytes(&own[i], sums, count).is_written) {
            own[i].needed = own[i].contended;
            marked += own[i].needed;
        }
    }
    return marked;
}

void judge_mark_needed(struct thread_offset_sum *sums, size_t count, double loads_per_store)
{
    double unseen = count_unseen_misses(sums, count, loads_per_store);
    uint64_t marked = 0;

    for (size_t start = 0, end = 0; unseen > 0 && start < count; start = end) {
        while (end < count && sums[end].thread == sums[start].thread) {
            end++;
        }
        marked += mark_thread(sums + start, end - start, sums, count, loads_per_store);
    }
    for (size_t i = 0; (double)marked > unseen && i < count; i++) {
        sums[i].needed = (uint64_t)llround((double)sums[i].needed * unseen / (double)marked);
    }
}
