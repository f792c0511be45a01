#include "aggregator/objects/s3_access.h"

#include <ctype.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "common/cluster/limits.h"
#include "common/util/cursor.h"
#include "common/util/file.h"
#include "common/util/text.h"

static const char *variable_or(const char *name, const char *otherwise)
{
    const char *value = getenv(name);

    return value && *value ? value : otherwise;
}

/* Whether it can stand in a header or an address as it is. */
static bool is_one_word(const char *text)
{
    while (isgraph((unsigned char)*text)) {
        text++;
    }
    return !*text;
}

static bool find_server(struct s3_access *access, struct error *error)
{
    const char *endpoint =
        variable_or("AWS_ENDPOINT_URL_S3", variable_or("AWS_ENDPOINT_URL", NULL));

    access->ca_bundle = variable_or("AWS_CA_BUNDLE", NULL);
    access->region = variable_or("AWS_REGION", variable_or("AWS_DEFAULT_REGION", "us-east-1"));
    if (!is_one_word(access->region) || strpbrk(access->region, ":/@?#")) {
        return failure(error, "AWS_REGION takes a name such as eu-west-1");
    }
    if (!endpoint) {
        buffer_printf(&access->endpoint, "https://s3.%s.amazonaws.com", access->region);
        return buffer_check(&access->endpoint, error);
    }
    if (!(text_starts_with(endpoint, "https://") || text_starts_with(endpoint, "http://")) ||
        !is_one_word(endpoint) || strpbrk(endpoint, "@?#")) {
        return failure(error, "AWS_ENDPOINT_URL takes https://HOST[:PORT] or http://HOST[:PORT]");
    }
    size_t length = strlen(endpoint);
    buffer_append(&access->endpoint, endpoint, endpoint[length - 1] == '/' ? length - 1 : length);
    return buffer_check(&access->endpoint, error);
}

/* Leaves the lines of other profiles, and comments, blank: errors then give the file's lines. */
static void keep_profile(struct cursor file, const char *profile, struct buffer *kept)
{
    bool is_inside = false;

    while (cursor_left(&file) > 0) {
        size_t length;
        const char *line = cursor_until(&file, '\n', &length);
        struct cursor rest = cursor_over(line, length);
        size_t indent;
        const char *before = cursor_until(&rest, '[', &indent);
        bool is_comment = length > 0 && (line[0] == ';' || line[0] == '#');

        if (indent < length && !is_comment && !memchr(before, '=', indent)) {
            const char *name = cursor_until(&rest, ']', &length);

            is_inside = length == strlen(profile) && memcmp(name, profile, length) == 0;
        } else if (is_inside && !is_comment) {
            buffer_append(kept, line, length);
        }
        buffer_append_text(kept, "\n");
    }
}

static const char *value_of(const struct settings *settings, const char *name)
{
    const struct setting *setting = settings_find(settings, name);

    return setting && *setting->value ? setting->value : NULL;
}

bool s3_access_parse_file(const void *text, size_t size, const char *profile,
                          struct s3_access *access, struct error *error)
{
    CLEANUP(buffer_release) struct buffer kept = {0};

    keep_profile(cursor_over(text, size), profile, &kept);
    if (!buffer_check(&kept, error) ||
        !settings_parse(kept.bytes, kept.size, &access->file, error)) {
        return false;
    }
    access->key_id = value_of(&access->file, "aws_access_key_id");
    access->secret = value_of(&access->file, "aws_secret_access_key");
    access->session_token = value_of(&access->file, "aws_session_token");
    return (access->key_id && access->secret) ||
           failure(error, "it has no aws_access_key_id and aws_secret_access_key under [%s]",
                   profile);
}

static bool read_file(const char *path, struct s3_access *access, struct error *error)
{
    CLEANUP(buffer_release) struct buffer text = {0};
    AUTO_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;

    if (descriptor < 0 || fstat(descriptor, &status) != 0) {
        return failure_errno(error,
                             "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY are not set, and %s "
                             "cannot be opened",
                             path);
    }
    if (status.st_mode & S_IROTH) {
        return failure(error, "%s: every user can read it; run 'chmod 600' on it", path);
    }
    return file_read_descriptor(descriptor, path, CONFIG_LIMIT_BYTES, &text, error) &&
           (s3_access_parse_file(text.bytes, text.size, variable_or("AWS_PROFILE", "default"),
                                 access, error) ||
            failure_within(error, "%s", path));
}

static bool find_credentials(struct s3_access *access, struct error *error)
{
    CLEANUP(buffer_release) struct buffer usual = {0};

    access->key_id = variable_or("AWS_ACCESS_KEY_ID", NULL);
    access->secret = variable_or("AWS_SECRET_ACCESS_KEY", NULL);
    access->session_token = variable_or("AWS_SESSION_TOKEN", NULL);
    if (access->key_id || access->secret) {
        return (access->key_id && access->secret) ||
               failure(error, "set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or neither");
    }
    buffer_printf(&usual, "%s/.aws/credentials", variable_or("HOME", ""));
    return buffer_check(&usual, error) &&
           read_file(variable_or("AWS_SHARED_CREDENTIALS_FILE", buffer_text(&usual)), access,
                     error);
}

bool s3_access_find(struct s3_access *access, struct error *error)
{
    if (!find_server(access, error) || !find_credentials(access, error)) {
        return false;
    }
    return (is_one_word(access->key_id) && is_one_word(access->secret) &&
            (!access->session_token || is_one_word(access->session_token))) ||
           failure(error, "a credential has a space or a line end in it");
}

void s3_access_release(struct s3_access *access)
{
    buffer_release(&access->endpoint);
    settings_release(&access->file);
    *access = (struct s3_access){0};
}
