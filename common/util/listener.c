#include "common/util/listener.h"

#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

#include "common/util/basics.h"
#include "common/util/text.h"

static bool kernel_has_ipv6(void)
{
    AUTO_CLOSE int probe = socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0);

    return probe >= 0;
}

static bool resolve(const char *option, const char *address, bool may_pick_port,
                    struct addrinfo **found, struct error *error)
{
    const struct addrinfo hints = {.ai_flags = AI_PASSIVE | AI_NUMERICSERV,
                                   .ai_socktype = SOCK_STREAM};
    const char *colon = strrchr(address, ':');
    uint64_t port;

    if (!colon || !text_parse_u64(colon + 1, &port) || (port == 0 && !may_pick_port) ||
        port > UINT16_MAX) {
        return failure_usage(error, "%s takes HOST:PORT, not '%s'", option, address);
    }
    size_t brackets = address[0] == '[' && colon > address + 1 ? 1 : 0;
    char *host = strndup(address + brackets, (size_t)(colon - address) - 2 * brackets);
    if (!host) {
        return failure_memory(error);
    }
    bool is_any = !host[0] || strcmp(host, "*") == 0;
    const char *every_address = kernel_has_ipv6() ? "::" : "0.0.0.0";
    int result = getaddrinfo(is_any ? every_address : host, colon + 1, &hints, found);
    free(host);
    return result == 0 || failure(error, "%s %s: %s", option, address, gai_strerror(result));
}

bool listener_open(const char *option, const char *address, bool may_pick_port, int *listener,
                   struct error *error)
{
    struct addrinfo *found;
    const int yes = 1;
    const int no = 0;

    if (!resolve(option, address, may_pick_port, &found, error)) {
        return false;
    }
    *listener = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    bool listens = (*listener >= 0 &&
                    setsockopt(*listener, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes)) == 0 &&
                    (found->ai_family != AF_INET6 ||
                     setsockopt(*listener, IPPROTO_IPV6, IPV6_V6ONLY, &no, sizeof(no)) == 0) &&
                    bind(*listener, found->ai_addr, found->ai_addrlen) == 0 &&
                    listen(*listener, SOMAXCONN) == 0) ||
                   failure_errno(error, "%s: cannot listen on %s", option, address);
    freeaddrinfo(found);
    return listens;
}

bool listener_locate(int listener, struct listener_place *place, struct error *error)
{
    struct sockaddr_storage address = {0};
    socklen_t size = sizeof(address);
    char host[64];
    char port[8];

    if (getsockname(listener, (struct sockaddr *)&address, &size) != 0 ||
        getnameinfo((struct sockaddr *)&address, size, host, sizeof(host), port, sizeof(port),
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
        return failure_errno(error, "cannot tell where the server listens");
    }
    (void)snprintf(place->address, sizeof(place->address),
                   address.ss_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
    place->is_loopback = text_starts_with(host, "127.") || strcmp(host, "::1") == 0;
    return true;
}
