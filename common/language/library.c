#include "common/language/library.h"

#include <fnmatch.h>
#include <string.h>

#include "common/util/text.h"

/* Functions are listed for programs that link them statically. */
const struct library_rule library_of_c[] = {
    {LIBRARY_BINARY,
     LIBRARY_OTHER,
     {"libc.so*", "libc-[0-9]*", "libpthread[.-]*", "ld-linux*", "ld-musl*", "ld-[0-9]*",
      "libgcc_s.*", "libatomic.*", "libgomp.*", "libomp.*", "libiomp5.*", "libjemalloc.*",
      "libtcmalloc*", "libmimalloc*"}},
    {LIBRARY_SOURCE,
     LIBRARY_OTHER,
     {"/usr/include/*", "/usr/*-linux-*/include/*", "*/lib/gcc*/include/*",
      "*/lib/clang/*/include/*", "*/libgcc/*"}},
    {LIBRARY_FUNCTION,
     LIBRARY_LOCK,
     {"pthread_mutex_*", "_*_pthread_mutex_*", "pthread_spin_*", "pthread_rwlock_*",
      "_*_pthread_rwlock_*", "pthread_cond_*", "_*_pthread_cond_*", "pthread_barrier_*",
      "_*_pthread_barrier_*", "sem_*wait", "sem_post", "__new_sem_*", "mtx_*lock", "omp_*_lock"}},
    {LIBRARY_FUNCTION,
     LIBRARY_HELPER,
     {"__aarch64_*", "__atomic_*", "__sync_*", "__lll_*", "__GI___lll_*", "__futex_*",
      "__GI___futex_*", "memcpy", "memmove", "memset", "memcmp", "memchr", "__mem*_*", "strlen",
      "strcmp", "strncmp", "strcpy", "__str*_*"}},
    {LIBRARY_FUNCTION,
     LIBRARY_OTHER,
     {"malloc", "calloc", "realloc", "free", "cfree", "__free", "malloc_consolidate",
      "unlink_chunk*", "_int_malloc", "_int_free*", "_int_realloc", "__libc_*", "je_*", "GOMP_*",
      "gomp_*", "start_thread", "__clone*", "clone3"}},
    {LIBRARY_TYPE, LIBRARY_OTHER, {"malloc_chunk", "malloc_state", "tcache_entry"}},
    {0},
};

const struct library_rule library_of_cxx[] = {
    {LIBRARY_BINARY,
     LIBRARY_OTHER,
     {"libstdc++.*", "libc++.*", "libc++abi.*", "libtbb*", "libabsl_*"}},
    {LIBRARY_SOURCE, LIBRARY_OTHER, {"*/include/c++/*", "*/libstdc++-v3/*"}},
    {LIBRARY_FUNCTION,
     LIBRARY_GUARD,
     {"_ZNSt*lock_guardI*EC[12]E*", "_ZNSt*unique_lockI*EC[12]ER*",
      "_ZNSt*shared_lockI*EC[12]ER*"}},
    {LIBRARY_FUNCTION, LIBRARY_LOCK, {"_ZNSt18condition_variable*", "_ZN4absl*5Mutex*"}},
    {LIBRARY_FUNCTION,
     LIBRARY_OTHER,
     {"_ZSt*", "_ZNS[ast]*", "_ZN[KV]S[ast]*", "_ZN9__gnu_cxx*", "_ZNK9__gnu_cxx*", "_Zn[aw]*",
      "_Zd[al]*", "_ZN4absl*", "_ZNK4absl*", "_ZN8tcmalloc*"}},
    {LIBRARY_TYPE, LIBRARY_SHARED_POINTER, {"std::__shared_ptr<*", "std::__1::shared_ptr<*"}},
    {LIBRARY_TYPE,
     LIBRARY_SHARED_COUNTS,
     {"std::_Sp_counted_base<*", "std::__1::__shared_weak_count"}},
    {LIBRARY_TYPE, LIBRARY_OTHER, {"std::*", "__gnu_cxx::*", "absl::*"}},
    {LIBRARY_MEMBER,
     LIBRARY_ELEMENTS,
     {"_M_start", "_M_finish", "_M_ptr", "_M_head_impl", "__begin_", "__end_", "__ptr_",
      "__value_"}},
    {0},
};

