#include "common/cluster/keys.h"

#include <string.h>
#include <zmq.h>

static const char z85_digits[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                 ".-:+=^!/*?&<>()[]{}@%$#";

bool key_parse(const char *text, struct key *key, struct error *error)
{
    uint8_t bytes[KEY_BYTES];

    /* The text may be most of a secret, so the message does not quote it. */
    if (strlen(text) != KEY_CHARACTERS || strspn(text, z85_digits) != KEY_CHARACTERS ||
        !zmq_z85_decode(bytes, text)) {
        return failure(error, "not a key, which is %d characters of Z85", KEY_CHARACTERS);
    }
    *key = key_from_bytes(bytes);
    return true;
}

struct key key_from_bytes(const uint8_t bytes[KEY_BYTES])
{
    struct key key = {""};

    (void)zmq_z85_encode(key.text, bytes, KEY_BYTES);
    return key;
}

bool key_pair_generate(struct key_pair *pair, struct error *error)
{
    return zmq_curve_keypair(pair->public_key.text, pair->secret_key.text) == 0 ||
           failure_errno(error, "libzmq cannot make a CURVE key");
}

bool key_derive_public(const struct key *secret_key, struct key *public_key, struct error *error)
{
    return zmq_curve_public(public_key->text, secret_key->text) == 0 ||
           failure_errno(error, "libzmq cannot use a CURVE key");
}

const char *role_name(enum role role)
{
    switch (role) {
    case ROLE_SHARD:
        return "shard";
    case ROLE_COLLECTOR:
        return "collector";
    case ROLE_REPORTER:
        return "reporter";
    case ROLE_ADMIN:
        return "admin";
    default:
        return "unknown";
    }
}

enum role role_parse(const char *name)
{
    for (enum role role = ROLE_COLLECTOR; role <= ROLE_ADMIN; role++) {
        if (strcmp(name, role_name(role)) == 0) {
            return role;
        }
    }
    return ROLE_NONE;
}
