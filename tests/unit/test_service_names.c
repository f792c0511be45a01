/* From the path of a cgroup, and the files of a made-up host, to the name of a service. */
#include <stdio.h>
#include <sys/stat.h>

#include "collector/services/service_names.h"
#include "collector/services/workload.h"
#include "common/util/file.h"
#include "support/testing.h"

#define UID "0f0e0d0c-1111-4222-8333-123456789abc"
#define SLICE_UID "0f0e0d0c_1111_4222_8333_123456789abc"
#define OTHER_UID "99999999-1111-4222-8333-123456789abc"
#define HASH "33d556edd3ae8ef21980288cef77ae00"
#define ID_OF(digit) digit "123456789abcdef0123456789abcdef" HASH
#define ID ID_OF("0") /* which no file has */
#define USER "/user.slice/user-1000.slice/user@1000.service"

struct example {
    const char *given;
    const char *name; /* "" for none */
};

static void add_file(const char *root, const char *leaf, const char *text)
{
    char path[512];

    (void)snprintf(path, sizeof(path), "%s%s", root, leaf);
    *strrchr(path, '/') = '\0';
    assert_succeeds(file_make_folders(path, 0700, &error));
    (void)snprintf(path, sizeof(path), "%s%s", root, leaf);
    FILE *file = fopen(path, "we");
    require(file);
    assert_true(fputs(text, file) >= 0);
    assert_int_equal(fclose(file), 0);
}

static int make_root(void **state)
{
    char *root;

    if (asprintf(&root, "%s/hitmap-XXXXXX", file_temporary_folder()) < 0) {
        return -1;
    }
    *state = root;
    return mkdtemp(root) ? 0 : -1;
}

static int remove_root(void **state)
{
    AUTO_FREE char *root = *state;
    struct error error;

    return file_remove_tree(root, &error) ? 0 : -1;
}

static void check_names(const char *root, const struct example *examples, size_t count)
{
    CLEANUP(service_names_release) struct service_names names = service_names_empty();

    names.root = root;
    names.hosts[1] = "Node-7.example.org";
    for (size_t i = 0; i < count; i++) {
        struct service_name name;

        assert_succeeds(service_names_find(&names, examples[i].given, &name, &error));
        if (strcmp(name.text ? name.text : "", examples[i].name) != 0) {
            stop_test("%s is named '%s'", examples[i].given, name.text ? name.text : "");
        }
        assert_int_equal(service_names_can_name(examples[i].given), name.text != NULL);
    }
}

static void a_unit_is_named_unless_its_name_is_generated(void **state)
{
    static const struct example examples[] = {
        {"", ""},
        {"/", ""},
        {"//enomem", ""},
        {"/.service", ""},
        {"/system.slice", ""},
        {"/system.slice/shop.service", "shop"},
        {"/shop.slice/shop-web.slice/shop.service/workers/3", "shop"},
        {"/system.slice/shop.service/init.scope", "shop"},
        {"/system.slice/_cpu.service", "cpu"},
        {"/system.slice/shop-2.service", "shop-2"},
        {"/system.slice/run-backup.service", "run-backup"},
        {"/system.slice/system-postgresql.slice/postgresql@15-main.service", "postgresql@15-main"},
        {"/system.slice/ceph-" UID "@osd.1.service", "ceph-" UID "@osd.1"},
        {"/system.slice/sshd@3-10.0.0.1:22-10.0.0.2:4711.service", "sshd"},
        {"/system.slice/systemd-coredump@0-1234-0.service", "systemd-coredump"},
        {"/system.slice/nightly.scope", "nightly"},
        {USER "/app.slice/shop.service", "shop"},
        {USER, ""},
        {USER "/init.scope", ""},
        {USER "/app.slice/vte-spawn-" UID ".scope", ""},
        {USER "/app.slice/app-gnome-firefox-4711.scope", ""},
        {USER "/app.slice/app-org.kde.konsole@" HASH ".service", ""},
        {USER "/app.slice/dbus-:1.2-org.example.Shop@0.service", ""},
        {"/init.scope", ""},
        {"/user.slice/user-1000.slice/session-3.scope", ""},
        {"/user.slice/user-1000.slice/session-c1.scope", ""},
        {"/system.slice/run-r" HASH ".service", ""},
        {"/system.slice/run-u12.service", ""},
        {"/system.slice/run-p4711-i5011.scope", ""},
        {"/system.slice/" ID "-1f2e.service", ""},
        {"/machine.slice/machine-qemu\\x2d1\\x2dguest.scope", ""},
    };

    check_names(*state, examples, LENGTH_OF(examples));
}

