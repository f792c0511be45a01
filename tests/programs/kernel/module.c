#include "kernel.h"

struct ring {
    long head;
    long tail;
    spinlock_t lock;
};

struct ring_totals {
    long pushed;
    long popped;
} ring_totals;

APART void ring_push(struct ring *ring)
{
    ring->head++;
}

APART void ring_pop(int flags, long count, struct ring *ring)
{
    ring->tail += count + flags;
}

APART void ring_lock(struct ring *ring)
{
    _raw_spin_lock(&ring->lock);
    ring_totals.pushed++;
}

APART void ring_rewind(int descriptor)
{
    fget(descriptor)->f_pos = 0;
}

APART void ring_count_switch(void)
{
    get_current()->switches++;
}
