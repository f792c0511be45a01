#include "collector/metrics/host_facts.h"

#include "collector/metrics/stat_scanner.h"
#include "common/util/text.h"

bool host_facts_set(struct host_facts *facts, const char *name, const char *value,
                    struct error *error)
{
    const char *known = host_facts_get(facts, name);

    if (known) {
        return strcmp(known, value) == 0 || strcasecmp(name, FACT_START_NS) == 0 ||
               failure(error, "%s is '%s' here and '%s' before; give each host its own file", name,
                       value, known);
    }
    if (facts->entries.count == HOST_FACT_LIMIT) {
        return failure(error, "there are more than %d facts about the host", HOST_FACT_LIMIT);
    }
    struct host_fact fact = {arena_strdup(&facts->text, name), arena_strdup(&facts->text, value)};
    return (fact.name && fact.value && ARRAY_PUSH(&facts->entries, fact)) || failure_memory(error);
}

const char *host_facts_get(const struct host_facts *facts, const char *name)
{
    for (size_t i = 0; i < facts->entries.count; i++) {
        if (strcasecmp(facts->entries.items[i].name, name) == 0) {
            return facts->entries.items[i].value;
        }
    }
    return NULL;
}

bool host_facts_parse_line(struct host_facts *facts, char *line, struct error *error)
{
    char *value = line + strlen(STAT_FACT_PREFIX);
    const char *name = strsep(&value, "=");

    if (!value || !name[0]) {
        return failure(error, "NAME=VALUE must follow '" STAT_FACT_PREFIX "'");
    }
    /* A spreadsheet pads every row with separators. */
    size_t length = strlen(value);
    while (length > 0 && strchr(" \t,;", value[length - 1])) {
        value[--length] = '\0';
    }
    return host_facts_set(facts, name, value, error);
}

void host_facts_append_lines(const struct host_facts *facts, struct buffer *out)
{
    for (size_t i = 0; i < facts->entries.count; i++) {
        buffer_printf(out, STAT_FACT_PREFIX "%s=", facts->entries.items[i].name);
        text_append_printable(out, facts->entries.items[i].value);
        buffer_append_text(out, "\n");
    }
}

void host_facts_release(struct host_facts *facts)
{
    free(facts->entries.items);
    arena_release(&facts->text);
    *facts = (struct host_facts){0};
}
