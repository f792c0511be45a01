"""--service, --dsos, and a night for each service. The recordings are simulated, and so are their cgroups."""
import json
import re
from types import SimpleNamespace
from urllib.parse import unquote

import pytest

import perfdata
from cluster import Cluster
from harness import ROOT, hitmap, hitmap_json
from scenes import HEAP, PID, Program, Scene, by_object, prose

WITH_CGROUPS = perfdata.memory_events(perfdata.MEMORY | perfdata.Field.CGROUP)
VIEWS = [("hunt",), ("c2c",), ("c2c", "--double-cl"), ("mem",), ("report",), ("report", "-s", "service,sym")]
CART, SEARCH = (1, 2), (3, 4)  # their threads


def host(program, name, services=("cart", "search"), day=0, cart_loads=100):
    """Each service has false sharing of its own, on a line that the other never touches."""
    scene = Scene(program, name, day=day, events=WITH_CGROUPS)
    scene.samples.clear()
    for service, threads in ("cart", CART), ("search", SEARCH):
        for thread in threads:
            scene.recording.cgroup(PID + thread, f"/system.slice/{service}.service")
    if "cart" in services:
        scene.use(CART[0], "stats", 0, cart_loads // 2, 50, "received")
        scene.use(CART[1], "stats", 8, cart_loads // 2, 50, "sent")
    if "search" in services:
        scene.use(SEARCH[0], HEAP, 8, 30, 30, "bytes_read").use(SEARCH[1], HEAP, 32, 30, 30, "bytes_written")
    return scene


@pytest.fixture(scope="module")
def fleet(shop, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fleet")
    for number in range(3):
        host(shop, f"web-{number}").write(folder / "both")
        host(shop, f"web-{number}", ["cart"]).write(folder / "cart")
    host(shop, "index-0", ["search"]).write(folder / "both")
    hitmap("merge", folder / "both", "-o", folder / "merged.hitmap")
    with Cluster(folder, 2, options=("--rollup-batch", 2)) as cluster:
        cluster.send([folder / "both"])
        yield SimpleNamespace(both=folder / "both", cart=folder / "cart", merged=folder / "merged.hitmap",
                              cluster=cluster, shards=("--cluster", cluster.reporter))


def without_durations(value):
    """A recording lasts until its last sample, whichever service's that is."""
    if isinstance(value, dict):
        return {key: without_durations(item) for key, item in value.items()
                if not re.search("second|duration|cores|cpu_share|start|end|first_seen", key)}
    return [without_durations(item) for item in value] if isinstance(value, list) else value


@pytest.mark.parametrize("view", VIEWS, ids=" ".join)
def test_a_service_is_reported_as_if_it_had_run_alone(fleet, view):
    selected = hitmap_json(*view, fleet.both, "--service", "cart")
    assert selected["samples"] == 600 and selected["hosts"] == 3
    assert without_durations(selected) == without_durations(hitmap_json(*view, fleet.cart))
    assert selected == hitmap_json(*view, fleet.merged, "--service", "ca*")
    assert selected == hitmap_json(*view, *fleet.shards, "--service", "cart.service")


@pytest.mark.parametrize("view", VIEWS[:2], ids=" ".join)
def test_all_the_services_together_are_the_whole(fleet, view):
    assert hitmap_json(*view, fleet.both, "--service", "cart", "--service", "s*") == hitmap_json(*view, fleet.both)


def test_service_is_a_sort_key(fleet):
    for source in [fleet.both], [fleet.merged], fleet.shards:
        rows = hitmap("mem", *source, "-s", "service", "--format", "csv").stdout
        assert "cart" in rows and "search" in rows
        report = hitmap_json("report", *source, "-s", "service")
        totals = {}
        for row in (row for table in report["tables"] for row in table["rows"]):
            totals[row["service"]] = totals.get(row["service"], 0) + sum(row["samples"])
        assert totals == {"cart": 600, "search": 480}


def test_a_merge_of_one_service_holds_no_other_and_is_no_copy_of_the_recording(fleet, tmp_path):
    part = tmp_path / "cart.hitmap"
    hitmap("merge", fleet.both, "--service", "cart", "-o", part)
    assert hitmap_json("hunt", part) == hitmap_json("hunt", fleet.both, "--service", "cart")
    assert "bytes_read" not in hitmap("dump", part).stdout
    assert "conflict" in hitmap("hunt", part, fleet.merged, status=1).stderr


def test_a_line_that_two_services_share_belongs_to_both(shop, tmp_path):
    scene = host(shop, "web-0", [])
    scene.use(CART[0], "stats", 0, 50, 50, "received").use(SEARCH[0], "stats", 8, 50, 50, "sent")
    recording = scene.write(tmp_path)
    for selection in (), ("--service", "cart"), ("--service", "search"):
        (finding,) = hitmap_json("hunt", recording, *selection)["findings"]
        assert (finding["object"], finding["verdict"]) == ("stats", "false-sharing")
        assert finding["contended_loads"] == 100


def test_the_first_format_goes_by_label_or_program():
    old = ROOT / "tests/fixtures/format-1.hitmap"
    whole = hitmap_json("hunt", old)
    names = {service for finding in whole["findings"] for service in finding["services"]}
    assert names
    for name in names:
        expected = [finding["id"] for finding in whole["findings"] if name in finding["services"]]
        assert [finding["id"] for finding in hitmap_json("hunt", old, "--service", name)["findings"]] == expected


@pytest.mark.parametrize("selection,suggested", [
    (("--service", "crat"), "cart"), (("--host", "wbe-1"), "web-1"),
    (("--host", "index-0", "--service", "cart"), "search"),
])
def test_a_selection_that_takes_nothing_says_what_there_is(fleet, selection, suggested):
    of_files = hitmap("hunt", fleet.both, *selection, status=1).stderr
    of_shards = hitmap("hunt", *fleet.shards, *selection, status=1 if "--service" in selection else 0).stderr
    said = of_files[of_files.index("the selection takes none"):]
    assert suggested in said and said in of_shards


def test_dsos_keeps_the_findings_of_those_binaries(shop, tmp_path):
    other = Program(tmp_path, "-g", "-Wl,--build-id=0x" + "07" * 20, name="till")
    for day in range(2):
        Scene(shop, "a", day=day).stats().write(tmp_path / f"day-{day}")
        Scene(other, "b", day=day).total(100 + 900 * day).write(tmp_path / f"day-{day}")
    days = tmp_path / "day-0", tmp_path / "day-1"
    whole = by_object(hitmap_json("hunt", days[0])["findings"])
    (kept,) = hitmap_json("hunt", days[0], "--dsos", "shop")["findings"]
    assert (kept["id"], kept["share"]) == (whole["stats"]["id"], whole["stats"]["share"])
    assert len(hitmap_json("hunt", days[0], "--dsos", "till,shop")["findings"]) == 2
    assert [change["object"] for change in hitmap_json("diff", *days, "--dsos", "till")["changes"]] == ["total"]
    hitmap("nightly", days[0], "--out", tmp_path / "nights", "--dsos", "till")
    assert list(by_object(night_of(tmp_path / "nights")["findings"])) == ["total"]
    assert "--dsos till" in next((tmp_path / "nights").glob("2*/*.html")).read_text()
    assert "shop" in hitmap("hunt", days[0], "--dsos", "shpo", status=1).stderr


def night_of(folder, day="2026-01-01"):
    return json.loads((folder / day / "report.json").read_text())


def links_of(page):
    return [page.parent / unquote(link) for link in re.findall(r'href="(\.[^"#]*)', page.read_text())]


def test_each_service_gets_the_night_that_selecting_it_gives(fleet, tmp_path):
    hitmap("nightly", fleet.both, "--out", tmp_path / "split", "--split-by", "service")
    hitmap("nightly", *fleet.shards, "--day", "2026-01-01", "--out", tmp_path / "shards", "--split-by", "service")
    for name, found in ("cart", "stats"), ("search", "struct connection"):
        hitmap("nightly", fleet.both, "--out", tmp_path / name, "--service", name)
        findings = night_of(tmp_path / "split/services" / name)["findings"]
        assert list(by_object(findings)) == [found]
        assert findings == night_of(tmp_path / name)["findings"]
        assert findings == night_of(tmp_path / "shards/services" / name)["findings"]
        assert tmp_path / f"split/services/{name}/index.html" in links_of(tmp_path / "split/services/index.html")
    assert len(night_of(tmp_path / "split")["findings"]) == 2
    assert "services/index.html" in (tmp_path / "split/index.html").read_text()


def test_each_service_has_a_gate_of_its_own(shop, tmp_path):
    nightly = "nightly", "--out", tmp_path / "out", "--split-by", "service", "--fail-on", "worse"
    hitmap(*nightly, host(shop, "web").write(tmp_path), status=(0, 3))
    failed = hitmap(*nightly, host(shop, "web", day=1, cart_loads=2000).write(tmp_path), status=4)
    assert "of cart, led by stats" in failed.stderr and "of search" not in failed.stderr
    for name, result in ("cart", "failed"), ("search", "passed"):
        folder = tmp_path / "out/services" / name
        assert night_of(folder, "2026-01-02")["gate"] == result
        assert f"Gate: {result}" in prose((folder / "2026-01-02/summary.txt").read_text())


def test_a_service_with_no_night_keeps_its_folder_and_is_listed(shop, tmp_path):
    for day, services in enumerate([("cart", "search"), ("cart",)]):
        recording = host(shop, "web", services, day).write(tmp_path)
        hitmap("nightly", recording, "--out", tmp_path / "out", "--split-by", "service")
    index = tmp_path / "out/services/index.html"
    assert "With no night of 2026-01-02" in index.read_text()
    assert tmp_path / "out/services/search/index.html" in links_of(index)
    assert all(link.exists() for link in links_of(index))


def test_any_name_gets_a_folder_of_its_own_below_services(shop, tmp_path):
    names = ["shop/api", "shop", "shop/2026-01-01", "shop/index.html", "../../up", "/", "a b<c>&%41", "é", "*",
             "x" * 200, "x" * 201, "services", "web: 3 new", "tab\there"]
    for number, name in enumerate(names):
        hitmap("collect", Scene(shop, f"web-{number}").stats(100 + 2 * number).write(tmp_path),
               "--set-label", f"service={name}", "-o", tmp_path / f"{number}.hitmap")
    out = tmp_path / "deep/er/out"
    hitmap("nightly", *tmp_path.glob("*.hitmap"), "--out", out, "--split-by", "service")
    reports = [path for path in (tmp_path / "deep").rglob("report.json") if path.parent.parent != out]
    assert all(out / "services" in path.parents for path in reports)
    found = sorted(json.loads(path.read_text())["findings"][0]["contended_loads"] for path in reports)
    assert found == [100 + 2 * number for number in range(len(names))]
    for page in out.rglob("index.html"):
        assert all(link.exists() for link in links_of(page)), page
    for report in reports:
        assert ">No earlier night to compare with.<" in (report.parent.parent / "index.html").read_text(), report
