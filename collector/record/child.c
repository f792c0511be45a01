#include "collector/record/child.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "common/util/file.h"

enum {
    POLL_MS = 10,
    GRACE_MS = 10000,
    OUTPUT_LIMIT_BYTES = 1 << 20,
    STATUS_CANNOT_RUN = 127,
};

static bool is_program(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

bool child_program_exists(const char *name)
{
    const char *folders = getenv("PATH");

    if (strchr(name, '/')) {
        return is_program(name);
    }
    for (const char *folder = folders ? folders : "/bin:/usr/bin";; folder++) {
        char path[PATH_MAX];
        int length = (int)strcspn(folder, ":");
        int size =
            snprintf(path, sizeof(path), "%.*s%s%s", length, folder, length ? "/" : "", name);

        if (size > 0 && (size_t)size < sizeof(path) && is_program(path)) {
            return true;
        }
        folder += length;
        if (!*folder) {
            return false;
        }
    }
}

static bool redirect_to(int capture)
{
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);

    return nothing >= 0 && dup2(nothing, STDIN_FILENO) >= 0 && dup2(capture, STDOUT_FILENO) >= 0 &&
           dup2(capture, STDERR_FILENO) >= 0;
}

/* Runs in the child, where only async-signal-safe calls are allowed. */
static _Noreturn void exec_in_child(const struct child *child, const char *const *argv,
                                    pid_t parent)
{
    sigset_t none;

    (void)sigemptyset(&none);
    (void)sigprocmask(SIG_SETMASK, &none, NULL);
    (void)signal(SIGPIPE, SIG_DFL);
    if (prctl(PR_SET_PDEATHSIG, SIGTERM) == 0 && getppid() == parent &&
        (!child->is_captured || redirect_to(child->capture))) {
        (void)execvp(argv[0], (char *const *)argv);
    }
    _exit(STATUS_CANNOT_RUN);
}

bool child_start(struct child *child, const char *const *argv, enum child_output output,
                 struct error *error)
{
    pid_t parent = getpid();

    *child = (struct child){0};
    if (!child_program_exists(argv[0])) {
        return failure(error, "%s: no such program, or it may not be run", argv[0]);
    }
    if (output == CHILD_CAPTURED) {
        if (!file_open_scratch(&child->capture, error)) {
            return false;
        }
        child->is_captured = true;
    }
    pid_t pid = fork();
    if (pid == 0) {
        exec_in_child(child, argv, parent);
    }
    if (pid < 0) {
        error_set_errno(error, "%s: cannot start", argv[0]);
        child_release(child);
        return false;
    }
    child->pid = pid;
    return true;
}

bool child_start_function(struct child *child, int (*function)(void *context), void *context,
                          struct error *error)
{
    pid_t parent = getpid();
    pid_t pid = fork();

    if (pid == 0) {
        bool is_tied = prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent;

        _exit(is_tied ? function(context) : STATUS_CANNOT_RUN);
    }
    *child = (struct child){.pid = pid > 0 ? pid : 0};
    return pid > 0 || failure_errno(error, "cannot start a process");
}

static bool reap(struct child *child, int flags)
{
    int status = 0;

    if (child->pid == 0) {
        return true;
    }
    pid_t ended = (pid_t)TEMP_FAILURE_RETRY(waitpid(child->pid, &status, flags));
    if (ended == 0) {
        return false;
    }
    child->pid = 0;
    child->status =
        WIFSIGNALED(status) ? CHILD_STATUS_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
    return true;
}

bool child_has_ended(struct child *child)
{
    return reap(child, WNOHANG);
}

bool child_wait_readable(int descriptor, int milliseconds)
{
    struct pollfd watched = {.fd = descriptor, .events = POLLIN};

    return poll(&watched, 1, milliseconds) > 0;
}

bool child_wait(struct child *child, int stop_descriptor)
{
    while (stop_descriptor >= 0 && !child_has_ended(child)) {
        if (child_wait_readable(stop_descriptor, POLL_MS)) {
            (void)kill(child->pid, SIGINT);
            break;
        }
    }
    (void)reap(child, 0);
    return child_wait_readable(stop_descriptor, 0);
}

void child_read_output(const struct child *child, struct buffer *text)
{
    struct stat status;

    if (!child->is_captured || fstat(child->capture, &status) != 0) {
        return;
    }
    size_t before = text->size;
    size_t size = min_u64((uint64_t)status.st_size, OUTPUT_LIMIT_BYTES);
    uint8_t *room = buffer_extend(text, size);
    ssize_t got = room ? pread(child->capture, room, size, 0) : 0;
    buffer_truncate(text, before + (got > 0 ? (size_t)got : 0));
}

void child_release(struct child *child)
{
    if (child->pid != 0) {
        (void)kill(child->pid, SIGTERM);
    }
    for (int waited_ms = 0; !child_has_ended(child); waited_ms += POLL_MS) {
        if (waited_ms >= GRACE_MS) {
            (void)kill(child->pid, SIGKILL);
        }
        (void)child_wait_readable(-1, POLL_MS);
    }
    if (child->is_captured) {
        (void)close(child->capture);
        child->is_captured = false;
    }
}
