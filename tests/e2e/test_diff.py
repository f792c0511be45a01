"""hitmap diff on recordings with chosen sharing in them."""
import re

import pytest

import perfdata
from harness import hitmap, hitmap_json
from scenes import HEAP, PID, Program, Scene, blind_recording, by_object, padded_shop, shop  # noqa: F401

RING = 0x7000_0000


@pytest.fixture
def sides(tmp_path):
    return tmp_path / "old", tmp_path / "new"


def diff(*arguments, **options):
    return by_object(hitmap_json("diff", *arguments, **options)["changes"])


def changes(*arguments, **options):
    return {name: row["change"] for name, row in diff(*arguments, **options).items()}


def test_each_kind_of_change(shop, padded_shop, sides):
    old, new = sides
    before = Scene(shop).stats().total(200).connection(600)
    before.use(0, "hits", 0, 100, 100).use(1, "misses", 0, 100, 100).write(old)
    after = Scene(padded_shop).stats().total(600).connection(200)
    after.use(0, "hits", 0, 110, 100).use(1, "misses", 0, 110, 100)
    after.use(0, "slots", 0, 50, 50).use(1, "slots", 8, 50, 50).write(new)
    found = diff(old, new)
    assert [(name, row["change"], row["ratio"]) for name, row in found.items()] == [
        ("slots", "new", None), ("total", "worse", pytest.approx(3, rel=0.01)),
        ("struct connection", "better", pytest.approx(1 / 3, rel=0.01)), ("stats", "gone", 0),
        ("hits + misses", "same", pytest.approx(1.1, rel=0.01))]
    text = hitmap("diff", old, new).stdout
    assert "1 new, 1 worse, 1 better, 1 gone." in text and re.search(r"worse +\+200% +total", text)
    assert "New: slots in shop" in text


def test_cost_is_per_second_whatever_the_length_period_or_number_of_hosts(shop, sides):
    old, new = sides
    Scene(shop, seconds=1, period=1000).stats(400).write(old)
    Scene(shop, seconds=8, period=4000).stats(800).write(new)
    Scene(shop, "added").stats(2000).write(new)
    row = diff(old, new)["stats"]
    assert (row["change"], row["ratio"]) == ("same", pytest.approx(1, rel=0.01))


def test_slower_loads_are_worse(shop, sides):
    old, new = sides
    Scene(shop).stats(400, weight=100).write(old)
    Scene(shop).stats(400, weight=300).write(new)
    assert changes(old, new) == {"stats": "worse"}


def test_a_change_must_pass_both_noise_and_the_minimum(shop, sides):
    old, new = sides
    Scene(shop).stats(12).total(1000).connection(6).write(old)
    Scene(shop).stats(36).total(2200).write(new)
    assert changes(old, new) == {"stats": "same", "total": "worse", "struct connection": "same"}
    assert changes(old, new, "--min-change", 150)["total"] == "same"


def test_a_glance_does_not_show_that_a_finding_is_gone(shop, sides):
    old, new = sides
    Scene(shop, seconds=200).stats(400).write(old)
    Scene(shop, seconds=1).write(new)
    assert changes(old, new) == changes(new, old) == {"stats": "unknown"}


def test_a_trace_that_is_no_longer_sharing_is_gone(shop, sides):
    old, new = sides
    Scene(shop).stats(400).write(old)
    Scene(shop).use(0, "stats", 0, 4, 100).write(new)
    assert (changes(old, new), changes(new, old)) == ({"stats": "gone"}, {"stats": "new"})


@pytest.mark.parametrize("case, reason", [
    ("host absent", "hosts were not recorded"), ("host blind", "hosts were not recorded"),
    ("other program", "program was not recorded"), ("all blind", "no usable memory samples"),
    ("other sampler", "sampled in different ways"),
])
def test_what_was_not_recorded_is_unknown(shop, sides, tmp_path, case, reason):
    old, new = sides
    Scene(shop, "web-0").stats().write(old)
    Scene(shop, "web-1").write(old)
    if case.startswith("host"):
        Scene(shop, "web-1", seed=1).write(new)
    if case.endswith("blind"):
        blind_recording(new, "web-0")
    if case == "other program":
        Scene(Program(tmp_path, "-g", name="other"), "web-0").write(new)
    if case == "other sampler":
        Scene(shop, "web-0", events=[perfdata.Event("ibs_op//", perfdata.MEMORY, 11)]).write(new)
    for row in [diff(old, new)["stats"]] + [diff(new, old)["stats"]] * (case != "other program"):
        assert row["change"] == "unknown" and reason in row["reason"]


@pytest.mark.parametrize("host, options, change", [("web-0", [], "new"), ("web-9", [], "unknown"),
                                                   ("web-9", ["--any-host"], "new")])
def test_a_new_programs_sharing_is_new_on_known_hosts(shop, sides, tmp_path, host, options, change):
    old, new = sides
    Scene(Program(tmp_path, "-g", name="other"), "web-0").write(old)
    Scene(shop, host).stats().write(new)
    assert changes(old, new, *options) == {"stats": change}


