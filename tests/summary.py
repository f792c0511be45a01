"""Ends `./run test`: lists each skipped or failed test, and counts single tests where ctest counts programs."""
import argparse
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

NO_SHARED = "the reference material in ../shared is absent"
CMOCKA_OUTCOMES = {"OK": "passed", "FAILED": "failed", "SKIPPED": "skipped"}


class Result(NamedTuple):
    name: str
    outcome: str
    reason: str = ""


def result_of(name: str, case: ElementTree.Element) -> Result:
    if case.find("failure") is not None or case.find("error") is not None:
        return Result(name, "failed")
    skipped = case.find("skipped")
    if skipped is None:
        return Result(name, "passed")
    # Of a file that skips while it is imported, pytest gives the reason in the text alone.
    reason = skipped.text if skipped.get("message") == "collection skipped" else skipped.get("message")
    return Result(name, "skipped", reason or "no reason given")


def pytest_results(program: str, report: Path) -> Iterator[Result]:
    for case in ElementTree.parse(report).iter("testcase"):
        yield result_of(f"{program} {case.get('name')}", case)


def cmocka_results(program: str, output: str) -> Iterator[Result]:
    # cmocka repeats failures and skips at its end, after a line that gives their number.
    for name, word in {name: word for word, name in re.findall(r"^\[ *(\w+) *\] (\w+)$", output, re.M)}.items():
        yield Result(f"{program} {name}", CMOCKA_OUTCOMES.get(word, "failed"), "by skip()" * (word == "SKIPPED"))


def results_of_program(folder: Path, case: ElementTree.Element) -> list[Result]:
    whole = result_of(case.get("name", ""), case)
    report = folder / f"{whole.name}.xml"
    output = case.findtext("system-out", "")
    singles = list(pytest_results(whole.name, report) if report.exists() else cmocka_results(whole.name, output))
    # A program may have no single tests, or fail outside them: by a crash, a leak or a timeout.
    if not singles or (whole.outcome == "failed" and all(single.outcome != "failed" for single in singles)):
        singles.append(whole)
    return singles


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds ctest.xml, and pytest's report for each of its programs")
    parser.add_argument("--forbid-skips", action="store_true", help="fail on a skip, unless it is for ../shared")
    options = parser.parse_args()
    programs = ElementTree.parse(options.folder / "ctest.xml").iter("testcase")
    results = sorted(result for case in programs for result in results_of_program(options.folder, case))
    skipped = [result for result in results if result.outcome == "skipped"]
    forbidden = [result for result in skipped if options.forbid_skips and NO_SHARED not in result.reason]
    counts = Counter(result.outcome for result in results)

    print()
    for result in skipped:
        print(f"SKIPPED {result.name}: {result.reason}")
    for result in results:
        if result.outcome == "failed":
            print(f"FAILED {result.name}")
    for result in forbidden:
        print(f"MUST NOT SKIP {result.name}")
    print(f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped")
    return 1 if counts["failed"] or forbidden else 0


if __name__ == "__main__":
    sys.exit(main())
