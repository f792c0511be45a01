"""hitmap fix on simulated samples of real programs: what it proposes, and that the compiler agrees."""
import re

import pytest

from fix_support import Project, offsets
from harness import hitmap, hitmap_json, run
from own_code import HEAP
from scenes import blind_recording, prose

ALIGNED = "__attribute__((aligned(64)))"
PAIR = """\
struct pair {
    long left;
    /* about right */
    long right; // more about it
    long limit;
};
struct pair data = {1, 2, 3};
void left(struct pair *p) { p->left = 0; }
void right(struct pair *p) { p->right = 0; }
int main(void) { return data.left != 1 || data.right != 2 || data.limit != 3; }
"""


def pair(folder, text=PAIR, name="app.c", start=HEAP, **more):
    project = Project(folder, {name: text}, "-fcf-protection=none", **more)
    return project.write(0, 0, start, "left").write(1, 8, start, "right").recorded()


def static(folder, text, *written, name="app.c", **more):
    """`data` starts a line, though its declaration does not say so. Each thread writes one offset."""
    anchor = f"char anchor[64] {ALIGNED};\n"
    project = Project(folder, {name: f"{anchor}{text}\nint main(void) {{ return 0; }}\n"}, "-fno-toplevel-reorder",
                      **more)
    for thread, offset in enumerate(written):
        project.write(thread, offset)
    return project


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_the_patch_parts_the_fields_and_keeps_positional_initializers(tmp_path, compiler):
    project = pair(tmp_path, compiler=compiler)
    fix = project.apply()
    assert (fix["type"], fix["bytes_before"], fix["bytes_after"], fix["reason"]) == ("struct pair", 24, 80, None)
    assert (fix["removed_share"], fix["true_share"]) == (pytest.approx(1), 0)
    assert offsets(fix) == {"left": 0, "right": 64, "limit": 72}
    assert re.search(r"long left;\n    long long :64.*\n    /\* about right", project.text())
    run(project.confirm_layout(fix, "struct pair"))


def test_it_changes_no_file_and_hunt_says_the_same(tmp_path):
    project = pair(tmp_path)
    fix = project.fix()
    assert project.text() == PAIR
    (finding,) = hitmap_json("hunt", project.recording)["findings"]
    assert finding["id"] == fix["id"] and finding["advice"][0].startswith(fix["edit"])
    assert "56 bytes of padding before right (app.c:4)" in fix["edit"]


def test_text_and_html_show_the_type_before_and_after(tmp_path):
    project = pair(tmp_path)
    text = hitmap("fix", project.recording).stdout
    assert re.search(r"Before: 24 bytes.*\n +8 +8 +right.*After: 80 bytes.*\n +1 +64 +8 +right", text, re.S)
    assert "No patch: no --source-dir was given" in text
    page = hitmap("fix", project.recording, "--source-dir", project.sources, "--format", "html").stdout
    assert page.count('<li class="written"') == 4 and "+++ b/app.c" in page


def test_padding_holds_wherever_malloc_puts_the_object(tmp_path):
    text = PAIR.replace("long left;", "long spare[2], left;").replace(" = {1, 2, 3}", "")
    project = Project(tmp_path, {"app.c": text}, "-fcf-protection=none")
    fix = project.write(0, 16, HEAP, "left").write(1, 24, HEAP, "right").recorded().apply()
    assert offsets(fix)["right"] - offsets(fix)["left"] == 64
    project.confirm_layout(fix, "struct pair")


def test_a_declared_alignment_saves_bytes(tmp_path):
    project = static(tmp_path, f"struct s {{\n long spare[6];\n long a;\n long b;\n}} data {ALIGNED};", 48, 56)
    assert project.recorded().fix()["bytes_after"] == 72


