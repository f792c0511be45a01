#include "reporter/serve/access.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <fnmatch.h>
#include <netdb.h>
#include <string.h>

#include "common/util/file.h"

enum {
    SHORTEST_TOKEN = 16,
    TOKEN_FILE_LIMIT_BYTES = 4096,
};

bool serve_access_read_token(struct serve_access *access, const char *path, struct error *error)
{
    struct buffer *token = &access->token;

    if (!file_read(path, TOKEN_FILE_LIMIT_BYTES, token, error)) {
        return false;
    }
    while (token->size > 0 && isspace(token->bytes[token->size - 1])) {
        buffer_truncate(token, token->size - 1);
    }
    bool is_word = token->size >= SHORTEST_TOKEN;
    for (size_t i = 0; i < token->size; i++) {
        is_word &= isgraph(token->bytes[i]) != 0;
    }
    return is_word ||
           failure(
               error,
               "%s: a token is one word of %d or more ASCII characters, with no byte order mark; "
               "openssl rand -hex 16 makes one",
               path, SHORTEST_TOKEN);
}

/* Copies the host of HOST, HOST:PORT or [ADDRESS]:PORT. False if it is none of those. */
static bool take_host(const char *text, char host[NI_MAXHOST])
{
    bool has_brackets = text[0] == '[';
    const char *start = text + has_brackets;
    size_t length = strcspn(start, has_brackets ? "]" : ":");

    if (length >= NI_MAXHOST || (has_brackets && !start[length])) {
        return false;
    }
    memcpy(host, start, length);
    host[length] = '\0';

    const char *rest = start + length + has_brackets;
    return length > 0 && (!*rest || (*rest == ':' && !rest[1 + strspn(rest + 1, "0123456789")]));
}

bool serve_access_takes_host(const struct serve_access *access, const char *header)
{
    char host[NI_MAXHOST];
    char own[NI_MAXHOST];
    struct in6_addr address;

    if (!header || !take_host(header, host)) {
        return false;
    }
    for (size_t i = 0; i < access->hosts.count; i++) {
        if (fnmatch(access->hosts.items[i], host, FNM_CASEFOLD) == 0) {
            return true;
        }
    }
    return inet_pton(AF_INET, host, &address) == 1 || inet_pton(AF_INET6, host, &address) == 1 ||
           strcasecmp(host, "localhost") == 0 ||
           (take_host(access->listen, own) && strcasecmp(host, own) == 0);
}

bool serve_access_takes_token(const struct serve_access *access, const char *offered)
{
    volatile unsigned difference = 0;

    if (!offered || strlen(offered) != access->token.size) {
        return false;
    }
    for (size_t i = 0; i < access->token.size; i++) {
        difference |= access->token.bytes[i] ^ (uint8_t)offered[i];
    }
    return difference == 0;
}
