"""A hitmap of the next format, made from this tree by the steps that CONTRIBUTING.md gives.

It adds what the build under test has never heard of. A recording gets each by a label at collection:

    grow=table       a table, `pages`, whose rows refer to lines and strings
    grow=value       a value column of lines, `wait_ns`
    grow=key         a key column of lines, `tenant`, which parts one HITM from every line
    grow=enum        a value of Naming, given to every access, and a kind of tally
    grow=essential   a value column of lines that readers must understand
"""
import re

from other_builds import FORMAT, ROOT, build_edited

NEXT = FORMAT + 1
PROTO = (ROOT / "proto/profile.proto").read_text()
WAIT_NS_PER_LINE = 7

FILL = r"""
static bool is_grown(const struct profile *profile, const char *what)
{
    const struct label_row *labels = profile_rows(profile, TABLE_LABELS);

    for (size_t i = 0; i < profile_count(profile, TABLE_LABELS); i++) {
        if (strstr(profile_text(profile, labels[i].value), what)) {
            return true;
        }
    }
    return false;
}

static bool grow_line(struct profile *profile, row_id id, struct error *error)
{
    struct line_row *line = row_set_at(&profile->tables[TABLE_LINES], id - 1);
    struct page_row page = {.line = id, .samples = 1};

    line->wait_ns = is_grown(profile, "value") ? WAIT_NS_PER_LINE : 0;
    line->essential = is_grown(profile, "essential");
    if (is_grown(profile, "key") && line->counts.local_hitm > 1) {
        struct line_row other = {.address = line->address, .counts.local_hitm = 1};

        memcpy(&other, line, offsetof(struct line_row, address));
        line->counts.local_hitm--;
        if (!profile_add_text(profile, "tenant b", &other.tenant, error) ||
            !profile_add_row(profile, TABLE_LINES, &other, NULL, error)) {
            return false;
        }
    }
    return !is_grown(profile, "table") || (profile_add_text(profile, "a page", &page.name, error) &&
                                           profile_add_row(profile, TABLE_PAGES, &page, NULL, error));
}

static bool grow(struct profile *profile, struct error *error)
{
    struct tally_row tally = {.recording = 1, .kind = TALLY_NEXT, .count = 1000000};

    for (row_id id = profile_count(profile, TABLE_LINES); id > 0; id--) {
        if (!grow_line(profile, id, error)) {
            return false;
        }
    }
    if (!is_grown(profile, "enum")) {
        return true;
    }
    for (size_t i = 0; i < profile_count(profile, TABLE_ACCESSES); i++) {
        ((struct access_row *)row_set_at(&profile->tables[TABLE_ACCESSES], i))->naming = NAMING_NEXT;
    }
    return profile_add_row(profile, TABLE_TALLIES, &tally, NULL, error);
}

""".replace("WAIT_NS_PER_LINE", str(WAIT_NS_PER_LINE))


def inserting(*insertions):
    """Each is (pattern, text): the text goes before the one match of the pattern."""
    def edit(source):
        for pattern, text in insertions:
            (match,) = re.finditer(pattern, source, re.S)
            source = source[:match.start()] + text + source[match.start():]
        return source
    return edit


def last_number(declaration):
    body = re.search(rf"^{declaration} {{(.*?)^}}", PROTO, re.S | re.M)[1]
    return max(map(int, re.findall(r" = (\d+);", body)))


def build():
    column = last_number("message Line") + 1
    since = f".since_format = {NEXT}"
    return build_edited("next-format", {
        "proto/profile.proto": inserting(
            (r"  repeated Recording recordings", f"  repeated Page pages = {last_number('message Tables') + 1};\n"),
            (r"message Line {",
             "message Page { required Line line = 1; required string name = 2; optional uint64 samples = 3; }\n"),
            (r"  required Evidence evidence", f"required string tenant = {column};\n"
             f"optional uint64 wait_ns = {column + 1}; optional uint64 essential = {column + 2};\n"),
            (r"  NAMING_NONE", f"NAMING_NEXT = {last_number('enum Naming') + 1};\n"),
            (r"  TALLY_RECORD", f"TALLY_NEXT = {last_number('enum TallyKind') + 1};\n")),
        "common/profile/profile.h": inserting((r"(?<=PROFILE_FORMAT = )", "1 + "), (r"TABLE_COUNT,", "TABLE_PAGES, ")),
        "common/profile/rows.h": inserting((r"NAMING_COUNT,", "NAMING_NEXT, "), (r"TALLY_KIND_COUNT,", "TALLY_NEXT, ")),
        "common/profile/sharing_rows.h": inserting(
            (r"struct line_row {", "struct page_row { row_id line; string_id name; uint64_t samples; };\n"),
            (r"uint64_t address;(?=[^}]*crowded_instances)", "string_id tenant; "),
            (r"uint64_t crowded_instances;", "uint64_t wait_ns; uint64_t essential; ")),
        "common/profile/schema_tables.c": inserting(
            (r"LEAST\(address, 7\)", f'STRING(tenant, {column}, {since}, .what = "tenants"), '),
            (r"NUMBER\(crowded_instances", f'NUMBER(wait_ns, {column + 1}, {since}, .what = "waiting time"), '
             f"NUMBER(essential, {column + 2}, {since}, .must_understand = true), "),
            (r"#define ROW line_row", "#define ROW page_row\nstatic const struct column pages[] = {"
             "OWNER(line, 1, TABLE_LINES), STRING(name, 2), NUMBER(samples, 3)};\n#undef ROW\n"),
            (r"TABLE\(RECORDINGS,", f'TABLE(PAGES, "pages", pages, KEY_BEFORE(page_row, samples), {since}), '),
            (r"(?<= )TABLE_LINE_HOSTS,", "TABLE_PAGES, ")),
        "common/profile/seal.c": inserting(
            (r"bool profile_seal", FILL),
            (r"if \(!profile->finished", "if (!grow(profile, error)) { return false; }\n")),
    })
