"""--format html, as a reader meets it in Chromium."""
import pytest

from browser import ENTER, ESCAPE, TAB, Browser
from c2c_support import HEAP, RING, build_program
from harness import hitmap, hitmap_json
from perfdata import LOCAL_HITM, Event, Recording

HOSTILE = "</script><img src=x onerror=alert(1)>\"'&lt;"
HEAP_LINES = 130
VIEWS = {
    "hunt": ["hunt"],
    "c2c": ["c2c", "--show-all", "--instances", "-c", "tid,iaddr"],
    "functions": ["c2c", "--functions"],
    "mem": ["mem", "--hierarchy", "-F", "overhead,cache,snoop,host,dso_daddr"],
    "report": ["report", "--group", "-s", "host,comm,sym"],
}
LINE_ROWS = "#line-table > .table > table > tbody > tr:not([data-depth])"
FUNCTION_NAMES = "#function-table td.tree"


def share_falsely(recording, program, address, functions, count):
    """Two threads, each reading and writing a word of its own."""
    for thread, name in enumerate(functions):
        access = {"tid": 10 + thread, "cpu": thread}
        for step in range(count):
            recording.load(10, program[name] + 4, address + 8 * thread, LOCAL_HITM, 80 + 9 * step, **access)
            recording.store(10, program[name] + 11, address + 8 * thread, **access)


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    program, folder = build_program(tmp_path_factory.mktemp("program")), tmp_path_factory.mktemp("fleet")
    for number, host in enumerate(["web-1", HOSTILE]):
        recording = program.start(Recording(host=host), 10, "<img src=x>")
        recording.fork(10, 10, 11)
        recording.mmap(10, RING, 0x1000, "/dev/shm/" + HOSTILE, prot="rw", shared=True)
        for _ in range(5):  # interleaved in time, as threads that share a line are
            share_falsely(recording, program, program["counters"], ["step_a", "step_b"], 12)
            share_falsely(recording, program, RING, ["step_c", "step_d"], 6)
        for line in range(HEAP_LINES * (number == 0)):
            recording.load(10, program["step_e"] + 4, HEAP + 128 * line, LOCAL_HITM)
        recording.write(folder / f"{number}.data")
    return folder


