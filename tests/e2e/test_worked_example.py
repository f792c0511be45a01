"""The worked example of docs/verdicts.md: constructs the recording that the page describes, and holds the page
to what hitmap makes of it."""
import re
from dataclasses import dataclass, replace

import pytest

from harness import ROOT, hitmap, hitmap_json
from perfdata import LOCAL_HITM
from scenes import PID, SOURCE, Scene, prose, shop  # noqa: F401

EXAMPLE = (ROOT / "docs/verdicts.md").read_text().split("\n## A worked example\n")[1].split("\n## ")[0]
OFFSETS = {"received": 0, "sent": 8}
LATENCY_CYCLES = 120
MILLISECOND = 10**6


@dataclass(frozen=True)
class Thread:
    cpu: int
    field: str
    loads: int
    stores: int
    first_ms: int
    last_ms: int

    @property
    def samples(self):
        return self.loads + self.stores


def table_under(heading):
    """The cells of the table's rows, without its header."""
    section = EXAMPLE.split(f"### {heading}\n")[1].split("\n### ")[0]
    rows = [line.replace("`", "") for line in section.splitlines() if line.startswith("|")]
    return [[cell.strip() for cell in row.strip("|").split("|")] for row in rows[2:]]


def code_block(language):
    return re.search(f"```{language}\n(.*?)```", EXAMPLE, re.S)[1]


def threads_on_the_page():
    threads = []
    for _, cpu, field, *cells in table_under("The samples"):
        numbers = [int(cell.removesuffix(" ms")) for cell in cells]
        threads.append(Thread(int(cpu), field, *numbers))
    return threads


A, B = threads_on_the_page()

CHANGES = {
    "A has 4 loads and B has 3": (replace(A, loads=4), replace(B, loads=3)),
    "A and B have 3 loads each": (replace(A, loads=3), replace(B, loads=3)),
    "B works from 700 to 1,500 ms": (A, replace(B, first_ms=700, last_ms=1500)),
    "B works from 701 to 1,501 ms": (A, replace(B, first_ms=701, last_ms=1501)),
    "B uses received too": (A, replace(B, field="received")),
    "No store is sampled": (replace(A, stores=0), replace(B, stores=0)),
}


def write_recording(program, threads, folder):
    recording = Scene(program).recording
    start_ns = recording.now + MILLISECOND
    for number, thread in enumerate(threads):
        address = program.symbols["stats"] + OFFSETS[thread.field]
        span_ns = (thread.last_ms - thread.first_ms) * MILLISECOND
        for index in range(thread.samples):
            time_ns = start_ns + thread.first_ms * MILLISECOND + span_ns * index // (thread.samples - 1)
            common = {"tid": PID + number, "cpu": thread.cpu, "time": time_ns}
            if index < thread.loads:
                code = program.symbols[f"read_{thread.field}"]
                recording.load(PID, code, address, LOCAL_HITM, LATENCY_CYCLES, **common)
            else:
                recording.store(PID, program.symbols[f"write_{thread.field}"], address, **common)
    return recording.write(folder / "perf.data")


def disjoint_pairs(a, b):
    return a.samples * b.stores + b.samples * a.stores


def overlap_ms(a, b):
    return min(a.last_ms, b.last_ms) - max(a.first_ms, b.first_ms)


def test_the_page_shows_the_struct_of_the_program():
    assert code_block("c").split("\n\n")[0] in SOURCE.read_text()


def test_hunt_prints_the_finding_on_the_page(shop, tmp_path):  # noqa: F811
    printed = hitmap("hunt", write_recording(shop, (A, B), tmp_path)).stdout
    assert printed[printed.index("1. stats in shop"):].strip() == code_block("text").strip()


def test_the_arithmetic_follows_from_the_samples():
    text = prose(EXAMPLE)
    shorter_ms = min(thread.last_ms - thread.first_ms for thread in (A, B))
    assert f"a latency of {LATENCY_CYCLES} cycles" in text
    assert f"overlap for {overlap_ms(A, B)} ms" in text
    assert f"the shorter span, which is {shorter_ms} / 4 = {shorter_ms // 4} ms" in text
    assert [found for _, _, found in table_under("Step 3: is that enough evidence?")] == [
        f"{A.loads + B.loads} of {A.loads + B.loads}",
        f"{A.loads + B.loads}",
        f"{max(A.stores, B.stores)}, A's stores",
        f"{A.samples} × {B.stores} + {B.samples} × {A.stores} = {disjoint_pairs(A, B)}",
    ]


def test_every_change_on_the_page_is_tried():
    assert [row[0] for row in table_under("With other samples")] == list(CHANGES)


@pytest.mark.parametrize("change, reason, judgement, verdict", table_under("With other samples"))
def test_a_change_gives_the_verdict_on_the_page(shop, tmp_path, change, reason, judgement, verdict):  # noqa: F811
    threads = CHANGES[change]
    [finding] = hitmap_json("hunt", write_recording(shop, threads, tmp_path))["findings"]
    assert finding["verdict"] == verdict
    assert {name: count for name, count in finding["judged"].items() if count} == {judgement.replace(" ", "-"): 1}
    if "pairs" in reason:
        assert f"{disjoint_pairs(*threads)} pairs" in reason
    if "overlap" in reason:
        assert f"overlap for {overlap_ms(*threads)} ms" in reason
