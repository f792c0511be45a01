/* Runs a fuzz target over each file of a corpus folder, where libFuzzer is not linked. */
#include <glob.h>
#include <stdio.h>
#include <string.h>

#include "common/util/array.h"
#include "common/util/file.h"
#include "fuzz/target.h"

enum {
    INPUT_LIMIT_BYTES = 1 << 24
};

static bool replay(const char *path, struct error *error)
{
    CLEANUP(buffer_release) struct buffer input = {0};

    if (!file_read(path, INPUT_LIMIT_BYTES, &input, error)) {
        return false;
    }
    /* An exact copy, so that AddressSanitizer sees a read past the end. */
    uint8_t *exact = array_new(input.size, 1);
    if (!exact) {
        return failure_memory(error);
    }
    memcpy(exact, buffer_text(&input), input.size);
    LLVMFuzzerTestOneInput(exact, input.size);
    free(exact);
    return true;
}

int main(int argc, char **argv)
{
    CLEANUP(buffer_release) struct buffer pattern = {0};
    CLEANUP(globfree) glob_t found = {0};
    struct error error;

    buffer_printf(&pattern, "%s/*", argc == 2 ? argv[1] : "");
    if (argc != 2 || glob(buffer_text(&pattern), 0, NULL, &found) != 0) {
        (void)fprintf(stderr, "usage: %s CORPUS, a folder with at least one file\n", argv[0]);
        return 2;
    }
    for (size_t i = 0; i < found.gl_pathc; i++) {
        if (!replay(found.gl_pathv[i], &error)) {
            (void)fprintf(stderr, "%s\n", error.message);
            return 1;
        }
    }
    (void)printf("replayed %zu inputs\n", found.gl_pathc);
    return 0;
}
