"""What a profile keeps for a new layout, from simulated samples."""
import json

import pytest

import perfdata
from harness import hitmap
from own_code import HEAP, Host, Program

SOURCE = """
struct wide {
    long left;
    long right;
    char cold[240];
    _Alignas(32) long far;
    char flag;
};
#define USE(field) void use_##field(struct wide *w) { __atomic_fetch_add(&w->field, 1, 0); }
USE(left) USE(right) USE(far)
int main(void) {}
"""


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return Program(tmp_path_factory.mktemp("wide") / "wide", SOURCE)


def use_wide(host, program, start, owners):
    """`far` is in another block, which is not contended."""
    for field, offset, thread in zip(("left", "right"), (0, 8), owners):
        host.use(thread, start + offset, program.at(f"use_{field}", "lock|ld"))
    host.use(owners[0], start + 256, program.at("use_far", "lock|ld"), loads=0, stores=30)
    host.samples += [(host.recording.load, {**host.samples[-1][1], "source": perfdata.L1_HIT})] * 7
    return host


def tables(folder, *options):
    hitmap("collect", folder, "-o", folder / "all.hitmap", *options)
    dumped = json.loads(hitmap("dump", folder / "all.hitmap").stdout)
    (folder / "all.hitmap").unlink()
    return dumped.get("tables", dumped)


def test_a_contended_type_is_kept_whole_with_the_use_of_its_uncontended_fields(program, tmp_path):
    use_wide(Host(program), program, HEAP, (0, 1)).write(tmp_path)
    kept = tables(tmp_path)
    (wide,) = kept["types"]
    assert (wide["name"], wide["bytes"], wide["alignment"], wide["file_line"]) == ("struct wide", 288, 32, 2)
    keys = ("name", "offset", "alignment", "file_line", "reads", "writes")
    assert [tuple(field[key] for key in keys) for field in kept["type_fields"]] == [
        ("left", 0, 8, 3, 100, 100), ("right", 8, 8, 4, 100, 100), ("cold", 16, 1, 5, 0, 0),
        ("far", 256, 32, 6, 7, 30), ("flag", 264, 1, 7, 0, 0)]
    (conflict,) = kept["conflicts"]
    assert [conflict[key] for key in ("kind", "first_field", "second_field", "cost")] == [1, 1, 2, 200 * 1024]


def test_fields_are_paired_inside_each_object_whichever_threads_use_it(program, tmp_path):
    host = use_wide(Host(program), program, HEAP, (0, 1))
    use_wide(host, program, HEAP + 4096, (1, 0)).write(tmp_path)
    pairs = {(p["first"], p["second"]): (p["together"], p["apart"]) for p in tables(tmp_path)["field_pairs"]}
    assert pairs == {(1, 2): (0, 400), (1, 4): (60, 0), (2, 4): (0, 120)}
