"""hitmap serve, on real shards that hold a simulated week of 20 services."""
import html
import json
import os
import re
import shutil
import signal
import socket
import time
from base64 import b64encode
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote, urljoin, urlsplit

import pytest

from browser import ENTER, TAB, Browser
from cluster import Cluster, wait_for
from harness import BUILD, HITMAP, ROOT, hitmap, hitmap_json, run
from scenes import Program, Scene, by_object
from served import CANARY_BUILD, CANARY_DAY, CART_HOSTS, DAYS, SERVICES, Server, send_week

SOURCES = ROOT / "tests/programs"
MONITORING = ROOT / "deploy/monitoring"
WEEK = f"since={DAYS[0]}&until=2026-01-08"
IN_WEEK = ("--since", DAYS[0], "--until", "2026-01-08")
HOSTILE = "<img src=x onerror=alert(1)>\"'&[*\\"


@dataclass
class Week:
    cluster: Cluster
    server: Server
    nights: Path


@pytest.fixture(scope="module")
def week(shop: Program, padded_shop: Program, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Week]:
    folder = tmp_path_factory.mktemp("week")
    with Cluster(folder, shards=2) as cluster:
        send_week(cluster, shop, padded_shop, folder / "recordings")
        for day in DAYS[CANARY_DAY - 1:CANARY_DAY + 1]:
            hitmap("nightly", "--cluster", cluster.reporter, "--day", day, "--out", folder / "nights")
        with Server("--cluster", cluster.reporter, "--nightly", folder / "nights", "--source-dir", SOURCES) as server:
            yield Week(cluster, server, folder / "nights")


