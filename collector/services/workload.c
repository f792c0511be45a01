/*
 *     Deployment       NAME-HASH-RANDOM
 *     DaemonSet, Job   NAME-RANDOM
 *     indexed Job      NAME-INDEX-RANDOM
 *     CronJob          NAME-MINUTES-RANDOM, or NAME-MINUTES-INDEX-RANDOM
 *     StatefulSet      NAME-ORDINAL
 *
 * All that comes before RANDOM is cut to 58 characters, dashes included.
 */
#include "collector/services/workload.h"

#include <stdbool.h>
#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"
#define RANDOM_ALPHABET "bcdfghjklmnpqrstvwxz2456789"
#define HASH_ALPHABET "456789bcdf" /* what the ten digits become in that alphabet */

enum {
    RANDOM_LENGTH = 5,
    GENERATED_NAME_LIMIT = 63,
    LONGEST_NUMBER = 10, /* of 32 bits */
    SHORTEST_HASH = 6,   /* all but one in 40,000 */
    SHORTEST_TIME = 8,
};

/* Takes a dash and a word of these characters off the end, if something is left. */
static bool remove_word(const char *pod, size_t *length, const char *alphabet, size_t shortest,
                        size_t longest)
{
    const char *dash = memrchr(pod, '-', *length);

    if (!dash || dash == pod) {
        return false;
    }
    size_t word_length = *length - (size_t)(dash + 1 - pod);
    if (word_length < shortest || word_length > longest ||
        strspn(dash + 1, alphabet) < word_length) {
        return false;
    }
    *length = (size_t)(dash - pod);
    return true;
}

/* From what comes before the random part: a hash, or else an index and a time. */
static size_t remove_generation(const char *pod, size_t length, size_t shortest_hash)
{
    if (!remove_word(pod, &length, HASH_ALPHABET, shortest_hash, LONGEST_NUMBER)) {
        (void)remove_word(pod, &length, DIGITS, 1, SHORTEST_TIME - 1);
        (void)remove_word(pod, &length, DIGITS, SHORTEST_TIME, LONGEST_NUMBER);
    }
    return length;
}

size_t workload_of_pod(const char *pod)
{
    size_t length = strlen(pod);

    if (remove_word(pod, &length, RANDOM_ALPHABET, RANDOM_LENGTH, RANDOM_LENGTH)) {
        return remove_generation(pod, length, SHORTEST_HASH);
    }
    if (length == GENERATED_NAME_LIMIT &&
        strspn(pod + length - RANDOM_LENGTH, RANDOM_ALPHABET) == RANDOM_LENGTH) {
        return remove_generation(pod, length - RANDOM_LENGTH, 1);
    }
    (void)remove_word(pod, &length, DIGITS, 1, LONGEST_NUMBER);
    return length;
}

/* Either of the two may have the domain. */
size_t workload_of_static_pod(const char *pod, const char *host)
{
    size_t host_length = strcspn(host, ".");

    for (const char *dash = strchr(pod, '-'); dash; dash = strchr(dash + 1, '-')) {
        if (dash > pod && host_length > 0 && strcspn(dash + 1, ".") == host_length &&
            strncasecmp(dash + 1, host, host_length) == 0) {
            return (size_t)(dash - pod);
        }
    }
    return strlen(pod);
}
