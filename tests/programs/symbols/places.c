/* One symbol of each kind that the resolver tells apart. Run, it touches fresh pages of .bss. */
#include <stdio.h>

const long constant[4] = {1, 2, 3, 4};
const char *const relocated[2] = {"read-only", "after relocation"};
long initialized[8] = {1};
static char large[1 << 20];
long small;

static __attribute__((noinline)) void private_function(void)
{
    for (size_t i = 0; i < sizeof(large); i += 4096) {
        ((volatile char *)large)[i] = 1;
    }
}

int main(void)
{
    private_function();
    return puts(relocated[small]) < 0;
}
