/* The program that scenes.py pretends to record. Each function starts with its one access. */
#include <pthread.h>
#include <stdint.h>

#define LINE __attribute__((aligned(64)))

#ifdef PADDED
char added_in_this_build[4096] LINE;
struct stats {
    uint64_t received;
    uint64_t sent LINE;
};
#else
struct stats {
    uint64_t received;
    uint64_t sent;
};
#endif

struct config {
    uint64_t limit;
    uint64_t unused;
    uint64_t version;
};

struct queue {
    uint64_t pushed;
    uint64_t popped;
    pthread_mutex_t guard;
};

struct connection {
    uint64_t id;
    uint64_t bytes_read;
    uint64_t spare[2];
    uint64_t bytes_written;
};

struct tally {
    uint64_t count;
    uint64_t spare;
};

struct straddle {
    uint64_t before[6];
    pthread_mutex_t guard;
    uint64_t after;
    uint64_t last;
};

struct stats stats LINE;
struct straddle straddle LINE;
struct config config LINE;
struct queue queue LINE;
uint64_t total LINE;
uint64_t slots[8] LINE;
uint64_t hits LINE;
uint64_t misses;
uint64_t bystander;
uint64_t halves[16] __attribute__((aligned(128)));

#define ACCESSORS(name, parameter, place)    \
    uint64_t read_##name(parameter)          \
    {                                        \
        return place;                        \
    }                                        \
    void write_##name(parameter, uint64_t v) \
    {                                        \
        (place) = v;                         \
    }

ACCESSORS(word, uint64_t *word, *word)
ACCESSORS(received, struct stats *s, s->received)
ACCESSORS(sent, struct stats *s, s->sent)
ACCESSORS(bytes_read, struct connection *c, c->bytes_read)
ACCESSORS(bytes_written, struct connection *c, c->bytes_written)
ACCESSORS(count, struct tally *t, t->count)

int main(void)
{
    return 0;
}
