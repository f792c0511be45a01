#include "collector/symbols/library.h"

#include <fnmatch.h>

enum {
    PATTERN_LIMIT = 32
};

struct library_rule {
    enum library_part part;
    enum library_role role;
    const char *patterns[PATTERN_LIMIT]; /* globs, up to the first NULL */
};

/* The first rule that fits decides. Functions are listed for programs that link them statically. */
static const struct library_rule rules[] = {
    /* C */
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

    /* C++ */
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

    /* Java */
    {LIBRARY_TYPE, LIBRARY_OTHER, {"java.*", "javax.*", "jdk.*", "sun.*", "com.sun.*"}},
};

enum library_role library_role_of(enum library_part part, const char *name)
{
    for (size_t i = 0; name && i < LENGTH_OF(rules); i++) {
        const struct library_rule *rule = &rules[i];

        for (size_t j = 0; rule->part == part && j < PATTERN_LIMIT && rule->patterns[j]; j++) {
            if (fnmatch(rule->patterns[j], name, 0) == 0) {
                return rule->role;
            }
        }
    }
    return LIBRARY_NONE;
}