@pytest.fixture(scope="module")
def profile(shop: Program, tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("profile")
    hitmap("collect", Scene(shop, HOSTILE).stats().write(folder), "--set-label", f"service={HOSTILE}",
           "-o", folder / "one.hitmap")
    return folder / "one.hitmap"


@pytest.fixture(scope="module")
def chromium(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Browser]:
    with Browser(tmp_path_factory.mktemp("browser")) as started:
        yield started


class Reader:
    """Follows links, and never types an address."""

    FIND = ("const link = [...document.querySelectorAll(arguments[0])]"
            ".find((each) => each.checkVisibility() && each.textContent.includes(arguments[1]));")
    TABS = FIND + """const stops = [...document.querySelectorAll('a, button, input')]
        .filter((each) => each.checkVisibility());
        return stops.indexOf(link) - stops.indexOf(document.activeElement)"""

    def __init__(self, browser: Browser, by_keyboard: bool, width: int) -> None:
        self.browser, self.by_keyboard, self.width = browser, by_keyboard, width

    def press(self, selector: str, text: str) -> None:
        if not self.by_keyboard:
            self.browser.click(selector, text)
            return
        for _ in range(10):
            if (tabs := self.browser.run(self.TABS, selector, text)) == 0:
                break
            self.browser.type(TAB * max(tabs, 1))
        assert text in self.browser.run("return document.activeElement.textContent")
        self.browser.type(ENTER)

    def follow(self, selector: str, text: str) -> None:
        target = self.browser.run(self.FIND + "return link?.href", selector, text)
        assert target, f"no {selector} says {text!r}"
        self.press(selector, text)
        self.browser.wait_until(lambda: self.browser.run(
            "return location.href == arguments[0] && document.readyState == 'complete'", target))
        assert self.browser.run("return document.documentElement.scrollWidth") <= self.width

    def rows(self, chapter: str) -> Any:
        return self.browser.run("return [...document.querySelector(arguments[0]).tBodies[0].rows]"
                                ".map((row) => [...row.cells].map((cell) => cell.textContent))", f"{chapter} table")


@pytest.mark.parametrize("width,scheme,by_keyboard", [(1400, "light", True), (390, "dark", False)])
def test_a_reader_gets_everywhere_by_links(week: Week, chromium: Browser, tmp_path: Path, width: int, scheme: str,
                                           by_keyboard: bool) -> None:
    reader = Reader(chromium, by_keyboard, width)
    cart = ("--service", "cart", "--since", DAYS[0])
    findings = week.cluster.json("hunt", *cart)["findings"]
    costliest = next(finding for finding in findings if finding["verdict"] == "false-sharing")
    chromium.devtools("Emulation.setDeviceMetricsOverride", width=width, height=800, deviceScaleFactor=1, mobile=False)
    chromium.devtools("Page.setDownloadBehavior", behavior="allow", downloadPath=str(tmp_path))
    chromium.open(week.server.url, scheme=scheme)

    reader.follow("dd a", "7 days")
    services = reader.rows("#services")
    assert set(SERVICES) <= {row[0] for row in services}
    assert services[0][:2] == ["cart", f"{sum(finding['cores'] for finding in findings):.2f}"]
    assert [row[:4] for row in reader.rows("#changes")] == [["new", "", "stats", "cart"]]
    assert reader.rows("#quiet-hosts")[0][0] == "gateway-1" and reader.rows("#coverage")[0][0] == "old-box"

    # A service's costliest false sharing, and its patch
    reader.follow("#services a", "cart")
    assert [(row[1], row[6], row[8]) for row in reader.rows("#findings")] == [
        (f"{finding['share']:.1%}", str(finding["contended_loads"]), finding["id"]) for finding in findings]
    reader.follow("#findings td a", costliest["object"])
    reader.press("dd a", "download the patch")
    wait_for((tmp_path / "hitmap-fix.patch").exists, "the patch")
    patch = hitmap("fix", "--cluster", week.cluster.reporter, *cart, "--finding", costliest["id"],
                   "--source-dir", SOURCES, "--format", "patch").stdout
    assert "+++ b/scenes.c" in patch
    wait_for(lambda: (tmp_path / "hitmap-fix.patch").read_text() == patch, "all of the patch")

    # The build on which it appeared, and the canary against the rest
    assert f"appeared on {DAYS[CANARY_DAY]}, in build {CANARY_BUILD[:12]}." in chromium.visible("#history p")[0]
    assert chromium.visible(".bars b") == ["0%"] * CANARY_DAY + ["100%"] * (len(DAYS) - CANARY_DAY)
    assert [row[4] for row in reader.rows("#builds")] == [
        str(build["contended_loads"]) for build in costliest["builds"]]
    reader.follow("#builds a", CANARY_BUILD[:12])
    commands = chromium.visible("#commands pre")[0] + " --format json"
    environment = {**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}"}
    changes = json.loads(run("sh", "-ec", commands, cwd=tmp_path, env=environment).stdout)
    assert [side["hosts"] for side in changes["sides"]] == [CART_HOSTS - 1, 1]
    assert [(row[0], row[2], row[7], row[8]) for row in reader.rows("#changes")] == [
        (row["change"], row["object"], str(row["old"]["samples"]), str(row["new"]["samples"]))
        for row in changes["changes"]]
    assert reader.rows("#changes")[0][:3] == ["new", "", "stats"]

    # All the hosts of a finding
    reader.follow("nav a", "Overview")
    reader.follow("#findings td a", "total")
    total = week.cluster.json("hunt", *cart, "--explain", "total", "--all")["findings"][0]
    assert [(row[0], int(row[3])) for row in reader.rows("#hosts")] == [
        (host["host"], host["contended_loads"]) for host in total["worst_hosts"]]
    assert len(total["worst_hosts"]) == CART_HOSTS

    # The night on which it appeared
    reader.follow("nav a", "Overview")
    reader.follow("#findings td a", costliest["object"])
    reader.follow("#history td a", "that night's report")
    assert DAYS[CANARY_DAY] in chromium.visible("h1")[0] and "stats in cart" in chromium.visible(".card:target h3")[0]
    assert reader.rows("#changes")[0][:4] == ["new", "", "stats", "cart"]
    assert chromium.complaints() == []


def test_the_form_makes_an_address_and_names_stay_text(profile: Path, chromium: Browser) -> None:
    with Server(profile) as server:
        chromium.open(server.url)
        Reader(chromium, False, 1400).follow("#services a", HOSTILE)
        chromium.click("input[name=since]")
        chromium.type(DAYS[0] + ENTER)
        chromium.wait_until(lambda: f"since={DAYS[0]}" in chromium.call("/url", "GET"))
        Reader(chromium, False, 1400).follow("#findings td a", "stats")
        assert HOSTILE in chromium.visible("#hosts td") and HOSTILE in chromium.visible("#services td")
        assert chromium.run("return document.querySelectorAll('body script, img, [onerror]').length") == 0
        assert chromium.run("return performance.getEntriesByType('resource').length") == 0
        assert chromium.complaints() == []
        assert HOSTILE not in server.get(f"/?since={quote(HOSTILE)}", 400).text


def test_every_kind_of_link_leads_somewhere(week: Week) -> None:
    pending, seen = [f"/?{WEEK}"], set()
    while pending:
        path = pending.pop()
        reply = week.server.get(path)
        for link in re.findall(r'href="([^"#]+)', reply.text) if "html" in reply.headers["Content-Type"] else ():
            parts = urlsplit(urljoin(path, html.unescape(link)))
            names = frozenset(re.findall(r"(format=\w+|[\w-]+(?==))", parts.query)) - {"since", "until", "service"}
            kind = re.sub(r"[0-9a-f-]{10,}", "", parts.path), names
            if not parts.scheme and kind not in seen and not names & {"host", "top"}:
                seen.add(kind)
                pending.append(f"{parts.path}?{parts.query}")
    assert {"/c2c", "/functions", "/mem", "/report", "/compare", "/api/c2c", "/api/mem"} <= {path for path, _ in seen}


@pytest.mark.parametrize("route,flags", [
    ("hunt", []), ("hunt", ["service=ca*", "service=search", "top=3", "verdict=false-sharing", "double-cl"]),
    ("hunt", ["host=cart-0", "label=track=canary", f"since={DAYS[5]}", "explain=stats", "all"]),
    ("diff", [f"baseline={DAYS[0]}..{DAYS[4]}", "service=cart", "any-host", "min-change=10"]),
    ("c2c", ["service=cart", "display=lcl"]), ("c2c", ["functions", "top=2"]), ("c2c", ["stats", "no-source"]),
    ("mem", ["fields=overhead,cache,sym", "type=load"]), ("report", ["group", "sort=dso,sym", "hierarchy"]),
    ("fix", ["service=search", "reorder"]),
])
def test_the_api_gives_the_commands_bytes(week: Week, route: str, flags: list[str]) -> None:
    command = [route, "--cluster", week.cluster.reporter, *(f"--{flag}" for flag in flags)]
    command += ["--source-dir", SOURCES] * (route == "fix")
    address = f"/api/{route}?" + "&".join(quote(flag, safe="=") for flag in flags)
    reply = week.server.get(address)
    assert reply.headers["Content-Type"] == "application/json" and reply.json()["recordings"] > 0
    assert reply.text == hitmap(*command, "--format", "json").stdout
    table = week.server.get(address + "&format=csv")
    assert table.text.splitlines() == hitmap(*command, "--format", "csv").stdout.splitlines()
    assert "attachment" in table.headers["Content-Disposition"]


NOT_SERVED = {"input", "cluster", "timeout", "replace", "output", "color", "stdio-color", "pager", "stdio", "force",
              "buildid-dir", "symfs", "kallsyms", "vmlinux", "btf", "no-demangle", "jobs", "quiet", "suppressions",
              "fail-on", "source-dir", "no-branch-stack"}


@pytest.mark.parametrize("route", ["hunt", "diff", "fix", "c2c", "mem", "report"])
def test_a_route_takes_every_flag_that_names_no_file(week: Week, route: str) -> None:
    flags = set(re.findall(r"^ +(?:-\w, )?--(?:\[no-\])?([\w-]+)", hitmap(route, "--help").stdout, re.M))
    served = set(week.server.get(f"/api/{route}?nonsense=1", 400).json()["error"].split("takes:")[1].split())
    assert served == flags - NOT_SERVED - {"no-source"}


@pytest.mark.parametrize("address", [
    "/api/hunt?nonsense=1", "/api/hunt?top=many", "/api/hunt?all=perhaps", "/api/hunt?since=soon", "/api/hunt?label=x",
    "/api/hunt?verdict=bad", "/api/hunt?format=yaml", "/api/hunt?explain=nothing", "/api/hunt?host=",
    "/api/hunt?service=absent", "/api/hunt?output=/tmp/x", "/api/hunt?input=/etc/passwd", "/api/hunt?host=a%00b",
    "/api/diff?baseline=never", "/api/c2c?display=q", "/api/c2c?depth=1", "/api/mem?sort=q", "/api/report?cpu=x",
    "/?since=soon", "/?verdict=bad", "/?nonsense", "/c2c?top=x", "/compare?build=123456789", "/compare?against=me",
    "/compare?old-until=soon", "/metrics?label=x",
])
def test_a_wrong_parameter_is_named(week: Week, address: str) -> None:
    name = re.split("[?=]", address)[1]
    reply = week.server.get(address, 400)
    if address.startswith("/api/"):
        assert reply.json()["parameter"] == name
    else:
        assert name in reply.text.split("cannot be shown")[-1]


def test_what_is_not_there_says_so(week: Week) -> None:
    assert "no finding 0123456789ab. It has gone" in week.server.get("/findings/0123456789ab", 404).text
    assert "nothing is known" in week.server.get("/?since=2020-01-01&until=2020-01-02", 404).text


@pytest.mark.parametrize("query,old,new", [
    (f"since={DAYS[4]}&old-since={DAYS[0]}&old-until={DAYS[4]}", 4 * CART_HOSTS, 3 * CART_HOSTS),
    (f"since={DAYS[4]}&label=track%3Dcanary&against=rest", 3 * (CART_HOSTS - 1), 3),
    (f"since={DAYS[4]}&host=cart-0&old-host=cart-1", 3, 3),
    (f"{WEEK}&host=cart-0&build={CANARY_BUILD}", 4, 3),
    (f"{WEEK}&build={CANARY_BUILD}&old-build=STABLE", 7 * (CART_HOSTS - 1), 3),
])
def test_any_two_times_builds_or_groups_compare(week: Week, padded_shop: Program, query: str, old: int,
                                                new: int) -> None:
    query = query.replace("STABLE", padded_shop.build_id)
    compared = week.server.get(f"/compare?service=cart&{query}&format=json").json()
    assert [side["recordings"] for side in compared["sides"]] == [old, new]
    assert {name: row["change"] for name, row in by_object(compared["changes"]).items()} == {
        "stats": "new", "total": "same", "struct connection": "same"}


def test_builds_of_a_rollout_are_set_apart(shop: Program, padded_shop: Program, tmp_path: Path) -> None:
    """Host N takes the fixed build on day N + 2; `both` runs the two at once."""
    for host in range(3):
        for day in range(7):
            Scene(shop if day < host + 2 else padded_shop, f"web-{host}", day=day).stats(40).write(tmp_path / "in")
    for number, program in enumerate([shop, padded_shop]):
        Scene(program, "both", day=6, seed=number).stats(40).write(tmp_path / "in")
    with Server(tmp_path / "in") as server:
        for old in f"old-build={shop.build_id}", "against=rest":
            compared = server.get(f"/compare?build={padded_shop.build_id}&{old}&format=json").json()
            (change,) = compared["changes"]
            assert (change["change"], change["new"]["samples"]) == ("gone", 0)
            assert change["old"]["samples"] == 40 * compared["sides"][0]["recordings"] >= 240
        assert "cannot be set apart" in server.get(f"/compare?host=both&build={shop.build_id}", 400).text


def series_of(text: str) -> dict[str, float]:
    return {name: float(value) for name, value in re.findall(r"^(hitmap_.*) (\S+)$", text, re.M)}


def test_metrics_have_the_commands_figures(week: Week) -> None:
    series = series_of(week.server.get(f"/metrics?{WEEK}").text)
    report = week.cluster.json("hunt", *IN_WEEK)
    for finding in report["findings"]:
        labels = (f'id="{finding["id"]}",service="{finding["services"][0]}",verdict="{finding["verdict"]}",'
                  f'evidence="measured",object="{finding["object"]}"')
        for metric, key in ("cores", "cores"), ("cpu_ratio", "cpu_share"), ("share_ratio", "share"):
            assert series[f"hitmap_finding_{metric}{{{labels}}}"] == pytest.approx(finding[key])
    assert sum(value for name, value in series.items() if "service_lost_cores" in name) == pytest.approx(
        sum(finding["cores"] for finding in report["findings"]))
    assert [series[f"hitmap_hosts_{kind}"] for kind in ("seen", "blind", "quiet")] == [report["hosts"], 1, 1]
    assert series['hitmap_changed_findings{change="new"}'] == 1
    assert series["hitmap_last_night_age_seconds"] == pytest.approx(time.time() - 1767657600, abs=600)
    assert series_of(week.server.get("/metrics").text)["hitmap_hosts_seen"] == 0


def test_metrics_stay_bounded(shop: Program, tmp_path: Path) -> None:
    for number in range(70):
        (tmp_path / f"service-{number}").symlink_to(shop.path)
        Scene(shop, seed=number, path=tmp_path / f"service-{number}").total(12).write(tmp_path / "in")
    hitmap("merge", tmp_path / "in", "-o", tmp_path / "all.hitmap")
    assert len(hitmap_json("hunt", tmp_path / "all.hitmap")["findings"]) == 70
    with Server(tmp_path / "all.hitmap") as server:
        assert sum("finding_share" in name for name in series_of(server.get("/metrics").text)) == 50


def test_promtool_takes_the_metrics_the_rules_and_the_dashboard(week: Week, profile: Path, tmp_path: Path) -> None:
    promtool = shutil.which("promtool") or shutil.which("promtool", path=ROOT / "build-promtool/usr/bin")
    if not promtool:
        pytest.skip("promtool is not installed")
    metrics = week.server.get(f"/metrics?{WEEK}").text
    with Server(profile) as server:
        for text in metrics, server.get("/metrics").text:
            run(promtool, "check", "metrics", input=text)
    run(promtool, "test", "rules", MONITORING / "alerts-test.yaml")
    rules, dashboard = ((MONITORING / name).read_text() for name in ("alerts.yaml", "grafana-dashboard.json"))
    assert set(re.findall(r"alert: (\w+)", rules)) == set(
        re.findall(r"alertname: (\w+)", (MONITORING / "alerts-test.yaml").read_text()))
    assert set(re.findall(r"hitmap_\w+", rules + dashboard)) <= {name.split("{")[0] for name in series_of(metrics)}
    queries = [{"record": f"panel_{panel['id']}", "expr": panel["targets"][0]["expr"].replace("$service", ".*")}
               for panel in json.loads(dashboard)["panels"]]
    (tmp_path / "panels.yaml").write_text(json.dumps({"groups": [{"name": "panels", "rules": queries}]}))
    run(promtool, "check", "rules", tmp_path / "panels.yaml")


def test_only_the_nightly_folders_reports_are_served(week: Week, tmp_path: Path) -> None:
    (tmp_path / "report.txt").write_text("private")
    night = week.nights / DAYS[CANARY_DAY]
    (week.nights / "outside").symlink_to(tmp_path)
    (week.nights / "report.txt").symlink_to(tmp_path / "report.txt")
    (week.nights / "notes.txt").write_text("private")
    (week.nights.parent / "report.txt").write_text("private")
    os.mkfifo(week.nights / "summary.txt")
    assert week.server.get(f"/nightly/{night.name}/profile.hitmap").body == (night / "profile.hitmap").read_bytes()
    assert week.server.get("/nightly/").body == (week.nights / "index.html").read_bytes()
    assert week.server.get("/nightly", 301).headers["Location"] == "nightly/"
    for path in ("../report.txt", "%2e%2e/report.txt", "..%2freport.txt", f"{tmp_path}/report.txt", "report.txt",
                 "outside/report.txt", "notes.txt", ".lock", "summary.txt"):
        week.server.get(f"/nightly/{path}", 404)


def test_who_may_read(profile: Path, tmp_path: Path) -> None:
    token = "0123456789abcdef0123"
    (tmp_path / "token").write_text(token + "\r\n")
    (tmp_path / "short").write_text("secret\n")
    assert "--token-file" in hitmap("serve", profile, "--listen", "0.0.0.0:0", status=2).stderr
    assert "16 or more" in hitmap("serve", profile, "--token-file", tmp_path / "short", status=1).stderr
    options = "--token-file", tmp_path / "token", "--allow-host", "*.example", "--nightly", tmp_path
    with Server(profile, *options) as server:
        for path in "/", "/api/hunt", "/metrics", "/nightly/":
            assert "Basic" in server.get(path, 401).headers["WWW-Authenticate"]
        for wrong in f"Bearer {token[:-1]}", f"Bearer {token[:-1]}x", "Bearer ", "Basic Og==", "Basic !":
            server.get("/", 401, Authorization=wrong)
        server.get("/healthz")
        server.get("/", Authorization="Basic " + b64encode(f"anyone:{token}".encode()).decode())
        bearer = f"Bearer {token}"
        for host in "localhost:1", "[::1]:7471", "10.1.2.3", "Perf.Example:443":
            server.get("/", Authorization=bearer, Host=host)
        for host in "other.test", "localhost.other.test", "127.0.0.1.other.test", "[::1", "localhost:1@other.test", "":
            server.get("/", 403, Authorization=bearer, Host=host)
        for method in "POST", "PUT", "DELETE":
            server.get("/api/hunt", 405, method, Authorization=bearer)
        assert "--source-dir" in server.get("/api/fix?format=patch", 400, Authorization=bearer).json()["error"]


def test_a_shard_that_is_down_is_a_gap_and_blocks_no_one(week: Week) -> None:
    shard = week.cluster.processes[1]
    with Server("--cluster", week.cluster.reporter, "--timeout", "2", "--nightly", week.nights) as server:
        remembered = server.get(f"/?{WEEK}&service=cart").body
        shard.send_signal(signal.SIGSTOP)
        try:
            with ThreadPoolExecutor() as pool:
                slow = [pool.submit(server.get, f"{path}?{WEEK}") for path in ("/", "/api/hunt", "/metrics")]
                assert server.get(f"/?{WEEK}&service=cart").body == remembered
                page, api, metrics = (reply.result() for reply in slow)
        finally:
            shard.send_signal(signal.SIGCONT)
    assert "Missing from this page" in page.text and week.cluster.endpoint(1) in page.text
    assert "Quiet hosts" not in page.text and "0 quiet" not in page.text
    assert api.json()["missing"] and api.headers["Hitmap-Incomplete"] == "true"
    assert series_of(metrics.text)["hitmap_missing_sources"] == 1 and "hitmap_hosts_quiet" not in metrics.text


def test_a_query_that_never_ends_is_stopped_and_blocks_no_other(profile: Path, tmp_path: Path) -> None:
    """Only hunt reads the suppressions again, and it then waits at a pipe."""
    accepted = tmp_path / "accepted"
    accepted.touch()
    with Server(profile, "--suppressions", accepted, "--query-time", "4s", "--query-memory", 500) as server, \
            ThreadPoolExecutor() as pool:
        accepted.unlink()
        os.mkfifo(accepted)
        children = Path(f"/proc/{server.process.pid}/task/{server.process.pid}/children")
        stuck = pool.submit(server.get, "/api/hunt", 504)
        wait_for(children.read_text, "the query")
        limits = Path(f"/proc/{children.read_text().strip()}/limits")
        assert server.get("/api/c2c").json()["lines"] and not stuck.done()
        crowd = [socket.create_connection(("127.0.0.1", server.port)) for _ in range(260)]
        for client in crowd:
            client.sendall(b"GET /api/hunt HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert server.get("/api/c2c").json()["lines"] and not stuck.done()
        for client in crowd:
            client.close()
        # A sanitizer maps too much for any limit.
        assert re.search(rf"Max data size +{500 << 20} ", limits.read_text()) or b"__asan_init" in HITMAP.read_bytes()
        assert "--query-time" in stuck.result().json()["error"] and children.read_text() == ""


def test_crowds_slow_clients_and_oversized_requests_leave_it_serving(week: Week) -> None:
    with Server("--cluster", week.cluster.reporter) as server, ExitStack() as held:
        def connect(request: bytes) -> socket.socket:
            client = held.enter_context(socket.create_connection(("127.0.0.1", server.port), timeout=60))
            client.sendall(request)
            return client

        server.get("/healthz")
        before = server.peak_memory()
        for _ in range(300):
            connect(b"GET / HTTP/1.1\r\nHost: localhost\r\nX-Slow: ")
        for _ in range(5):
            connect(f"GET /c2c?{WEEK} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        for request in (b"GET /?host=" + b"x" * 40_000 + b" HTTP/1.1\r\n\r\n",
                        b"GET / HTTP/1.1\r\nHost: localhost\r\nX: " + b"x" * 40_000 + b"\r\n\r\n",
                        b"GET / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999999999\r\n\r\n",
                        b"GET /?" + b"host=a&" * 201 + b" HTTP/1.1\r\nHost: localhost\r\n\r\n"):
            try:
                assert connect(request).recv(10)[:10] in (b"HTTP/1.1 4", b"")
            except ConnectionError:
                pass
        with ThreadPoolExecutor(50) as pool:
            names = [SERVICES[reader % len(SERVICES)] for reader in range(50)]
            pages = pool.map(server.get, [f"/?{WEEK}&service={name}" for name in names])
            assert [re.findall("<h1>hitmap: (.*)</h1>", page.text)[0] for page in pages] == names
        assert server.peak_memory() - before < 64 << 20