static void a_pod_is_found_under_every_driver_and_runtime(void **state)
{
    static const struct example examples[] = {
        {"/kubepods/pod" UID, "shop/api"},
        {"/kubepods/burstable/pod" UID "/" ID, "shop/api"},
        {"/kubepods/besteffort/pod" UID "/crio-" ID, "shop/api"},
        {"/kubepods.slice/kubepods-pod" SLICE_UID ".slice/docker-" ID ".scope", "shop/api"},
        {"/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod" SLICE_UID
         ".slice/crio-" ID ".scope/container",
         "shop/api"},
        {"/system.slice/containerd.service/kubepods-besteffort-pod" SLICE_UID
         ".slice:cri-containerd:" ID,
         "shop/api"},
        {"/system.slice/docker-" ID ".scope/kubelet.slice/kubelet-kubepods.slice/"
         "kubelet-kubepods-pod" SLICE_UID ".slice/cri-containerd-" ID ".scope",
         "shop/api"},
        {"/../../kubepods-burstable-pod" SLICE_UID ".slice", "shop/api"},
        {"/kubepods/pod" UID "/" ID "/kubelet/kubepods/pod" OTHER_UID, "shop/api"},
        {"/kubepods/pod" OTHER_UID "/" ID "/kubelet/kubepods/pod" UID, "shop/api"},
        {"/kubepods/burstable/pod" HASH "/" ID, "kube-system/kube-apiserver"},
        {"/kubepods/pod" OTHER_UID "/" ID, "pod/" OTHER_UID},
        {"/kubepods/burstable", ""},
        {"/kubepods/pod", ""},
        {"/kubepods/pod" UID "0", ""},
        {"/system.slice/podman.service", "podman"},
    };

    add_file(*state, "/var/log/pods/shop_api-7d9f8c6b54-x9k2l_" UID "/api/0.log", "");
    add_file(*state, "/var/log/pods/kube-system_kube-apiserver-node-7_" HASH "/a/0.log", "");
    add_file(*state, "/var/log/pods/" OTHER_UID "/0.log", "");
    add_file(*state, "/var/log/pods/__" OTHER_UID "/0.log", "");
    check_names(*state, examples, LENGTH_OF(examples));
}

#define DOCKER_FILE(digit) "/containers/" ID_OF(digit) "/config.v2.json"
#define PODMAN_LIST(digit, name) \
    "[7, {\"id\": \"0\", \"names\": [\"no\"]}, {\"id\": \"" ID_OF(digit) "\", \"names\": " name "}]"

static void a_container_is_named_from_its_runtimes_files(void **state)
{
    static const struct example examples[] = {
        {"/docker/" ID_OF("1"), "cache"},
        {"/system.slice/docker-" ID_OF("1") ".scope/system.slice/inner.service", "cache"},
        {"/system.slice/docker-" ID_OF("1") ".scope/docker/" ID, "cache"},
        {"/system.slice/docker-" ID_OF("2") ".scope", "shop/web"},
        {"/system.slice/docker-" ID_OF("3") ".scope", "stack_web"},
        {"/machine.slice/libpod-" ID_OF("4") ".scope/container", "queue"},
        {"/libpod_parent/libpod-" ID_OF("5"), "brief"},
        {USER "/user.slice/libpod-" ID_OF("6") ".scope", "mine"},
        {"/machine.slice/libpod-" ID_OF("6") ".scope", "6123456789ab"},
        {"/docker/" ID_OF("7"), "7123456789ab"},
        {"/docker/" ID_OF("8"), "8123456789ab"},
        {"/docker/" ID_OF("9"), "9123456789ab"},
        {"/system.slice/nerdctl-" ID ".scope", "0123456789ab"},
        {"/docker/0" ID, ""},
        {"/lxc.payload.mail/system.slice/postfix.service", "mail"},
        {"/lxc.payload.mail/docker/" ID, "mail"},
        {"/lxc/101/ns", "101"},
        {"/lxc", ""},
    };
    const char *root = *state;
    char fifo[512];

    add_file(root, "/var/lib/docker" DOCKER_FILE("1"), "{\"Name\": \"/cache\", \"Config\": null}");
    add_file(
        root, "/var/lib/docker" DOCKER_FILE("2"),
        "{\"Name\": \"/shop-web-1\", \"Config\": {\"Labels\": {"
        "\"com.docker.compose.project\": \"shop\", \"com.docker.compose.service\": \"web\"}}}");
    add_file(root, "/var/lib/docker" DOCKER_FILE("3"),
             "{\"Name\": \"/stack_web.1.x\", \"Config\": {\"Labels\": {"
             "\"com.docker.swarm.service.name\": \"stack_web\"}}}");
    add_file(root, "/var/lib/containers/storage/overlay-containers/containers.json",
             PODMAN_LIST("4", "[\"queue\"]"));
    add_file(root, "/var/lib/containers/storage/overlay-containers/volatile-containers.json",
             PODMAN_LIST("5", "[\"brief\"]"));
    add_file(root, "/etc/passwd", "root:x:0:0::/root:/bin/sh\nuser:x:1000:1000::/home/user:\n");
    add_file(root, "/home/user/.local/share/containers/storage/vfs-containers/containers.json",
             PODMAN_LIST("6", "[\"mine\"]"));
    add_file(root, "/var/lib/docker" DOCKER_FILE("7"), "{\"Name\": \"/cut");
    add_file(root, "/var/lib/docker" DOCKER_FILE("8"), "{\"Name\": [\"/list\"]}");
    add_file(root, "/var/lib/docker" DOCKER_FILE("9"), "");
    (void)snprintf(fifo, sizeof(fifo), "%s/var/lib/docker" DOCKER_FILE("9"), root);
    assert_int_equal(unlink(fifo) || mkfifo(fifo, 0600), 0);
    /* A container is looked for once, so the two that share an id are asked for apart. */
    check_names(root, examples, 8);
    check_names(root, examples + 8, LENGTH_OF(examples) - 8);

    add_file(root, "/etc/docker/daemon.json", "{\"data-root\": \"/data\"}");
    add_file(root, "/data" DOCKER_FILE("0"), "{\"Name\": \"/moved\"}");
    check_names(root, &(struct example){"/docker/" ID, "moved"}, 1);
}

