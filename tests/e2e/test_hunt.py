"""hitmap hunt on recordings with chosen sharing in them."""
import csv
import io
import json
import re

import pytest

import perfdata
from harness import hitmap, hitmap_json
from scenes import HEAP, Program, Scene, blind_recording, by_object, line_of, padded_shop, prose, shop  # noqa: F401


def hunt(*arguments, **options):
    return by_object(hitmap_json("hunt", *arguments, **options)["findings"])


def advice(finding):
    return " ".join(finding["advice"])


@pytest.fixture(scope="module")
def fleet(shop, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fleet")
    Scene(shop, "web-0").stats(100).total(100).write(folder)
    Scene(shop, "web-1").stats(300, source=perfdata.REMOTE_HITM, weight=200).write(folder)
    Scene(shop, "web-2").write(folder)
    blind_recording(folder, "old-vm")
    return folder


def test_a_finding_sums_its_hosts(fleet):
    stats, total = hitmap_json("hunt", fleet)["findings"]
    assert (stats["object"], stats["dso"], stats["verdict"], stats["evidence"]) == (
        "stats", "shop", "false-sharing", "measured")
    assert (stats["hosts"], stats["hosts_seen"], stats["contended_loads"], stats["stores"]) == (2, 3, 400, 400)
    assert (stats["local_loads"], stats["remote_loads"]) == (100, 300)
    assert (stats["share"], total["share"]) == pytest.approx((7 / 8, 1 / 8))
    assert stats["median_cycles"] == pytest.approx(200, rel=0.06)
    assert [(host["host"], host["share_of_finding"], host["share_of_host"]) for host in stats["worst_hosts"]] == [
        ("web-1", pytest.approx(6 / 7), pytest.approx(1)), ("web-0", pytest.approx(1 / 7), pytest.approx(0.5))]
    assert [(f["name"], f["offset"], f["readers"], f["writers"]) for f in stats["fields"]] == [
        ("received", 0, ["read_received"], ["write_received"]), ("sent", 8, ["read_sent"], ["write_sent"])]


def test_the_text_opens_with_coverage_and_draws_the_line(fleet):
    text = hitmap("hunt", fleet).stdout
    assert text.startswith("Coverage")
    assert re.search(r"old-vm +no memory events", text)
    assert "Simulated" in text
    assert re.search(r"\|received +\|sent +\|\.+\|", text)
    assert text.index("1. stats in shop: false sharing") < text.index("2. total in shop: true sharing")
    assert f"56 bytes of padding before sent (scenes.c:{line_of('uint64_t sent;')})" in prose(text)


def test_hosts_that_sample_less_often_weigh_the_same(shop, tmp_path):
    Scene(shop, "fast", period=1000).stats(400).write(tmp_path)
    Scene(shop, "slow", period=4000).total(100).write(tmp_path)
    assert [finding["share"] for finding in hunt(tmp_path).values()] == pytest.approx([0.5, 0.5])


def test_periods_of_different_samplers_are_not_added(shop, tmp_path):
    Scene(shop, "intel", period=10).stats(300).write(tmp_path)
    Scene(shop, "amd", period=10**6, events=[perfdata.Event("ibs_op//", perfdata.MEMORY, 11)]).total(100).write(tmp_path)
    found = hunt(tmp_path)
    assert (found["stats"]["share"], found["total"]["share"]) == pytest.approx((0.75, 0.25))


def test_ids_are_fixed_and_survive_a_rebuild(shop, padded_shop, tmp_path):
    old = hunt(Scene(shop).total().connection().write(tmp_path))
    new = hunt(Scene(padded_shop, "other").total().connection(at=HEAP + 4096 + 16).write(tmp_path))
    # Suppressions files hold these.
    fixed = {"total": "6a7c0652ee7c", "struct connection": "a490b1cae545"}
    assert shop.symbols["total"] != padded_shop.symbols["total"]
    assert {name: f["id"] for name, f in old.items()} == {name: f["id"] for name, f in new.items()} == fixed


def test_a_library_keeps_its_ids_across_versions(tmp_path):
    ids = [hunt(Scene(Program(tmp_path, "-g", name=name)).total().write(tmp_path))["total"]["id"]
           for name in ("libshop.so.1.2", "libshop.so.1.3", "libother.so.1.2")]
    assert ids[0] == ids[1] != ids[2]


def test_neighbours_are_named_unless_they_are_bystanders(shop, tmp_path):
    scene = Scene(shop).use(0, "hits", loads=100, stores=100).use(1, "misses", loads=100, stores=100)
    (finding,) = hunt(scene.use(2, "bystander", loads=1).write(tmp_path)).values()
    assert finding["object"] == "hits + misses"
    assert {field["name"] for field in finding["fields"]} == {"hits", "misses", "bystander"}
    assert f"misses (scenes.c:{line_of('uint64_t misses')}) are separate variables" in advice(finding)


def test_advice_fits_the_verdict_and_the_layout(shop, tmp_path):
    scene = Scene(shop).total().connection()
    scene.use(0, "config", 16, stores=60).use(1, "config", 0, loads=50).use(2, "config", 0, loads=50)
    for thread in range(4):
        scene.use(thread, "slots", 8 * thread, 30, 30)
        scene.use(thread, HEAP + 4096, 16 * thread, 30, 30, "count")
    for thread in range(2):
        scene.use(thread, "queue", 8 * thread, 60, 60).use(thread, "queue", 16, 30, 30).use(thread, "queue", 24, 30, 30)
    found = hunt(scene.write(tmp_path))
    expected = {
        "config": ("false-sharing", ["limit and version are used by different", "48 bytes of padding before version"]),
        "slots": ("false-sharing", ["different elements of slots"]),
        "struct tally": ("false-sharing", ["16 bytes each, lie side by side", "48 bytes of padding after spare"]),
        "struct connection": ("false-sharing", ["padding before bytes_written", "from 40 to 96 bytes"]),
        "total": ("true-sharing", ["Padding will not help total", "copy per thread"]),
        "queue": ("mixed", ["before popped (", "before guard (", "will not help guard", "A lock"]),
    }
    assert {name: finding["verdict"] for name, finding in found.items()} == {n: e[0] for n, e in expected.items()}
    for name, (_, phrases) in expected.items():
        assert [phrase for phrase in phrases if phrase not in advice(found[name])] == [], advice(found[name])
    assert [(field["name"], field["bytes"] > 8) for field in found["queue"]["fields"]] == [
        ("pushed", False), ("popped", False), ("guard", True)]
    assert not re.search("lignas|bytes of padding", advice(found["total"]))


def test_contention_that_is_not_sharing_gets_no_padding(shop, tmp_path):
    scene = Scene(shop).use(0, "stats", 0, 100, 100).use(0, "stats", 8, 100, 100, cpu=5)
    found = hunt(scene.use(0, "config", 0, loads=50).use(1, "config", 16, loads=50).write(tmp_path))
    assert found["stats"]["verdict"] == "single-thread" and "one CPU" in advice(found["stats"])
    assert (found["config"]["verdict"], found["config"]["unclear_because"]) == ("unclear", "no-writer")
    assert "Find the writer" in advice(found["config"])


def test_heap_objects_are_one_finding_wherever_they_lie_in_their_lines(shop, tmp_path):
    scene = Scene(shop).connection(at=HEAP).connection(at=HEAP + 1024 + 16).connection(at=HEAP + 2048 + 16)
    (finding,) = hunt(scene.write(tmp_path)).values()
    assert (finding["object"], finding["instances"], finding["contended_loads"]) == ("struct connection", 3, 300)
    assert [(field["name"], field["offset"]) for field in finding["fields"]] == [("bytes_read", 8), ("bytes_written", 32)]
    places = {span["name"]: span["offset"] for span in finding["lines"][0]["layout"]}
    assert places["bytes_written"] - places["bytes_read"] == 24 and places["bytes_read"] - places["id"] == 8


@pytest.mark.parametrize("guard_is_used", [False, True])
def test_a_member_that_began_in_the_line_before_is_cut_to_fit(shop, tmp_path, guard_is_used):
    after = 48 + shop.mutex_bytes
    scene = Scene(shop).use(0, "straddle", after, 50, 50).use(1, "straddle", after + 8, 50, 50)
    scene.use(2, "straddle", 72, loads=50 * guard_is_used)
    layout = hunt(scene.write(tmp_path))["straddle"]["lines"][0]["layout"]
    assert [(span["name"], span["offset"], span["bytes"]) for span in layout][:3] == [
        ("guard", 0, after - 64), ("after", after - 64, 8), ("last", after - 56, 8)]


def test_without_dwarf_it_falls_back_and_says_what_is_missing(tmp_path):
    program = Program(tmp_path)
    for host, (first, second) in enumerate([(60, 50), (50, 60)]):
        scene = Scene(program, f"web-{host}").stats()
        scene.use(0, HEAP, 8, first, 50, "bytes_read").use(1, HEAP, 32, second, 50, "bytes_written").write(tmp_path / "hosts")
    found = hunt(tmp_path / "hosts")
    assert {name: finding["hosts"] for name, finding in found.items()} == {"stats": 2, "memory used by read_bytes_read": 2}
    assert [(field["name"], field["offset"]) for field in found["stats"]["fields"]] == [(None, 0), (None, 8)]
    assert "supply the debug information of shop" in found["stats"]["naming"]


def test_without_the_binary_it_lists_what_to_supply(shop, tmp_path):
    report = hitmap_json("hunt", Scene(shop, path="/absent/shop").stats().write(tmp_path))
    (finding,), (binary,) = report["findings"], report["coverage"]["binaries_to_supply"]
    assert finding["verdict"] == "false-sharing" and "shop+0x" in finding["object"]
    assert (binary["path"], binary["build_id"], binary["samples"]) == ("/absent/shop", shop.build_id, 220)
    assert report["coverage"]["unsymbolized_share"] == 1


def test_no_data_is_not_called_no_contention(shop, tmp_path):
    blind, quiet = blind_recording(tmp_path, "old-vm"), Scene(shop).write(tmp_path)
    text = prose(hitmap("hunt", blind).stdout)
    assert "Nothing is known" in text and "No contended" not in text
    assert hitmap_json("hunt", blind)["coverage"]["contended_loads"] is None
    assert "No contended cache line was seen in 20 usable samples." in prose(hitmap("hunt", quiet).stdout)
    assert "nothing is known about 1 host" in prose(hitmap("hunt", quiet, blind).stdout)
    assert hitmap_json("hunt", blind, "--fail-on", "false-sharing", status=3)["missing"]


def test_double_lines_find_what_single_ones_do_not(shop, tmp_path):
    path = Scene(shop).use(0, "halves", 0, 100, 100).use(1, "halves", 64, 100, 100).write(tmp_path)
    assert hunt(path)["halves"]["verdict"] == "unclear"
    pair = hunt(path, "--double-cl")["halves"]
    assert pair["verdict"] == "false-sharing" and "_Alignas(128)" in advice(pair)
    assert [span["offset"] for span in pair["lines"][0]["layout"] if span["writes"]] == [0, 64]


def test_explain_takes_an_id_its_start_or_an_object(fleet):
    wanted = hunt(fleet)["total"]
    for word in (wanted["id"], wanted["id"][:6], "total"):
        assert hitmap_json("hunt", fleet, "--explain", word)["findings"] == [wanted]
    text = hitmap("hunt", fleet, "--explain", "stats").stdout
    assert "Worst hosts" in text and "cycles" in text and "total" not in text
    assert "no finding has the id" in hitmap("hunt", fleet, "--explain", "nonesuch", status=1).stderr


def test_filters(fleet):
    assert list(hunt(fleet, "--top", 1)) == list(hunt(fleet, "--percent-limit", 13)) == ["stats"]
    assert list(hunt(fleet, "--verdict", "true-sharing,mixed")) == ["total"]
    rows = list(csv.DictReader(io.StringIO(hitmap("hunt", fleet, "--format", "csv").stdout)))
    assert [(row["object"], row["contended_loads"]) for row in rows] == [("stats", "400"), ("total", "100")]


def test_fail_on(fleet, tmp_path):
    hitmap("hunt", fleet, "--fail-on", "mixed,unclear")
    assert "total" in hitmap("hunt", fleet, "--fail-on", "mixed,true-sharing", "--top", 1, status=4).stderr
    assert "false-sharing, true-sharing" in hitmap("hunt", fleet, "--fail-on", "false", status=2).stderr
    broken = tmp_path / "broken.data"
    broken.write_bytes(b"PERFILE2")
    hitmap("hunt", fleet, broken, status=3)
    hitmap("hunt", fleet, broken, "--fail-on", "false-sharing", status=4)


@pytest.mark.parametrize("rule", ["ID", "ID stats, accepted", "stats", "st* @ shop", "stats\xa0@\xa0shop",
                                  "\ufeff# why\r\n\r\n stats\t# ok\r\n"])
def test_a_suppressed_finding_is_set_aside(fleet, tmp_path, rule):
    rules = tmp_path / "accepted.txt"
    rules.write_text(rule.replace("ID", hunt(fleet)["stats"]["id"]), encoding="utf-8")
    done = hitmap("hunt", fleet, "--suppressions", rules, "--fail-on", "false-sharing", "--format", "json")
    report = json.loads(done.stdout)
    assert (list(by_object(report["findings"])), list(by_object(report["suppressed"]))) == (["total"], ["stats"])
    assert report["findings"][0]["share"] == pytest.approx(1 / 8)
    assert "matches no finding" not in done.stderr


def test_bad_suppressions_are_reported(fleet, tmp_path):
    rules = tmp_path / "accepted.txt"
    assert "accepted.txt" in hitmap("hunt", fleet, "--suppressions", rules, status=1).stderr
    for contents, status, message in [
        (b"total\nstats @ other\n", 4, "accepted.txt:2: 'stats' matches no finding"),
        (b"\n@ shop\n", 1, "accepted.txt:2: expected"),
        ("stats".encode("utf-16"), 1, "UTF-8"),
        (b"caf\xe9\n", 1, "accepted.txt:1: not UTF-8"),
    ]:
        rules.write_bytes(contents)
        assert message in hitmap("hunt", fleet, "--suppressions", rules, "--fail-on", "false-sharing", status=status).stderr


def test_names_from_recordings_stay_text(shop, tmp_path):
    path = Scene(shop, "web\x1b[2J%s").stats().write(tmp_path)
    text = hitmap("hunt", path, "--explain", "stats").stdout
    assert "\x1b" not in text and "web\\x1b[2J%s" in text
