#include "reporter/fix/patch/diff.h"

#include <string.h>

enum {
    CONTEXT_LINES = 3
};

/* Whole lines of a file, and what they become. */
struct change {
    size_t start;
    size_t end;
    struct buffer text;
};

struct hunk {
    struct buffer lines;
    size_t start;
    size_t old_count;
    size_t new_count;
};

static int compare_edits(const void *left, const void *right)
{
    const struct diff_edit *a = left;
    const struct diff_edit *b = right;

    if (a->file != b->file) {
        return a->file < b->file ? -1 : 1;
    }
    if (a->start != b->start) {
        return compare_u64(a->start, b->start);
    }
    return a->end != b->end ? compare_u64(a->end, b->end) : compare_u64(a->order, b->order);
}

static size_t lines_back(const char *text, size_t offset, size_t count)
{
    for (; offset > 0; offset--) {
        if (text[offset - 1] == '\n' && count-- == 0) {
            break;
        }
    }
    return offset;
}

static size_t lines_forward(const char *text, size_t offset, size_t count)
{
    for (; count > 0 && text[offset]; count--) {
        offset += strcspn(text + offset, "\n");
        offset += text[offset] == '\n';
    }
    return offset;
}

static size_t first_line_length(const char *text, size_t length)
{
    const char *end = memchr(text, '\n', length);

    return end ? (size_t)(end - text) + 1 : length;
}

static void add_lines(struct hunk *hunk, char mark, const char *text, size_t length)
{
    for (size_t own; length > 0; text += own, length -= own) {
        own = first_line_length(text, length);
        buffer_append(&hunk->lines, &mark, 1);
        buffer_append(&hunk->lines, text, own);
        if (text[own - 1] != '\n') {
            buffer_append_text(&hunk->lines, "\n\\ No newline at end of file\n");
        }
        hunk->old_count += mark != '+';
        hunk->new_count += mark != '-';
    }
}

/* Takes the edits that touch the same or adjoining lines. Returns how many. */
static size_t gather_change(const char *text, const struct diff_edit *edits, size_t count,
                            struct change *change)
{
    size_t done = change->start = change->end = lines_back(text, edits->start, 0);
    size_t taken = 0;

    for (; taken < count && lines_back(text, edits[taken].start, 0) <= change->end; taken++) {
        const struct diff_edit *edit = &edits[taken];
        size_t length = strlen(edit->text);
        bool ends_line = lines_back(text, edit->end, 0) == edit->end &&
                         (length == 0 || edit->text[length - 1] == '\n');

        buffer_append(&change->text, text + done, edit->start - done);
        buffer_append(&change->text, edit->text, length);
        done = edit->end;
        change->end = max_u64(change->end, ends_line ? done : lines_forward(text, done, 1));
    }
    buffer_append(&change->text, text + done, change->end - done);
    return taken;
}

/* The lines that it starts with unchanged are context. */
static void add_change(struct hunk *hunk, const char *text, const struct change *change)
{
    const char *old = text + change->start;
    size_t old_length = change->end - change->start;
    const char *new = buffer_text(&change->text);
    size_t same = 0;

    for (size_t length; (length = first_line_length(old + same, old_length - same)) > 0 &&
                        old[same + length - 1] == '\n' &&
                        !strncmp(old + same, new + same, length);) {
        same += length;
    }
    add_lines(hunk, ' ', old, same);
    add_lines(hunk, '-', old + same, old_length - same);
    add_lines(hunk, '+', new + same, change->text.size - same);
    hunk->lines.failed |= change->text.failed;
}

/* Returns how many edits it took. */
static size_t make_hunk(const char *text, const struct diff_edit *edits, size_t count,
                        struct hunk *hunk)
{
    size_t done = hunk->start = lines_back(text, edits->start, CONTEXT_LINES);
    size_t taken = 0;

    do {
        struct change change = {0};

        taken += gather_change(text, edits + taken, count - taken, &change);
        add_lines(hunk, ' ', text + done, change.start - done);
        add_change(hunk, text, &change);
        buffer_release(&change.text);
        done = change.end;
    } while (taken < count && lines_back(text, edits[taken].start, CONTEXT_LINES) <=
                                  lines_forward(text, done, CONTEXT_LINES));
    add_lines(hunk, ' ', text + done, lines_forward(text, done, CONTEXT_LINES) - done);
    return taken;
}

/* A name with a space or anything stranger is quoted, as git does. */
static void append_name(struct buffer *out, const char *prefix, const char *name)
{
    bool is_plain = true;

    for (const char *at = name; *at; at++) {
        is_plain &= *at > ' ' && *at < 127 && *at != '"' && *at != '\\';
    }
    buffer_printf(out, "%s%s", is_plain ? "" : "\"", prefix);
    for (const char *at = name; *at; at++) {
        if (*at < ' ' || *at >= 127 || *at == '"' || *at == '\\') {
            buffer_printf(out, "\\%03o", (unsigned char)*at);
        } else {
            buffer_append(out, at, 1);
        }
    }
    buffer_append_text(out, is_plain ? "\n" : "\"\n");
}

static void append_file(struct buffer *out, const struct diff_edit *edits, size_t count)
{
    const char *text = buffer_text(&edits->file->text);
    size_t added = 0; /* lines, by the hunks so far; it wraps if there are fewer */
    size_t line = 1;
    size_t counted = 0;

    buffer_append_text(out, "--- ");
    append_name(out, "a/", edits->file->name);
    buffer_append_text(out, "+++ ");
    append_name(out, "b/", edits->file->name);
    for (size_t taken = 0; taken < count;) {
        struct hunk hunk = {0};

        taken += make_hunk(text, edits + taken, count - taken, &hunk);
        for (; counted < hunk.start; counted++) {
            line += text[counted] == '\n';
        }
        buffer_printf(out, "@@ -%zu,%zu +%zu,%zu @@\n%s", line, hunk.old_count, line + added,
                      hunk.new_count, buffer_text(&hunk.lines));
        added += hunk.new_count - hunk.old_count;
        out->failed |= hunk.lines.failed;
        buffer_release(&hunk.lines);
    }
}

void diff_append(struct buffer *out, struct diff_edit *edits, size_t count)
{
    array_sort(edits, count, sizeof(*edits), compare_edits);
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && edits[end].file == edits[start].file) {
            end++;
        }
        append_file(out, edits + start, end - start);
    }
}
