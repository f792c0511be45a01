#include "common/cluster/endpoint.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

#include "common/util/text.h"

#define TCP "tcp://"
#define IPC "ipc://"

enum {
    HOST_LIMIT_BYTES = 256,
    SOCKET_PATH_LIMIT_BYTES = 107
};

struct host_and_port {
    char host[HOST_LIMIT_BYTES];
    uint64_t port;
};

static bool split_address(const char *address, struct host_and_port *parts)
{
    const char *colon = strrchr(address, ':');

    *parts = (struct host_and_port){0};
    if (!colon || colon == address || colon - address >= HOST_LIMIT_BYTES) {
        return false;
    }
    memcpy(parts->host, address, (size_t)(colon - address));
    return text_parse_u64(colon + 1, &parts->port) && parts->port > 0 && parts->port <= UINT16_MAX;
}

static bool is_ip_address(const char *host)
{
    struct in6_addr address;
    char inner[HOST_LIMIT_BYTES] = "";
    size_t length = strlen(host);

    if (length > 2 && host[0] == '[' && host[length - 1] == ']') {
        memcpy(inner, host + 1, length - 2);
        return inet_pton(AF_INET6, inner, &address) == 1;
    }
    return inet_pton(AF_INET, host, &address) == 1;
}

static bool is_host_name(const char *host)
{
    return !host[strspn(host, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_")];
}

static bool parse_socket_path(const char *text, struct endpoint *endpoint, struct error *error)
{
    size_t length = strlen(text + strlen(IPC));

    if (length == 0 || length > SOCKET_PATH_LIMIT_BYTES || strpbrk(text, "\r\n*")) {
        return failure(error, "'%.300s' does not name a socket, whose path has 1 to %d bytes", text,
                       SOCKET_PATH_LIMIT_BYTES);
    }
    memcpy(endpoint->text, text, strlen(text) + 1);
    return true;
}

static struct endpoint tcp_endpoint(const char *host, uint64_t port)
{
    struct endpoint endpoint;

    (void)snprintf(endpoint.text, sizeof(endpoint.text), TCP "%s:%u", host, (unsigned)port);
    return endpoint;
}

bool endpoint_parse(const char *text, enum endpoint_use use, struct endpoint *endpoint,
                    struct error *error)
{
    struct host_and_port parts;

    if (text_starts_with(text, IPC)) {
        return parse_socket_path(text, endpoint, error);
    }
    bool has_parts = split_address(text + (text_starts_with(text, TCP) ? strlen(TCP) : 0), &parts);
    bool is_wildcard = use == ENDPOINT_TO_LISTEN && strcmp(parts.host, "*") == 0;
    if (!has_parts || !(is_wildcard || is_ip_address(parts.host) || is_host_name(parts.host))) {
        return failure(error,
                       "'%.300s' is not an endpoint such as tcp://shard0.example.com:7470 or "
                       "tcp://[2001:db8::1]:7470",
                       text);
    }
    *endpoint = tcp_endpoint(parts.host, parts.port);
    return true;
}

struct endpoint endpoint_for_listening(const struct endpoint *endpoint)
{
    struct host_and_port parts;

    if (!text_starts_with(endpoint->text, TCP) ||
        !split_address(endpoint->text + strlen(TCP), &parts) || is_ip_address(parts.host)) {
        return *endpoint;
    }
    return tcp_endpoint(strcmp(parts.host, "localhost") == 0 ? "127.0.0.1" : "*", parts.port);
}

bool endpoint_is_ipv6(const struct endpoint *endpoint)
{
    return text_starts_with(endpoint->text, TCP "[") || text_starts_with(endpoint->text, TCP "*");
}

bool endpoint_is_name(const struct endpoint *endpoint)
{
    struct host_and_port parts;

    return text_starts_with(endpoint->text, TCP) &&
           split_address(endpoint->text + strlen(TCP), &parts) && !is_ip_address(parts.host);
}