static void check_workload(const char *pod, const char *workload)
{
    size_t length = workload_of_pod(pod);

    if (length != strlen(workload) || strncmp(pod, workload, length) != 0) {
        stop_test("%s belongs to '%.*s'", pod, (int)length, pod);
    }
}

static void a_workload_is_the_pods_name_without_what_its_controller_adds(void **unused)
{
    static const struct example examples[] = {
        {"api-7d9f8c6b54-x9k2l", "api"},
        {"api-5c8b6d-24567", "api"},
        {"api-proxy-7d9f8c6b54-x9k2l", "api-proxy"},
        {"api-https-7d9f8c6b54-x9k2l", "api-https"},
        {"api-2-7d9f8c6b54-x9k2l", "api-2"},
        {"kube-proxy-6xsx9", "kube-proxy"},
        {"shop-db-6xsx9", "shop-db"},
        {"node-nfsprxy-6xsx9", "node-nfsprxy"},
        {"train-17-6xsx9", "train"},
        {"backup-29453760-6xsx9", "backup"},
        {"backup-2-29453760-6xsx9", "backup-2"},
        {"backup-29453760-3-6xsx9", "backup"},
        {"backup-1767225600-6xsx9", "backup"},
        {"db-0", "db"},
        {"db-2-11", "db-2"},
        {"api-https-0", "api-https"},
        {"api-proxy", "api-proxy"},
        {"api-v2", "api-v2"},
        {"6xsx9", "6xsx9"},
        {"-0", "-0"},
        {"", ""},
    };

    (void)unused;
    for (size_t i = 0; i < LENGTH_OF(examples); i++) {
        check_workload(examples[i].given, examples[i].name);
    }
    assert_int_equal(workload_of_static_pod("etcd-ip-10-0-0-1.ec2.internal", "ip-10-0-0-1"), 4);
    assert_int_equal(workload_of_static_pod("etcd-node-17", "node-1"), strlen("etcd-node-17"));
}

static void a_long_name_is_the_same_wherever_it_was_cut(void **unused)
{
    static const char letters[] =
        "a-name-so-long-that-it-leaves-too-little-room-to-append-anything";
    static const char *const additions[] = {"", "-7d9f8c6b54", "-5c8b6d4f", "-29453760"};

    (void)unused;
    for (int length = 44; length <= 63; length++) {
        for (size_t i = 0; letters[length - 1] != '-' && i < LENGTH_OF(additions); i++) {
            char prefix[128];
            char pod[128];
            char workload[128];

            /* A CronJob's name has at most 52 characters. */
            if (length > 52 && additions[i][0] && additions[i][1] == '2') {
                continue;
            }
            (void)snprintf(prefix, sizeof(prefix), "%.*s%s-", length, letters, additions[i]);
            (void)snprintf(pod, sizeof(pod), "%.58sx9k2l", prefix);
            (void)snprintf(workload, sizeof(workload), "%.*s", length < 58 ? length : 58, letters);
            check_workload(pod, workload);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_unit_is_named_unless_its_name_is_generated),
        cmocka_unit_test(a_pod_is_found_under_every_driver_and_runtime),
        cmocka_unit_test(a_container_is_named_from_its_runtimes_files),
        cmocka_unit_test(a_workload_is_the_pods_name_without_what_its_controller_adds),
        cmocka_unit_test(a_long_name_is_the_same_wherever_it_was_cut),
    };

    return cmocka_run_group_tests(tests, make_root, remove_root);
}
