#include "kernel.h"

__asm__(".text\n.globl __fentry__\nnop\n__fentry__: ret");

struct task_struct *current_task __attribute__((section(".data..percpu")));
struct file *open_files[8];

struct range {
    long start;
    long end;
};

APART void fput(struct file *file)
{
    __atomic_fetch_sub(&file->f_count.counter, 1, __ATOMIC_RELAXED);
}

APART void seek(int whence, long offset, struct file *file)
{
    file->f_pos = offset + whence;
}

APART void grow(struct file *file)
{
    file->f_inode->i_size++;
}

APART void count_read(struct file *file, long kind)
{
    file->f_reads[kind]++;
}

APART void mark_dirty(struct inode *inode)
{
    inode->i_dirty = 1;
}

APART struct file *fget(int descriptor)
{
    return open_files[descriptor];
}

APART void rewind_descriptor(int descriptor)
{
    fget(descriptor)->f_pos = 0;
}

APART void count_switch(void)
{
    get_current()->switches++;
}

APART void put_opaque(void *data)
{
    fput(data);
    ((struct file *)data)->f_mode = 0;
}

APART __attribute__((cold)) void warn(void)
{
    __asm__ volatile("" ::: "memory");
}

APART void repair(struct inode *inode, int is_broken)
{
    if (is_broken) {
        warn();
        inode->i_version = 7;
    }
}

/* The range takes two registers, and the second of them is not the inode. */
APART void after_range(struct range range, struct inode *inode)
{
    *(long *)range.end = inode->i_size; /* NOLINT(performance-no-int-to-ptr) */
}

/* The compiler's clone of this takes the inode in place of the file. */
static __attribute__((noinline)) void bump_version(struct file *file)
{
    file->f_inode->i_version++;
}

APART void touch(struct file *file)
{
    bump_version(file);
}

APART void queued_spin_lock_slowpath(spinlock_t *lock)
{
    while (__atomic_exchange_n(&lock->locked, 1, __ATOMIC_ACQUIRE)) {
    }
}

void (*lock_slowpath)(spinlock_t *lock) = queued_spin_lock_slowpath;

APART void _raw_spin_lock(spinlock_t *lock) /* NOLINT(*-reserved-identifier,cert-*) */
{
    if (__atomic_exchange_n(&lock->locked, 1, __ATOMIC_ACQUIRE)) {
        lock_slowpath(lock);
    }
    __asm__ volatile("");
}

APART void mutex_lock(struct mutex *lock)
{
    (void)__atomic_exchange_n(&lock->owner, 1, __ATOMIC_ACQUIRE);
}

APART void lock_inode(struct inode *inode)
{
    _raw_spin_lock(&inode->i_lock);
    mutex_lock(&inode->i_mutex);
    inode->i_version++;
}
