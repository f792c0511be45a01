#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "collector/doctor/checkup.h"
#include "collector/record/child.h"
#include "collector/record/pmu.h"
#include "collector/symbols/symbol_cache.h"
#include "common/util/host_file.h"
#include "common/util/text.h"

enum {
    PROGRAMS_CHECKED = 4,
    FIELDS_BEFORE_CPU_TIME = 11, /* in /proc/PID/stat, after the name */
};

struct running_program {
    uint64_t device;
    uint64_t inode;
    /* Values */
    uint64_t pid;
    uint64_t cpu_ticks;
};

struct process_census {
    struct row_set programs;
    size_t readable;
    size_t refused;
};

static void census_release(struct process_census *census)
{
    row_set_release(&census->programs);
}

static uint64_t cpu_ticks_of(long pid)
{
    struct host_file status;
    char path[48];
    char *next;

    (void)snprintf(path, sizeof(path), "/proc/%ld/stat", pid);
    if (!host_file_read(path, &status) || !(next = strrchr(status.text, ')'))) {
        return 0;
    }
    for (int i = 0; next && i <= FIELDS_BEFORE_CPU_TIME; i++) {
        next = strchr(next + 1, ' ');
    }
    return next ? strtoull(next, NULL, 10) : 0;
}

/* Nobody can put a debug file beside a program that was deleted, or only ever lay in memory. */
static bool has_path(const struct stat *program)
{
    return program->st_nlink > 0;
}

/* Kernel threads have no program, which is no refusal. */
static bool count_process(struct process_census *census, long pid)
{
    struct stat status;
    char path[48];

    (void)snprintf(path, sizeof(path), "/proc/%ld/exe", pid);
    if (stat(path, &status) != 0 || faccessat(AT_FDCWD, path, R_OK, AT_EACCESS) != 0) {
        census->refused += errno == EACCES || errno == EPERM;
        return true;
    }
    census->readable++;
    if (!has_path(&status)) {
        return true;
    }
    struct running_program *program =
        row_set_upsert(&census->programs, (uint64_t[]){status.st_dev, status.st_ino});
    if (program) {
        program->pid = (uint64_t)pid;
        program->cpu_ticks += cpu_ticks_of(pid);
    }
    return program;
}

static int compare_busiest_first(const void *left, const void *right)
{
    const struct running_program *a = left;
    const struct running_program *b = right;
    int order = compare_u64(b->cpu_ticks, a->cpu_ticks);

    return order ? order : compare_u64(a->pid, b->pid);
}

static bool take_census(struct process_census *census)
{
    DIR *proc = opendir("/proc");
    bool counted = true;

    for (const struct dirent *entry; proc && counted && (entry = readdir(proc));) {
        long pid = strtol(entry->d_name, NULL, 10);

        counted = pid <= 0 || pid == getpid() || count_process(census, pid);
    }
    if (proc) {
        (void)closedir(proc);
    }
    array_sort(census->programs.words, census->programs.count, sizeof(struct running_program),
               compare_busiest_first);
    return counted;
}

static void add_debug_remedy(struct checkup *checkup, const char *path, bool is_ours)
{
    CLEANUP(buffer_release) struct buffer quoted = {0};

    text_append_command_line(&quoted, (const char *[]){path, NULL});
    if (!is_ours || !text_starts_with(path, "/usr/") || text_starts_with(path, "/usr/local/")) {
        checkup_add_remedy(checkup, "build it with -g, or put its debug file at %s.debug",
                           buffer_text(&quoted));
    } else if (child_program_exists("apt-get")) {
        checkup_add_remedy(checkup, "sudo apt install $(find-dbgsym-packages %s)",
                           buffer_text(&quoted));
    } else {
        checkup_add_remedy(checkup, "sudo dnf debuginfo-install $(rpm -qf %s)",
                           buffer_text(&quoted));
    }
}

/* Looks for its symbols as collecting would. */
static void check_program(struct checkup *checkup, struct symbol_cache *cache,
                          const struct running_program *program)
{
    CLEANUP(elf_set_release) struct elf_set files = {0};
    char path[PATH_MAX] = "";
    char binary[48];
    char root[48];
    struct stat status;
    struct error error;

    (void)snprintf(binary, sizeof(binary), "/proc/%d/exe", (int)program->pid);
    (void)snprintf(root, sizeof(root), "/proc/%d/root", (int)program->pid);
    if (readlink(binary, path, sizeof(path) - 1) <= 0) {
        return; /* it has ended */
    }
    struct mapped_object object = {.kind = OBJECT_FILE, .path = path};
    struct wanted_binary wanted = {.object = &object, .kept_binary = binary, .kept_root = root};
    checkup->failed |= !elf_search(symbol_cache_places(cache), &wanted, &files, &error);
    if (files.dwarf) {
        checkup_add(checkup, "symbols", CHECK_OK, "%s has functions, variables and types", path);
        return;
    }
    checkup_add(checkup, "symbols", CHECK_NOTE, "%s %s%s%s", path,
                files.symbols ? "has no DWARF, so its fields get no names"
                              : "is stripped, so its code and data get no names",
                files.fetch_problem ? ": " : "", files.fetch_problem ? files.fetch_problem : "");
    add_debug_remedy(checkup, path, stat(path, &status) == 0 && status.st_ino == program->inode);
}

static void check_kernel_symbols(struct checkup *checkup)
{
    struct host_file symbols;

    if (pmu_memory_sampler() == MEMORY_SAMPLER_NONE) {
        return; /* the timer leaves the kernel out */
    }
    /* Per-CPU variables come first, at addresses that are small or 0. */
    (void)host_file_read(host_path_in_procfs("kallsyms").text, &symbols);
    for (const char *line = symbols.text; line; line = strchr(line + 1, '\n')) {
        if (strtoull(line, NULL, 16) != 0) {
            checkup_add(checkup, "kernel", CHECK_OK, "its symbols can be read");
            return;
        }
    }
    checkup_add(checkup, "kernel", CHECK_NOTE,
                "its addresses are hidden, so it gets no names. They take CAP_SYSLOG, or");
    checkup_add_remedy(checkup, "sudo sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1");
}

void checkup_symbols(struct checkup *checkup, struct symbol_cache *cache)
{
    CLEANUP(census_release)
    struct process_census census = {.programs = ROW_SET_OF(struct running_program, pid)};

    checkup->failed |= !take_census(&census);
    if (census.refused > 0) {
        checkup_add(checkup, "processes", CHECK_NOTE,
                    "the binaries of %zu of %zu cannot be read, so their code gets no names. That "
                    "takes CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH, which the agent's unit has",
                    census.refused, census.refused + census.readable);
        checkup_add_remedy(checkup, "sudo hitmap record ...");
    } else {
        checkup_add(checkup, "processes", CHECK_OK, "the binaries of all %zu can be read",
                    census.readable);
    }
    check_kernel_symbols(checkup);
    for (size_t i = 0; i < min_u64(census.programs.count, PROGRAMS_CHECKED); i++) {
        check_program(checkup, cache, row_set_at(&census.programs, i));
    }
}
