/* A stand-in for the kernel, which is compiled as one is and never runs. */
#ifndef TESTS_PROGRAMS_KERNEL_KERNEL_H
#define TESTS_PROGRAMS_KERNEL_KERNEL_H

#define APART __attribute__((noinline, noclone))

typedef struct {
    long counter;
} atomic_long_t;

typedef struct spinlock {
    int locked;
} spinlock_t;

struct mutex {
    long owner;
    long waiters;
};

struct inode {
    long i_size;
    spinlock_t i_lock;
    unsigned i_dirty : 1;
    unsigned i_state : 12;
    struct mutex i_mutex;
    long i_version;
};

struct file {
    int f_mode;
    atomic_long_t f_count;
    struct inode *f_inode;
    long f_pos;
    long f_reads[4];
};

struct task_struct {
    long state;
    long switches;
};

extern struct task_struct *current_task;

static inline struct task_struct *get_current(void)
{
    struct task_struct *task;

    __asm__("movq %%gs:current_task(%%rip), %0" : "=r"(task));
    return task;
}

void _raw_spin_lock(spinlock_t *lock); /* NOLINT(*-reserved-identifier,cert-*): the kernel's name */
void mutex_lock(struct mutex *lock);
struct file *fget(int descriptor);

#endif