@pytest.fixture(scope="module")
def pages(fleet, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    commands = {name: [*words, fleet] for name, words in VIEWS.items()}
    commands["diff"] = ["diff", fleet / "0.data", fleet]
    commands["one host"] = ["c2c", "--show-all", fleet / "0.data"]
    for name, words in commands.items():
        hitmap(*words, "--format", "html", "-o", folder / f"{name}.html")
    return {name: folder / f"{name}.html" for name in commands}


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    with Browser(tmp_path_factory.mktemp("browser")) as started:
        yield started


@pytest.fixture
def browser(chromium):
    yield chromium
    assert chromium.complaints() == []


@pytest.mark.parametrize("view", [*VIEWS, "diff"])
def test_every_view_is_self_contained_and_keeps_names_as_text(browser, pages, view):
    browser.open(pages[view])
    assert browser.run("return performance.getEntriesByType('resource').length") == 0
    assert browser.run("return document.querySelectorAll('body script, img, [src], [onerror]').length") == 0
    assert HOSTILE in browser.run("return document.querySelector('main').textContent")
    assert browser.run("return [...document.links].filter((link) => "
                       "!document.getElementById(link.getAttribute('href').slice(1))).length") == 0


def test_hunts_page_has_everything_in_order(browser, pages):
    browser.open(pages["hunt"])
    chapters = ["Coverage", "Findings", "Functions", "Cache lines", "Memory", "Events"]
    assert browser.visible("h2") == browser.visible("nav a") == chapters
    card = "#findings .card:first-of-type"
    assert "counters" in browser.visible(f"{card} h3")[0]
    assert browser.visible(f"{card} li.written .name") == ["hits", "misses"]
    assert browser.visible(f"{card} li.written .threads") == ["1 thread", "1 thread"]
    assert browser.visible(f"{card} li.written .by") == ["step_a", "step_a", "step_b", "step_b"]
    assert sum(map(int, browser.visible(f"{card} .histogram b"))) == 240
    assert "Advice" in browser.visible(f"{card} h4") and "web-1" in browser.visible(f"{card} td")
    assert browser.visible("#memory td.bar") and browser.visible("#events td")


def test_chapters_with_no_data_are_left_out(browser, tmp_path):
    recording = Recording(Event("cycles"))
    recording.sample(10, 0x400000, count=3)
    hitmap("hunt", recording.write(tmp_path / "perf.data"), "-o", tmp_path / "page.html")
    browser.open(tmp_path / "page.html")
    assert browser.visible("h2") == ["Coverage", "Findings", "Events"]


def test_fields_are_drawn_at_their_offsets(browser, pages):
    browser.open(pages["hunt"])
    places = browser.run("const strip = document.querySelector('.strip ol'), line = strip.getBoundingClientRect();"
                         "return [...strip.querySelectorAll('.written')].map((field) => field.getBoundingClientRect())"
                         ".map((box) => [box.left, box.right]"
                         ".map((x) => Math.round(64 * (x - line.left) / line.width)))")
    assert places == [[0, 8], [8, 16]]


def test_each_finding_has_a_link(browser, pages, fleet):
    finding = next(row for row in hitmap_json("hunt", fleet)["findings"] if HOSTILE in row["object"])
    browser.open(pages["hunt"])
    browser.click("#findings td a", "/dev/shm")
    assert browser.run("return document.querySelector('.card:target').id") == finding["id"]
    browser.open(pages["hunt"], "#" + finding["id"])
    assert 0 <= browser.run("return document.querySelector(':target').getBoundingClientRect().top") < 200


def test_a_link_reveals_a_row_that_was_out_of_sight(browser, pages):
    browser.open(pages["one host"], "#line-120")
    assert len(browser.visible("#line-120")) == len(browser.visible("#line-120 + .nest")) == 1


def test_folding_by_keyboard(browser, pages):
    browser.open(pages["functions"])
    browser.click(".tools button", "Fold all")
    readers = browser.visible(FUNCTION_NAMES)
    assert readers == ["[.] step_a", "[.] step_b", "[.] step_c", "[.] step_d"]
    for _ in range(10):
        if browser.run("return document.activeElement.className") != "fold":
            browser.type(TAB)
    browser.type(ENTER)
    assert browser.visible(FUNCTION_NAMES) == [readers[0], "[.] step_a", "[.] step_b", *readers[1:]]
    browser.type(TAB + " ")
    assert browser.visible(FUNCTION_NAMES)[2] == "counters, on 2 hosts"
    browser.click(".tools button", "Unfold all")
    assert len(browser.visible(FUNCTION_NAMES)) == 4 * 5


def test_sorting_keeps_children_with_their_rows_and_can_be_undone(browser, pages):
    browser.open(pages["functions"])
    original = browser.visible(FUNCTION_NAMES)
    browser.click(".sort", "Function")
    browser.click(".sort", "Function")
    ring = f"/dev/shm/{HOSTILE}+0x0, on 2 hosts"
    assert browser.visible(FUNCTION_NAMES)[:6] == ["[.] step_d", "[.] step_d", ring, "[.] step_c", ring, "[.] step_c"]
    assert browser.run("return document.querySelector('[aria-sort]').ariaSort") == "descending"
    browser.click(".sort", "Function")
    assert browser.visible(FUNCTION_NAMES) == original


def test_long_tables_show_their_first_rows_and_sort_all_as_numbers(browser, pages):
    browser.open(pages["one host"])
    indexes = f"{LINE_ROWS} > :first-child"
    assert browser.visible(indexes) == [str(index) for index in range(100)]
    browser.click(".sort", "Index")
    assert browser.visible(indexes) == [str(index) for index in range(HEAP_LINES + 1, HEAP_LINES - 99, -1)]
    browser.click(".sort", "Address")
    assert browser.visible(f"{LINE_ROWS} > :nth-child(2)")[:2] == [hex(RING), hex(HEAP + 128 * (HEAP_LINES - 1))]
    browser.click(".tools button", "Show more")
    assert len(browser.visible(indexes)) == HEAP_LINES + 2


def test_search(browser, pages):
    browser.open(pages["hunt"])
    before = browser.visible(f".card > h3, {FUNCTION_NAMES}, {LINE_ROWS}")
    browser.type("/STEP_D")
    browser.wait_until(lambda: "matches" in browser.visible("output")[0])
    (card,) = browser.visible(".card > h3")
    assert "/dev/shm" in card
    # step_c is listed, and unfolded, for the sake of its writer.
    assert browser.visible(FUNCTION_NAMES) == ["[.] step_c", "[.] step_d", "[.] step_d"]
    assert len(browser.visible(LINE_ROWS)) == 1
    browser.type(" nothing")
    browser.wait_until(lambda: browser.visible("output") == ["No matches"])
    browser.type(ESCAPE)
    assert browser.visible(f".card > h3, {FUNCTION_NAMES}, {LINE_ROWS}") == before


LEAST_CONTRAST = """
    const luminance = (colour) => colour.match(/[\\d.]+/g).slice(0, 3).map((part) => part / 255)
        .map((part) => part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4)
        .reduce((sum, part, i) => sum + part * [0.2126, 0.7152, 0.0722][i], 0);
    const behind = (element) => {
        const colour = getComputedStyle(element).backgroundColor;
        return colour === "rgba(0, 0, 0, 0)" ? behind(element.parentElement) : colour;
    };
    const ratios = [...document.querySelectorAll("body *:not(.histogram b)")]
        .filter((element) => [...element.childNodes].some((node) => node.data?.trim()))
        .map((element) => [luminance(getComputedStyle(element).color), luminance(behind(element))])
        .map(([a, b]) => (Math.max(a, b) + 0.05) / (Math.min(a, b) + 0.05));
    return [Math.min(...ratios), luminance(behind(document.body))];
"""


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_has_the_contrast_that_wcag_asks_for(browser, pages, scheme):
    browser.open(pages["hunt"], scheme=scheme)
    contrast, page_luminance = browser.run(LEAST_CONTRAST)
    assert contrast >= 4.5
    assert (page_luminance > 0.5) == (scheme == "light")


def test_a_phone_scrolls_tables_and_not_the_page(browser, pages):
    browser.devtools("Emulation.setDeviceMetricsOverride", width=390, height=800, deviceScaleFactor=1, mobile=False)
    try:
        browser.open(pages["hunt"])
        assert browser.run("return document.documentElement.scrollWidth") <= 390
    finally:
        browser.devtools("Emulation.clearDeviceMetricsOverride")


def test_nothing_is_hidden_where_scripts_do_not_run(browser, pages):
    browser.devtools("Emulation.setScriptExecutionDisabled", value=True)
    try:
        browser.open(pages["one host"])
    finally:
        browser.devtools("Emulation.setScriptExecutionDisabled", value=False)
    assert len(browser.visible(LINE_ROWS)) == len(browser.visible(".nest")) == HEAP_LINES + 2
    assert browser.visible("button, input") == []