@pytest.mark.parametrize("name, declaration, type_name, written", [
    ("app.c", "struct s { long a, *b; } data;", "struct s", (0, 8)),
    ("app.c", "typedef struct {\n\tconst char *a,\n\t\t*b[2];\n} s;\ns data;", "s", (0, 8)),
    ("app.c", "struct s {\n char a;\n char b;\n void (*c)(int);\n} data;", "struct s", (0, 1)),
    ("app.c", "struct s {\n int bit0 : 3, bit1 : 9;\n short b;\n long rest[];\n} data;", "struct s", (0, 2)),
    ("app.c", "struct s {\n long a;\n union { long b; char c; };\n long d;\n} data;", "struct s", (0, 8)),
    ("app.c", "#define HEAD long h;\nstruct s {\n HEAD\n long a;\n#if 0\n long gone;\n#endif\n long b;\n} data;",
     "struct s", (0, 8)),
    ("app.c", f"struct {ALIGNED} s {{\n long a;\n long b;\n}} data;", "struct s", (0, 8)),
    ("app.cc", 'struct base { long z; };\ntemplate <class A, class B> class s : base {\n A a{1};\n'
     ' const char *f() { return R"(};)"; }\n static long n;\npublic:\n s() : a{2}, b(3) {}\n B b = 1 < 2;\n};\n'
     "s<long, long> data;", "s<long, long>", (8, 16)),
    ("app.cc", "namespace n { struct alignas(64) s {\n virtual ~s() {}\n long a = 1, b = 2;\n}; }\nn::s data;",
     "n::s", (8, 16)),
])
def test_declarations_as_people_write_them(tmp_path, name, declaration, type_name, written):
    project = static(tmp_path, declaration, *written, name=name).recorded()
    fix = project.apply()
    assert fix["removed_share"] == pytest.approx(1) and fix["bytes_after"] > 64
    project.confirm_layout(fix, type_name)


@pytest.mark.parametrize("name, text", [("a b/app.c", PAIR.replace("\n", "\r\n")),
                                        ("é.c", "\ufeff" + " ".join(re.sub("//.*", "", PAIR).split()))])
def test_files_as_people_save_them(tmp_path, name, text):
    project = pair(tmp_path, text, name)
    fix = project.apply()
    assert project.text().count("\r") in (0, project.text().count("\n"))
    project.confirm_layout(fix, "struct pair")


def test_the_element_is_padded_and_not_the_struct_around_it(tmp_path):
    text = "struct slot {\n long lock;\n long n;\n};\nstruct { struct slot slots[4]; } data;"
    project = static(tmp_path, text, 8, 24)
    fix = project.recorded().apply()
    assert (fix["type"], fix["bytes_after"]) == ("struct slot", 64)
    project.confirm_layout(fix, "struct slot")


def test_neighbours_in_an_array_do_not_meet_once_the_type_has_grown(tmp_path):
    project = static(tmp_path, "struct s {\n long a;\n long b;\n long rest[6];\n} data[2];", 0, 8, 64, 72)
    fix = project.recorded().fix()
    assert fix["bytes_after"] - offsets(fix)["b"] >= 64


def test_neighbouring_variables_are_aligned(tmp_path):
    project = static(tmp_path, "long data;\nlong other, third;", 0).write(1, 0, "other").write(2, 0, "third")
    assert project.recorded().apply()["type"] == "data, other and third"
    symbols = run("nm", project.build("patched")).stdout
    assert [int(address, 16) % 64 for address in re.findall(r"(\w+) B (?:data|other|third)\n", symbols)] == [0] * 3


def test_true_sharing_remains_and_is_reported(tmp_path):
    project = static(tmp_path, "struct s {\n long total;\n long limit;\n} data;", 0, 0).read(2, 8, loads=200)
    fix = project.recorded().fix()
    assert (fix["removed_share"], fix["true_share"]) == pytest.approx((0.5, 0.5))


WIDE = """struct s {
    long a1;
    // the first of B
    long b1;
    long limit; /* read by all */
    long a2;
    long unsampled;
    long b2;
} data;"""


def wide(folder, text=WIDE):
    project = static(folder, text)
    for thread, own in enumerate([(0, 24), (8, 40)]):
        project.write(thread, own[0]).write(thread, own[1]).read(thread, 16)
    return project.recorded()


def test_reordering_groups_fields_by_their_writer_and_takes_comments_along(tmp_path):
    project = wide(tmp_path)
    padded, fix = project.fix(), project.apply("--reorder")
    assert [field["name"] for field in padded["layout"]] == ["a1", "b1", "limit", "a2", "unsampled", "b2"]
    assert [field["name"] for field in fix["layout"]] == ["limit", "unsampled", "a1", "a2", "b1", "b2"]
    assert fix["bytes_after"] == 160 < padded["bytes_after"]
    assert "B\n    long b1;" in project.text() and "long limit; /* read by all */" in project.text()
    assert re.search("Positional initializers.*ABI", " ".join(fix["warnings"]))
    project.confirm_layout(fix, "struct s")


def test_fields_do_not_move_across_a_directive(tmp_path):
    project = wide(tmp_path, WIDE.replace("    long a2;", "#if 1\n    long a2;\n#endif"))
    fix = project.apply("--reorder")
    assert fix["layout"] == project.fix()["layout"] and "keep their order" in fix["warnings"][0]
    project.confirm_layout(fix, "struct s")


