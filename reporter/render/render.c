#include "reporter/render/render.h"

#include <assert.h>

#include "reporter/render/html.h"

bool render_document(const struct document *document, enum format format,
                     struct text_options options, struct buffer *out, struct error *error)
{
    if (!document_check(document, error)) {
        return false;
    }
    if (format == FORMAT_JSON) {
        render_json(document, out);
    } else if (format == FORMAT_CSV) {
        render_csv(document, out);
    } else if (format == FORMAT_HTML) {
        render_html(document, out);
    } else {
        assert(format == FORMAT_TEXT);
        render_text(document, options, out);
    }
    return buffer_check(out, error);
}
