#include "common/util/stop_signals.h"

#include <signal.h>
#include <sys/signalfd.h>

#include "common/util/basics.h"

bool stop_signals_catch(int *descriptor, struct error *error)
{
    static const int stops[] = {SIGINT, SIGTERM, SIGHUP};
    sigset_t signals;

    (void)sigemptyset(&signals);
    for (size_t i = 0; i < LENGTH_OF(stops); i++) {
        struct sigaction current;

        /* Under nohup, a hang-up is no reason to stop. */
        if (stops[i] != SIGHUP || sigaction(SIGHUP, NULL, &current) != 0 ||
            current.sa_handler != SIG_IGN) {
            (void)sigaddset(&signals, stops[i]);
        }
    }
    if (sigprocmask(SIG_BLOCK, &signals, NULL) != 0) {
        return failure_errno(error, "cannot block signals");
    }
    *descriptor = signalfd(-1, &signals, SFD_CLOEXEC);
    return *descriptor >= 0 || failure_errno(error, "cannot watch for signals");
}