@pytest.mark.parametrize("edit", [
    lambda text: "\n" + text,
    lambda text: text.replace("right;", "renamed;"),
    lambda text: text.replace("long left;", "int left;"),
    lambda text: text.replace("long limit;", "long limit;\n    long added;"),
    lambda text: text.replace("long limit;", "long limit;\n    long long :64;"),
    lambda text: text.replace("struct pair {", "struct other {"),
])
def test_a_source_of_another_version_gets_the_edit_in_words(tmp_path, edit):
    project = pair(tmp_path)
    project.main.write_text(edit(PAIR))
    fix = project.fix()
    assert fix["patch"] is None and "another version" in fix["reason"] and offsets(fix)["right"] == 64
    done = hitmap("fix", project.recording, "--format", "patch", cwd=project.sources)
    assert done.stdout == "" and fix["reason"] in done.stderr and fix["edit"] in done.stderr


@pytest.mark.parametrize("name, declaration, reason", [
    ("app.c", "#define DECLARE(n) struct n { long a; long b; }\nDECLARE(s) data;", "macro"),
    ("app.c", "#define BOTH long a; long b\nstruct s {\n BOTH;\n long c;\n} data;", "macro"),
    ("app.c", "struct s {\n long a;\n long b;\n} __attribute__((packed)) data;", "packed"),
    ("app.c", "long data[4];", "every use of the array"),
    ("app.cc", "#include <utility>\nstd::pair<long, long> data;", "library's"),
])
def test_what_cannot_be_patched_gets_a_reason(tmp_path, name, declaration, reason):
    fix = static(tmp_path, declaration, 0, 8, name=name).recorded().fix()
    assert fix["patch"] is None and reason in fix["reason"] and fix["edit"]
    assert not re.search(r"\b(first|second)\b", fix["edit"])


def test_a_type_in_a_shared_file_is_not_patched(tmp_path):
    project = Project(tmp_path, {"app.c": PAIR}, "-fcf-protection=none")
    project.host.recording.mmap(100, 2 * HEAP, 4096, "/dev/shm/ring", prot="rw", shared=True)
    fix = project.write(0, 0, 2 * HEAP, "left").write(1, 8, 2 * HEAP, "right").recorded().fix()
    assert fix["patch"] is None and "shared file" in fix["reason"] and "before right" in fix["edit"]


def test_no_name_in_a_profile_leads_outside_the_source_folder(tmp_path):
    project = pair(tmp_path, '#line 1 "../outside/app.c"\n' + PAIR)
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/app.c").write_text(PAIR)
    project.main.unlink()
    project.main.symlink_to(tmp_path / "outside/app.c")
    (project.sources / "outside").symlink_to(tmp_path / "outside")
    assert "not under the source folders" in project.fix()["reason"]
    assert project.fix("--source-dir", tmp_path / "outside")["patch"].startswith("--- a/app.c\n")


def test_of_copies_the_one_at_the_recorded_path_is_patched(tmp_path):
    project = pair(tmp_path, name="net/app.c")
    for copy in ("old", "backup"):
        (project.sources / copy).mkdir()
        (project.sources / copy / "app.c").write_text(PAIR)
    assert project.fix()["patch"].startswith("--- a/net/app.c\n")
    project.main.unlink()
    assert "declared alike" in project.fix()["reason"]


def test_findings_are_chosen_by_id_and_one_type_is_edited_once(tmp_path):
    project = static(tmp_path, f"struct s {{\n long a;\n long b;\n}} data;\nstruct s other {ALIGNED};", 0, 8)
    first, second = project.write(0, 0, "other", loads=50).write(1, 8, "other", loads=50).recorded().fixes()
    assert first["patch"] and "earlier fix" in second["reason"]
    assert project.fix("--finding", second["id"])["patch"] == first["patch"]
    assert "no finding has" in hitmap("fix", project.recording, "--finding", "absent", status=1).stderr
    assert "/absent" in hitmap("fix", project.recording, "--source-dir", "/absent", status=1).stderr


def test_an_empty_patch_says_what_was_seen(tmp_path):
    done = hitmap("fix", blind_recording(tmp_path, "old-vm"), "--format", "patch", cwd=tmp_path)
    assert done.stdout == "" and "Nothing is known about sharing" in prose(done.stderr)


def test_double_lines_are_padded_as_one(tmp_path):
    text = "struct s {\n long a;\n long gap[7];\n long b;\n} data __attribute__((aligned(128)));"
    project = static(tmp_path, text, 0, 64)
    (finding,) = hitmap_json("hunt", project.recorded().recording)["findings"]
    assert project.fixes() == [] and "--double-cl" in finding["advice"][0]
    assert offsets(project.fix("--double-cl"))["b"] == 128
