#include "reporter/model/suggestion.h"

#include <string.h>

const char *suggestion_command(struct document *document, const char *command, const char *options)
{
    const struct document_origin *origin = &document->origin;
    bool compares = strcmp(command, "diff") == 0;
    bool judges = compares || strcmp(command, "hunt") == 0 || strcmp(command, "fix") == 0;
    const char *sources = compares ? origin->compared : origin->sources;
    const char *judging = judges && origin->finding_options ? origin->finding_options : "";

    if (!sources) {
        return NULL;
    }
    return document_printf(document, "hitmap %s%s%s%s%s%s%s", command, *sources ? " " : "", sources,
                           *judging ? " " : "", judging, *options ? " " : "", options);
}

const char *suggestion_in_prose(struct document *document, const char *command, const char *options)
{
    const char *whole = suggestion_command(document, command, options);

    return whole ? document_printf(document, "`%s`", whole) : options;
}

void suggestion_add(struct document *document, struct section *parent, unsigned only,
                    const char *sentence, const char *command, const char *options)
{
    const char *whole = suggestion_command(document, command, options);
    struct section_style style = {.only = only, .tone = TONE_FAINT};

    if (!whole) {
        document_add_paragraph(document, parent, style, "%s See %s.", sentence, options);
        return;
    }
    document_add_paragraph(document, parent, style, "%s See:", sentence);
    style.flags = SECTION_COMPACT | SECTION_INDENTED | SECTION_COMMAND;
    document_add_line(document, document_add_verbatim(document, parent, style), "%s", whole);
}

void suggestion_add_legend(struct document *document, struct section *parent, const char *text)
{
    document_add_paragraph(document, parent, STYLE(.flags = SECTION_COMMENT, .only = FORMAT_HTML),
                           "%s", text);
}
