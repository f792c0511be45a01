#include "collector/sharing/origins.h"

#include "common/util/buffer.h"
#include "common/util/text.h"

static void append_source(struct buffer *text, const struct path_step *step, size_t frame)
{
    const struct inline_frame *at = frame < step->chain->count ? &step->chain->frames[frame] : NULL;

    if (at && *at->file) {
        buffer_printf(text, "%s:%u", text_base_name(at->file), at->line);
    }
}

/* Every frame, from the access out to the function that holds the program's own line. */
static void append_chain(struct buffer *text, const struct call_path *path)
{
    for (const struct path_step *step = path->steps; step <= path->own; step++) {
        for (size_t frame = 0; frame < max_u64(step->chain->count, 1); frame++) {
            const char *function = path_step_function(step, frame);
            const struct mapped_object *object = step->location.object;

            buffer_append_text(text, text->size ? "\n" : "");
            text_append_printable(text, function ? function : object ? object->name : "");
            buffer_append_text(text, "\t");
            append_source(text, step, frame);
        }
    }
}

static bool describe_origin(const struct line_naming *naming, const struct call_path *path,
                            struct origin_row *row, struct error *error)
{
    CLEANUP(buffer_release) struct buffer source = {0};
    CLEANUP(buffer_release) struct buffer chain = {0};
    struct profile *profile = naming->profile;
    const struct path_step *own = path->own;
    size_t frame = path_step_own_frame(own);
    const char *binary = line_naming_binary_name(naming, own->location.object);

    append_source(&source, own, frame);
    append_chain(&chain, path);
    return buffer_check(&source, error) && buffer_check(&chain, error) &&
           profile_add_text(profile, binary, &row->object, error) &&
           profile_add_text(profile, path_step_function(own, frame), &row->function, error) &&
           profile_add_text(profile, buffer_text(&source), &row->source, error) &&
           profile_add_text(profile, buffer_text(&chain), &row->chain, error);
}

bool origins_add_code(const struct line_naming *naming, const struct call_path *path,
                      const struct access_row *access, struct error *error)
{
    const struct path_step *own = path->own;
    struct origin_row row = {
        .line = access->line,
        .holder = access->holder,
        .offset = access->offset,
        .site = access->site,
        .callers = access->callers,
        .reads = access->reads,
        .writes = access->writes,
        .contended = access_counts_contended(&access->counts) + access->stalls,
    };

    if (!own || (own == path->steps && own->chain->count <= 1) ||
        !path_step_function(own, path_step_own_frame(own)) ||
        !line_naming_wants(naming, TABLE_ORIGINS)) {
        return true;
    }
    return describe_origin(naming, path, &row, error) &&
           line_naming_add_row(naming, TABLE_ORIGINS, &row, error);
}
