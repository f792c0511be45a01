#include "collector/symbols/go_table.h"

#define MAGIC_1_18 0xfffffff0U
#define MAGIC_1_20 0xfffffff1U
#define ABSENT UINT32_MAX

enum {
    WORD_BYTES = 8,
    INDEX_ENTRY_BYTES = 8, /* a function's address, and the offset of its record */
    /* Words of the runtime's module record. Go 1.20 put two more between these. */
    MODULE_TEXT = 22,
    MODULE_FUNCTION_DATA = 38,
    /* Positions in the two lists that follow a function's record. */
    INLINED_CALL_INDEXES = 2,
    INLINED_CALLS = 3,
};

/* All but the first are offsets into parts of the table. */
struct function_record {
    uint64_t start;
    uint32_t name;
    uint32_t frame_sizes;
    uint32_t files;
    uint32_t lines;
    uint32_t first_unit_file;
    uint32_t inlined_call_indexes; /* 0 if there are none */
    uint32_t inlined_calls;
};

static struct cursor rest_from(struct cursor part, uint64_t offset)
{
    cursor_seek(&part, offset);
    return cursor_slice(&part, cursor_left(&part));
}

static uint32_t u32_at(struct cursor part, uint64_t offset)
{
    cursor_seek(&part, offset);
    uint32_t number = cursor_u32(&part);

    return part.overrun ? ABSENT : number;
}

static uint64_t word_at(struct cursor part, uint64_t index)
{
    cursor_seek(&part, index * WORD_BYTES);
    return cursor_u64(&part);
}

/* NULL if there is none. */
static const char *text_at(struct cursor part, uint64_t offset)
{
    size_t length = 0;

    cursor_seek(&part, offset);
    const char *text = cursor_until(&part, '\0', &length);
    return length ? text : NULL;
}

static struct cursor bytes_at_address(const struct elf_file *file, uint64_t address)
{
    GElf_Shdr header;

    for (size_t i = 1; gelf_getshdr(elf_getscn(file->elf, i), &header); i++) {
        if (header.sh_flags & SHF_ALLOC && header.sh_type == SHT_PROGBITS &&
            address - header.sh_addr < header.sh_size) {
            return rest_from(elf_file_bytes(file, &header), address - header.sh_addr);
        }
    }
    return cursor_over(NULL, 0);
}

/* The module record has no symbol once stripped. It starts with pointers to the table and its
 * names. */
static void read_module(struct go_table *table, const struct elf_file *file, uint64_t table_address,
                        uint64_t names_address)
{
    GElf_Shdr header;

    if (!elf_file_section(file, ".go.module", &header) &&
        !elf_file_section(file, ".noptrdata", &header)) {
        return;
    }
    struct cursor data = elf_file_bytes(file, &header);
    for (uint64_t i = 0; i < data.size / WORD_BYTES; i++) {
        if (word_at(data, i) == table_address && word_at(data, i + 1) == names_address) {
            uint64_t function_data = i + MODULE_FUNCTION_DATA + (table->since_1_20 ? 2 : 0);

            table->text = word_at(data, i + MODULE_TEXT);
            table->function_data = bytes_at_address(file, word_at(data, function_data));
            return;
        }
    }
}

static uint64_t start_of(const struct go_table *table, uint64_t index)
{
    return table->text + u32_at(table->functions, index * INDEX_ENTRY_BYTES);
}

void go_table_read(struct go_table *table, const struct elf_file *file)
{
    GElf_Shdr header;

    *table = (struct go_table){0};
    if (!elf_file_section(file, ".gopclntab", &header) &&
        !elf_file_section(file, ".data.rel.ro.gopclntab", &header)) {
        return;
    }
    struct cursor whole = elf_file_bytes(file, &header);
    struct cursor head = whole;
    uint32_t magic = cursor_u32(&head);
    struct go_table found = {.since_1_20 = magic == MAGIC_1_20};

    cursor_skip(&head, 2);
    found.address_step = cursor_u8(&head);
    uint8_t pointer_bytes = cursor_u8(&head);
    found.function_count = cursor_u64(&head);
    cursor_skip(&head, WORD_BYTES); /* the number of files */
    found.text = cursor_u64(&head); /* 0 since Go 1.26 */
    uint64_t names_offset = cursor_u64(&head);
    found.names = rest_from(whole, names_offset);
    found.unit_files = rest_from(whole, cursor_u64(&head));
    found.file_names = rest_from(whole, cursor_u64(&head));
    found.values = rest_from(whole, cursor_u64(&head));
    found.functions = rest_from(whole, cursor_u64(&head));
    if (head.overrun || (magic != MAGIC_1_18 && magic != MAGIC_1_20) ||
        pointer_bytes != WORD_BYTES ||
        found.function_count >= found.functions.size / INDEX_ENTRY_BYTES) {
        return;
    }
    read_module(&found, file, header.sh_addr, header.sh_addr + names_offset);
    if (found.text) {
        found.start = start_of(&found, 0);
        found.end = start_of(&found, found.function_count);
        *table = found;
    }
}

