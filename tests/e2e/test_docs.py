"""The README's commands run, and the manual's links lead somewhere."""
import os
import re

import pytest

from harness import BUILD, ROOT, hitmap, run
from scenes import Scene, shop  # noqa: F401

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def readme_commands():
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.S)
    return [line for block in blocks for line in block.splitlines() if line.startswith("hitmap ")]


def shell(command, folder):
    return run("sh", "-c", command, cwd=folder, env={**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}"})


def test_the_readme_reports_on_a_recording(shop, tmp_path):  # noqa: F811
    Scene(shop).stats().write(tmp_path).rename(tmp_path / "perf.data")
    commands = [command for command in readme_commands() if not command.startswith("hitmap record")]
    outputs = [shell(command, tmp_path).stdout for command in commands]
    assert len(outputs) >= 9 and "false sharing" in outputs[0]
    assert (tmp_path / "hunt.html").exists() and (tmp_path / "reports/index.html").exists()


def test_the_readme_records_and_hunts(system_perf, tmp_path):
    server = tmp_path / "server"
    server.write_text("#!/bin/sh\ni=0; while [ $i -lt 50000 ]; do i=$((i + 1)); done\n")
    server.chmod(0o755)
    record, hunt = readme_commands()[:2]
    shell(record, tmp_path)
    assert "Coverage" in shell(hunt, tmp_path).stdout


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_every_command_has_help_with_examples():
    pending, seen = [()], 0
    while pending:
        words = pending.pop()
        text = hitmap(*words, "--help").stdout
        assert "Examples:\n  " in text, words
        listed = re.search(r"Commands:\n(.*?)\n\n", text, re.S)
        pending += [(*words, line.split()[0]) for line in listed[1].splitlines()] if listed else []
        seen += 1
    assert seen > 20
