"""A finding's cost by build and by service. The recordings are simulated."""
import json
from pathlib import Path
from typing import Any

import pytest

from harness import ROOT, hitmap, hitmap_json
from scenes import Program, Scene, by_object, prose
from test_worth import timed_scene


def builds(name: str, *sources: Any) -> dict[str, dict[str, Any]]:
    return {build["build_id"]: build for build in by_object(hitmap_json("hunt", *sources)["findings"])[name]["builds"]}


@pytest.fixture(scope="module")
def canary(tmp_path_factory: pytest.TempPathFactory) -> Program:
    return Program(tmp_path_factory.mktemp("canary"), "-g", "-Wl,--build-id=0x" + "ca" * 20)


def test_a_canary_stands_out_beside_the_release_before_it(padded_shop: Program, canary: Program,
                                                          tmp_path: Path) -> None:
    for day in range(3):
        for host in range(3):
            program = canary if (day, host) == (2, 0) else padded_shop
            Scene(program, f"web-{host}", day=day).stats().total().write(tmp_path)
    new, old = builds("stats", tmp_path).values()
    assert (new["build_id"], new["path"], new["first_seen"][:10]) == (canary.build_id, str(canary.path), "2026-01-03")
    assert (old["build_id"], old["first_seen"][:10]) == (padded_shop.build_id, "2026-01-01")
    assert [(build["hosts"], build["contended_loads"]) for build in (new, old)] == [(1, 100), (3, 0)]
    assert new["cost_per_second"] == {"pebs": pytest.approx(100 * 1000 * 100, rel=0.01)}
    assert old["cost_per_second"] == {"pebs": 0} and old["recorded_seconds"] == pytest.approx(8, rel=0.01)
    assert [build["contended_loads"] for build in builds("total", tmp_path).values()] == [100, 800]
    text = prose(hitmap("hunt", tmp_path, "--explain", "stats").stdout)
    assert f"cacacacacaca 2026-01-03 100% 100.0% 100 1 {str(canary.path)[:12]}" in text
    assert f"{padded_shop.build_id[:12]} 2026-01-01 0% 0.0% 0 3" in text
    assert "cacacacacaca" in hitmap("hunt", tmp_path, "--format", "html").stdout


def test_hosts_of_one_build_give_it_their_exact_cost(shop: Program, canary: Program, tmp_path: Path) -> None:
    Scene(shop, "old", seconds=2).stats(weight=100).write(tmp_path)
    Scene(canary, "new").stats(weight=300).write(tmp_path)
    found = builds("stats", tmp_path)
    assert [found[program.build_id]["share"] for program in (shop, canary)] == pytest.approx([0.25, 0.75])
    rates = [found[program.build_id]["cost_per_second"]["pebs"] for program in (shop, canary)]
    assert rates[1] / rates[0] == pytest.approx(6, rel=0.01)


def test_a_build_that_could_not_name_the_finding_is_unknown_and_not_clean(shop: Program, tmp_path: Path) -> None:
    bare = Program(tmp_path, "-Wl,--build-id=0x" + "ba" * 20)
    for program, host in (shop, "typed"), (bare, "bare"):
        Scene(program, host).connection().write(tmp_path / "in")
    other = builds("struct connection", tmp_path / "in")[bare.build_id]
    assert (other["contended_loads"], other["share"], other["cost_per_second"]) == (None, None, {})


def test_the_first_format_has_builds() -> None:
    findings = hitmap_json("hunt", ROOT / "tests/fixtures/format-1.hitmap")["findings"]
    assert findings and all(finding["builds"] for finding in findings)
    for finding in findings:
        assert sum(build["contended_loads"] for build in finding["builds"]) == finding["contended_loads"]


def test_a_night_knows_when_earlier_nights_first_saw_a_build(shop: Program, tmp_path: Path) -> None:
    for day in range(3):
        hitmap("nightly", Scene(shop, day=day).stats().write(tmp_path / "in"), "--out", tmp_path / "out")
    (finding,) = json.loads((tmp_path / "out/2026-01-03/report.json").read_text())["findings"]
    assert [build["first_seen"][:10] for build in finding["builds"]] == ["2026-01-01"]


def test_a_finding_of_several_services_is_split(shop: Program, tmp_path: Path) -> None:
    scenes = {"cart": timed_scene(shop, 4, host="a", period=40_000).stats(300),
              "search": timed_scene(shop, 1, host="b", period=40_000)}
    for thread in range(4):
        scenes["search"].use(thread, "stats", 0, 25, 25, "received")
    for name, scene in scenes.items():
        hitmap("collect", scene.write(tmp_path), "--set-label", f"service={name}", "-o", tmp_path / f"{name}.hitmap")
    sources = [tmp_path / f"{name}.hitmap" for name in scenes]
    (finding,) = hitmap_json("hunt", *sources)["findings"]
    assert finding["services"] == [part["service"] for part in finding["by_service"]] == ["cart", "search"]
    assert [part["verdict"] for part in finding["by_service"]] == ["false-sharing", "true-sharing"]
    assert [part["share"] for part in finding["by_service"]] == pytest.approx([0.75, 0.25])
    for part, source in zip(finding["by_service"], sources):
        (alone,) = hitmap_json("hunt", source)["findings"]
        assert alone["id"] == finding["id"]
        for key in "contended_loads", "cpu_share", "cores":
            assert part[key] == pytest.approx(alone[key]) and part[key] > 0
    assert "search true sharing 25.0% 100 20.0% 0.20" in prose(hitmap("hunt", *sources).stdout)