@pytest.mark.parametrize("before, after, change", [
    ([100, 1200, 300, 400], [1500, 200, 1600, 500], "same"),
    ([480, 520, 500, 500], [900, 1000, 940, 960], "worse"),
    ([900, 1000, 940, 960], [480, 520, 500, 500], "better"),
    ([100, 1200, 300, 400], [0, 0, 0, 0], "gone"),
])
@pytest.mark.parametrize("hosts", ["aaaa/aaaa", "abcd/abcd", "abcd/efgh"])
def test_several_recordings_a_side_are_compared_by_their_spread(shop, sides, hosts, before, after, change):
    """The first two have the same totals. The cost is spread over two lines of a shared file."""
    for folder, names, loads in zip(sides, hosts.split("/"), (before, after)):
        for seed, (host, count) in enumerate(zip(names, loads)):
            scene = Scene(shop, host, seed=seed)
            scene.recording.mmap(PID, RING, 4096, "/dev/shm/ring", prot="rw", shared=True)
            for offset in 0, 64:
                for thread in range(2):
                    scene.use(thread, RING, offset + 8 * thread, count // 4, 10)
            scene.write(folder)
    row = diff(*sides, *["--any-host"] * (hosts == "abcd/efgh"))["/dev/shm/ring"]
    assert row["change"] == change and (change != "same" or "spread" in row["reason"])


@pytest.mark.parametrize("loads, change", [(400, "unknown"), (100, "gone")])
def test_heap_memory_that_lost_its_type_is_not_gone(shop, sides, loads, change):
    old, new = sides
    Scene(shop).connection(400).write(old)
    after = Scene(shop)
    for thread in range(2):
        after.use(thread, HEAP, 8 * thread, loads // 2, 50)
    after.write(new)
    assert changes(old, new) == {"struct connection": change, "memory used by read_word": "new"}


def test_hosts_that_always_differ_are_no_noise(shop, sides):
    for folder, factor in zip(sides, (1, 2)):
        for host, loads in enumerate([100, 1200, 300, 400]):
            Scene(shop, f"web-{host}").stats(factor * loads).write(folder)
    assert changes(*sides) == {"stats": "worse"}


def test_what_only_one_of_many_recordings_had_is_not_known_to_be_gone(shop, sides):
    old, new = sides
    for seed in range(5):
        Scene(shop, seed=seed).stats(0 if seed else 400).write(old)
    Scene(shop).write(new)
    assert changes(old, new) == {"stats": "unknown"}


def test_missing_symbols_fix_nothing(shop, sides, tmp_path):
    old, new = sides
    Scene(shop).stats().connection().write(old)
    Scene(shop, path="/absent/shop").stats().connection().write(new)
    assert set(changes(old, new).values()) == {"unknown"}
    without_dwarf = Scene(Program(tmp_path)).stats().connection().write(tmp_path / "plain")
    assert changes(old, without_dwarf) == {
        "stats": "same", "struct connection": "unknown", "memory used by read_bytes_read": "unknown"}


def test_hosts_that_lack_symbols_are_left_out_of_the_comparison(shop, sides):
    old, new = sides
    for host in range(4):
        Scene(shop, f"web-{host}").stats(200).write(old)
        Scene(shop, f"web-{host}", seed=1, path="/absent/shop" if host else None).stats(200).write(new)
    assert set(changes(old, new).values()) <= {"same", "unknown"}
    assert changes(old, new)["stats"] == "same"


def test_an_unnamed_finding_is_gone_if_the_new_build_has_nothing_like_it(shop, padded_shop, sides):
    old, new = sides
    Scene(shop, path="/absent/shop").stats().write(old)
    Scene(padded_shop, path="/absent/shop").stats().write(new)
    assert list(changes(old, new).values()) == ["gone"]


def test_hosts_that_are_named_anew_for_each_run(shop, sides):
    old, new = sides
    Scene(shop, "runner-1").stats().total(200).write(old)
    Scene(shop, "runner-2").connection().total(800).write(new)
    assert changes(old, new) == {"stats": "unknown", "struct connection": "new", "total": "worse"}
    assert changes(old, new, "--any-host")["stats"] == "gone"


def test_a_baseline_is_a_period(shop, padded_shop, tmp_path):
    for day, program in enumerate([shop, shop, padded_shop]):
        Scene(program, day=day).stats().total().write(tmp_path)
    first_day = ("--baseline", "2026-01-01..2026-01-02")
    assert changes(tmp_path, *first_day, "--until", "2026-01-03") == {"stats": "same", "total": "same"}
    assert changes(tmp_path, *first_day, "--since", "2026-01-03") == {"stats": "gone", "total": "same"}
    assert [side["recordings"] for side in hitmap_json("diff", tmp_path, *first_day)["sides"]] == [1, 2]


def test_fail_on_and_suppressions(shop, sides, tmp_path):
    old, new = sides
    Scene(shop).total().write(old)
    Scene(shop).total().stats().write(new)
    hitmap("diff", old, new, "--fail-on", "worse,gone")
    assert "stats" in hitmap("diff", old, new, "--fail-on", "new,worse", status=4).stderr
    (tmp_path / "accepted").write_text("stats\n")
    assert changes(old, new, "--fail-on", "new", "--suppressions", tmp_path / "accepted") == {"total": "same"}
    hitmap("diff", old, blind_recording(tmp_path, "web-0"), "--fail-on", "new", status=3)


def test_a_damaged_side_is_named(shop, sides):
    old, new = sides
    Scene(shop).total().write(old)
    Scene(shop).total().write(new)
    (old / "broken.data").write_bytes(b"PERFILE2")
    (missing,) = hitmap_json("diff", old, new, status=3)["missing"]
    assert missing.startswith("old side") and "broken.data" in missing


@pytest.mark.parametrize("arguments", [
    [], ["a"], ["a", "b", "c"], ["-", "-"], ["--cluster", "x"], ["--baseline", "2026-01-01..2026-01-02"],
    ["a", "--baseline", "2026-01-01"], ["a", "--baseline", "2026-01-01..2026-01-01"], ["a", "b", "--fail-on", "mixed"],
])
def test_wrong_usage(arguments):
    hitmap("diff", *arguments, status=2)