const struct library_rule library_of_go[] = {
    {LIBRARY_FUNCTION,
     LIBRARY_LOCK,
     {"sync.(*Mutex).*", "sync.(*RWMutex).*", "sync.(*WaitGroup).*", "sync.(*Cond).*",
      "internal/sync.(*Mutex).*"}},
    {LIBRARY_FUNCTION, LIBRARY_HELPER, {"sync/atomic.*", "runtime.memmove", "runtime.memequal"}},
    {LIBRARY_FUNCTION,
     LIBRARY_OTHER,
     {"sync.[A-Z(]*", "sync.runtime_*", "runtime.*", "runtime/*", "internal/*"}},
    {LIBRARY_TYPE,
     LIBRARY_ONE_FIELD,
     {"sync.Mutex", "sync.RWMutex", "sync.WaitGroup", "sync.Once", "sync.Cond", "sync/atomic.*",
      "internal/sync.Mutex"}},
    {LIBRARY_TYPE,
     LIBRARY_OTHER,
     {"sync.*", "runtime.*", "runtime/*", "internal/*", "\\[]*", "hchan<*", "hash<*", "bucket<*",
      "map<*", "table<*", "string", "noalg.*"}},
    {LIBRARY_MEMBER, LIBRARY_ELEMENTS, {"array"}},
    {0},
};

const struct library_rule library_of_rust[] = {
    {LIBRARY_SOURCE,
     LIBRARY_OTHER,
     {"/rustc/*", "*library/std/src/*", "*library/core/src/*", "*library/alloc/src/*",
      "/rust/deps/*", "*/parking_lot*-[0-9]*/src/*", "*/lock_api-[0-9]*/src/*",
      "*/crossbeam-*-[0-9]*/src/*", "*/tokio-[0-9]*/src/*", "*/rayon*-[0-9]*/src/*"}},
    {LIBRARY_RUST_PATH,
     LIBRARY_LOCK,
     {"3std3sys*5Mutex*", "3std3sys*6RwLock*", "11parking_lot*Raw*"}},
    {LIBRARY_RUST_PATH,
     LIBRARY_OTHER,
     {"3std*", "4core*", "5alloc*", "??_$LT$std..*", "??_$LT$core..*", "??_$LT$alloc..*", "5tokio*",
      "10rayon_core*", "11parking_lot*", "16parking_lot_core*", "7___rustc*"}},
    {LIBRARY_FUNCTION, LIBRARY_OTHER, {"__rust_*", "__rdl_*"}},
    {LIBRARY_TYPE,
     LIBRARY_ONE_FIELD,
     {"std::sys::sync::*", "std::sync::*::Condvar", "std::sync::*::Once", "std::sync::poison::Flag",
      "parking_lot::*"}},
    {LIBRARY_TYPE,
     LIBRARY_CELL,
     {"std::sync::*::Mutex<*", "std::sync::*::RwLock<*", "core::cell::*", "core::mem::*",
      "lock_api::*", "crossbeam_utils::*"}},
    {LIBRARY_TYPE, LIBRARY_COUNTED, {"alloc::sync::ArcInner<*"}},
    {LIBRARY_TYPE, LIBRARY_ERASED_ARRAY, {"alloc::raw_vec::RawVec<*"}},
    {LIBRARY_TYPE,
     LIBRARY_OTHER,
     {"std::*", "core::*", "alloc::*", "hashbrown::*", "tokio::*", "crossbeam_*", "rayon_core::*",
      "&*", "\\**", "(*"}},
    {LIBRARY_MEMBER, LIBRARY_ELEMENTS, {"data_ptr", "pointer", "array"}},
    {LIBRARY_THREAD, LIBRARY_OTHER, {"tokio-*", "async-std/*", "smol-*"}},
    {0},
};

