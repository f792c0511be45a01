"""Advice and patches in Go and Rust, from simulated samples of real programs."""
import re

import pytest

from fix_support import Project, offsets
from harness import hitmap_json, run

GO = """package main

import (
\t"sync/atomic"
\t"unsafe"
)

type Stats struct {
\tlimit int64 `json:"limit,}"`
\t// about both
\thits, misses int64
\tatomic.Value
}

var data = Stats{limit: 1}

func main() {
\tatomic.AddInt64(&data.hits, 1)
\tprintln(unsafe.Offsetof(data.hits), unsafe.Offsetof(data.misses), unsafe.Sizeof(data))
}
"""

RUST = """mod other;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// About it.
#[derive(Debug, Default)]
pub struct Stats<'a> {
    pub hits: AtomicU64,
    pub(crate) name: Option<&'a u8>,
    pub misses: AtomicU64
}

impl<'a> Stats<'a> {
    const fn new() -> Self {
        Self {
            hits: AtomicU64::new('{' as u64),
            name: None,
            misses: AtomicU64::new(0),
        }
    }
}

#[derive(Default)]
struct Slot(AtomicU64);

#[repr(align(64))]
struct Line<T>(T);

#[export_name = "data"]
static DATA: Line<Stats> = Line(Stats::new());
#[export_name = "slots"]
static SLOTS: Line<[Slot; 2]> = Line([Slot(AtomicU64::new(0)), Slot(AtomicU64::new(0))]);

fn main() {
    let Stats { hits, name, misses } = &DATA.0;
    let place = |field: &AtomicU64| field as *const _ as usize - &DATA.0 as *const _ as usize;
    SLOTS.0[0].0.fetch_add(other::make().hits.load(Relaxed) + name.is_some() as u64, Relaxed);
    println!("{} {} {} {}", place(hits), place(misses), std::mem::size_of::<Stats>(), std::mem::size_of::<Slot>());
}
"""
OTHER = """pub fn make() -> crate::Stats<'static> {
    let _partial = crate::Stats { hits: 1.into(), ..Default::default() };
    crate::Stats { hits: 1.into(), name: None, misses: 2.into() }
}
"""


def numbers(program):
    done = run(program)
    return [int(word) for word in (done.stdout + done.stderr).split()]


def advice(project):
    (finding,) = hitmap_json("hunt", project.recording)["findings"]
    return " ".join(finding["advice"])


@pytest.fixture
def go(tmp_path):
    project = Project(tmp_path, {"app.go": GO})
    first = 8 if (project.at("data") + 8) % 64 < 56 else 0
    return project.write(0, first).write(1, first + 8).recorded()


def test_go_gets_blank_fields_and_none_that_is_written_in_the_first_line(go):
    assert "`_ [64]byte` before" in advice(go) and not re.search("align", advice(go), re.I)
    fix = go.apply()
    assert (fix["language"], fix["type"]) == ("Go", "struct main.Stats")
    assert numbers(go.build("patched")) == [offsets(fix)["hits"], offsets(fix)["misses"], fix["bytes_after"]]
    assert offsets(fix)["hits"] >= 64


def test_go_is_not_patched_where_a_literal_would_break(go):
    (go.sources / "more.go").write_text("package main\n\nfunc f() *Stats {\n\treturn nil\n}\n")
    assert go.fix()["patch"]
    for literal in ("&Stats{1, 2, 3, v}", "[]Stats{{limit: 1}, {1, 2, 3, v}}"):
        (go.sources / "more.go").write_text(f"package main\n\nvar more = {literal}\n")
        assert "more.go:3 has no field names" in go.fix()["reason"]
    go.main.write_text(GO.replace("hits, misses", "hits, added, misses"))
    assert "another version" in go.fix()["reason"]


def test_rust_fields_are_parted_and_literals_and_patterns_follow(tmp_path):
    project = Project(tmp_path, {"app.rs": RUST, "other.rs": OTHER})
    hits, misses, *_ = numbers(project.binary.path)
    project.write(0, hits).write(1, misses).recorded()
    assert "#[repr(align(64))]" in advice(project) and not re.search("alignas|alloc", advice(project), re.I)

    project.main.write_text(RUST.replace("Debug, Default", "Debug, Serialize"))
    assert "derives a trait" in project.fix()["reason"]
    project.main.write_text(RUST)
    fix = project.apply()
    assert numbers(project.build("patched"))[:3] == [0, 64, 128]
    assert (offsets(fix)["misses"], fix["bytes_after"]) == (64, 128)


def test_a_rust_element_is_aligned(tmp_path):
    project = Project(tmp_path, {"app.rs": RUST, "other.rs": OTHER})
    fix = project.write(0, 0, "slots").write(1, 8, "slots").recorded().apply()
    assert "put #[repr(align(64))] on app::Slot" in fix["edit"]
    assert numbers(project.build("patched"))[3] == fix["bytes_after"] == 64
