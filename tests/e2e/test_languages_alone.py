"""Real Go and Rust programs, recorded with the timer, are named in their own terms."""
import os

import pytest

from harness import hitmap
from languages import GO_SOURCE, RUST_SOURCE, build_go, build_rust, line_of
from own_code import cited, findings

pytestmark = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")


@pytest.fixture(scope="module")
def go_program(tmp_path_factory):
    return build_go(tmp_path_factory.mktemp("go") / "shop")


@pytest.fixture(scope="module")
def rust_program(tmp_path_factory):
    return build_rust(tmp_path_factory.mktemp("rust") / "shop")


def first_finding(folder, program, scene):
    hitmap("record", "--method", "timer", "-o", folder / "perf.data", "--", program, scene,
           env={**os.environ, "HOME": str(folder)})
    return findings(folder / "perf.data")[0]


def check(finding, verdict, name, fields, function, line):
    assert (finding["verdict"], finding["object"]) == (verdict, name)
    assert {field["name"] for field in finding["fields"]} >= set(fields)
    assert (function, line) in cited(finding)


@pytest.mark.parametrize("scene, verdict, name, fields, function, text", [
    ("heap", "false-sharing", "struct main.Stats", ["served", "failed"], "main.(*Stats).serve", "served.Add"),
    ("global", "false-sharing", "main.global", ["served", "failed"], "main.(*Stats).fail", "failed.Add"),
    ("literal", "false-sharing", "struct main.Stats", ["served", "failed"], "main.(*Stats).fail", "failed.Add"),
    ("mutex", "true-sharing", "struct main.Account", ["mu"], "main.(*Account).deposit", "mu.Lock"),
    ("slice", "false-sharing", "main.Tally.counts[]", ["counts[]"], "main.(*Tally).add", "&t.counts"),
])
def test_go(go_program, tmp_path, scene, verdict, name, fields, function, text):
    check(first_finding(tmp_path, go_program, scene), verdict, name, fields, function, line_of(GO_SOURCE, text))


def test_stripped_go_is_named_by_its_own_function_and_line(tmp_path):
    program = build_go(tmp_path / "shop", "-ldflags=-s -w")
    check(first_finding(tmp_path, program, "mutex"), "true-sharing", "memory used by main.(*Account).deposit", [],
          "main.(*Account).deposit", line_of(GO_SOURCE, "mu.Lock"))


@pytest.mark.parametrize("scene, verdict, name, fields, function, text", [
    ("arc", "false-sharing", "struct shop::Stats", ["served", "failed"], "shop::serve", "served.fetch_add"),
    ("mutexes", "false-sharing", "struct shop::Book", ["bids", "asks"], "shop::Book::bid", "bids.lock"),
    ("arc-mutex", "true-sharing", "Arc<shop::Ledger>", ["lock"], "shop::add", "ledger.lock"),
    ("rwlock", "true-sharing", "struct shop::Routes", ["table"], "shop::look_up", "table.read"),
    ("vec", "false-sharing", "shop::Pool::hits[]", ["hits[]"], "shop::hit", "pool.hits["),
])
def test_rust(rust_program, tmp_path, scene, verdict, name, fields, function, text):
    check(first_finding(tmp_path, rust_program, scene), verdict, name, fields, function, line_of(RUST_SOURCE, text))
