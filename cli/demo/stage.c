#include "cli/demo/stage.h"

#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "cli/command.h"
#include "cli/stop_signals.h"
#include "common/util/array.h"
#include "common/util/file.h"

enum {
    START_ATTEMPTS = 30, /* each waits up to a second for the shards */
    RETRY_MS = 100,
};

struct word {
    char text[32];
};

void stage_say(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    (void)vprintf(format, arguments);
    va_end(arguments);
    (void)fflush(stdout);
}

bool stage_open(struct stage *stage, bool keeps_folder, struct error *error)
{
    CLEANUP(buffer_release) struct buffer pattern = {0};

    *stage = (struct stage){.keeps_folder = keeps_folder, .stop_descriptor = -1};
    /* A reader that goes away, such as head, must not keep us from cleaning up. */
    (void)signal(SIGPIPE, SIG_IGN);
    stage->hitmap = realpath("/proc/self/exe", NULL);
    if (!stage->hitmap) {
        return failure_errno(error, "cannot find hitmap's own file");
    }
    buffer_printf(&pattern, "%s/hitmap-demo-XXXXXX", file_temporary_folder());
    if (!buffer_check(&pattern, error) || !stop_signals_catch(&stage->stop_descriptor, error)) {
        return false;
    }
    const char *made = mkdtemp((char *)pattern.bytes);
    stage->folder = made ? realpath(made, NULL) : NULL;
    if (!stage->folder || chdir(stage->folder) != 0 || setenv("TMPDIR", stage->folder, 1) != 0) {
        return failure_errno(error, "%s: cannot make a folder to work in", file_temporary_folder());
    }
    return true;
}

void stage_close(struct stage *stage)
{
    struct error error;

    for (size_t i = 0; i < STAGE_SHARD_COUNT; i++) {
        child_release(&stage->shards[i]);
    }
    if (stage->folder && stage->keeps_folder) {
        stage_say("\nThe programs, recordings and profiles are kept in %s\n", stage->folder);
    } else if (stage->folder && !file_remove_tree(stage->folder, &error)) {
        command_warn("%s", error.message);
    }
    close_descriptor_at(&stage->stop_descriptor);
    free(stage->folder);
    free(stage->hitmap);
}

static bool start(const struct stage *stage, const char *const *argv, enum child_output output,
                  struct child *child, struct error *error)
{
    AUTO_ARRAY string_list words = {0};

    for (size_t i = 0; i == 0 || argv[i - 1]; i++) {
        bool is_us = i == 0 && strcmp(argv[0], "hitmap") == 0;

        if (!ARRAY_PUSH(&words, is_us ? stage->hitmap : argv[i])) {
            return failure_memory(error);
        }
    }
    return child_start(child, words.items, output, error);
}

static bool report_failure(const struct child *child, const char *what, struct error *error)
{
    CLEANUP(buffer_release) struct buffer output = {0};

    child_read_output(child, &output);
    const char *text = buffer_text(&output);
    return failure(error, "%s ended with status %d%s%.*s", what, child->status, text[0] ? ": " : "",
                   (int)strcspn(text, "\n"), text);
}

bool stage_run(struct stage *stage, enum stage_voice voice, const char *const *argv,
               struct error *error)
{
    CLEANUP(child_release) struct child child = {0};
    CLEANUP(buffer_release) struct buffer line = {0};

    append_command_line(&line, argv);
    if (voice != STAGE_SILENT) {
        stage_say("%s$ %s\n", voice == STAGE_SHOW_IT_ALL ? "\n" : "", buffer_text(&line));
    }
    if (ferror(stdout)) {
        return failure(error, "cannot write to standard output");
    }
    if (!start(stage, argv, voice == STAGE_SHOW_IT_ALL ? CHILD_INHERITS : CHILD_CAPTURED, &child,
               error)) {
        return false;
    }
    if (child_wait(&child, stage->stop_descriptor)) {
        return failure(error, "interrupted");
    }
    return child.status == 0 || report_failure(&child, buffer_text(&line), error);
}

/* Holds every port until all are chosen, so that they differ. */
static bool choose_endpoints(struct word *endpoints, struct error *error)
{
    int sockets[STAGE_SHARD_COUNT];
    bool chosen = true;
    size_t count = 0;

    for (; chosen && count < STAGE_SHARD_COUNT; count++) {
        struct sockaddr_in address = {.sin_family = AF_INET,
                                      .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
        socklen_t size = sizeof(address);

        sockets[count] = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
        chosen = (sockets[count] >= 0 && bind(sockets[count], (void *)&address, size) == 0 &&
                  getsockname(sockets[count], (void *)&address, &size) == 0) ||
                 failure_errno(error, "cannot open a port on 127.0.0.1");
        (void)snprintf(endpoints[count].text, sizeof(endpoints[count].text), "tcp://127.0.0.1:%d",
                       ntohs(address.sin_port));
    }
    while (count > 0) {
        close_descriptor_at(&sockets[--count]);
    }
    return chosen;
}

static bool start_shard(struct stage *stage, size_t number, struct error *error)
{
    CLEANUP(buffer_release) struct buffer line = {0};
    struct word config;
    struct word data;

    (void)snprintf(config.text, sizeof(config.text), "shard-%zu.conf", number);
    (void)snprintf(data.text, sizeof(data.text), "data-%zu", number);
    const char *const *argv =
        COMMAND_LINE("hitmap", "aggregate", "--cluster", config.text, "--data", data.text);
    append_command_line(&line, argv);
    stage_say("$ %s &\n", buffer_text(&line));
    return start(stage, argv, CHILD_CAPTURED, &stage->shards[number], error);
}

static bool await_shards(struct stage *stage, struct error *error)
{
    const char *const *status =
        COMMAND_LINE("hitmap", "cluster", "status", "--cluster", "reporter.conf", "--timeout", "1");

    for (int attempt = 0; attempt < START_ATTEMPTS; attempt++) {
        if (stage_run(stage, STAGE_SILENT, status, error)) {
            return true;
        }
        if (is_readable_within(stage->stop_descriptor, RETRY_MS)) {
            return failure(error, "interrupted");
        }
        for (size_t i = 0; i < STAGE_SHARD_COUNT; i++) {
            if (child_has_ended(&stage->shards[i])) {
                return report_failure(&stage->shards[i], "a shard", error);
            }
        }
    }
    return false;
}

bool stage_start_shards(struct stage *stage, struct error *error)
{
    struct word endpoints[STAGE_SHARD_COUNT];

    _Static_assert(STAGE_SHARD_COUNT == 3, "the command below names each endpoint");
    if (!choose_endpoints(endpoints, error) ||
        !stage_run(stage, STAGE_NAME_IT,
                   COMMAND_LINE("hitmap", "cluster", "init", ".", endpoints[0].text,
                                endpoints[1].text, endpoints[2].text),
                   error)) {
        return false;
    }
    for (size_t i = 0; i < STAGE_SHARD_COUNT; i++) {
        if (!start_shard(stage, i, error)) {
            return false;
        }
    }
    return await_shards(stage, error);
}
