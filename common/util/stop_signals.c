#include "common/util/stop_signals.h"

#include <poll.h>
#include <sys/signalfd.h>

static sigset_t stop_signal_set(void)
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
    return signals;
}

static bool catch_set(const sigset_t *signals, int *descriptor, struct error *error)
{
    if (sigprocmask(SIG_BLOCK, signals, NULL) != 0) {
        return failure_errno(error, "cannot block signals");
    }
    *descriptor = signalfd(-1, signals, SFD_CLOEXEC);
    return *descriptor >= 0 || failure_errno(error, "cannot watch for signals");
}

bool stop_signals_catch(int *descriptor, struct error *error)
{
    sigset_t signals = stop_signal_set();

    return catch_set(&signals, descriptor, error);
}

bool stop_signals_catch_with_requests(int *descriptor, int *request_descriptor, struct error *error)
{
    sigset_t stops = stop_signal_set();
    sigset_t requests;

    (void)sigdelset(&stops, SIGHUP);
    (void)sigemptyset(&requests);
    (void)sigaddset(&requests, SIGHUP);
    (void)sigaddset(&requests, SIGUSR1);
    return catch_set(&stops, descriptor, error) && catch_set(&requests, request_descriptor, error);
}

int stop_signals_take_request(int request_descriptor)
{
    struct pollfd watched = {.fd = request_descriptor, .events = POLLIN};
    struct signalfd_siginfo request;

    return poll(&watched, 1, 0) > 0 &&
                   read(request_descriptor, &request, sizeof(request)) == sizeof(request)
               ? (int)request.ssi_signo
               : 0;
}

sigset_t stop_signals_defer(void)
{
    sigset_t signals = stop_signal_set();
    sigset_t before;

    (void)pthread_sigmask(SIG_BLOCK, &signals, &before);
    return before;
}

void stop_signals_resume(const sigset_t *before)
{
    (void)pthread_sigmask(SIG_SETMASK, before, NULL);
}
