"""What becomes of a table, a key column, a value column and enum values that a hitmap has never heard of.

`newer` is a real build of the next format, which has them; see next_format.py. This build and the release
of format 1 are the readers under test.
"""
import struct

import pytest
import xxhash
import zstandard

import next_format
import third_party_reader
from cluster import DAY, FIRST_DAY, Cluster, wait_for, write_fleet
from harness import HITMAP, hitmap, hitmap_json, run
from other_builds import FORMAT, build_format_1, report
from raw_client import field

SKIPPABLE = ["table", "value", "key", "enum", "table,value,key,enum"]
DIMENSION_SERVICE = 2048
ROLLING_UP = ["--rollup-batch", 2]
LINE_HOSTS = 14


@pytest.fixture(scope="module")
def newer():
    return next_format.build()


@pytest.fixture(scope="module", params=["this", "format 1"])
def older(request):
    return HITMAP if request.param == "this" else build_format_1()


@pytest.fixture
def recordings(tmp_path):
    return write_fleet(tmp_path / "recordings", 4)


def collect(program, recordings, grow):
    for recording in recordings:
        run(program, "collect", recording, "--set-label", f"grow={grow}", "-o", recording.with_suffix(".hitmap"))
    return [recording.with_suffix(".hitmap") for recording in recordings]


def reports(program, *sources):
    return [report(program, *command, *sources) for command in (["hunt"], ["c2c", "--show-all"], ["mem"])]


def additions(newer, folder, *sources):
    """How much of each addition the newer build finds in the sources."""
    run(newer, "merge", *sources, "-o", folder / "merged.hitmap")
    tables = report(newer, "dump", folder / "merged.hitmap")["tables"]
    return {
        "table": sum(row["samples"] for row in tables["pages"]),
        "value": sum(row["wait_ns"] for row in tables["lines"]),
        "key": sum(row["counts"]["local_hitm"] for row in tables["lines"] if row["tenant"]),
        "enum": sum(row["count"] for row in tables["tallies"] if row["kind"] == "TALLY_NEXT"),
    }


def wait_for_rollups(cluster):
    cluster.wait_for_rollups()
    wait_for(lambda: cluster.metric("rollups_sealed_total") >= 2, "both kinds of roll-up")


@pytest.mark.parametrize("grow", SKIPPABLE)
def test_in_files_they_are_skipped_and_totals_stay_exact(newer, older, recordings, tmp_path, grow):
    plain = reports(older, *collect(older, recordings, grow))
    profiles = collect(newer, recordings, grow)
    assert {name for name, amount in additions(newer, tmp_path, *profiles).items() if amount} == set(grow.split(","))
    assert reports(older, *profiles) == reports(older, tmp_path / "merged.hitmap") == plain


def test_an_addition_that_is_empty_changes_no_digest(newer, older, recordings, tmp_path):
    plain = collect(older, recordings, "nothing")[0].rename(tmp_path / "plain.hitmap")
    assert report(newer, "hunt", plain, collect(newer, recordings, "nothing")[0])["recordings"] == 1
    assert "conflict" in run(newer, "hunt", plain, collect(newer, recordings, "value")[0], status=1).stderr


def test_a_merge_keeps_what_any_input_has_and_reports_say_from_how_many(newer, older, recordings, tmp_path):
    grown = collect(newer, recordings[:3], SKIPPABLE[-1])
    mixed = [*grown, *collect(older, recordings[3:], "")]
    assert additions(newer, tmp_path, *grown) == additions(newer, tmp_path, *mixed)
    for form in "text", "json", "html":
        for command in "hunt", "c2c":
            text = run(newer, command, tmp_path / "merged.hitmap", "--format", form).stdout
            assert "waiting time: from 3 of 4 recordings" in text
    run(newer, "nightly", *mixed, "--out", tmp_path / "nights")
    assert "pages: from 3 of 4 recordings" in (tmp_path / "nights/2026-01-01/report.json").read_text()


