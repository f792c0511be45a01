"""A crowded night stays small, counts what it leaves out, and leads on. The recordings are simulated."""
import html
import json
import os
import platform
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from browser import ENTER, ESCAPE, Browser
from crowds import crowded_program, crowded_scene
from harness import BUILD, hitmap, hitmap_json, run
from perfdata import LOCAL_HITM
from scenes import PID, Program, Scene, by_object
from test_inference import Program as TimerProgram

SHARING, MINOR, HOSTS = 1100, 1100, 30
DAYS = ["2026-01-01", "2026-01-02", "2026-01-03"]


def write_nights(folder: Path, sharing: int, minor: int, days: int) -> Path:
    """`stats` goes after the first night, and a cheap `struct connection` comes on the second."""
    program = crowded_program(folder, sharing + minor)
    for day, name in enumerate(DAYS[:days]):
        scene = crowded_scene(program, day, sharing, minor)
        (scene.connection(80) if day else scene.stats(400, weight=2000)).write(folder / name)
        for host in range(HOSTS):
            Scene(program, f"web-{host:02}", day=day).total(40, weight=2000).write(folder / name)
        hitmap("nightly", folder / name, "--out", folder / "out")
    return folder / "out"


@pytest.fixture(scope="module")
def out(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return write_nights(tmp_path_factory.mktemp("nights"), 0, 0, 3)


@pytest.fixture(scope="module")
def crowded(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return write_nights(tmp_path_factory.mktemp("crowded"), SHARING, MINOR, 2)


@pytest.fixture(scope="module")
def chromium(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Browser]:
    with Browser(tmp_path_factory.mktemp("browser")) as started:
        yield started


@pytest.fixture
def browser(chromium: Browser) -> Iterator[Browser]:
    yield chromium
    chromium.devtools("Emulation.clearDeviceMetricsOverride")
    assert chromium.complaints() == []


def report(out: Path, day: int) -> Any:
    return json.loads((out / DAYS[day] / "report.json").read_text())


def id_of(out: Path, day: int, name: str) -> str:
    return str(by_object(report(out, day)["findings"])[name]["id"])


def shell(command: str, folder: Path) -> str:
    return str(run("sh", "-c", command, cwd=folder, env={**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}"}).stdout)


def is_at(browser: Browser, ending: str) -> None:
    browser.wait_until(lambda: browser.call("/url", "GET").endswith(ending)
                       and browser.run("return document.readyState") == "complete")


def test_the_json_counts_what_it_leaves_out_and_says_how_to_get_it(crowded: Path) -> None:
    night = report(crowded, 1)
    left_out = {note["key"]: note for note in night["left_out"]}
    assert sorted(left_out) == ["changes", "findings", "trends"]
    for key in "changes", "findings":
        whole = json.loads(shell(left_out[key]["command"], crowded))[key]
        assert len(night[key]) + left_out[key]["count"] == len(whole) > SHARING + MINOR
        kept = {row["id"] for row in night[key]}
        assert [row["id"] for row in whole if row["id"] in kept] == [row["id"] for row in night[key]]
    assert len(night["trends"]) + left_out["trends"]["count"] == SHARING + 3
    assert "struct connection" in by_object(night["findings"])
    assert all(path.stat().st_size < 6 << 20 for path in (crowded / DAYS[1]).glob("report.*"))


def test_no_finding_fills_the_json_by_itself(shop: Program, tmp_path: Path) -> None:
    library, ring_start, places, readers = 0x7f00_0000_0000, 0x7e00_0000_0000, 100, 30
    scene = Scene(shop).stats(100)
    scene.recording.mmap(PID, library, 1 << 20, "/nowhere/libshop.so", build_id="5e" * 20)
    scene.recording.mmap(PID, ring_start, 1 << 20, "/dev/shm/ring", prot="rw", shared=True)
    for place in range(places):
        address = ring_start + 64 * place
        scene.use(1, address, loads=1 + place, stores=6)
        scene.samples += [(scene.recording.load, library + 16 * reader, {"address": address, "source": LOCAL_HITM})
                          for reader in range(readers)]
    recording = scene.write(tmp_path)
    hitmap("nightly", recording, "--out", tmp_path / "out")
    whole = by_object(hitmap_json("hunt", recording)["findings"])
    kept = by_object(report(tmp_path / "out", 0)["findings"])
    assert kept["stats"] == whole["stats"]
    ring, whole_ring = kept["/dev/shm/ring"], whole["/dev/shm/ring"]
    assert "fields_left_out" not in whole_ring and len(whole_ring["fields"]) == places
    assert ring["fields_left_out"] == places - 64 and ring["advice"] == whole_ring["advice"]
    for field, whole_field in zip(ring["fields"], whole_ring["fields"][-64:], strict=True):
        assert field["code"] == whole_field["code"][:8] and field["code_left_out"] == len(whole_field["code"]) - 8
        assert field["readers"] == whole_field["readers"][:8] and field["writers"] == whole_field["writers"]


def test_every_command_that_a_night_suggests_works(crowded: Path) -> None:
    page, text = ((crowded / DAYS[1] / name).read_text() for name in ("report.html", "report.txt"))
    commands = re.findall(r"^ *(hitmap \w+ \d.*)$", html.unescape(page) + text, re.M)
    kinds = {re.sub(r"[0-9a-f]{12}", "ID", command): command for command in commands}
    assert {kind.split()[1] for kind in kinds} == {"hunt", "diff", "fix", "c2c", "mem", "report"}
    assert "See --" not in page + text
    for command in kinds.values():
        assert shell(command, crowded)


def test_a_page_suggests_its_own_sources(out: Path, tmp_path: Path) -> None:
    source = tmp_path / "it's a night.hitmap"
    source.symlink_to(out / DAYS[2] / "profile.hitmap")
    page = hitmap("hunt", source, "--since", DAYS[0], "--double-cl", "--format", "html").stdout
    command = re.findall(r"^hitmap hunt .* --all$", html.unescape(page), re.M)[0]
    assert f"--since {DAYS[0]} --double-cl" in command
    assert shell(command, tmp_path).count("web-") >= HOSTS
    (finding,) = hitmap_json("hunt", source, "--explain", "total", "--all")["findings"]
    assert len(finding["worst_hosts"]) == HOSTS


def test_nights_link_to_each_other(browser: Browser, out: Path) -> None:
    browser.open(out / "index.html")
    browser.click("h2 a", DAYS[0])
    for link, day in ("Night after", 1), ("Night after", 2), ("Night before", 1):
        browser.click("nav a", link)
        is_at(browser, f"{DAYS[day]}/report.html")
    browser.click("#changes a", "stats")
    is_at(browser, f"{DAYS[0]}/report.html#{id_of(out, 0, 'stats')}")
    assert "stats" in browser.visible(".card:target h3")[0]
    browser.click("nav a", "Night before")
    is_at(browser, f"index.html#before-{DAYS[0]}")
    assert "no such night" in browser.visible("[role=alert]")[0]


def test_an_id_that_has_gone_says_so(browser: Browser, out: Path) -> None:
    gone = id_of(out, 0, "stats")
    browser.open(out / DAYS[1] / "report.html", f"#{gone}")
    assert browser.visible(":target td")[0] == "gone"
    browser.open(out / DAYS[2] / "report.html", f"#{gone}")
    browser.click(":target a")
    is_at(browser, f"{DAYS[0]}/report.html#{gone}")
    browser.open(out / DAYS[2] / "report.html", "#0123456789ab")
    assert "no finding 0123456789ab: it has gone" in browser.visible("[role=alert]")[0]


def test_the_index_names_the_one_new_finding_and_it_has_a_card(browser: Browser, crowded: Path) -> None:
    browser.devtools("Emulation.setDeviceMetricsOverride", width=390, height=800, deviceScaleFactor=1, mobile=False)
    browser.open(crowded / "index.html")
    assert browser.run("return Math.max(...[...document.querySelectorAll('main *')]"
                       ".map((element) => element.getBoundingClientRect().right))") <= 390
    browser.type("/new: connection")
    browser.wait_until(lambda: browser.visible("h2") == [DAYS[1]])
    browser.click("dd a", "new: struct connection")
    is_at(browser, id_of(crowded, 1, "struct connection"))
    assert browser.visible(".card:target h3")[0].startswith(f"{SHARING + 2}. struct connection")
    # Show more must not drop the keyboard's place when its button goes.
    browser.run("document.querySelector('#trends .tools button').focus()")
    browser.type(ENTER)
    assert browser.run("return document.activeElement.sectionRowIndex") == 100


def test_search_finds_any_host_and_any_text_and_gives_the_place_back(browser: Browser, out: Path) -> None:
    browser.open(out / DAYS[2] / "report.html")
    browser.run("document.querySelector('#events a').focus()")
    place = "return [document.activeElement.getAttribute('href'), window.scrollY]"
    before = browser.run(place)
    browser.type(f"/web-{HOSTS - 1:02}")
    browser.wait_until(lambda: len(browser.visible(".card")) == 1)
    assert browser.visible(".names p") == [f"web-{HOSTS - 1:02}"]
    assert 0 <= browser.run("return document.querySelector('.card:not(.unmatched)').getBoundingClientRect().top") < 200
    browser.type(ESCAPE)
    assert browser.run(place) == before and before[1] > 0
    browser.click(".names summary", f"All {HOSTS} hosts")
    assert browser.visible(".names p")[0].split(", ") == [f"web-{host:02}" for host in range(HOSTS)]
    browser.type("/hardware samples")
    browser.wait_until(lambda: any("with hardware memory samples" in text for text in browser.visible(".found")))


@pytest.mark.parametrize("width", [390, 850, 1000, 1400])
def test_the_header_never_covers_a_linked_title(browser: Browser, out: Path, width: int) -> None:
    browser.devtools("Emulation.setDeviceMetricsOverride", width=width, height=700, deviceScaleFactor=1, mobile=False)
    browser.open(out / DAYS[2] / "report.html", "#" + id_of(out, 2, "total"))
    header, title = browser.run("return [document.querySelector('header').getBoundingClientRect().bottom,"
                                "document.querySelector(':target').getBoundingClientRect().top]")
    assert max(header, 0) <= title < 250


def test_a_timer_page_explains_its_method(shop: Program, tmp_path: Path) -> None:
    program = TimerProgram(tmp_path, platform.machine())
    page = hitmap("hunt", program.write(program.side_by_side("bump_left", "bump_right")), "--format", "html").stdout
    for words in "A stall is", "The method cannot see", "There are no chapters on", "CPU time is a part of":
        assert words in page
    assert "<h2>Memory" not in page and "<h2>Functions" not in page
    assert "A stall is" not in hitmap("hunt", Scene(shop).stats().write(tmp_path), "--format", "html").stdout
