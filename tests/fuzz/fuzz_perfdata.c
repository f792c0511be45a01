/* A whole recording, in any container. tests/e2e/reader_corpus.py writes the corpus. */
#include "fuzz/target.h"
#include "support/read_everything.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_everything(data, size);
    return 0;
}