def test_what_an_older_merge_drops_is_known_to_be_missing(newer, older, recordings, tmp_path):
    profiles = collect(newer, recordings, "value")
    said = run(older, "merge", *profiles[:3], "-o", tmp_path / "three.hitmap").stderr
    assert older != HITMAP or f"what came after format {FORMAT} is not copied" in said
    notes = report(newer, "hunt", tmp_path / "three.hitmap", profiles[3])["notes"]
    assert any(note.startswith("waiting time: from 1 of 4 recordings") for note in notes)


def test_an_older_shard_keeps_them_for_its_upgrade(newer, older, recordings, tmp_path):
    plain = reports(older, *collect(older, recordings, SKIPPABLE[-1]))
    profiles = collect(newer, recordings, SKIPPABLE[-1])
    with Cluster(tmp_path, options=ROLLING_UP, program=older) as cluster:
        shard = "--cluster", cluster.reporter
        run(newer, "collect", *profiles, "--cluster", cluster.collector)
        wait_for_rollups(cluster)
        assert reports(older, *shard) == plain
        assert not any(additions(newer, tmp_path, *shard).values())
        assert any("waiting time: from 0 of 4" in note for note in report(newer, "hunt", *shard)["notes"])

        cluster.stop()
        cluster.program = newer
        cluster.start()
        for _ in "perhaps from the ledger", "from renewed roll-ups":
            assert additions(newer, tmp_path, *shard) == additions(newer, tmp_path, *profiles)
            assert reports(older, *shard) == plain
            wait_for_rollups(cluster)
        assert cluster.metric("query_rollups_read_total") > 0


def test_after_a_rollback_the_store_and_the_spool_are_whole(newer, older, recordings, tmp_path):
    plain = reports(older, *collect(older, recordings, SKIPPABLE[-1]))
    profiles = collect(newer, recordings, SKIPPABLE[-1])
    with Cluster(tmp_path, options=ROLLING_UP, program=newer) as cluster:
        spooling = "--cluster", cluster.collector, "--spool", tmp_path / "spool"
        run(newer, "collect", *profiles[:2], *spooling)
        wait_for_rollups(cluster)
        cluster.stop()
        run(newer, "collect", *profiles[2:], *spooling, "--timeout", "100ms", status=3)

        cluster.program = older
        cluster.start()
        run(older, "collect", *spooling)
        assert not list((tmp_path / "spool").rglob("*.hitmap"))
        assert reports(older, "--cluster", cluster.reporter) == plain
        assert "4 checked, 0 damaged" in run(older, "cluster", "check", "--data", cluster.data()).stdout

        cluster.stop()
        cluster.program = newer
        cluster.start()
        assert additions(newer, tmp_path, "--cluster", cluster.reporter) == additions(newer, tmp_path, *profiles)


def test_a_file_that_must_be_understood_is_refused_by_name(newer, older, recordings):
    (essential,), (usual,) = collect(newer, recordings[:1], "essential"), collect(newer, recordings[1:2], "value")
    said = run(older, "hunt", essential, status=1).stderr
    assert str(essential) in said and f"format {FORMAT + 1} is newer than this hitmap" in said
    assert report(older, "hunt", essential, usual, status=3)["recordings"] == 1


def test_what_is_too_new_for_a_shard_waits_in_the_spool(newer, older, recordings, tmp_path):
    profiles = [*collect(newer, recordings[:1], "essential"), *collect(newer, recordings[1:], "value")]
    with Cluster(tmp_path, program=older) as cluster:
        spooling = "--cluster", cluster.collector, "--spool", tmp_path / "spool"
        assert "upgrade" in run(newer, "collect", *profiles, *spooling, status=3).stderr
        assert "stays in the spool" in hitmap("collect", *spooling, status=3).stderr  # a collector rolled back
        assert [path.parent.name for path in (tmp_path / "spool").rglob("*.hitmap")] == ["spool"]
        assert cluster.counts() == [3]

        cluster.stop()
        cluster.program = newer
        cluster.start()
        run(newer, "collect", *spooling)
        assert report(newer, "hunt", "--cluster", cluster.reporter)["recordings"] == 4
        partial = report(older, "hunt", "--cluster", cluster.reporter, status=3)
        assert partial["recordings"] == 3 and "newer than the reporter" in partial["missing"][0]


