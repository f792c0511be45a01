/*
 * The ways in which C reaches a field. Every access in a named_ function must get its field's
 * name. A trap_ function invites a wrong name; it may get the right one or none.
 */
#include <stdatomic.h>
#include <stdint.h>

#include "watch.h"

struct direction {
    uint64_t packets;
    uint32_t errors;
    uint16_t port;
};

struct link {
    struct link *next;
};

typedef struct {
    long hits;
    long misses;
    long evictions;
} slot_t;

struct session {
    long id;
    struct direction rx;
    struct direction tx;
    struct session *peer;
    slot_t *slots;
    int early[8];
    int late[8];
    slot_t rows[16];
    short grid[3][4];
    union {
        long as_number;
        double as_real;
    };
    unsigned ready : 1;
    unsigned state : 3;
    _Atomic long references;
    struct link queue;
    double load;
    int ring[8];
};

struct message {
    long length;
    int words[];
};

struct header {
    long kind;
};

struct circle {
    long circle_kind;
    long radius;
};

struct square {
    long square_kind;
    long side;
};

struct span {
    slot_t *first;
    long count;
};

struct session *current;

CASE void named_member(struct session *s)
{
    s->id++;
}

CASE void named_nested(struct session *s)
{
    s->tx.errors += s->rx.port;
}

CASE void named_chain(struct session *s)
{
    s->peer->peer->rx.packets = 1;
}

CASE void named_global_pointer(void)
{
    current->tx.packets += 3;
}

CASE void named_void_argument(void *argument)
{
    struct session *s = argument;

    s->load *= 2;
}

CASE void named_heap_array(struct session *s, int i)
{
    s->slots[i].misses++;
}

CASE void named_computed_pointer(void *slots, long i)
{
    slot_t *slot = (slot_t *)slots + i;

#if __clang_major__ >= 19
    /* It would record no place for the variable, and nothing else here has the type. */
    __asm__("" : "+r"(slot));
#endif
    slot->hits += slot->evictions;
}

CASE void named_member_array(struct session *s, long i)
{
    s->late[i] = s->early[i];
}

CASE void named_array_of_structs(struct session *s, unsigned i)
{
    s->rows[i].evictions = 5;
}

CASE void named_grid(struct session *s, int row, int column)
{
    s->grid[row][column]++;
}

CASE void named_far_into_last_array(struct session *s, long i)
{
    s->ring[i + 6] = 3;
}

CASE long named_walk(const slot_t *slots, long count)
{
    long sum = 0;

    for (const slot_t *slot = slots; slot < slots + count; slot++) {
        sum = sum * 3 + slot->misses;
    }
    return sum;
}

CASE long named_counted_loop(struct session *s, long count)
{
    long sum = 0;

    for (long i = 0; i < count; i++) {
        sum = sum * 3 + s->rows[i].hits;
    }
    return sum;
}

CASE long named_list(struct session *s, int steps)
{
    long sum = 0;

    for (; steps--; s = s->peer) {
        sum += s->id;
    }
    return sum;
}

CASE void named_union(struct session *s)
{
    s->as_number = 7;
}

CASE void named_bit_field(struct session *s)
{
    s->state = 5;
}

CASE void named_atomic(struct session *s)
{
    atomic_fetch_add(&s->references, 1);
}

static inline __attribute__((always_inline)) void bump(uint64_t *counter)
{
    ++*counter;
}

CASE void named_inlined_helper(struct session *s)
{
    bump(&s->tx.packets);
}

CASE struct session *find_session(void)
{
    return current;
}

CASE void named_call_result(void)
{
    find_session()->rx.errors = 9;
}

CASE void named_after_call(struct session *s)
{
    s->peer->id = unknown_number(4);
}

CASE void named_container(struct link *link)
{
    struct session *s = (struct session *)((char *)link - offsetof(struct session, queue));

    s->id = 2;
}

CASE void named_flexible(struct message *message, long i)
{
    message->words[i] = message->words[3];
}

CASE void named_split_argument(struct span span)
{
    span.first->evictions = span.count;
}

CASE void named_either(struct session *a, struct session *b, int which)
{
    (which ? a : b)->tx.port = 80;
}

CASE void named_switch(struct session *s, int which)
{
    switch (which) {
    case 0:
        s->peer->id += 1;
        /* fall through */
    case 1:
        s->peer->rx.port ^= 2;
        break;
    case 2:
        s->peer->rx.errors *= 3;
        break;
    case 3:
        s->peer->tx.packets -= 4;
        break;
    case 4:
        s->peer->load += 5;
        break;
    case 5:
        s->peer->as_number |= 6;
        break;
    }
}

CASE void named_aligned_frame(struct session *s)
{
    _Alignas(128) struct session *volatile held[2] = {s, s};

    unknown_number((long)held);
    held[1]->rx.packets = 8;
}

static __attribute__((noinline)) long doubled(long number)
{
    return number * 2;
}

