/*
 * Repairing a damaged store: the page reader, and the ledger that is pieced together from its rows.
 *
 * A store is mostly zeros, so the input is a list of pieces to write into an empty file. Each has a
 * page (one byte), an offset and a size (two each, little-endian), and then its bytes.
 */
#include <assert.h>
#include <stdio.h>
#include <sys/mman.h>

#include "aggregator/store/check.h"
#include "aggregator/store/salvage.h"
#include "common/util/cursor.h"
#include "fuzz/target.h"

enum {
    PAGE_LIMIT = 32
};

static void write_pieces(struct cursor input, int descriptor)
{
    while (cursor_left(&input) > 0 && !input.overrun) {
        off_t position = (off_t)(cursor_u8(&input) % PAGE_LIMIT) * STORE_PAGE_BYTES;

        position += cursor_u16(&input) % STORE_PAGE_BYTES;
        size_t size = cursor_u16(&input);
        size = min_u64(size, cursor_left(&input));
        ssize_t written = pwrite(descriptor, cursor_bytes(&input, size), size, position);
        assert(written == (ssize_t)size);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_CLOSE int descriptor = memfd_create("store", MFD_CLOEXEC);
    char path[sizeof("/proc/self/fd/2147483647")];
    AUTO_STORE struct store fresh = {0};
    struct salvage_result result;
    struct error error;
    bool is_ready = descriptor >= 0 && store_open_file(&fresh, ":memory:", STORE_CREATE, &error);

    assert(is_ready);
    (void)snprintf(path, sizeof(path), "/proc/self/fd/%d", descriptor);
    write_pieces(cursor_over(data, size), descriptor);
    if (!salvage_file(path, &fresh, NULL, &result, &error)) {
        assert(strstr(error.message, "nothing in it is of a hitmap store"));
        return 0;
    }
    bool is_sound = store_check_pages(&fresh, &error);
    assert(is_sound && result.damaged <= result.recordings);
    return 0;
}
