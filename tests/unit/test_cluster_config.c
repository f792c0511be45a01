#include "common/cluster/routing.h"
#include "support/testing.h"

/* The example keys of zmq_curve(7). */
#define PUBLIC "Yne@$w-vo<fVvi]a<NY6T1ed:M$fCG*[IaLV{hID"
#define SECRET "D:)Q[IlAW!ahhC2ac:9*A}h:p?([4%wOTJ%JR%cs"
#define OTHER "rq:rM>}U?@Lns47E1%kR.o@n%FcmmsL/@{H8]yf7"

#define SHARD "shard.0.endpoint = tcp://a:1\nshard.0.public_key = " OTHER "\n"
#define CLIENT "client_public_key = " PUBLIC "\nclient_secret_key = " SECRET "\n"
#define SERVER "shard = 0\nshard_secret_key = " SECRET "\nshard.0.public_key = " PUBLIC "\n"

static bool parse(const char *text, struct cluster_config *config, struct error *error)
{
    return config_parse("x.conf", text, strlen(text), config, error);
}

static void accepts_files_as_editors_save_them(void **state)
{
    const char *texts[] = {
        SHARD CLIENT,
        "\xef\xbb\xbf" CLIENT "\n  # a comment\n" SHARD,
        "shard.0.endpoint=a:1\r\n\tshard.0.public_key\t=\t" OTHER "  \r\n" CLIENT "generation = 2",
    };

    (void)state;
    for (size_t i = 0; i < LENGTH_OF(texts); i++) {
        struct cluster_config config;

        assert_succeeds(parse(texts[i], &config, &error));
        assert_string_equal(config.shards.items[0].endpoint.text, "tcp://a:1");
        assert_string_equal(config.shards.items[0].public_key.text, OTHER);
        assert_string_equal(config.own.secret_key.text, SECRET);
        config_release(&config);
    }
}

static void names_the_line_and_the_cause(void **state)
{
    const char *cases[][2] = {
        {"", "x.conf: names no shard"},
        {SHARD, "client_public_key is not set"},
        {SHARD "client_public_key = " OTHER "\nclient_secret_key = " SECRET, "does not belong"},
        {SHARD CLIENT "colour = red", "line 5: colour: unknown setting"},
        {SHARD CLIENT "words", "line 5: expected NAME = VALUE"},
        {SHARD CLIENT CLIENT, "line 5: client_public_key is already set on line 3"},
        {SHARD CLIENT "shard.1.endpoint = b:1", "shard.1.public_key is not set"},
        {SHARD CLIENT "shard.01.endpoint = b:1", "line 5"},
        {SHARD CLIENT "shard.1.endpoint = b:65536", "not an endpoint"},
        {SHARD CLIENT "shard.1.endpoint = *:1", "not an endpoint"},
        {SHARD CLIENT "shard.1.public_key = " OTHER "x", "not a key"},
        {SHARD CLIENT "shard.1.public_key = ########################################", "not a key"},
        {SHARD CLIENT "key.a = admin " PUBLIC, "'shard' is not set"},
        {SERVER "shard.0.endpoint = a:1\nkey.a = root " OTHER, "collector|reporter|admin"},
        {SERVER "shard.0.endpoint = a:1\nkey.a = admin " OTHER "\nkey.b = reporter " OTHER,
         "the same key"},
    };

    (void)state;
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        struct cluster_config config;

        assert_fails_with(parse(cases[i][0], &config, &error), cases[i][1]);
    }
}

static void a_shard_binds_its_address_or_for_a_name_every_interface(void **state)
{
    const char *cases[][2] = {
        {"10.0.0.1:7", "tcp://10.0.0.1:7"},         {"[::1]:7", "tcp://[::1]:7"},
        {"localhost:7", "tcp://127.0.0.1:7"},       {"tcp://shard-0.example:7", "tcp://*:7"},
        {"ipc:///run/s.sock", "ipc:///run/s.sock"},
    };

    (void)state;
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        struct endpoint endpoint;

        assert_succeeds(endpoint_parse(cases[i][0], ENDPOINT_TO_CONNECT, &endpoint, &error));
        endpoint = endpoint_for_listening(&endpoint);
        assert_string_equal(endpoint.text, cases[i][1]);
    }
}

static void an_edit_leaves_the_other_lines_alone(void **state)
{
    struct buffer text = {0};

    (void)state;
    buffer_append_text(&text, "# mine\na=1\nb = 2\n\nc = 3");
    assert_succeeds(settings_edit(&text, "b", "x = #", &error));
    assert_succeeds(settings_edit(&text, "d", "4", &error));
    assert_succeeds(settings_edit(&text, "a", NULL, &error));
    assert_string_equal(buffer_text(&text), "# mine\nb = x = #\n\nc = 3\nd = 4\n");
    buffer_release(&text);
}

static void a_new_shard_takes_its_share_and_moves_no_other_host(void **state)
{
    enum {
        HOSTS = 5000,
        SHARDS = 5
    };
    struct shard_address shards[SHARDS] = {
        {0}, {.number = 1}, {.number = 2}, {.number = 3}, {.number = 4}};
    const struct cluster_config before = {.shards = {shards, SHARDS - 1, 0}};
    const struct cluster_config after = {.shards = {shards, SHARDS, 0}};
    size_t hosts_on[SHARDS] = {0};

    (void)state;
    for (size_t i = 0; i < HOSTS; i++) {
        CLEANUP(buffer_release) struct buffer host = {0};
        struct route old;
        struct route new;

        buffer_printf(&host, "web-%zu", i);
        route_for_host(&before, buffer_text(&host), &old);
        route_for_host(&after, buffer_text(&host), &new);
        assert_true(new.shards[0] == old.shards[0] || new.shards[0]->number == SHARDS - 1);
        hosts_on[new.shards[0]->number]++;
    }
    for (size_t i = 0; i < SHARDS; i++) {
        assert_in_range(hosts_on[i], HOSTS / SHARDS * 9 / 10, HOSTS / SHARDS * 11 / 10);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(accepts_files_as_editors_save_them),
        cmocka_unit_test(names_the_line_and_the_cause),
        cmocka_unit_test(a_shard_binds_its_address_or_for_a_name_every_interface),
        cmocka_unit_test(an_edit_leaves_the_other_lines_alone),
        cmocka_unit_test(a_new_shard_takes_its_share_and_moves_no_other_host),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