/* GCC leaves the pointer in a scratch register across a call that it can see into. */
CASE void named_across_local_call(struct session *s, long number)
{
    s->peer->rx.packets += (uint64_t)doubled(number);
}

CASE void trap_index_before_start(struct session *s, long i)
{
    s->late[i - 1] = 1;
}

CASE void trap_either_array(struct session *s, int which, long i)
{
    int *values = which ? s->early : s->late;

    values[i] = 1;
}

CASE void trap_either_member(struct session *s, int which)
{
    *(which ? &s->rx.packets : &s->tx.packets) = 1;
}

CASE void trap_payload(struct header *header, long i)
{
    ((long *)(header + 1))[i] = header->kind;
}

CASE long trap_two_casts(void *shape, int is_circle)
{
    struct circle *circle = shape;
    struct square *square = shape;

    return is_circle ? circle->radius * 3 : unknown_number(square->side);
}

CASE void trap_merged_tails(struct circle *circle, struct square *square, int which)
{
    if (which) {
        circle->radius = 1;
    } else {
        square->side = 1;
    }
}

CASE void replace(long **pointer, long *with)
{
    *pointer = with;
}

CASE void trap_pointer_changed_by_callee(struct circle *circle, struct square *square)
{
    long *pointer = &circle->radius;

    replace(&pointer, &square->side);
    *pointer = 2;
}

CASE void trap_byte_offset(struct session *s, long offset)
{
    *(long *)((char *)s + offset) = 0;
}

static void describe_slots(slot_t *slots, int count)
{
    for (int i = 0; i < count; i++) {
        LEAF(slots[i].hits);
        LEAF(slots[i].misses);
        LEAF(slots[i].evictions);
    }
}

static void describe_session(struct session *s)
{
    LEAF(s->id);
    LEAF(s->rx.packets);
    LEAF(s->rx.errors);
    LEAF(s->rx.port);
    LEAF(s->tx.packets);
    LEAF(s->tx.errors);
    LEAF(s->tx.port);
    LEAF(s->peer);
    LEAF(s->slots);
    LEAF(s->early);
    LEAF(s->late);
    for (int i = 0; i < 16; i++) {
        LEAF(s->rows[i].hits);
        LEAF(s->rows[i].misses);
        LEAF(s->rows[i].evictions);
    }
    LEAF(s->grid);
    LEAF(s->as_number);
    LEAF(s->as_real);
    watch_leaf(&s->as_real + 1, 1, "s->ready");
    watch_leaf(&s->as_real + 1, 1, "s->state");
    LEAF(s->references);
    LEAF(s->queue.next);
    LEAF(s->load);
    LEAF(s->ring);
}

static void run_named(struct session *s, slot_t *slots, struct message *message)
{
    named_member(s);
    named_nested(s);
    named_chain(s);
    named_global_pointer();
    named_void_argument(s);
    named_heap_array(s, unknown_number(2));
    named_computed_pointer(slots, unknown_number(3));
    named_member_array(s, unknown_number(6));
    named_array_of_structs(s, unknown_number(3));
    named_grid(s, unknown_number(2), unknown_number(1));
    named_far_into_last_array(s, unknown_number(1));
    unknown_number(named_walk(slots, unknown_number(3)));
    unknown_number(named_counted_loop(s, unknown_number(7)));
    unknown_number(named_list(s, unknown_number(3)));
    named_union(s);
    named_bit_field(s);
    named_atomic(s);
    named_inlined_helper(s);
    named_call_result();
    named_after_call(s);
    named_container(&s->queue);
    named_flexible(message, unknown_number(5));
    named_split_argument((struct span){slots, 4});
    named_either(s, s, unknown_number(0));
    for (int i = 0; i < 6; i++) {
        named_switch(s, unknown_number(i));
    }
    named_aligned_frame(s);
    named_across_local_call(s, unknown_number(1));
}

int main(void)
{
    struct session *s = watched_memory(sizeof(*s));
    slot_t *slots = watched_memory(4 * sizeof(*slots));
    struct message *message = watched_memory(64);
    struct header *header = watched_memory(64);
    struct circle *circle = watched_memory(sizeof(*circle));
    struct square *square = watched_memory(sizeof(*square));

    s->peer = current = s;
    s->slots = slots;
    describe_session(s);
    describe_slots(slots, 4);
    watch_leaf(message->words, 32, "message->words");
    LEAF(header->kind);
    LEAF(circle->radius);
    LEAF(square->side);

    watch_begin();
    run_named(s, slots, message);
    trap_index_before_start(s, unknown_number(3));
    trap_payload(header, unknown_number(1));
    trap_pointer_changed_by_callee(circle, square);
    trap_byte_offset(s, unknown_number(offsetof(struct session, load)));
    for (int which = 0; which < 2; which++) {
        trap_either_array(s, unknown_number(which), unknown_number(1));
        trap_either_member(s, unknown_number(which));
        unknown_number(trap_two_casts(which ? (void *)circle : square, unknown_number(which)));
        trap_merged_tails(circle, square, unknown_number(which));
    }
    watch_end();
    return 0;
}