static bool read_record(const struct go_table *table, uint64_t index,
                        struct function_record *record)
{
    struct cursor bytes =
        rest_from(table->functions, u32_at(table->functions, index * INDEX_ENTRY_BYTES + 4));

    record->start = table->text + cursor_u32(&bytes);
    record->name = cursor_u32(&bytes);
    cursor_skip(&bytes, 8); /* the size of its arguments, and its deferred return */
    record->frame_sizes = cursor_u32(&bytes);
    record->files = cursor_u32(&bytes);
    record->lines = cursor_u32(&bytes);
    uint64_t table_count = cursor_u32(&bytes);
    record->first_unit_file = cursor_u32(&bytes);
    cursor_skip(&bytes, table->since_1_20 ? 7 : 3); /* its first line, and flags */
    uint8_t data_count = cursor_u8(&bytes);

    bool inlines = table_count > INLINED_CALL_INDEXES && data_count > INLINED_CALLS;
    struct cursor lists = rest_from(bytes, bytes.position);
    record->inlined_call_indexes = inlines ? u32_at(lists, UINT64_C(4) * INLINED_CALL_INDEXES) : 0;
    record->inlined_calls = u32_at(lists, 4 * (table_count + INLINED_CALLS));
    return !bytes.overrun && record->start == start_of(table, index);
}

bool go_table_function(const struct go_table *table, uint64_t index, struct go_function *function)
{
    struct function_record record;

    if (index >= table->function_count || !read_record(table, index, &record)) {
        return false;
    }
    *function = (struct go_function){record.start, start_of(table, index + 1),
                                     text_at(table->names, record.name)};
    return function->name && function->start < function->end;
}

static bool find_record(const struct go_table *table, uint64_t address,
                        struct function_record *record)
{
    uint64_t low = 0;
    uint64_t high = table->function_count;

    while (high - low > 1) {
        uint64_t middle = low + (high - low) / 2;

        *(start_of(table, middle) <= address ? &low : &high) = middle;
    }
    return go_table_covers(table, address) && read_record(table, low, record);
}

static uint32_t read_varint(struct cursor *bytes)
{
    uint32_t number = 0;

    for (unsigned shift = 0; shift < 32; shift += 7) {
        uint8_t byte = cursor_u8(bytes);

        number |= (uint32_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            break;
        }
    }
    return number;
}

/*
 * A table is pairs of a change of the number, which starts at -1, and the code that it holds for.
 */
static uint32_t value_at(const struct go_table *table, const struct function_record *record,
                         uint32_t offset, uint64_t address)
{
    struct cursor pairs = rest_from(table->values, offset);
    uint32_t value = ABSENT;

    for (uint64_t until = record->start; offset && !pairs.overrun;) {
        uint32_t change = read_varint(&pairs);

        if (!change && until != record->start) {
            break;
        }
        value += change & 1 ? ~(change >> 1) : change >> 1;
        until += (uint64_t)read_varint(&pairs) * table->address_step;
        if (address < until) {
            return value;
        }
    }
    return ABSENT;
}

bool go_table_frame_bytes(const struct go_table *table, uint64_t address, int32_t *bytes)
{
    struct function_record record;

    *bytes = find_record(table, address, &record)
                 ? (int32_t)value_at(table, &record, record.frame_sizes, address)
                 : -1;
    return *bytes >= 0;
}

static void find_inlined_call(const struct go_table *table, const struct function_record *record,
                              uint64_t address, struct go_place *place)
{
    uint64_t index = value_at(table, record, record->inlined_call_indexes, address);
    /* Of the callee's name, which the address of the call follows. */
    uint64_t offset =
        record->inlined_calls + (table->since_1_20 ? 16 * index + 4 : 20 * index + 12);

    if (index != ABSENT && record->inlined_calls != ABSENT) {
        place->inlined_function = text_at(table->names, u32_at(table->function_data, offset));
        place->call_address = record->start + u32_at(table->function_data, offset + 4);
    }
}

bool go_table_place(const struct go_table *table, uint64_t address, struct go_place *place)
{
    struct function_record record;

    if (!find_record(table, address, &record)) {
        return false;
    }
    uint64_t file = value_at(table, &record, record.files, address);
    uint32_t name = u32_at(table->unit_files, 4 * (record.first_unit_file + file));

    *place = (struct go_place){
        .file = text_at(table->file_names, name),
        .line = value_at(table, &record, record.lines, address),
    };
    find_inlined_call(table, &record, address, place);
    return place->file && place->line != ABSENT;
}