const struct library_rule library_of_java[] = {
    {LIBRARY_TYPE, LIBRARY_OTHER, {"java.*", "javax.*", "jdk.*", "sun.*", "com.sun.*"}},
    {LIBRARY_THREAD, LIBRARY_OTHER, {"ForkJoinPool*"}},
    {0},
};

/* spinlock_t, atomic_t and their like are one field in any program: see type_name_is_opaque. */
const struct library_rule library_of_kernel[] = {
    {LIBRARY_FUNCTION,
     LIBRARY_LOCK,
     {"_raw_spin_*", "_raw_read_*", "_raw_write_*", "do_raw_*lock", "*queued_*_lock_slowpath",
      "*queued_spin_unlock*", "rt_spin_*lock*", "mutex_*lock*", "__mutex_*", "mutex_spin_on_owner",
      "osq_*lock", "down_read*", "down_write*", "up_read", "up_write", "rwsem_*", "lockref_*"}},
    {LIBRARY_FUNCTION,
     LIBRARY_HELPER,
     {"memcpy", "memmove", "memset", "memcmp", "__memcpy", "__memmove", "__memset", "memcpy_orig",
      "memset_orig", "_atomic_dec_and_*lock*", "refcount_dec_*", "percpu_counter_add_batch",
      "llist_add_batch", "__list_*_valid*"}},
    {LIBRARY_TYPE, LIBRARY_ONE_FIELD, {"spinlock",     "raw_spinlock", "qspinlock",
                                       "qrwlock",      "mutex",        "rt_mutex",
                                       "rw_semaphore", "semaphore",    "optimistic_spin_queue",
                                       "lockref",      "kref",         "refcount_struct",
                                       "rcuref_t",     "file_ref_t",   "seqcount",
                                       "seqcount_*",   "seqlock",      "seqlock_t",
                                       "local_t",      "local64_t"}},
    {LIBRARY_TYPE,
     LIBRARY_OTHER,
     {"list_head", "hlist_head", "hlist_node", "hlist_bl_*", "hlist_nulls_*", "llist_head",
      "llist_node", "rb_node", "rb_root", "rb_root_cached", "callback_head", "wait_queue_head",
      "percpu_counter"}},
    {0},
};

static enum library_role find_role(const struct library_rule *rules, enum library_part part,
                                   const char *name)
{
    for (const struct library_rule *rule = rules; name && rule && rule->role; rule++) {
        for (size_t i = 0; rule->part == part && i < LIBRARY_PATTERN_LIMIT && rule->patterns[i];
             i++) {
            if (fnmatch(rule->patterns[i], name, 0) == 0) {
                return rule->role;
            }
        }
    }
    return LIBRARY_NONE;
}

/* NULL unless the name is in one of Rust's manglings. The older one is C++'s, with a hash last. */
static const char *rust_path_of(const char *name)
{
    if (text_starts_with(name, "_R")) {
        const char *crate = strstr(name, "Cs");
        const char *hash_end = crate ? strchr(crate, '_') : NULL;

        return hash_end ? hash_end + 1 : NULL;
    }
    return fnmatch("_ZN*17h????????????????E*", name, 0) == 0 ? name + strlen("_ZN") : NULL;
}

enum library_role library_role_of(enum library_part part, const char *name)
{
    const char *rust_path = name && part == LIBRARY_FUNCTION ? rust_path_of(name) : NULL;
    enum library_role role = LIBRARY_NONE;

    if (rust_path) {
        return find_role(library_of_rust, LIBRARY_RUST_PATH, rust_path);
    }
    for (enum language_id id = LANGUAGE_C; id < LANGUAGE_COUNT && !role; id++) {
        role = id == LANGUAGE_KERNEL ? role : find_role(language_of(id)->library, part, name);
    }
    return role;
}

enum library_role library_role_in(enum language_id language, enum library_part part,
                                  const char *name)
{
    enum library_role role = find_role(language_of(language)->library, part, name);

    return role || language == LANGUAGE_KERNEL ? role : find_role(library_of_c, part, name);
}