def test_what_is_too_new_after_a_rollback_is_kept_and_is_not_damage(newer, recordings, tmp_path):
    profiles = collect(newer, recordings, "essential")
    later = write_fleet(tmp_path / "later", 1, start=FIRST_DAY + DAY)
    with Cluster(tmp_path, program=newer) as cluster:
        run(newer, "collect", *profiles, "--cluster", cluster.collector)
        run(newer, "nightly", *profiles, "--out", tmp_path / "nights")
        cluster.stop()

        cluster.program = HITMAP
        cluster.start(0, *ROLLING_UP)
        cluster.send(later)
        wait_for(lambda: "4 recordings need a newer hitmap" in str(cluster.status(status=None)), "the roll-up")
        partial = cluster.json("hunt", status=3)
        assert (partial["recordings"], len(partial["missing"])) == (1, 4)
        checked = hitmap("cluster", "check", "--data", cluster.data(), status=3)
        assert "0 damaged" in checked.stdout and "Not checked: 4" in checked.stdout
        assert "damage" not in str(partial["missing"]) + checked.stderr and "forget" not in checked.stdout
        assert "newer than this hitmap" in hitmap("nightly", *recordings, "--out", tmp_path / "nights", status=1).stderr
        cluster.stop()

        cluster.program = newer
        cluster.start(0, *ROLLING_UP)
        wait_for_rollups(cluster)
        assert report(newer, "hunt", "--cluster", cluster.reporter)["recordings"] == 5
        assert report(newer, "hunt", tmp_path / "nights/2026-01-01")["recordings"] == 4


def save_without_table(path, table):
    """Rewrites a profile as a writer would that never computed the table."""
    tables = sum(1 << number for number in range(28) if number != table)
    rewritten, checksum = third_party_reader.MAGIC + struct.pack("<I", 1), 1
    for kind, stored in third_party_reader.chunks(path.read_bytes()):
        if kind in (third_party_reader.ROWS + table, third_party_reader.ROWS + table + 7):
            continue
        if kind == third_party_reader.END:  # it holds the later tables, which that header does not list
            stored = zstandard.compress(b"")
        if kind == third_party_reader.HEADER:
            stored = zstandard.compress(field(1, 0) + field(2, tables & ~(1 << table + 7))
                                        + field(3, FORMAT) + field(4, DIMENSION_SERVICE))
        chunk = struct.pack("<III", kind, zstandard.frame_content_size(stored), len(stored)) + stored
        checksum = xxhash.xxh3_64_intdigest(chunk, checksum)
        rewritten += chunk + struct.pack("<Q", checksum)
        if kind == third_party_reader.END:
            break
    path.write_bytes(rewritten)


def test_one_odd_upload_strips_no_table_from_the_answer(recordings, tmp_path):
    profiles = collect(HITMAP, recordings, "")
    save_without_table(profiles[1], LINE_HOSTS)
    with Cluster(tmp_path, options=ROLLING_UP) as cluster:
        cluster.send(profiles)
        wait_for_rollups(cluster)
        hitmap("merge", *profiles, "-o", tmp_path / "merged.hitmap", status=3)
        for sources in profiles, [tmp_path / "merged.hitmap"], ["--cluster", cluster.reporter]:
            hunt = hitmap_json("hunt", *sources, status=3)
            assert sum(finding["share"] for finding in hunt["findings"]) == pytest.approx(1)
            assert hunt["missing"] == [
                "line hosts: from 3 of 4 recordings; a profile of web-1 was saved without that table"]
            assert hitmap_json("mem", *sources)["recordings"] == 4
        assert "line hosts" in hitmap("hunt", "--cluster", cluster.reporter, "--host", "web-1", status=1).stderr
