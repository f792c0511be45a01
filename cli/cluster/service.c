#include "cli/cluster/service.h"

#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "cli/command.h"
#include "common/util/buffer.h"
#include "common/util/timestamp.h"

/* sd_notify(3) documents this one datagram as stable, so libsystemd is not needed. */
void service_notify(const char *message)
{
    const char *path = getenv("NOTIFY_SOCKET");
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = path ? strlen(path) : 0;

    if (length == 0 || length >= sizeof(address.sun_path)) {
        return;
    }
    memcpy(address.sun_path, path, length + 1);
    if (path[0] == '@') {
        address.sun_path[0] = '\0'; /* the abstract namespace */
    }
    AUTO_CLOSE int descriptor = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (descriptor < 0 ||
        sendto(descriptor, message, strlen(message), MSG_NOSIGNAL, (struct sockaddr *)&address,
               (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length)) < 0) {
        struct error error;

        error_set_errno(&error, "cannot notify the service manager at %s", path);
        service_log("%s", error.message);
    }
}

void service_log(const char *format, ...)
{
    CLEANUP(buffer_release) struct buffer line = {0};
    va_list arguments;

    if (!getenv("JOURNAL_STREAM")) {
        buffer_printf(&line, "%s ", timestamp_format(timestamp_now()).text);
    }
    va_start(arguments, format);
    buffer_vprintf(&line, format, arguments);
    va_end(arguments);
    command_warn("%s", buffer_text(&line));
}

void service_ignore_write_signals(void)
{
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
}
