/* Static variables of many shapes. test_layouts.py has their leaves. */
#include <pthread.h>
#include <stdint.h>

struct flags {
    unsigned ready : 1;
    unsigned state : 10;
    uint64_t wide : 40;
} flags;

struct __attribute__((packed)) packet {
    char kind;
    uint32_t length;
    char name[11];
} packet;

typedef struct {
    struct {
        short x, y;
    } corner[2];
    union {
        int whole;
        struct {
            uint8_t low, high;
        };
    };
} shape_t;
const volatile shape_t shape;

struct guarded {
    pthread_mutex_t lock;
    void (*callback)(void);
    struct guarded **children;
    enum colour {
        RED
    } colour;
} guarded;

short matrix[2][2];

struct marked {
    int before;
    char marker[0];
    int after;
} marked;

int next_ticket(void)
{
    static int ticket;

    return ticket++;
}

int main(void)
{
    return 0;
}
